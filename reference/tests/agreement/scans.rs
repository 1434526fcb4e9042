use std::sync::Mutex;

use fastrand::Rng;
use rug::Float;
use tileproof_reference::lcse::{Observer, Run, logcumsumexp};
use tileproof_reference::{Options, Simd, Value};
use tileproof_tensor::{Format, Lines, Real, Scan, Tensor, with_real};

use crate::{campaign, normal, pick};

/// The terms of one line, in scan order.
fn line(random: &mut Rng, len: usize, format: Format) -> Vec<f64> {
    let spread = pick(random, &[0.0, 1e-9, 1e-3, 1.0, 1.0, 1.0, 8.0, 40.0, 250.0, 1e4]);
    let centre = pick(random, &[0.0, 0.0, 0.0, -(len as f64).ln(), -485.0, -600.0, 598.0, 3e4]);
    let slope = pick(random, &[0.0, 0.0, 0.0, 30.0, -30.0, 1300.0, 1e5]) / len as f64;
    let middle = len as f64 / 2.0;
    let mut xs: Vec<_> =
        (0..len).map(|i| centre + slope * (i as f64 - middle) + spread * normal(random)).collect();
    let mask = pick(random, &[f64::NEG_INFINITY, -1e9, -format.max_finite(), -700.0]);
    match random.u8(..12) {
        0 => xs[..random.usize(..=len)].fill(mask),
        1 => xs[random.usize(..=len)..].fill(mask),
        2 => xs.iter_mut().filter(|_| random.bool()).for_each(|x| *x = mask),
        3 => xs[random.usize(..len)] = pick(random, &[f64::NAN, f64::INFINITY, 0.0, -0.0, 601.0]),
        4 => xs[0] = pick(random, &[0.0, -0.0, 1e-30, -1e-40, f64::NAN, f64::INFINITY]),
        5 | 6 => {
            let max = xs.iter().copied().fold(f64::MIN, f64::max);
            let total = max + xs.iter().map(|x| (x - max).exp()).sum::<f64>().ln();
            xs.iter_mut().for_each(|x| *x -= total);
        }
        7..=9 if format != Format::F64 => {
            steer_to_a_tie(&mut xs, random.usize(len / 2..len), format)
        }
        _ => {}
    }
    xs
}

/// Replaces a few terms, so that the result closes in on a midpoint of the format from below.
fn steer_to_a_tie(xs: &mut [f64], from: usize, format: Format) {
    let (before, after) = xs.split_at_mut(from);
    let term = |x: &f64| Float::with_val(100, format.round(*x)).exp();
    let mut sum = before.iter().fold(Float::new(100), |sum, x| sum + term(x));
    let y = format.round(sum.clone().ln().to_f64());
    let target = Float::with_val(100, y + 1.5 * format.ulp(y)).exp();
    for x in after.iter_mut().take(4) {
        let wanted = (target.clone() - &sum).ln().to_f64();
        *x = if wanted.is_finite() {
            format.round(wanted - format.ulp(wanted))
        } else {
            f64::NEG_INFINITY
        };
        sum += term(x);
    }
}

/// The output, and the value that the observer saw at each position.
fn observed(input: &Tensor, scan: Scan, options: &Options) -> (Tensor, Vec<Value>) {
    let (lines, seen) =
        (Lines::new(input.shape(), scan).unwrap(), Mutex::new(vec![None; input.len()]));
    let observe = |run: &Run| {
        let mut seen = seen.lock().unwrap();
        for i in 0..run.high.len() {
            let [line, at] = run.place(i);
            assert_eq!(
                seen[lines.position(line, lines.coordinate(at))].replace(run.value(i)),
                None
            );
        }
    };
    let output = logcumsumexp(
        input,
        scan,
        options,
        Some(Observer { needs_double: false, observe: &observe }),
    );
    (output.unwrap(), seen.into_inner().unwrap().into_iter().map(Option::unwrap).collect())
}

fn agrees(random: &mut Rng, shape: [usize; 3], format: Format) -> usize {
    let scan = Scan::along(1).reverse(random.u8(..3) == 0).exclusive(random.u8(..3) == 0);
    let (lines, seed) = (Lines::new(&shape, scan).unwrap(), random.get_seed());
    let mut values = vec![0.0; lines.count * lines.len];
    for n in 0..lines.count {
        let terms = line(random, lines.len, format).into_iter().enumerate();
        terms.for_each(|(step, x)| values[lines.position(n, step)] = x);
    }
    let input =
        with_real!(format, T => Tensor::new(&shape, values.into_iter().map(T::nearest).collect()))
            .unwrap();
    let (expected, exact) =
        observed(&input, scan, &Options { mpfr_only: true, ..Options::default() });
    for simd in Simd::available() {
        let (options, case) = (
            Options { simd, ..Options::default() },
            format!("{format} {shape:?} {scan:?} {simd} {seed}"),
        );
        let (output, estimates) = observed(&input, scan, &options);
        assert!(output.as_bytes() == expected.as_bytes(), "{case}");
        for (at, (estimate, exact)) in estimates.iter().zip(&exact).enumerate() {
            let allowed = (exact.high.abs() + 1.0) / 2_f64.powi(38);
            assert_eq!(estimate.rounded.to_bits(), exact.rounded.to_bits(), "{case} at {at}");
            assert!(
                (estimate.high - exact.high).abs() <= allowed || !exact.high.is_finite(),
                "{case} at {at}"
            );
        }
    }
    input.len()
}

#[test]
fn scans_of_any_shape_agree() {
    campaign(400_000, |random| {
        let stride = pick(random, &[1, 1, 1, 1, 2, 3, 8, 43, 255, 256, 257, 600]);
        let room = pick(random, &[2000, 2000, 2000, 9000, 9000, 9000, 30_000, 140_000]) / stride;
        let len = pick(random, &[1, 2, 4, 5, 15, 64, 129, 256, 257, 1023, 1024, 1025, 5000, room])
            .min(room);
        let format = pick(
            random,
            &[Format::F32, Format::F32, Format::F32, Format::F16, Format::BF16, Format::F64],
        );
        let shape = [random.usize(1..=room / len), len, stride];
        agrees(random, shape, format)
    });
}

#[test]
fn lines_that_threads_share_agree() {
    for (seed, shape) in (0..).zip([[2, 70_000, 1], [1, 23_000, 3], [1, 300, 300]]) {
        agrees(&mut Rng::with_seed(seed), shape, Format::F32);
    }
}

/// The first tier's further tries decide those furthest from the tie, and the general tiers the rest.
#[test]
fn near_ties_late_in_a_long_line_agree() {
    let mut random = Rng::with_seed(3);
    let mut xs: Vec<_> = (0..70_000).map(|_| normal(&mut random)).collect();
    steer_to_a_tie(&mut xs, 69_000, Format::F32);
    xs.truncate(69_002);
    // Each term now moves the result by about 2^-49, across the tie.
    let gap = xs.pop().unwrap();
    xs.push((gap.exp() - 40e-10).ln());
    xs.extend([2e-10_f64.ln(); 40]);
    let input = Tensor::from(xs.into_iter().map(|x| x as f32).collect::<Vec<_>>());
    let scan = |mpfr_only| {
        logcumsumexp(&input, Scan::default(), &Options { mpfr_only, ..Options::default() }, None)
            .unwrap()
    };
    let expected = scan(true);
    assert!(expected.get(69_002) < expected.get(69_041), "it never crosses");
    assert_eq!(scan(false), expected);
}
