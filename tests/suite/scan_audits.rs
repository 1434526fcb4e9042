//! Verdicts, grades and diagnoses for good and faulty scans.

use tileproof::{
    AuditOptions, DType, Doubt, Grade, Report, Scan, Verdict, audit_logcumsumexp, bf16, f16,
    logcumsumexp,
};
use tileproof_tensor::Real;

use crate::references::with_threads;
use crate::support::{assert_diagnosed, held_by, log_add_exp, normal, scan, scan_keeping, tensor};

fn audit_with<T: Real>(x: &[f64], y: &[f64], set: impl FnOnce(&mut AuditOptions)) -> Report {
    let mut options = AuditOptions::default();
    set(&mut options);
    let [input, actual] = [x, y].map(|values| tensor::<T>(&[x.len()], values));
    audit_logcumsumexp(&input, &actual, Scan::default(), &options).unwrap()
}

fn audit<T: Real>(x: &[f64], y: &[f64]) -> Report {
    audit_with::<T>(x, y, |_| ())
}

fn audit_table(shape: &[usize], x: &[f64], y: &[f64], scan: Scan) -> Report {
    let [input, actual] = [x, y].map(|values| tensor::<f32>(shape, values));
    audit_logcumsumexp(&input, &actual, scan, &AuditOptions::default()).unwrap()
}

fn normal_f32(len: usize) -> Vec<f64> {
    held_by::<f32>(normal(len, 0))
}

fn in_tiles(x: &[f64], tile: usize) -> Vec<f64> {
    x.chunks(tile).flat_map(scan).collect()
}

#[track_caller]
fn assert_found_from(report: &Report, fault_begins: usize) {
    let first = report.first_violation.as_ref().unwrap().index[0];
    assert!((fault_begins..fault_begins + 100).contains(&first), "{report}");
}

#[test]
fn the_reference_is_exact_and_one_step_off_is_tree() {
    let x = normal_f32(100_000);
    let mut y = held_by::<f32>(scan(&x));
    let exact = audit_with::<f32>(&x, &y, |options| options.require = Some(Grade::Exact));
    assert_eq!((exact.verdict, exact.grade, exact.max_ulp), (Verdict::Pass, Grade::Exact, 0.0));

    y[777] = (y[777] as f32).next_up().into();
    let close = audit::<f32>(&x, &y);
    assert_eq!((close.verdict, close.grade, close.max_ulp), (Verdict::Pass, Grade::Tree, 1.0));
    assert_eq!(close.worst.unwrap().index, [777]);
    let strict = audit_with::<f32>(&x, &y, |options| options.require = Some(Grade::Exact));
    assert_eq!((strict.verdict, strict.grade, strict.violations), (Verdict::Fail, Grade::Tree, 1));
}

#[test]
fn the_tree_bound_on_normal_data_is_under_128_ulp() {
    let x = normal_f32(100_000);
    for sign in [1.0, -1.0] {
        let off = |y: f64| y + sign * 128.0 * f32::FORMAT.ulp(y.abs().max(1.0));
        let report = audit::<f32>(&x, &scan(&x).into_iter().map(off).collect::<Vec<_>>());
        assert_eq!(report.violations, 100_000);
    }
}

#[test]
fn a_stalled_serial_sum_earns_only_serial() {
    let x = vec![1000.0; 100_000];
    let y = scan_keeping(&x, |total| f32::FORMAT.round(total));
    let report = audit::<f32>(&x, &y);
    assert_eq!(report.grade, Grade::Serial);
    assert_diagnosed(&report, &["accumulation in the storage type", "accuracy, not logic"]);
    assert!(report.to_string().contains("--require serial"));
    let lenient = audit_with::<f32>(&x, &y, |options| options.require = Some(Grade::Serial));
    assert_eq!((lenient.verdict, lenient.violations), (Verdict::Pass, 0));
}

