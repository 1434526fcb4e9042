//! Takes one launch through a session.
//!
//! Scalar code runs natively, so the mark of a value is lost once it is loaded. If a core loads bytes that have no
//! meaning, it is given a *filling*. The launch is then run again with other fillings, and whatever changes in the
//! device's memory has no meaning either.

mod addresses;
mod changes;
mod cores;
mod on_core;
mod sites;

use std::collections::{BTreeMap, HashSet};

use tileproof_device::machine::{MachineOptions, Primitives};
use tileproof_device::program::{Assumption, Cause, Launch, Limit, Place, Program, Site};
use tileproof_device::session::{Limits, Session, SessionOptions, Stopped};

use self::addresses::Addresses;
use self::changes::{Changes, Difference};
use self::cores::Cores;
pub(crate) use self::on_core::{Answer, CoreState, OnCore};
use self::sites::Sites;
use crate::bang::Tasks;
use crate::build::Built;
use crate::heap::Heap;
use crate::notice::Spoilt;
use crate::process::Process;
use crate::queues::Use;
use crate::wire::{self, Command};

/// Those after zero. In every type they are a large number, a large negative one, and NaN or -1.
const FILLINGS: [u8; 3] = [0x7b, 0xfb, 0xff];
/// A launch with more elements or instructions is run again with only the first.
const BRIEF_ELEMENTS: u64 = 1 << 25;
const BRIEF_INSTRUCTIONS: u64 = 100_000;
const LONGEST_OPERAND: u64 = 1 << 28;

const FILLED: &str = "Scalar code loads bytes that have no meaning. Whether they matter is tested, by running the launch \
    again with other values there.";
const TICKETED: &str = "Scalar code uses what an atomic operation returns. That is the value under one order of the cores.";

/// One launch, ready to be checked.
pub struct Recording {
    /// The kernel's name and its configuration, as in `add<<<{4, 1, 1}, Union1>>>`.
    pub description: String,
    /// Where the host launched it.
    pub place: Option<Place>,
    /// What its cores dispatched.
    pub program: Program,
    /// It reached its end, and the device's memory is known.
    pub has_ended: bool,
    /// What kept it from that, if a core did not.
    pub stopped: Option<Stopped>,
    /// With another filling it leaves its buffers or does not end.
    pub steered: Option<Steered>,
    /// What the rules of the device leave open.
    pub doubts: Doubts,
}

/// Bytes with no meaning decide what a launch does.
pub struct Steered {
    /// Which.
    pub by: Spoilt,
    /// It then has a fault. Otherwise it meets an obstacle.
    pub goes_wrong: bool,
}

/// What may make a race of a launch none.
#[derive(Clone, Debug, Default)]
pub struct Doubts {
    /// The lines that wait for the compute stream alone, while a copy within NRAM may be in flight.
    pub compute_syncs: HashSet<Site>,
    /// Scalar code has loaded what an atomic operation returned, so the cores may be ordered by that.
    pub uses_tickets: bool,
}

/// What scalar code gets for a byte with no meaning.
#[derive(Clone, Default)]
struct Filling {
    byte: u8,
    /// If set, bytes with any other cause are zeros.
    only: Option<Cause>,
}

/// What the cores of one run share.
pub(crate) struct Shared<'a> {
    addresses: Addresses<'a>,
    filling: Filling,
    /// The first few causes of what has been loaded with no meaning, each with its first few lines.
    filled: Vec<(Cause, Vec<Site>)>,
    pub doubts: Doubts,
}

pub(crate) struct Launcher<'a> {
    pub built: &'a Built,
    pub process: &'a mut Process,
    pub heap: &'a mut Heap,
    pub initial: &'a BTreeMap<u64, Vec<u8>>,
    pub primitives: Primitives,
    pub launch: &'a wire::Launch,
}

impl Launcher<'_> {
    /// If it reaches its end, the heap has its results.
    pub fn run(self) -> (Recording, Vec<Use>) {
        let Self { built, process, heap, initial, primitives, launch } = self;
        name_blocks(heap, launch);
        // The innermost line is the kernel's own.
        let callers =
            built.image.lines_of(process.returns(launch.chain)).into_iter().skip(1).collect();
        let tasks = built.chip.tasks(launch.grid, launch.task_type);
        let mut runs = Runs { built, process, heap, initial, primitives, callers, tasks };
        let (mut session, shared) = runs.run(Filling::default(), true);
        let mut stopped = session.stopped().cloned();
        let has_ended = stopped.is_none() && session.layout.refusals.is_empty();
        let mut steered = None;
        let mut changes = Changes::default();
        if has_ended {
            let followed = runs.follow(&mut session, &shared, &mut changes);
            steered = followed.unwrap_or_else(|limit| {
                stopped = Some(Stopped { site: None, halt: limit.into() });
                None
            });
        }
        let assumed = [(FILLED, !shared.filled.is_empty()), (TICKETED, shared.doubts.uses_tickets)];
        let assumed = assumed
            .into_iter()
            .filter(|(_, holds)| *holds)
            .map(|(sentence, _)| Assumption::Contract(sentence));
        Assumption::merge(&mut session.layout.assumptions, assumed);
        let uses = shared.addresses.uses();
        let doubts = shared.doubts.clone();
        let description = format!("{}{}", launch.kernel, runs.tasks);
        let place = runs
            .callers
            .iter()
            .rev()
            .fold(None, |caller, (file, line)| Some(Place::new(file.clone(), *line, caller)));
        // The session shares the heap's bytes, so it must go before they change.
        let program = session.finish();
        drop(shared);
        if let Err(limit) = changes.apply(heap) {
            stopped = Some(Stopped { site: None, halt: limit.into() });
        }
        let has_ended = has_ended && stopped.is_none();
        (Recording { description, place, program, has_ended, stopped, steered, doubts }, uses)
    }
}

