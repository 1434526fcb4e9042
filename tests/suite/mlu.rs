//! Logcumsumexp on the MLU: the paper's shapes, the published kernel's triggers, and tuning.

use tileproof::kernel::{Perturbation, Safety};
use tileproof::mlu::{Device, Logcumsumexp, Settings, Tiling, Variant};
use tileproof::{DType, Grade, RunOptions, RunReport, Scan, Tensor, Verdict, f16};
use tileproof_kit::properties::strict;

use crate::support::{normal, tensor};

const TABLE_2: [(&[usize], isize); 10] = [
    (&[2, 135, 45, 256], 2),
    (&[21, 41, 44], 0),
    (&[10, 60, 8, 43], 1),
    (&[648, 50], 1),
    (&[1160, 28], 1),
    (&[15200, 15], 1),
    (&[16, 166], 1),
    (&[9388608], 0),
    (&[4194304], 0),
    (&[1048576], 0),
];

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

fn paper() -> Settings {
    settings(|s| s.variant = Variant::Paper)
}

fn run_with(input: &Tensor, scan: Scan, settings: &Settings, way: Perturbation) -> RunReport {
    let mut options = RunOptions::default();
    (options.check, options.primitives.perturbation) = (strict(), way);
    let launch = Logcumsumexp::new(input.shape(), input.dtype(), scan, settings).unwrap();
    let report = launch.run(input, &options).unwrap();
    assert_eq!(report.launch.check.verdict, Safety::Safe, "{report}");
    report
}

fn run(input: &Tensor, dim: isize, settings: &Settings) -> RunReport {
    run_with(input, Scan::along(dim), settings, Perturbation::None)
}

fn typed(dtype: DType, shape: &[usize], values: &[f64]) -> Tensor {
    if dtype == DType::F16 { tensor::<f16>(shape, values) } else { tensor::<f32>(shape, values) }
}

fn noise(dtype: DType, shape: &[usize]) -> Tensor {
    typed(dtype, shape, &normal(shape.iter().product(), 5))
}

#[track_caller]
fn assert_passes(report: &RunReport) {
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    assert!(matches!(report.audit.grade, Grade::Exact | Grade::Tree), "{report}");
}

#[test]
fn both_variants_pass_on_the_papers_shapes() {
    for (shape, dim) in TABLE_2 {
        let input = noise(DType::F32, shape);
        let stable = run(&input, dim, &Settings::default());
        assert_passes(&stable);
        let slack = stable.max_bound / stable.audit.max_abs_error;
        assert!(slack < 1000.0, "{shape:?}: {slack}");
        let published = run(&input, dim, &paper());
        assert_eq!(published.verdict(), Verdict::Pass, "{published}");
        assert!(published.audit.warnings.is_empty(), "{published}");
        let busy = |report: &RunReport| report.launch.timing.as_ref().unwrap().busy_cores;
        assert!(busy(&stable) >= 16, "{stable}");
        println!(
            "{shape:?}: bound/error {slack:.0}, busy cores {} and {}",
            busy(&stable),
            busy(&published)
        );
    }
}

/// Shape, dim, type, clusters and card of each trigger that depends on the launch alone.
#[test]
fn no_launch_that_broke_the_published_kernel_breaks_ours() {
    use DType::{F16, F32};
    use Device::{Mlu370X4 as X4, Mlu590 as M590};
    let mut triggers: Vec<(Vec<usize>, isize, DType, usize, Device)> = vec![
        (vec![1, 2], 0, F32, 8, X4),
        (vec![3, 31], 0, F32, 8, X4),
        (vec![3, 63], 0, F16, 8, X4),
        (vec![2, 1, 81_921], 1, F32, 8, X4),
        (vec![2, 2, 40_961], 1, F32, 8, X4),
        (vec![2, 1281], 1, F16, 8, X4),
        (vec![294_913], 0, F32, 2, X4),
        (vec![589_825], 0, F32, 4, X4),
        (vec![1, 2_539_551], 0, F32, 8, X4),
        (vec![1, 65], 0, F32, 8, X4),
        (vec![1, 129], 0, F16, 8, X4),
        (vec![2, 641], 1, F16, 8, M590),
        (vec![2, 1, 40_961], 1, F16, 8, M590),
        (vec![49_153], 0, F32, 8, M590),
    ];
    triggers.extend((1..=8).map(|clusters| (vec![147_457], 0, F32, clusters, X4)));
    triggers.extend([3, 5, 6, 7].map(|clusters| (vec![70, 9, 33], 1, F32, clusters, X4)));
    for (shape, dim, dtype, clusters, device) in triggers {
        let stable = settings(|s| (s.clusters, s.device) = (Some(clusters), device));
        let input = noise(dtype, &shape);
        assert_passes(&run(&input, dim, &stable));
        let published = settings(|s| {
            (s.clusters, s.device, s.variant) = (Some(clusters), device, Variant::Paper)
        });
        let report = run(&input, dim, &published);
        assert_eq!(report.audit.violations, 0, "{report}");
    }
}

