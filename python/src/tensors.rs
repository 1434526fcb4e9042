//! Tensors on their way between Python and Rust.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use tileproof::{DType, Element, Tensor, bf16, f16};
use tileproof_tensor::{Loan, zeroed};
use zerocopy::{FromBytes, IntoBytes};

use crate::bad_value;

/// A type's short name, a shape, and row-major elements in the host's byte order.
pub type Packed<'py> = (String, Vec<usize>, Bound<'py, PyArray1<u8>>);
/// The same, with the elements as a flat array of any type.
pub type Given<'py> = (String, Vec<usize>, Bound<'py, PyAny>);

macro_rules! with_element {
    ($dtype:expr, $element:ident => $body:expr) => {
        with_element!($dtype, $element => $body, F16 f16, BF16 bf16, F32 f32, F64 f64, I8 i8, I32 i32, I64 i64)
    };
    ($dtype:expr, $element:ident => $body:expr, $($variant:ident $rust:ty),*) => {
        match $dtype {
            $(DType::$variant => {
                type $element = $rust;
                $body
            })*
            other => Err(bad_value(format!("{other} has no form in Python"))),
        }
    };
}

pub fn pack<'py>(py: Python<'py>, tensor: &Tensor) -> Packed<'py> {
    let bytes = PyArray1::from_slice(py, tensor.as_bytes());
    (tensor.dtype().to_string(), tensor.shape().to_vec(), bytes)
}

/// Hands the elements over with no copy.
pub fn give(py: Python<'_>, tensor: Tensor) -> PyResult<Given<'_>> {
    let dtype = tensor.dtype();
    let shape = tensor.shape().to_vec();
    let flat = with_element!(dtype, T => Ok(PyArray1::<T>::from_vec(py, tensor.into_values().unwrap_or_default()).into_any()));
    Ok((dtype.to_string(), shape, flat?))
}

/// Copies, for a tensor that outlives the call.
pub fn unpack((dtype, shape, bytes): Packed) -> PyResult<Tensor> {
    let flat = with_element!(dtype.parse().map_err(bad_value)?, T => copied::<T>(bytes.try_readonly()?.as_slice()?));
    flat?.reshape(&shape).map_err(bad_value)
}

/// Reads the array in place. As with NumPy's own functions, no thread may write to it during the call.
pub fn borrow((dtype, shape, array): Packed) -> PyResult<Tensor> {
    let view = array.try_readonly()?;
    let bytes = view.as_slice()?;
    let flat = with_element!(dtype.parse().map_err(bad_value)?, T => match <[T]>::ref_from_bytes(bytes) {
        Ok(values) => Ok(Tensor::lent(Borrowed { values: values.into(), _owner: AssertUnwindSafe(array.clone().unbind()) })),
        // It is not aligned.
        Err(_) => copied::<T>(bytes),
    });
    flat?.reshape(&shape).map_err(bad_value)
}

fn copied<T: Element>(bytes: &[u8]) -> PyResult<Tensor> {
    let mut values = zeroed::<T>(bytes.len() / size_of::<T>())
        .ok_or_else(|| PyMemoryError::new_err("no room to copy an array"))?;
    let target = values.as_mut_slice().as_mut_bytes();
    target.copy_from_slice(&bytes[..target.len()]);
    Ok(values.into())
}

struct Borrowed<T> {
    values: NonNull<[T]>,
    _owner: AssertUnwindSafe<Py<PyArray1<u8>>>,
}

#[allow(unsafe_code)]
// SAFETY: it stands for a shared slice of Python's memory, and a handle that any thread may hold.
unsafe impl<T: Sync> Send for Borrowed<T> {}
#[allow(unsafe_code)]
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Borrowed<T> {}

impl<T> AsRef<[T]> for Borrowed<T> {
    #[allow(unsafe_code)]
    fn as_ref(&self) -> &[T] {
        // SAFETY: the elements are Python's, and `_owner` keeps them alive and in place.
        unsafe { self.values.as_ref() }
    }
}

impl<T: Element + std::panic::RefUnwindSafe> Loan<T> for Borrowed<T> {}
