//! What a campaign is run with. The JSON form is part of the stored manifest.

use serde::{Deserialize, Serialize};
use tileproof_report::Grade;
use tileproof_tensor::{
    Activation, DType, GroupListType, InputError, Operand, Tensor, WeightFormat,
};

use super::Inputs;
use crate::AuditOptions;
use crate::options::bad_setting;

/// Everything that decides a campaign's cases and how they are judged.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The operator under test.
    #[serde(flatten)]
    pub operator: Operator,
    /// What each output must meet.
    #[serde(flatten)]
    pub demand: Demand,
    /// Chooses the random cases, and the data of all.
    pub seed: u64,
    /// How many cases of random shape join the fixed ones.
    pub random_cases: usize,
    /// No tensor of a case has more elements.
    pub max_elements: usize,
}

impl Settings {
    /// The default of `max_elements`.
    pub const MAX_ELEMENTS: usize = 1 << 24;
    /// The default of `random_cases`.
    pub const RANDOM_CASES: usize = 200;
    pub(super) const LEAST_ELEMENTS: usize = 64;
    const MOST_RANDOM_CASES: usize = 100_000;

    /// If a scan's bound is so wide that a lost input shows only within this many positions of a line,
    /// and the cases have longer lines. Such a campaign cannot pass.
    pub fn reach(&self) -> Option<usize> {
        let Operator::Scan(kernel) = self.operator else { return None };
        super::scan::reach(self, kernel).ok().flatten()
    }

    pub(super) fn check(&self) -> Result<(), InputError> {
        let Self { random_cases, max_elements, .. } = *self;
        let least = Self::LEAST_ELEMENTS;
        let most = Self::MOST_RANDOM_CASES;
        if random_cases > most {
            return Err(bad_setting(format!(
                "a campaign has at most {most} random cases, not {random_cases}; run several seeds"
            )));
        }
        if max_elements < least {
            let cause =
                format!("the limit on elements must be {least} or more, not {max_elements}");
            return Err(bad_setting(cause));
        }
        if let Operator::Matmul(MatmulSettings { scale_dtype, .. }) = self.operator
            && ![DType::F32, DType::BF16, DType::I64].contains(&scale_dtype)
        {
            let cause = format!("a scale's type is f32, bf16 or a packed i64, not {scale_dtype}");
            return Err(bad_setting(cause));
        }
        self.demand.check(self.operator)
    }
}

/// An operator, with all that its cases share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "operator")]
#[allow(missing_docs)]
pub enum Operator {
    #[serde(rename = "logcumsumexp")]
    Scan(ScanSettings),
    #[serde(rename = "grouped-matmul")]
    Matmul(MatmulSettings),
}

impl Operator {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scan(_) => "logcumsumexp",
            Self::Matmul(_) => "grouped-matmul",
        }
    }

    /// The type of its output.
    pub fn dtype(self) -> DType {
        match self {
            Self::Scan(scan) => scan.dtype,
            Self::Matmul(matmul) => matmul.out_dtype,
        }
    }
}

/// A logcumsumexp kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ScanSettings {
    #[serde(with = "by_name")]
    pub dtype: DType,
    pub reverse: bool,
    pub exclusive: bool,
    /// No input is infinite or NaN.
    #[serde(default)]
    pub finite: bool,
}

/// A grouped matmul kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct MatmulSettings {
    #[serde(with = "by_name")]
    pub act: Activation,
    #[serde(with = "by_name")]
    pub group_list_type: GroupListType,
    #[serde(with = "by_name")]
    pub weight_format: WeightFormat,
    #[serde(with = "by_name")]
    pub out_dtype: DType,
    /// f32, bf16, or i64 for Ascend's packed form.
    #[serde(default = "usual_scale_dtype", with = "by_name")]
    pub scale_dtype: DType,
    /// Whether every case has this operand, or none has. By default some have.
    pub pertoken_scale: Option<bool>,
    /// The same for the bias.
    pub bias: Option<bool>,
    /// Some cases have rows past the last group.
    #[serde(default)]
    pub spare_rows: bool,
}

fn usual_scale_dtype() -> DType {
    DType::F32
}

/// The fields of [`AuditOptions`] that decide a verdict. Each has its default there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Demand {
    #[serde(default, with = "by_optional_name")]
    pub require: Option<Grade>,
    pub max_ulp: Option<f64>,
    pub tolerance: Option<f64>,
    #[serde(default, with = "by_optional_name")]
    pub compute: Option<DType>,
    pub exp_ulp: Option<f64>,
    pub log_ulp: Option<f64>,
}

impl Demand {
    /// The options of an audit that makes this demand.
    pub fn options(&self) -> AuditOptions {
        let Self { require, max_ulp, tolerance, compute, .. } = *self;
        let usual = AuditOptions::default();
        let exp_ulp = self.exp_ulp.unwrap_or(usual.exp_ulp);
        let log_ulp = self.log_ulp.unwrap_or(usual.log_ulp);
        AuditOptions { require, max_ulp, tolerance, compute, exp_ulp, log_ulp, ..usual }
    }

    /// Whether a proved bound decides, and not a distance from the correctly rounded result.
    pub(super) fn has_bound(&self) -> bool {
        self.max_ulp.is_none() && self.require != Some(Grade::Exact)
    }

    /// Audits a case of one element, so that a bad setting is never blamed on a kernel.
    pub(super) fn check(&self, operator: Operator) -> Result<(), InputError> {
        let one = |dtype, shape: &[usize]| {
            let flat = Tensor::from(vec![1_i8; shape.iter().product()]);
            flat.to_dtype(dtype).and_then(|flat| flat.reshape(shape)).map_err(bad_setting)
        };
        let (operator, tensors) = match operator {
            Operator::Scan(ScanSettings { dtype, .. }) if dtype.format().is_none() => {
                let cause = format!("a scan's type is f16, bf16, f32 or f64, not {dtype}");
                return Err(bad_setting(cause));
            }
            Operator::Scan(scan) => (operator, vec![(Operand::Input, one(scan.dtype, &[1, 1])?)]),
            Operator::Matmul(matmul) => {
                let (group_list_type, weight_format) = Default::default();
                let plain = MatmulSettings { group_list_type, weight_format, ..matmul };
                let unit = one(DType::I8, &[1, 1])?;
                let roles = [Operand::X, Operand::Weight, Operand::GroupList, Operand::Scale];
                (Operator::Matmul(plain), roles.map(|role| (role, unit.clone())).into())
            }
        };
        let inputs = Inputs { operator, tensors, dim: 0 };
        inputs.audit(&one(operator.dtype(), &[1, 1])?, &self.options()).map(drop)
    }
}

/// Stores a choice as the word that the command line has for it.
pub(super) mod by_name {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(choice: &impl Display, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(choice)
    }

    pub fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

mod by_optional_name {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer};

    pub use tileproof_report::optional_name as serialize;

    pub fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        let name = Option::<String>::deserialize(from)?;
        name.map(|name| name.parse().map_err(D::Error::custom)).transpose()
    }
}
