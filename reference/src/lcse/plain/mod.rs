//! The first tier, for types narrower than `f64`: the definition itself, computed in `f64` with no
//! shift. [`kernels`] has its error analysis.
//!
//! It works in the tensor's own order, so nothing is transposed. From the first result of a line that
//! it cannot decide, it leaves the rest of that piece of the line to the general tiers.

pub mod kernels;
mod patch;
mod recount;

use std::ops::Range;

use rayon::prelude::*;

use self::kernels::{BLOCK, LEAST_SUM};
pub use self::patch::{MAX_WIDTH, PATCH_ELEMENTS};
use self::patch::{Patch, Strip};
use self::recount::{Recount, refined};
use super::{Job, Run};
use crate::arithmetic::double::Double;
use crate::arithmetic::two_to;
use crate::output::Output;

/// A long strip is shared among threads in pieces of this many elements.
const PIECE_ELEMENTS: usize = 1 << 15;
/// A doubt this near zero comes from cancellation, which no tier in `f64` can resolve.
const NEAR_ZERO: f64 = two_to(-12);

/// Steps of one line that are not decided.
#[derive(Clone, Debug)]
pub struct Leftover {
    pub line: usize,
    pub steps: Range<usize>,
    pub needs_double: bool,
}

/// Emits what it can of a group of lines. With `is_shared`, a first pass totals the pieces of each line,
/// so that threads can take them in any order.
pub(super) fn scan<T: Output>(job: &Job<T>, group: Range<usize>, is_shared: bool) -> Vec<Leftover> {
    let (lines, mut leftovers) = (job.terms.lines, Vec::new());
    let mut worker = Worker::new(job);
    for strip in Strip::covering(group.clone(), lines) {
        let is_out_of_range =
            |left: &Leftover| !left.needs_double && 2 * left.steps.len() > lines.len;
        if 2 * leftovers.len() > strip.first_line - group.start
            && leftovers.last().is_some_and(is_out_of_range)
        {
            // Most lines so far were in vain, and so would the others be.
            let whole = |line| Leftover { line, steps: 0..lines.len, needs_double: false };
            leftovers.extend((strip.first_line..group.end).map(whole));
            break;
        }
        let piece_len = PIECE_ELEMENTS.div_ceil(strip.width);
        if !is_shared || lines.len <= 2 * piece_len {
            worker.scan(
                strip,
                0..lines.len,
                &[0.0; MAX_WIDTH][..strip.width],
                None,
                &mut leftovers,
            );
            continue;
        }
        let piece = |n: usize| n * piece_len..lines.len.min((n + 1) * piece_len);
        let earlier = (0..lines.len.div_ceil(piece_len) - 1).into_par_iter();
        let totals: Vec<_> = earlier
            .map_init(|| Worker::new(job), |worker, n| worker.totals(strip, piece(n)))
            .collect();
        let (mut sums, mut starts) = (vec![Double::default(); strip.width], vec![0.0; strip.width]);
        for totals in totals {
            sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum = *sum + total);
            starts.extend(sums.iter().map(|sum| sum.high));
        }
        let recount = Recount::new(job, strip, piece_len);
        let scan_piece = |worker: &mut Worker<T>, (n, start)| {
            let mut leftovers = Vec::new();
            worker.scan(strip, piece(n), start, Some(&recount), &mut leftovers);
            leftovers
        };
        let pieces = starts.par_chunks(strip.width).enumerate();
        leftovers.par_extend(pieces.map_init(|| Worker::new(job), scan_piece).flatten_iter());
    }
    leftovers
}

/// One patch's numbers. The alignment keeps each vector within a cache line.
#[repr(C, align(64))]
struct Arrays<T> {
    sums: [f64; PATCH_ELEMENTS],
    estimates: [f64; PATCH_ELEMENTS],
    rounded: [T; PATCH_ELEMENTS],
    /// For each lane: the sum before the patch, and the sum within it.
    carries: [f64; MAX_WIDTH],
    totals: [f64; MAX_WIDTH],
}

struct Worker<'a, T: Output> {
    job: &'a Job<'a, T>,
    arrays: Box<Arrays<T>>,
    /// For each lane, the sum before the patch.
    carries: Vec<Double>,
    /// For each line of the strip, the step after the last that this tier may emit.
    ends: Vec<usize>,
}

impl<'a, T: Output> Worker<'a, T> {
    fn new(job: &'a Job<'a, T>) -> Self {
        let (sums, totals) = ([0.0; PATCH_ELEMENTS], [0.0; MAX_WIDTH]);
        let rounded = [T::from_rounded(0.0); PATCH_ELEMENTS];
        let arrays = Box::new(Arrays { sums, estimates: sums, rounded, carries: totals, totals });
        Self { job, arrays, carries: Vec::new(), ends: Vec::new() }
    }

