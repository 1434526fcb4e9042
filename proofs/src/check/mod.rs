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
mod report;
mod scene;
mod sieve;
mod twins;
mod walk;

use tileproof_device::machine::{self, Poisoned, Witness};
use tileproof_device::program::{Layout, Program};

use self::accesses::Accesses;
#[doc(hidden)]
pub use self::awaited::{Absence, Awaited};
use self::fault::{Fault, Faults};
pub use self::report::{CheckOptions, CheckReport, Finding, FindingKind, Safety};
#[doc(hidden)]
pub use self::scene::{Mark, Scene};

/// Checks every timing of a program. It needs no tensor data.
pub fn check(program: &Program, options: &CheckOptions) -> CheckReport {
    check_with(program, options, || machine::trace_poison(program).ok())
}

/// For a program that its front end executes. `trace` follows poison to the outputs, if it can, and
/// is called only if something is read that is unwritten or undefined.
pub fn check_with(
    program: &Program,
    options: &CheckOptions,
    trace: impl FnOnce() -> Option<Vec<Poisoned>>,
) -> CheckReport {
    let layout = program.layout();
    let mut faults = Faults::default();
    legality::check_layout(layout, &mut faults);
    let mut accesses = Accesses::new(layout);
    let walked = walk::walk(program, &mut accesses, &mut faults);

    twins::settle(program, &accesses.twins, &mut faults);
    if !walked.is_determinate {
        faults.retain(|fault| match fault {
            Fault::Race(race) => machine::reaches(program, &Witness::new(race.later, race.earlier)),
            _ => true,
        });
    }
    if walked.has_ended && !faults.has_skipped_work() {
        accesses.coverage.check_outputs(&mut faults);
        accesses.aliasing.check_results(layout, &mut faults);
        if layout.reads_undefined || accesses.coverage.has_unwritten_reads() {
            judge_poison(program, trace(), &mut faults);
        }
    }
    conclude(program, walked.instructions, faults, options)
}

/// Some instruction reads bytes that nothing wrote. That is a fault only if they reach an output.
fn judge_poison(program: &Program, outputs: Option<Vec<Poisoned>>, faults: &mut Faults) {
    let Some(outputs) = outputs else {
        return faults.obstacle(
            "The program reads memory that it has not written. Whether that reaches an output was \
             not traced, since the launch is too large or has another fault; check a smaller one, \
             or fill the padding.",
        );
    };
    for poisoned in outputs.into_iter().filter(|poisoned| poisoned.written > 0) {
        if poisoned.is_certain {
            faults.add(Fault::Poisoned(poisoned));
        } else {
            faults.obstacle(format!(
                "Whether uninitialised contents of {} reach `{}` depends on the data at a select.",
                poisoned.source,
                program.layout().buffers[poisoned.buffer].name
            ));
        }
    }
}

fn conclude(
    program: &Program,
    instructions: u64,
    faults: Faults,
    options: &CheckOptions,
) -> CheckReport {
    let (faults, obstacles) = faults.into_parts();
    let (mut warnings, mut findings) = (Vec::new(), Vec::new());
    for (finding, fault) in describe::findings(program, &faults).into_iter().zip(&faults) {
        let list =
            if fault.is_warning() && !options.strict { &mut warnings } else { &mut findings };
        list.push(finding);
    }
    let verdict = match () {
        () if !findings.is_empty() => Safety::Faulty,
        () if !obstacles.is_empty() => Safety::Undecided,
        () => Safety::Safe,
    };
    let (layout, assumptions) = (program.layout(), assumptions(program.layout(), &warnings));
    let peak_bytes = layout.peak_bytes();
    CheckReport { verdict, findings, warnings, obstacles, instructions, peak_bytes, assumptions }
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
