//! Numbers the causes of one execution, so that a mark can name one.

use std::collections::HashMap;

use crate::program::{Cause, Mark, State};

/// Of two causes, a value keeps the one with the higher number. So one that is no fault never hides one that is.
const RANKED: [Cause; 9] = [
    Cause::Overflow,
    Cause::Doubt,
    Cause::ReadOutside,
    Cause::ProductPadding,
    Cause::L1Fill,
    Cause::RacingRead,
    Cause::NoResult,
    Cause::Temporary,
    Cause::Register,
];

/// The mark of [`Cause::Overflow`].
pub const OVERFLOW: Mark = Mark::new(State::Poison, 0);
/// The mark of [`Cause::Doubt`].
pub const DOUBT: Mark = Mark::new(State::Poison, 1);
pub(super) const UNSET_REGISTER: Mark = Mark::new(State::Poison, 8);
/// A store uses the two highest numbers itself.
const MOST: usize = Mark::CAUSES - 3;

/// The causes of one execution.
#[derive(Debug)]
pub struct Causes {
    all: Vec<Cause>,
    /// Of those after the ranked ones.
    numbers: HashMap<Cause, usize>,
    /// If there is one, it alone makes poison. Every other cause gives a value that is merely unknown.
    focus: Option<Cause>,
}

impl Causes {
    pub(super) fn new(focus: Option<Cause>) -> Self {
        Self { all: RANKED.to_vec(), numbers: HashMap::new(), focus }
    }

    /// Whether one cause alone makes poison.
    pub fn has_focus(&self) -> bool {
        self.focus.is_some()
    }

    /// The mark of a value that has this cause.
    pub fn mark(&mut self, cause: Cause) -> Mark {
        let is_poison = self.focus.as_ref().map_or(cause.poison().is_some(), |only| *only == cause);
        let state = if is_poison { State::Poison } else { State::Unknown };
        let ranked = RANKED.iter().position(|ranked| *ranked == cause);
        Mark::new(state, ranked.unwrap_or_else(|| self.number(cause)))
    }

    fn number(&mut self, cause: Cause) -> usize {
        let has_room = self.all.len() < MOST || self.numbers.contains_key(&cause);
        *self.numbers.entry(if has_room { cause } else { Cause::Other }).or_insert_with_key(|new| {
            self.all.push(new.clone());
            self.all.len() - 1
        })
    }

    /// The cause of a mark that is not known.
    pub fn of(&self, mark: Mark) -> &Cause {
        &self.all[mark.cause()]
    }
}
