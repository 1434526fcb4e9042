//! What one instruction costs, whatever else is running.

use tileproof_tensor::DType;

use super::Rates;
use super::ascend::Cache;
use super::error::Refusal;
use super::footprint::{Footprint, steps, transpose_steps};
use crate::program::target::{Pipe, Scope};
use crate::program::{Flag, Function, Instruction, Layout, Op, Origin, PipeSet, Region, Value};

/// An instruction, reduced to what the schedule and the trace need.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub work: Work,
    /// How long it holds its pipe, at the least.
    pub cycles: f64,
    /// From then until it has finished.
    pub latency: f64,
    pub name: &'static str,
    pub origin: Origin,
    /// The size of its destination.
    pub bytes: usize,
    /// On Ascend, the type of its first operand in memory.
    pub dtype: Option<DType>,
}

#[derive(Clone, Copy)]
pub(super) enum Work {
    Scalar,
    Vector {
        reads: [Span; 3],
        writes: Span,
    },
    /// A copy or a product. `traffic` is the bytes that it moves to and from device memory; 0 on the chip.
    Copy {
        traffic: f64,
        /// The part of that which no cache serves.
        missed: f64,
    },
    Set(usize),
    Wait(usize),
    Drain,
    Join(PipeSet),
}

impl Work {
    pub const ON_CHIP: Self = Self::Copy { traffic: 0.0, missed: 0.0 };

    pub fn has_data(&self) -> bool {
        matches!(self, Self::Scalar | Self::Vector { .. } | Self::Copy { .. })
    }
}

/// The addresses from a region's first byte to its last.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    /// The number of its kind of memory. A whole word is much quicker to copy than the enum.
    memory: usize,
    start: usize,
    end: usize,
}

impl Span {
    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.start < other.end && other.start < self.end && self.memory == other.memory
    }
}

/// Says what each instruction costs.
pub(super) trait Pricing {
    /// Whether jobs that the device has no cores for wait their turn.
    const HAS_TURNS: bool;

    fn price(&self, core: usize, instruction: &Instruction) -> Result<Job, Refusal>;
}

pub(super) struct Costs<'p> {
    pub layout: &'p Layout,
    pub rates: &'p Rates,
    pub cache: Cache,
}

// Inlining is forced on the path of a vector instruction, where copying results out is costly.
impl Pricing for Costs<'_> {
    const HAS_TURNS: bool = true;

    #[inline(always)]
    fn price(&self, core: usize, instruction: &Instruction) -> Result<Job, Refusal> {
        let Instruction { pipe, op, origin } = instruction;
        let rates = self.rates;
        let kind = self.layout.kind(core);
        if kind.pipe(*pipe).is_none() {
            return Err(Refusal::Illegal("this core has no such pipe"));
        }
        if let Some(mismatch) = op.mismatch() {
            return Err(Refusal::Illegal(mismatch));
        }
        let control = |work| (work, rates.dispatch, 0.0);
        let (work, cycles, latency) = match op {
            Op::Copy { to, from, .. } if kind.route(from.memory(), to.memory()) != Some(*pipe) => {
                return Err(Refusal::Illegal("this core cannot copy between those memories"));
            }
            Op::Copy { to, from, atomic } => self.copy(*pipe, [to, from], atomic.is_some())?,
            Op::Compute { function, to, .. } if *pipe == Pipe::Scalar => {
                (Work::Scalar, self.scalar(op, *function, to)?, 0.0)
            }
            Op::Compute { function, to: Value::Region(to), arguments } => {
                self.elementwise(*function, to, arguments)?
            }
            Op::Compute { .. } => return Err(Refusal::Illegal("its destination is not in memory")),
            Op::Reduce { to, from, .. } => self.reduction(to, from)?,
            Op::Matmul { a, sizes, .. } => match &rates.ascend {
                Some(own) if *pipe == Pipe::Cube => self.product(own, a, *sizes),
                _ => return Err(Refusal::Illegal("only a cube can multiply matrices")),
            },
            Op::Set(flag) => control(Work::Set(self.flag(*flag, core, true)?)),
            Op::Wait(flag) => control(Work::Wait(self.flag(*flag, core, false)?)),
            Op::Drain => control(Work::Drain),
            Op::Join(pipes) if *pipe == Pipe::Scalar => control(Work::Join(*pipes)),
            Op::Join(_) => return Err(Refusal::Illegal("only the scalar pipe can sync")),
            Op::Illegal(why) => return Err(Refusal::Illegal(why)),
            Op::Call(call) => self.routine(*pipe, &call.routine)?,
            Op::Halt(_) => return Err(Refusal::Unmodelled("an op that could not be followed")),
            Op::Unmodelled(what) => return Err(Refusal::Unmodelled(what)),
        };
        let to = if let Op::Call(call) = op { call.writes.first() } else { op.destination() };
        let bytes = to.map_or(0, |to| to.len().saturating_mul(to.dtype().size()));
        let dtype = rates.ascend.as_ref().and_then(|_| op.regions().next()).map(Region::dtype);
        Ok(Job { work, cycles, latency, name: op.name(), origin: *origin, bytes, dtype })
    }
}

