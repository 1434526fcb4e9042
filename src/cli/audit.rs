//! `tileproof audit`.

use tileproof_tensor::{CheckedMatmul, Shape};

use super::args::{Audit, AuditArgs, MatmulArgs, ScanArgs};
use super::operands::{Files, MatmulTensors, is_untyped, or_dtype, read_shaped};
use super::progress::Progress;
use super::{Error, Outcome, cases, printed, registered};
use crate::file::Source;
use crate::{
    AuditOptions, DType, Grade, InputError, Operand, Report, Tensor, Verdict, audit_grouped_matmul,
    audit_logcumsumexp,
};

pub fn run(operator: &Audit) -> Result<Outcome, Error> {
    match operator {
        Audit::Logcumsumexp { operands, require, settings } => {
            audit_one(*require, settings, |job| job.scan(operands))
        }
        Audit::GroupedMatmul { operands, require, settings } => {
            audit_one(*require, settings, |job| job.matmul(operands))
        }
        Audit::Registered(command) => registered::audit(command),
        Audit::Cases { folder, require, demand } => {
            cases::audit(folder, demand.requiring(*require))
        }
    }
}

fn audit_one(
    require: Option<Grade>,
    settings: &AuditArgs,
    audit: impl FnOnce(&mut Job) -> Result<Report, Error>,
) -> Result<Outcome, Error> {
    let mut job = Job { require, settings, files: Files::default(), progress: Progress::reading() };
    let report = audit(&mut job)?;
    outcome(&report, &job.files, settings)
}

pub fn outcome(report: &Report, files: &Files, settings: &AuditArgs) -> Result<Outcome, Error> {
    printed::check_digits(report, files)?;
    let mut outcome = Outcome::new(report.verdict, report.to_string(), report.to_json());
    if let Some(path) = &settings.html {
        outcome.write_text(path, report.to_html(&files.provenance()?));
    }
    Ok(outcome)
}

struct Job<'a> {
    require: Option<Grade>,
    settings: &'a AuditArgs,
    files: Files,
    progress: Progress,
}

impl Job<'_> {
    fn options(&self, elements: usize) -> AuditOptions {
        let mut options = self.settings.demand.requiring(self.require).options();
        options.reference = self.progress.computing(elements, self.settings.mpfr_only);
        options
    }

    fn scan(&mut self, args: &ScanArgs) -> Result<Report, Error> {
        let input_file = self.files.add(Operand::Input, &args.input)?;
        let actual_file = self.files.add(Operand::Actual, &self.settings.actual)?;
        let (input, actual) = read_alike(&input_file, &actual_file)?;
        let options = self.options(input.len());
        let audit = |input: &Tensor, actual: &Tensor| {
            audit_logcumsumexp(input, actual, args.scan(), &options)
        };
        let mut report = audit(&input, &actual).map_err(|error| {
            self.blame(error, &actual, input.dtype(), "the input's name, as FILE:DTYPE")
        })?;
        if !is_untyped(&input_file) || !is_untyped(&actual_file) {
            return Ok(report);
        }

        let guess = input.dtype();
        drop((input, actual));
        if report.verdict != Verdict::Pass {
            // The guess must not be what fails a kernel.
            for narrower in [DType::F16, DType::BF16, DType::F32] {
                let read = |file: &Source| file.read().ok()?.to_dtype(narrower).ok();
                let retried = read(&input_file).zip(read(&actual_file)).map(|(x, y)| audit(&x, &y));
                if retried.is_some_and(|retried| retried.is_ok_and(|r| r.verdict == Verdict::Pass))
                {
                    return Err(format!(
                        "{actual_file}: text does not record a type, and the verdict depends on it; \
                         add :{narrower} or :{guess} to the file's name"
                    )
                    .into());
                }
            }
        }
        report.warnings.push(format!(
            "Text does not record a type. Both files were read as {guess}, and the verdict holds \
             only for a kernel of that type. Add :DTYPE to either name to choose."
        ));
        Ok(report)
    }

    fn matmul(&mut self, args: &MatmulArgs) -> Result<Report, Error> {
        let tensors = MatmulTensors::read(args, &mut self.files)?;
        let mut matmul = tensors.matmul(args, None);
        let checked = CheckedMatmul::new(&matmul).map_err(|error| self.files.blame(error))?;
        let shape = [checked.m, checked.layout.n];
        let rows = checked.grouped_rows();
        drop(checked);
        let actual_file = self.files.add(Operand::Actual, &self.settings.actual)?;
        let actual = read_shaped(or_dtype(actual_file, matmul.out_dtype), &shape)?;
        matmul.out_dtype = args.form.output_type(Some(actual.dtype()));
        audit_grouped_matmul(&matmul, &actual, &self.options(rows.saturating_mul(shape[1])))
            .map_err(|error| self.blame(error, &actual, matmul.out_dtype, "--out-dtype"))
    }

    /// `setting` is where the user can say that the output has the type that `actual` has.
    fn blame(&self, error: InputError, actual: &Tensor, wanted: DType, setting: &str) -> Error {
        let [is_about_type, is_about_shape] = ["it holds", "its shape is"].map(|start| {
            error.operand() == Some(Operand::Actual) && error.cause().starts_with(start)
        });
        let error = self.files.blame(error);
        if is_about_shape && !error.to_string().contains("; ") {
            return format!("{error}; save the kernel's whole output for these operands").into();
        } else if !is_about_type {
            return error;
        }
        let held = actual.dtype();
        let advice = if held.size() > wanted.size() || held.format().is_none() {
            format!(
                "if it was saved in another type than the kernel's, add :{wanted} to its name, and \
                 otherwise cast it to {wanted}"
            )
        } else {
            format!("if the kernel's type is {held}, say so in {setting}")
        };
        format!("{error}; {advice}").into()
    }
}

/// Reads a scan's input and output. A file that records no type takes the other's, and an output
/// that records no shape takes the input's.
fn read_alike(input: &Source, actual: &Source) -> Result<(Tensor, Tensor), Error> {
    match (is_untyped(input), is_untyped(actual)) {
        (false, _) => {
            let input = input.read()?;
            let actual = read_shaped(or_dtype(actual.clone(), input.dtype()), input.shape())?;
            Ok((input, actual))
        }
        (true, false) => {
            let actual = actual.read()?;
            let table = or_dtype(input.clone(), actual.dtype()).read()?;
            // The output under audit must not decide which elements form a line. It supplies only
            // the extents of 1, which text cannot show.
            let extents = |tensor: &Tensor| {
                tensor.shape().iter().copied().filter(|&n| n != 1).collect::<Vec<_>>()
            };
            if extents(&table) != extents(&actual) {
                let [own, other] = [table.shape(), actual.shape()].map(Shape);
                return Err(format!(
                    "--input {input}: its shape is {own}, but the output's is {other}; if the text \
                     stands for another shape, name it as FILE:DTYPE:SHAPE"
                )
                .into());
            }
            Ok((table.reshape(actual.shape())?, actual))
        }
        (true, true) => {
            let guessed = (input.read()?, actual.read()?);
            if guessed.0.dtype() == guessed.1.dtype() {
                return Ok(guessed);
            }
            drop(guessed);
            let wide = |file: &Source| file.clone().with_dtype(DType::F64).read();
            Ok((wide(input)?, wide(actual)?))
        }
    }
}