#[test]
fn a_bound_too_wide_to_mean_much_is_undecided() {
    let x = normal_f32(400_000);
    let drifting: Vec<_> = scan(&x).iter().zip(0..).map(|(y, k)| y + 1e-8 * f64::from(k)).collect();
    let report = audit_with::<f32>(&x, &drifting, |options| options.require = Some(Grade::Serial));
    assert_eq!((report.verdict, report.grade), (Verdict::Undecided, Grade::Undecided));
    // A better grade settles it.
    let good = audit_with::<f32>(&x, &scan(&x), |options| options.require = Some(Grade::Serial));
    assert_eq!(good.verdict, Verdict::Pass);
}

fn running_maximum(x: &[f64]) -> Vec<f64> {
    let step = |largest: &mut f64, &x: &f64| {
        *largest = largest.max(x);
        Some(*largest)
    };
    x.iter().scan(f64::NEG_INFINITY, step).collect()
}

fn faint() -> Vec<f64> {
    [&[0.0][..], &[-21.0; 4095]].concat()
}

#[track_caller]
fn assert_trivial(report: &Report) {
    assert_eq!(
        (report.verdict, report.doubt),
        (Verdict::Undecided, Some(Doubt::Trivial)),
        "{report}"
    );
    assert_eq!(report.grade, Grade::Undecided);
}

#[test]
fn an_output_that_is_no_better_than_the_running_maximum_is_undecided() {
    let huge = held_by::<f32>(normal(4096, 0).iter().map(|x| 1e7 + x).collect());
    for x in [faint(), huge.clone(), vec![-1e7; 4096]] {
        let maximum = running_maximum(&x);
        assert_trivial(&audit::<f32>(&x, &maximum));
        assert_trivial(&audit_with::<f32>(&x, &maximum, |o| o.require = Some(Grade::Serial)));
        assert_eq!(audit::<f32>(&x, &scan(&x)).verdict, Verdict::Pass);
    }
    assert_trivial(&audit::<f32>(&[1e7; 4096], &[1e7; 4096]));
    let far = held_by::<f32>(normal(4096, 0).iter().map(|x| 1e9 + 30.0 * x).collect());
    assert_trivial(&audit::<f32>(&far, &far));
    assert_trivial(&audit::<f64>(&[1e16; 99], &[1e16; 99]));
    assert_trivial(&audit::<bf16>(&faint(), &[0.0; 4096]));
    assert!(audit::<f32>(&faint(), &[0.0; 4096]).to_string().contains("running maximum"));
}

#[test]
fn a_little_of_the_sum_is_no_better_but_most_of_it_is() {
    let x = faint();
    let y = scan(&x);
    let share = |share: f64| y.iter().map(|y| share * y).collect::<Vec<_>>();
    assert_trivial(&audit::<f32>(&x, &share(0.2)));
    assert_trivial(&audit::<f32>(&x, &share(-1.0)));
    assert_trivial(&audit::<f32>(&x, &[&y[..100], &[0.0; 3996]].concat()));
    // A sum that is rounded to f32 before its log is taken.
    let rounded: Vec<_> = y.iter().map(|y| f32::FORMAT.round(y.exp()).ln()).collect();
    assert_eq!(audit::<f32>(&x, &rounded).verdict, Verdict::Pass);
    let huge = [1e7; 4096];
    assert_eq!(audit::<f32>(&huge, &tree_in::<f32>(&huge)).verdict, Verdict::Pass);
}

#[test]
fn the_running_maximum_follows_the_dim_and_the_direction() {
    let x = [-21.0, -22.0, -21.0, -22.0, 0.0, 0.0];
    let backward = Scan::along(0).reverse(true);
    assert_trivial(&audit_table(&[3, 2], &x, &[0.0; 6], backward));
    let delayed = [0.0, 0.0, 0.0, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY];
    assert_trivial(&audit_table(&[3, 2], &x, &delayed, backward.exclusive(true)));
}

#[test]
fn an_output_passes_where_the_trivial_one_is_right_too() {
    let x = [-1000.0, 50.0, 1000.0];
    let report = audit::<f32>(&x, &[-1000.0, 50.0, 1000.0_f32.next_up().into()]);
    assert_eq!((report.verdict, report.grade), (Verdict::Pass, Grade::Tree));
}

