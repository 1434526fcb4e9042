//! What a routine computes, as operations on views. The machine gives each its one meaning.

use super::{Formula, Scalar, View};

/// What an operation reads.
#[derive(Clone, Debug, Hash)]
pub enum Operand {
    /// It stands for every element.
    Scalar(Scalar),
    /// Its elements, in row-major order.
    View(View),
}

impl Operand {
    /// `None` for a view.
    pub fn as_scalar(&self) -> Option<Scalar> {
        if let Self::Scalar(scalar) = self { Some(*scalar) } else { None }
    }

    /// `None` for a scalar.
    pub fn as_view(&self) -> Option<&View> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

/// Rows that may run on past their last column, as those of a tiled matrix do to the end of their strip.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Rows {
    /// The elements of each that count.
    pub columns: usize,
    /// All of its elements.
    pub pitch: usize,
}

/// One computation. Each variant of its kind says what it reads and writes, and the lengths must agree.
#[derive(Clone, Debug, Hash)]
#[allow(missing_docs)]
pub struct Operation {
    pub kind: OperationKind,
    pub reads: Vec<Operand>,
    pub writes: Vec<View>,
}

/// The computations of a device.
#[derive(Clone, Debug, Hash)]
pub enum OperationKind {
    /// Each write takes the bits of the read in its position.
    Copy,
    /// One write takes a formula of the reads, element by element.
    Map(Formula),
    /// The same, with a mask as the last read. An element whose bit of it is clear keeps its value.
    MaskedMap(Formula),
    /// One write takes several formulas of the reads, element by element. The terms are in postfix order.
    Expression(Vec<Term>),
    /// Folds each `run` elements of the first read, in pairs and then pairs of those. A second write takes the
    /// position of each result among them, or the element of a second read that is there.
    Reduce {
        /// How two elements combine.
        formula: Formula,
        /// The elements that give one result.
        run: usize,
        /// Of equal elements, the position is that of the last and not the first.
        prefers_last: bool,
    },
    /// Folds each row in order, and keeps every partial result.
    Scan(Formula),
    /// Sorts each row, stably. A second write takes the positions.
    Sort {
        /// The largest comes first.
        descends: bool,
    },
    /// Picks from each row of the first read, by the positions in that row of the second.
    Gather,
    /// The reads are scalars: a step for each axis of the write, and then perhaps a first value.
    Arange {
        /// What that first value is multiplied by.
        scale: i64,
    },
    /// Ascend's `nd2nz`: copies a matrix, and fills the rest of each row with zeros.
    Nd2Nz(Rows),
    /// Ascend's `fixpipe`: copies the columns that count, through these formulas in turn.
    Fixpipe(Rows, Vec<Formula>),
    /// Ascend's `mmad`: `start + a·bᵀ`. Both factors have a row of k for each of their results.
    Mmad {
        /// The rows of each factor.
        factors: Rows,
        /// Those of the sums. What lies past the columns that count is not stated.
        sums: Rows,
        /// What the third read is.
        start: Start,
    },
    /// The writes are used as temporary buffers, and hold nothing of meaning afterwards.
    Spoil,
    /// It is known only by what it reads and writes, so its results are unknown. The number is equal for
    /// two only if they compute alike.
    Opaque(u64),
}

/// One step of an expression, which works on a stack.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Term {
    /// Pushes the read at this position.
    Read(usize),
    /// Replaces its arguments, of which the last is on top, by its result.
    Apply(Formula),
}

/// What a product is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    /// Nothing. There is no third read.
    Zero,
    /// A matrix with the rows of the sums.
    Sums,
    /// One row, of any type.
    Bias,
}

impl Operation {
    /// One that has one write.
    pub fn new(kind: OperationKind, reads: impl IntoIterator<Item = Operand>, to: View) -> Self {
        Self { kind, reads: reads.into_iter().collect(), writes: vec![to] }
    }

    /// A copy, or from a scalar a fill.
    pub fn copy(to: View, from: Operand) -> Self {
        Self::new(OperationKind::Copy, [from], to)
    }

    /// The reads that are views.
    pub fn read_views(&self) -> impl Iterator<Item = &View> + Clone {
        self.reads.iter().filter_map(Operand::as_view)
    }
}