impl Costs<'_> {
    pub fn copy(
        &self,
        pipe: Pipe,
        [to, from]: [&Region; 2],
        is_atomic: bool,
    ) -> Result<Cost, Refusal> {
        if let Some(own) = &self.rates.ascend {
            return self.ascend_copy(own, pipe, [to, from], is_atomic);
        }
        let rates = self.rates;
        let unit = rates.dram_unit_bytes;
        let to_scope = self.scope(to)?;
        let from_scope = self.scope(from)?;
        let (written, writing) = self.operand(to)?;
        let (read, reading) = self.operand(from)?;
        let mut steps = writing.max(reading);
        if (to_scope, from_scope) == (Scope::Core, Scope::Core)
            && let Some(transposing) = transpose_steps(to, from, rates.step_bytes)
        {
            // A very thin matrix is quicker to move element by element.
            steps = steps.min(transposing * rates.transpose_step);
        }
        let mut traffic = 0.0;
        if from_scope == Scope::Device {
            traffic += Footprint::of(from).bytes_read(read.start, unit);
        }
        if to_scope == Scope::Device {
            traffic += Footprint::of(to).bytes_stored(written.start, unit, is_atomic);
        }
        let latency = rates.latency(to_scope).max(rates.latency(from_scope));
        Ok((Work::Copy { traffic, missed: traffic }, steps, latency))
    }

    fn scalar(&self, op: &Op, function: Function, to: &Value) -> Result<f64, Refusal> {
        let dtype = match to {
            Value::Region(region) => region.dtype(),
            Value::Register(register) => register.dtype(),
            Value::Constant(_) => return Err(Refusal::Illegal("its destination is a constant")),
        };
        op.regions().try_fold(self.rates.scalar(function, dtype), |cycles, region| {
            if region.len() != 1 {
                return Err(Refusal::Illegal("a scalar instruction takes single elements"));
            }
            Ok(cycles + self.rates.latency(self.scope(region)?))
        })
    }

    #[inline(always)]
    pub fn elementwise(
        &self,
        function: Function,
        to: &Region,
        of: &[Value; 3],
    ) -> Result<Cost, Refusal> {
        if let Some(own) = &self.rates.ascend {
            return self.ascend_elementwise(own, function, to, of);
        }
        let (writes, mut steps) = self.operand(to)?;
        let mut reads = [Span::default(); 3];
        for (read, argument) in reads.iter_mut().zip(of) {
            if let Value::Region(source) = argument {
                let (span, own_steps) = self.operand(source)?;
                *read = span;
                steps = steps.max(own_steps);
            }
        }
        let cycles = steps * self.rates.vector_step(function);
        Ok((Work::Vector { reads, writes }, cycles, self.rates.stall))
    }

    /// Each piece is folded into one step's lanes, which are then halved until one is left.
    pub fn reduction(&self, to: &Region, from: &Region) -> Result<Cost, Refusal> {
        let (writes, _) = self.operand(to)?;
        let (read, reading) = self.operand(from)?;
        let piece = from.len() / to.len();
        let size = from.dtype().size();
        let lanes = piece.min(self.rates.step_bytes / size).next_power_of_two();
        let folding = steps(piece.saturating_mul(size), self.rates.step_bytes);
        let cycles = reading.max(to.len() as f64 * (folding + f64::from(lanes.ilog2())));
        let start = self.rates.ascend.as_ref().map_or(0.0, |own| own.vector_start);
        Ok((Work::Vector { reads: [read; 3], writes }, start + cycles, self.rates.stall))
    }

    fn flag(&self, flag: Flag, core: usize, sets: bool) -> Result<usize, Refusal> {
        let spec = self.layout.flags.get(flag.index());
        let spec = spec.ok_or(Refusal::Illegal("its flag belongs to another launch"))?;
        let (parties, refusal) = match sets {
            true => (&spec.setters, "this core is not a setter of its flag"),
            false => (&spec.waiters, "this core is not a waiter of its flag"),
        };
        parties.binary_search(&core).map(|_| flag.index()).or(Err(Refusal::Illegal(refusal)))
    }

    pub fn scope(&self, region: &Region) -> Result<Scope, Refusal> {
        let memory = self.layout.target.spec().memory(region.memory());
        memory.map(|spec| spec.scope).ok_or(Refusal::Illegal("the device has no such memory"))
    }

    /// Where a region lies, and the steps that a pipe takes to go through it.
    #[inline(always)]
    pub fn operand(&self, region: &Region) -> Result<(Span, f64), Refusal> {
        let buffer = self.layout.buffers.get(region.buffer());
        let base = buffer.ok_or(Refusal::Illegal("its buffer belongs to another launch"))?.address;
        let start = base.saturating_add(region.offset());
        let step_bytes = self.rates.step_bytes;
        let (end, steps) = if region.is_contiguous() {
            let bytes = region.len().saturating_mul(region.dtype().size());
            (start.saturating_add(bytes), steps(bytes, step_bytes))
        } else {
            (base.saturating_add(region.end()), Footprint::of(region).steps(step_bytes))
        };
        Ok((Span { memory: region.memory() as usize, start, end }, steps))
    }
}

/// A job's work, cycles and latency.
pub(super) type Cost = (Work, f64, f64);
