//! The set of bytes that a strided region covers, and where two such sets meet.

use std::ops::Range;

use tileproof_device::program::{MAX_RANK, Region};

/// `count` copies of what lies inside, `stride` bytes apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Level {
    count: usize,
    stride: usize,
}

/// Contiguous runs of one length, repeated at up to four levels. Addresses are below 2^62.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
    run: usize,
    /// By rising stride, each above `run` and with a count above 1. Unused ones are the default.
    levels: [Level; MAX_RANK],
    depth: usize,
}

impl Footprint {
    #[inline]
    pub fn contiguous(bytes: Range<usize>) -> Self {
        let (start, end, run) = (bytes.start, bytes.end, bytes.len());
        Self { start, end, run, levels: Default::default(), depth: 0 }
    }

    /// Of a region that is not empty, in a buffer at `address`.
    #[inline]
    pub fn of(region: &Region, address: usize) -> Self {
        let (start, size) = (address + region.offset(), region.dtype().size());
        if region.is_contiguous() {
            return Self::contiguous(start..start + region.len() * size);
        }
        let mut levels = [Level::default(); MAX_RANK];
        for (level, axis) in levels.iter_mut().zip(region.axes().iter()) {
            *level = Level { count: axis.extent, stride: axis.stride * size };
        }
        Self::normalised(start, size, levels)
    }

    fn normalised(start: usize, run: usize, mut levels: [Level; MAX_RANK]) -> Self {
        let mut print = Self::contiguous(start..start + run);
        levels.sort_unstable_by_key(|level| level.stride);
        for level in levels.into_iter().filter(|level| level.count > 1 && level.stride > 0) {
            print.end += (level.count - 1) * level.stride;
            match print.levels[..print.depth].last_mut() {
                None if level.stride <= print.run => print.run = print.end - start,
                Some(inner) if level.stride == inner.count * inner.stride => {
                    inner.count *= level.count
                }
                _ => {
                    print.levels[print.depth] = level;
                    print.depth += 1;
                }
            }
        }
        print
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.depth == 0
    }

    /// The smallest stride and the largest, if there are any.
    pub fn pitches(&self) -> Option<[usize; 2]> {
        Some([self.levels[0].stride, self.levels[..self.depth].last()?.stride])
    }

    /// A range that holds the remainder of each of its addresses modulo `pitch`.
    pub fn columns(&self, pitch: usize) -> Range<usize> {
        let sideways = self.levels[..self.depth].iter().filter(|level| level.stride % pitch != 0);
        let width =
            self.run + sideways.map(|level| (level.count - 1) * level.stride).sum::<usize>();
        let first = self.start % pitch;
        if first + width <= pitch { first..first + width } else { 0..pitch }
    }

    pub fn run_count(&self) -> usize {
        self.levels[..self.depth].iter().map(|level| level.count).fold(1, usize::saturating_mul)
    }

    /// Its runs, in no promised order. They may overlap.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.run_count()).map(|mut number| {
            let mut start = self.start;
            for level in &self.levels[..self.depth] {
                start += number % level.count * level.stride;
                number /= level.count;
            }
            start..start + self.run
        })
    }

    /// Whether it has `bytes` distinct bytes; `None` if that takes too long to count.
    pub fn has_size(&self, bytes: usize) -> Option<bool> {
        if self.run_count().saturating_mul(self.run) != bytes {
            return Some(false);
        }
        let mut span = self.run;
        let is_nested = self.levels[..self.depth].iter().all(|level| {
            let clears = level.stride >= span;
            span += (level.count - 1) * level.stride;
            clears
        });
        if is_nested || self.run_count() > 1 << 20 {
            return is_nested.then_some(true);
        }
        let mut starts: Vec<_> = self.runs().map(|run| run.start).collect();
        starts.sort_unstable();
        Some(starts.windows(2).all(|pair| pair[1] - pair[0] >= self.run))
    }

    /// The union with a footprint whose runs each begin where one of these ends.
    pub fn widened_by(&self, next: &Self) -> Option<Self> {
        (next.start == self.start + self.run && next.levels == self.levels)
            .then(|| Self::normalised(self.start, self.run + next.run, self.levels))
    }

    /// Some bytes that both cover.
    #[inline]
    pub fn common(&self, other: &Self) -> Option<Range<usize>> {
        if self.start >= other.end || other.start >= self.end {
            return None;
        }
        common(Part::of(self), Part::of(other))
    }
}

