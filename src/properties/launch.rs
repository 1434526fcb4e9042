//! What holds for every launch of logcumsumexp on the MLU.

use fastrand::Rng;
use tileproof_proofs::{Arithmetic, Depth, LaunchBound, ScanBound, ScanOrder, measure_depths};
use tileproof_tensor::{Format, Lines};

use super::launch_case::{LargeLaunch, SmallLaunch};
use super::scan_case::hostile_line;
use super::{assert_coherent, assert_same_bits, rounded_tensor, strict};
use crate::kernel::{ExecuteOptions, Perturbation, Safety, Schedule, execute};
use crate::mlu::{Logcumsumexp, Variant};
use crate::{Grade, RunOptions, Tensor, Verdict};

/// Larger programs are built, but not checked.
const MAX_INSTRUCTIONS: u64 = 300_000;

/// The launch is safe, and its output is inside its own bound however exp2 and log2 err: on hostile
/// data for the stable variant, and within the stated range for the paper's. The stable bound lies
/// within the `tree` bound, and the bits do not depend on the schedule.
pub fn launch_is_inside_its_bound(case: &SmallLaunch) {
    let launch = Logcumsumexp::new(&case.shape, case.dtype, case.scan, &case.settings)
        .unwrap_or_else(|error| panic!("refused: {error}"));
    let (format, lines) =
        (case.dtype.format().unwrap(), Lines::new(&case.shape, case.scan).unwrap());
    let arithmetic = Arithmetic::new(Format::F32, 2.0, 2.0).unwrap();
    let bound = LaunchBound::new(case.settings.variant, format, arithmetic);
    let depths = measure_depths(launch.program()).unwrap();
    let deepest = depths.iter().copied().fold(Depth::default(), Depth::join);
    let range = bound.input_range(deepest, lines.len);
    let input = hostile_input(case, &lines, range.unwrap_or([0.0; 2]));

    let mut options = RunOptions::default();
    (options.seed, options.check) = (case.seed, strict());
    options.primitives.perturbation = case.perturbation;
    let run = launch.run(&input, &options).unwrap();
    assert_eq!(run.launch.check.verdict, Safety::Safe, "{run}");
    assert_coherent(&run.audit);
    if case.settings.variant == Variant::Stable {
        assert_eq!(run.verdict(), Verdict::Pass, "{run}");
        assert!(matches!(run.audit.grade, Grade::Exact | Grade::Tree), "{run}");
        for (position, &depth) in depths.iter().enumerate() {
            let terms = lines.terms(lines.locate(position).1);
            let tree = ScanBound::new(&arithmetic, ScanOrder::Tree, terms);
            assert!(bound.at(depth, terms, 0.0) <= tree.at(0.0), "{depth:?} for {terms} terms");
        }
    } else if range.is_some() && bound.at(deepest, lines.len, 1.0) < 0.01 {
        assert_eq!(run.verdict(), Verdict::Pass, "{run}");
    }

    if case.perturbation != Perturbation::Random {
        let mut other = ExecuteOptions::default();
        (other.schedule, other.primitives) = (Schedule::Seed(!case.seed), options.primitives);
        let again = execute(launch.program(), &[&input], &other).unwrap();
        assert_same_bits(&again.outputs[0], &run.output, "another schedule");
        assert_eq!(again.poisoned, 0);
    }
}

/// Hostile lines, or ramps on which every element matters, brought into `[low, high]`.
fn hostile_input(case: &SmallLaunch, lines: &Lines, [low, high]: [f64; 2]) -> Tensor {
    let (format, mut random) = (case.dtype.format().unwrap(), Rng::with_seed(case.seed));
    // A step inside, so that rounding to the type stays within the range.
    let margin = if low.is_finite() { format.ulp(low.abs().max(high.abs())) } else { 0.0 };
    let confine = |x: f64| match format.round(x) {
        x if x.is_finite() => x.min(high - margin).max(low + margin),
        special => special,
    };
    let mut values = vec![0.0; lines.count * lines.len];
    for line in 0..lines.count {
        let mut xs = hostile_line(&mut random, format, lines.len);
        if random.u8(..3) == 0 {
            let slope = (high - low).min(lines.len as f64) / lines.len as f64;
            let first = low.max(-0.5 * lines.len as f64);
            xs = (0..lines.len).map(|step| first + slope * (step as f64 + random.f64())).collect();
        }
        for (step, x) in xs.into_iter().enumerate() {
            values[lines.position(line, step)] = confine(x);
        }
    }
    rounded_tensor(format, &case.shape, values.into_iter())
}

/// A launch is refused with the memory and the bytes that it lacks, or it is safe and fits. With the
/// default tile it is never refused.
pub fn launch_fits_or_is_refused(case: &LargeLaunch) {
    let launch = match Logcumsumexp::new(&case.shape, case.dtype, case.scan, &case.settings) {
        Ok(launch) => launch,
        Err(error) => {
            let (cause, has_own_tile) = (error.to_string(), case.settings.tile.is_some());
            let lacks_memory = cause.contains("RAM is ") && cause.contains(" bytes short");
            return assert!(
                has_own_tile && lacks_memory || cause.contains("instructions"),
                "{cause}"
            );
        }
    };
    if launch.program().estimated_instructions() <= MAX_INSTRUCTIONS {
        let (report, target) = (launch.check(&strict()), launch.program().target());
        assert_eq!(report.check.verdict, Safety::Safe, "{report}");
        assert!(
            report.check.peak_bytes.iter().all(|&(memory, peak)| peak <= target.capacity(memory))
        );
        assert!(report.timing.is_some_and(|timing| timing.modelled_time_us > 0.0));
    }
}
