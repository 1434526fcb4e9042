//! The softmax family and the scan's gradient, through the library. The Python tests plant faults
//! in every operator.

use tileproof::{
    AuditOptions, Doubt, Grade, ReferenceOptions, Scan, Tensor, Verdict,
    audit_logcumsumexp_backward, audit_logsumexp, audit_softmax, bf16, f16, log_softmax,
    logcumsumexp_backward, logsumexp, softmax,
};

use crate::support::{held_by, normal, tensor};

const VOCABULARY: usize = 50_257;

fn values(tensor: &Tensor) -> Vec<f64> {
    (0..tensor.len()).map(|position| tensor.get(position)).collect()
}

/// In f32, with one running sum over the first `summed` inputs.
fn running_softmax(x: &[f64], summed: usize) -> Tensor {
    let max = x.iter().copied().fold(f64::MIN, f64::max);
    let terms: Vec<_> = x.iter().map(|x| (x - max).exp() as f32).collect();
    let sum: f32 = terms[..summed].iter().sum();
    terms.iter().map(|term| term / sum).collect::<Vec<_>>().into()
}

#[test]
fn a_running_sum_passes_though_it_drifts_and_a_lost_tail_of_the_same_size_does_not() {
    let audit = |x: &[f64], summed, require| {
        let mut options = AuditOptions::default();
        options.require = require;
        audit_softmax(&tensor::<f32>(&[x.len()], x), &running_softmax(x, summed), -1, &options)
            .unwrap()
    };
    let mut peaked = vec![-18.0; VOCABULARY];
    peaked[0] = 0.0;
    let drifting = audit(&peaked, VOCABULARY, None);
    assert_eq!((drifting.verdict, drifting.grade), (Verdict::Pass, Grade::Running));
    assert_eq!(audit(&peaked, VOCABULARY, Some(Grade::Tree)).verdict, Verdict::Fail);

    let flat = held_by::<f32>(normal(VOCABULARY, 1));
    let lost = audit(&flat, VOCABULARY / 32 * 32, None);
    assert_eq!(lost.verdict, Verdict::Fail);
    assert!(lost.diagnosis[0].contains("last 17 of 50,257"), "{lost}");
}

#[test]
fn a_shifted_sum_that_overflows_f16_is_named() {
    let zeros = Tensor::from(vec![f16::ZERO; 65_536]);
    let overflowed = Tensor::new(&[], vec![f16::INFINITY]).unwrap();
    let report = audit_logsumexp(&zeros, &overflowed, 0, &AuditOptions::default()).unwrap();
    assert_eq!(report.worst.as_ref().unwrap().expected, 11.09375);
    assert!(report.diagnosis[0].contains("overflows f16"), "{report}");
}

#[test]
fn the_maximum_alone_is_no_pass_where_the_bound_admits_it() {
    let input = Tensor::from(vec![0.0_f32, -21.0, -21.0]);
    let maximum = Tensor::new(&[], vec![0.0_f32]).unwrap();
    let report = audit_logsumexp(&input, &maximum, 0, &AuditOptions::default()).unwrap();
    assert_eq!(report.doubt, Some(Doubt::Trivial));
}

#[test]
fn a_line_that_is_all_masked_may_be_zeros_or_nan_but_not_uniform() {
    let masked = Tensor::from(vec![f32::NEG_INFINITY; 2]);
    let verdict = |y: f32| {
        audit_softmax(&masked, &vec![y; 2].into(), 0, &AuditOptions::default()).unwrap().verdict
    };
    assert_eq!([0.0, f32::NAN, 0.5].map(verdict), [Verdict::Pass, Verdict::Pass, Verdict::Fail]);
}

#[test]
fn an_empty_line_has_the_empty_sum() {
    let input = Tensor::new(&[2, 0], Vec::<f32>::new()).unwrap();
    let options = ReferenceOptions::default();
    assert_eq!(values(&logsumexp(&input, 1, &options).unwrap()), [f64::NEG_INFINITY; 2]);
    assert_eq!(softmax(&input, 1, &options).unwrap().shape(), [2, 0]);
}

