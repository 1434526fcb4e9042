//! What holds for every launch of the grouped matmul on Ascend.

use fastrand::Rng;
use tileproof::ascend::{GroupedMatmul, Problem, Settings};
use tileproof::kernel::{Perturbation, check, time};
use tileproof::{Grade, InputError, RunOptions, Tensor};
use tileproof_device::program::target::Pipe;

use super::ascend_case::{LargeAscend, SmallAscend};
use super::matmul_case::tensor;
use super::{
    Kernels, assert_coherent, assert_inside_own_bound, assert_safe, assert_same_bits, strict,
};

/// The launch is safe, and its output is inside its own bound and the `bounded` one however exp and
/// division err. Its bits are those of the default settings under another schedule.
pub fn matmul_launch_is_inside_its_bound(case: &SmallAscend, kernels: Kernels) {
    let SmallAscend { k, n, ref counts, ref problem, .. } = *case;
    let mut random = Rng::with_seed(case.seed);
    // Some rows may belong to no group.
    let m = counts.iter().sum::<usize>() + random.usize(..3) / 2;
    let groups = counts.len();
    let range = [-128..=127, -10..=9, -128..=-127][random.usize(..3)].clone();
    let x = tensor(&[m, k], || random.i8(range.clone()));
    let weight = tensor(&[groups, k, n], || random.i8(range.clone()));
    let limit = [3000, 1 << 30][random.usize(..2)];
    let bias = tensor(&[groups, n], || random.i32(-limit..=limit));
    // Scales bring z to where activations bend, far beyond it, or down among the subnormals.
    let biggest = if problem.has_bias { limit as f32 } else { 1.0 };
    let typical = f32::from(*range.start()).powi(2) * (k as f32).sqrt() + biggest;
    let exponents = [-4..=5, -4..=5, 0..=24, -140..=0][random.usize(..4)].clone();
    let mut scale = |unit: f32| {
        unit * (2.0 * random.f32() - 1.0) * libm::exp2f(random.i16(exponents.clone()).into())
    };
    let token_scale = tensor(&[m], || scale(1.0));
    let scale = tensor(&[groups, n], || scale(4.0 / typical));
    let list = Tensor::from(counts.iter().map(|&count| count as i64).collect::<Vec<_>>());
    let mut operands = tileproof::GroupedMatmul::new(&x, &weight, &list, &scale);
    operands.activation = problem.activation;
    operands.out_dtype = problem.out_dtype;
    operands.bias = problem.has_bias.then_some(&bias);
    operands.pertoken_scale = problem.has_pertoken_scale.then_some(&token_scale);

    let run = |settings: &Settings, seed| {
        let mut options = RunOptions::default();
        options.seed = seed;
        options.check = strict();
        options.primitives.perturbation = case.perturbation;
        let launch = kernels.grouped_matmul(&Problem::of(&operands).unwrap(), settings).unwrap();
        // If the program cannot run, the checker must be able to say why.
        let report = (launch.run(&operands, &options))
            .inspect_err(|_| assert_safe(&check(launch.program(), &strict())))
            .unwrap();
        assert_safe(&report.launch.check);
        assert_coherent(&report.audit);
        if report.audit.judged > 0 {
            assert_inside_own_bound(&report);
            assert_eq!(report.audit.grades[1].violations, 0, "{} in {report}", Grade::Bounded);
        }
        report.output
    };
    let output = run(&case.settings, case.seed);
    if case.perturbation != Perturbation::Random {
        let mut other = Settings::default();
        other.cores = Some(2);
        assert_same_bits(&run(&other, !case.seed), &output, "other settings");
    }
}

/// `None` if the launch is refused, which must be for a setting that is out of range, or for a memory
/// and the bytes that it lacks.
fn launch(case: &LargeAscend, kernels: Kernels) -> Option<GroupedMatmul> {
    let is_deserved = |error: &InputError| {
        error.cause().contains(" bytes short") || case.oversteps && error.cause().contains(", not ")
    };
    let launch = kernels.grouped_matmul(&case.problem, &case.settings);
    launch.inspect_err(|error| assert!(is_deserved(error), "error[refusal]: {error}")).ok()
}

/// No timing of a launch that fits hangs, races, or overflows or leaks a flag. The timing model, which
/// plays the queues apart from the checker, finishes it too.
pub fn matmul_launch_never_hangs(case: &LargeAscend, kernels: Kernels) {
    let Some(launch) = launch(case, kernels) else { return };
    assert_safe(&check(launch.program(), &strict()));
    assert!(time(launch.program()).is_ok());
}

/// By addresses alone: cores never share bytes of the workspace, any `slots` tiles in a row of one
/// core lie apart, and all lie within the size that the host reports.
pub fn matmul_slots_never_overlap(case: &LargeAscend, kernels: Kernels) {
    let Some(launch) = launch(case, kernels) else { return };
    let stores = launch.program().instructions().filter(|(_, found)| found.pipe == Pipe::Fixpipe);
    let stores: Vec<_> = stores
        .filter_map(|(at, found)| {
            Some((
                (at.core, found.origin.tile),
                found.op.destination().map(|to| to.offset()..to.end())?,
            ))
        })
        .collect();
    assert_eq!(stores.is_empty(), !case.has_work());
    let size = launch.workspace_bytes();
    for (index, ((core, turn), bytes)) in stores.iter().enumerate() {
        assert!(bytes.end <= size, "error[slot-addresses]: {bytes:?} in {size} bytes");
        for ((other_core, other_turn), other) in &stores[..index] {
            let apart = turn.zip(*other_turn).map_or(1, |(a, b)| a.abs_diff(b) as usize);
            let may_share = core == other_core && apart.is_multiple_of(case.settings.slots);
            let are_apart = bytes.end <= other.start || other.end <= bytes.start;
            assert!(may_share || are_apart, "error[slot-addresses]: {bytes:?} meets {other:?}");
        }
    }
}
