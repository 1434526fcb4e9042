//! Properties of the logcumsumexp reference and audit.

use tileproof::{AuditOptions, Grade, ReferenceOptions, Scan, Tensor, Verdict, audit_logcumsumexp};
use tileproof_tensor::{Format, Lines};

use super::kernels::Machine;
use super::{Kernels, ScanCase, assert_coherent, assert_same_bits, fast_paths, rounded_tensor};

fn reference(input: &Tensor, scan: Scan, options: &ReferenceOptions) -> Tensor {
    tileproof::logcumsumexp(input, scan, options).unwrap_or_else(|error| panic!("{error}"))
}

fn line_of(tensor: &Tensor, lines: &Lines, line: usize) -> Vec<f64> {
    (0..lines.len).map(|step| tensor.get(lines.position(line, step))).collect()
}

impl ScanCase {
    /// What each step of a line adds, in scan order.
    fn terms(&self, line: usize) -> Vec<f64> {
        let delay = self.scan.exclusive.then_some(f64::NEG_INFINITY);
        delay
            .into_iter()
            .chain(line_of(&self.input, &self.lines, line))
            .take(self.lines.len)
            .collect()
    }
}

/// Every fast path gives the bits of the MPFR path.
pub fn scan_paths_agree(case: &ScanCase) {
    let definition =
        reference(&case.input, case.scan, &ReferenceOptions::default().mpfr_only(true));
    for (name, options) in fast_paths() {
        assert_same_bits(&reference(&case.input, case.scan, &options), &definition, &name);
    }
}

/// Laws that need no oracle. A line never falls, and is never below its running maximum. Any
/// prefix of any line, taken out and scanned forward on its own, gives the same bits: so layout,
/// direction, neighbours and later elements have no effect.
pub fn scan_obeys_its_laws(case: &ScanCase) {
    let options = ReferenceOptions::default();
    let output = reference(&case.input, case.scan, &options);
    let mut random = fastrand::Rng::with_seed(case.seed);
    for line in 0..case.lines.count {
        let terms = case.terms(line);
        let results = line_of(&output, &case.lines, line);
        let mut before = f64::NEG_INFINITY;
        for (&x, &y) in terms.iter().zip(&results) {
            assert_eq!(y.is_nan(), x.is_nan() || before.is_nan());
            assert!(y.is_nan() || (y >= before && y >= x), "{y} after {before} and {x}");
            before = y;
        }
        let len = if random.bool() { terms.len() } else { random.usize(..=terms.len()) };
        let prefix =
            |values: &[f64]| rounded_tensor(case.format, &[len], values[..len].iter().copied());
        let alone = reference(&prefix(&terms), Scan::default(), &options);
        assert_same_bits(&alone, &prefix(&results), "a prefix on its own");
    }
}

/// A sound kernel never violates its grade, and one spoiled element is always found.
pub fn scan_audit_is_fair(case: &ScanCase) {
    let ScanCase { input, scan, format, lines, seed } = case;
    let mut random = fastrand::Rng::with_seed(*seed);
    let compute = if format.dtype().size() == 2 && random.bool() { Format::F32 } else { *format };
    let mut machine = Machine::new(compute, *seed);
    let is_tree = random.bool();
    let mut output = vec![0.0; input.len()];
    for line in 0..lines.count {
        for (step, y) in machine.scan(&case.terms(line), is_tree).into_iter().enumerate() {
            output[lines.position(line, step)] = y;
        }
    }
    let mut options = AuditOptions::default();
    options.require = Some(if is_tree { Grade::Tree } else { Grade::Serial });
    options.compute = Some(compute.dtype());
    let audit = |output: &[f64]| {
        let actual = rounded_tensor(*format, input.shape(), output.iter().copied());
        let report = audit_logcumsumexp(input, &actual, *scan, &options);
        report.inspect(assert_coherent).unwrap_or_else(|error| panic!("{error}"))
    };
    let sound = audit(&output);
    assert_ne!(sound.verdict, Verdict::Fail, "{sound}");

    if !output.is_empty() {
        let position = random.usize(..output.len());
        output[position] = spoiled(output[position], compute.dtype().size() > 2);
        let faulty = audit(&output);
        assert_eq!((faulty.verdict, faulty.violations), (Verdict::Fail, 1), "{faulty}");
        let index = tileproof_tensor::Shape(input.shape()).unravel(position);
        assert_eq!(faulty.worst.map(|worst| worst.index), Some(index));
    }
}

/// A kernel with a log1p meets a limit in ULP, on lines that start at 0 or above and so never cancel.
/// The limit is so wide that only the loss of ten bits or more breaks it.
pub fn scan_keeps_small_results(case: &ScanCase, kernels: Kernels) {
    let ScanCase { input, scan, format, lines, .. } = case;
    // The kernel's f64 must be wider than its data.
    let format = if *format == Format::F64 { Format::F32 } else { *format };
    let mut values: Vec<_> = (0..input.len()).map(|at| format.round(input.get(at))).collect();
    for first in (0..lines.count).map(|line| lines.position(line, 0)) {
        values[first] = values[first].max(0.0);
    }
    let input = rounded_tensor(format, input.shape(), values.iter().copied());
    let raised = ScanCase { input, format, ..*case };
    for line in 0..lines.count {
        for (step, y) in kernels.log1p_scan(&raised.terms(line)).into_iter().enumerate() {
            values[lines.position(line, step)] = y;
        }
    }
    let actual = rounded_tensor(format, raised.input.shape(), values.into_iter());
    let mut options = AuditOptions::default();
    options.max_ulp = Some(1024.0);
    let report = audit_logcumsumexp(&raised.input, &actual, *scan, &options).unwrap();
    assert_eq!(report.verdict, Verdict::Pass, "error[max-ulp]: {report}");
}

/// A value that is clearly not `y`. Bounds in 16 bits are so wide that only NaN is sure to be.
pub(super) fn spoiled(y: f64, has_tight_bound: bool) -> f64 {
    match () {
        () if !y.is_finite() => 1.0,
        () if has_tight_bound => y - (0.03 * y.abs().max(1.0)).copysign(y),
        () => f64::NAN,
    }
}