#[test]
fn inputs_that_are_masked_by_a_finite_number_still_break_a_tie() {
    let options = ReferenceOptions::default();
    // 257 lies between two bf16, and the logarithm of the sum is above zero.
    let input = tensor::<bf16>(&[3], &[256.0, -1.0, -1e30]);
    assert_eq!(log_softmax(&input, 0, &options).unwrap().get(1), -258.0);

    let input = tensor::<bf16>(&[3], &[0.0, -1e30, -1e30]);
    for (grad, rounded) in
        [([256.0, 3.0, -2.0], 258.0), ([256.0, 2.5, -1.5], 258.0), ([256.0, 1.5, -0.5], 256.0)]
    {
        let grad = tensor::<bf16>(&[3], &grad);
        assert_eq!(
            logcumsumexp_backward(&input, &grad, Scan::default(), &options).unwrap().get(0),
            rounded
        );
    }
}

#[test]
fn a_gradient_whose_leading_terms_cancel_on_a_tie_is_rounded_by_the_later_ones() {
    let first = |x: &[f64], grad: &[f64]| {
        let [x, grad] = [x, grad].map(|values| tensor::<bf16>(&[values.len()], values));
        let result = logcumsumexp_backward(&x, &grad, Scan::default(), &Default::default());
        result.map(|result| result.get(0)).map_err(|error| error.to_string())
    };
    // With e = exp(-1e30), these are 257 - 2e² and 257 + 2e², to the second order.
    assert_eq!(first(&[0.0, -1e30, -1e30], &[256.0, 2.0, -1.0]), Ok(256.0));
    assert_eq!(first(&[0.0, -1e30, -1e30], &[258.0, -2.0, 1.0]), Ok(258.0));
    // The last two terms cancel exactly, so the ties 257 and 259 go to the even side.
    let masked = [0.0, 0.0, 1.0, f64::NEG_INFINITY];
    assert_eq!(first(&masked, &[256.0, 2.0, 5.0, -5.0]), Ok(256.0));
    assert_eq!(first(&masked, &[258.0, 2.0, 5.0, -5.0]), Ok(260.0));

    // A far higher tail breaks that tie, however many inputs it has.
    let tail: Vec<_> = (0..300).map(|step| f64::from(30_000 + 128 * (step % 7))).collect();
    let grad = [&[256.0, 2.0, 5.0, -5.0], &[1.0; 300][..]].concat();
    assert_eq!(first(&[&masked, &tail[..]].concat(), &grad), Ok(258.0));
}

#[test]
fn a_gradient_that_cannot_be_rounded_is_refused() {
    // The two terms differ by a faint one, which 5,000 distinct larger ones hide.
    let mut x = vec![1.0, 1.0];
    x.extend((0..5000).map(|step| f64::from(step) / 8192.0));
    x.push(-1e30);
    let mut grad = vec![0.0; x.len()];
    grad[..2].copy_from_slice(&[16_777_216.0, 2.0]);
    grad[x.len() - 2..].copy_from_slice(&[1.0, -1.0]);
    let [x, grad] = [x, grad].map(|values| tensor::<f32>(&[values.len()], &values));
    let error = logcumsumexp_backward(&x, &grad, Scan::default(), &Default::default()).unwrap_err();
    assert!(error.to_string().contains("element 0 of the result"), "{error}");
}

#[test]
fn a_nan_gradient_over_a_masked_prefix_is_named() {
    let input = Tensor::from(vec![f32::NEG_INFINITY, f32::NEG_INFINITY, 1.0]);
    let actual = Tensor::from(vec![f32::NAN, f32::NAN, 1.0]);
    let ones = Tensor::from(vec![1.0_f32; 3]);
    let report = audit_logcumsumexp_backward(
        &input,
        &ones,
        &actual,
        Scan::default(),
        &AuditOptions::default(),
    )
    .unwrap();
    assert_eq!(report.violations, 2);
    assert!(report.diagnosis[0].contains("prefix of -inf"), "{report}");
}
