//! Runs cases through a kernel until one fails.

use std::ops::Range;

use rayon::ThreadPool;
use tileproof_report::{Doubt, Grade, Report, Verdict};
use tileproof_tensor::Tensor;

use super::shrink::{Draft, shrink};
use super::{Campaign, Inputs};
use crate::AuditOptions;

/// A case of this size has enough results for a diagnosis.
const TELLING_ELEMENTS: usize = 500;
/// So many such cases are tried for one.
const LARGER_CASES: usize = 12;
/// A case that passes is not counted if it has at most so many elements, since it costs little.
const CHEAP_ELEMENTS: usize = 1 << 13;

/// What a kernel did with one case.
#[derive(Clone, Debug)]
pub enum Answer {
    /// It returned these.
    Outputs(Vec<Tensor>),
    /// It raised an error, or returned something that is no tensor.
    Error {
        /// Errors of one kind count as one fault while an input is shrunk.
        kind: String,
        /// What to show the user.
        message: String,
    },
    /// It does not claim to support the case.
    Declined,
}

impl From<Tensor> for Answer {
    fn from(output: Tensor) -> Self {
        Self::Outputs(vec![output])
    }
}

/// A kernel under test. An `Err` is no finding: it abandons the campaign.
pub type Kernel<'a, E> = dyn FnMut(&Inputs) -> Result<Answer, E> + 'a;

/// Why a case failed.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The audit of the output.
    Wrong(Box<Report>),
    /// As in [`Answer::Error`]. An output of the wrong shape or type is of the kind `output`.
    #[allow(missing_docs)]
    Error { kind: String, message: String },
}

/// How one case went.
#[derive(Clone, Debug)]
pub enum Trial {
    /// Its output met this grade.
    Passed(Grade),
    /// Its output is inside the bound of this grade, but no better than a [trivial](Doubt::Trivial)
    /// one. Sound kernels give such outputs on some cases, so it is left to the others to tell.
    Trivial(Grade, Box<Report>),
    /// The kernel does not support it.
    Declined,
    /// Its bound is too wide to show much.
    Undecided(Box<Report>),
    /// It failed, and was shrunk.
    Failed(Finding),
}

/// The smallest failing input that was reached from a case.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Finding {
    pub inputs: Inputs,
    /// What the kernel returned for them. Empty if it returned nothing.
    pub outputs: Vec<Tensor>,
    pub fault: Fault,
    /// The calls of the kernel that shrinking took.
    pub calls: usize,
}

/// A kernel, and the means to judge it.
pub struct Hunt<'a, E> {
    campaign: &'a Campaign,
    kernel: &'a mut Kernel<'a, E>,
    /// Audits run here. The kernel runs on the caller's thread, which may hold a device's context.
    pool: Option<&'a ThreadPool>,
    /// Shrinking keeps the infinities and NaNs of the worst element, so that one fault does not
    /// become another.
    pub keeps_symptom: bool,
}

impl<'a, E> Hunt<'a, E> {
    /// With no `pool`, audits use the current one.
    pub fn new(
        campaign: &'a Campaign,
        kernel: &'a mut Kernel<'a, E>,
        pool: Option<&'a ThreadPool>,
    ) -> Self {
        Self { campaign, kernel, pool, keeps_symptom: false }
    }

    /// Tries the cases in order, up to the first that fails.
    pub fn run(&mut self, cases: Range<usize>) -> Result<Vec<Trial>, E> {
        let mut trials = Vec::new();
        for case in cases {
            trials.push(self.try_case(case)?);
            if let Some(Trial::Failed(_)) = trials.last() {
                break;
            }
        }
        Ok(trials)
    }

    /// Tries one case. A failure is neither shrunk nor diagnosed.
    pub fn judge_case(&mut self, case: usize) -> Result<Trial, E> {
        Ok(self.first_trial(case)?.1)
    }

    fn first_trial(&mut self, case: usize) -> Result<(Box<dyn Draft>, Trial), E> {
        let mut draft = self.campaign.draft(case);
        let mut trial = self.attempt(&*draft)?;
        // An error that a wide bound hides may be gross when that one element is all that matters.
        if let Trial::Undecided(report) = &trial
            && let Some(spiked) =
                report.worst.as_ref().and_then(|worst| draft.with_spike(&worst.index))
            && let failed @ Trial::Failed(_) = self.attempt(&*spiked)?
        {
            draft = spiked;
            trial = failed;
        }
        Ok((draft, trial))
    }

    /// Tries one case, and shrinks it if it fails.
    pub fn try_case(&mut self, case: usize) -> Result<Trial, E> {
        let (draft, trial) = self.first_trial(case)?;
        let Trial::Failed(first) = trial else { return Ok(trial) };
        let symptom = first.fault.symptom();
        let mut finding = shrink(draft, first, &mut |draft| {
            let Trial::Failed(finding) = self.attempt(draft)? else { return Ok(None) };
            Ok((!self.keeps_symptom || finding.fault.symptom() == symptom).then_some(finding))
        })?;
        // The kernel is not called again, since a race need not show twice.
        if !finding.outputs.is_empty() {
            let options = self.campaign.settings.demand.options();
            if let Trial::Failed(explained) =
                self.judge(finding.inputs.clone(), finding.outputs.clone(), &options)
            {
                finding = Finding { calls: finding.calls, ..explained };
            }
        }
        if let Fault::Wrong(report) = &mut finding.fault
            && report.diagnosis.is_empty()
        {
            report.diagnosis = self.diagnose_larger(case, report.grade)?;
        }
        Ok(Trial::Failed(finding))
    }

