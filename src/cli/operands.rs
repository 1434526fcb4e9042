//! Reads an operator's tensors, and remembers which file played which role.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tileproof_tensor::{Shape, WeightLayout};

use super::args::{MatmulArgs, ScanArgs};
use super::{Error, Invocation};
use crate::file::Source;
use crate::{
    DType, GroupListType, GroupedMatmul, InputError, Operand, Provenance, Scan, Tensor,
    WeightFormat,
};

/// The files that a command reads.
#[derive(Default)]
pub struct Files(Vec<(Operand, Source)>);

impl Files {
    pub fn add(&mut self, operand: Operand, argument: &OsStr) -> Result<Source, Error> {
        let numbers = argument.to_str().filter(|text| {
            text.contains(',') && text.split(',').all(|word| word.trim().parse::<f64>().is_ok())
        });
        if let Some(numbers) = numbers {
            let advice = "it takes a tensor file, so put those numbers in a .txt or .csv file";
            return Err(format!("--{operand} {numbers}: {advice}").into());
        }
        let source = Source::parse(argument)?;
        self.0.push((operand, source.clone()));
        Ok(source)
    }

    /// Reads an operand whose type is fixed, which text then need not name.
    pub fn read(
        &mut self,
        operand: Operand,
        argument: &OsStr,
        dtype: DType,
    ) -> Result<Tensor, Error> {
        Ok(or_dtype(self.add(operand, argument)?, dtype).read()?)
    }

    /// Puts the flag and the file in front of a cause.
    pub fn blame(&self, error: InputError) -> Error {
        match self.0.iter().find(|(operand, _)| Some(*operand) == error.operand()) {
            Some((operand, source)) => {
                let needs_shape = is_shapeless(source) && error.cause().starts_with("its shape is");
                let advice = if needs_shape { "; name its shape as FILE:DTYPE:SHAPE" } else { "" };
                format!("--{operand} {source}: {}{advice}", error.cause()).into()
            }
            None => error.into(),
        }
    }

    /// The file of an operand.
    pub fn source(&self, operand: Operand) -> Option<&Source> {
        self.0.iter().find(|(known, _)| *known == operand).map(|(_, source)| source)
    }

    /// The command line as it was typed, and the hash of each file.
    pub fn provenance(&self) -> Result<Provenance, Error> {
        let quote = |argument: &OsString| {
            let argument = argument.to_string_lossy();
            shlex::try_quote(&argument).map_or_else(|_| argument.to_string(), Into::into)
        };
        let arguments: Vec<_> = Invocation::current().arguments.iter().map(quote).collect();
        let hash = |(_, source): &(Operand, Source)| {
            sha256(source.path()).map_err(|error| format!("{source}: cannot hash it: {error}"))
        };
        let hashes: Vec<_> = self.0.par_iter().map(hash).collect::<Result<_, _>>()?;
        let start = Provenance::new(format!("tileproof {}", arguments.join(" ")));
        Ok(self.0.iter().zip(hashes).fold(start, |provenance, ((operand, source), hash)| {
            provenance.input(operand.name(), &source.to_string(), &hash)
        }))
    }
}

pub fn sha256(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            len => hasher.update(&buffer[..len]),
        }
    }
}

/// Whether the file leaves its type to be guessed.
pub fn is_untyped(source: &Source) -> bool {
    source.is_text() && source.dtype().is_none()
}

fn is_shapeless(source: &Source) -> bool {
    (source.is_text() || source.is_raw()) && source.shape().is_none()
}

pub fn or_dtype(source: Source, dtype: DType) -> Source {
    if is_untyped(&source) { source.with_dtype(dtype) } else { source }
}

/// Reads a file, in `shape` if it records none of its own.
pub fn read_shaped(source: Source, shape: &[usize]) -> Result<Tensor, Error> {
    Ok(if is_shapeless(&source) { source.with_shape(shape) } else { source }.read()?)
}

impl ScanArgs {
    pub fn scan(&self) -> Scan {
        Scan::along(self.dim).reverse(self.reverse).exclusive(self.exclusive)
    }
}

