//! The bytes of one memory, flat. A page gets its first contents when it is first used.

use std::ops::Range;
use std::sync::Arc;

use tileproof_tensor::Tensor;

use super::paged::PAGE;
use super::strided::Strided;
use super::transpose;
use super::zeros::Zeros;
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
    /// The bytes of a tensor of any type. It is as long as the buffer.
    Data(Arc<Tensor>),
    /// These bytes, likewise.
    Bytes(Arc<Vec<u8>>),
    /// Elements of this type. Only those that are used are made.
    Generated(Generator, ElementType),
}

impl Initial {
    /// Empty unless the caller holds them.
    fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Data(data) => data.as_bytes(),
            Self::Bytes(bytes) => bytes,
            Self::Garbage | Self::Zeros | Self::Generated(..) => &[],
        }
    }

    /// Gives zeros the contents from byte `start` on, where an element starts.
    pub fn write(&self, start: usize, bytes: &mut [u8]) {
        match self {
            Self::Garbage => bytes.fill(GARBAGE),
            Self::Zeros => {}
            Self::Data(_) | Self::Bytes(_) => {
                let data = self.as_bytes().get(start..).unwrap_or_default();
                let len = data.len().min(bytes.len());
                bytes[..len].copy_from_slice(&data[..len]);
            }
            Self::Generated(generate, ty) => {
                for (cell, index) in bytes.chunks_exact_mut(ty.size()).zip(start / ty.size()..) {
                    cell.copy_from_slice(&generate(index).to_le_bytes()[..ty.size()]);
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Values {
    /// Whole pages.
    pub bytes: Zeros,
    /// For each page: 1 if it has its contents.
    is_filled: Zeros,
    filled: usize,
    pub initial: Initial,
    /// How long it will become, if that is known.
    expected: Option<usize>,
    /// The host has refused it memory.
    is_exhausted: bool,
}

/// Calls a function with the length of a run as a constant if it is short, and otherwise with 0.
macro_rules! by_run {
    ($function:ident($memory:expr, $strided:ident, $dense:expr)) => {
        match $strided.run {
            1 => $function::<1>($memory, $strided, $dense),
            2 => $function::<2>($memory, $strided, $dense),
            4 => $function::<4>($memory, $strided, $dense),
            32 => $function::<32>($memory, $strided, $dense),
            64 => $function::<64>($memory, $strided, $dense),
            _ => $function::<0>($memory, $strided, $dense),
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
        let pages = bytes.start / PAGE..bytes.end.div_ceil(PAGE);
        if self.is_filled[pages.clone()].contains(&0) {
            self.fill_pages(pages);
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
        let (Some(mut bytes), Some(mut is_filled)) = (Zeros::new(len), Zeros::new(len / PAGE))
        else {
            self.is_exhausted = true;
            return false;
        };
        for page in (0..self.is_filled.len()).filter(|&page| self.is_filled[page] == 1) {
            bytes[page * PAGE..][..PAGE].copy_from_slice(&self.bytes[page * PAGE..][..PAGE]);
            is_filled[page] = 1;
        }
        self.bytes = bytes;
        self.is_filled = is_filled;
        true
    }

    fn fill_pages(&mut self, pages: Range<usize>) {
        for page in pages {
            if std::mem::replace(&mut self.is_filled[page], 1) == 0 {
                self.initial.write(page * PAGE, &mut self.bytes[page * PAGE..][..PAGE]);
                self.filled += 1;
            }
        }
    }

    /// The `len` bytes of some runs, in order.
    #[inline]
    pub fn gather(&mut self, strided: &Strided, len: usize) -> Vec<u8> {
        // Data that nothing has changed is read where the caller keeps it.
        let is_as_given = self.filled == 0 && strided.hull().end <= self.initial.as_bytes().len();
        if !is_as_given && !self.prepare_runs(strided) {
            return vec![0; len];
        }
        let memory = if is_as_given { self.initial.as_bytes() } else { &self.bytes };
        if strided.run == len {
            return memory[strided.first()..][..len].to_vec();
        }
        let mut dense = vec![0; len];
        if !transpose::gather_bytes(memory, strided, &mut dense) {
            by_run!(gather_runs(memory, strided, &mut dense));
        }
        dense
    }

    /// The inverse of [`gather`](Self::gather).
    #[inline]
    pub fn scatter(&mut self, strided: &Strided, dense: &[u8]) {
        if self.prepare_runs(strided) {
            by_run!(scatter_runs(&mut self.bytes, strided, dense));
        }
    }

    /// Sets every element of some runs to these bytes.
    pub fn fill(&mut self, strided: &Strided, element: &[u8]) {
        if self.prepare_runs(strided) {
            let run = element.repeat(strided.run / element.len());
            let memory = &mut *self.bytes;
            strided.each(|start| memory[start..][..run.len()].copy_from_slice(&run));
        }
    }
}

fn gather_runs<const N: usize>(memory: &[u8], strided: &Strided, dense: &mut [u8]) {
    let run = if N == 0 { strided.run } else { N };
    let (count, stride) = strided.innermost();
    let mut rows = dense.chunks_exact_mut(run * count);
    strided.each_row(|first| {
        let cells = rows.next().unwrap_or_default().chunks_exact_mut(run);
        if stride == 0 {
            let repeated = &memory[first..][..run];
            return cells.for_each(|to| to.copy_from_slice(repeated));
        }
        for (step, to) in (0..).zip(cells) {
            to.copy_from_slice(&memory[first.wrapping_add_signed(step * stride)..][..run]);
        }
    });
}

fn scatter_runs<const N: usize>(memory: &mut [u8], strided: &Strided, dense: &[u8]) {
    let run = if N == 0 { strided.run } else { N };
    let (count, stride) = strided.innermost();
    let mut rows = dense.chunks_exact(run * count);
    strided.each_row(|first| {
        for (step, from) in (0..).zip(rows.next().unwrap_or_default().chunks_exact(run)) {
            memory[first.wrapping_add_signed(step * stride)..][..run].copy_from_slice(from);
        }
    });
}
