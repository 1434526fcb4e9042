//! What can be wrong with text, and where.

use std::fmt;

use crate::file::NOT_TEXT;
use crate::file::error::Cause;
use crate::{DType, Shape};

/// Both count from 1. A column is a cell of its line, as in a spreadsheet.
#[derive(Clone, Copy, Debug)]
pub(in crate::file) struct Place {
    pub line: usize,
    pub column: usize,
}

impl Place {
    pub(super) fn fault(self, fault: TextFault) -> Cause {
        Cause::TextAt(self, fault)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// Each string is a cell that has been through [`crate::file::error::quote`].
#[derive(Debug, thiserror::Error)]
pub(in crate::file) enum TextFault {
    #[error("{NOT_TEXT}, or rename it to .bin if it is a raw dump")]
    Binary,
    #[error("it holds no row of numbers; check that it is the right file")]
    NoNumbers,
    #[error("{0} is not a number; correct it, or start the line with # if it is not data")]
    NotANumber(String),
    #[error("the cell is empty; write nan for a missing value (in pandas, na_rep='nan')")]
    EmptyCell,
    #[error("the cell does not end in its closing quote; correct the quotes")]
    StrayQuote,
    #[error("\"...\" stands for values left out in printing; save the array with np.save")]
    Elision,
    #[error("this row has {found} values and the first has {expected}; make them the same length")]
    Ragged { found: usize, expected: usize },
    #[error(
        "{0} could have a decimal mark or a thousands separator; save the numbers with a decimal \
         point and no grouping, separated by commas"
    )]
    AmbiguousMark(String),
    #[error("{0} has another decimal mark than an earlier number; use one mark, and no grouping")]
    MixedMarks(String),
    #[error(
        "the comma before {0} could be a decimal comma or a thousands separator; use a decimal \
         point and no grouping, or name the shape"
    )]
    AmbiguousComma(String),
    #[error(
        "the first row counts up from 0, so it could be data or the column labels of pandas; \
         delete it if it is labels, write its 0 as 0.0 if it is data, or name the shape"
    )]
    AmbiguousLabels,
    #[error(
        "the header marks this column as an index, but {0} does not count the rows; save the \
         table without it (in pandas, index=False)"
    )]
    BrokenIndex(String),
    #[error("the brackets do not nest into lists of equal length; correct them")]
    Brackets,
    #[error("{0} is too large for {1}; name a wider type, or write inf")]
    Overflow(String, DType),
    #[error("{0} is outside the range of {1}; name a wider type")]
    OutOfRange(String, DType),
    #[error("{0} is not an integer, which {1} needs; correct it, or name another type")]
    NotAnInteger(String, DType),
    /// Never shown: it restarts the read as f64.
    #[error("the number does not fit f32")]
    NeedsF64,
    #[error(
        "its numbers form shape {}, which cannot be read as {}; check the shape",
        Shape(found),
        Shape(named)
    )]
    OtherShape { found: Vec<usize>, named: Vec<usize> },
}