/// One copy of the inner levels of a footprint.
#[derive(Clone, Copy)]
struct Part<'a> {
    start: isize,
    span: isize,
    levels: &'a [Level],
}

impl<'a> Part<'a> {
    fn of(print: &'a Footprint) -> Self {
        let (start, span) = (print.start as isize, (print.end - print.start) as isize);
        Self { start, span, levels: &print.levels[..print.depth] }
    }

    /// The count and stride of its outermost level, and the first copy inside that.
    fn split(self) -> Option<(isize, isize, Self)> {
        let (outer, levels) = self.levels.split_last()?;
        let (count, stride) = (outer.count as isize, outer.stride as isize);
        Some((count, stride, Self { span: self.span - (count - 1) * stride, levels, ..self }))
    }

    fn moved(self, bytes: isize) -> Self {
        Self { start: self.start + bytes, ..self }
    }

    /// The numbers of steps by which it can move and then reach into the span of `other`.
    fn steps_to(self, other: Self, stride: isize, allowed: Range<isize>) -> Range<isize> {
        let first = (other.start - self.start - self.span).div_euclid(stride) + 1;
        let last = (other.start + other.span - self.start - 1).div_euclid(stride);
        first.max(allowed.start)..(last + 1).min(allowed.end)
    }
}

fn common(a: Part, b: Part) -> Option<Range<usize>> {
    let stride_of = |part: Part| part.levels.last().map_or(0, |level| level.stride);
    let (a, b) = if stride_of(a) >= stride_of(b) { (a, b) } else { (b, a) };
    let Some((count, stride, inner)) = a.split() else {
        let (start, end) = (a.start.max(b.start), (a.start + a.span).min(b.start + b.span));
        return (start < end).then_some(start as usize..end as usize);
    };
    match b.split() {
        // Under one pitch, only the difference between the two rows matters.
        Some((other_count, other_stride, other)) if other_stride == stride => {
            inner.steps_to(other, stride, 1 - other_count..count).find_map(|difference| {
                let row = difference.max(0);
                common(inner.moved(row * stride), other.moved((row - difference) * stride))
            })
        }
        _ => {
            inner.steps_to(b, stride, 0..count).find_map(|row| common(inner.moved(row * stride), b))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::*;

    /// A footprint, its bytes by brute force, and their number with repeats.
    fn random(random: &mut Rng) -> (Footprint, BTreeSet<usize>, usize) {
        let (start, run) = (random.usize(..40), random.usize(1..5));
        let mut levels = [Level::default(); MAX_RANK];
        let mut bytes: Vec<usize> = (start..start + run).collect();
        for level in &mut levels[..random.usize(..=MAX_RANK)] {
            let stride = [0, 2, 3, 7, 8, 16, 24, 48][random.usize(..8)];
            *level = Level { count: random.usize(1..5), stride };
            let copies = (0..level.count).flat_map(|n| bytes.iter().map(move |b| b + n * stride));
            bytes = copies.collect();
        }
        (Footprint::normalised(start, run, levels), bytes.iter().copied().collect(), bytes.len())
    }

    #[test]
    fn footprints_agree_with_sets_of_bytes() {
        let (mut rng, mut interleaved) = (Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let ((a, in_a, repeats), (b, in_b, _)) = (random(&mut rng), random(&mut rng));
            assert_eq!(a.runs().flatten().collect::<BTreeSet<_>>(), in_a);
            assert_eq!(a.has_size(repeats), Some(repeats == in_a.len()));
            assert!(in_a.iter().all(|byte| a.columns(24).contains(&(byte % 24))));
            match a.common(&b) {
                Some(mut bytes) => assert!(bytes.all(|x| in_a.contains(&x) && in_b.contains(&x))),
                None => assert!(in_a.is_disjoint(&in_b), "{a:?} {b:?}"),
            }
            if let Some(both) = a.widened_by(&b) {
                assert_eq!(both.runs().flatten().collect::<BTreeSet<_>>(), &in_a | &in_b);
            }
            interleaved +=
                usize::from(in_a.is_disjoint(&in_b) && a.start < b.end && b.start < a.end);
        }
        assert!(interleaved > 1000);
    }
}
