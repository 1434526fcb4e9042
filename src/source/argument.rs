//! The arguments of a call, as Rust has them.

use tileproof_native::{Buffer, Number, Value};
use zerocopy::IntoBytes;

use crate::{DType, Element};

/// One argument. A number is converted to the type of its parameter, if that can hold it.
pub struct Argument<'a>(Kind<'a>);

enum Kind<'a> {
    Plain(Value),
    Device { element: DType, buffer: Buffer, back: Option<&'a mut [u8]> },
    Members(Vec<Argument<'a>>),
    Elements(Vec<Argument<'a>>),
    Fields(Option<String>, Vec<(String, Argument<'a>)>),
    Tensors(Vec<(Argument<'a>, Vec<u64>)>),
}

/// The buffers of one call, each with where it is read back to.
pub(super) type Buffers<'a> = Vec<(Buffer, Option<&'a mut [u8]>)>;

impl<'a> Argument<'a> {
    fn device<T: Element>(buffer: Buffer, back: Option<&'a mut [T]>) -> Self {
        Self(Kind::Device { element: T::DTYPE, buffer, back: back.map(IntoBytes::as_mut_bytes) })
    }

    /// A buffer of the device's with these elements.
    pub fn input<T: Element>(elements: &[T]) -> Self {
        Self::device::<T>(Buffer::Filled(elements.as_bytes().to_vec()), None)
    }

    /// The same, and it is read back after the call.
    pub fn in_out<T: Element>(elements: &'a mut [T]) -> Self {
        Self::device(Buffer::Filled(elements.as_bytes().to_vec()), Some(elements))
    }

    /// One that starts uninitialised, and is read back.
    pub fn output<T: Element>(elements: &'a mut [T]) -> Self {
        Self::device(Buffer::Output(size_of_val(elements)), Some(elements))
    }

    /// One of so many bytes that starts uninitialised, and is not read back.
    pub fn workspace(bytes: usize) -> Self {
        Self::device::<i8>(Buffer::Workspace(bytes), None)
    }

    /// For a pointer, what it finds in the host's memory. For a struct, its bytes.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Kind::Plain(Value::Bytes(bytes.to_vec())))
    }

    /// An enumerator, by its name.
    pub fn enumerator(name: &str) -> Self {
        Self(Kind::Plain(Value::Name(name.to_owned())))
    }

    /// A struct, by its members in order.
    pub fn members(members: impl IntoIterator<Item = Self>) -> Self {
        Self(Kind::Members(members.into_iter().collect()))
    }

    /// A struct, by the names of its fields. The rest are zeros. For a pointer, such as an operator's `tiling`, it is
    /// put in the device's memory, and it is the struct that has these fields.
    pub fn fields<'n>(fields: impl IntoIterator<Item = (&'n str, Self)>) -> Self {
        Self(Kind::Fields(None, named(fields)))
    }

    /// The same with the struct's name, for when several have these fields.
    pub fn fields_of<'n>(name: &str, fields: impl IntoIterator<Item = (&'n str, Self)>) -> Self {
        Self(Kind::Fields(Some(name.to_owned()), named(fields)))
    }

    /// An array in a struct, by its first elements. The rest are zeros.
    pub fn elements(elements: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self(Kind::Elements(elements.into_iter().map(Into::into).collect()))
    }

    /// A list of buffers, each with its shape, as Ascend C's `ListTensorDesc` reads it.
    pub fn tensors<'s>(tensors: impl IntoIterator<Item = (Self, &'s [u64])>) -> Self {
        Self(Kind::Tensors(tensors.into_iter().map(|(own, shape)| (own, shape.to_vec())).collect()))
    }

    pub(super) fn into_value(self, buffers: &mut Buffers<'a>) -> Value {
        match self.0 {
            Kind::Plain(value) => value,
            Kind::Device { element, buffer, back } => {
                buffers.push((buffer, back));
                Value::Device {
                    buffer: buffers.len() - 1,
                    offset: 0,
                    element: Some(element.into()),
                }
            }
            Kind::Members(members) => Value::Members(
                members.into_iter().map(|member| member.into_value(buffers)).collect(),
            ),
            Kind::Elements(elements) => Value::Elements(
                elements.into_iter().map(|element| element.into_value(buffers)).collect(),
            ),
            Kind::Fields(of, fields) => {
                let fields = fields.into_iter().map(|(name, own)| (name, own.into_value(buffers)));
                Value::Fields { of, fields: fields.collect() }
            }
            Kind::Tensors(tensors) => Value::Tensors(
                tensors.into_iter().map(|(own, shape)| (own.into_value(buffers), shape)).collect(),
            ),
        }
    }
}

fn named<'n, T>(fields: impl IntoIterator<Item = (&'n str, T)>) -> Vec<(String, T)> {
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl From<Number> for Argument<'_> {
    fn from(number: Number) -> Self {
        Self(Kind::Plain(Value::Number(number)))
    }
}

macro_rules! from_numbers {
    ($variant:ident: $($number:ty),*) => {$(
        impl From<$number> for Argument<'_> {
            fn from(number: $number) -> Self {
                Number::$variant(number as _).into()
            }
        }
    )*};
}
from_numbers!(Int: bool, i32, u32, i64, u64, usize);
from_numbers!(Float: f32, f64);
