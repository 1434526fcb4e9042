//! Atomic sums of floats, whose last bits would depend on the timing.
//!
//! Their terms are held back, and added in the order of their cores once anything else uses the buffer. So a launch
//! with no race gives the same bits under every timing. On a device they are added in any order.

use super::{Elements, Machine};
use crate::program::{Allocation, Atomic, Function, Position, View};

/// Past this many bytes, the terms that are held back are added in any case.
const MOST_HELD: usize = 1 << 28;

struct Term {
    at: Position,
    to: View,
    elements: Elements,
    atomic: Atomic,
}

#[derive(Default)]
pub(super) struct Sums {
    /// For each store that has any.
    terms: Vec<(usize, Vec<Term>)>,
    bytes: usize,
}

impl Machine {
    /// Like [`write`](Self::write), for the instruction at this position.
    pub(super) fn store(
        &mut self,
        at: Position,
        to: &View,
        elements: Elements,
        atomic: Option<Atomic>,
    ) {
        let is_sum = |atomic: &Atomic| {
            atomic.function == Some(Function::Add) && atomic.ty.format().is_some()
        };
        let Some(atomic) = atomic.filter(is_sum) else {
            self.settle(&to.buffer);
            return self.write(to, elements, atomic);
        };
        self.watch_store(to, &elements);
        let Sums { terms, bytes } = &mut self.sums;
        *bytes += size_of::<Term>() + elements.bytes.len() + size_of_val(&elements.marks[..]);
        let term = Term { at, to: to.clone(), elements, atomic };
        match terms.iter_mut().find(|(store, _)| *store == to.buffer.store) {
            Some((_, known)) => known.push(term),
            None => terms.push((to.buffer.store, vec![term])),
        }
        if *bytes > MOST_HELD {
            self.settle_all();
        }
    }

    /// Adds the terms that are held back from a buffer.
    #[inline]
    pub(crate) fn settle(&mut self, buffer: &Allocation) {
        if let Some(position) = self.sums.terms.iter().position(|(store, _)| *store == buffer.store)
        {
            let (_, terms) = self.sums.terms.remove(position);
            self.add(terms);
        }
    }

    /// The same for every buffer.
    pub(crate) fn settle_all(&mut self) {
        std::mem::take(&mut self.sums).terms.into_iter().for_each(|(_, terms)| self.add(terms));
    }

    fn add(&mut self, mut terms: Vec<Term>) {
        terms.sort_by_key(|term| term.at);
        terms.into_iter().for_each(|term| self.write(&term.to, term.elements, Some(term.atomic)));
    }
}
