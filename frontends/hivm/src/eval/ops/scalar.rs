//! Ops of the scalar unit: arithmetic, the core's place, and loads and stores of one element.

use std::hash::{DefaultHasher, Hash, Hasher};

use tileproof_device::machine::Elements;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Cause, Element, ElementType, Formula, Function, Grid, Missing, Obstacle, Operand, Operation,
    Scalar, State, View,
};

use super::{Flow, Step, Work};
use crate::eval::evaluation::Returned;
use crate::eval::seeded::Unsupplied;
use crate::eval::spelling;
use crate::ir::{Attribute, Type, Value};

pub(super) fn bits_of(attribute: &Attribute, ty: ElementType) -> Option<u64> {
    attribute
        .as_int()
        .map(|value| ty.wrapped(value.into()))
        .or(attribute.as_float().map(|float| float.bits))
}

impl<'m> Step<'_, 'm> {
    pub(super) fn constant(&mut self) -> Flow {
        let ty = self.element_type(self.result()?)?;
        let value = self.op.attr("value");
        if let Some(bits) = value.and_then(|value| bits_of(value, ty)) {
            return self.give([Operand::Scalar(Scalar::known(bits))]);
        }
        let Some(Attribute::DenseElements(dense)) = value else { return Err(self.mismatch()) };
        let tensor = self.allocate_result()?;
        let len = tensor.len();
        let element =
            |at| Element::known(dense.get(at).and_then(|item| bits_of(&item, ty)).unwrap_or(0));
        self.interpret(Vec::new(), vec![tensor.clone()], None, |_, _| {
            [Elements::collect(ty, (0..len).map(element))].into_iter().collect()
        })?;
        self.give([Operand::View(tensor)])
    }

    pub(super) fn place(&mut self, name: &str) -> Flow {
        if self.shared.launch.kernel.is_source {
            return Err(self.unsupported("in Triton's output"));
        }
        let number = match name {
            "get_block_idx" => self.core.block(),
            "get_block_num" => self.shared.launch.blocks,
            "get_sub_block_idx" => self.core.id.sub_block().unwrap_or(0),
            _ => self.core.id.sub_block().map_or(1, |_| self.shared.launch.kernel.vectors),
        };
        self.give([Operand::Scalar(Scalar::known(number as u64))])
    }

    /// A result that is not known stands for this op on these operands.
    fn derived(&self, mut element: Element, operands: &[Scalar]) -> Operand {
        if element.mark.state() == State::Unknown {
            let mut hasher = DefaultHasher::new();
            (self.op.id(), operands).hash(&mut hasher);
            element.bits = hasher.finish();
        }
        let loads = operands.iter().map(|operand| operand.loads).max().unwrap_or(0);
        Operand::Scalar(Scalar { element, loads })
    }

    pub(super) fn affine(&mut self, name: &str) -> Flow {
        let operands =
            self.op.operands().map(|value| self.scalar(Some(value))).collect::<Flow<Vec<_>>>()?;
        let mut element = Element {
            bits: 0,
            mark: operands.iter().map(|s| s.element.mark).max().unwrap_or_default(),
        };
        if element.is_known() {
            let inputs: Vec<_> =
                operands.iter().map(|operand| operand.element.bits as i64).collect();
            let results =
                self.op.map("map").and_then(|map| map.evaluate(&inputs).ok()).unwrap_or_default();
            match if name == "min" { results.into_iter().min() } else { results.into_iter().max() }
            {
                Some(result) => element.bits = result as u64,
                None => element.mark = self.session.machine.arithmetic.no_result,
            }
        }
        self.give([self.derived(element, &operands)])
    }

    /// The op's formula, for these operands and this result.
    pub(super) fn formula(&self, last_operand: Option<Value>, result: Value) -> Flow<Formula> {
        let from = self.element_type(last_operand.ok_or_else(|| self.unsupported(""))?)?;
        spelling::formula(self.op, from, self.element_type(result)?)
            .ok_or_else(|| self.unsupported(""))
    }

    pub(super) fn arithmetic(&mut self) -> Flow {
        let op = self.op;
        let result = self.result()?;
        let is_choice = op.name() == "arith.select"
            && op.operands().next().is_some_and(|c| *c.ty() == Type::I1);
        // Between tensors, a choice that is not known is made element by element.
        let is_open = is_choice
            && matches!(result.ty(), Type::Tensor(_))
            && !self.scalar(op.operand("condition"))?.element.is_known();
        if is_choice && result.ty().shaped().is_some() && !is_open {
            let is_true = self.decide("The choice of a buffer")?;
            let arm = |is_true| {
                self.get(op.operand(if is_true { "true_value" } else { "false_value" })).cloned()
            };
            let chosen = arm(is_true)?;
            let passed_over = arm(!is_true)?;
            self.watch_choice(&passed_over)?;
            return self.give([chosen]);
        }
        if op.name().ends_with("i_extended") && op.name().starts_with("arith.mul") {
            let is_unsigned = op.name().contains("mului");
            return match result.ty() {
                Type::Tensor(_) => self.tensor_wide_product(is_unsigned),
                _ => self.scalar_wide_product(is_unsigned),
            };
        }
        let formula = self.formula(op.operands().last(), result)?;
        if result.ty().shaped().is_some() {
            let sizes = self.view(op.operands().last())?.sizes();
            let tensor = self.allocate(result, &sizes)?;
            self.map(formula, self.all(op.operands())?, &tensor)?;
            return self.give([Operand::View(tensor)]);
        }
        let mut operands = [Scalar::known(0); 3];
        for (slot, value) in operands.iter_mut().zip(op.operands()) {
            *slot = self.scalar(Some(value))?;
        }
        let element =
            self.session.machine.arithmetic.apply(formula, operands.map(|operand| operand.element));
        self.give([self.derived(element, &operands)])
    }

    fn tensor_wide_product(&mut self, is_unsigned: bool) -> Flow {
        let sizes = self.view(self.op.operand("lhs"))?.sizes();
        let halves =
            self.op.results().map(|half| self.allocate(half, &sizes)).collect::<Flow<Vec<_>>>()?;
        self.multiply_wide(self.all(self.op.operands())?, halves.clone(), is_unsigned)?;
        self.give(halves.into_iter().map(Operand::View))
    }

    fn scalar_wide_product(&mut self, is_unsigned: bool) -> Flow {
        let operands = [self.scalar(self.op.operand("lhs"))?, self.scalar(self.op.operand("rhs"))?];
        let ty = self.element_type(self.result()?)?.with_sign(is_unsigned);
        let arguments = [operands[0].element, operands[1].element, Element::ZERO];
        let [low, high] = [Function::Mul, Function::MulHigh]
            .map(|half| self.session.machine.arithmetic.apply(Formula::on(half, ty), arguments));
        let swapped = [operands[1], operands[0], Scalar::known(1)];
        self.give([self.derived(low, &operands), self.derived(high, &swapped)])
    }

    /// The one element that the op's indices name.
    fn element(&mut self, of: View) -> Flow<View> {
        let indices = self.integers(self.op.group("indices"), "The address")?;
        if indices.len() != of.axes.len() {
            return Err(self.mismatch());
        }
        Ok(indices
            .into_iter()
            .enumerate()
            .fold(of, |view, (axis, at)| view.narrowed(axis, at, 1, 1)))
    }

    pub(super) fn load_scalar(&mut self) -> Flow {
        let view = self.element(self.view(self.op.operands().next())?)?;
        let name = self.name();
        let loaded = self.dispatch().load(name, view)?;
        self.give([self.derived(loaded.element, &[loaded])])
    }

    pub(super) fn store_scalar(&mut self) -> Flow {
        let [value, target] = [0, 1].map(|position| self.op.operands().nth(position));
        let value = self.get(value)?.clone();
        let whole = self.updated(target)?;
        let element = self.element(whole.clone())?;
        self.carry_out(Work::new(Pipe::Scalar, vec![Operation::copy(element, value)]))?;
        self.give([Operand::View(whole)])
    }

    /// The values of the function's arguments.
    pub fn arguments(&mut self) -> Flow<Vec<Operand>> {
        let kernel = self.shared.launch.kernel;
        if let Some(code) = kernel.strange_task_type {
            let what = format!(
                "A kernel whose task type is {code}, and not 10 for a vector function, 20 for a cube function or 32 for both,"
            );
            return Err(Obstacle::Unmodelled(what).into());
        }
        let is_taken =
            kernel.is_split() || self.shared.launch.takes_unplanned && !kernel.is_unsplit;
        if let Some(op) = kernel.unplanned.filter(|_| self.session.records() && !is_taken) {
            // The halt is at that op.
            self.op = op;
            return Err(Obstacle::Unplanned(op.name().replace(char::is_control, " ")).into());
        }
        let values = self.op.body("body").into_iter().flat_map(|body| body.arguments());
        let first = usize::from(kernel.is_source);
        (first..).zip(values).map(|(position, value)| self.argument(position, value)).collect()
    }

    fn argument(&mut self, position: usize, value: Value) -> Flow<Operand> {
        let ty = self.element_type(value)?;
        let launch = self.shared.launch;
        if let Some(axis) = position.checked_sub(launch.kernel.declared) {
            // The last axis changes fastest, as it does in the compiled kernel.
            let [x, y, z] = self.fitting(launch.grid().try_into().ok())?;
            let place = Grid([z, y, x]).place(self.core.block());
            return Ok(Operand::Scalar(Scalar::known(place[2 - axis] as u64)));
        } else if let Some(buffer) = self.shared.arguments[position].clone() {
            let base = launch.given[position].offset as i64;
            return Ok(Operand::View(View { base, ..self.view_of_argument(buffer, value)? }));
        } else if let Some(bits) = launch.given[position].bits {
            return Ok(Operand::Scalar(Scalar::known(bits)));
        }
        if let Some(Unsupplied::Seeded(draw)) = &self.shared.unsupplied
            && let Some(bits) = draw.of_argument(position).scalar(ty)
        {
            // It is data, as a loaded value is, so a branch on it should be seen to go both ways.
            return Ok(Operand::Scalar(Scalar { element: Element::known(bits), loads: 1 }));
        }
        let mark = self
            .session
            .machine
            .causes
            .mark(Cause::Missing(Missing::Scalar(format!("arg{position}").into())));
        Ok(Operand::Scalar(Scalar { element: Element { bits: position as u64, mark }, loads: 0 }))
    }

    /// What the function returns counts among its outputs.
    pub fn keep_results(&mut self, values: &[Operand]) -> Flow {
        if self.session.records() || !self.session.has_contents() {
            return Ok(());
        }
        for ((position, value), typed) in values.iter().enumerate().zip(self.op.operands()) {
            self.check_sizes(value.as_view().into_iter())?;
            let returned = Returned {
                name: format!("result {position} of block {}", self.core.block()),
                ty: self.element_type(typed)?,
                len: value.as_view().map_or(1, View::len),
                elements: match value {
                    Operand::Scalar(scalar) => scalar.element.into(),
                    Operand::View(view) => self.session.peek(view)?,
                },
            };
            self.shared.returned.push(returned);
        }
        Ok(())
    }
}
