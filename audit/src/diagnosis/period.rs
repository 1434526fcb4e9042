//! Faults that recur at a fixed distance, as one in the handling of a tile does.

use std::fmt;
use std::ops::Range;

use super::Evidence;

/// A period is sought among the first violations and their first indices, and then held against all.
const VIOLATIONS_SAMPLED: usize = 1 << 19;
const INDICES_SAMPLED: usize = 1 << 14;
const MAX_RUNS: usize = 4;

/// At what share of its repeats a fault must show.
#[derive(Clone, Copy)]
pub enum Showing {
    /// Each index stands for many elements, of which one is enough.
    Mostly,
    /// An activation or a small term can hide the fault at any one index.
    Often,
}

/// The indices whose remainder by `len` lies in one of `runs`.
pub struct Period {
    pub len: usize,
    /// In rising order. They never cover all remainders.
    runs: Vec<Range<usize>>,
}

impl Period {
    /// The period that fits `indices` most closely, if chance would not. They rise strictly.
    pub fn of(indices: &[usize], showing: Showing) -> Option<Self> {
        let starts_a_run = |&i: &usize| i == 0 || indices[i - 1] + 1 != indices[i];
        let starts = (0..indices.len()).filter(starts_a_run).map(|i| indices[i]);
        let starts: Vec<_> = starts.take(2 * MAX_RUNS + 2).collect();
        // The first run may be cut short by the edge. Some repeats may leave no trace.
        let mut lengths = Vec::new();
        for (i, first) in starts.iter().enumerate().take(2) {
            let distances = starts[i + 1..].iter().map(|later| later - first);
            lengths.extend(distances.clone());
            lengths.extend(distances.reduce(gcd));
        }
        lengths.extend((1..16).map(|power| 1 << power));
        lengths.sort_unstable();
        lengths.dedup();
        let fitting = lengths.into_iter().filter_map(|len| Self::fitted(len, indices, showing));
        fitting.min_by(|a, b| a.share().total_cmp(&b.share()))
    }

    fn fitted(len: usize, indices: &[usize], showing: Showing) -> Option<Self> {
        let span = indices.last()? - indices.first()? + 1;
        if span <= 2 * len {
            return None;
        }
        let mut remainders: Vec<_> = indices.iter().map(|index| index % len).collect();
        remainders.sort_unstable();
        let runs: Vec<_> = remainders.chunk_by(|a, b| b - a <= 1).collect();

        // Neighbours often fail together, so only edges that recur show a period.
        let tenths = match showing {
            Showing::Mostly => 7,
            Showing::Often => 3,
        };
        let repeats = (tenths * span).div_ceil(10 * len).max(3);
        let has_firm_edges = |run: &&[usize]| {
            run.len() >= repeats
                && run[repeats - 1] == run[0]
                && run[run.len() - repeats] == run[run.len() - 1]
        };
        if runs.len() > MAX_RUNS || !runs.iter().all(has_firm_edges) {
            return None;
        }
        let runs = runs.iter().map(|run| run[0]..run[run.len() - 1] + 1).collect();
        let period = Self { len, runs };

        // In bits: how unlikely the indices are to keep to it, and what it takes to describe it.
        let surprise = -(indices.len() as f64) * libm::log2(period.share());
        let cost = (1 + period.runs.len()) as f64 * libm::log2(len as f64);
        (surprise >= cost + 2.0).then_some(period)
    }

    fn share(&self) -> f64 {
        self.runs.iter().map(Range::len).sum::<usize>() as f64 / self.len as f64
    }

    fn contains(&self, index: usize) -> bool {
        self.runs.iter().any(|run| run.contains(&(index % self.len)))
    }

    /// Its one remainder, if it has only one.
    pub fn phase(&self) -> Option<usize> {
        match &self.runs[..] {
            [run] if run.len() == 1 => Some(run.start),
            _ => None,
        }
    }
}

/// As `3 or 8 to 15 modulo 16`.
impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |run: &Range<usize>| match run.len() {
            1 => run.start.to_string(),
            _ => format!("{} to {}", run.start, run.end - 1),
        };
        let runs: Vec<_> = self.runs.iter().map(spell).collect();
        write!(f, "{} modulo {}", runs.join(" or "), self.len)
    }
}

pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The name of an index, and its value at a row-major position, which it never exceeds.
pub type Axis<'a> = (&'a str, &'a (dyn Fn(usize) -> usize + Sync));

impl Evidence<'_> {
    /// Every violation lies at a few remainders of its index along one of `axes`, or of its
    /// row-major position.
    pub(super) fn periodic(&self, axes: &[Axis]) -> Option<String> {
        // Little room is left for a pattern.
        if self.report.violations > self.report.judged - self.report.judged / 32 {
            return None;
        }
        let mut is_failing = vec![false; self.judged()];
        let mut period_along = |index_of: &(dyn Fn(usize) -> usize + Sync), showing| {
            is_failing.fill(false);
            let sample = self.violations.positions().take(VIOLATIONS_SAMPLED);
            sample.for_each(|position| is_failing[index_of(position)] = true);
            let indices = (0..is_failing.len()).filter(|&index| is_failing[index]);
            let period = Period::of(&indices.take(INDICES_SAMPLED).collect::<Vec<_>>(), showing)?;
            self.violations.all(|position| period.contains(index_of(position))).then_some(period)
        };
        let along_an_axis =
            axes.iter().find_map(|&(name, at)| Some((name, period_along(at, Showing::Mostly)?)));
        let (name, period) = along_an_axis.or_else(|| {
            // Whatever happens in every row recurs with the row's length, which is no news.
            let row = *self.actual.shape().iter().rfind(|&&extent| extent > 1)?;
            let period = period_along(&|position| position, Showing::Often)?;
            let is_news = !period.len.is_multiple_of(row)
                && (period.runs.len() == 1 || !row.is_multiple_of(period.len));
            is_news.then_some(("the row-major position", period))
        })?;
        Some(format!(
            "The fault has period {0}: at every violation, {name} is {period}. Suspect the handling \
             of a tile or a buffer of that size.",
            period.len
        ))
    }
}
