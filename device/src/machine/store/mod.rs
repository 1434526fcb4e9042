//! One memory: its bytes, and a mark for each.
//!
//! Buffers may share addresses, but not contents. A byte that was last written through one buffer keeps its
//! value when it is read through another, and has that one's mark for unwritten bytes.

mod bits;
mod paged;
mod strided;
mod transpose;
mod values;
mod zeros;

use std::collections::HashMap;
use std::ops::Range;

use smallvec::smallvec;

use self::paged::Paged;
use self::strided::Strided;
use self::values::Values;
pub use self::values::{Generator, Initial};
use super::elements::{Elements, Marks, worst};
use crate::program::{Allocation, Mark, State, View};

/// Nothing has written the byte through the buffer in question.
const UNWRITTEN: Mark = Mark::new(State::Poison, Mark::CAUSES - 1);
/// The bits of the byte have different marks.
const BY_BIT: Mark = Mark::new(State::Poison, Mark::CAUSES - 2);

/// Which elements have bits that are worth computing and keeping.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// Those of poison, which an execution on data shows.
    pub poison: bool,
}

impl Wanted {
    #[inline]
    pub fn has_bits(self, mark: Mark) -> bool {
        mark == Mark::KNOWN || self.poison && mark.state() == State::Poison
    }

    #[inline]
    pub fn any_has_bits(self, marks: &[Mark]) -> bool {
        marks.iter().any(|&mark| self.has_bits(mark))
    }
}

pub struct Store {
    values: Values,
    marks: Paged<Mark>,
    /// For the bytes that are marked [`BY_BIT`].
    bit_marks: HashMap<usize, [Mark; 8]>,
    /// The [`Allocation::writer`] of each byte, if several buffers lie here.
    writers: Option<Paged<u32>>,
}

impl Store {
    /// That of one buffer.
    pub fn new(initial: Initial, bytes: Option<usize>) -> Self {
        let values = Values::new(initial, bytes);
        Self { values, marks: Paged::new(UNWRITTEN), bit_marks: HashMap::new(), writers: None }
    }

    /// That of any buffers.
    pub fn shared() -> Self {
        Self { writers: Some(Paged::new(0)), ..Self::new(Initial::Garbage, None) }
    }

    /// The bytes of the host's that it takes.
    #[inline]
    pub fn held(&self) -> usize {
        self.values.held() + self.marks.held() + self.writers.as_ref().map_or(0, Paged::held)
    }

    /// All the bytes of a buffer of known size, whatever their marks. Empty if there is no room for them.
    pub fn bytes(&mut self, buffer: &Allocation) -> &mut [u8] {
        let bytes = buffer.start..buffer.start + buffer.bytes.unwrap_or(0);
        if self.values.prepare(bytes.end..bytes.end) {
            self.values.bytes.expect_use();
        }
        if self.values.prepare(bytes.clone()) { &mut self.values.bytes[bytes] } else { &mut [] }
    }

    /// What it holds before it is written.
    pub fn initial(&self) -> &Initial {
        &self.values.initial
    }

    /// Copies what was written to a buffer that has it alone. Returns the mark of a byte that is not known, if any.
    pub fn save(&self, to: &mut [u8]) -> Option<Mark> {
        let mut marks = Vec::new();
        let len = to.len();
        for page in self.marks.changed_pages().take_while(|page| page.start < len) {
            let bytes = page.start..page.end.min(len);
            if self.marks.is_all(bytes.clone(), Mark::KNOWN) {
                // If the host had no room for them, the launch is past its limit.
                let values = self.values.bytes.get(bytes.clone()).unwrap_or_default();
                to[bytes][..values.len()].copy_from_slice(values);
                continue;
            }
            marks.clear();
            self.marks.read(bytes.clone(), &mut marks);
            for (address, &mark) in bytes.zip(&marks).filter(|(_, mark)| **mark != UNWRITTEN) {
                let of_bits = if mark == BY_BIT { self.bit_marks[&address] } else { [mark; 8] };
                if let Some(unknown) =
                    of_bits.into_iter().find(|mark| mark.state() == State::Unknown)
                {
                    return Some(unknown);
                }
                to[address] = self.values.bytes.get(address).copied().unwrap_or_default();
            }
        }
        None
    }

    /// Ranges of a buffer that hold all of its written bytes, and few others.
    pub fn written(&self, buffer: &Allocation) -> impl Iterator<Item = Range<usize>> {
        let own = |address: usize| {
            address.saturating_sub(buffer.start).min(buffer.bytes.unwrap_or(usize::MAX))
        };
        let pages = self.marks.changed_pages().map(move |page| own(page.start)..own(page.end));
        pages.filter(|bytes| !bytes.is_empty())
    }

