//! Elements as raw bits, their types, and what is known of each.

use tileproof_tensor::{DType, Format, Real, Tensor, bf16, f16, with_real};

/// The type of an element in a device's memory. Its bits are kept zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ElementType {
    /// Of 1, 8, 16, 32 or 64 bits. Elements of one bit are packed, as in a mask.
    Int {
        width: u32,
        is_unsigned: bool,
    },
    Float(Format),
}

impl From<DType> for ElementType {
    #[inline]
    fn from(dtype: DType) -> Self {
        let integer = Self::Int { width: 8 * dtype.size() as u32, is_unsigned: false };
        dtype.format().map_or(integer, Self::Float)
    }
}

impl ElementType {
    /// A bit of a mask.
    pub const BOOL: Self = Self::Int { width: 1, is_unsigned: true };
    /// A signed byte.
    pub const BYTE: Self = Self::Int { width: 8, is_unsigned: false };

    /// In bits.
    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Int { width, .. } => width,
            Self::Float(format) => 8 * format.dtype().size() as u32,
        }
    }

    /// The whole bytes that hold one element.
    #[inline]
    pub fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// The element whose every bit is set.
    #[inline]
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// `None` for an integer.
    #[inline]
    pub fn format(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    /// The same bits, read with this sign. A float is unchanged.
    #[must_use]
    pub fn with_sign(self, is_unsigned: bool) -> Self {
        if let Self::Int { width, .. } = self { Self::Int { width, is_unsigned } } else { self }
    }

    /// The integer that these bits stand for.
    #[inline]
    pub fn int(self, bits: u64) -> i128 {
        let spare = 64 - self.width();
        match self {
            Self::Int { is_unsigned: true, .. } => bits.into(),
            _ => ((bits << spare) as i64 >> spare).into(),
        }
    }

    /// Exact, but for an integer beyond 2^53.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self.format().map(Format::dtype) {
            Some(DType::F16) => f16::from_bits(bits as u16).widen(),
            Some(DType::BF16) => bf16::from_bits(bits as u16).widen(),
            Some(DType::F32) => f32::from_bits(bits as u32).into(),
            Some(_) => f64::from_bits(bits),
            None if self.width() < 64 => self.int(bits) as i64 as f64,
            None => self.int(bits) as f64,
        }
    }

    /// The low bits of an integer.
    #[inline]
    pub fn wrapped(self, value: i128) -> u64 {
        value as u64 & self.ones()
    }

    /// The bits of the nearest integer that it holds.
    pub fn saturated(self, value: i128) -> u64 {
        let least = self.int(1 << (self.width() - 1)).min(0);
        self.wrapped(value.clamp(least, least + i128::from(self.ones())))
    }

    /// A float rounds to nearest, and an integer wraps. Every NaN is one pattern, on every host.
    #[inline]
    pub fn nearest(self, value: f64) -> u64 {
        match self {
            Self::Float(format) if value.is_nan() => format.bits(f64::NAN),
            Self::Float(format) => format.bits(format.round(value)),
            Self::Int { .. } => self.wrapped(value as i128),
        }
    }

    /// The bits of an integer, if they hold it under either sign.
    pub fn holding(self, value: i128) -> Option<u64> {
        let range = -(1 << (self.width() - 1))..=self.ones().into();
        range.contains(&value).then(|| self.wrapped(value))
    }

    /// The narrowest type of a tensor that holds every element.
    pub fn dtype(self) -> DType {
        match self {
            Self::Float(format) => format.dtype(),
            Self::BOOL | Self::BYTE => DType::I8,
            Self::Int { width: ..32, .. } => DType::I32,
            Self::Int { width: 32, is_unsigned: false } => DType::I32,
            Self::Int { .. } => DType::I64,
        }
    }

    /// A flat tensor of [`dtype`](Self::dtype).
    pub fn tensor(self, bits: impl Iterator<Item = u64>) -> Tensor {
        match (self.format(), self.dtype()) {
            (Some(format), _) => with_real!(format, T => {
                bits.map(|bits| T::from_rounded(self.value(bits))).collect::<Vec<_>>().into()
            }),
            (None, DType::I8) => bits.map(|bits| self.int(bits) as i8).collect::<Vec<_>>().into(),
            (None, DType::I32) => bits.map(|bits| self.int(bits) as i32).collect::<Vec<_>>().into(),
            (None, _) => bits.map(|bits| self.int(bits) as i64).collect::<Vec<_>>().into(),
        }
    }

    /// The shortest text that reads back as these bits.
    pub fn spell(self, bits: u64) -> String {
        match self.format() {
            Some(Format::F64) => format!("{:?}", self.value(bits)),
            Some(_) => format!("{:?}", self.value(bits) as f32),
            None => self.int(bits).to_string(),
        }
    }
}

/// What is known of a value, in order of severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    /// Its bits are right.
    Known,
    /// It is some proper value.
    Unknown,
    /// It is poison if a select on unknown data goes one way.
    Doubtful,
    /// It comes from memory that nothing wrote, or has no defined value.
    Poison,
}

/// A [`State`] in the top two bits, and the number of its cause below. So the worse of two is the larger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark(u16);

impl Mark {
    /// The only mark with no cause.
    pub const KNOWN: Self = Self(0);
    /// Causes are numbered below this.
    pub const CAUSES: usize = 1 << 14;

    /// `state` must not be `Known`.
    #[inline]
    pub const fn new(state: State, cause: usize) -> Self {
        Self((state as usize * Self::CAUSES + cause) as u16)
    }

    /// What is known of its value.
    #[inline]
    pub fn state(self) -> State {
        [State::Known, State::Unknown, State::Doubtful, State::Poison]
            [usize::from(self.0) / Self::CAUSES]
    }

    /// The number of its cause.
    #[inline]
    pub fn cause(self) -> usize {
        usize::from(self.0) % Self::CAUSES
    }

    /// Whether its value is poison, at least for some data.
    #[inline]
    pub fn may_be_poison(self) -> bool {
        self.state() >= State::Doubtful
    }
}

/// One element. Under poison its bits are whatever the device would have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Element {
    pub bits: u64,
    pub mark: Mark,
}

impl Element {
    /// Zero in every type.
    pub const ZERO: Self = Self::known(0);

    /// An element whose bits are right.
    #[inline]
    pub const fn known(bits: u64) -> Self {
        Self { bits, mark: Mark::KNOWN }
    }

    /// Whether its bits are right.
    #[inline]
    pub fn is_known(self) -> bool {
        self.mark == Mark::KNOWN
    }
}

/// A value of a front end's scalar code.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Scalar {
    /// If it is not known, its bits are a hash of how it was computed.
    pub element: Element,
    /// It depends on no more than this many of its core's first scalar loads.
    pub loads: u32,
}

impl Scalar {
    /// One that depends on no load.
    pub const fn known(bits: u64) -> Self {
        Self { element: Element::known(bits), loads: 0 }
    }
}
