//! Instructions.

use std::sync::Arc;

use arrayvec::ArrayVec;
use tileproof_tensor::DType;

use super::{Call, Flag, Function, Halt, Origin, Region};
use crate::program::target::Pipe;

/// One step of one core.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Instruction {
    pub pipe: Pipe,
    pub op: Op,
    pub origin: Origin,
}

/// What an instruction does.
#[derive(Clone, Debug)]
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Op {
    /// Moves elements unchanged, or combines each with the destination's in one atomic step.
    Copy { to: Region, from: Region, atomic: Option<Function> },
    /// Applies a function element by element. `to` is a region or, on the scalar pipe, a register.
    /// Arguments past the function's arity are constants, and are ignored.
    Compute { function: Function, to: Value, arguments: [Value; 3] },
    /// Folds each of `to.len()` consecutive, equal pieces of `from`, in pairs and then pairs of those.
    Reduce { function: Function, to: Region, from: Region },
    /// `to = addend + a·bᵀ`, where `to` is m × n and the sums run over the first k columns of `a` and
    /// of `b`, which have m and n rows. `addend` may be `to` itself.
    Matmul { to: Region, a: Region, b: Region, addend: Option<Region>, sizes: Sizes },
    /// Adds one to this core's count of sets, once all earlier work of its pipe has finished.
    Set(Flag),
    /// Holds its pipe until it can use up one set from each of the flag's setters.
    Wait(Flag),
    /// Holds its pipe until all earlier work of that pipe has finished.
    Drain,
    /// On the scalar pipe: holds dispatch until all earlier work of these pipes has finished.
    Join(PipeSet),
    /// Something that the device refuses, as a sentence.
    Illegal(&'static str),
    /// Something whose effect is unknown, as a noun phrase. Nothing is known of what follows it.
    Unmodelled(&'static str),
    /// A library routine. It lists its own regions, which the methods here leave out.
    Call(Arc<Call>),
    /// The core's last instruction, in place of those that could not be found.
    Halt(Arc<Halt>),
}

impl Op {
    /// A word for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Copy { atomic: None, .. } => "copy",
            Self::Copy { .. } => "atomic copy",
            Self::Compute { function, .. } => function.name(),
            Self::Reduce { .. } => "reduce",
            Self::Matmul { .. } => "mmad",
            Self::Set(_) => "set",
            Self::Wait(_) => "wait",
            Self::Drain => "pipe barrier",
            Self::Join(_) => "sync",
            Self::Illegal(_) => "illegal step",
            Self::Unmodelled(_) => "unmodelled step",
            Self::Call(call) => call.routine.name,
            Self::Halt(_) => "this op",
        }
    }

    /// The region that it writes. An atomic copy also reads it.
    #[inline]
    pub fn destination(&self) -> Option<&Region> {
        match self {
            Self::Copy { to, .. } | Self::Reduce { to, .. } | Self::Matmul { to, .. } => Some(to),
            Self::Compute { to, .. } => to.region(),
            _ => None,
        }
    }

    /// The regions that it takes its operands from.
    #[inline]
    pub fn sources(&self) -> impl Iterator<Item = &Region> {
        let mut list = Operands::new();
        self.each_source(|from| list.push(from));
        list.into_iter()
    }

    /// The same for the checker's inner loop, where moving a list costs more than filling it.
    #[doc(hidden)]
    #[inline(always)]
    pub fn each_source<'o>(&'o self, mut visit: impl FnMut(&'o Region)) {
        match self {
            Self::Copy { from, .. } | Self::Reduce { from, .. } => visit(from),
            Self::Compute { arguments, .. } => {
                arguments.iter().filter_map(Value::region).for_each(visit);
            }
            Self::Matmul { a, b, addend, .. } => [a, b].into_iter().chain(addend).for_each(visit),
            _ => {}
        }
    }

    /// Its sources, then its destination.
    #[inline]
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.sources().chain(self.destination())
    }

    /// Why its operands do not fit together, on any device.
    #[inline]
    pub fn mismatch(&self) -> Option<&'static str> {
        let mut sources = Operands::new();
        self.each_source(|from| sources.push(from));
        if sources.iter().copied().chain(self.destination()).any(Region::is_malformed) {
            return Some("one of its views cannot be formed: an axis or a reshape does not fit");
        }
        let (function, dtype, len) = match self {
            Self::Copy { to, atomic, .. } => (*atomic, to.dtype(), to.len()),
            Self::Compute { function, to: Value::Region(to), .. } => {
                (Some(*function), to.dtype(), to.len())
            }
            Self::Compute { function, to: Value::Register(to), .. } => {
                (Some(*function), to.dtype, 1)
            }
            Self::Compute { .. } => return Some("its destination is a constant"),
            Self::Reduce { function, to, from } => {
                if to.is_empty() || from.len() % to.len() != 0 {
                    return Some("its source does not divide into one piece for each result");
                }
                (Some(*function), to.dtype(), from.len())
            }
            Self::Matmul { to, a, b, addend, sizes } => {
                return sizes.mismatch(to, a, b, addend.as_ref());
            }
            _ => return None,
        };
        let is_elementwise = matches!(self, Self::Compute { .. });
        let converts = is_elementwise && function == Some(Function::Convert);
        let is_wide = |dtype: DType| dtype.size() == 8;
        if sources.iter().any(|source| source.len() != len) {
            Some("its operands have different lengths")
        } else if !converts && sources.iter().any(|source| source.dtype() != dtype) {
            Some("its operands have different types, and only `Convert` changes one")
        } else if !is_elementwise && function.is_some_and(|function| !function.definition().is_fold)
        {
            Some("only add, mul, max and min can combine elements")
        } else if function.is_some()
            && (is_wide(dtype) || sources.iter().any(|source| is_wide(source.dtype())))
        {
            Some("there is no 64-bit arithmetic")
        } else if function.is_some_and(|function| !function.takes(dtype.into())) {
            Some(match dtype.format() {
                None => "that function needs a floating-point type",
                Some(_) => "that function needs an integer type",
            })
        } else {
            None
        }
    }
}

