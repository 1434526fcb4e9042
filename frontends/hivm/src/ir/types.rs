//! Types. They compare by structure, clone cheaply, and display as MLIR text.

use std::sync::Arc;

use super::{Attribute, FloatType, IntegerType, Signedness};

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// `i32`, `si8`, `ui16` and the like.
    Integer(IntegerType),
    /// `f16`, `bf16`, `f32` or `f64`.
    Float(FloatType),
    /// `index`, which has 64 bits.
    Index,
    /// A ranked tensor.
    Tensor(Arc<Shaped>),
    /// A ranked memref.
    MemRef(Arc<Shaped>),
    /// A vector of fixed size.
    Vector(Arc<Shaped>),
    /// A function.
    Function(Arc<FunctionType>),
    /// Any other type, as text.
    Opaque(Arc<str>),
    /// The type of an opaque op's result that no known op uses.
    Unknown,
}

impl Type {
    /// `i1`.
    pub const I1: Self = Self::signless(1);
    /// `i32`.
    pub const I32: Self = Self::signless(32);
    /// `i64`.
    pub const I64: Self = Self::signless(64);

    /// The signless integer type of 1 to 64 bits.
    pub const fn signless(width: u32) -> Self {
        Self::Integer(IntegerType { width, signedness: Signedness::Signless })
    }

    /// The shape and element type of a tensor, memref or vector.
    pub fn shaped(&self) -> Option<&Shaped> {
        match self {
            Self::Tensor(shaped) | Self::MemRef(shaped) | Self::Vector(shaped) => Some(shaped),
            _ => None,
        }
    }

    /// The element type of a shaped type, or else the type itself.
    pub fn element(&self) -> &Type {
        self.shaped().map_or(self, |shaped| &shaped.element)
    }

    /// An integer type itself, or `i64` for `index`.
    pub fn as_integer(&self) -> Option<IntegerType> {
        match self {
            Self::Integer(integer) => Some(*integer),
            Self::Index => Self::I64.as_integer(),
            _ => None,
        }
    }

    /// The bits in an integer, an index or a float.
    pub fn width(&self) -> Option<u32> {
        match self {
            Self::Float(float) => Some(float.width()),
            _ => self.as_integer().map(|integer| integer.width),
        }
    }
}

/// The parts of a tensor, memref or vector type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shaped {
    /// Each size, or `None` for `?`. No size is negative.
    pub shape: Vec<Option<i64>>,
    /// The type of an element.
    pub element: Type,
    /// A memref's strided layout or affine map. `None` is row-major.
    pub layout: Option<Attribute>,
    /// A memref's memory space, or a tensor's encoding.
    pub space: Option<Attribute>,
}

impl Shaped {
    /// A shape with no layout and no memory space.
    pub fn new(shape: Vec<Option<i64>>, element: Type) -> Self {
        Self { shape, element, layout: None, space: None }
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements, unless a size is dynamic or the product overflows.
    pub fn element_count(&self) -> Option<i64> {
        self.shape.iter().try_fold(1_i64, |count, size| count.checked_mul((*size)?))
    }

    /// The HIVM address space: `gm`, `ub`, `cbuf`, `cc` and so on.
    pub fn address_space(&self) -> Option<&str> {
        match self.space.as_ref()? {
            Attribute::Enum { kind, case } if &**kind == "hivm.address_space" => Some(case),
            _ => None,
        }
    }

    /// The layout as strides, unless it is an affine map.
    pub fn strided(&self) -> Option<Strided> {
        match &self.layout {
            Some(Attribute::Strided(strided)) => Some(Strided::clone(strided)),
            Some(_) => None,
            None => {
                let mut strides = vec![None; self.rank()];
                let mut next = Some(1_i64);
                for (stride, size) in strides.iter_mut().zip(&self.shape).rev() {
                    *stride = next;
                    next = next.zip(*size).and_then(|(next, size)| next.checked_mul(size));
                }
                Some(Strided { offset: Some(0), strides })
            }
        }
    }
}

/// A layout in elements, where `None` is `?`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    /// The position of the first element.
    pub offset: Option<i64>,
    /// One stride for each dimension.
    pub strides: Vec<Option<i64>>,
}

/// What a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The types of its arguments.
    pub inputs: Vec<Type>,
    /// The types of its results.
    pub results: Vec<Type>,
}