    /// A shrunk case may be too small to tell causes apart, so the first larger one that fails
    /// with the same grade speaks for it. One with a better grade would call the fault inaccuracy.
    fn diagnose_larger(&mut self, first: usize, grade: Grade) -> Result<Vec<String>, E> {
        let campaign = self.campaign;
        let is_large = |case: &usize| campaign.cases[*case].recipe.elements() >= TELLING_ELEMENTS;
        let is_alike = |case: &usize| campaign.view(*case) == campaign.view(first);
        let mut tried = 0;
        for case in (first..campaign.cases.len()).filter(is_large).filter(is_alike) {
            if tried == LARGER_CASES {
                break;
            }
            tried += 1;
            let inputs = campaign.inputs(case);
            let Answer::Outputs(outputs) = (self.kernel)(&inputs)? else { continue };
            let trial = self.judge(inputs, outputs, &campaign.settings.demand.options());
            let is_cheap = campaign.cases[case].recipe.elements() <= CHEAP_ELEMENTS;
            if is_cheap && matches!(trial, Trial::Passed(_)) {
                tried -= 1;
            }
            if let Trial::Failed(Finding { fault: Fault::Wrong(report), .. }) = trial
                && report.grade == grade
                && !report.diagnosis.is_empty()
            {
                let placed = |cause| {
                    format!(
                        "In case {case} ({}), which fails too: {cause}",
                        campaign.describe(case)
                    )
                };
                return Ok(report.diagnosis.iter().map(placed).collect());
            }
        }
        Ok(Vec::new())
    }

    fn attempt(&mut self, draft: &dyn Draft) -> Result<Trial, E> {
        let inputs = draft.inputs();
        Ok(match (self.kernel)(&inputs)? {
            Answer::Declined => Trial::Declined,
            Answer::Error { kind, message } => {
                failed(inputs, Vec::new(), Fault::Error { kind, message })
            }
            Answer::Outputs(outputs) => {
                let options = self.campaign.settings.demand.options();
                self.judge(inputs, outputs, &AuditOptions { diagnoses: false, ..options })
            }
        })
    }

    fn judge(&self, inputs: Inputs, outputs: Vec<Tensor>, options: &AuditOptions) -> Trial {
        let audit = || inputs.audit(&outputs, options);
        let fault = match self.pool.map_or_else(audit, |pool| pool.install(audit)) {
            Ok(report) if report.verdict == Verdict::Pass => return Trial::Passed(report.grade),
            Ok(report) if report.verdict == Verdict::Fail => Fault::Wrong(report.into()),
            Ok(report) => {
                return match trivially_met(&report) {
                    Some(grade) => Trial::Trivial(grade, report.into()),
                    None => Trial::Undecided(report.into()),
                };
            }
            // The settings were checked and the operands are ours, so the output is at fault.
            Err(error) => Fault::Error {
                kind: "output".to_owned(),
                message: format!("The kernel's result cannot be the output: {}.", error.cause()),
            },
        };
        failed(inputs, outputs, fault)
    }
}

/// The grade that an output would meet, if all that keeps it from passing is that it is trivial.
pub(super) fn trivially_met(report: &Report) -> Option<Grade> {
    let outcome = report.grades.iter().find(|outcome| outcome.trivial && !outcome.too_wide)?;
    (report.doubt == Some(Doubt::Trivial)).then_some(outcome.grade)
}

fn failed(inputs: Inputs, outputs: Vec<Tensor>, fault: Fault) -> Trial {
    Trial::Failed(Finding { inputs, outputs, fault, calls: 0 })
}

impl Fault {
    /// Whether a smaller input with this fault can stand for one with `original`. An error of logic
    /// must not shrink into a mere loss of accuracy.
    pub(super) fn stands_for(&self, original: &Self) -> bool {
        match (self, original) {
            (Self::Wrong(new), Self::Wrong(old)) => {
                new.grade == Grade::None || old.grade != Grade::None
            }
            (Self::Error { kind: new, .. }, Self::Error { kind: old, .. }) => new == old,
            _ => false,
        }
    }

    /// If the worst element should be finite, and is not: whether it is NaN, and whether it is
    /// positive.
    fn symptom(&self) -> Option<[bool; 2]> {
        let Self::Wrong(report) = self else { return None };
        let worst = report.worst.as_ref()?;
        let is_lost = worst.expected.is_finite() && !worst.actual.is_finite();
        is_lost.then(|| [worst.actual.is_nan(), worst.actual > 0.0])
    }

    /// The index of the first wrong output.
    pub(super) fn place(&self) -> Option<&[usize]> {
        let Self::Wrong(report) = self else { return None };
        report.first_violation.as_ref().map(|element| &element.index[..])
    }
}
