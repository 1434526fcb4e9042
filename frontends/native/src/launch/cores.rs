//! The front end: takes each core's messages in order, and has its fibre go on when they run out.

use std::collections::VecDeque;

use tileproof_device::program::{Core, Halt, Origin, View};
use tileproof_device::session::{FrontEnd, Session, Stop};

use super::sites::Sites;
use super::{Answer, CoreState, OnCore, Shared};
use crate::bang;
use crate::image::Image;
use crate::notice::unmodelled;
use crate::process::Process;
use crate::wire::{Command, Message, Trouble};

/// A core lets its pipes catch up after so many messages.
const LONGEST_TURN: usize = 64;

#[derive(Default)]
struct Fibre {
    unread: VecDeque<Message>,
    /// What it will be resumed with. `None` before it has started.
    answer: Option<Vec<u8>>,
    /// Where its answer will be, once its pipes have caught up.
    awaited: Option<View>,
    state: CoreState,
}

pub struct Cores<'a, 's> {
    process: &'a mut Process,
    image: &'a Image,
    sites: Sites<'a>,
    shared: &'a mut Shared<'s>,
    fibres: Vec<Fibre>,
    /// That of the last message.
    origin: Origin,
}

impl<'a, 's> Cores<'a, 's> {
    pub fn new(
        process: &'a mut Process,
        image: &'a Image,
        sites: Sites<'a>,
        shared: &'a mut Shared<'s>,
        session: &Session,
    ) -> Self {
        let fibres = session.layout.cores.iter().map(|_| Fibre::default()).collect();
        Self { process, image, origin: sites.of_launch(), sites, shared, fibres }
    }

    /// Runs a fibre until it needs an answer.
    fn fetch(&mut self, core: Core) -> Result<(), Halt> {
        let fibre = &mut self.fibres[core.index()];
        match fibre.answer.replace(Vec::new()) {
            Some(answer) => self.process.send(Command::Resume, core.index() as u64, &answer),
            None => self.process.send(
                Command::Start,
                core.index() as u64,
                &self.shared.tasks.identity(core),
            ),
        }
        while !fibre.unread.back().is_some_and(Message::ends_turn) {
            fibre.unread.push_back(
                self.process.next().map_err(|_| unmodelled("A program that ends in a launch"))?,
            );
        }
        Ok(())
    }

    /// Takes one message. Returns whether the core has ended.
    fn step(&mut self, core: Core, session: &mut Session) -> Result<bool, Stop> {
        session.check_limits()?;
        if self.fibres[core.index()].unread.is_empty() {
            self.fetch(core)?;
        }
        let Fibre { unread, answer, awaited, state } = &mut self.fibres[core.index()];
        let message = &unread[0];
        if let Message::Call { chain, .. }
        | Message::Load { chain, .. }
        | Message::Store { chain, .. }
        | Message::Reclaim(chain)
        | Message::Trouble(chain, _) = message
        {
            self.origin = self.sites.of(*chain, self.process, &mut session.layout);
        }
        let mut on_core = OnCore { session, core, origin: self.origin, shared: self.shared, state };
        match message {
            Message::Call { name, arguments, waits, .. } => {
                if awaited.is_none() {
                    match on_core.perform(name, arguments)? {
                        Answer::Value(word) if *waits => {
                            *answer = Some(word.to_le_bytes().to_vec())
                        }
                        Answer::Value(_) => {}
                        Answer::From(view) => *awaited = Some(view),
                    }
                }
                if let Some(view) = awaited {
                    let mut bytes = on_core.contents(view)?;
                    bytes.resize(8, 0);
                    *answer = Some(bytes);
                    *awaited = None;
                }
            }
            &Message::Load { address, len, waits, .. } => {
                on_core.load(address, len)?;
                if waits {
                    *answer = Some(on_core.windows(address, len)?);
                }
            }
            Message::Store { address, bytes, .. } => on_core.store(*address, bytes)?,
            Message::Lend { address, bytes } => on_core.borrow_stack(*address, bytes)?,
            Message::Reclaim(_) => *answer = Some(on_core.return_stack()?),
            Message::Pause => {}
            Message::End => return Ok(true),
            Message::Trouble(_, trouble) => {
                // Nothing can change what it polls.
                let is_alone =
                    on_core.session.layout.cores.len() == 1 || on_core.state.has_last_loaded_own;
                let is_endless = is_alone && matches!(trouble, Trouble::Polling);
                return Err(if is_endless {
                    Halt::Endless
                } else {
                    trouble.clone().into_halt(self.image)
                }
                .into());
            }
            Message::Launch(_) | Message::Returned { .. } => {
                return Err(unmodelled("A launch from a kernel").into());
            }
        }
        unread.pop_front();
        Ok(false)
    }
}

impl FrontEnd for Cores<'_, '_> {
    fn resume(&mut self, core: Core, session: &mut Session) {
        // Once one core has stopped, the values of the others are not known.
        if session.stopped().is_some() {
            return session.at(core, self.origin).end();
        }
        for _ in 0..LONGEST_TURN {
            match self.step(core, session) {
                Ok(false) => {}
                Ok(true) => {
                    self.fibres[core.index()] = Fibre::default();
                    return session.at(core, self.origin).end();
                }
                Err(Stop::Blocked) => return,
                // It is not known to get here until it has passed its barriers.
                Err(Stop::Halt(_))
                    if session.must_yield(core) && !self.fibres[core.index()].unread.is_empty() =>
                {
                    return;
                }
                Err(Stop::Halt(halt)) => {
                    let halt = bang::doubted(&self.fibres[core.index()].state, halt);
                    return session.at(core, self.origin).halt(halt);
                }
            }
        }
    }
}
