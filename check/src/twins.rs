//! Tells a race from two cores that store the same values to the same bytes.
//!
//! Each write gets a fingerprint of its operation and of the writes that it read from, in which the
//! core plays no part. Equal fingerprints mean equal values, short of a 64-bit collision.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rangemap::RangeMap;
use tileproof_device::machine::{Interpreter, Schedule, Witness, run};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Instruction, Layout, Op, Origin, Position, Program, Region, Value,
};

use super::Obstacle;
use super::fault::{Fault, Faults, Race, Variety};
use super::footprint::Footprint;

/// The most runs of bytes that are fingerprinted.
const MAX_RUNS: usize = 1 << 24;

/// Reports each pair as a twin store or as a race.
pub fn settle(program: &Program, pairs: &[Race], faults: &mut Faults) {
    if pairs.is_empty() {
        return;
    }
    let layout = program.layout();
    let wanted = pairs.iter().flat_map(|pair| [(pair.earlier, None), (pair.later, None)]).collect();
    let mut prints =
        Fingerprints { layout, writes: Vec::new(), loads: Vec::new(), wanted, budget: 0 };
    prints.restart();
    // A program that stops early has another finding or an obstacle, and keeps what it reached.
    if run(program, Schedule::InOrder, &mut prints).is_err() {
        // The walk found pairs beyond full queues, which only a replay gets past.
        prints.restart();
        let replay = Schedule::Replay(Witness::new(pairs[0].earlier, pairs[0].later));
        let _ = run(program, replay, &mut prints);
    }
    for pair in pairs {
        let [Some(first), Some(second)] = [pair.earlier, pair.later].map(|at| prints.wanted[&at])
        else {
            faults.obstacle(Obstacle::TwinsNotCompared);
            continue;
        };
        let is_atomic = first.is_atomic;
        let are_twins = first.print == second.print && first.origin.site == second.origin.site;
        let fault = match (are_twins, is_atomic) {
            (true, false) => Fault::TwinStore(pair.clone()),
            (true, true) => Fault::TwinAdd(pair.clone()),
            (false, false) => Fault::Race(pair.clone()),
            // Atomic adds of different values commute.
            (false, true) => continue,
        };
        faults.add_once(&second.origin, Variety::Twin { is_atomic }, fault);
    }
}

/// One store of a pair.
#[derive(Clone, Copy)]
struct Store {
    origin: Origin,
    print: u64,
    is_atomic: bool,
}

struct Fingerprints<'p> {
    layout: &'p Layout,
    /// For each buffer.
    writes: Vec<Writes>,
    /// For each core: the fingerprint of its first scalar load by a call, of its first two, and so on.
    loads: Vec<Vec<u64>>,
    /// The stores of the pairs, once they are reached.
    wanted: HashMap<Position, Option<Store>>,
    /// How many more runs of bytes may be followed. At 0, no further fingerprint is known.
    budget: usize,
}

/// The fingerprint of the last write to each byte.
#[derive(Clone, Default)]
struct Writes {
    known: RangeMap<usize, u64>,
    /// Later ones, oldest first. Most outputs are never read, and then these cost nothing more.
    pending: Vec<(Footprint, u64)>,
}

impl Fingerprints<'_> {
    fn restart(&mut self) {
        self.loads = vec![Vec::new(); self.layout.cores.len()];
        self.writes = vec![Writes::default(); self.layout.buffers.len()];
        self.budget = MAX_RUNS;
    }

    fn hash_contents(&mut self, region: &Region, hasher: &mut DefaultHasher) {
        let buffer = region.buffer();
        let read = Footprint::of(region, 0);
        // Garbage is all alike. If it reaches an output, that is another finding.
        self.layout.buffers[buffer].role.is_supplied().then_some(buffer).hash(hasher);
        hash_view(region, hasher);
        let Writes { known, pending } = &mut self.writes[buffer];
        if known.is_empty() && pending.is_empty() {
            return;
        }
        let runs =
            pending.iter().map(|(written, _)| written).chain([&read]).map(Footprint::run_count);
        self.budget = runs.fold(self.budget, usize::saturating_sub);
        if self.budget == 0 {
            return;
        }
        for (written, print) in pending.drain(..) {
            written.runs().for_each(|run| known.insert(run, print));
        }
        for run in read.runs() {
            for (range, print) in known.overlapping(&run) {
                (range.start.max(run.start), range.end.min(run.end), print).hash(hasher);
                self.budget = self.budget.saturating_sub(1);
            }
        }
    }
}

fn hash_view(region: &Region, hasher: &mut DefaultHasher) {
    (region.offset(), region.axes(), region.dtype()).hash(hasher);
}

impl Interpreter for Fingerprints<'_> {
    type Scalar = u64;
    const UNSET: u64 = 0;

    fn perform(&mut self, at: Position, instruction: &Instruction, registers: [u64; 3]) -> u64 {
        let op = &instruction.op;
        let mut hasher = DefaultHasher::new();
        std::mem::discriminant(op).hash(&mut hasher);
        match op {
            Op::Copy { to, atomic: Some(function), .. } => {
                function.hash(&mut hasher);
                self.hash_contents(to, &mut hasher);
            }
            Op::Call(call) => {
                let loads =
                    call.loads.checked_sub(1).map(|last| self.loads[at.core].get(last as usize));
                (call.identity, loads).hash(&mut hasher);
                call.reads.iter().for_each(|r| self.hash_contents(r, &mut hasher));
            }
            Op::Matmul { sizes, .. } => sizes.hash(&mut hasher),
            Op::Reduce { function, .. } => function.hash(&mut hasher),
            Op::Compute { function, to, arguments } => {
                (function, registers).hash(&mut hasher);
                for value in arguments.iter().chain([to]) {
                    std::mem::discriminant(value).hash(&mut hasher);
                    match value {
                        Value::Constant(constant) => constant.to_bits().hash(&mut hasher),
                        Value::Register(register) => register.dtype().hash(&mut hasher),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        op.sources().for_each(|region| self.hash_contents(region, &mut hasher));
        let called = if let Op::Call(call) = op { &call.writes[..] } else { &[] };
        let written = || op.destination().into_iter().chain(called);
        written().for_each(|to| hash_view(to, &mut hasher));
        let print = hasher.finish();
        if matches!(op, Op::Call(_)) && instruction.pipe == Pipe::Scalar && called.is_empty() {
            self.loads[at.core].last().hash(&mut hasher);
            self.loads[at.core].push(hasher.finish());
        }
        // An atomic is known by what it adds, and the bytes that it leaves also by what was there.
        let combined =
            if let Op::Call(call) = op { call.routine.atomic.and(Some(called)) } else { None };
        combined.into_iter().flatten().for_each(|to| self.hash_contents(to, &mut hasher));
        let left = if combined.is_some() { hasher.finish() } else { print };
        if self.budget == 0 {
            return print;
        }
        for (nth, to) in (0..).zip(written()) {
            self.budget = self.budget.saturating_sub(1);
            self.writes[to.buffer()].pending.push((Footprint::of(to, 0), left.wrapping_add(nth)));
        }
        if let Some(slot) = self.wanted.get_mut(&at) {
            *slot =
                Some(Store { origin: instruction.origin, print, is_atomic: combined.is_some() });
        }
        print
    }
}
