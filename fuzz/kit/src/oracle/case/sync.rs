//! Orders each new instruction after the earlier ones that it clashes with, as a compiler would.
//!
//! It adds little more than is needed, so that losing any of it is likely to matter. Nothing
//! relies on its being right: the explorer judges the result.

use std::collections::HashMap;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Barrier, Core, Flag, FlagDepth, Op, PipeSet};

use super::draft::{Draft, Line, Statement};
use super::setting::PIPES;
use crate::oracle::bytes::Accesses;
use crate::oracle::dice::Dice;

/// One pipe of one core.
type CorePipe = (Core, Pipe);
/// Some works, as one bit for each.
type Works = u64;

/// An instruction that moves data.
struct Work {
    lane: CorePipe,
    number: u32,
    accesses: Accesses,
    /// What has finished once its pipe has finished it and all before it.
    implies: Works,
}

#[derive(Default)]
pub(super) struct Synchroniser {
    works: Vec<Work>,
    /// What has finished before the next instruction of a lane starts.
    finished: HashMap<CorePipe, Works>,
    /// The flags that may be used again, each with its setting and its waiting lanes.
    flags: Vec<(Flag, Vec<CorePipe>, Vec<CorePipe>)>,
    /// Sets that are dispatched only after the work that waits for them.
    late_sets: Vec<(Core, Statement)>,
}

impl Synchroniser {
    pub fn clashes(&self, draft: &Draft, op: &Op) -> bool {
        let accesses = Accesses::of(&draft.layout, op);
        self.works.iter().any(|work| work.accesses.clash(&accesses))
    }

    /// Appends an instruction and what orders it. Cores that run one line are left unordered.
    pub fn append(
        &mut self,
        dice: &mut Dice,
        draft: &mut Draft,
        lane: CorePipe,
        number: u32,
        op: Op,
    ) {
        let (core, pipe) = lane;
        let accesses = Accesses::of(&draft.layout, &op);
        let statement = match op {
            Op::Copy { to, from, atomic: None } if draft.setting.is_mlu && dice.one_in(4) => {
                self.learn((core, Pipe::Scalar), self.issued(|(issuer, _)| issuer == core));
                Statement::BlockingCopy { to, from }
            }
            op => Statement::One(pipe, op),
        };
        for earlier in (0..self.works.len()).rev() {
            let work = &self.works[earlier];
            let is_ordered = self.known(lane) >> earlier & 1 == 1;
            if !is_ordered && work.number != number && work.accesses.clash(&accesses) {
                self.order(dice, draft, earlier, lane);
            }
        }
        let implies = self.known(lane) | self.issued(|other| other == lane) | 1 << self.works.len();
        self.works.push(Work { lane, number, accesses, implies });
        if matches!(statement, Statement::BlockingCopy { .. }) {
            self.learn((core, Pipe::Scalar), implies);
        } else if draft.layout.kind(core.index()).is_serial(pipe) {
            self.learn(lane, implies);
        }
        draft.push(core, number, statement);
        for (core, set) in self.late_sets.drain(..) {
            draft.push_all(&[core], &set);
        }
    }

    fn known(&self, (core, pipe): CorePipe) -> Works {
        let of = |pipe| self.finished.get(&(core, pipe)).copied().unwrap_or(0);
        of(pipe) | of(Pipe::Scalar)
    }

    fn learn(&mut self, lane: CorePipe, works: Works) {
        *self.finished.entry(lane).or_default() |= works;
    }

    fn issued(&self, is_included: impl Fn(CorePipe) -> bool) -> Works {
        let included = self.works.iter().filter(|work| is_included(work.lane));
        included.fold(0, |all, work| all | work.implies)
    }

    fn order(&mut self, dice: &mut Dice, draft: &mut Draft, earlier: usize, to: CorePipe) {
        let Work { lane: from, implies, .. } = self.works[earlier];
        let is_mlu = draft.setting.is_mlu;
        if from.0 != to.0 && is_mlu {
            self.barrier(dice, draft, from.0, to.0);
        } else if from == to && !dice.one_in(4) {
            draft.push_all(&[to.0], &Statement::One(to.1, Op::Drain));
            self.learn(to, self.issued(|lane| lane == to));
        } else if from.0 == to.0 && (is_mlu || dice.one_in(4)) {
            self.join(dice, draft, from);
        } else if dice.one_in(4) {
            // By way of a third pipe.
            let relay = (dice.pick(&draft.setting.workers), dice.pick(&PIPES));
            self.signal(dice, draft, from, relay, None);
            self.signal(dice, draft, relay, to, None);
            self.learn(to, implies);
        } else if from.0 != to.0 && dice.one_in(6) {
            self.join(dice, draft, from);
            let setter = (from.0, dice.pick(&PIPES));
            self.signal(dice, draft, setter, to, None);
            self.learn(to, implies);
        } else {
            let holder = if dice.one_in(4) { (to.0, Pipe::Scalar) } else { to };
            let right_after = dice.one_in(3).then_some(self.works[earlier].number);
            self.signal(dice, draft, from, holder, right_after);
            self.learn(holder, implies);
        }
    }