/// Gives each block the name of the first parameter that points into it.
fn name_blocks(heap: &mut Heap, launch: &wire::Launch) {
    for (name, pointer) in launch.pointers.iter().rev() {
        if let Ok((_, block, _)) = heap.span(*pointer, 0) {
            block.name = name.clone();
        }
    }
}

/// All that the runs of one launch have in common.
struct Runs<'a> {
    built: &'a Built,
    process: &'a mut Process,
    heap: &'a Heap,
    initial: &'a BTreeMap<u64, Vec<u8>>,
    primitives: Primitives,
    /// The lines of the host's that led to the launch, from the innermost.
    callers: Vec<(String, u32)>,
    tasks: Tasks,
}

impl<'a> Runs<'a> {
    fn run(&mut self, filling: Filling, records: bool) -> (Session, Shared<'a>) {
        let options = SessionOptions {
            has_contents: true,
            records,
            machine: MachineOptions {
                has_data: true,
                primitives: self.primitives,
                ..MachineOptions::default()
            },
            limits: Limits { operand: LONGEST_OPERAND, ..Limits::default() },
            ..SessionOptions::default()
        };
        let launch = self.tasks.launch();
        let mut session = Session::new(
            &self.built.chip.target,
            *launch.as_ref().unwrap_or(&Launch::block(1)),
            options,
        );
        session.layout.names_files = true;
        let addresses = Addresses::new(
            &mut session,
            &self.built.image,
            self.heap,
            self.initial,
            self.tasks.has_clusters(),
        );
        let mut shared =
            Shared { addresses, filling, filled: Vec::new(), doubts: Doubts::default() };
        let sites = Sites::new(&self.built.image, &self.callers, &mut session.layout);
        if let Err(halt) = launch {
            let core = session.layout.cores[0];
            session.at(core, sites.of_launch()).halt(halt);
        } else if session.layout.refusals.is_empty() {
            let mut cores = Cores::new(
                self.process,
                &self.built.image,
                &self.tasks,
                sites,
                &mut shared,
                &session,
            );
            session.run(&mut cores);
        }
        (session, shared)
    }

    /// Finds what a launch that has ended changes, and which of that depends on the filling. The result is what the
    /// launch goes wrong with, if it does with another filling.
    fn follow(
        &mut self,
        session: &mut Session,
        shared: &Shared,
        changes: &mut Changes,
    ) -> Result<Option<Steered>, Limit> {
        *changes = Changes::of(session, &shared.addresses)?;
        let spoilt = |(cause, sites): &(Cause, Vec<Site>)| Spoilt {
            cause: cause.clone(),
            loads: sites.iter().map(|&site| session.layout.place(site)).collect(),
            store: None,
        };
        let suspects: Vec<_> = shared.filled.iter().map(spoilt).collect();
        // What is merely not known must not be called a fault.
        let unknown = suspects.iter().find(|suspect| suspect.cause.poison().is_none());
        let Some(any) = unknown.or(suspects.first()) else { return Ok(None) };
        let Limits { elements, instructions, .. } = session.limits;
        let is_brief = elements.spent <= BRIEF_ELEMENTS && instructions.spent <= BRIEF_INSTRUCTIONS;
        for &byte in &FILLINGS[..if is_brief { FILLINGS.len() } else { 1 }] {
            let together = self.run_again(Filling { byte, only: None }, session, changes)?;
            if matches!(&together, Again::Ended(differences) if differences.is_empty()) {
                continue;
            }
            // Each cause is tried alone, so that the right one is blamed.
            let mut outcomes = Vec::new();
            for suspect in suspects.iter().filter(|_| suspects.len() > 1) {
                let filling = Filling { byte, only: Some(suspect.cause.clone()) };
                outcomes.push((self.run_again(filling, session, changes)?, suspect));
            }
            for (outcome, suspect) in outcomes.into_iter().chain([(together, any)]) {
                match outcome {
                    Again::Ended(differences) => changes.spoil(differences, suspect),
                    Again::Steered { goes_wrong } => {
                        return Ok(Some(Steered { by: suspect.clone(), goes_wrong }));
                    }
                }
            }
            break;
        }
        Ok(None)
    }

    fn run_again(
        &mut self,
        filling: Filling,
        first: &Session,
        changes: &Changes,
    ) -> Result<Again, Limit> {
        self.process.send(Command::Restart, 0, &[]);
        let (mut session, shared) = self.run(filling, false);
        if session.stopped().is_some() || session.flaws().count() > first.flaws().count() {
            return Ok(Again::Steered {
                goes_wrong: session.stopped().is_none_or(|stopped| stopped.halt.is_fault()),
            });
        }
        changes.differences(&mut session, &shared.addresses).map(Again::Ended)
    }
}

/// How a launch goes with another filling.
enum Again {
    Ended(Vec<Difference>),
    Steered { goes_wrong: bool },
}
