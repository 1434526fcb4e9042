//! The bytes of one memory, flat. A page gets its first contents when it is first used.

use std::ops::Range;
use std::sync::Arc;

use zerocopy::FromZeros;

use super::paged::PAGE;
use super::strided::Strided;
use crate::program::ElementType;

/// What memory holds before it is written: NaN in every floating-point type.
const GARBAGE: u8 = 0xff;

/// The bits of the element at each position.
pub type Generator = Arc<dyn Fn(usize) -> u64 + Send + Sync>;

/// What a buffer holds before it is written.
#[derive(Clone, Default)]
pub enum Initial {
    /// Whatever was there.
    #[default]
    Garbage,
    /// Zeros.
    Zeros,
    /// Little-endian, and as long as the buffer.
    Data(Arc<[u8]>),
    /// Elements of this type. Only those that are used are made.
    Generated(Generator, ElementType),
}

#[derive(Default)]
pub struct Values {
    /// Whole pages. The host gives no memory to those that are never used.
    pub bytes: Vec<u8>,
    /// For each page, whether it has its contents.
    is_filled: Vec<bool>,
    filled: usize,
    initial: Initial,
    /// How long it will become, if that is known.
    expected: Option<usize>,
    /// The host has refused it memory.
    is_exhausted: bool,
}

/// Calls a method with the length of a run as a constant if it is short, and otherwise with 0.
macro_rules! by_run {
    ($values:ident.$method:ident($strided:ident, $bytes:expr)) => {
        match $strided.run {
            1 => $values.$method::<1>($strided, $bytes),
            2 => $values.$method::<2>($strided, $bytes),
            4 => $values.$method::<4>($strided, $bytes),
            _ => $values.$method::<0>($strided, $bytes),
        }
    };
}

impl Values {
    pub fn new(initial: Initial, expected: Option<usize>) -> Self {
        Self { initial, expected, ..Self::default() }
    }

    /// The bytes of the host's that it takes. If it could not have them, that is over any limit.
    pub fn held(&self) -> usize {
        if self.is_exhausted { 1 << 40 } else { self.filled * PAGE }
    }

    /// Gives a range its contents. Returns whether there is room for it.
    #[inline]
    pub fn prepare(&mut self, bytes: Range<usize>) -> bool {
        if self.bytes.len() < bytes.end && !self.grow(bytes.end) {
            return false;
        }
        if self.filled < self.is_filled.len() {
            for page in bytes.start / PAGE..bytes.end.div_ceil(PAGE) {
                if !self.is_filled[page] {
                    self.fill_page(page);
                }
            }
        }
        true
    }

    fn prepare_runs(&mut self, strided: &Strided) -> bool {
        if let Some(hull) = strided.small_hull() {
            return self.prepare(hull);
        }
        let mut has_room = true;
        strided.each(|start| has_room &= self.prepare(start..start + strided.run));
        has_room
    }

    #[cold]
    fn grow(&mut self, end: usize) -> bool {
        let wanted = self.expected.filter(|&expected| expected >= end);
        let len = wanted.unwrap_or(end.next_power_of_two()).next_multiple_of(PAGE);
        let Ok(mut bytes) = u8::new_vec_zeroed(len) else {
            self.is_exhausted = true;
            return false;
        };
        let pages = bytes.chunks_exact_mut(PAGE).zip(self.bytes.chunks_exact(PAGE));
        let filled = pages.zip(&self.is_filled).filter(|(_, is_filled)| **is_filled);
        filled.for_each(|((new, old), _)| new.copy_from_slice(old));
        self.bytes = bytes;
        self.is_filled.resize(len / PAGE, false);
        true
    }

    fn fill_page(&mut self, page: usize) {
        let bytes = &mut self.bytes[page * PAGE..][..PAGE];
        match &self.initial {
            Initial::Garbage => bytes.fill(GARBAGE),
            Initial::Zeros => {}
            Initial::Data(data) => {
                let data = data.get(page * PAGE..).unwrap_or_default();
                let len = data.len().min(PAGE);
                bytes[..len].copy_from_slice(&data[..len]);
            }
            Initial::Generated(generate, ty) => {
                let cells = bytes.chunks_exact_mut(ty.size());
                for (cell, index) in cells.zip(page * PAGE / ty.size()..) {
                    cell.copy_from_slice(&generate(index).to_le_bytes()[..ty.size()]);
                }
            }
        }
        self.is_filled[page] = true;
        self.filled += 1;
    }

    /// The `len` bytes of some runs, in order.
    #[inline]
    pub fn gather(&mut self, strided: &Strided, len: usize) -> Vec<u8> {
        if !self.prepare_runs(strided) {
            return vec![0; len];
        }
        if strided.run == len {
            return self.bytes[strided.first()..][..len].to_vec();
        }
        let mut dense = vec![0; len];
        by_run!(self.gather_runs(strided, &mut dense));
        dense
    }

    fn gather_runs<const N: usize>(&self, strided: &Strided, dense: &mut [u8]) {
        let run = if N == 0 { strided.run } else { N };
        let mut cells = dense.chunks_exact_mut(run);
        strided.each(|start| {
            cells.next().into_iter().for_each(|to| to.copy_from_slice(&self.bytes[start..][..run]));
        });
    }

    /// The inverse of [`gather`](Self::gather).
    #[inline]
    pub fn scatter(&mut self, strided: &Strided, dense: &[u8]) {
        if self.prepare_runs(strided) {
            by_run!(self.scatter_runs(strided, dense));
        }
    }

    fn scatter_runs<const N: usize>(&mut self, strided: &Strided, dense: &[u8]) {
        let run = if N == 0 { strided.run } else { N };
        let mut cells = dense.chunks_exact(run);
        strided.each(|start| {
            cells
                .next()
                .into_iter()
                .for_each(|from| self.bytes[start..][..run].copy_from_slice(from));
        });
    }

    /// Sets every element of some runs to these bytes.
    pub fn fill(&mut self, strided: &Strided, element: &[u8]) {
        if self.prepare_runs(strided) {
            let run = element.repeat(strided.run / element.len());
            strided.each(|start| self.bytes[start..][..run.len()].copy_from_slice(&run));
        }
    }
}
