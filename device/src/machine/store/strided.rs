//! The addresses of a view, as runs of bytes.

use std::ops::Range;

use smallvec::SmallVec;

use super::paged::PAGE;
use crate::program::View;

/// Runs of one length. Their view is not empty, has whole bytes, and lies inside its buffer.
#[derive(Clone)]
pub struct Strided {
    /// The address of the first, in the buffer's store.
    start: usize,
    pub run: usize,
    /// Counts and strides in bytes, innermost first.
    levels: SmallVec<[(usize, isize); 4]>,
}

impl Strided {
    /// In the order of the view's elements.
    #[inline]
    pub fn in_order(view: &View) -> Self {
        let size = view.ty.size();
        let start = view.buffer.start + (view.first_bit() / 8) as usize;
        let mut strided = Self { start, run: size, levels: SmallVec::new() };
        for &(count, stride) in view.axes.iter().rev().filter(|&&(count, _)| count > 1) {
            let count = count as usize;
            let stride = stride as isize * size as isize;
            match strided.levels.last_mut() {
                None if stride == strided.run as isize => strided.run *= count,
                Some((inner, gap)) if *inner as isize * *gap == stride => *inner *= count,
                _ => strided.levels.push((count, stride)),
            }
        }
        strided
    }

    /// The same bytes, in as few runs as any order gives.
    #[inline]
    pub fn in_any_order(&self, view: &View) -> Self {
        let Some(runs) = (!self.levels.is_empty()).then(|| view.runs()).flatten() else {
            return self.clone();
        };
        let levels = runs.levels.iter().map(|&(count, gap)| (count, gap as isize)).collect();
        Self { start: view.buffer.start + runs.start, run: runs.len, levels }
    }

    pub fn first(&self) -> usize {
        self.start
    }

    /// From its lowest byte to its highest, if that is quicker to go through than its runs.
    #[inline]
    pub fn small_hull(&self) -> Option<Range<usize>> {
        let hull = self.hull();
        let runs = self.levels.iter().fold(1, |runs, &(count, _)| count.saturating_mul(runs));
        (hull.len() / PAGE <= runs.saturating_mul(1 + self.run / PAGE)).then_some(hull)
    }

    #[inline]
    pub fn hull(&self) -> Range<usize> {
        let spans = self.levels.iter().map(|&(count, stride)| (count as isize - 1) * stride);
        spans.fold(self.start..self.start + self.run, |hull, span| {
            hull.start.wrapping_add_signed(span.min(0))..hull.end.wrapping_add_signed(span.max(0))
        })
    }

    /// The count and the stride of the runs in a row.
    #[inline]
    pub fn innermost(&self) -> (usize, isize) {
        self.levels.first().copied().unwrap_or((1, 0))
    }

    /// If each row starts one run after the last: how many do so in turn.
    pub fn rows_abreast(&self) -> Option<usize> {
        self.levels.get(1).filter(|&&(_, stride)| stride == self.run as isize).map(|level| level.0)
    }

    /// Visits the first address of each of those groups of rows.
    pub fn each_plane(&self, mut visit: impl FnMut(usize)) {
        walk(self.start, self.levels.get(2..).unwrap_or_default(), &mut visit);
    }

    /// Visits the first address of each row.
    #[inline]
    pub fn each_row(&self, mut visit: impl FnMut(usize)) {
        walk(self.start, self.levels.get(1..).unwrap_or_default(), &mut visit);
    }

    /// Visits the first address of each run.
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(usize)) {
        walk(self.start, &self.levels, &mut visit);
    }
}

fn walk(start: usize, levels: &[(usize, isize)], visit: &mut impl FnMut(usize)) {
    let Some((&(count, stride), inner)) = levels.split_last() else { return visit(start) };
    let starts = (0..count as isize).map(|step| start.wrapping_add_signed(step * stride));
    if inner.is_empty() {
        starts.for_each(visit);
    } else {
        starts.for_each(|start| walk(start, inner, visit));
    }
}
