//! Ops of the scalar unit: arithmetic, the core's place, and loads and stores of one element.

use std::hash::{DefaultHasher, Hash, Hasher};

use tileproof_device::program::target::Pipe;

use super::{Flow, Scalar, Step, Stop, Val, Work};
use crate::eval::causes::Cause;
use crate::eval::formula::{Formula, Typed};
use crate::eval::memory::Unsupplied;
use crate::eval::number::{Elem, Lane, Mark, State};
use crate::eval::view::View;
use crate::ir::{Attribute, Type, Value};

pub(super) fn bits_of(attribute: &Attribute, elem: Elem) -> Option<u64> {
    attribute
        .as_int()
        .map(|value| elem.wrapped(value.into()))
        .or(attribute.as_float().map(|float| float.bits))
}

impl<'m> Step<'_, 'm> {
    pub(super) fn constant(&mut self) -> Flow {
        let (elem, value) = (self.elem(self.result()?)?, self.op.attr("value"));
        if let Some(bits) = value.and_then(|value| bits_of(value, elem)) {
            return self.give([Val::Scalar(Scalar::known(bits))]);
        }
        let Some(Attribute::DenseElements(dense)) = value else { return Err(self.mismatch()) };
        let tensor = self.allocate_result()?;
        let (len, work) = (tensor.len(), Work::new(Pipe::Vector, Vec::new(), vec![tensor.clone()]));
        let lane =
            |at| Lane::known(dense.get(at).and_then(|item| bits_of(&item, elem)).unwrap_or(0));
        self.carry_out(work, |_, _| vec![(0..len).map(lane).collect()])?;
        self.give([Val::View(tensor)])
    }

    pub(super) fn place(&mut self, name: &str) -> Flow {
        if self.world.launch.kernel.is_source {
            return Err(self.unsupported("in Triton's output"));
        }
        let number = match name {
            "get_block_idx" => self.core.block,
            "get_block_num" => self.world.launch.blocks,
            "get_sub_block_idx" => self.core.sub_block.unwrap_or(0),
            _ => self.core.sub_block.map_or(1, |_| self.world.launch.kernel.vectors),
        };
        self.give([Val::Scalar(Scalar::known(number as u64))])
    }

    /// A result that is not known stands for this op on these operands.
    fn derived(&self, mut lane: Lane, operands: &[Scalar]) -> Val {
        if lane.mark.state == State::Unknown {
            let mut hasher = DefaultHasher::new();
            (self.op.id(), operands).hash(&mut hasher);
            lane.bits = hasher.finish();
        }
        let loads = operands.iter().map(|operand| operand.loads).max().unwrap_or(0);
        Val::Scalar(Scalar { lane, loads })
    }

    pub(super) fn affine(&mut self, name: &str) -> Flow {
        let operands =
            self.op.operands().map(|value| self.scalar(Some(value))).collect::<Flow<Vec<_>>>()?;
        let mut lane =
            Lane { bits: 0, mark: operands.iter().map(|s| s.lane.mark).max().unwrap_or_default() };
        if lane.is_known() {
            let inputs: Vec<_> = operands.iter().map(|operand| operand.lane.bits as i64).collect();
            let results =
                self.op.map("map").and_then(|map| map.evaluate(&inputs).ok()).unwrap_or_default();
            match if name == "min" { results.into_iter().min() } else { results.into_iter().max() }
            {
                Some(result) => lane.bits = result as u64,
                None => lane.mark = self.undefined(),
            }
        }
        self.give([self.derived(lane, &operands)])
    }

    /// The op's formula, for these operands and this result.
    pub(super) fn formula(&self, last_operand: Option<Value>, result: Value) -> Flow<Typed> {
        let (formula, is_unsigned) = Formula::of(self.op).ok_or_else(|| self.unsupported(""))?;
        let signed =
            |elem: Elem| is_unsigned.map_or(elem, |is_unsigned| elem.with_sign(is_unsigned));
        let from = self.elem(last_operand.ok_or_else(|| self.mismatch())?)?;
        Ok(formula.typed(signed(from), signed(self.elem(result)?)))
    }

    pub(super) fn arithmetic(&mut self) -> Flow {
        let (op, result) = (self.op, self.result()?);
        let is_choice = op.name() == "arith.select"
            && op.operands().next().is_some_and(|c| *c.ty() == Type::I1);
        // Between tensors, a choice that is not known is made element by element.
        let is_open = is_choice
            && matches!(result.ty(), Type::Tensor(_))
            && !self.scalar(op.operand("condition"))?.lane.is_known();
        if is_choice && result.ty().shaped().is_some() && !is_open {
            let is_true = self.decide("The choice of a buffer")?;
            let mut pair = [
                self.get(op.operand("false_value"))?.clone(),
                self.get(op.operand("true_value"))?.clone(),
            ];
            pair.rotate_left(is_true.into());
            let [chosen, passed_over] = pair;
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
        let typed = self.formula(op.operands().last(), result)?;
        if result.ty().shaped().is_some() {
            let sizes = self.view(op.operands().last())?.sizes();
            let tensor = self.allocate(result, &sizes)?;
            self.map(typed, self.all(op.operands())?, &tensor)?;
            return self.give([Val::View(tensor)]);
        }
        let mut operands = [Scalar::known(0); 3];
        for (slot, value) in operands.iter_mut().zip(op.operands()) {
            *slot = self.scalar(Some(value))?;
        }
        // The mark is made only if it is needed, which is seldom.
        let pending = Mark { state: State::Poison, source: u8::MAX };
        let mut lane =
            typed.apply(operands.map(|operand| operand.lane), pending, &mut self.world.noise);
        if lane.mark == pending {
            lane.mark = self.undefined();
        }
        self.give([self.derived(lane, &operands)])
    }

    fn tensor_wide_product(&mut self, is_unsigned: bool) -> Flow {
        let sizes = self.view(self.op.operand("lhs"))?.sizes();
        let halves =
            self.op.results().map(|half| self.allocate(half, &sizes)).collect::<Flow<Vec<_>>>()?;
        self.multiply_wide(self.all(self.op.operands())?, halves.clone(), is_unsigned)?;
        self.give(halves.into_iter().map(Val::View))
    }

    fn scalar_wide_product(&mut self, is_unsigned: bool) -> Flow {
        let operands = [self.scalar(self.op.operand("lhs"))?, self.scalar(self.op.operand("rhs"))?];
        let elem = self.elem(self.result()?)?.with_sign(is_unsigned);
        let [low, high] = wide_product(elem, operands[0].lane, operands[1].lane);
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
        let element = Val::View(self.element(self.view(self.op.operands().next())?)?);
        self.core.loads = self.core.loads.saturating_add(1);
        let lane =
            if self.record(&Work::new(Pipe::Scalar, vec![element.clone()], Vec::new()), None)? {
                self.lanes(&element)?[0]
            } else if self.world.unsupplied.is_some() {
                let cause = Cause::Unwritten("a launch that has gone wrong".to_owned());
                Lane { bits: 0, mark: self.world.causes.mark(cause) }
            } else {
                Lane { bits: 0, mark: self.world.causes.mark(Cause::Missing("--data".to_owned())) }
            };
        let loaded = Scalar { lane, loads: self.core.loads };
        self.give([self.derived(lane, &[loaded])])
    }

    pub(super) fn store_scalar(&mut self) -> Flow {
        let [value, target] = [0, 1].map(|position| self.op.operands().nth(position));
        let (value, whole) = (self.get(value)?.clone(), self.updated(target)?);
        let element = self.element(whole.clone())?;
        self.carry_out(Work::new(Pipe::Scalar, vec![value], vec![element]), |lanes, _| lanes)?;
        self.give([Val::View(whole)])
    }

    /// The values of the function's arguments.
    pub fn arguments(&mut self) -> Flow<Vec<Val>> {
        let kernel = self.world.launch.kernel;
        if let Some(code) = kernel.strange_task_type {
            return Err(Stop::Open(format!(
                "The kernel's task type is {code}. Only 10 for a vector function, 20 for a cube function \
                 and 32 for both are modelled."
            )));
        }
        let is_taken = kernel.is_split() || self.world.launch.takes_unplanned && !kernel.is_unsplit;
        if let Some(op) = kernel.unplanned.filter(|_| self.world.recorder.is_some() && !is_taken) {
            return Err(Stop::Limit(format!(
                "line {}: {} shows that memory is not yet planned, so there is no timing to check. Dump \
                 the final stage, or give Triton's output to --compile.",
                op.location().line,
                op.name()
            )));
        }
        let values = self.op.body("body").into_iter().flat_map(|body| body.arguments());
        let first = usize::from(kernel.is_source);
        (first..).zip(values).map(|(position, value)| self.argument(position, value)).collect()
    }

    fn argument(&mut self, position: usize, value: Value) -> Flow<Val> {
        let (elem, launch) = (self.elem(value)?, self.world.launch);
        if let Some(axis) = position.checked_sub(launch.given.len()) {
            // The last axis changes fastest, as it does in the compiled kernel.
            let grid = launch.grid();
            let inner: usize = grid[axis + 1..].iter().product();
            return Ok(Val::Scalar(Scalar::known((self.core.block / inner % grid[axis]) as u64)));
        } else if let Some(buffer) = self.world.arguments[position].clone() {
            return self.view_of_argument(buffer, value).map(Val::View);
        } else if let Some(bits) = launch.given[position].bits {
            return Ok(Val::Scalar(Scalar::known(bits)));
        }
        if let Some(Unsupplied::Seeded(draw)) = &self.world.unsupplied
            && let Some(bits) = draw.of_argument(position).scalar(elem)
        {
            // It is data, as a loaded value is, so a branch on it should be seen to go both ways.
            return Ok(Val::Scalar(Scalar { lane: Lane::known(bits), loads: 1 }));
        }
        let mark = self.world.causes.mark(Cause::Missing(format!("--arg arg{position}=VALUE")));
        Ok(Val::Scalar(Scalar { lane: Lane { bits: position as u64, mark }, loads: 0 }))
    }

    /// What the function returns counts among its outputs.
    pub fn keep_results(&mut self, values: &[Val]) -> Flow {
        for ((position, value), typed) in values.iter().enumerate().zip(self.op.operands()) {
            if self.world.recorder.is_none()
                && self.record(&Work::new(Pipe::Scalar, vec![value.clone()], Vec::new()), None)?
            {
                if let Val::View(view) = value {
                    self.check_sizes([view].into_iter())?;
                }
                let name = format!("result {position} of block {}", self.core.block);
                let result = (name, self.elem(typed)?, self.lanes(value)?);
                self.world.results.push(result);
            }
        }
        Ok(())
    }
}

/// The low and the high half.
pub(super) fn wide_product(elem: Elem, a: Lane, b: Lane) -> [Lane; 2] {
    let product = elem.int(a.bits & elem.ones()).wrapping_mul(elem.int(b.bits & elem.ones()));
    [product, product >> elem.width()]
        .map(|half| Lane { bits: elem.wrapped(half), mark: a.mark.max(b.mark) })
}
