//! Takes one launch through a session.
//!
//! Bytes that have no meaning start as zeros, with a mark. Scalar code runs natively, so a mark is lost once it is
//! loaded, and a builtin keeps one even where its result does not depend on it. So if a mark is loaded, or reaches the
//! device's memory, the launch is run again with other *fillings*. Whatever then changes has no meaning either.

mod addresses;
mod changes;
mod cores;
mod filling;
mod on_core;
mod reruns;
mod sites;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tileproof_device::machine::{MachineOptions, Primitives, Racing};
use tileproof_device::program::{Assumption, Cause, Place, Program, Site};
use tileproof_device::session::{Limits, Session, SessionOptions, Stopped};

use self::addresses::Addresses;
pub(crate) use self::addresses::{bytes_of, hull};
use self::changes::Changes;
use self::cores::Cores;
pub(crate) use self::filling::Filling;
pub(crate) use self::on_core::{Answer, CoreState, OnCore, constant_of};
use self::sites::Sites;
use crate::ascend;
use crate::build::Built;
use crate::heap::Heap;
use crate::notice::{Concern, Event, Notice, Spoilt};
use crate::process::Process;
use crate::queues::Use;
use crate::vendor::Tasks;
use crate::wire::{self, Command, KEEPS_OUTPUT};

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
    /// What other fillings have shown, beside the bytes that they change.
    pub suspicion: Option<Suspicion>,
    /// What is wrong, or may be, that the checker cannot see.
    pub concerns: Vec<Concern>,
    /// What the rules of the device leave open.
    pub doubts: Doubts,
}

/// What bytes with no meaning may do to a launch.
pub enum Suspicion {
    /// With another filling it leaves its buffers, or does not end.
    GoesWrong(Spoilt),
    /// With another filling it meets an obstacle.
    MeetsObstacle(Spoilt),
    /// They are among what some bytes of this buffer are computed from, but no filling changes those.
    Unconfirmed(Arc<str>, Spoilt),
}

/// What may make a fault of a launch milder, or none.
#[derive(Clone, Debug, Default)]
pub struct Doubts {
    /// The lines that wait for the compute stream alone, while a copy within NRAM may be in flight.
    pub compute_syncs: HashSet<Site>,
    /// Scalar code has loaded what an atomic operation returned, so the cores may be ordered by that.
    pub uses_tickets: bool,
    /// What was read outside a buffer has reached scalar code or the device's memory.
    pub uses_reads_outside: bool,
}

/// What the cores of one run share.
pub(crate) struct Shared<'a> {
    pub tasks: Tasks,
    /// The kernel has said that it needs these, so the run is void.
    pub declared: Option<Tasks>,
    addresses: Addresses<'a>,
    /// The first few causes of what has been loaded with no meaning, each with its first few lines.
    filled: Vec<(Cause, Vec<Site>)>,
    concerns: Vec<Concern>,
    pub ascend: ascend::Shared,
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

/// What a launch leaves for the host.
pub(crate) struct Launched {
    pub place: Option<Place>,
    /// It reached its end, and the heap has its results.
    pub has_ended: bool,
    pub uses: Vec<Use>,
}

impl Launcher<'_> {
    pub fn run(self, tell: &mut dyn FnMut(Event)) -> Launched {
        let Self { built, process, heap, initial, primitives, launch } = self;
        name_blocks(heap, launch);
        let returns = process.returns(launch.chain);
        let lines = built.image.lines_of(returns);
        let kernel = returns.iter().find(|&&address| !built.image.lines_of(&[address]).is_empty());
        let tasks = built.chip.tasks(launch, &built.image, kernel.copied().unwrap_or(0));
        let mut runs = Runs { built, process, heap, initial, primitives, lines, tasks };
        let (recording, changes, uses) = runs.record(&launch.kernel);
        let mut launched =
            Launched { place: recording.place.clone(), has_ended: recording.has_ended, uses };
        tell(Event::Launch(Box::new(recording), &mut |reads| runs.discards(reads)));
        if let Err(limit) = changes.apply(heap) {
            tell(Event::Host(launched.place.clone(), Notice::Halt(limit.into())));
            launched.has_ended = false;
        }
        launched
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
    /// The kernel's first line, and then those of the host's that led to the launch.
    lines: Vec<(String, u32)>,
    tasks: Tasks,
}

