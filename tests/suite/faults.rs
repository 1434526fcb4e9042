//! The fault catalogue: the fuzz targets' properties find each fault on seeded random inputs, and
//! each switch has the trigger of its original.

use std::panic::catch_unwind;

use tileproof::kernel::{Safety, check};
use tileproof::mlu::{Device, Logcumsumexp, Settings, Variant};
use tileproof::{
    Activation, AuditOptions, DType, RunOptions, Scan, Tensor, Verdict, ascend, audit_logcumsumexp,
};
use tileproof_kit::properties::Fault::{self, *};
use tileproof_kit::properties::{Kernels, strict};

use crate::properties::KERNEL_TARGETS;

/// A hunt gives up after this many cases.
const CASES: usize = 3000;

/// A target that must find the fault, and checks of which one must object.
fn expected(fault: Fault) -> (&'static str, &'static [&'static str]) {
    match fault {
        LostLastCarry | StaleCarry | ExpOverflow | ExpUnderflow | HalfSums => {
            ("mlu_bound", &["own-bound"])
        }
        LostSmallResults => ("lcse_ulp", &["max-ulp"]),
        NoCores | EndlessBatches | EndlessPasses | EmptyCore | IllegalUnion | FloatLimits => {
            ("mlu_memory", &["invalid-launch"])
        }
        ShortBatchStride => ("mlu_memory", &["unwritten"]),
        WrongElementSize | FixedTile => ("mlu_memory", &["bounds"]),
        UncheckedOutput => ("mlu_memory", &["bounds", "unwritten"]),
        OffsetsInOutput => ("mlu_memory", &["race"]),
        SkippedBarrier => ("mlu_memory", &["deadlock"]),
        UnclearedCarry => ("mlu_memory", &["uninitialised"]),
        WrappedOffset => ("mlu_huge", &["bounds"]),
        MissingBarrier | EarlyRelease | OverlaidTemporary | UnguardedLoad | BarrierInBranch
        | ExtraPriming => ("ascend_sync", &["race"]),
        NoFixpipeWait => ("ascend_sync", &["flag-reuse"]),
        UnprimedEvents | WaitBeforeSet => ("ascend_sync", &["deadlock"]),
        SixteenSlots | OneFlagForAll => ("ascend_sync", &["flag-overflow"]),
        UbOverflow => ("ascend_sync", &["bounds"]),
        EmptyDepth => ("ascend_sync", &["uninitialised"]),
        SpareCredits | ShortWorkspace => ("ascend_workspace", &["slot-addresses"]),
        TotalsAsCounts => ("ascend_bound", &["bounds"]),
    }
}

/// The same for every fault.
fn inputs() -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..CASES).map(move |_| (0..96).map(|_| random.u8(..)).collect())
}

fn hunt(fault: Fault) -> Result<(), String> {
    let (target, checks) = expected(fault);
    let faulty = Kernels::with(fault);
    let (_, run) = KERNEL_TARGETS.into_iter().find(|&(name, _)| name == target).unwrap();
    let objection = |input: &[u8], kernels| {
        let panic = catch_unwind(|| run(input, kernels)).err()?;
        Some(panic.downcast_ref::<String>().cloned().unwrap_or_default())
    };
    let (passed, message, input) = (inputs().enumerate())
        .find_map(|(passed, input)| Some((passed, objection(&input, faulty)?, input)))
        .ok_or("it was not found")?;
    println!("{fault}: {target} found it with case {}", passed + 1);
    if !checks.iter().any(|check| message.contains(&format!("error[{check}]"))) {
        return Err(format!("another check found it: {message}"));
    }
    if let Some(message) = objection(&input, Kernels::SOUND) {
        return Err(format!("its case fails with the switch off: {message}"));
    }
    let some_pass = passed > 0 || inputs().any(|input| objection(&input, faulty).is_none());
    some_pass.then_some(()).ok_or_else(|| "no case passes with it".to_owned())
}

