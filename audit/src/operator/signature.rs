//! What the command line and Python need to know of an operator, to offer it.

use serde::Serialize;
use tileproof_report::Grade;
use tileproof_tensor::{DType, Operand};

use crate::names::{by_name, by_names, by_optional_name};

/// How an operator is called.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Signature {
    /// A shorter name for the command line.
    pub alias: Option<&'static str>,
    /// What it computes, in one line.
    pub formula: &'static str,
    /// Its operands, the required ones first.
    pub inputs: &'static [Input],
    /// It works along a dimension.
    pub has_dim: bool,
    /// Its settings, by their names in JSON. One that is not given has its default.
    pub attributes: &'static [Attribute],
    /// The roles of its outputs in an audit.
    #[serde(serialize_with = "by_names")]
    pub outputs: &'static [Operand],
    /// The bounded grades that any of its forms has, tightest first.
    #[serde(serialize_with = "by_names")]
    pub grades: &'static [Grade],
    /// The one that a pass needs by default.
    #[serde(with = "by_name")]
    pub usual_grade: Grade,
}

/// An operand.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Input {
    #[serde(with = "by_name")]
    pub role: Operand,
    pub help: &'static str,
    pub is_required: bool,
    /// Its type, if that is fixed. A text file then need not name it.
    #[serde(with = "by_optional_name")]
    pub dtype: Option<DType>,
}

impl Input {
    pub(super) const fn required(role: Operand, dtype: Option<DType>, help: &'static str) -> Self {
        Self { role, help, is_required: true, dtype }
    }

    pub(super) const fn optional(role: Operand, dtype: Option<DType>, help: &'static str) -> Self {
        Self { role, help, is_required: false, dtype }
    }
}

/// A setting.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Attribute {
    pub name: &'static str,
    pub kind: Kind,
    pub scope: Scope,
    pub help: &'static str,
}

/// The values of a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// On or off, and off by default.
    Flag,
    /// True, false, or by default neither.
    Choice,
    /// One of some names.
    Word,
    /// The name of an element type.
    Type,
    /// A real number.
    Number,
}

/// Where a setting applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// It is part of the formula.
    Formula,
    /// It shapes the cases of a campaign.
    Campaign,
}

impl Attribute {
    pub(super) const fn formula(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self { name, kind, scope: Scope::Formula, help }
    }

    pub(super) const fn campaign(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self { name, kind, scope: Scope::Campaign, help }
    }

    pub(super) const REVERSE: Self =
        Self::formula("reverse", Kind::Flag, "The scan runs from the last element to the first");
    pub(super) const EXCLUSIVE: Self = Self::formula(
        "exclusive",
        Kind::Flag,
        "The scan leaves each element out of its own result",
    );
    pub(super) const DTYPE: Self =
        Self::campaign("dtype", Kind::Type, "f16, bf16, f32 or f64 [default: f32]");
    pub(super) const FINITE: Self =
        Self::campaign("finite", Kind::Flag, "No input is infinite or NaN");
    pub(super) const WEIGHT_FORMAT: Self =
        Self::campaign("weight_format", Kind::Word, "nd or nz, for int8 weights [default: nd]");
    pub(super) const SPARE_ROWS: Self =
        Self::campaign("spare_rows", Kind::Flag, "Some cases have rows past the last group");
    pub(super) const RUNNING_TOTALS: Self = Self::formula(
        "group_list_type",
        Kind::Word,
        "counts, cumulative, or sparse (pairs of group and count) [default: cumulative]",
    );
}
