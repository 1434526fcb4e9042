//! Verdicts and diagnoses for good and faulty grouped matmuls.

use tileproof::{
    Activation, AuditOptions, DType, Doubt, Grade, GroupListType, GroupedMatmul, Report, Tensor,
    Verdict, WeightFormat, audit_grouped_matmul, bf16, f16, grouped_matmul,
};
use tileproof_tensor::{Real, WeightLayout};

use crate::support::{Layer, assert_diagnosed, held_by, tensor};

fn audit(matmul: &GroupedMatmul, actual: &Tensor) -> Report {
    audit_grouped_matmul(matmul, actual, &AuditOptions::default()).unwrap()
}

fn audit_f16(layer: &Layer, y: &[f64]) -> Report {
    audit(&layer.matmul(), &tensor::<f16>(&Layer::SHAPE, y))
}

/// Audits, as the result of `asked`, a kernel that computes `done` perfectly.
fn audit_mistaken(asked: &GroupedMatmul, done: &GroupedMatmul) -> Report {
    audit(asked, &grouped_matmul(done, &Default::default()).unwrap().output)
}

#[test]
fn a_sound_kernel_passes_in_both_output_types() {
    let layer = Layer::new();
    let report = audit_f16(&layer, &layer.gelu());
    assert_eq!((report.verdict, report.grade), (Verdict::Pass, Grade::Bounded), "{report}");
    let mut matmul = layer.matmul();
    matmul.out_dtype = DType::BF16;
    assert_eq!(
        audit(&matmul, &tensor::<bf16>(&Layer::SHAPE, &layer.gelu())).verdict,
        Verdict::Pass
    );
    assert_eq!(audit_mistaken(&matmul, &matmul).grade, Grade::Exact);
}

#[test]
fn every_output_of_some_size_is_caught_two_steps_off() {
    let layer = Layer::new();
    let exact = grouped_matmul(&layer.matmul(), &Default::default()).unwrap().output;
    let exact = exact.values::<f16>().unwrap();
    let is_large = |y: &f16| y.widen().abs() >= 1.0 / 128.0;
    for steps in [2, -2] {
        let shift = |y: &f16| {
            f16::from_bits(y.to_bits().wrapping_add_signed(if is_large(y) { steps } else { 0 }))
        };
        let actual = Tensor::new(&Layer::SHAPE, exact.iter().map(shift).collect()).unwrap();
        let large = exact.iter().filter(|y| is_large(y)).count() as u64;
        assert_eq!(audit(&layer.matmul(), &actual).violations, large);
    }

    let mut one_off = exact.to_vec();
    let position = exact.iter().rposition(is_large).unwrap();
    one_off[position] = f16::from_bits(exact[position].to_bits() + 2);
    let report = audit(&layer.matmul(), &Tensor::new(&Layer::SHAPE, one_off).unwrap());
    assert_diagnosed(&report, &[]);
    assert_eq!(report.worst.unwrap().index, [position / Layer::N, position % Layer::N]);
}

#[test]
fn every_other_activation_fails_and_is_named() {
    let layer = Layer::new();
    for (&asked, &done) in
        Activation::ALL.iter().flat_map(|a| Activation::ALL.iter().map(move |b| (a, b)))
    {
        let [mut wanted, mut computed] = [layer.matmul(); 2];
        (wanted.activation, computed.activation) = (asked, done);
        if asked != done {
            assert_diagnosed(
                &audit_mistaken(&wanted, &computed),
                &[&format!("right for `{done}`")],
            );
        }
    }
}

#[test]
fn a_missing_operand_is_named() {
    let layer = Layer::new();
    let [mut no_bias, mut no_token_scale] = [layer.matmul(); 2];
    (no_bias.bias, no_token_scale.pertoken_scale) = (None, None);
    assert_diagnosed(&audit_mistaken(&layer.matmul(), &no_bias), &["missing bias"]);
    assert_diagnosed(
        &audit_mistaken(&layer.matmul(), &no_token_scale),
        &["missing per-token scale"],
    );
}

