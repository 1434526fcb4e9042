//! The grouped matmul on Ascend: the case study, an expert layer, refusals and tuning.

use sha2::{Digest, Sha256};
use tileproof::ascend::{self, Device, Problem, Ratio, Settings};
use tileproof::kernel::{Perturbation, Safety};
use tileproof::mlu::Logcumsumexp;
use tileproof::{
    Activation, Grade, GroupListType, GroupedMatmul, RunOptions, RunReport, Scan, Tensor, Verdict,
    WeightFormat,
};
use tileproof_kit::properties::strict;
use tileproof_tensor::WeightLayout;

use crate::support::{Layer, assert_diagnosed};

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

fn stages() -> [Settings; 4] {
    let stages = [
        (Ratio::OneToOne, 1, 1),
        (Ratio::OneToTwo, 1, 1),
        (Ratio::OneToTwo, 4, 1),
        (Ratio::OneToTwo, 4, 2),
    ];
    stages.map(|stage| {
        settings(|s| (s.cores, (s.ratio, s.slots, s.vector_buffers)) = (Some(8), stage))
    })
}

fn fast_gelu(layer: &Layer) -> GroupedMatmul<'_> {
    let mut operands = layer.matmul();
    operands.activation = Activation::FastGelu;
    operands
}

fn run_with(operands: &GroupedMatmul, settings: &Settings, options: &mut RunOptions) -> RunReport {
    options.check = strict();
    let launch = ascend::GroupedMatmul::new(&Problem::of(operands).unwrap(), settings).unwrap();
    let report = launch.run(operands, options).unwrap();
    assert_eq!(report.launch.check.verdict, Safety::Safe, "{report}");
    report
}

fn passing_output(operands: &GroupedMatmul, settings: &Settings, seed: u64) -> Tensor {
    let mut options = RunOptions::default();
    options.seed = seed;
    let report = run_with(operands, settings, &mut options);
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    assert!(matches!(report.audit.grade, Grade::Exact | Grade::Bounded), "{report}");
    report.output
}

fn assert_same_in_every_stage(layer: &Layer) {
    let runs =
        (0..).zip(stages()).map(|(seed, stage)| passing_output(&fast_gelu(layer), &stage, seed));
    let outputs: Vec<_> = runs.collect();
    assert!(outputs.iter().all(|output| output.as_bytes() == outputs[0].as_bytes()));
}

#[test]
fn the_case_study_gives_the_same_bits_in_all_four_stages() {
    assert_same_in_every_stage(&Layer::sized(1024, 8192, &[128; 8]));
}

fn expert_counts() -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..256).map(|expert| if expert == 77 { 300 } else { random.i64(-6..5).max(0) }).collect()
}

#[test]
fn an_expert_layer_with_256_sparse_groups_passes_in_all_four_stages() {
    assert_same_in_every_stage(&Layer::sized(520, 700, &expert_counts()));
}

#[test]
fn an_expert_layer_too_large_to_run_is_still_decided() {
    let problem = Problem::new(7169, 4097, &[50; 256], Activation::Silu);
    let report =
        ascend::GroupedMatmul::new(&problem, &Settings::default()).unwrap().check(&strict());
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
}

#[test]
fn nz_weights_and_a_sparse_list_give_the_same_output() {
    let layer = Layer::sized(37, 45, &[20, 0, 28]);
    let plain = passing_output(&fast_gelu(&layer), &Settings::default(), 0);
    let layout = WeightLayout { groups: 3, k: 37, n: 45, format: WeightFormat::Nd };
    let stored = layout.convert(layer.weight.values().unwrap(), WeightFormat::Nz);
    let weight = Tensor::new(&[3, 2, 3, 16, 32], stored).unwrap();
    let (pairs, mut operands) = (Tensor::from(vec![0_i64, 20, 2, 28]), fast_gelu(&layer));
    (operands.weight, operands.weight_format) = (&weight, WeightFormat::Nz);
    (operands.group_list, operands.group_list_type) = (&pairs, GroupListType::Sparse);
    assert_eq!(passing_output(&operands, &Settings::default(), 1), plain);

    let swapped = Tensor::from(vec![2_i64, 20, 0, 28]);
    operands.group_list = &swapped;
    assert_ne!(passing_output(&operands, &Settings::default(), 1), plain);
}

/// The digests were recorded on x86-64 Linux, from outputs that pass their audit.
#[test]
fn outputs_have_the_same_bits_on_every_host() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut small =
        |len| Tensor::from((0..len).map(|_| f32::from(random.i8(..)) / 1024.0).collect::<Vec<_>>());
    let mut layer = Layer::new();
    (layer.scale, layer.pertoken_scale) = (small(3 * 96).reshape(&[3, 96]).unwrap(), small(48));
    let product = passing_output(&fast_gelu(&layer), &Settings::default(), 0);
    let line = small(5000);
    let launch =
        Logcumsumexp::new(line.shape(), line.dtype(), Scan::default(), &Default::default());
    let scan = launch.unwrap().run(&line, &RunOptions::default()).unwrap();
    assert_eq!(scan.verdict(), Verdict::Pass);
    let digests =
        [product, scan.output].map(|output| Sha256::digest(output.as_bytes())[..4].to_vec());
    assert_eq!(digests, [[74, 170, 95, 230], [242, 194, 162, 243]]);
}