#[test]
fn one_line_that_shows_the_sum_speaks_for_the_others() {
    let x = [0.0, -20.0, 0.0, 0.0];
    let y = [0.0, 0.0, 0.0, std::f64::consts::LN_2];
    assert_eq!(audit_table(&[2, 2], &x, &y, Scan::default()).verdict, Verdict::Pass);
}

/// A doubling scan that rounds each merge to `T`.
fn tree_in<T: Real>(x: &[f64]) -> Vec<f64> {
    let mut y = x.to_vec();
    for reach in (0..x.len().next_power_of_two().ilog2()).map(|level| 1 << level) {
        for i in (reach..x.len()).rev() {
            y[i] = T::FORMAT.round(log_add_exp(y[i - reach], y[i]));
        }
    }
    y
}

fn assert_16_bit_scans_are_decided<T: Real>() {
    let audit = |x: &[f64], y: &[f64]| audit_with::<T>(x, y, |o| o.compute = Some(T::DTYPE));
    for len in [3, 100, 4096] {
        let x = held_by::<T>(normal(len, 0));
        let sound = audit(&x, &tree_in::<T>(&x));
        assert_eq!(sound.verdict, Verdict::Pass, "{sound}");
    }
    let x = held_by::<T>(normal(4096, 0));
    let high: Vec<_> = scan(&x).iter().map(|y| 1.02 * y).collect();
    let stalled = scan_keeping(&x, |total| T::FORMAT.round(total));
    for wrong in [running_maximum(&x), in_tiles(&x, 2048), high, stalled] {
        let report = audit(&x, &wrong);
        assert_ne!(report.verdict, Verdict::Pass, "{report}");
    }
}

#[test]
fn a_sound_scan_that_computes_in_16_bits_passes_and_a_wrong_one_does_not() {
    assert_16_bit_scans_are_decided::<f16>();
    assert_16_bit_scans_are_decided::<bf16>();
}

#[test]
fn the_tolerance_that_a_report_names_passes_it_but_excuses_no_violation() {
    let x = held_by::<bf16>((0..20_000).map(|step| f64::from(step) / 800.0 - 20.0).collect());
    let audit = |y: &[f64], tolerance| {
        audit_with::<bf16>(&x, y, |options| {
            options.compute = Some(DType::BF16);
            options.tolerance = tolerance;
        })
    };
    let mut y = tree_in::<bf16>(&x);
    let report = audit(&y, None);
    assert_eq!(report.doubt, Some(Doubt::TooWide), "{report}");
    let share = report.sufficient_tolerance.unwrap();
    assert!(report.to_string().contains(&format!("`--tolerance {share}`")));
    assert_eq!(audit(&y, Some(share)).verdict, Verdict::Pass);
    assert_eq!(audit(&y, Some(0.85 * share)).verdict, Verdict::Undecided);
    y[0] += 1.0;
    assert_eq!(audit(&y, Some(0.25)).verdict, Verdict::Fail);
}

#[test]
fn a_limit_in_ulp_replaces_the_grade() {
    let (x, lost) = ([0.0, -20.0], [0.0, 0.0]);
    assert_eq!(audit::<f32>(&x, &lost).verdict, Verdict::Undecided);
    let strict = audit_with::<f32>(&x, &lost, |options| options.max_ulp = Some(1000.0));
    assert_diagnosed(&strict, &["absolute near zero"]);

    let three_steps = [1000.0 + 3.0 * 0.5];
    let within = |limit| audit_with::<f16>(&[1000.0], &three_steps, |o| o.max_ulp = Some(limit));
    assert_eq!([within(3.0).verdict, within(2.9).verdict], [Verdict::Pass, Verdict::Fail]);
    assert_eq!(within(3.0).grade, Grade::None);
    let overflowed = audit_with::<f16>(&[65504.0], &[f64::INFINITY], |o| o.max_ulp = Some(1e9));
    assert_eq!(overflowed.verdict, Verdict::Fail);
}

