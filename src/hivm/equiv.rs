//! Compares two modules on seeded data, over one launch or a sweep.

use std::fmt;

use rayon::prelude::*;
use serde_json::json;
use tileproof_device::program::Assumption;
use tileproof_hivm::eval::{self, Comparison, Difference, Gap, Outcome, Question};
use tileproof_report::{Words, count, json_number, list, wrapped};

use super::launch::Point;
use super::run::{FUNCTIONS, ORDER};
use super::{Launch, Module, words};
use crate::refusal::refuse;
use crate::{InputError, Verdict};

const SCOPE: &str =
    "This is a test on seeded data, and no proof. It does not look for races; `check hivm` does.";

/// Whether two modules computed alike. `{}` displays it as text.
#[derive(Clone, Debug)]
#[must_use]
pub struct Equivalence {
    /// That of the first launch that fails, or else of the first that has no answer.
    outcome: Outcome,
    launch: Option<String>,
    launches: usize,
    compared: usize,
    inexact: usize,
    assumptions: Vec<String>,
    files: [String; 2],
}

impl Module {
    /// Runs this module and `after` on the same data. Buffers that the launch gives none are seeded. The
    /// verdict is the same if the two change places.
    ///
    /// # Errors
    /// As for [`check`](Self::check), or if the two take different arguments.
    pub fn equiv(
        &self,
        after: &Self,
        launch: &Launch,
        seed: u64,
    ) -> Result<Equivalence, InputError> {
        self.compare(after, launch, Question::Equivalence, seed)
    }

    pub(super) fn compare(
        &self,
        after: &Self,
        launch: &Launch,
        question: Question,
        seed: u64,
    ) -> Result<Equivalence, InputError> {
        let first = self.kernel(launch)?;
        let second = after.kernel(launch)?;
        let points = launch.points()?;
        let compare = |point: &Point| {
            let old = point.bind(&first).map_err(|cause| self.blame(cause))?;
            let new = point.bind(&second).map_err(|cause| after.blame(cause))?;
            let both = |cause| refuse(format!("{} and {}: {cause}", self.name, after.name));
            Ok((point.flags(&old), eval::compare(&old, &new, question, seed).map_err(both)?))
        };
        let all = points.par_iter().map(compare).collect::<Vec<Result<_, InputError>>>();
        let all: Vec<(String, Comparison)> = all.into_iter().collect::<Result<_, _>>()?;
        let mut assumptions = Vec::new();
        all.iter().for_each(|(_, comparison)| {
            Assumption::merge(&mut assumptions, comparison.assumptions.clone())
        });
        let compared = all.iter().map(|(_, comparison)| comparison.compared).sum();
        let with =
            |verdict| all.iter().find(|(_, comparison)| verdict_of(&comparison.outcome) == verdict);
        let (launch, outcome) = match with(Verdict::Fail).or(with(Verdict::Undecided)) {
            Some((flags, comparison)) => (Some(flags.clone()), comparison.outcome.clone()),
            None if compared == 0 => (None, Outcome::Open(Gap::NothingWritten)),
            None => (None, Outcome::Agree),
        };
        Ok(Equivalence {
            outcome,
            launch,
            launches: all.len(),
            compared,
            inexact: all.iter().map(|(_, comparison)| comparison.inexact).sum(),
            assumptions: assumptions
                .iter()
                .map(|assumption| Words::default().made_by_front_end(assumption))
                .chain([format!("{ORDER} {FUNCTIONS}"), SCOPE.to_owned()])
                .collect(),
            files: [self.name.clone(), after.name.clone()],
        })
    }
}

fn verdict_of(outcome: &Outcome) -> Verdict {
    match outcome {
        Outcome::Agree => Verdict::Pass,
        Outcome::Differ(_) | Outcome::Breaks(..) => Verdict::Fail,
        Outcome::AgreeWhereDefined(_) | Outcome::Open(_) => Verdict::Undecided,
    }
}

impl Equivalence {
    /// It passes if every output agrees as far as reordered rounding explains.
    pub fn verdict(&self) -> Verdict {
        verdict_of(&self.outcome)
    }

    pub(super) fn explanation(&self) -> String {
        self.summary()
            + &self.launch.as_ref().map(|flags| format!(" (launch: {flags})")).unwrap_or_default()
    }

    fn summary(&self) -> String {
        let [compared, inexact] = [self.compared, self.inexact].map(|n| count(n as u64));
        match &self.outcome {
            Outcome::Agree if self.inexact == 0 => {
                format!("All {compared} elements compared are equal.")
            }
            Outcome::Agree => format!(
                "Of {compared} elements, {inexact} differ, by no more than rounding explains."
            ),
            Outcome::Differ(difference) => {
                let Difference { output, index, values: [old, new], allowed, count, stale, data } =
                    &**difference;
                let data = words::data(*data);
                let reason = match stale {
                    Some((side, cause)) => {
                        format!(
                            "The {} comes from undefined contents of {}.",
                            side.name(),
                            Words::cause(cause)
                        )
                    }
                    None => format!("Rounding explains up to {allowed:.1e}."),
                };
                format!(
                    "Element {index} of {output} is {old} in the first and {new} in the second. {reason} Elements that differ: {count}, on {data}."
                )
            }
            Outcome::Breaks(side, failure) => {
                format!(
                    "Only the {} module goes wrong. {}",
                    side.name(),
                    words::failure(failure, Words::default())
                )
            }
            Outcome::AgreeWhereDefined(gap) | Outcome::Open(gap) => {
                words::gap(gap, Words::default(), true)
            }
        }
    }

    /// One JSON object with `"schema": 1`.
    pub fn to_json(&self) -> String {
        let difference = match &self.outcome {
            Outcome::Differ(difference) => {
                let Difference { output, index, values, allowed, count, .. } = &**difference;
                let [before, after] = values.each_ref().map(|text| {
                    text.parse::<i64>()
                        .map_or_else(|_| json_number(text.parse().unwrap_or(f64::NAN)), Into::into)
                });
                let allowed = json_number(*allowed);
                json!({ "output": output, "index": index, "before": before, "after": after, "allowed": allowed, "count": count })
            }
            _ => json!(null),
        };
        let obstacle = (self.verdict() == Verdict::Undecided).then(|| self.summary());
        let json = json!({
            "schema": 1,
            "verdict": self.verdict().name(),
            "message": self.summary(),
            "difference": difference,
            "launch": self.launch,
            "launches": self.launches,
            "compared": self.compared,
            "inexact": self.inexact,
            "obstacles": obstacle.as_slice(),
            "assumptions": self.assumptions,
        });
        format!("{json:#}")
    }
}

impl fmt::Display for Equivalence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = &self.files;
        writeln!(f, "{}: {before} against {after}", self.verdict().name().to_uppercase())?;
        wrapped(f, "", &self.summary())?;
        self.launch.iter().try_for_each(|flags| writeln!(f, "  = launch: {flags}"))?;
        list(f, "Assumptions", &self.assumptions)
    }
}
