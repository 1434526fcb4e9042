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

use tileproof_device::machine::{MachineOptions, Primitives};
use tileproof_device::program::{Assumption, Cause, Launch, Place, Program, Site};
use tileproof_device::session::{Limits, Session, SessionOptions, Stopped};

use self::addresses::Addresses;
use self::changes::Changes;
use self::cores::Cores;
use self::filling::Filling;
pub(crate) use self::on_core::{Answer, CoreState, OnCore};
use self::sites::Sites;
use crate::bang::Tasks;
use crate::build::Built;
use crate::heap::Heap;
use crate::notice::Spoilt;
use crate::process::Process;
use crate::queues::Use;
use crate::wire;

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

/// What may make a race of a launch none.
#[derive(Clone, Debug, Default)]
pub struct Doubts {
    /// The lines that wait for the compute stream alone, while a copy within NRAM may be in flight.
    pub compute_syncs: HashSet<Site>,
    /// Scalar code has loaded what an atomic operation returned, so the cores may be ordered by that.
    pub uses_tickets: bool,
}

/// What the cores of one run share.
pub(crate) struct Shared<'a> {
    addresses: Addresses<'a>,
    /// The first few causes of what has been loaded with no meaning, each with its first few lines.
    filled: Vec<(Cause, Vec<Site>)>,
    pub doubts: Doubts,
}

impl Shared<'_> {
    pub fn has_clusters(&self) -> bool {
        self.addresses.has_clusters
    }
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
        let lines = built.image.lines_of(process.returns(launch.chain));
        let tasks = built.chip.tasks(launch.grid, launch.task_type);
        let mut runs = Runs { built, process, heap, initial, primitives, lines, tasks };
        let (mut session, shared) = runs.run(None);
        let mut stopped = session.stopped().cloned();
        let has_ended = stopped.is_none() && session.layout.refusals.is_empty();
        let mut suspicion = None;
        let mut changes = Changes::default();
        if has_ended {
            let followed = runs.follow(&mut session, &shared, &mut changes);
            suspicion = followed.unwrap_or_else(|limit| {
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
            .lines
            .iter()
            .skip(1)
            .rev()
            .fold(None, |caller, (file, line)| Some(Place::new(file.clone(), *line, caller)));
        // The session shares the heap's bytes, so it must go before they change.
        let program = session.finish();
        drop(shared);
        if let Err(limit) = changes.apply(heap) {
            stopped = Some(Stopped { site: None, halt: limit.into() });
        }
        let has_ended = has_ended && stopped.is_none();
        (Recording { description, place, program, has_ended, stopped, suspicion, doubts }, uses)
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
    /// Only the first run, which has no filling, is recorded.
    fn run(&mut self, filling: Option<Filling>) -> (Session, Shared<'a>) {
        let options = SessionOptions {
            has_contents: true,
            records: filling.is_none(),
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
            filling,
        );
        let mut shared = Shared { addresses, filled: Vec::new(), doubts: Doubts::default() };
        let sites = Sites::new(&self.built.image, &self.lines, &mut session.layout);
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
}
