//! The elements of one operand, as plain bytes with a mark for each.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use tileproof_tensor::simd::Simd;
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

    /// From their bytes.
    pub fn known(ty: ElementType, bytes: Vec<u8>) -> Self {
        Self::with_marks(ty, bytes, smallvec![Mark::KNOWN])
    }

    /// The same. `marks` has one for each element, or one for all.
    pub(super) fn with_marks(ty: ElementType, bytes: Vec<u8>, marks: Marks) -> Self {
        Self { size: ty.size(), bytes: bytes.into(), marks: for_each_byte(marks, ty.size()) }
    }

    /// The bytes of the first `len`, as elements of this type.
    pub fn dense(&self, ty: ElementType, len: usize) -> Cow<'_, [u8]> {
        if self.has_one_value() {
            self.get(0).bits.to_le_bytes()[..ty.size()].repeat(len).into()
        } else if self.size == ty.size() {
            self.bytes[..len * self.size].into()
        } else {
            Self::collect(ty, self.iter(len)).bytes.into_vec().into()
        }
    }

    /// Rows of `columns` elements that were `from` apart, and are now `to` apart with zeros between.
    pub(super) fn with_pitch(
        &self,
        ty: ElementType,
        rows: usize,
        columns: usize,
        [from, to]: [usize; 2],
    ) -> Self {
        fn moved<T: Copy + Default>(all: &[T], run: usize, [from, to]: [usize; 2]) -> Vec<T> {
            let mut moved = vec![T::default(); all.len() / from * to];
            let pairs = moved.chunks_exact_mut(to).zip(all.chunks_exact(from));
            pairs.for_each(|(new, old)| new[..run].copy_from_slice(&old[..run]));
            moved
        }
        let size = ty.size();
        let pitches = [from * size, to * size];
        let marks = match self.common_mark() {
            Some(mark) if mark == Mark::KNOWN || to == columns => smallvec![mark],
            Some(mark) => moved(&vec![mark; rows * pitches[0]], columns * size, pitches).into(),
            None => moved(&self.marks, columns * size, pitches).into(),
        };
        Self {
            size,
            bytes: moved(&self.dense(ty, rows * from), columns * size, pitches).into(),
            marks,
        }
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
        Self::with_marks(ty, bytes, marks)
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

    /// The worst mark of each `run` elements, `len` times over.
    pub(super) fn worst_of_each(&self, len: usize, run: usize) -> Vec<Mark> {
        let marks = &self.marks[..self.marks.len().min(len * run * self.size)];
        match (self.common_mark(), run * self.size) {
            (Some(mark), _) => vec![mark; len],
            (None, 2) => map_all(marks.as_chunks::<2>().0, |cell| worst(&cell)),
            (None, 4) => map_all(marks.as_chunks::<4>().0, |cell| worst(&cell)),
            (None, bytes) => marks.chunks_exact(bytes).map(worst).collect(),
        }
    }

    /// Each run of bytes that have one mark, and are not known, among the first `bytes`.
    pub fn runs_not_known(&self, bytes: usize) -> Vec<(Range<usize>, Mark)> {
        let mut start = 0;
        let runs = self.marks.chunk_by(Mark::eq).map(|run| {
            let len = if self.common_mark().is_some() { bytes } else { run.len() };
            start += len;
            (start - len..start, run[0])
        });
        runs.filter(|&(_, mark)| mark != Mark::KNOWN).collect()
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

    /// The first `len`, as numbers of this type. `T` must hold them.
    pub(super) fn values<T: Real>(&self, ty: ElementType, len: usize) -> Vec<T> {
        if self.has_one_value() {
            return vec![T::from_rounded(ty.value(self.get(0).bits)); len];
        }
        let bytes = &self.bytes[..];
        match (self.size == ty.size()).then(|| ty.dtype()) {
            Some(DType::F16) => decode(bytes, |cell| f16::from_le_bytes(cell).widen()),
            Some(DType::BF16) => decode(bytes, |cell| bf16::from_le_bytes(cell).widen()),
            Some(DType::F32) => decode(bytes, |cell| f32::from_le_bytes(cell).into()),
            Some(DType::I32) if self.size == 4 => {
                decode(bytes, |cell| i32::from_le_bytes(cell).into())
            }
            Some(DType::I8) => decode(bytes, |cell| i8::from_le_bytes(cell).into()),
            _ => self.iter(len).map(|element| T::from_rounded(ty.value(element.bits))).collect(),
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
    match size {
        1 => marks,
        2 => map_all(&marks, |mark| [mark; 2]).into_flattened().into(),
        4 => map_all(&marks, |mark| [mark; 4]).into_flattened().into(),
        _ => map_all(&marks, |mark| [mark; 8]).into_flattened().into(),
    }
}

fn decode<T: Real, const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f64) -> Vec<T> {
    map_all(
        bytes.as_chunks().0,
        #[inline(always)]
        |cell| T::from_rounded(read(cell)),
    )
}

fn encode<const N: usize>(values: &[f64], write: impl Fn(f64) -> [u8; N]) -> Vec<u8> {
    map_all(values, write).into_flattened()
}

/// A loop that is compiled for the widest instructions there are.
#[inline(always)]
pub(super) fn map_all<S: Copy, T: Copy>(values: &[S], function: impl Fn(S) -> T) -> Vec<T> {
    let Some(&first) = values.first() else { return Vec::new() };
    let mut results = vec![function(first); values.len()];
    Simd::default().run(
        #[inline(always)]
        || {
            for (result, &value) in results.iter_mut().zip(values) {
                *result = function(value);
            }
        },
    );
    results
}

/// The same for pairs.
#[inline(always)]
pub(super) fn zip_all<S: Copy, T: Copy + Default>(
    a: &[S],
    b: &[S],
    function: impl Fn(S, S) -> T,
) -> Vec<T> {
    let mut results = vec![T::default(); a.len()];
    Simd::default().run(
        #[inline(always)]
        || {
            for ((result, &a), &b) in results.iter_mut().zip(a).zip(b) {
                *result = function(a, b);
            }
        },
    );
    results
}

/// Every NaN is stored as one pattern.
#[inline(always)]
pub(super) fn canonical<T: Real>(value: f64) -> T {
    if value.is_nan() { T::nan() } else { T::nearest(value) }
}
