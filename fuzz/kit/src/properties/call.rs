//! Properties of a call of any operator in the registry.

use tileproof::{AuditOptions, DType, Grade, ReferenceOptions, Tensor, Verdict};
use tileproof_tensor::Shape;

use super::call_case::CallCase;
use super::{assert_coherent, assert_same_bits, fast_paths, rounded_tensor};

/// Every fast path gives the bits that MPFR does, or all refuse the call.
pub fn call_paths_agree(CallCase { call, .. }: &CallCase) {
    let defined = call.reference(&ReferenceOptions::default().mpfr_only(true));
    assert_eq!(call.outputs().is_ok(), defined.is_ok());
    let Ok(defined) = defined else { return };
    for (spec, output) in call.outputs().unwrap().iter().zip(&defined.outputs) {
        assert_eq!((spec.dtype, &spec.shape[..]), (output.dtype(), output.shape()));
    }
    for (path, options) in fast_paths() {
        for (fast, defined) in
            call.reference(&options).unwrap().outputs.iter().zip(&defined.outputs)
        {
            assert_same_bits(fast, defined, &path);
        }
    }
}

/// The reference is exact. One element that is far off is found, at its place, and never passes.
pub fn call_audit_is_fair(CallCase { call, choice }: &CallCase) {
    let Ok(results) = call.reference(&ReferenceOptions::default()) else { return };
    let mut outputs = results.outputs;
    let options = AuditOptions::default();
    let report = call.audit(&outputs, &options).unwrap();
    assert_coherent(&report);
    let Some(position) = choice.checked_rem(report.judged as usize) else { return };
    assert_eq!((report.verdict, report.grade), (Verdict::Pass, Grade::Exact), "{report}");

    let right = outputs[0].get(position);
    outputs[0] = spoiled(&outputs[0], position);
    let report = call.audit(&outputs, &options).unwrap();
    assert_coherent(&report);
    let index = Shape(outputs[0].shape()).unravel(position);
    match report.verdict {
        Verdict::Fail => {
            assert_eq!(report.first_violation.map(|element| element.index), Some(index))
        }
        // Where the sizes leave the range of f32 there is no bound, and only NaN is outside it.
        Verdict::Undecided => assert!(report.dtype == DType::I8 || right.is_infinite(), "{report}"),
        // Beside an infinity or NaN, the gradient may be NaN where it would be zero.
        _ => assert!(right == 0.0 && report.operator == "logcumsumexp-backward", "{report}"),
    }
}

fn spoiled(output: &Tensor, position: usize) -> Tensor {
    let values = (0..output.len()).map(|at| match (output.get(at), output.dtype()) {
        (y, _) if at != position => y,
        (y, DType::I8 | DType::I32) => y - 100.0_f64.copysign(y),
        (y, _) if y.is_finite() => f64::NAN,
        _ => 3.0,
    });
    match output.dtype().format() {
        Some(format) => rounded_tensor(format, output.shape(), values),
        None => {
            Tensor::new(output.shape(), values.collect()).unwrap().to_dtype(output.dtype()).unwrap()
        }
    }
}
