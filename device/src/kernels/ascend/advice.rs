//! Says what holds a launch back, in the terms of the vendor's case study.
//!
//! A flag is advised only after the launch has been rebuilt with it, and modelled as faster.

use super::{Kernel, Problem, Ratio, Settings, grouped_matmul};
use crate::program::Program;
use crate::program::target::Pipe;
use crate::timing::{self, CoreTally, PipeUse, Rates, Timing, tally};

/// A change must save this share of the modelled time.
const LEAST_GAIN: f64 = 0.005;
/// The case study's slots, and the most that a cross-core flag can count.
const SLOTS: [usize; 2] = [4, 15];
/// A launch of more instructions takes too long to time again, and is told only what bounds it.
const MAX_REBUILT: u64 = 20_000_000;
const CUBE: &str = "cube core";
const VECTOR: &str = "vector core";

/// Sentences on how to speed up a launch, from its modelled figures. Each flag in them is modelled as
/// faster, with all other settings as they are. It is empty if the launch is refused or has no work.
pub fn advice(problem: &Problem, settings: &Settings) -> Vec<String> {
    let Ok(Kernel { program, .. }) = &grouped_matmul(problem, settings) else { return Vec::new() };
    let Ok((timing, tallies)) = tally(program) else { return Vec::new() };
    if timing.busy_cores == 0 {
        return Vec::new();
    }
    let launch = Launch { program, settings: *settings, problem, timing, tallies };
    let changes = [launch.vector_bound(), launch.workspace_waits(), launch.unhidden_copies()];
    let mut sentences: Vec<_> = changes.into_iter().flatten().collect();
    if sentences.is_empty() {
        sentences.extend(launch.bound());
    }
    sentences.extend(launch.idle_cores());
    sentences
}

struct Launch<'p> {
    program: &'p Program,
    settings: Settings,
    problem: &'p Problem,
    timing: Timing,
    tallies: Vec<CoreTally>,
}

impl Launch<'_> {
    /// A clause on what `flag` saves, if the `changed` settings fit the device and are faster.
    fn remedy(&self, flag: &str, changed: Settings) -> Option<String> {
        if changed == self.settings || self.program.estimated_instructions() > MAX_REBUILT {
            return None;
        }
        let kernel = grouped_matmul(self.problem, &changed).ok()?;
        let before = self.timing.modelled_time_us;
        let after = timing::time(&kernel.program).ok()?.modelled_time_us;
        (after < before * (1.0 - LEAST_GAIN))
            .then(|| format!("{flag} takes the modelled time from {before:.1} to {after:.1} µs"))
    }

    fn percent(&self, core: &str, pipe: Pipe) -> f64 {
        let used = self.timing.pipes.iter().find(|used| (used.core, used.pipe) == (core, pipe));
        used.map_or(0.0, |used| 100.0 * used.utilisation)
    }

    fn busiest(&self) -> Option<&PipeUse> {
        self.timing.pipes.iter().max_by(|a, b| a.busy_us.total_cmp(&b.busy_us))
    }

    fn vector_bound(&self) -> Option<String> {
        let remedy =
            self.remedy("--ratio 1:2", Settings { ratio: Ratio::OneToTwo, ..self.settings })?;
        let is_bound = self.busiest()?.pipe == Pipe::Vector;
        Some(format!(
            "{}: the vector pipe works for {:.0}% of the launch, and the cube for {:.0}%; {remedy}.",
            if is_bound { "Vector bound" } else { "One vector core is too few" },
            self.percent(VECTOR, Pipe::Vector),
            self.percent(CUBE, Pipe::Cube)
        ))
    }

    fn workspace_waits(&self) -> Option<String> {
        let remedy =
            SLOTS.into_iter().filter(|&slots| slots > self.settings.slots).find_map(|slots| {
                self.remedy(&format!("--slots {slots}"), Settings { slots, ..self.settings })
            })?;
        let cores = self.program.layout().cores.iter().zip(&self.tallies);
        let waits = cores.filter(|(core, _)| core.sub_block().is_none());
        let longest = waits.map(|(_, tally)| tally.waiting).fold(0.0, f64::max);
        Some(format!(
            "Waiting on the workspace: a cube core waits up to {:.1} µs in all for free slots, and \
             its cube works for {:.0}% of the launch; {remedy}.",
            longest / Rates::of(self.program.target()).cycles_per_us,
            self.percent(CUBE, Pipe::Cube)
        ))
    }

    fn unhidden_copies(&self) -> Option<String> {
        let remedy =
            self.remedy("--vector-buffers 2", Settings { vector_buffers: 2, ..self.settings })?;
        Some(format!(
            "Copies not hidden: a vector core loads for {:.0}% of the launch and stores for {:.0}%, \
             and with one buffer its arithmetic waits for them; {remedy}.",
            self.percent(VECTOR, Pipe::Mte2),
            self.percent(VECTOR, Pipe::Mte3)
        ))
    }

    /// Cores idle because the launch leaves them out, or has too few tiles for them.
    fn idle_cores(&self) -> Option<String> {
        let all = self.program.target().clusters();
        let settings = self.settings;
        let cubes = self.tallies.iter().filter(|tally| tally.busy[Pipe::Cube as usize] > 0.0);
        let busy = Some(cubes.count()).filter(|&busy| busy < all)?;
        let tile_n = (settings.tile_n / 2).next_multiple_of(32);
        let remedy = if settings.cores == Some(busy) {
            self.remedy(&format!("--cores {all}"), Settings { cores: Some(all), ..settings })
        } else {
            self.remedy(&format!("--tile-n {tile_n}"), Settings { tile_n, ..settings })
        };
        let remedy = remedy.map_or(String::new(), |remedy| format!("; {remedy}"));
        Some(format!("Idle cores: the launch has work for {busy} of the {all} cube cores{remedy}."))
    }

    fn bound(&self) -> Option<String> {
        let rates = &Rates::of(self.program.target());
        let total = self.timing.modelled_time_us;
        let launch = rates.launch / rates.cycles_per_us;
        let PipeUse { core, pipe, busy_us, .. } = *self.busiest()?;
        if launch > busy_us {
            return Some(format!(
                "Bound by latency: launching takes {launch:.1} of the modelled {total:.1} µs, and no \
                 pipe works for more than {busy_us:.1}."
            ));
        }
        let work = match pipe {
            Pipe::Cube => "matrix products",
            Pipe::Vector => "vector arithmetic",
            Pipe::Mte1 => "copies from L1",
            Pipe::Mte2 => "loads from GM",
            Pipe::Mte3 | Pipe::Fixpipe => "stores to GM",
            _ => "dispatch",
        };
        Some(format!(
            "Bound by {work}: the busiest pipe is a {core}'s {pipe}, which works for {busy_us:.1} of \
             the modelled {total:.1} µs."
        ))
    }
}
