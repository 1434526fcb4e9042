//! Bounds the work of the analyses, whose worst case is quadratic.

use std::cell::Cell;

use tileproof_hivm::ir::{Location, Op};

use crate::refusal::{Outcome, Refusal, RefusalKind};

const STEPS_FOR_ANY_FUNCTION: usize = 20_000_000;
const STEPS_FOR_EACH_OP: usize = 500;

/// The steps that are left for one function.
pub struct Meter {
    left: Cell<usize>,
    location: Location,
}

impl Meter {
    pub fn of(function: Op) -> Self {
        let steps = STEPS_FOR_ANY_FUNCTION + STEPS_FOR_EACH_OP * function.walk().count();
        Self { left: Cell::new(steps), location: function.location() }
    }

    pub fn pay(&self, steps: usize) -> Outcome {
        let left = self.left.get().checked_sub(steps).ok_or_else(|| Refusal {
            location: self.location,
            cause:
                "the function has too many buffers that may stand for one another to follow them"
                    .to_owned(),
            kind: RefusalKind::Undecided,
        })?;
        self.left.set(left);
        Ok(())
    }
}
