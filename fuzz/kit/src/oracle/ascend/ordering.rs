//! Puts syncs between work that conflicts, much as a compiler does. It need not be right: the oracles judge.

use tileproof_device::program::CrossCoreMode;
use tileproof_device::program::target::Pipe;

use super::work::{Access, Place, Side, Work};
use super::{AscendCase, CrossCoreFlag, Event, Step};
use crate::oracle::dice::Dice;

#[derive(Default)]
pub(super) struct Ordering {
    /// Each earlier access, with the pipes that have waited for it.
    earlier: Vec<(Access, Vec<(Side, Pipe)>)>,
}

fn conflict(case: &AscendCase, one: Access, other: Access) -> bool {
    let meet = match (one.place, other.place) {
        (Place::Gm(a), Place::Gm(b)) => a.index == b.index,
        (Place::Ub(a), Place::Ub(b)) => case.tiles[a] == case.tiles[b],
        (a, b) => a == b,
    };
    meet && (one.writes || other.writes)
}

/// The mode of the flag that two accesses need, if they may be those of different cores.
fn cross_core_mode(case: &AscendCase, one: Access, other: Access) -> Option<CrossCoreMode> {
    let (Place::Gm(a), Place::Gm(b)) = (one.place, other.place) else { return None };
    if one.side != other.side {
        Some(CrossCoreMode::CubeAndVectors)
    } else if case.blocks > 1 && (a.is_common || b.is_common) {
        Some(CrossCoreMode::AllOfKind)
    } else {
        let are_twins =
            one.side == Side::Vector && case.vector_cores > 1 && (a.is_twin || b.is_twin);
        are_twins.then_some(CrossCoreMode::VectorPair)
    }
}

impl Ordering {
    pub fn append(&mut self, dice: &mut Dice, case: &mut AscendCase, work: Work) {
        let accesses = work.accesses();
        for &access in &accesses {
            while let Some(earlier) = self.first_unordered(case, access) {
                order(dice, case, earlier, access);
                let is_waited_for =
                    |known: &Access| (known.side, known.pipe) == (earlier.side, earlier.pipe);
                for (_, waiters) in
                    self.earlier.iter_mut().filter(|(known, _)| is_waited_for(known))
                {
                    waiters.push((access.side, access.pipe));
                }
            }
        }
        self.earlier.extend(accesses.into_iter().map(|access| (access, Vec::new())));
        case.steps(work.side()).push(Step::Work(work));
    }

    fn first_unordered(&self, case: &AscendCase, later: Access) -> Option<Access> {
        let open =
            self.earlier.iter().filter(|(_, waiters)| !waiters.contains(&(later.side, later.pipe)));
        open.map(|&(earlier, _)| earlier).find(|&earlier| conflict(case, earlier, later))
    }
}

fn order(dice: &mut Dice, case: &mut AscendCase, earlier: Access, later: Access) {
    let steps = if let Some(mode) = cross_core_mode(case, earlier, later) {
        // An id has one mode, and most often one pipe that sets it.
        let of_pipe = u8::from(earlier.writes && !dice.one_in(12));
        let flag = CrossCoreFlag { mode, id: 4 * mode as u8 + 2 * earlier.side as u8 + of_pipe };
        case.steps(earlier.side).push(Step::CrossCoreSet(earlier.pipe, flag));
        vec![Step::CrossCoreWait(flag)]
    } else if dice.one_in(10) {
        vec![Step::BarrierAll]
    } else if earlier.pipe != later.pipe {
        let event = Event { from: earlier.pipe, to: later.pipe, id: dice.below(2) as u8 };
        vec![Step::SetFlag(event), Step::WaitFlag(event)]
    } else if later.pipe != Pipe::Scalar {
        vec![Step::PipeBarrier(later.pipe)]
    } else {
        Vec::new()
    };
    case.steps(later.side).extend(steps);
}