#[test]
fn the_assumed_arithmetic_sets_the_bound() {
    let x = [0.0, 0.0];
    let y = [0.0, std::f64::consts::LN_2 + 3e-6];
    assert_eq!(audit::<f32>(&x, &y).verdict, Verdict::Fail);
    assert_eq!(audit_with::<f32>(&x, &y, |o| o.exp_ulp = 64.0).verdict, Verdict::Pass);
    assert_eq!(audit_with::<f32>(&x, &y, |o| o.log_ulp = 64.0).verdict, Verdict::Pass);
    assert_eq!(audit_with::<f32>(&x, &y, |o| o.compute = Some(DType::F16)).verdict, Verdict::Pass);
    let one_step = [0.0, std::f32::consts::LN_2.next_up().into()];
    assert_eq!(
        audit_with::<f32>(&x, &one_step, |o| o.compute = Some(DType::F64)).verdict,
        Verdict::Fail
    );
}

#[test]
fn ignored_inputs_are_found_where_they_begin() {
    let x = normal_f32(100_000);
    let mut y = scan(&x);
    let last_right = y[98_999];
    y[99_000..].fill(last_right);
    let report = audit::<f32>(&x, &y);
    assert_found_from(&report, 99_000);
    assert_diagnosed(&report, &["ignored: the output is right up to index 98999"]);
    assert!(report.measures.cambricon_passes);
}

#[test]
fn an_off_by_one_is_found_in_either_direction() {
    let x = vec![1.0; 1_048_576];
    let y = scan(&x);
    for first in [f64::NEG_INFINITY, 0.0] {
        let report = audit::<f32>(&x, &[&[first], &y[..y.len() - 1]].concat());
        assert_found_from(&report, 0);
        assert_diagnosed(&report, &["off by one"]);
    }
    assert_diagnosed(&audit::<f32>(&x, &[&y[1..], &[0.0]].concat()), &["one position early"]);
}

#[test]
fn ten_unwritten_outputs_are_found_among_nine_million() {
    let x = vec![1.0; 9_388_608];
    let mut y: Vec<_> = (1..=x.len()).map(|k| 1.0 + (k as f64).ln()).collect();
    y[9_388_598..].fill(0.0);
    let report = audit::<f32>(&x, &y);
    assert_found_from(&report, 9_388_598);
    assert_eq!(report.violations, 10);
    assert_diagnosed(&report, &["unwritten tail"]);
    assert!(report.measures.cambricon_passes);
}

#[test]
fn an_input_and_an_output_that_are_swapped() {
    let x = normal_f32(600);
    let y: Vec<_> = scan(&x).into_iter().map(|y| f64::from(y as f32)).collect();
    assert_diagnosed(&audit::<f32>(&y, &x), &["swapped"]);
}

#[test]
fn other_unwritten_tails() {
    let x = normal_f32(600);
    let mut y = in_tiles(&x, 200);
    y.chunks_mut(200).for_each(|row| row[192..].fill(f64::NAN));
    assert_diagnosed(&audit_table(&[3, 200], &x, &y, Scan::default()), &["each failing line"]);
    for (stale, phrase) in
        [(x.clone(), "ends in a copy of the input"), (normal(600, 5), "stale memory")]
    {
        let y: Vec<_> = (0..600).map(|i| if i % 200 < 192 { y[i] } else { stale[i] }).collect();
        assert_diagnosed(&audit_table(&[3, 200], &x, &y, Scan::default()), &[phrase]);
    }
    for (stale, phrase) in
        [(normal(88, 5), "stale memory"), (x[512..].to_vec(), "copy of the input")]
    {
        assert_diagnosed(&audit::<f32>(&x, &[&scan(&x)[..512], &stale].concat()), &[phrase]);
    }
}

#[test]
fn a_small_common_factor_is_found() {
    let x = normal_f32(100_000);
    let report = audit::<f32>(&x, &scan(&x).iter().map(|y| y * 1.0029).collect::<Vec<_>>());
    assert_found_from(&report, 0);
    assert_diagnosed(&report, &["1.0029"]);
    assert!(report.measures.cambricon_passes);
}

