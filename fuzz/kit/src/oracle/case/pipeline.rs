//! Loops that pass tiles from the input to the output through stages, by way of reused slots.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Barrier, Core, Flag, FlagDepth, Function, Op, PipeSet, Value};

use super::draft::{Draft, Statement};
use super::setting::{Name, PIPES, Setting};
use crate::oracle::dice::Dice;

/// Elements in a tile. The cores of a stage share them equally.
const TILE: usize = 4;
/// Line numbers above any that a draft hands out, with room for each stage's own.
const STAGE_LINES: u32 = 100;

struct Stage {
    cores: Vec<Core>,
    from: Name,
    to: Name,
}

struct Pipeline {
    stages: Vec<Stage>,
    trips: usize,
    slots: usize,
    /// Whether the elements of the slots alternate in memory.
    interleaves: bool,
}

/// The flags between two stages, for one core or across cores. Each list is indexed by slot.
struct Link {
    stage: usize,
    producers: Vec<Core>,
    consumers: Vec<Core>,
    full: Vec<Flag>,
    empty: Vec<Flag>,
    /// Whether its waits hold all dispatch.
    holds_core: bool,
}

pub(super) fn draft(dice: &mut Dice) -> Draft {
    let trips = 2 + dice.below(3);
    let mut draft = Draft::new(Setting::choose(dice, trips * TILE));
    let Setting { is_mlu, has_clusters, workers, .. } = &draft.setting;
    let in_cluster = workers.iter().copied().filter(|core| core.cluster() == 0);
    let (mut takers, feeders): (Vec<_>, Vec<_>) = in_cluster.partition(|c| c.task().is_some());
    takers.truncate(2);
    let stage = |cores: &[Core], from, to| Stage { cores: cores.to_vec(), from, to };
    let middle = if *is_mlu { Name::Shared } else { Name::Workspace };
    let stages = match dice.below(3) {
        0 | 1 if *has_clusters && !feeders.is_empty() => vec![
            stage(&feeders, Name::Input, middle),
            stage(&takers, middle, Name::LocalA),
            stage(&takers, Name::LocalA, Name::Output),
        ],
        2 if !is_mlu && !feeders.is_empty() => {
            vec![stage(&takers, Name::Input, middle), stage(&feeders, middle, Name::Output)]
        }
        _ => vec![
            stage(&takers[..1], Name::Input, Name::LocalA),
            stage(&takers[..1], Name::LocalA, Name::LocalB),
            stage(&takers[..1], Name::LocalB, Name::Output),
        ],
    };
    let slots = if *is_mlu { 2 } else { 1 + dice.below(2) };
    let pipeline = Pipeline { stages, trips, slots, interleaves: !is_mlu && dice.one_in(2) };
    if *is_mlu {
        pipeline.write_in_lockstep(&mut draft);
    } else {
        pipeline.write_with_flags(dice, &mut draft);
    }
    draft.trip = None;
    draft
}

impl Pipeline {
    /// One core's share of one stage's work on one tile.
    fn work(&self, draft: &Draft, stage: usize, core: Core, tile: usize) -> (Pipe, Op) {
        let Stage { cores, from, to } = &self.stages[stage];
        let len = TILE / cores.len();
        let first = len * cores.iter().position(|&other| other == core).unwrap_or(0);
        let [from, to] = [*from, *to].map(|name| {
            let whole = draft.buffer(core, name).expect("stages use their cores' buffers");
            let slot = tile % self.slots;
            let (start, stride) = match name {
                Name::Input | Name::Output => (tile * TILE, 1),
                _ if self.interleaves => (slot, self.slots),
                _ => (slot * TILE, 1),
            };
            whole.strided(start + first * stride, &[(len, stride)])
        });
        match draft.layout.kind(core.index()).route(from.memory(), to.memory()) {
            Some(pipe) if self.stages[stage].to != Name::LocalB => {
                (pipe, Op::Copy { to, from, atomic: None })
            }
            _ => {
                let arguments = [from.into(), Value::Constant(1.0), Value::Constant(0.0)];
                (Pipe::Vector, Op::Compute { function: Function::Add, to: to.into(), arguments })
            }
        }
    }

    /// In each trip every stage works on another tile, and then all meet.
    fn write_in_lockstep(&self, draft: &mut Draft) {
        let cluster = draft.layout.cores.iter().copied().filter(|core| core.cluster() == 0);
        let (parties, meeting) = if self.stages[0].cores == self.stages[1].cores {
            let join = Op::Join(PipeSet::of(&PIPES));
            (self.stages[0].cores.clone(), Statement::One(Pipe::Scalar, join))
        } else {
            (cluster.collect(), Statement::Barrier(Barrier::Cluster))
        };
        for trip in 0..self.trips + self.stages.len() - 1 {
            draft.trip = Some(trip);
            for (index, stage) in self.stages.iter().enumerate() {
                let Some(tile) = trip.checked_sub(index).filter(|&tile| tile < self.trips) else {
                    continue;
                };
                for &core in &stage.cores {
                    let (pipe, op) = self.work(draft, index, core, tile);
                    draft.push(core, STAGE_LINES * (index as u32 + 1), Statement::One(pipe, op));
                }
            }
            draft.push_all(&parties, &meeting);
        }
    }

