//! What a library routine costs: the sum of its operations, each priced as the instruction that is most like it.
//!
//! All of this is assumed. No routine has been timed.

use tileproof_tensor::DType;

use super::cost::{Cost, Costs, Work};
use super::error::Refusal;
use crate::program::target::Pipe;
use crate::program::{
    ElementType, Function, MAX_RANK, Operation, OperationKind, Region, Routine, Sizes, Value, View,
};

/// A region with the shape of a view that is not empty. Its elements are as wide, but for packed bits.
fn shaped_like(view: &View) -> Region {
    let dtype = match view.ty {
        ElementType::Float(format) => format.dtype(),
        ElementType::Int { width: 16, .. } => DType::F16,
        ElementType::Int { width: 32, .. } => DType::I32,
        ElementType::Int { width: 64, .. } => DType::I64,
        ElementType::Int { .. } => DType::I8,
    };
    let per_element = if view.ty == ElementType::BOOL { 8 } else { 1 };
    let long = view.axes.iter().filter(|&&(size, _)| size > 1);
    let mut axes: Vec<_> =
        long.map(|&(size, stride)| (size as usize, stride.unsigned_abs() as usize)).collect();
    axes.last_mut().into_iter().for_each(|(size, _)| *size = size.div_ceil(per_element));
    while axes.len() > MAX_RANK {
        let (outer, _) = axes.remove(0);
        axes[0].0 = axes[0].0.saturating_mul(outer);
    }
    let start = (view.reach().start / 8).clamp(0, 1 << 56) as usize / dtype.size();
    // A latch is in no layout, and where it lies costs nothing.
    let buffer = view.buffer.index.unwrap_or(0);
    Region::whole(buffer, view.buffer.memory, dtype, &[1]).strided(start, &axes)
}

impl Costs<'_> {
    pub fn routine(&self, pipe: Pipe, routine: &Routine) -> Result<Cost, Refusal> {
        if routine.operations.is_empty() {
            return Err(Refusal::Unmodelled("a routine that is known only by its bytes"));
        } else if pipe == Pipe::Scalar || routine.is_scalar_loop {
            let cycles = routine.operations.iter().map(|operation| self.on_scalar_unit(operation));
            let work = if pipe == Pipe::Scalar { Work::Scalar } else { Work::ON_CHIP };
            return Ok((work, cycles.sum::<Result<f64, _>>()?, 0.0));
        }
        let mut all_traffic = 0.0;
        let mut all_missed = 0.0;
        let mut all_cycles = 0.0;
        let mut last_latency = 0.0;
        for operation in &routine.operations {
            let (work, cycles, latency) =
                self.operation(pipe, operation, routine.atomic.is_some())?;
            if let Work::Copy { traffic, missed } = work {
                all_traffic += traffic;
                all_missed += missed;
            }
            all_cycles += cycles;
            last_latency = latency;
        }
        Ok((Work::Copy { traffic: all_traffic, missed: all_missed }, all_cycles, last_latency))
    }

    /// One scalar instruction for each element, with the delay of each operand.
    fn on_scalar_unit(&self, operation: &Operation) -> Result<f64, Refusal> {
        let function = match operation.kind {
            OperationKind::Map(formula) | OperationKind::MaskedMap(formula) => formula.function,
            _ => Function::Convert,
        };
        let mut cycles = 0.0;
        let mut steps = 1;
        for view in operation.read_views().chain(&operation.writes).filter(|view| !view.is_empty())
        {
            cycles += view.len() as f64 * self.rates.latency(self.scope(&shaped_like(view))?);
            steps = steps.max(view.len());
        }
        Ok(cycles + steps as f64 * self.rates.scalar(function, DType::F32))
    }

    fn operation(
        &self,
        pipe: Pipe,
        operation: &Operation,
        is_atomic: bool,
    ) -> Result<Cost, Refusal> {
        let Some(view) = operation.writes.first().filter(|view| !view.is_empty()) else {
            return Ok((Work::ON_CHIP, 0.0, 0.0));
        };
        let to = shaped_like(view);
        let sources: Vec<_> =
            operation.read_views().filter(|view| !view.is_empty()).map(shaped_like).collect();
        let arguments = std::array::from_fn(|n| {
            sources.get(n).map_or(Value::Constant(0.0), |&from| from.into())
        });
        let passes = |function, count: f64| {
            let (work, cycles, latency) = self.elementwise(function, &to, &arguments)?;
            Ok((work, count * cycles, latency))
        };
        let row = view.last().0.max(1) as f64;
        match (&operation.kind, sources.first()) {
            (OperationKind::Opaque(_), _) => {
                Err(Refusal::Unmodelled("a routine that is known only by its bytes"))
            }
            (OperationKind::Map(formula) | OperationKind::MaskedMap(formula), _) => {
                passes(formula.function, 1.0)
            }
            (
                OperationKind::Copy | OperationKind::Nd2Nz(_) | OperationKind::Fixpipe(..),
                Some(from),
            ) => self.copy(pipe, [&to, from], is_atomic),
            (OperationKind::Reduce { .. }, Some(from)) => self.reduction(&to, from),
            (&OperationKind::Mmad { factors, sums, .. }, Some(a)) => {
                let own = self
                    .rates
                    .ascend
                    .as_ref()
                    .ok_or(Refusal::Illegal("only a cube can multiply matrices"))?;
                let m = view.len() / sums.pitch;
                Ok(self.product(own, a, Sizes { m, k: factors.columns, n: sums.columns }))
            }
            // One instruction for each step along the rows.
            (OperationKind::Scan(formula), _) => {
                let slice = to.strided(0, &[(to.len().div_ceil(row as usize), 1)]);
                let (work, cycles, latency) =
                    self.elementwise(formula.function, &slice, &[Value::Constant(0.0); 3])?;
                Ok((work, row * cycles, latency))
            }
            (OperationKind::Sort { .. } | OperationKind::Arange { .. }, _) => {
                passes(Function::Add, libm::log2(row).max(1.0))
            }
            (OperationKind::Expression(_), _) => passes(Function::Add, 1.0),
            // Each element takes a block of its own.
            (OperationKind::Gather, _) => passes(Function::Add, 32.0 / to.dtype().size() as f64),
            (
                OperationKind::Copy
                | OperationKind::Nd2Nz(_)
                | OperationKind::Fixpipe(..)
                | OperationKind::Reduce { .. }
                | OperationKind::Mmad { .. }
                | OperationKind::Spoil,
                _,
            ) => passes(Function::Convert, 1.0),
        }
    }
}