#[test]
fn restarts_are_found_with_their_index_or_period() {
    let ones = vec![1.0; 147_457];
    let report = audit::<f32>(&ones, &in_tiles(&ones, 147_456));
    assert_found_from(&report, 147_456);
    assert_diagnosed(&report, &["restarts at index 147456"]);

    let x = normal_f32(10_000);
    assert_diagnosed(&audit::<f32>(&x, &in_tiles(&x, 1536)), &["period 1536"]);
    let ragged = [scan(&x[..100]), scan(&x[100..777]), scan(&x[777..])].concat();
    assert_diagnosed(&audit::<f32>(&x, &ragged), &["from 100 to 777"]);

    let flip = |values: &[f64]| values.iter().rev().copied().collect::<Vec<_>>();
    let backwards: Vec<_> = x.chunks(768).flat_map(|tile| flip(&scan(&flip(tile)))).collect();
    let report = audit_table(&[10_000], &x, &backwards, Scan::default().reverse(true));
    assert_diagnosed(&report, &["period 768"]);
    assert_eq!(report.first_violation.unwrap().index, [9983]);
}

#[test]
fn a_mask_returned_as_nan_is_found() {
    let report = audit::<f32>(&[0.0, f64::NEG_INFINITY], &[0.0, f64::NAN]);
    assert_found_from(&report, 1);
    assert_diagnosed(&report, &["inf - inf"]);
    assert_eq!((report.grade, report.max_ulp), (Grade::None, f64::INFINITY));
}

#[test]
fn an_infinity_never_stands_for_the_largest_finite_mask() {
    for (x, y) in [(f32::MIN, f64::NEG_INFINITY), (f32::MAX, f64::INFINITY)] {
        assert_eq!(audit::<f32>(&[x.into(); 2], &[y; 2]).violations, 2);
    }
}

#[test]
fn a_sound_stall_is_not_called_an_unwritten_tail() {
    let x = [&[10.0][..], &[-5.0; 7999]].concat();
    let report = audit::<f32>(&x, &scan_keeping(&x, |total| f32::FORMAT.round(total)));
    assert_diagnosed(&report, &["Serial accumulation", "may be sound"]);
}

#[test]
fn another_dim_or_direction_is_named() {
    let (shape, x) = ([6, 7, 8], normal_f32(336));
    let scanned = |shape: &[usize], scan| {
        let output = logcumsumexp(&tensor::<f32>(shape, &x), scan, &Default::default()).unwrap();
        (0..x.len()).map(|position| output.get(position)).collect::<Vec<_>>()
    };
    let asked = Scan::along(1);
    for (y, phrases) in [
        (scanned(&shape, Scan::along(2)), &["along dim 2, not along dim 1"][..]),
        (scanned(&shape, asked.reverse(true)), &["direction is wrong"]),
        (scanned(&shape, Scan::along(0).reverse(true)), &["along dim 0", "in reverse"]),
        (scanned(&[336], Scan::along(0)), &["flattened"]),
    ] {
        assert_diagnosed(&audit_table(&shape, &x, &y, asked), phrases);
    }
}

/// `shift + ln Σ exp(x - shift)`, with every step rounded to `T`.
fn plain_sum<T: Real>(x: &[f64], shift: f64) -> Vec<f64> {
    let step = |sum: &mut f64, x: &f64| {
        *sum = T::FORMAT.round(*sum + T::FORMAT.round((x - shift).exp()));
        Some(shift + sum.ln())
    };
    x.iter().scan(0.0, step).collect()
}

#[test]
fn an_exp_that_leaves_its_range_is_named() {
    let x = [1.0, 88.8, 3.0];
    assert_diagnosed(&audit::<f32>(&x, &plain_sum::<f32>(&x, 0.0)), &["overflows f32"]);
    let x = [1.0, 11.125, 3.0];
    assert_diagnosed(&audit::<f16>(&x, &plain_sum::<f16>(&x, 0.0)), &["overflows f16"]);
    let x = [-104.5, -3.0];
    assert_diagnosed(&audit::<f32>(&x, &plain_sum::<f32>(&x, 0.0)), &["underflows f32"]);
    let x = [0.0, 110.0];
    assert_diagnosed(&audit::<f32>(&x, &plain_sum::<f32>(&x, 110.0)), &["One shift"]);
}