#[test]
fn the_bound_follows_the_accuracy_of_exp_and_division() {
    let (layer, mut options) = (Layer::sized(64, 512, &[200]), RunOptions::default());
    let fine = run_with(&fast_gelu(&layer), &Settings::default(), &mut options);
    options.primitives.perturbation = Perturbation::Down;
    options.primitives.div_ulp = 4000.0;
    let coarse = run_with(&fast_gelu(&layer), &Settings::default(), &mut options);
    assert_eq!((coarse.verdict(), coarse.audit.grade), (Verdict::Pass, Grade::None), "{coarse}");
    assert!(coarse.max_bound > 100.0 * fine.max_bound && coarse.audit.worst.unwrap().load > 0.5);
}

#[test]
fn a_sum_that_leaves_int32_fails_with_a_warning() {
    let mut layer = Layer::sized(64, 32, &[16]);
    layer.bias = Tensor::new(&[1, 32], vec![i32::MAX; 32]).unwrap();
    let report = run_with(&fast_gelu(&layer), &Settings::default(), &mut RunOptions::default());
    assert_eq!(report.verdict(), Verdict::Fail);
    assert!(report.audit.warnings[0].contains("leaves int32"), "{report}");
}

#[test]
fn a_scale_that_overflows_f32_fails_with_that_diagnosis() {
    let mut layer = Layer::sized(64, 32, &[16]);
    layer.scale = Tensor::new(&[1, 32], vec![3e38_f32; 32]).unwrap();
    let report = run_with(&fast_gelu(&layer), &Settings::default(), &mut RunOptions::default());
    assert_diagnosed(&report.audit, &["beyond f32"]);
}

#[test]
fn a_run_that_judges_no_row_is_undecided() {
    let mut layer = Layer::sized(64, 32, &[16]);
    layer.counts = vec![0_i64].into();
    let report = run_with(&fast_gelu(&layer), &Settings::default(), &mut RunOptions::default());
    assert_eq!(report.verdict(), Verdict::Undecided);
}

#[test]
fn host_tiling_reports_the_workspace_and_refuses_what_cannot_fit() {
    let problem = Problem::new(1024, 8192, &[128; 8], Activation::FastGelu);
    let launch = |settings: Settings| ascend::GroupedMatmul::new(&problem, &settings);
    assert_eq!(launch(stages()[3]).unwrap().check(&strict()).workspace_bytes, 4 << 20);
    for (refused, start) in [
        (settings(|s| s.tile_m = 256), "L1 is 2304 bytes short"),
        (settings(|s| (s.tile_m, s.k_steps) = (256, 1)), "L0C is 131072 bytes short"),
        (settings(|s| (s.tile_k, s.k_steps) = (256, 1)), "L0B is 65536 bytes short"),
        (
            settings(|s| (s.tile_m, s.tile_n, s.tile_k, s.vector_rows) = (16, 512, 32, 8)),
            "BT is 1024 bytes short",
        ),
        (settings(|s| s.vector_rows = 32), "UB is 36096 bytes short"),
        (settings(|s| s.slots = 16), "--slots must be from 1 to 15"),
        (settings(|s| s.tile_n = 48), "--tile-n must be a multiple of 32"),
        (
            settings(|s| (s.device, s.cores) = (Device::Ascend910B3, Some(24))),
            "ascend910b3 has 1 to 20",
        ),
    ] {
        let cause = launch(refused).unwrap_err().to_string();
        assert!(cause.starts_with(start), "{cause}");
    }
    let nearly_full =
        |reserve_ub| settings(|s| (s.tile_n, s.vector_rows, s.reserve_ub) = (96, 72, reserve_ub));
    assert!(launch(nearly_full(false)).is_ok() && launch(nearly_full(true)).is_err());
}

#[test]
fn problems_beyond_the_device_are_refused() {
    let refusal = |k, n, counts: &[usize], activation| {
        let problem = Problem::new(k, n, counts, activation);
        ascend::GroupedMatmul::new(&problem, &Settings::default()).unwrap_err().to_string()
    };
    assert!(refusal(64, 64, &[4], Activation::Gelu).contains("no erf"));
    assert!(refusal(65_536, 64, &[4], Activation::Relu).contains("at most 65535"));
    assert!(refusal(64, 64, &[1; 1025], Activation::Relu).contains("at most 1024 groups"));
    assert!(refusal(65_535, 65_535, &[1; 20], Activation::Relu).starts_with("GM is"));
    assert!(refusal(64, 64, &[usize::MAX, 9], Activation::Relu).contains("instructions"));

    let (layer, other) =
        (Layer::sized(32, 32, &[3, 4]), Problem::new(32, 32, &[4, 3], Activation::FastGelu));
    let launch = ascend::GroupedMatmul::new(&other, &Settings::default()).unwrap();
    assert!(launch.run(&fast_gelu(&layer), &RunOptions::default()).is_err());
}

#[test]
fn tuning_beats_the_last_stage_in_the_model() {
    let problem = Problem::new(1024, 8192, &[128; 8], Activation::FastGelu);
    let launch = |settings: &Settings| ascend::GroupedMatmul::new(&problem, settings).unwrap();
    let [first, .., last] = stages();
    let last_time = launch(&last).check(&strict()).timing.unwrap().modelled_time_us;
    for start in [&first, &last] {
        let tuning = launch(start).tune().unwrap();
        println!("{tuning}");
        assert!(tuning.best.modelled_time_us < last_time && tuning.best.settings.cores == Some(8));
        assert_eq!(launch(&tuning.best.settings).check(&strict()).verdict(), Verdict::Pass);
    }
}