#[test]
fn a_group_list_of_the_other_kind_is_named() {
    let layer = Layer::new();
    let lists =
        [[8_i64, 16, 24], [10, 20, 48], [10, 20, 18]].map(|list| Tensor::from(list.to_vec()));
    let with = |list, kind| {
        let mut matmul = layer.matmul();
        (matmul.group_list, matmul.group_list_type) = (list, kind);
        matmul
    };
    let (counts, totals) = (GroupListType::Counts, GroupListType::Cumulative);
    let report = audit_mistaken(&with(&lists[0], counts), &with(&lists[0], totals));
    assert_diagnosed(&report, &["read as `cumulative`"]);
    // Taken as totals, 20, 4, 24 give group 0 rows 0..20, and then group 2 rows 4..24.
    let [uneven, overwritten] =
        [[20_i64, 4, 24], [4, 0, 20]].map(|list| Tensor::from(list.to_vec()));
    let report = audit_mistaken(&with(&uneven, counts), &with(&overwritten, counts));
    assert_diagnosed(&report, &["read as `cumulative`"]);
    // Read as counts, these totals run past the last row, where the kernel stops.
    let report = audit_mistaken(&with(&lists[1], totals), &with(&lists[2], counts));
    assert_diagnosed(&report, &["read as `counts`"]);
}

#[test]
fn nz_read_as_nd_is_named() {
    let layer = Layer::new();
    let layout = WeightLayout { groups: 3, k: Layer::K, n: Layer::N, format: WeightFormat::Nd };
    let stored = layout.convert(layer.weight.values().unwrap(), WeightFormat::Nz);
    let stored = Tensor::new(layer.weight.shape(), stored).unwrap();
    let [mut as_nd, mut as_nz] = [layer.matmul(); 2];
    (as_nd.weight, as_nz.weight, as_nz.weight_format) = (&stored, &stored, WeightFormat::Nz);
    assert_eq!(audit_mistaken(&as_nz, &layer.matmul()).grade, Grade::Exact);
    assert_diagnosed(&audit_mistaken(&as_nz, &as_nd), &["NZ read as ND"]);
    assert_diagnosed(&audit_mistaken(&as_nd, &as_nz), &["--weight-format nz"]);
}

#[test]
fn a_poor_cast_or_epilogue_is_named() {
    let layer = Layer::new();
    let truncate = |y: f64| (y / f16::FORMAT.ulp(y)).trunc() * f16::FORMAT.ulp(y);
    let truncated: Vec<_> = layer.gelu().into_iter().map(truncate).collect();
    assert_diagnosed(&audit_f16(&layer, &truncated), &["truncating cast"]);

    let gelu = |z: f64| 0.5 * z * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2);
    let rounded_early = held_by::<f16>(layer.z().into_iter().map(f64::from).collect());
    let y: Vec<_> = rounded_early.into_iter().map(gelu).collect();
    assert_diagnosed(&audit_f16(&layer, &y), &["storage type"]);
}

#[test]
fn unwritten_rows_and_columns_are_named() {
    let layer = Layer::new();
    let (mut last_rows, mut last_columns) = (layer.gelu(), layer.gelu());
    last_rows[40 * Layer::N..].fill(0.0);
    last_columns.chunks_mut(Layer::N).for_each(|row| row[64..].fill(0.0));
    assert_diagnosed(&audit_f16(&layer, &last_rows), &["unwritten tail fits: from [40, "]);
    assert_diagnosed(&audit_f16(&layer, &last_columns), &["each failing line along dim 1"]);
}