    /// Whether a range of a buffer may hold poison that was written through it.
    pub fn may_hold_poison(&self, buffer: &Allocation, bytes: &Range<usize>) -> bool {
        let bytes = buffer.start + bytes.start..buffer.start + bytes.end;
        let first = self.marks.get(bytes.start);
        first.may_be_poison() || !self.marks.is_all(bytes, first)
    }

    /// The view must not be empty. Bytes that were not written through its buffer have the mark `unwritten`, and
    /// elements that lie outside that buffer have the mark `outside`.
    #[inline]
    pub fn read(
        &mut self,
        view: &View,
        unwritten: Mark,
        outside: Mark,
        wanted: Wanted,
    ) -> Elements {
        if let Some(bits) = self.read_packed(view, unwritten, wanted) {
            return bits;
        } else if view.ty.width() == 1 || !view.is_inside() {
            return self.read_each(view, unwritten, outside);
        }
        let size = view.ty.size();
        let strided = Strided::in_order(view);
        let marks = match self.common_mark(&view.buffer, &strided.in_any_order(view)) {
            Some(UNWRITTEN) => smallvec![unwritten],
            Some(mark) => smallvec![mark],
            None => self.each_mark(view, &strided, unwritten),
        };
        let bytes = match wanted.any_has_bits(&marks) {
            true => self.values.gather(&strided, view.len() * size).into(),
            false => smallvec![0; size],
        };
        Elements { size, bytes, marks }
    }

    /// The view must not be empty. Elements that lie outside its buffer are dropped.
    #[inline]
    pub fn write(&mut self, view: &View, elements: &Elements, wanted: Wanted) {
        let size = view.ty.size();
        let is_one = elements.has_one_value() && elements.common_mark().is_some();
        if let Some((bytes, packed)) = bits::packed(view, elements) {
            return self.write(&bytes, &packed, wanted);
        } else if view.ty.width() == 1 || !view.is_inside() || elements.size != size && !is_one {
            return self.write_each(view, elements);
        }
        let strided = Strided::in_order(view);
        let bytes = strided.in_any_order(view);
        match wanted.any_has_bits(&elements.marks) {
            false => {}
            true if elements.has_one_value() => {
                self.values.fill(&bytes, &elements.get(0).bits.to_le_bytes()[..size]);
            }
            true => self.values.scatter(&strided, &elements.bytes),
        }
        if let Some(mark) = elements.common_mark() {
            fill(&mut self.marks, &bytes, mark);
        } else {
            let mut runs = elements.marks.chunks_exact(strided.run);
            strided.each(|start| self.marks.write(start, runs.next().unwrap_or_default()));
        }
        self.writers.iter_mut().for_each(|writers| fill(writers, &bytes, view.buffer.writer));
    }

    /// The mark of some bytes through a buffer, if they all have one.
    #[inline]
    fn common_mark(&self, buffer: &Allocation, bytes: &Strided) -> Option<Mark> {
        if let Some(writers) = &self.writers {
            let writer = writers.get(bytes.first());
            if !is_all(writers, bytes, writer) {
                return None;
            } else if writer != buffer.writer {
                return Some(UNWRITTEN);
            }
        }
        let mark = self.marks.get(bytes.first());
        (mark != BY_BIT && is_all(&self.marks, bytes, mark)).then_some(mark)
    }

    fn each_mark(&self, view: &View, strided: &Strided, unwritten: Mark) -> Marks {
        let mut marks = Vec::with_capacity(view.len() * view.ty.size());
        strided.each(|start| {
            let bytes = start..start + strided.run;
            let first = marks.len();
            self.marks.read(bytes.clone(), &mut marks);
            let is_foreign =
                |writers: &Paged<u32>| !writers.is_all(bytes.clone(), view.buffer.writer);
            if self.writers.as_ref().is_some_and(is_foreign) || marks[first..].contains(&BY_BIT) {
                for (mark, address) in marks[first..].iter_mut().zip(bytes) {
                    *mark = worst(&self.marks_of_bits(&view.buffer, address, unwritten));
                }
            }
        });
        marks
            .iter_mut()
            .for_each(|mark| *mark = if *mark == UNWRITTEN { unwritten } else { *mark });
        if marks.iter().all(|&mark| mark == marks[0]) { smallvec![marks[0]] } else { marks.into() }
    }
}

#[inline]
fn is_all<T: Copy + Eq>(paged: &Paged<T>, bytes: &Strided, wanted: T) -> bool {
    if bytes.small_hull().is_some_and(|hull| paged.is_all(hull, wanted)) {
        return true;
    }
    let mut is_all = true;
    bytes.each(|start| is_all = is_all && paged.is_all(start..start + bytes.run, wanted));
    is_all
}

#[inline]
fn fill<T: Copy + Eq>(paged: &mut Paged<T>, bytes: &Strided, value: T) {
    if !bytes.small_hull().is_some_and(|hull| paged.is_all(hull, value)) {
        bytes.each(|start| paged.fill(start..start + bytes.run, value));
    }
}