    /// Each slot is announced full and then empty. The first announcements of empty slots are
    /// either made before the loop and taken back after it, or left out along with the last.
    fn write_with_flags(&self, dice: &mut Dice, draft: &mut Draft) {
        let links = self.links(dice, draft);
        let is_primed = !dice.one_in(3);
        let around_loop = |draft: &mut Draft, is_before: bool| {
            draft.trip = None;
            for link in links.iter().filter(|_| is_primed) {
                let (stage, cores, op): (_, _, fn(Flag) -> Op) = match is_before {
                    true => (link.stage + 1, &link.consumers, Op::Set),
                    false => (link.stage, &link.producers, Op::Wait),
                };
                let pipe = self.work(draft, stage, cores[0], 0).0;
                for &flag in &link.empty {
                    draft.push_all(cores, &link.statement(pipe, op(flag)));
                }
            }
        };
        around_loop(draft, true);
        let mut order: Vec<_> = (0..self.stages.len()).collect();
        if dice.one_in(5) {
            // Waits now stand before their sets, and need room in the queues.
            order.rotate_right(1 + dice.below(2));
        }
        for tile in 0..self.trips {
            draft.trip = Some(tile);
            for &stage in &order {
                for &core in &self.stages[stage].cores {
                    self.write_step(draft, &links, is_primed, (stage, core, tile));
                }
            }
        }
        around_loop(draft, false);
    }

    fn write_step(
        &self,
        draft: &mut Draft,
        links: &[Link],
        is_primed: bool,
        (stage, core, tile): (usize, Core, usize),
    ) {
        let input = links.iter().find(|l| l.stage + 1 == stage && l.consumers.contains(&core));
        let output = links.iter().find(|l| l.stage == stage && l.producers.contains(&core));
        let slot = tile % self.slots;
        let (pipe, work) = self.work(draft, stage, core, tile);
        let was_used = tile >= self.slots;
        let is_needed = tile + self.slots < self.trips;
        let statements = [
            input.map(|link| link.statement(pipe, Op::Wait(link.full[slot]))),
            (output.filter(|_| is_primed || was_used))
                .map(|link| link.statement(pipe, Op::Wait(link.empty[slot]))),
            Some(Statement::One(pipe, work)),
            (input.filter(|_| is_primed || is_needed))
                .map(|link| link.statement(pipe, Op::Set(link.empty[slot]))),
            output.map(|link| link.statement(pipe, Op::Set(link.full[slot]))),
        ];
        for (number, statement) in (STAGE_LINES * (stage as u32 + 1)..).zip(statements) {
            if let Some(statement) = statement {
                draft.push(core, number, statement);
            }
        }
    }

    fn links(&self, dice: &mut Dice, draft: &mut Draft) -> Vec<Link> {
        let mut links = Vec::new();
        for (stage, pair) in self.stages.windows(2).enumerate() {
            let producers = &pair[0].cores;
            let consumers = &pair[1].cores;
            let is_local = producers == consumers;
            let counter = FlagDepth::Counter(dice.pick(&[1, 2, 2, 3]));
            let depth = if is_local { FlagDepth::Bit } else { counter };
            let serves_all_slots = dice.one_in(if is_local { 4 } else { 2 });
            let holds_core = !is_local && dice.one_in(2);
            let mut flags = |setters: &[Core], waiters: &[Core]| match serves_all_slots {
                true => vec![draft.flag(setters, waiters, depth); self.slots],
                false => (0..self.slots).map(|_| draft.flag(setters, waiters, depth)).collect(),
            };
            let parties = match is_local {
                true => producers.iter().map(|&core| (vec![core], vec![core])).collect(),
                false => vec![(producers.clone(), consumers.clone())],
            };
            for (producers, consumers) in parties {
                let full = flags(&producers, &consumers);
                let empty = flags(&consumers, &producers);
                links.push(Link { stage, producers, consumers, full, empty, holds_core });
            }
        }
        links
    }
}

impl Link {
    fn statement(&self, pipe: Pipe, op: Op) -> Statement {
        let holds_core = self.holds_core && matches!(op, Op::Wait(_));
        Statement::One(if holds_core { Pipe::Scalar } else { pipe }, op)
    }
}
