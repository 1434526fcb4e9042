//! `reference`, `audit` and `cases` for each operator of the registry that has no commands of its
//! own.

mod grammar;

use serde_json::json;
use tileproof_audit::operator::{AnyOperator, OutputSpec};

pub use self::grammar::Registered;
use super::args::{GradedArgs, ReferenceArgs};
use super::operands::{Files, is_untyped, or_dtype, read_shaped};
use super::progress::Progress;
use super::{Error, Outcome, audit, reference};
use crate::campaign::Inputs;
use crate::file::{Destination, Source};
use crate::{DType, Operand, Tensor};

impl<Tail> Registered<Tail> {
    /// The operator, with the settings that were given.
    pub fn operator(&self) -> Result<AnyOperator, Error> {
        let mut settings = self.settings.clone();
        settings.insert("operator".to_owned(), self.name.into());
        Ok(serde_json::from_value(settings.into())?)
    }

    /// Reads the operands. `output` is the file of the first output, if that is to be read.
    fn call(&self, files: &mut Files, output: Option<&Source>) -> Result<Inputs, Error> {
        let sources = self
            .operands
            .iter()
            .map(|(input, argument)| Ok((input, files.add(input.role, argument)?)));
        let sources: Vec<_> = sources.collect::<Result<_, Error>>()?;
        // The tensors of an operator on lines have one type, and its operands one shape.
        let is_uniform = self.signature.has_dim;
        let shared = sources
            .iter()
            .map(|(_, source)| source)
            .chain(output)
            .find(|source| !is_untyped(source));
        let mut tensors: Vec<(Operand, Tensor)> = Vec::new();
        for (input, source) in &sources {
            let first = tensors.first().map(|(_, first)| first).filter(|_| is_uniform);
            let dtype = match (input.dtype.or(first.map(Tensor::dtype)), shared) {
                _ if !is_untyped(source) => None,
                (Some(dtype), _) => Some(dtype),
                (None, Some(typed)) if is_uniform => Some(dtype_of(typed)?),
                (None, _) => {
                    let role = input.role;
                    return Err(format!("--{role} {source}: text does not record a type; add one to its name, as in :f32").into());
                }
            };
            let source =
                dtype.map_or_else(|| source.clone(), |dtype| or_dtype(source.clone(), dtype));
            let tensor = match first {
                Some(first) => read_shaped(source, first.shape())?,
                None => source.read()?,
            };
            tensors.push((input.role, tensor));
        }
        Ok(Inputs { operator: self.operator()?, tensors, dim: self.dim })
    }

    /// An output's file says what type the kernel gave, where the operator lets that be chosen.
    fn with_output_type(mut self, output: &Source) -> Result<Self, Error> {
        const SETTING: &str = "out_dtype";
        let is_open = self.signature.attributes.iter().any(|attribute| attribute.name == SETTING);
        if is_open && !self.settings.contains_key(SETTING) && !is_untyped(output) {
            self.settings.insert(SETTING.to_owned(), json!(dtype_of(output)?.name()));
        }
        Ok(self)
    }
}

fn dtype_of(source: &Source) -> Result<DType, Error> {
    source.dtype().map_or_else(|| Ok(source.read()?.dtype()), Ok)
}

fn elements(specs: &[OutputSpec]) -> usize {
    specs[0].shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}

pub fn reference(command: &Registered<ReferenceArgs>) -> Result<Outcome, Error> {
    let arguments = [&command.tail.out].into_iter().chain(&command.more_outputs);
    let destinations: Vec<_> = arguments.map(Destination::parse).collect::<Result<_, _>>()?;
    let mut files = Files::default();
    let progress = Progress::reading();
    let call = command.call(&mut files, None)?;
    let specs = call.outputs().map_err(|error| files.blame(error))?;
    let results = call.reference(&progress.computing(elements(&specs), command.tail.mpfr_only))?;
    drop(progress);
    Ok(reference::outcome(
        command.name,
        destinations.into_iter().zip(results.outputs).collect(),
        results.warning.as_slice(),
    ))
}

pub fn audit(command: &Registered<GradedArgs>) -> Result<Outcome, Error> {
    let GradedArgs { require, settings } = &command.tail;
    let mut files = Files::default();
    let progress = Progress::reading();
    let first = Source::parse(&settings.actual)?;
    let call = command.without_tail().with_output_type(&first)?.call(&mut files, Some(&first))?;
    let specs = call.outputs().map_err(|error| files.blame(error))?;
    let arguments = [&settings.actual].into_iter().chain(&command.more_outputs);
    let mut outputs = Vec::new();
    for ((&role, argument), spec) in command.signature.outputs.iter().zip(arguments).zip(&specs) {
        outputs.push(read_shaped(or_dtype(files.add(role, argument)?, spec.dtype), &spec.shape)?);
    }
    let mut options = settings.demand.requiring(*require).options();
    options.reference = progress.computing(elements(&specs), settings.mpfr_only);
    let report = call.audit(&outputs, &options).map_err(|error| files.blame(error))?;
    audit::outcome(&report, &files, settings)
}