impl<'a> Runs<'a> {
    /// The first run, and any that it takes to judge what has no meaning.
    fn record(&mut self, kernel: &str) -> (Recording, Changes, Vec<Use>) {
        let (mut session, mut shared) = self.run(None, Racing::default());
        while let Some(declared) = shared.declared {
            self.tasks = declared;
            self.process.send(Command::Restart, KEEPS_OUTPUT, &[]);
            (session, shared) = self.run(None, Racing::default());
        }
        let mut stopped = session.stopped().cloned();
        let mut suspicion = None;
        let mut changes = Changes::default();
        if stopped.is_none() && session.layout.refusals.is_empty() {
            suspicion = self.follow(&mut session, &shared, &mut changes).unwrap_or_else(|limit| {
                stopped = Some(Stopped { site: None, halt: limit.into() });
                None
            });
        }
        let assumed = [(FILLED, !shared.filled.is_empty()), (TICKETED, shared.doubts.uses_tickets)];
        let assumed = assumed.into_iter().filter(|(_, holds)| *holds);
        let assumed = assumed.map(|(sentence, _)| Assumption::Contract(sentence));
        Assumption::merge(&mut session.layout.assumptions, assumed);
        shared.doubts.uses_reads_outside |= changes.has_reads_outside;
        shared.concerns.extend(shared.ascend.finish(&mut session.layout));
        let callers = self.lines.iter().skip(1).rev();
        let recording = Recording {
            description: format!("{kernel}{}", self.tasks),
            place: callers
                .fold(None, |caller, (file, line)| Some(Place::new(file.clone(), *line, caller))),
            has_ended: stopped.is_none() && session.layout.refusals.is_empty(),
            program: session.finish(),
            stopped,
            suspicion,
            concerns: shared.concerns,
            doubts: shared.doubts,
        };
        (recording, changes, shared.addresses.uses())
    }

    /// Only the first run, which has no filling, is recorded.
    fn run(&mut self, filling: Option<Filling>, racing: Racing) -> (Session, Shared<'a>) {
        let options = SessionOptions {
            has_contents: true,
            records: filling.is_none(),
            machine: MachineOptions {
                has_data: true,
                primitives: self.primitives,
                racing,
                ..MachineOptions::default()
            },
            limits: Limits { operand: LONGEST_OPERAND, ..Limits::default() },
            ..SessionOptions::default()
        };
        let launch = self.tasks.launch();
        let cores = launch.as_ref().unwrap_or_else(|(_, stand_in)| stand_in);
        let mut session = Session::new(self.built.chip.target(), *cores, options);
        session.layout.is_from_source = true;
        let addresses = Addresses::new(
            &mut session,
            &self.built.image,
            self.heap,
            self.initial,
            self.tasks.has_clusters(),
            filling,
        );
        let mut shared = Shared {
            tasks: self.tasks,
            declared: None,
            addresses,
            filled: Vec::new(),
            concerns: Vec::new(),
            doubts: Doubts::default(),
            ascend: ascend::Shared::default(),
        };
        let sites = Sites::new(&self.built.image, &self.lines, &mut session.layout);
        if let Err((halt, _)) = launch {
            let core = session.layout.cores[0];
            session.at(core, sites.of_launch()).halt(halt);
        } else if session.layout.refusals.is_empty() {
            let mut cores =
                Cores::new(self.process, &self.built.image, sites, &mut shared, &session);
            session.run(&mut cores);
        }
        (session, shared)
    }
}
