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
        Self {
            start: bytes.start,
            end: bytes.end,
            run: bytes.len(),
            levels: Default::default(),
            depth: 0,
        }
    }

    /// Of a region that is not empty, in a buffer at `address`.
    #[inline(always)]
    pub fn of(region: &Region, address: usize) -> Self {
        match Self::of_contiguous(region, address) {
            Some(bytes) => Self::contiguous(bytes),
            None => Self::of_strided(region, address + region.offset()),
        }
    }

    /// The addresses of such a region, if it is contiguous.
    #[inline(always)]
    pub fn of_contiguous(region: &Region, address: usize) -> Option<Range<usize>> {
        let start = address + region.offset();
        region.is_contiguous().then(|| start..start + region.len() * region.dtype().size())
    }

    fn of_strided(region: &Region, start: usize) -> Self {
        let size = region.dtype().size();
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

    /// Moves it up by some bytes.
    pub fn shift(&mut self, bytes: usize) {
        self.start += bytes;
        self.end += bytes;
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
    #[inline]
    pub fn has_size(&self, bytes: usize) -> Option<bool> {
        if self.is_contiguous() { Some(self.run == bytes) } else { self.strided_has_size(bytes) }
    }

    fn strided_has_size(&self, bytes: usize) -> Option<bool> {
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

    /// The union with a footprint that is one of these, or carries on where this one's outermost level ends.
    pub fn extended_by(&self, next: &Self) -> Option<Self> {
        if self == next {
            return Some(*self);
        }
        let outer = self
            .depth
            .checked_sub(1)
            .filter(|_| (self.run, self.depth) == (next.run, next.depth))?;
        let Level { count, stride } = self.levels[outer];
        let carries_on = next.start == self.start + count * stride
            && next.levels[outer].stride == stride
            && next.levels[..outer] == self.levels[..outer];
        let mut levels = self.levels;
        levels[outer].count += next.levels[outer].count;
        carries_on.then(|| Self::normalised(self.start, self.run, levels))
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
        let span = (print.end - print.start) as isize;
        Self { start: print.start as isize, span, levels: &print.levels[..print.depth] }
    }

    /// The count and stride of its outermost level, and the first copy inside that.
    fn split(self) -> Option<(isize, isize, Self)> {
        let (outer, levels) = self.levels.split_last()?;
        let count = outer.count as isize;
        let stride = outer.stride as isize;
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

/// It peels off the outermost level of the two, and tries only the copies inside that reach the other's span.
fn common(a: Part, b: Part) -> Option<Range<usize>> {
    let stride_of = |part: Part| part.levels.last().map_or(0, |level| level.stride);
    let (a, b) = if stride_of(a) >= stride_of(b) { (a, b) } else { (b, a) };
    let Some((count, stride, inner)) = a.split() else {
        let start = a.start.max(b.start);
        let end = (a.start + a.span).min(b.start + b.span);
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
        let start = random.usize(..40);
        let run = random.usize(1..5);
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

    /// Each footprint from `start` with runs up to 3, and up to `depth` levels of 2 or 3 copies that are up to
    /// `widest` bytes apart. With it is a bit for each of its bytes.
    fn every_footprint(start: usize, depth: usize, widest: usize) -> Vec<(Footprint, u128)> {
        let choices = (1..=widest).flat_map(|stride| [2, 3].map(|count| Level { count, stride }));
        let choices: Vec<_> = [Level::default()].into_iter().chain(choices).collect();
        let mut all = Vec::new();
        for number in 0..choices.len().pow(depth as u32) {
            let chosen: Vec<_> =
                (0..depth as u32).map(|n| number / choices.len().pow(n) % choices.len()).collect();
            // The order of the levels cannot change the bytes, and the seeded test varies it.
            if !chosen.is_sorted() {
                continue;
            }
            let mut levels = [Level::default(); MAX_RANK];
            levels.iter_mut().zip(chosen).for_each(|(level, choice)| *level = choices[choice]);
            for run in 1..=3 {
                let copied = |bytes: u128, level: &Level| {
                    (1..level.count).fold(bytes, |all, copy| all | bytes << (copy * level.stride))
                };
                let bytes = levels.iter().fold(((1 << run) - 1) << start, copied);
                all.push((Footprint::normalised(start, run, levels), bytes));
            }
        }
        all
    }

    /// Returns how many pairs it tried: every two such footprints, at every distance at which their hulls meet.
    fn assert_every_intersection(depth: usize, widest: usize) -> usize {
        let firsts = every_footprint(0, depth, widest);
        let mut pairs = 0;
        for distance in 0..=3 + 2 * depth * widest {
            for (b, in_b) in every_footprint(distance, depth, widest) {
                for (a, in_a) in &firsts {
                    for found in [a.common(&b), b.common(a)] {
                        let claimed =
                            found.map_or(0, |bytes| (1 << bytes.end) - (1 << bytes.start));
                        let shared = in_a & in_b;
                        assert!(
                            claimed & !shared == 0 && (claimed == 0) == (shared == 0),
                            "{a:?} {b:?}"
                        );
                    }
                    pairs += 1;
                }
            }
        }
        pairs
    }

    #[test]
    fn every_intersection_of_small_footprints_is_exact() {
        assert_eq!(assert_every_intersection(2, 12), 49_432_500);
        assert_eq!(assert_every_intersection(3, 5), 25_029_576);
    }

    #[test]
    #[ignore = "it takes minutes"]
    fn every_intersection_of_four_levels_is_exact() {
        assert!(assert_every_intersection(4, 7) > 5_000_000_000);
    }

    #[test]
    fn footprints_agree_with_sets_of_bytes() {
        let mut rng = Rng::with_seed(1);
        let mut interleaved = 0;
        for _ in 0..30_000 {
            let (a, in_a, repeats) = random(&mut rng);
            let (b, in_b, _) = random(&mut rng);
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
