//! What holds for every launch of logcumsumexp on the MLU.

use fastrand::Rng;
use tileproof::kernel::{ExecuteOptions, Memory, Perturbation, Schedule, check, execute, time};
use tileproof::mlu::Variant;
use tileproof::{Grade, InputError, RunOptions, Tensor};
use tileproof_bounds::{Arithmetic, Depth, LaunchBound, ScanBound, ScanOrder, measure_depths};
use tileproof_tensor::{Format, Lines};

use super::launch_case::{LaunchCase, MOST_CHECKED, SmallLaunch};
use super::scan_case::hostile_line;
use super::{
    Kernels, assert_coherent, assert_inside_own_bound, assert_safe, assert_same_bits,
    rounded_tensor, strict,
};

/// No launch's workspace is as large.
const WORKSPACE_BYTES: usize = 64 << 20;

fn bound_and_lines(case: &SmallLaunch) -> (LaunchBound, Lines) {
    let bound = LaunchBound::new(case.settings.variant, case.dtype.format().unwrap(), arithmetic());
    (bound, Lines::new(&case.shape, case.scan).unwrap())
}

fn arithmetic() -> Arithmetic {
    Arithmetic::new(Format::F32, 2.0, 2.0).unwrap()
}

/// The stable variant's own bound lies within the `tree` bound, at every element.
pub fn stable_bound_is_within_tree(case: &SmallLaunch) {
    if case.settings.variant != Variant::Stable {
        return;
    }
    let launch = Kernels::SOUND.logcumsumexp(case);
    let (bound, lines) = bound_and_lines(case);
    let depths = measure_depths(launch.unwrap().program()).unwrap();
    for (position, depth) in depths.into_iter().enumerate() {
        let terms = lines.terms(lines.locate(position).1);
        let tree = ScanBound::new(&arithmetic(), ScanOrder::Tree, terms);
        assert!(bound.at(depth, terms, 0.0) <= tree.at(0.0), "{depth:?} for {terms} terms");
    }
}

/// The launch is safe, and its output is inside its own bound however exp2 and log2 err: on hostile
/// data for the stable variant, and within the stated range for the paper's. The bits do not depend on
/// the schedule.
pub fn launch_is_inside_its_bound(case: &SmallLaunch, kernels: Kernels) {
    let launch =
        kernels.logcumsumexp(case).unwrap_or_else(|error| panic!("error[refusal]: {error}"));
    // If the program cannot run, the checker must be able to say why.
    let explain = || assert_safe(&check(launch.program(), &strict()));
    let is_stable = case.settings.variant == Variant::Stable;
    let (bound, lines) = bound_and_lines(case);
    let (range, must_pass) = if is_stable {
        ([f64::NEG_INFINITY, f64::INFINITY], true)
    } else {
        let depths = measure_depths(launch.program()).inspect_err(|_| explain()).unwrap();
        let deepest = depths.into_iter().fold(Depth::default(), Depth::join);
        let range = bound.input_range(deepest, lines.len);
        (range.unwrap_or([0.0; 2]), range.is_some() && bound.at(deepest, lines.len, 1.0) < 0.01)
    };
    let input = hostile_input(case, &lines, range);

    let mut options = RunOptions::default();
    options.seed = case.seed;
    options.check = strict();
    options.primitives.perturbation = case.perturbation;
    let run = launch.run(&input, &options).inspect_err(|_| explain()).unwrap();
    assert_safe(&run.launch.check);
    // Rendering a report can cost more than the launch.
    if case.seed.is_multiple_of(8) {
        assert_coherent(&run.audit);
    }
    if must_pass {
        assert_inside_own_bound(&run);
    }
    let is_tree = matches!(run.audit.grade, Grade::Exact | Grade::Tree);
    assert!(is_tree || !is_stable, "error[tree-bound]: {run}");

    if case.perturbation != Perturbation::Random {
        let mut other = ExecuteOptions::default();
        other.schedule = Schedule::Seed(!case.seed);
        other.primitives = options.primitives;
        let again = execute(launch.program(), &[&input], &other).unwrap();
        assert_same_bits(&again.outputs[0], &run.output, "another schedule");
        assert_eq!(again.poisoned, 0);
    }
}

/// Hostile lines, or ramps on which every element matters, brought into `[low, high]`.
fn hostile_input(case: &SmallLaunch, lines: &Lines, [low, high]: [f64; 2]) -> Tensor {
    let format = case.dtype.format().unwrap();
    let mut random = Rng::with_seed(case.seed);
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

/// A launch is refused for a good reason, or it is safe and fits.
pub fn launch_fits_or_is_refused<const ELEMENTS: usize>(
    case: &LaunchCase<ELEMENTS>,
    kernels: Kernels,
) {
    let launch = match kernels.logcumsumexp(case) {
        Ok(launch) => launch,
        Err(error) => return assert!(is_deserved(case, &error), "error[refusal]: {error}"),
    };
    let program = launch.program();
    if program.estimated_instructions() <= MOST_CHECKED {
        let report = check(program, &strict());
        let target = program.target();
        assert_safe(&report);
        assert!(report.peak_bytes.iter().all(|&(memory, peak)| peak <= target.capacity(memory)));
        assert!(time(program).is_ok_and(|timing| timing.modelled_time_us > 0.0));
    }
}

/// With the default tile, no memory on the chip is ever too small.
fn is_deserved<const ELEMENTS: usize>(case: &LaunchCase<ELEMENTS>, error: &InputError) -> bool {
    let cause = error.cause();
    let tensors = 2 * case.shape.iter().product::<usize>() * case.dtype.size();
    match cause.split_once(" is ").filter(|_| cause.contains(" bytes short")) {
        _ if case.output != case.shape => cause.starts_with("the output has shape"),
        Some(("GDRAM", _)) => {
            tensors + WORKSPACE_BYTES > case.settings.device.target().capacity(Memory::Gdram)
        }
        Some(_) => case.settings.tile.is_some(),
        None => cause.contains("instructions"),
    }
}