/// The tensors of a grouped matmul.
pub struct MatmulTensors {
    x: Tensor,
    weight: Tensor,
    group_list: Tensor,
    scale: Tensor,
    pertoken_scale: Option<Tensor>,
    bias: Option<Tensor>,
}

impl MatmulTensors {
    pub fn read(args: &MatmulArgs, files: &mut Files) -> Result<Self, Error> {
        let x_file = or_dtype(files.add(Operand::X, &args.x)?, DType::I8);
        let weight_file = or_dtype(files.add(Operand::Weight, &args.weight)?, DType::I8);
        let weight_file = with_padding(weight_file, args.form.weight_format);
        let x = x_file.read()?;
        let weight = weight_file.read()?;
        let group_list = files.read(Operand::GroupList, &args.group_list, DType::I64)?;
        let scale = files.read(Operand::Scale, &args.scale, DType::F32)?;
        let mut optional = |operand, argument: Option<&OsStr>, dtype| {
            argument.map(|argument| files.read(operand, argument, dtype)).transpose()
        };
        let pertoken_scale =
            optional(Operand::PertokenScale, args.pertoken_scale.as_deref(), DType::F32)?;
        let bias = optional(Operand::Bias, args.bias.as_deref(), DType::I32)?;
        let mut tensors = Self { x, weight, group_list, scale, pertoken_scale, bias };
        if let Some([groups, k, n]) = tensors.implied_weight_shape(args) {
            if is_shapeless(&x_file)
                && tensors.x.shape().len() == 1
                && tensors.x.len().is_multiple_of(k)
            {
                let rows = tensors.x.len() / k;
                tensors.x = tensors.x.reshape(&[rows, k])?;
            }
            let keeps_rows =
                tensors.weight.shape().len() == 1 || tensors.weight.shape() == [groups * k, n];
            if is_shapeless(&weight_file) && keeps_rows {
                tensors.weight = tensors.weight.reshape(&[groups, k, n])?;
            }
        }
        Ok(tensors)
    }

    /// G, K and N of an ND weight, as far as the sizes of the operands settle them.
    fn implied_weight_shape(&self, args: &MatmulArgs) -> Option<[usize; 3]> {
        let groups = match *self.scale.shape() {
            [groups, _] => groups,
            _ if args.form.group_list_type == GroupListType::Sparse => 1,
            _ => self.group_list.len(),
        };
        let n = self.scale.len().checked_div(groups)?;
        let k = self.weight.len().checked_div(self.scale.len())?;
        let is_exact =
            k > 0 && groups * n == self.scale.len() && groups * n * k == self.weight.len();
        (is_exact && args.form.weight_format == WeightFormat::Nd).then_some([groups, k, n])
    }

    /// `of_file` is the type of the output's file, if that is known.
    pub fn matmul(&self, args: &MatmulArgs, of_file: Option<DType>) -> GroupedMatmul<'_> {
        let mut matmul = GroupedMatmul::new(&self.x, &self.weight, &self.group_list, &self.scale);
        matmul.pertoken_scale = self.pertoken_scale.as_ref();
        matmul.bias = self.bias.as_ref();
        matmul.activation = args.form.act;
        matmul.group_list_type = args.form.group_list_type;
        matmul.weight_format = args.form.weight_format;
        matmul.out_dtype = args.form.output_type(of_file);
        matmul
    }
}

/// A raw NZ dump that is named by its logical shape holds its padding as well.
fn with_padding(weight: Source, format: WeightFormat) -> Source {
    let (groups, k, n) = match weight.shape() {
        Some(&[k, n]) => (1, k, n),
        Some(&[groups, k, n]) => (groups, k, n),
        _ => return weight,
    };
    let storage = WeightLayout { groups, k, n, format }.storage_shape();
    let bytes = fs::metadata(weight.path()).ok().map(|metadata| metadata.len());
    let is_padded = format == WeightFormat::Nz
        && weight.is_raw()
        && Shape(&storage).elements().is_some_and(|elements| Some(elements as u64) == bytes);
    if is_padded { weight.with_shape(&storage) } else { weight }
}
