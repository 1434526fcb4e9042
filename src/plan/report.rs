//! What the packer found, as text and as JSON.

use std::fmt;

use serde_json::json;
use tileproof_report::{count, table, wrapped};

use super::Buffer;
use crate::Verdict;

/// The text lists no more buffers than this.
pub const MAX_ROWS_SHOWN: usize = 50;

/// Whether the buffers fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fit {
    /// There is a plan, and the validator has accepted it.
    Fits,
    /// There is provably none.
    Infeasible,
    /// Neither was shown in time.
    Undecided,
}

/// A plan, or why there is none.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct PlanReport {
    /// Whether the buffers fit.
    pub verdict: Fit,
    /// The plan: an offset for each buffer in order.
    pub offsets: Option<Vec<u64>>,
    /// The end of the plan's highest buffer.
    pub height: Option<u64>,
    /// No plan is lower than this.
    pub lower_bound: u64,
    /// Whether the height is proved to be the least.
    pub optimal: bool,
    /// If there is no plan, the indices of a few buffers that cannot fit together.
    pub conflict: Vec<usize>,
    pub(super) capacity: Option<u64>,
    pub(super) buffers: usize,
    /// A sentence on the verdict, if it needs one.
    pub(super) reason: String,
    /// The ids and buffers of the conflict, or of a short plan.
    pub(super) named: Vec<(String, Buffer)>,
}

impl Fit {
    /// As JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fits => "fits",
            Self::Infeasible => "infeasible",
            Self::Undecided => "undecided",
        }
    }
}

impl From<Fit> for Verdict {
    fn from(fit: Fit) -> Self {
        match fit {
            Fit::Fits => Self::Pass,
            Fit::Infeasible => Self::Fail,
            Fit::Undecided => Self::Undecided,
        }
    }
}

impl PlanReport {
    pub(super) fn undecided(capacity: Option<u64>, buffers: usize, lower_bound: u64) -> Self {
        Self {
            verdict: Fit::Undecided,
            offsets: None,
            height: None,
            lower_bound,
            optimal: false,
            conflict: Vec::new(),
            capacity,
            buffers,
            reason: String::new(),
            named: Vec::new(),
        }
    }

    /// One JSON object with `"schema": 1` and this report's fields. The conflict is a list of ids.
    pub fn to_json(&self) -> String {
        let conflict: Vec<_> =
            self.named.iter().take(self.conflict.len()).map(|(id, _)| id).collect();
        let report = json!({
            "schema": 1,
            "verdict": self.verdict.name(),
            "height": self.height,
            "lower_bound": self.lower_bound,
            "optimal": self.optimal,
            "capacity": self.capacity,
            "buffers": self.buffers,
            "offsets": self.offsets,
            "conflict": conflict,
            "reason": Some(&self.reason).filter(|reason| !reason.is_empty()),
        });
        format!("{report:#}")
    }

    fn rows(&self) -> impl Iterator<Item = [String; 5]> {
        let last = if self.offsets.is_some() { "offset" } else { "" };
        let rows =
            self.named.iter().take(MAX_ROWS_SHOWN).enumerate().map(|(index, (id, buffer))| {
                [
                    id.chars().take(60).map(|c| if c.is_control() { '?' } else { c }).collect(),
                    format!("[{}, {})", buffer.live.start, buffer.live.end),
                    count(buffer.size),
                    count(buffer.alignment.max(1)),
                    self.offsets
                        .as_ref()
                        .and_then(|all| all.get(index))
                        .map_or(String::new(), |&offset| count(offset)),
                ]
            });
        [["id", "live", "size", "alignment", last].map(str::to_owned)].into_iter().chain(rows)
    }
}

impl fmt::Display for PlanReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.buffers == 1 { "" } else { "s" };
        write!(
            f,
            "{}: {} buffer{plural}",
            self.verdict.name().to_uppercase(),
            count(self.buffers as u64)
        )?;
        match self.capacity {
            Some(capacity) => writeln!(f, " in {} bytes\n", count(capacity))?,
            None => writeln!(f, "\n")?,
        }
        let proved = if self.optimal { ", the least possible" } else { "" };
        let height = self.height.map(|height| ["height".to_owned(), count(height) + proved]);
        table(f, height.into_iter().chain([["lower bound".to_owned(), count(self.lower_bound)]]))?;
        if !self.reason.is_empty() {
            writeln!(f)?;
            wrapped(f, "", &self.reason)?;
        }
        if !self.named.is_empty() {
            writeln!(f)?;
            table(f, self.rows())?;
        }
        if self.named.len() > MAX_ROWS_SHOWN {
            writeln!(
                f,
                "  and {} more, which --json lists",
                count((self.named.len() - MAX_ROWS_SHOWN) as u64)
            )?;
        }
        Ok(())
    }
}
