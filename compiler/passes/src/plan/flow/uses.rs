//! Records what each op that is not control flow does with buffers.

use tileproof_hivm::ir::{Op, Value};

use super::{Access, Builder, FRESH, Flow, MOMENTS, Origin, Overwrite, Time, View};
use crate::plan::effect::{Effect, destinations, effect, may_be_buffer};
use crate::plan::in_place::may_overwrite;
use crate::plan::reach::reaches_out;
use crate::refusal::{Outcome, refuse};

impl Builder<'_> {
    pub(super) fn view(&self, value: Value) -> Option<View> {
        self.flow.views.get(&value.id()).copied()
    }

    /// The second moment of the op that is being recorded.
    fn now(&self) -> Time {
        self.flow.end - 1
    }

    fn access(&mut self, view: View, time: Time, is_write: bool) {
        self.flow.accesses.push(Access { root: view.root, stretch: self.current, time, is_write });
    }

    pub(super) fn uses(&mut self, op: Op) -> Outcome {
        if let Some((&site, result)) = self.sites.get(&op.id()).zip(op.result()) {
            let root = self.add_root(result, self.current);
            let born = self.now();
            self.flow.roots[root].origins.insert(Origin { site, age: FRESH });
            self.flow.roots[root].born = born;
            self.flow.site_roots[site] = Some(root);
            return Ok(());
        }
        if op.walk().any(|inner| self.sites.contains_key(&inner.id())) {
            return refuse(
                op,
                "holds a buffer to be planned, and how its regions run is not known",
            );
        }
        let given: Vec<_> = op.walk().flat_map(Op::operands).filter_map(|v| self.view(v)).collect();
        if given.is_empty() {
            return Ok(());
        }
        if op.name() == "arith.select" {
            let choices: Vec<_> = op.operands().skip(1).map(|value| self.view(value)).collect();
            self.choose(op, &choices);
            return Ok(());
        }
        if op.operand("value").is_some_and(|stored| self.view(stored).is_some()) {
            return refuse(op, "puts a buffer's address in memory, where it cannot be followed");
        }
        if reaches_out(self.ir, op) {
            given.iter().for_each(|view| self.flow.roots[view.root].reaches_out = true);
        }
        let is_used_inside = given.len() > op.operands().filter_map(|v| self.view(v)).count();
        match effect(op) {
            Effect::None => {}
            Effect::View { is_shifted } => self.add_view(op, is_shifted),
            Effect::Compute if !is_used_inside => self.compute(op),
            other => self.anything(op, &given, other == Effect::Keeps),
        }
        Ok(())
    }

    fn add_view(&mut self, op: Op, is_shifted: bool) {
        let mut operands = op.operands().map(|operand| self.view(operand));
        let source = operands.next().flatten();
        let others = Vec::from_iter(operands.flatten());
        // The shape of a `reshape` is read.
        others.into_iter().for_each(|view| self.access(view, self.now(), false));
        if let Some((view, result)) = source.zip(op.result()) {
            let is_shifted = is_shifted || view.is_shifted;
            self.flow.views.insert(result.id(), View { is_shifted, ..view });
        }
    }

    fn compute(&mut self, op: Op) {
        let now = self.now();
        let written: Vec<_> = destinations(op).map(|value| self.view(value)).collect();
        let destination = written.first().copied().flatten().filter(|view| !view.is_shifted);
        let sources = op.group("src").len();
        for (position, operand) in op.operands().enumerate() {
            let Some(view) = self.view(operand) else { continue };
            if let Some(destination) =
                destination.filter(|_| position < sources && !view.is_shifted)
                && may_overwrite(op, operand, self.options.restricts_in_place)
            {
                let access = self.flow.accesses.len();
                self.flow.overwrites.push(Overwrite { access, destination: destination.root });
            }
            self.access(view, now, false);
        }
        written.iter().flatten().for_each(|&view| self.access(view, now, true));
        if let Some(scratch) = op.operand("temp_buffer").and_then(|value| self.view(value)) {
            (0..MOMENTS).for_each(|earlier| self.access(scratch, now - earlier, true));
        }
        for (result, view) in op.results().zip(written) {
            self.flow.views.extend(view.map(|view| (result.id(), view)));
        }
    }

    fn anything(&mut self, op: Op, given: &[View], keeps: bool) {
        for &view in given {
            self.access(view, self.now(), true);
            self.flow.roots[view.root].is_kept |= keeps;
        }
        if op.results().any(may_be_buffer) {
            let views = given.iter().map(|&view| Some(View { is_shifted: true, ..view }));
            self.choose(op, &Vec::from_iter(views.chain([None])));
        }
    }
}

impl Flow {
    /// Moves a read to its op's first moment, if both operands are known to start where their types
    /// say.
    pub(super) fn settle_overwrites(&mut self) {
        let Self { overwrites, accesses, roots, .. } = self;
        overwrites.retain(|overwrite| {
            let read = &mut accesses[overwrite.access];
            let is_known = !roots[read.root].is_shifted && !roots[overwrite.destination].is_shifted;
            read.time -= Time::from(is_known);
            is_known
        });
    }
}
