//! The piece of a tensor that the first tier holds at once, in the tensor's own order.

use std::ops::Range;

use tileproof_tensor::Lines;

use super::kernels::MAX_STEPS;

/// A patch and its working copies stay in the first level of cache.
pub const PATCH_ELEMENTS: usize = 1024;
pub const MAX_WIDTH: usize = 256;

/// Lines that are scanned together: `width` that lie side by side, in each of `blocks` blocks that
/// follow one another. There are several blocks only if all of them fit in one patch.
#[derive(Clone, Copy)]
pub struct Strip {
    pub first_line: usize,
    pub width: usize,
    pub blocks: usize,
}

impl Strip {
    pub fn covering(group: Range<usize>, lines: Lines) -> impl Iterator<Item = Self> {
        let from = move |first_line: usize| {
            let left = group.end.checked_sub(first_line).filter(|&left| left > 0)?;
            let width = left.min(MAX_WIDTH).min(lines.stride - first_line % lines.stride);
            let is_whole = width == lines.stride && lines.len <= Self::max_steps(width);
            let blocks = if is_whole { PATCH_ELEMENTS / (lines.len * width) } else { 1 };
            Some(Self { first_line, width, blocks: blocks.min(left / width) })
        };
        std::iter::successors(from(group.start), move |last| from(last.first_line + last.lines()))
    }

    pub fn lines(self) -> usize {
        self.width * self.blocks
    }

    pub fn max_steps(width: usize) -> usize {
        MAX_STEPS[usize::from(width > 1)].min(PATCH_ELEMENTS / width)
    }

    pub fn patches(self, steps: Range<usize>, lines: Lines) -> impl Iterator<Item = Patch> {
        let most = Self::max_steps(self.width);
        steps.clone().step_by(most).map(move |first_step| Patch {
            strip: self,
            lines,
            first_step,
            rows: most.min(steps.end - first_step),
        })
    }
}

/// Some steps of a strip, as an array of blocks, rows and lanes. A reverse scan meets its last row first.
#[derive(Clone, Copy)]
pub struct Patch {
    pub strip: Strip,
    pub lines: Lines,
    pub first_step: usize,
    pub rows: usize,
}

impl Patch {
    pub fn len(&self) -> usize {
        self.rows * self.strip.lines()
    }

    pub fn steps(&self) -> Range<usize> {
        self.first_step..self.first_step + self.rows
    }

    /// Where a step of the strip's `n`-th line lies in the array.
    #[inline]
    pub fn index(&self, n: usize, step: usize) -> usize {
        let (width, ahead) = (self.strip.width, step - self.first_step);
        let row = if self.lines.reverse { self.rows - 1 - ahead } else { ahead };
        match self.strip.blocks {
            1 => row * width + n,
            _ if width == 1 => n * self.rows + row,
            _ => (n / width * self.rows + row) * width + n % width,
        }
    }

    /// Each piece that is contiguous in the tensor: its position there, and its place in the array.
    #[inline(always)]
    pub fn spans(&self) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let Lines { stride, reverse, .. } = self.lines;
        let lowest = if reverse { self.steps().end - 1 } else { self.first_step };
        let start = self.lines.position(self.strip.first_line, lowest);
        let (count, len) = if self.strip.width == stride {
            (1, self.len())
        } else {
            (self.rows, self.strip.width)
        };
        (0..count).map(move |span| (start + span * stride, span * len..(span + 1) * len))
    }
}
