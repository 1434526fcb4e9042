//! Decides whether a program can race, hang or misuse its memories under any timing, with no data.
//!
//! While each flag is set from one pipe of each setter and awaited on one pipe of each waiter, the
//! n-th wait pairs with the n-th set under every timing. All timings then share one partial order,
//! so one walk with vector clocks finds every pair of accesses that it leaves unordered, and hangs
//! if any timing does. Sets or waits on several pipes are accepted if the order itself ranks them.
//! Otherwise the verdict is undecided, as it is when a budget is spent.
//!
//! A verdict covers one launch. That argument is proved in `theories/order`. This module is tested
//! against an exhaustive explorer and against SPIN, which share no logic with it.

mod accesses;
mod aliasing;
mod awaited;
mod clock;
mod coverage;
mod describe;
mod fault;
mod flags;
mod footprint;
mod history;
mod legality;
pub mod plan;
mod racing;
mod report;
mod scene;
mod sieve;
mod twins;
mod walk;

use tileproof_device::machine::{self, PoisonKind, Poisoned, Witness};
use tileproof_device::program::{Layout, Program, RacingReads, Role};

use self::accesses::Accesses;
#[doc(hidden)]
pub use self::awaited::{Absence, Awaited};
use self::fault::{Fault, Faults, Race};
use self::racing::Racing;
pub use self::report::{CheckOptions, CheckReport, Finding, FindingKind, Safety};
#[doc(hidden)]
pub use self::scene::{Mark, Scene};
use self::walk::Walked;

/// Follows values through a program. For one with calls, only its front end can.
pub trait Tracer {
    /// The outputs that poison reaches, or `None` if it cannot be followed.
    fn poison(&self) -> Option<Vec<Poisoned>>;

    /// Whether it is sure that nothing read outside a buffer reaches an output, a branch or an address.
    fn discards_stray_reads(&self) -> bool {
        false
    }

    /// The same for these bytes, as these instructions read them.
    fn discards(&self, _reads: &RacingReads) -> bool {
        false
    }
}

impl Tracer for Program {
    fn poison(&self) -> Option<Vec<Poisoned>> {
        machine::trace_poison(self).ok()
    }
}

/// Checks every timing of a program. It needs no tensor data.
pub fn check(program: &Program, options: &CheckOptions) -> CheckReport {
    check_with(program, options, program)
}

/// For a program that its front end executes. The tracer is asked only when its answer matters.
pub fn check_with(program: &Program, options: &CheckOptions, tracer: &impl Tracer) -> CheckReport {
    let layout = program.layout();
    let mut survey = Survey::of(program, None);
    if layout.has_calls && survey.is_whole() && survey.walked.is_determinate {
        survey.excuse_discarded_races(program, tracer);
    }
    let is_whole = survey.is_whole();
    let Survey { mut accesses, mut faults, walked } = survey;
    if is_whole {
        let strays = faults.iter().any(|fault| matches!(fault, Fault::StrayRead { .. }));
        if strays && tracer.discards_stray_reads() {
            faults.excuse_stray_reads();
        }
        accesses.coverage.check_outputs(&mut faults);
        accesses.aliasing.check_results(layout, &mut faults);
        if layout.reads_undefined || accesses.coverage.has_unwritten_reads() {
            judge_poison(layout, tracer.poison(), options, &mut faults);
        }
    }
    let mut report = conclude(program, walked.instructions, faults, options);
    if !is_whole && report.verdict == Safety::Safe {
        report.add_obstacle(
            "A fault that is allowed kept a part of the launch from being checked.".to_owned(),
        );
    }
    report
}

/// One walk of a program, and the faults that it met.
struct Survey<'p> {
    accesses: Accesses<'p>,
    faults: Faults,
    walked: Walked,
}

impl<'p> Survey<'p> {
    fn of(program: &'p Program, racing: Option<Racing>) -> Self {
        let mut faults = Faults::default();
        legality::check_layout(program.layout(), &mut faults);
        let mut accesses = Accesses::new(program.layout());
        accesses.racing = racing;
        let walked = walk::walk(program, &mut accesses, &mut faults);

        twins::settle(program, &accesses.twins, &mut faults);
        if !walked.is_determinate {
            faults.retain(|fault| match fault {
                Fault::Race(race) => {
                    machine::reaches(program, &Witness::new(race.later, race.earlier))
                }
                _ => true,
            });
        }
        Self { accesses, faults, walked }
    }

