//! A dense row-major tensor.

use std::fmt;

use half::{bf16, f16};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::storage::{Loan, Storage};
use crate::{DType, Real};

/// The elements of a tensor, in row-major order.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Data {
    F16(Storage<f16>),
    BF16(Storage<bf16>),
    F32(Storage<f32>),
    F64(Storage<f64>),
    I8(Storage<i8>),
    I32(Storage<i32>),
    I64(Storage<i64>),
}

/// Evaluates `$body` with `$values` bound to the vector inside any [`Data`].
macro_rules! with_values {
    ($data:expr, $values:ident => $body:expr) => {
        match $data {
            Data::F16($values) => $body,
            Data::BF16($values) => $body,
            Data::F32($values) => $body,
            Data::F64($values) => $body,
            Data::I8($values) => $body,
            Data::I32($values) => $body,
            Data::I64($values) => $body,
        }
    };
}

/// Evaluates `$body` with the type `$real` standing for the element type of a [`crate::Format`].
#[macro_export]
macro_rules! with_real {
    ($format:expr, $real:ident => $body:expr) => {
        match $crate::Format::dtype($format) {
            $crate::DType::F16 => {
                type $real = $crate::f16;
                $body
            }
            $crate::DType::BF16 => {
                type $real = $crate::bf16;
                $body
            }
            $crate::DType::F32 => {
                type $real = f32;
                $body
            }
            _ => {
                type $real = f64;
                $body
            }
        }
    };
}

/// A Rust type that a [`Tensor`] can hold. It cannot be implemented for other types.
pub trait Element: sealed::Stored + Copy + Send + Sync + 'static {
    /// The matching element type.
    const DTYPE: DType;
}

mod sealed {
    use super::{Data, FromBytes, Immutable, IntoBytes, KnownLayout, Storage};

    /// It has the bounds that are no part of the public interface.
    pub trait Stored: Sized + FromBytes + IntoBytes + Immutable + KnownLayout {
        fn wrap(values: Storage<Self>) -> Data;
        fn view(data: &Data) -> Option<&[Self]>;
        fn take(data: Data) -> Option<Vec<Self>>;
    }
}

macro_rules! element {
    ($($rust:ty => $variant:ident),*) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$variant;
        }

        impl sealed::Stored for $rust {
            fn wrap(values: Storage<Self>) -> Data {
                Data::$variant(values)
            }

            fn view(data: &Data) -> Option<&[Self]> {
                match data {
                    Data::$variant(values) => Some(values),
                    _ => None,
                }
            }

            fn take(data: Data) -> Option<Vec<Self>> {
                match data {
                    Data::$variant(values) => Some(values.into_vec()),
                    _ => None,
                }
            }
        }
    )*};
}

element!(f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, i8 => I8, i32 => I32, i64 => I64);

/// A dense row-major tensor of any rank. Rank 0 holds one element.
///
/// ```
/// # use tileproof_tensor::{DType, Tensor};
/// let tensor = Tensor::new(&[2, 2], vec![1.0_f32, 2.0, 3.0, 4.0])?;
/// assert_eq!(tensor.dtype(), DType::F32);
/// assert_eq!(tensor.values::<f32>().unwrap()[2], 3.0);
/// # Ok::<(), tileproof_tensor::TensorError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// Its product is the length of `data`, and the product of its non-zero extents fits `isize`.
    shape: Vec<usize>,
    data: Data,
}

/// Why a tensor could not be made.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TensorError {
    /// The shape and the number of elements disagree.
    #[error("shape {} does not hold {elements} elements", Shape(shape))]
    #[non_exhaustive]
    ShapeMismatch {
        /// The shape asked for.
        shape: Vec<usize>,
        /// How many elements there are.
        elements: usize,
    },
    /// A conversion would change a value.
    #[error("element {index} is {value}, which {dtype} cannot hold exactly")]
    #[non_exhaustive]
    Inexact {
        /// The row-major position of the first such value.
        index: usize,
        /// The value, in decimal.
        value: String,
        /// The type asked for.
        dtype: DType,
    },
}

impl Tensor {
    /// Gives row-major `values` a shape.
    pub fn new<T: Element>(shape: &[usize], values: Vec<T>) -> Result<Self, TensorError> {
        Self::from(values).reshape(shape)
    }

    /// A flat tensor of elements that belong to another library.
    #[doc(hidden)]
    pub fn lent<T: Element>(values: impl Loan<T>) -> Self {
        Self { shape: vec![values.as_ref().len()], data: T::wrap(Storage::lent(values)) }
    }

    /// The elements in row-major order, if they have type `T`.
    pub fn into_values<T: Element>(self) -> Option<Vec<T>> {
        T::take(self.data)
    }

    /// The same elements under another shape.
    pub fn reshape(self, shape: &[usize]) -> Result<Self, TensorError> {
        if Shape(shape).elements() != Some(self.len()) {
            return Err(TensorError::ShapeMismatch { shape: shape.to_vec(), elements: self.len() });
        }
        Ok(Self { shape: shape.to_vec(), data: self.data })
    }

