//! Which of a program's timings to follow.

use fastrand::Rng;

use crate::program::Position;
use crate::program::target::{Pipe, Spec};

/// A rule that picks one legal timing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// Each instruction finishes as early as it can, and each core runs until it must wait.
    #[default]
    InOrder,
    /// Cores and pipes race ahead and fall behind at random, so that a missing sync can show.
    Seed(u64),
    /// Brings the two instructions of a race into flight together, and finishes them in its order.
    Replay(Witness),
}

impl Schedule {
    pub(crate) fn seed(self) -> u64 {
        if let Self::Seed(seed) = self { seed } else { 0 }
    }
}

/// Two instructions that nothing orders. Replaying it and its [`swapped`](Self::swapped) form shows
/// both outcomes of their race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Witness(pub(super) [Position; 2]);

impl Witness {
    /// `first` takes effect before `second`.
    #[doc(hidden)]
    pub fn new(first: Position, second: Position) -> Self {
        Self([first, second])
    }

    /// The same race, with the other winner.
    #[must_use]
    pub fn swapped(self) -> Self {
        Self([self.0[1], self.0[0]])
    }
}

/// One step that a core may be able to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    Finish(Pipe),
    Start(Pipe),
    Dispatch,
}

/// Gives a core a turn in which it always takes the first possible move of a list.
///
/// A fresh random choice at each step would almost never let one pipe fall a thousand steps behind.
/// Random priorities that last for a turn of random length do.
pub(super) struct Turns {
    random: Option<Rng>,
    pub moves: Vec<Move>,
}

impl Turns {
    const LONGEST_LOG2: u32 = 14;

    pub fn new(schedule: Schedule, spec: &Spec) -> Self {
        let exists = |&pipe: &Pipe| spec.kinds.iter().any(|kind| kind.pipe(pipe).is_some());
        let pipes = || Pipe::ALL.iter().copied().filter(exists);
        let moves =
            pipes().map(Move::Finish).chain(pipes().map(Move::Start)).chain([Move::Dispatch]);
        let random = matches!(schedule, Schedule::Seed(_)).then(|| Rng::with_seed(schedule.seed()));
        Self { random, moves: moves.collect() }
    }

    /// Reorders the moves, and returns how many steps the turn may have.
    pub fn begin(&mut self) -> usize {
        if self.random.is_none() {
            return usize::MAX;
        }
        for last in (1..self.moves.len()).rev() {
            let other = self.choose(last + 1);
            self.moves.swap(last, other);
        }
        1 << self.choose(Self::LONGEST_LOG2 as usize + 1)
    }

    /// One of `choices`, which must not be 0. The same on hosts of any word size.
    pub fn choose(&mut self, choices: usize) -> usize {
        self.random.as_mut().map_or(0, |random| random.u64(..choices as u64) as usize)
    }
}
