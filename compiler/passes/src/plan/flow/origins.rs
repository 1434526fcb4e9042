//! Works out which instances each root may stand for.

use super::{Flow, Move, Origin};
use crate::plan::meter::Meter;
use crate::refusal::Outcome;

impl Flow {
    /// Edges are in the order of time, so a round settles all that does not go round a loop.
    pub(super) fn spread_origins(&mut self, meter: &Meter) -> Outcome {
        loop {
            let mut has_changed = false;
            for edge in 0..self.edges.len() {
                for position in 0..self.edges[edge].moves.len() {
                    has_changed |= self.spread(edge, position, meter)?;
                }
            }
            if !has_changed {
                return Ok(());
            }
        }
    }

    /// Returns whether the move's target has learnt anything.
    fn spread(&mut self, edge: usize, position: usize, meter: &Meter) -> Outcome<bool> {
        let edge = &self.edges[edge];
        let Move { source, target, .. } = edge.moves[position];
        let Some(view) = source else {
            return Ok(!std::mem::replace(&mut self.roots[target].is_foreign, true));
        };
        let source = &self.roots[view.root];
        meter.pay(1 + source.origins.len())?;
        let start = self.closes_loop(edge).then(|| self.start(edge.to));
        let aged = |&origin: &Origin| match start {
            Some(start) if start <= self.made(origin.site) => {
                Origin { age: origin.age.min(start), ..origin }
            }
            _ => origin,
        };
        let origins: Vec<_> = source.origins.iter().map(aged).collect();
        let is_foreign = source.is_foreign;
        let is_shifted = source.is_shifted || view.is_shifted;
        let target = &mut self.roots[target];
        let before = (target.origins.len(), target.is_foreign, target.is_shifted);
        target.origins.extend(origins);
        target.is_foreign |= is_foreign;
        target.is_shifted |= is_shifted;
        Ok(before != (target.origins.len(), target.is_foreign, target.is_shifted))
    }
}