fn assert_all_found(is_chosen: impl Fn(&str) -> bool) {
    let faults = Fault::ALL.iter().filter(|fault| is_chosen(fault.name()));
    let misses: Vec<_> =
        faults.filter_map(|&fault| Some(format!("{fault}: {}", hunt(fault).err()?))).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn every_fault_of_the_scan_is_found() {
    assert_all_found(|name| !name.starts_with("ascend"));
}

#[test]
fn every_fault_of_the_matmul_is_found() {
    assert_all_found(|name| name.starts_with("ascend"));
}

#[test]
fn the_docs_list_every_fault_with_its_source() {
    let docs = include_str!("../../docs/faults.md");
    for fault in Fault::ALL {
        assert!(docs.contains(&format!("| `{fault}` | {} |", fault.source())), "{fault}");
    }
}

fn paper(device: Device, clusters: usize) -> Settings {
    let mut settings = Settings::default();
    settings.variant = Variant::Paper;
    settings.device = device;
    settings.clusters = Some(clusters);
    settings
}

/// A vector is scanned along its only dimension, and anything else along its second.
fn scan_launch(
    kernels: Kernels,
    shape: &[usize],
    dtype: DType,
    settings: &Settings,
) -> Logcumsumexp {
    let scan = Scan::along(if shape.len() == 1 { 0 } else { 1 });
    kernels.logcumsumexp_into(shape, shape, dtype, scan, settings).unwrap()
}

#[test]
fn the_checker_finds_the_published_triggers_and_passes_their_neighbours() {
    use DType::{F16, F32};
    let x4 = |clusters| paper(Device::Mlu370X4, clusters);
    let mlu590 = paper(Device::Mlu590, 8);
    let triggers = [
        (NoCores, &[1, 1, 31][..], &[1, 1, 32][..], F32, x4(8)),
        (EndlessBatches, &[2, 1, 81_921], &[2, 1, 81_920], F32, x4(8)),
        (ShortBatchStride, &[2, 2, 40_961], &[2, 2, 40_960], F32, x4(8)),
        (WrongElementSize, &[2, 1281], &[2, 1280], F16, x4(8)),
        (OffsetsInOutput, &[147_457], &[147_456], F32, x4(8)),
        (SkippedBarrier, &[147_457], &[147_456], F32, x4(1)),
        (UnclearedCarry, &[147_457], &[147_456], F32, x4(2)),
        (EndlessPasses, &[1, 1, 2_539_551], &[1, 1, 2_539_550], F32, x4(8)),
        (EmptyCore, &[1, 1, 65], &[1, 1, 64], F32, x4(8)),
        (FloatLimits, &[2, 641], &[2, 640], F16, mlu590),
        (FloatLimits, &[2, 1, 40_961], &[2, 1, 40_960], F16, mlu590),
        (FixedTile, &[49_153], &[49_152], F32, mlu590),
    ];
    for (fault, trigger, neighbour, dtype, settings) in triggers {
        let checked = |kernels, shape| {
            check(scan_launch(kernels, shape, dtype, &settings).program(), &strict())
        };
        let found = checked(Kernels::with(fault), trigger);
        let (_, kinds) = expected(fault);
        assert!(found.findings.iter().any(|f| kinds.contains(&f.kind.name())), "{fault}: {found}");
        for clean in [checked(Kernels::with(fault), neighbour), checked(Kernels::SOUND, trigger)] {
            assert_eq!(clean.verdict, Safety::Safe, "{fault}: {clean}");
        }
    }
}

#[test]
fn the_audit_finds_the_published_triggers_and_passes_their_neighbours() {
    let x4 = |clusters| paper(Device::Mlu370X4, clusters);
    let ones = |len| vec![1.0_f32; len];
    for (fault, trigger, last, neighbour, settings) in [
        (LostLastCarry, ones(147_457), 1.0, ones(147_456), x4(8)),
        (StaleCarry, ones(294_913), 1.0, ones(294_912), x4(2)),
        (ExpOverflow, vec![88.8], f64::INFINITY, vec![-88.8], Settings::default()),
        (ExpUnderflow, vec![-104.0], f64::NEG_INFINITY, vec![104.0], Settings::default()),
    ] {
        let run = |kernels, values: &[f32]| {
            let launch = scan_launch(kernels, &[values.len()], DType::F32, &settings);
            launch.run(&Tensor::from(values.to_vec()), &RunOptions::default()).unwrap()
        };
        let found = run(Kernels::with(fault), &trigger);
        assert_eq!((found.verdict(), found.audit.violations), (Verdict::Fail, 1), "{found}");
        let wrong = found.output.get(trigger.len() - 1);
        assert!(wrong == last || (wrong - last).abs() < 1e-6, "{fault}: {wrong}");
        for clean in [run(Kernels::with(fault), &neighbour), run(Kernels::SOUND, &trigger)] {
            assert_eq!(clean.verdict(), Verdict::Pass, "{fault}: {clean}");
        }
    }
}

#[test]
fn both_mlu_variants_lose_small_results_which_only_a_limit_in_ulp_rejects() {
    let input = Tensor::from(vec![0.0_f32, -20.0]);
    for settings in [Settings::default(), paper(Device::Mlu370X4, 8)] {
        let launch = scan_launch(Kernels::SOUND, &[2], DType::F32, &settings);
        let output = launch.run(&input, &RunOptions::default()).unwrap().output;
        let verdicts = [None, Some(1024.0)].map(|max_ulp| {
            let mut options = AuditOptions::default();
            options.max_ulp = max_ulp;
            audit_logcumsumexp(&input, &output, Scan::default(), &options).unwrap().verdict
        });
        assert_eq!(verdicts, [Verdict::Undecided, Verdict::Fail]);
    }
}

#[test]
fn each_fault_of_the_matmul_spares_a_launch_that_is_nearly_its_trigger() {
    let rows = |counts: &[usize]| ascend::Problem::new(32, 32, counts, Activation::None);
    let mut no_tokens = rows(&[8]);
    let mut no_bias = rows(&[8]);
    no_tokens.has_pertoken_scale = false;
    no_bias.has_bias = false;
    let mut settings = ascend::Settings::default();
    settings.cores = Some(1);
    settings.slots = 2;
    settings.vector_rows = 8;
    settings.tile_m = 64;
    settings.tile_n = 32;
    for (fault, trigger, neighbour) in [
        (MissingBarrier, rows(&[8]), no_tokens.clone()),
        (BarrierInBranch, no_tokens, rows(&[8])),
        (WaitBeforeSet, rows(&[8]), no_bias),
        (EarlyRelease, rows(&[33]), rows(&[32])),
        (UnguardedLoad, rows(&[33]), rows(&[32])),
        (ExtraPriming, rows(&[33]), rows(&[32])),
        (OverlaidTemporary, rows(&[17]), rows(&[16])),
        (SpareCredits, rows(&[65]), rows(&[64])),
        (NoFixpipeWait, rows(&[129]), rows(&[128])),
        (ShortWorkspace, rows(&[8, 8]), rows(&[64, 8])),
        (TotalsAsCounts, rows(&[8, 8]), rows(&[0, 8])),
        (EmptyDepth, ascend::Problem::new(0, 32, &[8], Activation::None), rows(&[8])),
    ] {
        let verdicts = [&trigger, &neighbour].map(|problem| verdict(fault, problem, &settings));
        assert_eq!(verdicts, [Safety::Faulty, Safety::Safe], "{fault}");
    }
}

fn verdict(fault: Fault, problem: &ascend::Problem, settings: &ascend::Settings) -> Safety {
    let launch = Kernels::with(fault).grouped_matmul(problem, settings).unwrap();
    check(launch.program(), &strict()).verdict
}

#[test]
fn a_counter_overflows_only_from_the_sixteenth_tile() {
    for (fault, slots) in [(SixteenSlots, 16), (OneFlagForAll, 4)] {
        let mut settings = ascend::Settings::default();
        settings.cores = Some(1);
        settings.slots = slots;
        let verdicts = [15, 16].map(|experts| {
            let problem = ascend::Problem::new(64, 64, &vec![8; experts], Activation::None);
            verdict(fault, &problem, &settings)
        });
        assert_eq!(verdicts, [Safety::Safe, Safety::Faulty], "{fault}");
    }
}
