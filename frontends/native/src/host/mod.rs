//! Runs the user's host code, and answers what it asks of the device.

mod library;
mod requests;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use tileproof_device::machine::Primitives;
use tileproof_device::program::Place;

pub use self::library::{Buffer, Returned};
use crate::SourceError;
use crate::build::Built;
use crate::heap::Heap;
use crate::launch::{Launched, Launcher};
use crate::notice::{Event, Notice, unmodelled};
use crate::process::{Output, Process};
use crate::queues::{Queues, Use};
use crate::wire::{self, Chain, Command, Message};

/// A running program, with the device that it sees.
pub struct Host {
    built: Arc<Built>,
    process: Process,
    is_library: bool,
    heap: Heap,
    queues: Queues,
    /// The queue that copies are now work of.
    queue: Option<u64>,
    /// The initial value of each on-chip variable that has one, by its address.
    initial: BTreeMap<u64, Vec<u8>>,
    /// How exp, log and division err.
    pub primitives: Primitives,
}

/// Why the host's code asks nothing more.
enum Rest {
    /// A library waits for a call. These registers have the result of the last.
    Returned { integer: u64, float: u64 },
    /// It has closed its socket.
    Ended,
    /// It cannot go on, and an event has said why.
    Stopped,
}

impl Host {
    fn start(
        built: Arc<Built>,
        arguments: &[OsString],
        output: Output,
        is_library: bool,
    ) -> Result<Self, SourceError> {
        let process = Process::start(&built.path, arguments, output)
            .map_err(SourceError::of_file(&built.path))?;
        Ok(Self {
            heap: Heap::new(built.chip.capacity()),
            built,
            process,
            is_library,
            queues: Queues::default(),
            queue: None,
            initial: BTreeMap::new(),
            primitives: Primitives::default(),
        })
    }

    /// Runs `main`, and returns its exit status. It has none if it had to be stopped.
    pub fn run_program(
        built: Arc<Built>,
        arguments: &[OsString],
        output: Output,
        primitives: Primitives,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Option<i32>, SourceError> {
        let mut host = Self { primitives, ..Self::start(built, arguments, output, false)? };
        Ok(match host.serve(tell, &mut |_| true) {
            Rest::Ended => host.process.wait(),
            Rest::Returned { .. } | Rest::Stopped => None,
        })
    }

    /// `admits` says whether a launch may be run. If it may not, the program is stopped.
    fn serve(
        &mut self,
        tell: &mut dyn FnMut(Event),
        admits: &mut dyn FnMut(&wire::Launch) -> bool,
    ) -> Rest {
        loop {
            let (chain, answer) = match self.process.next() {
                Ok(Message::Returned { integer, float }) => {
                    return Rest::Returned { integer, float };
                }
                Ok(Message::Launch(launch)) if admits(&launch) && self.launch(&launch, tell) => {
                    continue;
                }
                Ok(Message::Launch(_)) => {
                    self.process.hang_up();
                    return Rest::Stopped;
                }
                Ok(Message::Call { chain, name, arguments, .. }) => {
                    let word = self.answer(chain, &name, &arguments, tell);
                    (chain, word.map(|word| word.to_le_bytes().to_vec()))
                }
                Ok(Message::Load { chain, address, len, .. }) => {
                    (chain, self.load(chain, address, len, tell))
                }
                Ok(Message::Store { chain, address, bytes }) => {
                    (chain, self.store(chain, address, bytes, tell).map(|()| Vec::new()))
                }
                Ok(Message::Trouble(chain, trouble)) => {
                    let halt = trouble.into_halt(&self.built.image);
                    tell(Event::Host(self.place(chain), Notice::Halt(halt)));
                    // It is writing what it has printed.
                    self.process.wait();
                    return Rest::Stopped;
                }
                Err(error) if is_closed(&error) => return Rest::Ended,
                Ok(_) | Err(_) => {
                    tell(Event::Host(
                        None,
                        Notice::Halt(unmodelled("A program that overwrites tileproof's runtime")),
                    ));
                    return Rest::Stopped;
                }
            };
            match answer {
                Ok(bytes) => self.process.send(Command::Reply, 0, &bytes),
                Err(halt) => {
                    tell(Event::Host(self.place(chain), Notice::Halt(halt)));
                    self.process.hang_up();
                    return Rest::Stopped;
                }
            }
        }
    }

    /// Returns whether it reached its end. Otherwise the device's memory is not known.
    fn launch(&mut self, launch: &wire::Launch, tell: &mut dyn FnMut(Event)) -> bool {
        let launcher = Launcher {
            built: &self.built,
            process: &mut self.process,
            heap: &mut self.heap,
            initial: &self.initial,
            primitives: self.primitives,
            launch,
        };
        let Launched { place, has_ended, uses } = launcher.run(tell);
        uses.into_iter()
            .for_each(|used| self.enqueue(Some(launch.queue), used, place.as_ref(), tell));
        if has_ended {
            self.process.send(Command::Finish, 0, &[]);
        }
        has_ended
    }

    fn enqueue(
        &mut self,
        queue: Option<u64>,
        used: Use,
        place: Option<&Place>,
        tell: &mut dyn FnMut(Event),
    ) {
        let block = self.heap.blocks.get(&used.block);
        if let (Err(earlier), Some(block)) = (self.queues.add(queue, used, place), block) {
            tell(Event::Host(
                place.cloned(),
                Notice::Unqueued { buffer: block.name.clone(), earlier },
            ));
        }
    }

    fn place(&self, chain: Chain) -> Option<Place> {
        self.built.image.place_of(self.process.returns(chain))
    }
}

fn is_closed(error: &std::io::Error) -> bool {
    matches!(error.kind(), std::io::ErrorKind::UnexpectedEof | std::io::ErrorKind::ConnectionReset)
}
