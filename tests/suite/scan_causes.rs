//! Faults from public reports on scans get their cause, in any type, direction and dim.

use tileproof::{AuditOptions, DType, Report, Scan, audit_logcumsumexp, bf16, f16};
use tileproof_tensor::Lines;

use crate::support::{assert_diagnosed, log_add_exp, normal, scan, tensor};

const LEN: usize = 96;

#[derive(Clone, Copy)]
struct Form {
    dtype: DType,
    scan: Scan,
}

impl Form {
    fn all() -> impl Iterator<Item = Self> {
        let dtypes = [DType::F16, DType::BF16, DType::F32, DType::F64].into_iter();
        dtypes.flat_map(|dtype| {
            (0..4).map(move |i| {
                let scan = Scan::along(i % 3).reverse(i & 1 == 1).exclusive(i & 2 == 2);
                Self { dtype, scan }
            })
        })
    }

    /// `kernel` gives the inclusive scan of one line, and `start` is an exclusive scan's first result.
    fn audit(
        self,
        edit: impl Fn(&mut [f64]),
        kernel: impl Fn(&[f64]) -> Vec<f64>,
        start: f64,
    ) -> Report {
        let mut shape = [2, 3, 2];
        shape[self.scan.dim as usize] = LEN;
        let lines = Lines::new(&shape, self.scan).unwrap();
        let format = self.dtype.format().unwrap();
        let mut x = vec![0.0; lines.count * LEN];
        let mut y = x.clone();
        for line in 0..lines.count {
            let mut inputs: Vec<_> =
                normal(LEN, line as u64).iter().map(|&x| format.round(x)).collect();
            edit(&mut inputs);
            let mut results = kernel(&inputs);
            if self.scan.exclusive {
                results.insert(0, start);
            }
            for step in 0..LEN {
                x[lines.position(line, step)] = inputs[step];
                y[lines.position(line, step)] = results[step];
            }
        }
        let store = match self.dtype {
            DType::F16 => tensor::<f16>,
            DType::BF16 => tensor::<bf16>,
            DType::F32 => tensor::<f32>,
            _ => tensor::<f64>,
        };
        let options = AuditOptions::default();
        audit_logcumsumexp(&store(&shape, &x), &store(&shape, &y), self.scan, &options).unwrap()
    }
}

#[track_caller]
fn assert_always_named(phrase: &str, kernel: impl Fn(&[f64]) -> Vec<f64>) {
    for form in Form::all() {
        assert_diagnosed(&form.audit(|_| (), &kernel, f64::NEG_INFINITY), &[phrase]);
    }
}

#[test]
fn an_exclusive_scan_that_starts_at_the_lowest_finite_number() {
    for form in Form::all().filter(|form| form.scan.exclusive) {
        let lowest = -form.dtype.format().unwrap().max_finite();
        let report = form.audit(|_| (), scan, lowest);
        assert_diagnosed(&report, &["exclusive scan starts at the lowest finite number"]);
        assert_diagnosed(&form.audit(|_| (), scan, -3e4), &["a very low finite number"]);
    }
}

#[test]
fn a_nan_that_is_lost() {
    let skipping = |x: &[f64]| {
        let step = |total: &mut f64, &x: &f64| {
            *total = log_add_exp(*total, if x.is_nan() { *total } else { x });
            Some(*total)
        };
        x.iter().scan(f64::NEG_INFINITY, step).collect()
    };
    for form in Form::all() {
        let report = form.audit(|x| x[40] = f64::NAN, skipping, f64::NEG_INFINITY);
        assert_diagnosed(&report, &["NaN input is lost"]);
    }
}

#[test]
fn a_running_maximum_that_is_misused() {
    let maxima = |x: &[f64]| -> Vec<f64> {
        (1..=x.len()).map(|len| x[..len].iter().copied().fold(f64::MIN, f64::max)).collect()
    };
    assert_always_named("only the running maximum", maxima);
    assert_always_named("Mixed shifts", |x| {
        let step = |sum: &mut f64, (x, maximum): (&f64, f64)| {
            *sum += (x - maximum).exp();
            Some(maximum + sum.ln())
        };
        x.iter().zip(maxima(x)).scan(0.0, step).collect()
    });
}

#[test]
fn a_fault_with_a_period() {
    assert_always_named("period 16", |x| {
        let mut y = scan(x);
        y.iter_mut().skip(5).step_by(16).for_each(|y| *y += 1.0);
        y
    });
    // Each tile is given only the total of the tile before it.
    assert_always_named("period 12", |x| {
        let local: Vec<_> = x.chunks(12).flat_map(scan).collect();
        let carry = |i: usize| if i < 12 { f64::NEG_INFINITY } else { local[i / 12 * 12 - 1] };
        (0..x.len()).map(|i| log_add_exp(carry(i), local[i])).collect()
    });
    // The carry is added, as in a plain sum.
    assert_always_named("period 32", |x| {
        let carry = |i: usize| if i < 32 { 0.0 } else { scan(x)[i / 32 * 32 - 1] };
        x.chunks(32).flat_map(scan).enumerate().map(|(i, y)| y + carry(i)).collect()
    });
}

#[test]
fn old_memory_that_enters_the_carry() {
    assert_always_named("wrong carry", |x| {
        let spoil = |(i, y): (usize, f64)| if i < 50 { y } else { log_add_exp(y, 5.0) };
        scan(x).into_iter().enumerate().map(spoil).collect()
    });
}

#[test]
fn an_offset_is_not_called_an_underflow() {
    // In f16 the first term is subnormal once shifted, but that cannot move the last result.
    let spread = |x: &mut [f64]| x[..2].copy_from_slice(&[-8.0, 4.0]);
    let offset = |x: &[f64]| scan(x).iter().map(|y| y + 0.3).collect();
    for form in Form::all() {
        assert_diagnosed(&form.audit(spread, offset, f64::NEG_INFINITY), &[]);
    }
}

#[test]
fn a_lone_input_that_underflows_is_not_called_an_exclusive_scan() {
    for (x, phrase) in [(-104.0, "underflows f32"), (-4.0, "exclusive scan")] {
        let [input, actual] = [x, f64::NEG_INFINITY].map(|value| tensor::<f32>(&[1], &[value]));
        let report = audit_logcumsumexp(&input, &actual, Scan::default(), &AuditOptions::default());
        assert_diagnosed(&report.unwrap(), &[phrase]);
    }
}