    fn join(&mut self, dice: &mut Dice, draft: &mut Draft, (core, pipe): CorePipe) {
        let pipes = if dice.one_in(3) { PIPES.to_vec() } else { vec![pipe] };
        draft.push_all(&[core], &Statement::One(Pipe::Scalar, Op::Join(PipeSet::of(&pipes))));
        self.learn((core, Pipe::Scalar), self.issued(|(c, p)| c == core && pipes.contains(&p)));
    }

    /// Cores of different jobs, and block tasks, stay unordered.
    fn barrier(&mut self, dice: &mut Dice, draft: &mut Draft, a: Core, b: Core) {
        let barrier = match (a.task(), b.task(), dice.below(3)) {
            (.., 0 | 1) if a.cluster() == b.cluster() => Barrier::Cluster,
            (Some(_), Some(_), 1 | 2) => Barrier::ComputeCores,
            (None, None, 1 | 2) => Barrier::MemoryCores,
            _ => Barrier::All,
        };
        let is_party = |core: Core| match barrier {
            Barrier::Cluster => core.cluster() == a.cluster(),
            Barrier::All => true,
            _ => core.task().is_some() == a.task().is_some(),
        };
        let parties: Vec<_> = draft.layout.cores.iter().copied().filter(|&c| is_party(c)).collect();
        draft.push_all(&parties, &Statement::Barrier(barrier));
        let works = self.issued(|(core, _)| is_party(core));
        parties.into_iter().for_each(|core| self.learn((core, Pipe::Scalar), works));
    }

    /// A set and its wait. The set stands last, or right after the line with a given number.
    fn signal(
        &mut self,
        dice: &mut Dice,
        draft: &mut Draft,
        from: CorePipe,
        to: CorePipe,
        after: Option<u32>,
    ) {
        let mut setters = vec![from];
        let mut waiters = vec![to];
        for (party, (core, pipe)) in [(&mut setters, from), (&mut waiters, to)] {
            let other = dice.pick(&draft.layout.cores);
            if from.0 != to.0 && other != core && dice.one_in(2) {
                party.push((other, pipe));
            }
        }
        let flag = self.flag(dice, draft, &setters, &waiters, after.is_none());
        let is_late = from.1 != to.1 && to.1 != Pipe::Scalar && dice.one_in(5);
        for (core, pipe) in setters {
            let statement = Statement::One(pipe, Op::Set(flag));
            let is_producer = |line: &Line| line.core == core && Some(line.number) == after;
            if let Some(producer) = draft.lines.iter().position(is_producer) {
                let number = draft.new_number();
                draft.lines.insert(producer + 1, Line { core, number, trip: None, statement });
            } else if is_late {
                self.late_sets.push((core, statement));
            } else {
                draft.push_all(&[core], &statement);
            }
        }
        for (core, pipe) in waiters {
            draft.push_all(&[core], &Statement::One(pipe, Op::Wait(flag)));
        }
    }

    fn flag(
        &mut self,
        dice: &mut Dice,
        draft: &mut Draft,
        setters: &[CorePipe],
        waiters: &[CorePipe],
        may_reuse: bool,
    ) -> Flag {
        let cores = |lanes: &[CorePipe]| lanes.iter().map(|lane| lane.0).collect::<Vec<_>>();
        let ignores_pipes = dice.one_in(6);
        let same =
            |a: &[CorePipe], b: &[CorePipe]| a == b || (ignores_pipes && cores(a) == cores(b));
        let used = self.flags.iter().find(|(_, s, w)| same(s, setters) && same(w, waiters));
        if let Some(&(flag, ..)) = used.filter(|_| may_reuse) {
            return flag;
        }
        let depth = match setters[0].0 == waiters[0].0 {
            true => FlagDepth::Bit,
            false => FlagDepth::Counter(dice.pick(&[1, 1, 2, 15])),
        };
        let flag = draft.flag(&cores(setters), &cores(waiters), depth);
        self.flags.push((flag, setters.to_vec(), waiters.to_vec()));
        flag
    }
}
