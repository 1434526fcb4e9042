//! Decides where the cores of a mixed kernel shake hands.
//!
//! A handshake is a set and its wait, side by side in the kernel before it is split. Both halves keep the
//! control flow around it, so the k-th wait meets the k-th set, no flag is left over, and program order is a
//! schedule that ends: there is no deadlock. A wait holds the scalar unit, and so all that follows it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tileproof_hivm::ir::{Block, Op, OpId, Region};

use super::accesses::{Accesses, Pipe};
use crate::analysis::flow::is_loop;
use crate::analysis::sides::Core;

/// The sets that a flag between cores can count.
const COUNTER: u8 = 15;

/// Once `from` has finished its earlier work on `pipe`, `to` goes on. From vector to vector, the block's
/// two vector cores meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handshake {
    pub from: Core,
    pub pipe: Pipe,
    pub to: Core,
}

/// What may be so on some path to a point.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// Accesses, each with a kind of core that does not know that it has ended.
    open: BTreeSet<(usize, Core)>,
    /// Sets whose setter does not know that they have been waited for.
    unanswered: BTreeMap<Handshake, u8>,
}

impl State {
    /// A count that grows with a loop's trips goes straight to its limit.
    fn join(&mut self, other: Self, repeats: bool) {
        self.open.extend(other.open);
        for (handshake, count) in other.unanswered {
            let own = self.unanswered.entry(handshake).or_default();
            *own = if repeats && count > *own { COUNTER } else { count.max(*own) };
        }
    }
}

pub struct Schedule<'a> {
    accesses: &'a Accesses,
    /// The handshakes that go before each op.
    pub before: BTreeMap<OpId, Vec<Handshake>>,
    /// For each loop, all that has reached its top.
    tops: HashMap<OpId, State>,
}

impl<'a> Schedule<'a> {
    pub fn of(accesses: &'a Accesses, body: Block) -> Self {
        let mut schedule = Self { accesses, before: BTreeMap::new(), tops: HashMap::new() };
        // One that is added late may raise the count of a flag that was judged earlier.
        loop {
            let known = schedule.before.clone();
            schedule.block(body, State::default());
            if schedule.before == known {
                return schedule;
            }
        }
    }

    fn block(&mut self, block: Block, mut state: State) -> State {
        for op in block.ops() {
            let mut placed = Vec::new();
            for handshake in self.before.remove(&op.id()).unwrap_or_default() {
                self.shake(handshake, &mut state, &mut placed);
            }
            // What comes from before a loop or a branch is settled outside it, once.
            while let Some(handshake) = self.missing(op, &state) {
                self.shake(handshake, &mut state, &mut placed);
            }
            self.before.extend((!placed.is_empty()).then_some((op.id(), placed)));
            state = self.past(op, state);
        }
        state
    }

    /// The vector cores meet last, since a way through the cube may make that needless.
    fn missing(&self, op: Op, state: &State) -> Option<Handshake> {
        let pairs = self
            .accesses
            .within(op.id())
            .iter()
            .flat_map(|&later| state.open.iter().map(move |&open| (open, later)));
        let needed = pairs.filter_map(|((earlier, unaware), later)| {
            let earlier = &self.accesses.all[earlier];
            let later = &self.accesses.all[later];
            (unaware == later.core && earlier.conflicts_with(later)).then_some(Handshake {
                from: earlier.core,
                pipe: earlier.pipe,
                to: later.core,
            })
        });
        needed.min_by_key(|&handshake| (handshake.from == handshake.to, handshake.to, handshake))
    }

    fn shake(&self, handshake: Handshake, state: &mut State, placed: &mut Vec<Handshake>) {
        let Handshake { from, pipe, to } = handshake;
        if state.unanswered.get(&handshake).is_some_and(|&count| count >= COUNTER) {
            // The last set on this flag answered all that went the other way, or that is answered now.
            let reply = Handshake { from: to, pipe: Pipe::Load, to: from };
            state.unanswered.remove(&reply);
            self.shake(reply, state, placed);
        }
        let is_told = |&(position, unaware): &(usize, Core)| {
            let access = &self.accesses.all[position];
            let has_ended =
                access.core == from && (access.pipe == pipe || access.pipe == Pipe::Scalar);
            let is_passed_on = from == Core::Cube
                && access.core == Core::Vector
                && !state.open.contains(&(position, from));
            unaware == to && (has_ended || is_passed_on)
        };
        state.open = state.open.iter().copied().filter(|open| !is_told(open)).collect();
        if from != to {
            state.unanswered.retain(|other, _| other.from == from);
            *state.unanswered.entry(handshake).or_default() += 1;
        }
        placed.push(handshake);
    }

    fn past(&mut self, op: Op, mut state: State) -> State {
        let bodies = || op.regions().filter_map(Region::entry);
        if bodies().next().is_none() || op.name().starts_with("linalg.") {
            for &position in self.accesses.within(op.id()) {
                let is_vector = self.accesses.all[position].core == Core::Vector;
                state.open.extend(
                    [Some(Core::Vector), is_vector.then_some(Core::Cube)]
                        .into_iter()
                        .flatten()
                        .map(|core| (position, core)),
                );
            }
            return state;
        } else if !is_loop(op) {
            let start = state.clone();
            bodies().for_each(|body| state.join(self.block(body, start.clone()), false));
            return state;
        }
        state.join(self.tops.remove(&op.id()).unwrap_or_default(), false);
        loop {
            let top = state.clone();
            bodies().for_each(|body| state.join(self.block(body, top.clone()), true));
            if state == top {
                self.tops.insert(op.id(), top);
                return state;
            }
        }
    }
}
