//! Tensors as text: tables of numbers, and nested lists in brackets.
//!
//! Every number is rounded once, straight to the tensor's type. No line that could be data is
//! passed over, and text with two readings is an error. Only one line is in memory at a time.

mod cells;
mod decimal;
mod fault;
mod heading;
mod lines;
mod lists;
mod marks;
mod table;
mod values;
mod write;

use std::io::{Read, Seek};

use half::{bf16, f16};

pub(super) use fault::{Place, TextFault};
use lines::Lines;
use values::{FittingF32, Integer, Nearest, Reading, Values};
pub(super) use write::write;

use super::error::Cause;
use crate::{DType, Tensor};

pub(super) fn read(
    file: &mut (impl Read + Seek),
    dtype: Option<DType>,
    shape: Option<&[usize]>,
) -> Result<Tensor, Cause> {
    match dtype {
        Some(DType::F16) => read_as::<Nearest<f16>>(file, shape),
        Some(DType::BF16) => read_as::<Nearest<bf16>>(file, shape),
        Some(DType::F32) => read_as::<Nearest<f32>>(file, shape),
        Some(DType::F64) => read_as::<Nearest<f64>>(file, shape),
        Some(DType::I8) => read_as::<Integer<i8>>(file, shape),
        Some(DType::I32) => read_as::<Integer<i32>>(file, shape),
        Some(DType::I64) => read_as::<Integer<i64>>(file, shape),
        None => match read_as::<FittingF32>(file, shape) {
            Err(Cause::TextAt(_, TextFault::NeedsF64)) => {
                file.rewind()?;
                read_as::<Nearest<f64>>(file, shape)
            }
            other => other,
        },
    }
}

fn read_as<R: Reading>(file: &mut dyn Read, named: Option<&[usize]>) -> Result<Tensor, Cause> {
    let mut lines = Lines::new(file);
    let mut values = Values::<R>::default();
    let found = if !lines.advance()? {
        vec![0]
    } else if lists::opens_a_list(lines.text()) {
        lists::read(&mut lines, &mut values)?
    } else {
        table::read(&mut lines, &mut values, named)?
    };
    let shape = match named {
        None if found == [0] => return Err(Cause::Text(TextFault::NoNumbers)),
        Some(named) if !keeps_rows(&found, named) => {
            return Err(Cause::Text(TextFault::OtherShape { found, named: named.to_vec() }));
        }
        _ => named.unwrap_or(&found),
    };
    let mismatch = |_| TextFault::OtherShape { found: found.clone(), named: shape.to_vec() };
    values.into_tensor().reshape(shape).map_err(mismatch).map_err(Cause::Text)
}

/// Whether the rows that were found are whole trailing axes of the named shape, or that shape is
/// flat. Any other reshaping is more likely a transposed table than what the user meant.
fn keeps_rows(found: &[usize], named: &[usize]) -> bool {
    let &[_, .., row] = found else { return true };
    named.iter().filter(|&&extent| extent != 1).count() <= 1
        || (0..=named.len()).any(|axis| named[axis..].iter().product::<usize>() == row)
}
