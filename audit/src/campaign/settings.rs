//! What a campaign is run with. The JSON form is part of the stored manifest.

use serde::{Deserialize, Serialize};
use tileproof_report::Grade;
use tileproof_tensor::{DType, InputError};

use crate::AuditOptions;
use crate::names::by_optional_name;
use crate::operator::AnyOperator;
use crate::options::bad_setting;

/// Everything that decides a campaign's cases and how they are judged.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The operator under test.
    #[serde(flatten)]
    pub operator: AnyOperator,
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
        let AnyOperator::Scan(kernel) = self.operator else { return None };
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
        self.operator.check(&self.demand.options())
    }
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
}
