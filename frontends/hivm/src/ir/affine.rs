//! Affine maps, and their evaluation with checked arithmetic.

/// `(d0, ...)[s0, ...] -> (results)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    /// The number of dimensions.
    pub dims: usize,
    /// The number of symbols.
    pub symbols: usize,
    /// One expression for each result.
    pub results: Vec<AffineExpr>,
}

/// An expression as it was written, but with constants folded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// A number.
    Constant(i64),
    /// The operand at this position: dimensions come first, then symbols.
    Input(usize),
    /// `-a`, where `a` is not a constant.
    Negated(Box<AffineExpr>),
    /// `a op b`.
    Binary(AffineOp, Box<AffineExpr>, Box<AffineExpr>),
}

/// A binary operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `+`.
    Add,
    /// `-`.
    Sub,
    /// `*`.
    Mul,
    /// Division that rounds down.
    FloorDiv,
    /// Division that rounds up.
    CeilDiv,
    /// The remainder of `floordiv`, which is never negative.
    Mod,
}

/// Why a map has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AffineError {
    /// The inputs are not one for each dimension and symbol.
    #[error("the affine map was given the wrong number of inputs")]
    Inputs,
    /// A step left the range of `i64`.
    #[error("the affine map overflows 64 bits")]
    Overflow,
    /// MLIR defines division and `mod` only for positive divisors.
    #[error("the affine map divides by {0}, which is not positive")]
    Divisor(i64),
}

impl AffineMap {
    /// Every result, given the dimensions and then the symbols, as an op's operands are.
    pub fn evaluate(&self, inputs: &[i64]) -> Result<Vec<i64>, AffineError> {
        if inputs.len() != self.dims + self.symbols {
            return Err(AffineError::Inputs);
        }
        self.results.iter().map(|result| result.evaluate(inputs)).collect()
    }

    pub(crate) fn is_identity(&self) -> bool {
        self.symbols == 0 && self.results.iter().cloned().eq((0..self.dims).map(AffineExpr::Input))
    }
}

impl AffineExpr {
    /// `a op b`, with constants and trivial operands folded as MLIR's parser folds them.
    pub(crate) fn folded(op: AffineOp, a: Self, b: Self) -> Self {
        use AffineOp::{Add, CeilDiv, FloorDiv, Mod, Mul, Sub};
        if let (Self::Constant(a), Self::Constant(b)) = (&a, &b)
            && let Ok(value) = op.apply(*a, *b)
        {
            return Self::Constant(value);
        }
        match (op, a, b) {
            (Mul, _, Self::Constant(0)) | (Mul, Self::Constant(0), _) => Self::Constant(0),
            (Mod, _, Self::Constant(1)) => Self::Constant(0),
            (Add | Sub, kept, Self::Constant(0))
            | (Add, Self::Constant(0), kept)
            | (Mul | FloorDiv | CeilDiv, kept, Self::Constant(1))
            | (Mul, Self::Constant(1), kept) => kept,
            (op, a, b) => Self::Binary(op, Box::new(a), Box::new(b)),
        }
    }

    /// Its value, given the inputs of its map.
    pub fn evaluate(&self, inputs: &[i64]) -> Result<i64, AffineError> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Input(position) => inputs.get(*position).copied().ok_or(AffineError::Inputs),
            Self::Negated(inner) => AffineOp::Sub.apply(0, inner.evaluate(inputs)?),
            Self::Binary(op, a, b) => op.apply(a.evaluate(inputs)?, b.evaluate(inputs)?),
        }
    }
}

impl AffineOp {
    fn apply(self, a: i64, b: i64) -> Result<i64, AffineError> {
        let value = match self {
            Self::Add => a.checked_add(b),
            Self::Sub => a.checked_sub(b),
            Self::Mul => a.checked_mul(b),
            _ if b <= 0 => return Err(AffineError::Divisor(b)),
            Self::FloorDiv => Some(a.div_euclid(b)),
            Self::CeilDiv => Some(a.div_euclid(b) + i64::from(a.rem_euclid(b) != 0)),
            Self::Mod => Some(a.rem_euclid(b)),
        };
        value.ok_or(AffineError::Overflow)
    }

    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::FloorDiv => "floordiv",
            Self::CeilDiv => "ceildiv",
            Self::Mod => "mod",
        }
    }
}
