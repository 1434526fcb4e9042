//! Audits the outputs that were saved in a folder of cases.

use std::path::{Path, PathBuf};

use tileproof_report::{Grade, Report, Verdict};
use tileproof_tensor::file::Source;
use tileproof_tensor::{InputError, Operand, Tensor, named_choices};

use super::manifest::{Entry, StoredTensor};
use super::{Error, FolderReport, Manifest};
use crate::AuditOptions;
use crate::campaign::hunt::trivially_met;
use crate::campaign::{AnyOperator, Demand, Inputs, Settings, digest};

/// An output may be saved in any of these formats, whichever the manifest names.
const EXTENSIONS: [&str; 4] = ["npy", "bin", "npz", "safetensors"];

/// What became of one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Status {
    Pass,
    Fail,
    Undecided,
    /// It has no output.
    Missing,
    /// One of its files is damaged, changed, or of the wrong shape or type.
    Unusable,
}

named_choices!(Status, "status", {
    Pass => "pass",
    Fail => "fail",
    Undecided => "undecided",
    Missing => "missing",
    Unusable => "unusable",
});

/// One case of a folder.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Judged {
    pub name: String,
    pub description: String,
    pub status: Status,
    /// If it was audited.
    pub grade: Option<Grade>,
    /// Why it did not pass, in one line.
    pub cause: Option<String>,
}

/// Judges every case. Where `demand` has a setting, it replaces the manifest's.
pub fn audit(
    folder: &Path,
    manifest: &Manifest,
    demand: Demand,
    advance: &dyn Fn(),
) -> Result<FolderReport, InputError> {
    let operator = manifest.settings.operator;
    let planned = manifest.settings.demand;
    let demand = Demand {
        require: demand.require.or(planned.require),
        max_ulp: demand.max_ulp.or(planned.max_ulp.filter(|_| demand.require.is_none())),
        tolerance: demand.tolerance.or(planned.tolerance),
        compute: demand.compute.or(planned.compute),
        exp_ulp: demand.exp_ulp.or(planned.exp_ulp),
        log_ulp: demand.log_ulp.or(planned.log_ulp),
    };
    operator.check(&demand.options())?;
    let mut report = FolderReport::new(folder, &manifest.settings);
    report.warnings.extend(blind_spot(&manifest.settings, demand)?);
    let mut trivial = Vec::new();
    let mut has_long_lines = false;
    for entry in &manifest.cases {
        let name = entry.name.clone();
        let description = entry.description.clone();
        // Only the first failure is shown in full.
        let diagnoses = report.first(Verdict::Fail).is_none();
        let options = AuditOptions { diagnoses, ..demand.options() };
        let (status, audit, cause) = match judge(folder, operator, entry, &options) {
            Ok(Found::Audit(audit)) if audit.verdict == Verdict::Pass => {
                (Status::Pass, Some(*audit), None)
            }
            Ok(Found::Audit(audit)) => {
                let fails = audit.verdict == Verdict::Fail;
                let cause = Some(audit.summary());
                (if fails { Status::Fail } else { Status::Undecided }, Some(*audit), cause)
            }
            Ok(Found::Missing(file)) => (Status::Missing, None, Some(format!("{file} is missing"))),
            Err(error) => (Status::Unusable, None, Some(error.to_string())),
        };
        let grade = audit.as_ref().map(|audit| audit.grade);
        has_long_lines |= audit.iter().flat_map(|audit| &audit.grades).any(|grade| grade.too_wide);
        if let Some(grade) = audit.as_ref().and_then(trivially_met) {
            trivial.push((report.cases.len(), grade));
        }
        report.add(Judged { name, description, status, grade, cause }, audit);
        advance();
    }
    let hides_drift = planned.require == Some(Grade::Serial) && !manifest.shows_drift;
    let drifts = report.with_status(Status::Pass).any(|case| case.grade == Some(Grade::Serial));
    if hides_drift && has_long_lines && drifts {
        report.warnings.push(HIDDEN_DRIFT.to_owned());
    }
    // As in one tensor, data that cannot tell leaves it to the data that can.
    let has_passed = report.first(Verdict::Pass).is_some();
    if has_passed && report.first(Verdict::Fail).is_none() {
        for (case, grade) in trivial {
            let judged = &mut report.cases[case];
            judged.status = Status::Pass;
            judged.grade = Some(grade);
            judged.cause = None;
        }
    }
    Ok(report)
}

const HIDDEN_DRIFT: &str = "The kernel drifts on short lines, and the long lines of this folder have \
    no data that shows how far. Write the cases again.";

/// Why cases that were planned with `settings` could hide a lost input from `demand`.
fn blind_spot(settings: &Settings, demand: Demand) -> Result<Option<String>, InputError> {
    let AnyOperator::Scan(scan) = settings.operator else { return Ok(None) };
    let Some(format) = scan.dtype.format().filter(|_| demand.has_bound()) else { return Ok(None) };
    let roundoff = |demand: Demand| -> Result<f64, InputError> {
        Ok(demand.options().arithmetic(format)?.format().unit_roundoff())
    };
    if roundoff(demand)? > roundoff(settings.demand)? {
        let cause = "The cases were built for a finer compute type, so a lost input may not show. \
                     Write them again with this --compute.";
        return Ok(Some(cause.to_owned()));
    }
    Ok(Settings { demand, ..*settings }.reach().map(|reach| {
        format!(
            "Under so wide a bound, a lost input shows only in the first {reach} positions of a \
             line. Write the cases again with --max-elements {reach}."
        )
    }))
}

enum Found {
    Audit(Box<Report>),
    /// The name of an output that is not there.
    Missing(String),
}

fn judge(
    folder: &Path,
    operator: AnyOperator,
    entry: &Entry,
    options: &AuditOptions,
) -> Result<Found, Error> {
    let mut outputs = Vec::new();
    for stored in entry.outputs() {
        let Some(path) = find_output(&folder.join(&stored.file))? else {
            return Ok(Found::Missing(stored.file.clone()));
        };
        outputs.push((path, stored));
    }
    let mut tensors = Vec::new();
    for (role, stored) in &entry.inputs {
        let path = folder.join(&stored.file);
        let tensor = read(&path, stored)?;
        if stored.sha256 != Some(digest(&tensor)) {
            let path = path.display();
            return Err(format!("{path}: it has changed since it was written; restore it").into());
        }
        tensors.push((role.parse::<Operand>()?, tensor));
    }
    let inputs = Inputs { operator, tensors, dim: entry.dim.unwrap_or(0) };
    let outputs: Vec<_> =
        outputs.iter().map(|(path, stored)| read(path, stored)).collect::<Result<_, _>>()?;
    let audit = inputs
        .audit(&outputs, options)
        .map_err(|error| format!("case {:?}: {error}", entry.name))?;
    Ok(Found::Audit(audit.into()))
}

fn find_output(named: &Path) -> Result<Option<PathBuf>, Error> {
    let mut found = EXTENSIONS.iter().map(|e| named.with_extension(e)).filter(|path| path.exists());
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => {
            let one = one.display();
            let other = other.display();
            Err(format!("{one}: {other} could be the output too; remove the stale one").into())
        }
        (only, _) => Ok(only),
    }
}

fn read(path: &Path, stored: &StoredTensor) -> Result<Tensor, Error> {
    Ok(Source::parse(path)?.with_dtype(stored.dtype).with_shape(&stored.shape).read()?)
}