    /// Whether every instruction was checked.
    fn is_whole(&self) -> bool {
        self.walked.has_ended && !self.faults.has_skipped_work()
    }

    /// Findings stand for many races each, so a second walk gathers them all. It also finds any two
    /// racing writes that the reads crowded out.
    fn excuse_discarded_races(&mut self, program: &'p Program, tracer: &impl Tracer) {
        let with_read = |fault: &Fault| match fault {
            Fault::Race(race) if race.has_read() => Some(Fault::DiscardedRace(race.clone())),
            _ => None,
        };
        let excused: Vec<_> = self.faults.iter().filter_map(with_read).collect();
        // Twins are taken to be equal, so the tracer may see only the one that holds no racing value.
        let is_followed = |twin: &Race| program.layout().buffers[twin.buffer].role == Role::Scratch;
        if excused.is_empty() || self.accesses.twins.iter().any(is_followed) {
            return;
        }
        let mut again = Self::of(program, Some(Racing::default()));
        let reads = again.accesses.racing.take().and_then(Racing::finish);
        if reads.is_some_and(|reads| tracer.discards(&reads)) {
            excused.into_iter().for_each(|fault| again.faults.add(fault));
            *self = again;
        }
    }
}

/// Some instruction reads bytes that nothing wrote. That is a fault only if they reach an output.
fn judge_poison(
    layout: &Layout,
    outputs: Option<Vec<Poisoned>>,
    options: &CheckOptions,
    faults: &mut Faults,
) {
    let Some(outputs) = outputs else {
        return faults.obstacle(
            "The program reads memory that it has not written. Whether that reaches an output was \
             not traced, since the launch is too large or has another fault; check a smaller one, \
             or fill the padding.",
        );
    };
    for poisoned in outputs.into_iter().filter(|poisoned| poisoned.written > 0) {
        let Poisoned { source, kind, is_certain, .. } = &poisoned;
        let name = &layout.buffers[poisoned.buffer].name;
        match kind {
            // The read itself is the finding.
            PoisonKind::Stray => {}
            _ if options.allow.contains(&(*kind).into()) => faults.add(Fault::Poisoned(poisoned)),
            PoisonKind::Unstated => faults.obstacle(format!(
                "`{name}` depends on {source}. No source says what the device leaves there, and even \
                 times zero a NaN would spoil it. Select those elements away, or allow `uninitialised`."
            )),
            _ if *is_certain => faults.add(Fault::Poisoned(poisoned)),
            PoisonKind::Overwritten => faults.obstacle(format!(
                "Some elements are overwritten by {source}. Whether they reach `{name}` depends on the data at a select."
            )),
            PoisonKind::Uninitialised => faults.obstacle(format!(
                "Whether uninitialised contents of {source} reach `{name}` depends on the data at a select."
            )),
        }
    }
}

fn conclude(
    program: &Program,
    instructions: u64,
    faults: Faults,
    options: &CheckOptions,
) -> CheckReport {
    let layout = program.layout();
    let (faults, obstacles) = faults.into_parts();
    let mut report =
        CheckReport { instructions, peak_bytes: layout.peak_bytes(), ..CheckReport::empty() };
    for (finding, fault) in describe::findings(program, &faults).into_iter().zip(&faults) {
        report.add(finding, fault.is_mild(layout), options);
    }
    obstacles.into_iter().for_each(|obstacle| report.add_obstacle(obstacle));
    report.assumptions.extend(assumptions(layout, &report.warnings));
    report
}

fn assumptions(layout: &Layout, warnings: &[Finding]) -> Vec<String> {
    let warns_of = |kind| warnings.iter().any(|warning| warning.kind == kind);
    let lenient = [
        (FindingKind::FlagReuse, "A one-bit flag that is set twice keeps both sets."),
        (FindingKind::TwinStore, "Two cores may store equal values to the same bytes at once."),
    ];
    let lenient = lenient.into_iter().filter(|&(kind, _)| warns_of(kind)).map(|(_, text)| text);
    let scope = "The verdict covers this launch of a model of the device, under every timing and for \
                 any data. Nothing ran on an accelerator.";
    let device = layout.target.spec().assumptions.iter().copied();
    device.chain(lenient).chain([scope]).map(str::to_owned).collect()
}
