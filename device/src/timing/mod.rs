//! The timing model: how long a program would take, and where the time goes.
//!
//! It plays one schedule of those that [`crate::program`] allows, in which everything starts as
//! early as it can. It reads no data and looks for no races. Its times are modelled, never measured:
//! `docs/timing.md` gives its constants and how well it fits.

mod ascend;
mod bandwidth;
mod cost;
mod dram;
mod error;
mod flags;
mod footprint;
mod observer;
mod pipe_state;
mod rates;
mod replay;
mod routines;
mod schedule;
mod slices;
mod steps;
mod trace;
mod turns;

#[doc(hidden)]
pub use self::ascend::AscendRates;
pub(crate) use self::ascend::{CoreTally, tally};
pub use self::error::TimingError;
#[doc(hidden)]
pub use self::pipe_state::ASSUMED_QUEUE;
#[doc(hidden)]
pub use self::rates::{Latencies, Rates};
#[doc(hidden)]
pub use self::replay::{Ending, Held, Pace, replay};
#[doc(hidden)]
pub use self::steps::WORK_STEPS;
pub use self::trace::{trace, trace_with};
use crate::program::target::{Family, Pipe, Target};
use crate::program::{Layout, Program};

/// What the model says of one launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// From the launch to the end of its last instruction, in microseconds.
    pub modelled_time_us: f64,
    /// The compute cores that copy or compute anything. Barriers do not count.
    pub busy_cores: usize,
    /// The compute cores of the device, whether or not the launch uses them. On Ascend, cube cores
    /// and vector cores both count.
    pub cores: usize,
    /// One for each pipe of each kind of compute core.
    pub pipes: Vec<PipeUse>,
}

impl Timing {
    /// That of a launch with this many times as many waves of such jobs.
    #[doc(hidden)]
    #[must_use]
    pub fn scaled(mut self, target: &Target, times: f64) -> Self {
        let rates = Rates::of(target);
        let launch = rates.launch / rates.cycles_per_us;
        let own = self.modelled_time_us;
        self.modelled_time_us = launch + (own - launch) * times;
        for used in &mut self.pipes {
            used.busy_us *= times;
            used.utilisation = (used.utilisation * times * own / self.modelled_time_us).min(1.0);
        }
        self
    }
}

/// How long one kind of pipe works. Waits and stalls are not work.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PipeUse {
    /// The kind of core: `core` on the MLU, and `cube core` or `vector core` on Ascend.
    pub core: &'static str,
    /// Which pipe.
    pub pipe: Pipe,
    /// Its modelled working time on the core where that is longest, in microseconds. The MLU's
    /// memory cores count here too.
    pub busy_us: f64,
    /// The share of the launch in which it works, from 0 to 1: the mean over the busy cores of its
    /// kind.
    pub utilisation: f64,
}

/// Models the time of a launch. Its memory does not grow with the number of instructions.
///
/// # Errors
/// If the program deadlocks, is too long, or has a step that is illegal or unmodelled. A time is no
/// sign that a program is safe: only the checker looks for races and overruns.
pub fn time(program: &Program) -> Result<Timing, TimingError> {
    time_with(program, &Rates::of(program.target()))
}

/// Like [`time`], with other constants than the target's.
#[doc(hidden)]
pub fn time_with(program: &Program, rates: &Rates) -> Result<Timing, TimingError> {
    Ok(summary(program.layout(), rates, &schedule::play(program, rates, &mut ())?))
}

fn summary(layout: &Layout, rates: &Rates, outcome: &schedule::Outcome) -> Timing {
    let spec = layout.target.spec();
    let computing = match spec.family {
        Family::Mlu => &spec.kinds[..1],
        Family::Ascend => &spec.kinds[..],
    };
    let mut busy_cores = 0;
    let mut pipes = Vec::new();
    for kind in computing {
        let cores = || layout.cores.iter().zip(&outcome.cores);
        let own = || cores().filter(|(core, _)| layout.kind(core.index()).name == kind.name);
        let memory_cores = || cores().filter(|(core, _)| core.task().is_none());
        let busy = || own().map(|(_, work)| work).filter(|work| work.has_data);
        busy_cores += busy().count();
        let available = busy().count() as f64 * outcome.cycles;
        for &pipe in Pipe::ALL.iter().filter(|&&pipe| kind.pipe(pipe).is_some()) {
            let longest = own().chain(memory_cores()).map(|(_, work)| work.cycles[pipe as usize]);
            let total: f64 = busy().map(|work| work.cycles[pipe as usize]).sum();
            pipes.push(PipeUse {
                core: kind.name,
                pipe,
                busy_us: longest.fold(0.0, f64::max) / rates.cycles_per_us,
                utilisation: if available > 0.0 { (total / available).min(1.0) } else { 0.0 },
            });
        }
    }
    Timing {
        modelled_time_us: outcome.cycles / rates.cycles_per_us,
        busy_cores,
        cores: spec.clusters * computing.iter().map(|kind| kind.per_cluster).sum::<usize>(),
        pipes,
    }
}
