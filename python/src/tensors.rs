//! Tensors on their way between Python and Rust.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use tileproof::{DType, Element, Tensor, bf16, f16};
use zerocopy::{FromZeros, IntoBytes};

use crate::bad_value;

/// A type's short name, a shape, and row-major elements in the host's byte order.
pub type Packed<'py> = (String, Vec<usize>, Bound<'py, PyArray1<u8>>);

pub fn pack<'py>(py: Python<'py>, tensor: &Tensor) -> Packed<'py> {
    let bytes = PyArray1::from_slice(py, tensor.as_bytes());
    (tensor.dtype().to_string(), tensor.shape().to_vec(), bytes)
}

/// Copies, since another thread may write to the array once the GIL is released.
pub fn unpack((dtype, shape, bytes): Packed) -> PyResult<Tensor> {
    let bytes = bytes.try_readonly()?;
    let bytes = bytes.as_slice()?;
    let flat = match dtype.parse().map_err(bad_value)? {
        DType::F16 => copied::<f16>(bytes),
        DType::BF16 => copied::<bf16>(bytes),
        DType::F32 => copied::<f32>(bytes),
        DType::F64 => copied::<f64>(bytes),
        DType::I8 => copied::<i8>(bytes),
        DType::I32 => copied::<i32>(bytes),
        DType::I64 => copied::<i64>(bytes),
        other => Err(bad_value(format!("{other} has no form in Python"))),
    };
    flat?.reshape(&shape).map_err(bad_value)
}

fn copied<T: Element>(bytes: &[u8]) -> PyResult<Tensor> {
    let mut values = <T as FromZeros>::new_vec_zeroed(bytes.len() / size_of::<T>())
        .map_err(|_| pyo3::exceptions::PyMemoryError::new_err("no room to copy an array"))?;
    let target = values.as_mut_slice().as_mut_bytes();
    target.copy_from_slice(&bytes[..target.len()]);
    Ok(values.into())
}
