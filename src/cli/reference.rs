//! `tileproof reference`.

use serde_json::json;
use tileproof_tensor::{CheckedMatmul, Shape};

use super::args::Reference;
use super::operands::{Files, MatmulTensors, is_untyped};
use super::progress::Progress;
use super::{Error, Outcome, say};
use crate::file::{Destination, Source};
use crate::{Operand, Tensor, Verdict, grouped_matmul, logcumsumexp};

pub fn run(operator: &Reference) -> Result<Outcome, Error> {
    let (Reference::Logcumsumexp { settings, .. } | Reference::GroupedMatmul { settings, .. }) =
        operator;
    let destination = Destination::parse(&settings.out)?;
    let mut files = Files::default();
    let progress = Progress::reading();
    let (name, output, warning) = match operator {
        Reference::Logcumsumexp { operands, .. } => {
            let source = files.add(Operand::Input, &operands.input)?;
            let input = source.read()?;
            let options = progress.computing(input.len(), settings.mpfr_only);
            let output =
                logcumsumexp(&input, operands.scan(), &options).map_err(|e| files.blame(e))?;
            let guessed = is_untyped(&source).then(|| {
                format!("{source} was read as {}. Add :DTYPE to its name to choose.", input.dtype())
            });
            ("logcumsumexp", output, guessed)
        }
        Reference::GroupedMatmul { operands, .. } => {
            let tensors = MatmulTensors::read(operands, &mut files)?;
            let matmul = tensors.matmul(operands, Source::parse(&settings.out)?.dtype());
            let checked = CheckedMatmul::new(&matmul).map_err(|e| files.blame(e))?;
            let elements = checked.grouped_rows().saturating_mul(checked.layout.n);
            let result =
                grouped_matmul(&matmul, &progress.computing(elements, settings.mpfr_only))?;
            ("grouped-matmul", result.output, result.overflow.map(|overflow| overflow.to_string()))
        }
    };
    drop(progress);
    warning.iter().for_each(|warning| say("warning", warning));
    let mut outcome = outcome(name, &destination, &output, warning.as_slice());
    outcome.write_tensor(destination, output);
    Ok(outcome)
}

fn outcome(
    operator: &str,
    destination: &Destination,
    output: &Tensor,
    warnings: &[String],
) -> Outcome {
    let dtype = output.dtype();
    let shape = output.shape();
    let json = json!({
        "schema": 1,
        "operator": operator,
        "out": destination.to_string(),
        "dtype": dtype.name(),
        "shape": shape,
        "warnings": warnings,
    });
    let text = format!("wrote {destination}: {operator}, {dtype} {}\n", Shape(shape));
    Outcome::new(Verdict::Pass, text, format!("{json:#}"))
}
