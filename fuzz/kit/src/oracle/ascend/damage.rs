//! The mistakes that are made with syncs.

use super::work::Side;
use super::{AscendCase, Step};
use crate::oracle::dice::Dice;

/// One more than a cross-core flag can count.
const TOO_MANY: usize = 16;

/// Loses, repeats, moves or renumbers one sync.
pub(super) fn edit(dice: &mut Dice, case: &mut AscendCase) {
    let is_cube = !case.cube.is_empty() && dice.one_in(2);
    let steps = case.steps(if is_cube { Side::Cube } else { Side::Vector });
    let syncs = (0..steps.len()).filter(|&at| !matches!(steps[at], Step::Work(_)));
    let Some(at) = dice.pick_from(syncs) else { return };
    let step = steps.remove(at);
    match (dice.below(8), step) {
        (0, Step::SetFlag(mut event)) => {
            event.id ^= 1;
            steps.insert(at, Step::SetFlag(event));
        }
        (0, Step::CrossCoreSet(..)) => drop(steps.splice(at..at, [step; TOO_MANY])),
        (1, _) => drop(steps.splice(at..at, [step; 2])),
        (2..6, _) => steps.insert(dice.below(steps.len() + 1), step),
        // An event goes with both of its ends, so that the kernel races and does not hang.
        (6.., Step::SetFlag(event)) if steps.get(at) == Some(&Step::WaitFlag(event)) => {
            steps.remove(at);
        }
        (6.., Step::WaitFlag(event)) if at > 0 && steps[at - 1] == Step::SetFlag(event) => {
            steps.remove(at - 1);
        }
        _ => {}
    }
}
