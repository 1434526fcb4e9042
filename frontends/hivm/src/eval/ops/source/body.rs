//! The region of a `linalg` op, as a list of steps that can be run once for each element.

use std::collections::HashMap;

use tileproof_device::machine::Arithmetic;
use tileproof_device::program::{Element, Formula};

use crate::eval::ops::scalar::bits_of;
use crate::eval::ops::{Flow, Step};
use crate::ir::{Block, Value, ValueId};

/// The slot that stands for an operand which a formula does not have.
const ZERO: usize = 0;
/// That of the first argument.
const ARGUMENTS: usize = 1;

enum Action {
    Apply(Formula, [usize; 3]),
    /// The trip's position along this loop.
    Index(usize),
}

pub struct Body {
    slots: Vec<Element>,
    /// Each with the slot of its result.
    actions: Vec<(Action, usize)>,
    yields: Vec<usize>,
}

impl Body {
    pub fn of<'m>(step: &mut Step<'_, 'm>, block: Option<Block<'m>>) -> Flow<Self> {
        let block = step.fitting(block)?;
        let mut body = Self { slots: vec![Element::ZERO], actions: Vec::new(), yields: Vec::new() };
        let mut slot_of: HashMap<ValueId, usize> =
            block.arguments().map(|value| (value.id(), body.add(Element::ZERO))).collect();
        for op in block.ops() {
            let inner = Step { op, core: step.core, shared: step.shared, session: step.session };
            let mut operands = Vec::new();
            for value in op.operands() {
                operands.push(match slot_of.get(&value.id()) {
                    Some(&slot) => slot,
                    None => body.add(inner.scalar(Some(value))?.element),
                });
            }
            if op.name() == "linalg.yield" {
                body.yields = operands;
                break;
            }
            let result: Value = inner.fitting(op.result().filter(|_| op.results().len() == 1))?;
            let slot = body.add(Element::ZERO);
            slot_of.insert(result.id(), slot);
            let action = match op.name() {
                "arith.constant" => {
                    let bits = op
                        .attr("value")
                        .and_then(|value| bits_of(value, inner.element_type(result).ok()?));
                    body.slots[slot] = Element::known(inner.fitting(bits)?);
                    continue;
                }
                "linalg.index" => Action::Index(op.int("dim").unwrap_or(0) as usize),
                _ => {
                    let formula = inner.formula(op.operands().last(), result)?;
                    Action::Apply(
                        formula,
                        [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(ZERO)),
                    )
                }
            };
            body.actions.push((action, slot));
        }
        step.fitting(
            (body.yields.len() == step.op.operands().len() - step.op.group("inputs").len())
                .then_some(()),
        )?;
        step.fitting((block.arguments().len() == step.op.operands().len()).then_some(body))
    }

    fn add(&mut self, element: Element) -> usize {
        self.slots.push(element);
        self.slots.len() - 1
    }

    pub fn uses_argument(&self, position: usize) -> bool {
        let slot = ARGUMENTS + position;
        let reads = |(action, _): &(Action, usize)| matches!(action, Action::Apply(_, operands) if operands.contains(&slot));
        self.yields.contains(&slot) || self.actions.iter().any(reads)
    }

    pub fn set_argument(&mut self, position: usize, element: Element) {
        self.slots[ARGUMENTS + position] = element;
    }

    /// What it yields on a trip of loops of these sizes, of which the last runs fastest.
    pub fn run(
        &mut self,
        trip: usize,
        sizes: &[i64],
        arithmetic: &mut Arithmetic,
    ) -> impl Iterator<Item = Element> + use<'_> {
        for (action, slot) in &self.actions {
            self.slots[*slot] = match *action {
                Action::Apply(formula, operands) => {
                    arithmetic.apply(formula, operands.map(|at| self.slots[at]))
                }
                Action::Index(axis) => {
                    let inner: i64 = sizes.iter().skip(axis.saturating_add(1)).product();
                    Element::known((trip as i64 / inner % sizes.get(axis).unwrap_or(&1)) as u64)
                }
            };
        }
        self.yields.iter().map(|&slot| self.slots[slot])
    }
}