    /// The same values in another type. It is an error if any value would change.
    pub fn to_dtype(&self, dtype: DType) -> Result<Self, TensorError> {
        let data = match dtype {
            DType::F16 => Data::F16(self.convert(Self::real_at)?.into()),
            DType::BF16 => Data::BF16(self.convert(Self::real_at)?.into()),
            DType::F32 => Data::F32(self.convert(Self::real_at)?.into()),
            DType::F64 => Data::F64(self.convert(Self::real_at)?.into()),
            DType::I8 => Data::I8(self.convert(Self::integer_at)?.into()),
            DType::I32 => Data::I32(self.convert(Self::integer_at)?.into()),
            DType::I64 => Data::I64(self.convert(Self::integer_at)?.into()),
        };
        Ok(Self { shape: self.shape.clone(), data })
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        fn of<T: Element>(_: &[T]) -> DType {
            T::DTYPE
        }
        with_values!(&self.data, values => of(values))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        with_values!(&self.data, values => values.len())
    }

    /// Whether some dimension has extent zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in row-major order, if they have type `T`.
    pub fn values<T: Element>(&self) -> Option<&[T]> {
        T::view(&self.data)
    }

    /// The elements' bytes, in the host's byte order.
    pub fn as_bytes(&self) -> &[u8] {
        with_values!(&self.data, values => values[..].as_bytes())
    }

    /// The element at a row-major position. Exact, except for an `i64` beyond 2^53.
    ///
    /// # Panics
    /// If `index` is not below [`len`](Self::len).
    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        match &self.data {
            Data::F16(values) => values[index].widen(),
            Data::BF16(values) => values[index].widen(),
            Data::F32(values) => values[index].into(),
            Data::F64(values) => values[index],
            Data::I8(values) => values[index].into(),
            Data::I32(values) => values[index].into(),
            Data::I64(values) => values[index] as f64,
        }
    }

    fn convert<T: Element>(
        &self,
        at: fn(&Self, usize) -> Option<T>,
    ) -> Result<Vec<T>, TensorError> {
        let mut converted = Vec::with_capacity(self.len());
        for index in 0..self.len() {
            converted.push(at(self, index).ok_or_else(|| {
                let value = match &self.data {
                    Data::I64(values) => values[index].to_string(),
                    _ => format!("{:?}", self.get(index)),
                };
                TensorError::Inexact { index, value, dtype: T::DTYPE }
            })?);
        }
        Ok(converted)
    }

    fn real_at<T: Real>(&self, index: usize) -> Option<T> {
        let value = self.get(index);
        let widened_exactly = match &self.data {
            Data::I64(values) => value as i128 == i128::from(values[index]),
            _ => true,
        };
        (widened_exactly && T::FORMAT.holds(value)).then(|| T::from_rounded(value))
    }

    fn integer_at<T: TryFrom<i128>>(&self, index: usize) -> Option<T> {
        let integer = match &self.data {
            Data::I64(values) => values[index].into(),
            _ => Some(self.get(index)).filter(|value| value.fract() == 0.0)? as i128,
        };
        T::try_from(integer).ok()
    }
}

impl<T: Element> From<Vec<T>> for Tensor {
    /// A tensor of rank 1.
    fn from(values: Vec<T>) -> Self {
        Self { shape: vec![values.len()], data: T::wrap(values.into()) }
    }
}

/// A borrowed shape. It displays as `[2, 135, 45]`.
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a>(pub &'a [usize]);

impl Shape<'_> {
    /// The number of elements, or `None` if the non-zero extents multiply past `isize::MAX`.
    pub fn elements(self) -> Option<usize> {
        let mut extents = self.0.iter().filter(|&&extent| extent != 0);
        let product = extents.try_fold(1_usize, |product, &extent| product.checked_mul(extent))?;
        isize::try_from(product).ok()?;
        Some(if self.0.contains(&0) { 0 } else { product })
    }

    /// The index of the element at a row-major position. The shape must not be empty.
    pub fn unravel(self, mut position: usize) -> Vec<usize> {
        let mut index = vec![0; self.0.len()];
        for (coordinate, &extent) in index.iter_mut().zip(self.0).rev() {
            *coordinate = position % extent;
            position /= extent;
        }
        index
    }
}

impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_must_match_its_elements() {
        assert!(Tensor::new(&[], vec![1.0_f32]).is_ok());
        assert!(Tensor::new(&[3, 0], Vec::<f32>::new()).is_ok());
        assert!(Tensor::new(&[2, 2], vec![1.0_f32; 3]).is_err());
        assert!(Tensor::new(&[usize::MAX, 2, 0], Vec::<f32>::new()).is_err());
    }

    #[test]
    fn conversion_never_changes_a_value() {
        let counts = Tensor::from(vec![5.0_f64, 0.0, -7.0]).to_dtype(DType::I8).unwrap();
        assert_eq!(counts.values::<i8>(), Some(&[5, 0, -7][..]));
        for (tensor, dtype) in [
            (Tensor::from(vec![0.1_f64]), DType::F32),
            (Tensor::from(vec![0.5_f32]), DType::I32),
            (Tensor::from(vec![f32::INFINITY]), DType::I64),
            (Tensor::from(vec![128_i32]), DType::I8),
            (Tensor::from(vec![i64::MAX]), DType::F64),
            (Tensor::from(vec![65520.0_f32]), DType::F16),
        ] {
            assert!(tensor.to_dtype(dtype).is_err(), "{tensor:?} as {dtype}");
        }
    }
}