#[test]
fn data_that_breaks_the_papers_method_fails_it_and_passes_the_stable_one() {
    for (dtype, shape, value) in [
        (DType::F32, vec![1], 88.8),
        (DType::F32, vec![1], -104.0),
        (DType::F16, vec![1], 11.1),
        (DType::F16, vec![1], -17.4),
        (DType::F16, vec![1], -17.0),
        (DType::F16, vec![30_000], 1.0),
        (DType::F16, vec![4096, 64], 0.0),
    ] {
        let input = typed(dtype, &shape, &vec![value; shape.iter().product()]);
        assert_passes(&run(&input, 0, &Settings::default()));
        let report = run(&input, 0, &paper());
        assert_eq!(report.verdict(), Verdict::Fail, "{report}");
        assert!(report.input_range.as_ref().is_some_and(|range| !range.contains(&value)));
        assert!(report.audit.warnings[0].contains("`stable` variant"), "{report}");
    }
}

#[test]
fn small_results_are_inside_the_bound() {
    let tiny = run(&Tensor::from(vec![1e-8_f32]), 0, &Settings::default());
    assert_eq!(tiny.audit.grade, Grade::Exact);
    assert_passes(&run(&Tensor::from(vec![0.0_f32, -20.0]), 0, &Settings::default()));
}

#[test]
fn a_half_sum_too_long_to_bound_is_not_passed() {
    let report = run(&typed(DType::F16, &[2049, 64], &vec![0.0; 2049 * 64]), 0, &paper());
    assert_eq!(report.verdict(), Verdict::Undecided, "{report}");
    assert!(report.input_range.unwrap().is_empty());
}

#[test]
fn the_stable_variant_is_right_at_the_ends_of_the_range() {
    let (inf, top) = (f64::INFINITY, f64::from(f32::MAX));
    for line in [
        [-inf, -inf, 1.0, -inf, 2.0],
        [inf, inf, 1.0, -inf, inf],
        [1.0, f64::NAN, 2.0, inf, -inf],
        [-top, -top, top, top, -top],
        [-inf, -top, -1e30, 0.0, 100.0],
        [-top, inf, top, f64::NAN, 0.0],
    ] {
        for (reverse, exclusive) in [(false, false), (true, false), (false, true), (true, true)] {
            let scan = Scan::along(0).reverse(reverse).exclusive(exclusive);
            for tile in [None, Some(1), Some(2)] {
                let settings = settings(|s| s.tile = tile);
                assert_passes(&run_with(
                    &tensor::<f32>(&[5], &line),
                    scan,
                    &settings,
                    Perturbation::Up,
                ));
            }
        }
    }
}

/// On this ramp each element is the largest so far by a wide margin, so none can be dropped unseen.
#[test]
fn every_element_of_a_long_line_counts() {
    let n = 1_179_649;
    let ramp = |i: usize| {
        let j = i as f64 - (n / 2) as f64;
        j.signum() * 1000.0 * (160.0 * j.abs() / n as f64).exp_m1()
    };
    let input = tensor::<f32>(&[n], &(0..n).map(ramp).collect::<Vec<_>>());
    for clusters in [1, 8] {
        assert_passes(&run(&input, 0, &settings(|s| s.clusters = Some(clusters))));
    }
}