#[test]
fn rows_past_the_last_group_are_not_judged_and_the_report_says_so() {
    let mut layer = Layer::new();
    let mut y = layer.gelu();
    y[30 * Layer::N..].fill(f64::NAN);
    layer.counts = vec![20_i64, 0, 10].into();
    let report = audit_f16(&layer, &y);
    assert_eq!((report.verdict, report.unjudged), (Verdict::Pass, 18 * 96));
    assert!(report.warnings[0].contains("row 30 of 48"));

    layer.counts = vec![0_i64; 3].into();
    let report = audit_f16(&layer, &y);
    assert_eq!((report.verdict, report.grade), (Verdict::Undecided, Grade::Undecided));
}

/// One output for each sum, given as a bias on top of a product of 1.
fn audit_sums(sums: &[i32], scale: f32, activation: Activation, y: &[f64]) -> Report {
    let n = sums.len();
    let (x, weight) =
        (Tensor::new(&[1, 1], vec![1_i8]).unwrap(), Tensor::new(&[1, n], vec![1_i8; n]).unwrap());
    let (counts, scale, bias) = (vec![1_i64].into(), vec![scale; n].into(), sums.to_vec().into());
    let mut matmul = GroupedMatmul::new(&x, &weight, &counts, &scale);
    (matmul.bias, matmul.activation) = (Some(&bias), activation);
    audit(&matmul, &tensor::<f16>(&[1, n], y))
}

#[test]
fn overflow_of_the_sum_or_of_the_output_is_named() {
    let scale = 2.0_f32.powi(-31);
    let right = audit_sums(&[i32::MAX], scale, Activation::None, &[1.0]);
    assert_eq!(right.verdict, Verdict::Pass);
    assert!(right.warnings[0].contains("leaves int32"));
    assert_diagnosed(&audit_sums(&[i32::MAX], scale, Activation::None, &[-1.0]), &["wraps"]);
    assert_diagnosed(&audit_sums(&[70_000], 1.0, Activation::None, &[65504.0]), &["saturating"]);
}

#[test]
fn zeros_are_undecided_where_every_result_is_within_its_bound_of_zero() {
    // gelu(-5.25) is -4e-7, and cancellation in 1 + erf could cost a sound kernel 2.5e-6.
    let zeros = audit_sums(&[-22, -23], 0.25, Activation::Gelu, &[0.0; 2]);
    assert_eq!((zeros.verdict, zeros.doubt), (Verdict::Undecided, Some(Doubt::Trivial)));
    let beside_another = audit_sums(&[-22, 39], 0.25, Activation::Gelu, &[0.0, 10.0]);
    assert_eq!((beside_another.verdict, beside_another.grade), (Verdict::Pass, Grade::Bounded));
}

#[test]
fn a_packed_scale_is_read_by_its_bits() {
    let mut layer = Layer::new();
    let y = layer.gelu();
    let scales = layer.scale.values::<f32>().unwrap().to_vec();
    let packings: [fn(u32) -> i64; 3] =
        [i64::from, |bits| i64::from(bits as i32), |bits| i64::from(bits) | 1 << 46];
    for pack in packings {
        let words = scales.iter().map(|scale| pack(scale.to_bits())).collect();
        layer.scale = Tensor::new(&[3, Layer::N], words).unwrap();
        assert_eq!(audit_f16(&layer, &y).verdict, Verdict::Pass);
    }
    layer.scale = Tensor::new(&[3, Layer::N], vec![3_i64 << 37; scales.len()]).unwrap();
    let error = grouped_matmul(&layer.matmul(), &Default::default()).unwrap_err();
    assert!(error.to_string().contains("offset"), "{error}");
}

#[test]
fn a_gelu_far_in_its_tail_is_undecided_unless_exact() {
    // At z = -1e6, cancellation in 1 + erf could cost a sound kernel 0.48.
    let verdict = |y| audit_sums(&[-1_000_001], 1.0, Activation::Gelu, &[y]).verdict;
    assert_eq!([0.0, 0.25, 0.5].map(verdict), [Verdict::Pass, Verdict::Undecided, Verdict::Fail]);
}
