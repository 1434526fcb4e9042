//! The elements of one operand, as plain bytes with a mark for each.

use smallvec::{SmallVec, smallvec};
use tileproof_tensor::{DType, Format, Real, bf16, f16};

use crate::program::{Element, ElementType, Mark};

/// A list of marks. If it has only one, that stands for all.
pub(super) type Marks = SmallVec<[Mark; 4]>;

/// A list of elements. Its length is that of the view that it is read from, or written to.
#[derive(Clone, Debug)]
pub struct Elements {
    /// The bytes of each. A bit of a mask has a byte of its own.
    pub(super) size: usize,
    /// Little-endian. If they are those of one element, it stands for all.
    pub(super) bytes: SmallVec<[u8; 8]>,
    /// For each byte, so that a copy in a wider type spreads no poison.
    pub(super) marks: Marks,
}

impl From<Element> for Elements {
    fn from(element: Element) -> Self {
        Self { size: 8, bytes: element.bits.to_le_bytes().into(), marks: smallvec![element.mark] }
    }
}

impl Elements {
    /// Of this type.
    pub fn collect(ty: ElementType, elements: impl IntoIterator<Item = Element>) -> Self {
        let size = ty.size();
        let elements = elements.into_iter();
        let mut bytes = Vec::with_capacity(elements.size_hint().0 * size + 8);
        let mut marks = Marks::new();
        for (index, Element { bits, mark }) in elements.enumerate() {
            bytes.extend_from_slice(&bits.to_le_bytes());
            bytes.truncate((index + 1) * size);
            match marks[..] {
                [] => marks.push(mark),
                [common] if common == mark => {}
                _ => {
                    let last = marks[marks.len() - 1];
                    marks.resize(index * size, last);
                    marks.resize((index + 1) * size, mark);
                }
            }
        }
        marks.resize(marks.len().max(1), Mark::KNOWN);
        Self { size, bytes: bytes.into(), marks }
    }

    /// Elements whose bits do not matter. `marks` has one for each element, or one for all.
    pub(super) fn without_bits(ty: ElementType, marks: Marks) -> Self {
        let size = ty.size();
        Self { size, bytes: smallvec![0; size], marks: for_each_byte(marks, size) }
    }

    /// The nearest elements to some values. Integers must be whole. `marks` is as above.
    pub(super) fn nearest(ty: ElementType, values: &[f64], marks: Marks) -> Self {
        let bytes = match ty.format().map(Format::dtype) {
            Some(DType::F16) => encode(values, |x| canonical::<f16>(x).to_le_bytes()),
            Some(DType::BF16) => encode(values, |x| canonical::<bf16>(x).to_le_bytes()),
            Some(DType::F32) => encode(values, |x| canonical::<f32>(x).to_le_bytes()),
            None if ty.size() == 1 => encode(values, |x| [x as i64 as u8]),
            None if ty.size() == 2 => encode(values, |x| (x as i64 as u16).to_le_bytes()),
            None if ty.size() == 4 => encode(values, |x| (x as i64 as u32).to_le_bytes()),
            _ => encode(values, |x| ty.nearest(x).to_le_bytes()),
        };
        Self { size: ty.size(), bytes: bytes.into(), marks: for_each_byte(marks, ty.size()) }
    }

    /// The element at a position.
    #[inline]
    pub fn get(&self, index: usize) -> Element {
        let start = if self.has_one_value() { 0 } else { index * self.size };
        let bytes = &self.bytes[start..];
        let bits = match self.size {
            1 => bytes[0].into(),
            2 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            4 => bytes.first_chunk().map_or(0, |&cell| u32::from_le_bytes(cell).into()),
            _ => bytes.first_chunk().map_or(0, |&cell| u64::from_le_bytes(cell)),
        };
        Element { bits, mark: self.worst(index, 1) }
    }

    /// The first `len`.
    pub fn iter(&self, len: usize) -> impl ExactSizeIterator<Item = Element> + Clone {
        (0..len).map(|index| self.get(index))
    }

    /// The worst mark of `len` elements from `start`.
    #[inline]
    pub fn worst(&self, start: usize, len: usize) -> Mark {
        match self.common_mark() {
            Some(mark) => mark,
            None => worst(&self.marks[start * self.size..][..len * self.size]),
        }
    }

    /// The worst mark of all.
    pub fn worst_of_all(&self) -> Mark {
        worst(&self.marks)
    }

    #[inline]
    pub(super) fn has_one_value(&self) -> bool {
        self.bytes.len() == self.size
    }

    #[inline]
    pub(super) fn common_mark(&self) -> Option<Mark> {
        if let [mark] = self.marks[..] { Some(mark) } else { None }
    }

    /// The first `len`, as numbers of this type.
    pub(super) fn values(&self, ty: ElementType, len: usize) -> Vec<f64> {
        if self.has_one_value() {
            return vec![ty.value(self.get(0).bits); len];
        }
        let bytes = &self.bytes[..];
        match (self.size == ty.size()).then(|| ty.dtype()) {
            Some(DType::F16) => decode(bytes, |cell| f16::from_le_bytes(cell).widen()),
            Some(DType::BF16) => decode(bytes, |cell| bf16::from_le_bytes(cell).widen()),
            Some(DType::F32) => decode(bytes, |cell| f32::from_le_bytes(cell).into()),
            Some(DType::I32) if self.size == 4 => {
                decode(bytes, |cell| i32::from_le_bytes(cell).into())
            }
            _ => self.iter(len).map(|element| ty.value(element.bits)).collect(),
        }
    }
}

#[inline]
pub(super) fn worst(marks: &[Mark]) -> Mark {
    marks.iter().fold(Mark::KNOWN, |worst, &mark| worst.max(mark))
}

fn for_each_byte(marks: Marks, size: usize) -> Marks {
    if marks.iter().all(|&mark| mark == marks[0]) {
        return smallvec![marks.first().copied().unwrap_or_default()];
    }
    let mut bytes = vec![Mark::KNOWN; marks.len() * size];
    bytes.chunks_exact_mut(size).zip(marks).for_each(|(cell, mark)| cell.fill(mark));
    bytes.into()
}

fn decode<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f64) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&cell| read(cell)).collect()
}

fn encode<const N: usize>(values: &[f64], write: impl Fn(f64) -> [u8; N]) -> Vec<u8> {
    values.iter().map(|&value| write(value)).collect::<Vec<_>>().into_flattened()
}

/// Every NaN is stored as one pattern.
#[inline(always)]
fn canonical<T: Real>(value: f64) -> T {
    if value.is_nan() { T::nan() } else { T::nearest(value) }
}
