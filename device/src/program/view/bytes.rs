//! The bytes of a view, whatever the order of its elements.

use smallvec::{SmallVec, smallvec};

use super::{View, ViewAxes};
use crate::program::{MAX_RANK, Region, Regions};

/// The most regions that one view is cut into.
const MAX_PIECES: usize = 1024;
/// Further than any buffer reaches, and near enough for the checker's arithmetic.
const FAR: i128 = 1 << 56;

/// Contiguous runs of bytes, repeated at several levels.
pub(crate) struct Runs {
    /// The first byte of the first run, from the start of the buffer.
    pub start: usize,
    /// The bytes of each.
    pub len: usize,
    /// Each level's count and its stride in bytes, by rising stride.
    pub levels: SmallVec<[(usize, usize); MAX_RANK]>,
}

impl View {
    /// The axes along which it moves.
    fn moving_axes(&self) -> impl Iterator<Item = (i64, i64)> {
        self.axes.iter().copied().filter(|&(size, stride)| size > 1 && stride != 0)
    }

    /// Of a view that is not empty and lies inside its buffer. Packed bits are widened to their bytes.
    /// `None` if rows of them start within bytes, at more than one level.
    pub(crate) fn runs(&self) -> Option<Runs> {
        let start = self.reach().start;
        let width = i128::from(self.ty.width());
        let in_bits = |(size, stride)| (i128::from(size), i128::from(stride).abs() * width);
        let mut axes: SmallVec<[_; MAX_RANK]> = self.moving_axes().map(in_bits).collect();
        axes.sort_unstable_by_key(|&(_, stride)| stride);
        // From the innermost axis: each joins the run, or the level inside it, or stands alone.
        let mut run = width;
        let mut levels = SmallVec::<[(usize, usize); MAX_RANK]>::new();
        for (size, stride) in axes {
            let count = size as usize;
            let bytes = (stride / 8) as usize;
            match levels.last_mut() {
                None if stride <= run || stride % 8 != 0 => run += (size - 1) * stride,
                Some(_) if stride % 8 != 0 => return None,
                Some((inner, gap)) if *inner * *gap == bytes => *inner *= count,
                _ => levels.push((count, bytes)),
            }
        }
        Some(Runs {
            start: (start / 8) as usize,
            len: ((start % 8 + run + 7) / 8) as usize,
            levels,
        })
    }

    /// Adds the same as regions of the layout's buffer `index`, unless that takes too many.
    pub(crate) fn add_regions(&self, index: u32, regions: &mut Regions) -> Option<()> {
        let first = Region::first_byte(index, self.buffer.memory);
        let reach = self.reach();
        if reach.end > FAR {
            let start = reach.start.min(FAR) as usize / 8;
            regions.push(first.strided(start, &[(FAR as usize, 1)]));
            return Some(());
        }
        let Runs { start, len, mut levels } = self.runs()?;
        levels.insert(0, (len, 1));
        let mut starts: SmallVec<[usize; 2]> = smallvec![start];
        for (count, gap) in levels.drain(MAX_RANK.min(levels.len())..).rev() {
            if starts.len().saturating_mul(count) > MAX_PIECES {
                return None;
            }
            starts = starts.iter().flat_map(|at| (0..count).map(move |n| at + n * gap)).collect();
        }
        levels.reverse();
        regions.extend(starts.into_iter().map(|start| first.strided(start, &levels)));
        Some(())
    }

    /// Whether two views that are not empty begin at one byte of one memory.
    pub(crate) fn starts_with(&self, other: &Self) -> bool {
        let start = |view: &Self| view.reach().start + 8 * view.buffer.start as i128;
        self.buffer.store == other.buffer.store && start(self) == start(other)
    }

    /// Whether it goes through memory in the same order as another view. A transposed one does not.
    pub(crate) fn keeps_step_with(&self, other: &Self) -> bool {
        let rises = |axes: &[(i64, i64)]| {
            axes.last().is_none_or(|&(_, stride)| stride > 0) && axes.is_sorted_by(|a, b| a.1 > b.1)
        };
        let [own, others] = [self, other].map(|view| view.moving_axes().collect::<ViewAxes>());
        own == others || rises(&own) && rises(&others)
    }

    /// Whether its elements lie as far apart as another view's, whatever their widths.
    pub(crate) fn has_the_pitch_of(&self, other: &Self) -> bool {
        let pitches = |view: &Self| -> ViewAxes {
            let width = view.ty.width().into();
            let long = view.axes.iter().filter(|&&(size, _)| size > 1);
            long.map(|&(size, stride)| (size, stride.saturating_mul(width))).collect()
        };
        pitches(self) == pitches(other)
    }
}
