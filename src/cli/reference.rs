//! `tileproof reference`.

use serde_json::json;
use tileproof_tensor::{CheckedMatmul, Shape};

use super::args::{MatmulArgs, Reference, ReferenceArgs, ScanArgs};
use super::operands::{Files, MatmulTensors, is_untyped};
use super::progress::Progress;
use super::{Error, Outcome, registered, say};
use crate::file::{Destination, Source};
use crate::{Operand, Tensor, Verdict, grouped_matmul, logcumsumexp};

pub fn run(operator: &Reference) -> Result<Outcome, Error> {
    match operator {
        Reference::Logcumsumexp { operands, settings } => scan(operands, settings),
        Reference::GroupedMatmul { operands, settings } => matmul(operands, settings),
        Reference::Registered(command) => registered::reference(command),
    }
}

fn scan(operands: &ScanArgs, settings: &ReferenceArgs) -> Result<Outcome, Error> {
    let destination = Destination::parse(&settings.out)?;
    let mut files = Files::default();
    let progress = Progress::reading();
    let source = files.add(Operand::Input, &operands.input)?;
    let input = source.read()?;
    let options = progress.computing(input.len(), settings.mpfr_only);
    let output = logcumsumexp(&input, operands.scan(), &options).map_err(|e| files.blame(e))?;
    drop(progress);
    let guessed = is_untyped(&source).then(|| {
        format!("{source} was read as {}. Add :DTYPE to its name to choose.", input.dtype())
    });
    Ok(outcome("logcumsumexp", vec![(destination, output)], guessed.as_slice()))
}

fn matmul(operands: &MatmulArgs, settings: &ReferenceArgs) -> Result<Outcome, Error> {
    let destination = Destination::parse(&settings.out)?;
    let mut files = Files::default();
    let progress = Progress::reading();
    let tensors = MatmulTensors::read(operands, &mut files)?;
    let matmul = tensors.matmul(operands, Source::parse(&settings.out)?.dtype());
    let checked = CheckedMatmul::new(&matmul).map_err(|e| files.blame(e))?;
    let elements = checked.grouped_rows().saturating_mul(checked.layout.n);
    let result = grouped_matmul(&matmul, &progress.computing(elements, settings.mpfr_only))?;
    drop(progress);
    let overflow = result.overflow.map(|overflow| overflow.to_string());
    Ok(outcome("grouped-matmul", vec![(destination, result.output)], overflow.as_slice()))
}

/// There is at least one output. In JSON, those after the first are in `other_outputs`.
pub fn outcome(
    operator: &str,
    outputs: Vec<(Destination, Tensor)>,
    warnings: &[String],
) -> Outcome {
    warnings.iter().for_each(|warning| say("warning", warning));
    let describe = |(to, output): &(Destination, Tensor)| json!({ "out": to.to_string(), "dtype": output.dtype().name(), "shape": output.shape() });
    let mut json = describe(&outputs[0]);
    json["schema"] = 1.into();
    json["operator"] = operator.into();
    json["warnings"] = warnings.into();
    if outputs.len() > 1 {
        json["other_outputs"] = outputs[1..].iter().map(describe).collect();
    }
    let line = |(to, output): &(Destination, Tensor)| {
        format!("wrote {to}: {operator}, {} {}\n", output.dtype(), Shape(output.shape()))
    };
    let mut outcome =
        Outcome::new(Verdict::Pass, outputs.iter().map(line).collect(), format!("{json:#}"));
    for (destination, output) in outputs {
        outcome.write_tensor(destination, output);
    }
    outcome
}