    #[inline(always)]
    fn load(&mut self, patch: &Patch) {
        let (values, Arrays { sums, rounded: gathered, .. }) =
            (self.job.terms.values, &mut *self.arrays);
        let (len, mut spans) = (patch.len().next_multiple_of(BLOCK), patch.spans().peekable());
        let whole = spans.peek().filter(|(_, span)| span.len() == patch.len());
        // The last block may run on into elements that play no part.
        let inputs = whole
            .and_then(|&(position, _)| values.get(position..position + len))
            .unwrap_or_else(|| {
                for (position, span) in spans {
                    gathered[span.clone()].copy_from_slice(&values[position..][..span.len()]);
                }
                &gathered[..len]
            });
        for (inputs, terms) in inputs.as_chunks().0.iter().zip(sums.as_chunks_mut().0) {
            kernels::terms(inputs, terms);
        }
    }

    /// Turns the patch's sums into results, and tells whether any is in doubt. The first go straight to
    /// `output`, which is whole blocks. The rest go to `rounded`, as all do if there is a doubt or an observer.
    #[inline(always)]
    fn finish(&mut self, patch: &Patch, output: &mut [T]) -> bool {
        let Arrays { sums, estimates, rounded, .. } = &mut *self.arrays;
        let (sums, mut has_doubt) = (&mut sums[..patch.len().next_multiple_of(BLOCK)], false);
        // This padding is never in doubt.
        sums[patch.len()..].fill(2.0);
        let (copy, rest) = rounded.split_at_mut(output.len());
        let targets = output.as_chunks_mut().0.iter_mut().chain(rest.as_chunks_mut().0);
        let blocks = sums.as_chunks().0.iter().zip(estimates.as_chunks_mut().0);
        for ((sums, estimates), target) in blocks.zip(targets) {
            has_doubt |= kernels::results(sums, estimates, target);
        }
        if has_doubt || self.job.observer.is_some() {
            copy.copy_from_slice(output);
        }
        has_doubt
    }

    /// The sum of each line's terms at these steps. The strip has one block.
    fn totals(&mut self, strip: Strip, steps: Range<usize>) -> Vec<Double> {
        let mut totals = vec![Double::default(); strip.width];
        for patch in strip.patches(steps, self.job.terms.lines) {
            self.job.options.simd.run(
                #[inline(always)]
                || {
                    self.load(&patch);
                    kernels::totals(&mut self.arrays.sums[..patch.len()], strip.width);
                    add_each(&mut totals, &self.arrays.sums);
                },
            );
        }
        totals
    }

    /// `start` has each lane's sum before these steps. `recount` is asked at most once.
    fn scan(
        &mut self,
        strip: Strip,
        steps: Range<usize>,
        start: &[f64],
        mut recount: Option<&Recount<T>>,
        leftovers: &mut Vec<Leftover>,
    ) {
        let known = leftovers.len();
        self.carries.clear();
        self.carries.extend(start.iter().map(|&sum| Double::from(sum)));
        self.ends.clear();
        self.ends.resize(strip.lines(), steps.end);
        for patch in strip.patches(steps.clone(), self.job.terms.lines) {
            let (position, span) = patch.spans().next().unwrap_or_default();
            let mut stored =
                if span.len() == patch.len() { patch.len() / BLOCK * BLOCK } else { 0 };
            let has_doubt = T::lend(&self.job.cells[position..][..stored], |output| {
                self.job.options.simd.run(
                    #[inline(always)]
                    || {
                        self.load(&patch);
                        self.accumulate(&patch);
                        self.finish(&patch, output)
                    },
                )
            });
            if has_doubt {
                self.settle_doubts(&patch, start, &mut recount, leftovers);
                stored = 0;
            }
            for (position, span) in patch.spans() {
                T::store_all(
                    &self.arrays.rounded[span][stored..],
                    &self.job.cells[position + stored..],
                );
            }
            self.show(&patch, leftovers.len() > known);
            if leftovers.len() - known == strip.lines() {
                break;
            }
        }
        let left: usize = leftovers[known..].iter().map(|leftover| leftover.steps.len()).sum();
        self.job.options.report(steps.len() * strip.lines() - left);
    }

