//! Writes a tensor as a table with no header, which `np.loadtxt` loads. Each row is one run of
//! the last axis; rank 0 and rank 1 make one column.

use std::io::{self, Write};

use crate::Tensor;

pub(in crate::file) fn write(
    out: &mut dyn Write,
    delimiter: char,
    tensor: &Tensor,
) -> io::Result<()> {
    let columns = match tensor.shape() {
        [_, .., last] => *last,
        _ => 1,
    };
    if starts_like_column_labels(tensor, columns) {
        out.write_all(b"+")?;
    }
    for index in 0..tensor.len() {
        let end = if (index + 1) % columns == 0 { '\n' } else { delimiter };
        let value = tensor.get(index);
        match tensor.values::<i64>() {
            Some(integers) => write!(out, "{}{end}", integers[index]),
            None if tensor.dtype().format().is_none() => write!(out, "{value}{end}"),
            None if value.is_nan() && value.is_sign_negative() => write!(out, "-nan{end}"),
            None if value.is_nan() => write!(out, "nan{end}"),
            // Seventeen digits pin down an f64. Fewer could read as a nearby value of a narrower
            // type when the reader is told no type.
            None => write!(out, "{value:.16e}{end}"),
        }?;
    }
    Ok(())
}

/// A first row of `0,1,2` would be refused as ambiguous. `+0,1,2` is not.
fn starts_like_column_labels(tensor: &Tensor, columns: usize) -> bool {
    tensor.dtype().format().is_none()
        && columns > 1
        && tensor.len() > columns
        && (0..columns).all(|column| tensor.get(column) == column as f64)
}
