//! Audits the outputs that were saved in a folder of cases.

use std::path::{Path, PathBuf};

use tileproof_tensor::named_choices;

use super::manifest::{Entry, StoredTensor};
use super::{Error, FolderReport, Manifest};
use crate::campaign::{Demand, Inputs, Operator, digest};
use crate::file::Source;
use crate::{AuditOptions, Grade, InputError, Operand, Report, Tensor, Verdict};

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
    let (operator, planned) = (manifest.settings.operator, manifest.settings.demand);
    let demand = Demand {
        require: demand.require.or(planned.require),
        max_ulp: demand.max_ulp.or(planned.max_ulp.filter(|_| demand.require.is_none())),
        compute: demand.compute.or(planned.compute),
        exp_ulp: demand.exp_ulp.or(planned.exp_ulp),
        log_ulp: demand.log_ulp.or(planned.log_ulp),
    };
    demand.check(operator)?;
    let mut report = FolderReport::new(folder, operator);
    let is_serial = |demand: Demand| demand.require == Some(Grade::Serial);
    if matches!(operator, Operator::Scan(_))
        && (is_serial(demand) && !is_serial(planned) || demand.compute != planned.compute)
    {
        report.warnings.push(OTHER_BOUND.to_owned());
    }
    for entry in &manifest.cases {
        let (name, description) = (entry.name.clone(), entry.description.clone());
        // Only the first failure is shown in full.
        let diagnoses = report.first(Verdict::Fail).is_none();
        let options = AuditOptions { diagnoses, ..demand.options() };
        let (status, audit, cause) = match judge(folder, operator, entry, &options) {
            Ok(Some(audit)) if audit.verdict == Verdict::Pass => (Status::Pass, Some(audit), None),
            Ok(Some(audit)) => {
                let fails = audit.verdict == Verdict::Fail;
                let cause = Some(audit.summary());
                (if fails { Status::Fail } else { Status::Undecided }, Some(audit), cause)
            }
            Ok(None) => (Status::Missing, None, Some(format!("{} is missing", entry.output.file))),
            Err(error) => (Status::Unusable, None, Some(error.to_string())),
        };
        let grade = audit.as_ref().map(|audit| audit.grade);
        report.add(Judged { name, description, status, grade, cause }, audit);
        advance();
    }
    Ok(report)
}

const OTHER_BOUND: &str = "The cases were built for another bound, so a single lost input may not \
    show. Write them again with the same --require and --compute.";

fn judge(
    folder: &Path,
    operator: Operator,
    entry: &Entry,
    options: &AuditOptions,
) -> Result<Option<Report>, Error> {
    let Some(output) = find_output(&folder.join(&entry.output.file))? else { return Ok(None) };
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
    let audit = inputs.audit(&read(&output, &entry.output)?, options);
    Ok(Some(audit.map_err(|error| format!("case {:?}: {error}", entry.name))?))
}

fn find_output(named: &Path) -> Result<Option<PathBuf>, Error> {
    let mut found = EXTENSIONS.iter().map(|e| named.with_extension(e)).filter(|path| path.exists());
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => {
            let (one, other) = (one.display(), other.display());
            Err(format!("{one}: {other} could be the output too; remove the stale one").into())
        }
        (only, _) => Ok(only),
    }
}

fn read(path: &Path, stored: &StoredTensor) -> Result<Tensor, Error> {
    Ok(Source::parse(path)?.with_dtype(stored.dtype).with_shape(&stored.shape).read()?)
}