    /// Turns the patch's terms into sums.
    #[inline(always)]
    fn accumulate(&mut self, patch: &Patch) {
        let (width, Arrays { sums, carries, totals, .. }) = (patch.strip.width, &mut *self.arrays);
        let (carries, totals) = (&mut carries[..width], &mut totals[..width]);
        carries.iter_mut().zip(&self.carries).for_each(|(carry, sum)| *carry = sum.high);
        let (sums, reverse) = (&mut sums[..patch.len()], patch.lines.reverse);
        if width == 1 {
            if reverse {
                sums.reverse();
            }
            match patch.strip.blocks {
                1 => totals[0] = kernels::sums_along(sums, carries[0]),
                _ => kernels::sums_of_lines(sums, patch.rows),
            }
            if reverse {
                sums.reverse();
            }
        } else {
            for block in sums.chunks_exact_mut(patch.rows * width) {
                totals.fill(0.0);
                for ahead in 0..patch.rows {
                    let row = if reverse { patch.rows - 1 - ahead } else { ahead };
                    kernels::sums_across(&mut block[row * width..][..width], carries, totals);
                }
            }
        }
        if patch.lines.exclusive {
            for block in sums.chunks_exact_mut(patch.rows * width) {
                let rest = block.len() - width;
                let (from, to, first) = if reverse { (width, 0, rest) } else { (0, width, 0) };
                block.copy_within(from..from + rest, to);
                block[first..][..width].copy_from_slice(carries);
            }
        }
        if patch.steps().end < patch.lines.len {
            add_each(&mut self.carries, totals);
        }
    }

    /// Decides each result in doubt by other means, or gives up its line.
    #[cold]
    fn settle_doubts(
        &mut self,
        patch: &Patch,
        start: &[f64],
        recount: &mut Option<&Recount<T>>,
        leftovers: &mut Vec<Leftover>,
    ) {
        let Arrays { sums, estimates, rounded, .. } = &mut *self.arrays;
        for (n, end) in self.ends.iter_mut().enumerate() {
            let line = patch.strip.first_line + n;
            for step in patch.first_step..patch.steps().end.min(*end) {
                let at = patch.index(n, step);
                if !rounded[at].is_nan() {
                    continue;
                }
                let is_in_range = sums[at] >= LEAST_SUM;
                let mut needs_double = is_in_range && estimates[at].abs() < NEAR_ZERO;
                let decided = if patch.lines.terms(step) == 1 {
                    // Adding zero turns -0 into +0.
                    estimates[at] = self.job.terms.at(line, step) + 0.0;
                    Some(estimates[at]).filter(|y| !y.is_nan())
                } else if is_in_range && !needs_double && patch.strip.blocks == 1 && start[n] > 0.0
                {
                    refined(sums[at], start[n], T::FORMAT).or_else(|| {
                        let recount = recount.take()?;
                        // The general tier in `f64` has a wider bound than a recount.
                        needs_double = true;
                        recount.result(line, step)
                    })
                } else {
                    None
                };
                let Some(y) = decided else {
                    leftovers.push(Leftover { line, steps: step..*end, needs_double });
                    *end = step;
                    break;
                };
                rounded[at] = T::from_rounded(y);
            }
        }
    }

    /// Passes the decided results to the observer.
    fn show(&mut self, patch: &Patch, has_gaps: bool) {
        let Some(observer) = self.job.observer else { return };
        let (Strip { first_line, width, .. }, lines) = (patch.strip, patch.lines);
        let Arrays { sums: widened, estimates, rounded, .. } = &mut *self.arrays;
        self.job.options.simd.run(
            #[inline(always)]
            || {
                widened
                    .iter_mut()
                    .zip(&rounded[..patch.len()])
                    .for_each(|(wide, y)| *wide = y.widen())
            },
        );
        let show = |n: usize, steps: Range<usize>, count: usize| {
            static ZEROS: [f64; PATCH_ELEMENTS] = [0.0; PATCH_ELEMENTS];
            let lowest = if lines.reverse { steps.end - 1 } else { steps.start };
            let (at, len) = (patch.index(n, lowest), steps.len() * count);
            (observer.observe)(&Run {
                line: first_line + n,
                coordinate: lines.coordinate(lowest),
                is_across: width > 1,
                row_len: if width > 1 { count } else { steps.len() },
                rounded: &widened[at..at + len],
                high: &estimates[at..at + len],
                low: &ZEROS[..len],
            });
        };
        if !has_gaps {
            let together = if width > 1 { width } else { self.ends.len() };
            for n in (0..self.ends.len()).step_by(together) {
                show(n, patch.steps(), together);
            }
        } else if width == 1 {
            for (n, &end) in self.ends.iter().enumerate() {
                if end > patch.first_step {
                    show(n, patch.first_step..end.min(patch.steps().end), 1);
                }
            }
        } else {
            for (block, ends) in self.ends.chunks(width).enumerate() {
                for step in patch.steps() {
                    let mut n = block * width;
                    for decided in ends.split(|&end| end <= step) {
                        if !decided.is_empty() {
                            show(n, step..step + 1, decided.len());
                        }
                        n += decided.len() + 1;
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_each(sums: &mut [Double], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = *sum + term.into());
}
