//! The timing model: how long a program would take, and where the time goes.
//!
//! It plays one schedule of those that [`crate::program`] allows, in which everything starts as
//! early as it can. It reads no data and looks for no races. Its times are modelled, never measured:
//! `docs/timing.md` gives its constants and how well it fits.

mod cost;
mod dram;
mod error;
mod flags;
mod footprint;
mod lane;
mod rates;
mod schedule;
mod slices;
mod trace;

pub use self::error::TimingError;
#[doc(hidden)]
pub use self::rates::{Latencies, Rates};
pub use self::trace::trace;
use crate::program::Program;
use crate::target::Pipe;

/// What the model says of one launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// From the launch to the end of its last instruction, in microseconds.
    pub modelled_time_us: f64,
    /// The compute cores that copy or compute anything. Barriers do not count.
    pub busy_cores: usize,
    /// The compute cores of the device, whether or not the launch uses them.
    pub cores: usize,
    /// One for each pipe that the device has.
    pub pipes: Vec<PipeUse>,
}

/// How long one kind of pipe works. Waits and stalls are not work.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PipeUse {
    /// Which pipe.
    pub pipe: Pipe,
    /// Its modelled working time on the core where that is longest, in microseconds.
    pub busy_us: f64,
    /// The share of the launch in which it works, from 0 to 1: the mean over the busy cores.
    pub utilisation: f64,
}

/// Models the time of a launch. Its memory does not grow with the number of instructions.
///
/// # Errors
/// If the program deadlocks, is too long, or has a step that is illegal or unmodelled. A time is no
/// sign that a program is safe: only the checker looks for races and overruns.
pub fn time(program: &Program) -> Result<Timing, TimingError> {
    time_with(program, &program.target().spec().rates)
}

/// Like [`time`], with other constants than the target's.
#[doc(hidden)]
pub fn time_with(program: &Program, rates: &Rates) -> Result<Timing, TimingError> {
    let outcome = schedule::play(program, rates, &mut ())?;
    let spec = program.target().spec();
    let cores = program.layout().cores.iter().zip(&outcome.cores);
    let busy: Vec<_> =
        cores.filter(|(core, work)| core.task().is_some() && work.has_data).collect();
    let pipe_use = |&pipe: &Pipe| {
        let longest = outcome.cores.iter().map(|work| work.cycles[pipe as usize]);
        let total: f64 = busy.iter().map(|(_, work)| work.cycles[pipe as usize]).sum();
        let available = busy.len() as f64 * outcome.cycles;
        PipeUse {
            pipe,
            busy_us: longest.fold(0.0, f64::max) / rates.cycles_per_us,
            utilisation: if available > 0.0 { (total / available).min(1.0) } else { 0.0 },
        }
    };
    let exists = |&&pipe: &&Pipe| spec.kinds.iter().any(|kind| kind.pipe(pipe).is_some());
    Ok(Timing {
        modelled_time_us: outcome.cycles / rates.cycles_per_us,
        busy_cores: busy.len(),
        cores: spec.clusters * spec.kinds[0].per_cluster,
        pipes: Pipe::ALL.iter().filter(exists).map(pipe_use).collect(),
    })
}