#[test]
fn the_worst_primitives_come_near_the_bound_and_stay_inside() {
    let input = typed(DType::F32, &[65_536], &vec![-11.0; 65_536]);
    for way in [Perturbation::Up, Perturbation::Down] {
        let report = run_with(&input, Scan::default(), &Settings::default(), way);
        assert_passes(&report);
        let load = report.audit.worst.as_ref().unwrap().load;
        println!("{way}: {load}");
        assert!(load > 0.25, "{way}: {load}");
    }
}

#[test]
fn the_bound_follows_the_programs_depth_and_the_primitives() {
    let input = noise(DType::F32, &[4096, 64]);
    let bound = |settings: &Settings| run(&input, 0, settings).max_bound;
    let blelloch =
        settings(|s| (s.variant, s.scan) = (Variant::Paper, "blelloch".parse().unwrap()));
    assert!(bound(&paper()) > 20.0 * bound(&blelloch));

    let launch = Logcumsumexp::new(input.shape(), DType::F32, Scan::along(0), &Settings::default());
    let mut options = RunOptions::default();
    (options.primitives.exp_ulp, options.primitives.perturbation) = (50.0, Perturbation::Up);
    let coarse = launch.unwrap().run(&input, &options).unwrap();
    assert_eq!(coarse.verdict(), Verdict::Pass);
    assert!(coarse.audit.max_abs_error > bound(&Settings::default()));
}

#[test]
fn offsets_past_32_bits_are_safe() {
    for (shape, dim) in [([3, 1 << 30], 0), ([1 << 21, 1024], 1)] {
        let launch = Logcumsumexp::new(&shape, DType::F16, Scan::along(dim), &Settings::default());
        let report = launch.unwrap().check(&strict());
        assert_eq!(report.check.verdict, Safety::Safe, "{report}");
    }
}

#[test]
fn an_impossible_request_names_the_memory_and_the_bytes() {
    let refusal = |shape: &[usize], settings: &Settings| {
        Logcumsumexp::new(shape, DType::F32, Scan::default(), settings).unwrap_err().to_string()
    };
    assert!(
        refusal(&[1 << 32], &Settings::default()).starts_with("GDRAM is 9919528960 bytes short")
    );
    for variant in [Variant::Stable, Variant::Paper] {
        for tile in [200_000, usize::MAX] {
            let cause =
                refusal(&[1 << 24], &settings(|s| (s.variant, s.tile) = (variant, Some(tile))));
            assert!(cause.starts_with("NRAM is ") && cause.contains(" bytes short"), "{cause}");
        }
    }
    assert!(refusal(&[1 << 30], &settings(|s| s.tile = Some(1))).contains("instructions"));
    assert!(refusal(&[9], &settings(|s| s.tiling = Some(Tiling::Paper))).contains("--variant"));
    assert!(refusal(&[9], &settings(|s| s.clusters = Some(9))).contains("1 to 8"));
    assert!(refusal(&[usize::MAX, 2], &Settings::default()).contains("GDRAM"));
}

#[test]
fn an_input_of_another_shape_is_refused() {
    let launch =
        Logcumsumexp::new(&[2], DType::F32, Scan::default(), &Settings::default()).unwrap();
    let error = launch.run(&noise(DType::F32, &[4]), &RunOptions::default()).unwrap_err();
    assert!(error.to_string().contains("must be f32 [2], not f32 [4]"), "{error}");
}

#[test]
fn tuning_the_papers_arithmetic_at_least_halves_its_modelled_time() {
    let mut log_gain = 0.0;
    for (shape, dim) in TABLE_2 {
        let launch = |settings| Logcumsumexp::new(shape, DType::F32, Scan::along(dim), settings);
        let published = paper();
        let tuning = launch(&published).unwrap().tune().unwrap();
        let (best, default) = (&tuning.best, &tuning.default);
        assert_eq!((default.settings, best.settings.variant), (published, Variant::Paper));
        let report = run(&noise(DType::F32, shape), dim, &best.settings);
        assert_eq!(report.verdict(), Verdict::Pass, "{report}");
        assert_eq!(report.launch.timing.unwrap().modelled_time_us, best.modelled_time_us);
        assert!(best.modelled_time_us <= default.modelled_time_us);
        log_gain += (default.modelled_time_us / best.modelled_time_us).ln() / 10.0;
        println!("{tuning}");
    }
    assert!(log_gain.exp() >= 2.0, "{}", log_gain.exp());
}