#[test]
fn accumulation_in_a_16_bit_type_is_named() {
    let x = held_by::<f16>(normal(20_000, 0));
    assert_eq!(audit::<f16>(&x, &scan(&x)).verdict, Verdict::Pass);
    let stalled = scan_keeping(&x, |total| f16::FORMAT.round(total));
    assert_diagnosed(&audit::<f16>(&x, &stalled), &["storage type"]);
    assert_diagnosed(&audit::<f16>(&x, &tree_in::<f16>(&x)), &["tree scan in f16"]);
    let zeros = vec![0.0; 4096];
    assert_diagnosed(&audit::<f16>(&zeros, &plain_sum::<f16>(&zeros, 0.0)), &["storage type"]);
}

#[test]
fn a_truncating_cast_and_a_widened_file_are_named() {
    let x = held_by::<bf16>(normal(3000, 0));
    let chop = |y: f64| f64::from(f32::from_bits((y as f32).to_bits() & 0xffff_0000));
    let truncated: Vec<_> = scan(&x).into_iter().map(chop).collect();
    assert_diagnosed(&audit::<bf16>(&x, &truncated), &["truncating cast"]);
    assert_diagnosed(&audit::<f32>(&x, &held_by::<bf16>(scan(&x))), &["`:bf16`"]);
}

#[test]
fn an_unusual_fault_gets_no_explanation() {
    let x = normal_f32(5000);
    let mut y = scan(&x);
    y[1234] += 0.5;
    assert_diagnosed(&audit::<f32>(&x, &y), &[]);
    let lowered: Vec<_> =
        scan(&x).iter().zip(0..).map(|(y, k)| y - f64::from(k / 2000) * 0.2).collect();
    assert_diagnosed(&audit::<f32>(&x, &lowered), &[]);
}

#[test]
fn look_alikes_get_their_own_explanation() {
    assert_diagnosed(&audit::<f32>(&[0.0, 200.0], &[f64::NEG_INFINITY, 0.0]), &["off by one"]);
    let x = [-96.0, 0.0];
    assert_diagnosed(&audit::<f32>(&x, &plain_sum::<f32>(&x, 0.0)), &["underflows f32"]);
    assert_diagnosed(&audit::<bf16>(&[1000.0; 999], &[1000.0; 999]), &["storage type"]);

    let zeros = vec![0.0; 100_000];
    for fill in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut y = scan(&zeros);
        y[99_990..].fill(fill);
        assert_diagnosed(&audit::<f32>(&zeros, &y), &["unwritten tail"]);
    }

    // Each tile is given only the total of the tile before it.
    let local = in_tiles(&zeros, 4096);
    let carry = |i: usize| if i < 4096 { f64::NEG_INFINITY } else { local[4095] };
    let y: Vec<_> = (0..zeros.len()).map(|i| log_add_exp(carry(i), local[i])).collect();
    assert_diagnosed(&audit::<f16>(&zeros, &y), &["period 4096"]);
}

#[test]
fn a_small_spike_is_not_called_a_matter_of_accuracy() {
    let x = normal_f32(5000);
    let mut y = scan(&x);
    y[4321] += 1e-3;
    let report = audit::<f32>(&x, &y);
    assert_eq!(report.grade, Grade::Serial);
    assert_diagnosed(&report, &["jumps at [4321]", "may be a matter of accuracy"]);
}

#[test]
fn a_report_is_the_same_on_any_number_of_threads() {
    let x = normal_f32(300_000);
    let y = scan_keeping(&x, |total| f32::FORMAT.round(total));
    let render = || {
        let report = audit::<f32>(&x, &y);
        report.to_json() + &report.to_html(&Default::default())
    };
    assert!(with_threads(1, render) == with_threads(5, render));
}
