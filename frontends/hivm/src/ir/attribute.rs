//! Attributes. They compare by structure, clone cheaply, and display as MLIR text.

use std::sync::Arc;

use super::{AffineMap, Float, Strided, Type};

/// A constant attached to an op or a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// A mark with no value.
    Unit,
    /// An integer, an index or a boolean.
    Integer {
        /// As [`IntegerType::wrap`](super::IntegerType::wrap) gives it, so `true` is 1.
        value: i64,
        /// Its type.
        ty: Type,
    },
    /// A float.
    Float(Float),
    /// A string.
    String(Arc<str>),
    /// `@name`, without the `@`.
    Symbol(Arc<str>),
    /// A type.
    Type(Type),
    /// `[a, b]`.
    Array(Arc<[Attribute]>),
    /// `array<i64: 1, 2>`.
    DenseArray(Arc<DenseArray>),
    /// `dense<[1, 2]> : tensor<2xi32>`.
    DenseElements(Arc<DenseElements>),
    /// `{a = 1}`.
    Dictionary(Arc<Dictionary>),
    /// `affine_map<...>`.
    Map(Arc<AffineMap>),
    /// `strided<...>`.
    Strided(Arc<Strided>),
    /// A dialect's enum, such as `#hivm.pipe<PIPE_V>`.
    Enum {
        /// Such as `hivm.pipe`.
        kind: Arc<str>,
        /// Such as `PIPE_V`. The flags of `arith` are sorted and joined with commas.
        case: Arc<str>,
    },
    /// Anything else.
    Opaque {
        /// Its text, without the type.
        text: Arc<str>,
        /// The type after its `:`.
        ty: Option<Type>,
    },
}

impl Attribute {
    /// The scalar of type `ty` that an entry of a dense attribute stands for.
    pub(crate) fn scalar(ty: &Type, word: i64) -> Self {
        match ty {
            Type::Float(ty) => Self::Float(Float { ty: *ty, bits: word as u64 }),
            _ => Self::Integer { value: word, ty: ty.clone() },
        }
    }

    /// `array<i64: ...>`.
    pub fn dims(words: Vec<i64>) -> Self {
        Self::DenseArray(Arc::new(DenseArray { element: Type::I64, words }))
    }

    /// A case of a dialect's enum, such as `PIPE_V` of `hivm.pipe`.
    pub fn case(kind: &str, case: &str) -> Self {
        Self::Enum { kind: kind.into(), case: case.into() }
    }

    /// The type of a constant.
    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Integer { ty, .. } => Some(ty.clone()),
            Self::Float(float) => Some(Type::Float(float.ty)),
            Self::DenseElements(dense) => Some(dense.ty.clone()),
            Self::Opaque { ty, .. } => ty.clone(),
            _ => None,
        }
    }

    /// An integer, an index or a boolean.
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Integer { value, .. } = self { Some(*value) } else { None }
    }

    /// An `i1`.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Integer { value, ty } if *ty == Type::I1 => Some(*value != 0),
            _ => None,
        }
    }

    /// A float.
    pub fn as_float(&self) -> Option<Float> {
        if let Self::Float(float) = self { Some(*float) } else { None }
    }

    /// A string, or the name in a symbol reference.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) | Self::Symbol(text) = self { Some(text) } else { None }
    }

    /// The case of a dialect's enum.
    pub fn as_case(&self) -> Option<&str> {
        if let Self::Enum { case, .. } = self { Some(case) } else { None }
    }

    /// The items of an array.
    pub fn as_array(&self) -> Option<&[Attribute]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// A dense array of integers.
    pub fn as_ints(&self) -> Option<&[i64]> {
        match self {
            Self::DenseArray(array) if array.element.as_integer().is_some() => Some(&array.words),
            _ => None,
        }
    }

    /// An array of arrays of integers.
    pub fn as_int_lists(&self) -> Option<Vec<Vec<i64>>> {
        let list = |list: &Self| list.as_array()?.iter().map(Self::as_int).collect();
        self.as_array()?.iter().map(list).collect()
    }

    /// A dictionary.
    pub fn as_dictionary(&self) -> Option<&Dictionary> {
        if let Self::Dictionary(dictionary) = self { Some(dictionary) } else { None }
    }

    /// An affine map.
    pub fn as_map(&self) -> Option<&AffineMap> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }
}

/// A flat list of integers or floats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DenseArray {
    pub(crate) element: Type,
    /// Wrapped integers, or the bits of floats.
    pub(crate) words: Vec<i64>,
}

impl DenseArray {
    /// Its items, each an [`Attribute::Integer`] or an [`Attribute::Float`].
    pub fn items(&self) -> impl ExactSizeIterator<Item = Attribute> {
        self.words.iter().map(|&word| Attribute::scalar(&self.element, word))
    }
}

/// A constant tensor or vector of integers or floats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DenseElements {
    /// Its shape is static.
    pub(crate) ty: Type,
    /// As in [`DenseArray`], row-major. There is one word exactly when all elements are equal.
    pub(crate) words: Vec<i64>,
}

impl DenseElements {
    /// The value of every element, if they are all equal.
    pub fn splat(&self) -> Option<Attribute> {
        self.get(0).filter(|_| self.words.len() == 1)
    }

    /// The element at a row-major position: an [`Attribute::Integer`] or an [`Attribute::Float`].
    pub fn get(&self, position: usize) -> Option<Attribute> {
        let inside = i64::try_from(position).ok()? < self.ty.shaped()?.element_count()?;
        let word = self.words.get(position).or(self.words.first()).filter(|_| inside)?;
        Some(Attribute::scalar(self.ty.element(), *word))
    }
}

/// Attributes by name, in sorted order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dictionary(Vec<(String, Attribute)>);

impl Dictionary {
    /// Fails with a name that occurs twice.
    pub(crate) fn new(mut entries: Vec<(String, Attribute)>) -> Result<Self, String> {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(pair[0].0.clone()),
            None => Ok(Self(entries)),
        }
    }

    /// The attribute with this name.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        let position = self.0.binary_search_by(|(key, _)| key.as_str().cmp(name)).ok()?;
        Some(&self.0[position].1)
    }

    /// Adds, changes or removes an entry.
    pub fn set(&mut self, name: &str, value: Option<Attribute>) {
        self.0.retain(|(key, _)| key != name);
        let position = self.0.partition_point(|(key, _)| key.as_str() < name);
        self.0.splice(position..position, value.map(|value| (name.to_owned(), value)));
    }

    /// Its entries.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Attribute)> + Clone {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Whether it has no entry.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
