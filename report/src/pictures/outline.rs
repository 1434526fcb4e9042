//! The first reading of a schedule, which finds what the pictures must cover.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Position, Program};
use tileproof_device::timing::{Ending, Held, Pace, Rates, TimingError, WORK_STEPS, replay};

use super::cast::Cast;
use super::scale::Scale;

/// In steps, the cores together may go this far beyond what the checker read.
const SLACK: u64 = 1_000_000;
/// The least margin around each instruction of a finding.
const STEPS_AROUND: f64 = 4.0 * WORK_STEPS;
/// The same in modelled time, as a count of dispatches.
const DISPATCHES_AROUND: f64 = 12.0;
const MOST_WINDOWS: usize = 4;
/// The room between two windows, in SVG units.
pub const BREAK: f64 = 14.0;
/// About how many instructions a close-up has.
const CLOSE_UP: f64 = 200.0;

pub struct Outline {
    pub pace: Pace,
    /// Why it is in steps, if the timing model was asked.
    pub refusal: Option<TimingError>,
    pub ending: Ending,
    /// When the last instruction to finish does so. It is 0 if there is none.
    pub end: f64,
    /// When each actor that starts holds its pipe.
    pub spans: BTreeMap<Position, Span>,
    /// The pipes that start anything, by core.
    pub lanes: Vec<u16>,
    /// For each buffer, from its first use by a watched core to its last.
    pub lives: Vec<Option<Range<f64>>>,
    /// How many instructions the featured cores start.
    pub featured: u64,
    /// The starts of the last two of those whose numbers are powers of two.
    milestones: [f64; 2],
    margin: f64,
}

pub struct Span {
    pub time: Range<f64>,
    pub is_work: bool,
}

impl Outline {
    /// `featured` are among the `watched` cores.
    pub fn new(
        program: &Program,
        checked: u64,
        casts: &[Cast],
        [featured, watched]: [&BTreeSet<usize>; 2],
    ) -> Self {
        let layout = program.layout();
        let actors = casts.iter().flat_map(|cast| &cast.actors);
        let wanted: BTreeSet<_> = actors.filter_map(|actor| actor.position()).collect();
        let read = |pace: Pace| -> Result<Self, TimingError> {
            let mut outline = Self::empty(program, pace);
            let ending = replay(program, pace, watched.iter().copied(), |held| {
                outline.record(&held, &wanted, featured);
            })?;
            Ok(Self { ending, ..outline })
        };
        let refusal = match read(Pace::Modelled) {
            Ok(outline) => return outline,
            Err(refusal) => Some(refusal),
        };
        let most = checked.saturating_add(SLACK / layout.cores.len().max(1) as u64);
        let pace = Pace::Steps { most: most.try_into().unwrap_or(u32::MAX) };
        Self { refusal, ..read(pace).unwrap_or_else(|_| Self::empty(program, pace)) }
    }

    fn empty(program: &Program, pace: Pace) -> Self {
        let layout = program.layout();
        let rates = &Rates::of(program.target());
        Self {
            pace,
            refusal: None,
            ending: Ending::default(),
            end: 0.0,
            spans: BTreeMap::new(),
            lanes: vec![0; layout.cores.len()],
            lives: vec![None; layout.buffers.len()],
            featured: 0,
            milestones: [0.0; 2],
            margin: match pace {
                Pace::Modelled => DISPATCHES_AROUND * rates.dispatch / rates.cycles_per_us,
                Pace::Steps { .. } => STEPS_AROUND,
            },
        }
    }

    #[inline]
    fn record(&mut self, held: &Held, wanted: &BTreeSet<Position>, featured: &BTreeSet<usize>) {
        let Held { core, pipe, start, end, is_work, instruction } = *held;
        self.end = self.end.max(if end.is_finite() { end } else { start + WORK_STEPS });
        self.lanes[core] |= 1 << pipe as u16;
        let Some((index, instruction)) = instruction else { return };
        let at = Position { core, index };
        if wanted.contains(&at) {
            self.spans.insert(at, Span { time: start..end, is_work });
        }
        for (region, _) in instruction.op.accesses() {
            if let Some(life) = self.lives.get_mut(region.buffer()) {
                let known = life.take().unwrap_or(start..end);
                *life = Some(known.start.min(start)..known.end.max(end));
            }
        }
        if featured.contains(&core) {
            self.featured += 1;
            if self.featured.is_power_of_two() {
                self.milestones = [self.milestones[1], start];
            }
        }
    }

    pub fn uses(&self, core: usize, pipe: Pipe) -> bool {
        self.lanes[core] >> pipe as u16 & 1 == 1
    }

    pub fn whole(&self, length: f64) -> Scale {
        Scale::linear(0.0..if self.end > 0.0 { self.end } else { 1.0 }, length)
    }

    /// A window that starts a quarter to a half of the way through the featured cores' instructions.
    pub fn close_up(&self, length: f64) -> Scale {
        let start = self.milestones[0];
        let duration = self.end * CLOSE_UP / self.featured as f64;
        Scale::linear(start..self.end.min(start + duration), length)
    }

    /// Windows around the actors of a finding.
    pub fn around(&self, cast: &Cast, length: f64) -> Scale {
        if cast.actors.is_empty() {
            return self.whole(length);
        }
        // What matters of a long wait is where it ends, or where it begins if it never does.
        let moment = |Span { time, is_work }: &Span| match () {
            () if *is_work => time.clone(),
            () if time.end.is_finite() => time.end..time.end,
            () => time.start..time.start,
        };
        let spans = cast.actors.iter().filter_map(|actor| self.spans.get(&actor.position()?));
        let mut windows: Vec<_> = spans.map(moment).collect();
        if windows.is_empty() {
            windows.push(self.end..self.end);
        }
        let margin = windows.iter().map(|at| 1.5 * (at.end - at.start)).fold(self.margin, f64::max);
        // A wait that does not pass goes on beyond the last instruction.
        let last = if self.ending.is_stuck { self.end + margin / 2.0 } else { self.end };
        for window in &mut windows {
            *window = (window.start - margin).max(0.0)..(window.end + margin).min(last.max(margin));
        }
        windows.sort_by(|a, b| a.start.total_cmp(&b.start));
        let gap = |windows: &[Range<f64>], n: usize| windows[n].start - windows[n - 1].end;
        while let Some(n) =
            (1..windows.len()).min_by(|&a, &b| gap(&windows, a).total_cmp(&gap(&windows, b)))
            && (gap(&windows, n) < margin || windows.len() > MOST_WINDOWS)
        {
            let later = windows.remove(n);
            windows[n - 1].end = windows[n - 1].end.max(later.end);
        }
        Scale::broken(&windows, length, 0.0, BREAK)
    }
}