/// Some regions of an instruction.
#[doc(hidden)]
pub type Operands<'o> = ArrayVec<&'o Region, 4>;

/// The extents of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Sizes {
    pub m: usize,
    pub k: usize,
    pub n: usize,
}

impl Sizes {
    fn mismatch(
        self,
        to: &Region,
        a: &Region,
        b: &Region,
        addend: Option<&Region>,
    ) -> Option<&'static str> {
        let Self { m, k, n } = self;
        let columns = a.len().checked_div(m).unwrap_or(0);
        let lens = [(a, m, columns), (b, n, columns), (to, m, n)]
            .into_iter()
            .chain(addend.map(|c| (c, m, n)));
        let sum = match a.dtype() {
            DType::I8 => Some(DType::I32),
            DType::F16 | DType::BF16 | DType::F32 => Some(DType::F32),
            _ => None,
        };
        if k > columns
            || lens
                .into_iter()
                .any(|(region, rows, columns)| region.len() != rows.saturating_mul(columns))
        {
            Some("its operands do not have its m, k and n")
        } else if a.dtype() != b.dtype()
            || [to].into_iter().chain(addend).any(|c| Some(c.dtype()) != sum)
        {
            Some("it multiplies i8 into i32, or one floating-point type into f32")
        } else {
            None
        }
    }
}

/// An operand. A register or a constant stands for every element, rounded to the destination's type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Elements in memory.
    Region(Region),
    /// A scalar register, as it is when the instruction is dispatched.
    Register(Register),
    /// A number.
    Constant(f64),
}

impl Value {
    #[doc(hidden)]
    #[inline]
    pub fn region(&self) -> Option<&Region> {
        if let Self::Region(region) = self { Some(region) } else { None }
    }
}

impl From<Region> for Value {
    fn from(region: Region) -> Self {
        Self::Region(region)
    }
}

impl From<Register> for Value {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<f64> for Value {
    fn from(constant: f64) -> Self {
        Self::Constant(constant)
    }
}

/// A scalar register of whichever core uses it. It starts uninitialised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    number: u16,
    dtype: DType,
}

impl Register {
    /// The register with this number. What is written through this name is rounded to `dtype`.
    pub const fn new(number: u16, dtype: DType) -> Self {
        Self { number, dtype }
    }

    #[doc(hidden)]
    pub fn number(self) -> usize {
        self.number.into()
    }

    #[doc(hidden)]
    pub fn dtype(self) -> DType {
        self.dtype
    }
}

/// Some pipes of one core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PipeSet(u16);

impl PipeSet {
    /// The given pipes, less the scalar one, which has no earlier work left when it joins.
    pub fn of(pipes: &[Pipe]) -> Self {
        Self(
            pipes.iter().fold(0, |set, &pipe| set | 1 << pipe as u16) & !(1 << Pipe::Scalar as u16),
        )
    }

    /// Its members.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Pipe> {
        Pipe::ALL.iter().copied().filter(move |&pipe| self.0 >> pipe as u16 & 1 == 1)
    }
}
