use proptest::prelude::RngExt;
use tileproof_tensor::{Real, bf16, f16};

use super::super::mpfr;
use super::super::tests::{seeded, spread};
use super::*;

const FORMATS: [Format; 2] = [Format::F16, Format::BF16];

/// Sums, scales and a token scale that the tier admits, with |z| near 2^`exponents`.
fn operands(seed: u8, exponents: std::ops::Range<f32>) -> (Vec<i32>, Vec<f32>, f32) {
    let random = &mut seeded(seed);
    let token_scale = spread(random, -60.0..60.0);
    let element = |_| loop {
        let sum = random.random::<i32>() >> random.random_range(0..31);
        let scale = spread(random, exponents.clone()) / (sum as f32).abs().max(1.0) / token_scale;
        if ScaleRange::of(&[scale]).is_some_and(|range| range.admits(token_scale)) {
            break (sum, scale);
        }
    };
    let (sums, scales) = (0..BLOCK_COLUMNS).map(element).unzip();
    (sums, scales, token_scale)
}

/// How many results are in doubt, after checking the others on every instruction set.
fn doubts(
    activation: Activation,
    format: Format,
    sums: &[i32],
    scales: &[f32],
    token_scale: f32,
) -> usize {
    assert!(ScaleRange::of(scales).unwrap().admits(token_scale));
    let operands = Operands { sums, bias: &[0; BLOCK_COLUMNS], scales, token_scale };
    let mut all = Simd::available().map(|simd| {
        let mut results = vec![0; sums.len()];
        Tier::new(activation, format, simd).round(&operands, &mut results);
        results
    });
    let results = all.next().unwrap();
    assert!(all.all(|other| other == results));
    for (i, &bits) in results.iter().enumerate().filter(|&(_, &bits)| bits != IN_DOUBT) {
        let truth = mpfr::value(sums[i].into(), scales[i], token_scale, activation, format).rounded;
        assert_eq!(
            u64::from(bits),
            format.bits(truth),
            "{activation} of {}·{}·{token_scale}",
            sums[i],
            scales[i]
        );
    }
    results.iter().filter(|&&bits| bits == IN_DOUBT).count()
}

#[test]
fn enclosures_hold_the_exact_value() {
    fn check<C: Curve>(activation: Activation, sums: &[i32], scales: &[f32], token_scale: f32) {
        let mut scratch = Scratch::default();
        let operands = Operands { sums, bias: &[0; BLOCK_COLUMNS], scales, token_scale };
        round_each::<C>(Grid::of(Format::F16), &operands, &mut scratch, &mut []);
        for i in 0..sums.len() {
            let found = C::enclose(scratch.z.0[i], scratch.sizes.0[i], scratch.tails.0[i]);
            let truth =
                mpfr::value(sums[i].into(), scales[i], token_scale, activation, Format::BF16);
            let size = truth.high.abs() * f64::from(LIFT);
            let vanishes = f64::from(found.upper) < two_to(-135) * f64::from(LIFT);
            assert!(size <= f64::from(found.upper), "{activation} {truth:?} {found:?}");
            assert!(vanishes || size >= f64::from(found.lower), "{activation} {truth:?} {found:?}");
            assert_eq!(found.sign.is_sign_negative(), truth.rounded.is_sign_negative());
        }
    }
    for seed in 0..24 {
        let (sums, scales, token_scale) =
            operands(seed, if seed < 6 { -50.0..81.0 } else { -3.0..7.0 });
        for &activation in Activation::ALL {
            with_curve!(activation, C => check::<C>(activation, &sums, &scales, token_scale));
        }
    }
}

#[test]
fn nearly_every_result_is_decided_and_right() {
    for &activation in Activation::ALL {
        for format in FORMATS {
            let count = |seed| {
                let (sums, scales, token_scale) =
                    operands(seed, if seed < 4 { -50.0..81.0 } else { -8.0..7.0 });
                doubts(activation, format, &sums, &scales, token_scale)
            };
            assert!(
                (0..12).map(count).sum::<usize>() < 12 * BLOCK_COLUMNS / 50,
                "{activation} {format}"
            );
        }
    }
}

#[test]
fn results_beside_a_tie_are_in_doubt_or_right() {
    // Near the results that underflow, that are subnormal, that are ordinary and that overflow.
    let starts =
        [-95.0, -56.0, -19.0, -13.2, -11.0, -10.1, -5.5, -4.0, -1.5, -0.3, 1e-5, 0.7, 3.1, 65600.0];
    for &activation in Activation::ALL {
        for (format, start) in FORMATS.into_iter().flat_map(|format| starts.map(|z| (format, z))) {
            let (scale, token_scale) = (start / 1.3e9 / 0.7, 0.7);
            let rounded =
                |sum: i32| mpfr::value(sum.into(), scale, token_scale, activation, format).rounded;
            let [mut low, mut high] = [1_300_000_000, 1_170_000_000];
            if rounded(low) == rounded(high) {
                continue;
            }
            while low - high > 1 {
                let middle = low.midpoint(high);
                *(if rounded(middle) == rounded(low) { &mut low } else { &mut high }) = middle;
            }
            assert_eq!(doubts(activation, format, &[low, high], &[scale; 2], token_scale), 2);
            let around: Vec<_> = (-40..40_i32).map(|i| low + 3 * i.pow(3)).collect();
            assert!(doubts(activation, format, &around, &[scale; 80], token_scale) < 80);
        }
    }
}

#[test]
fn the_grid_rounds_at_every_number_and_midpoint() {
    fn check<T: Real>(from_bits: fn(u16) -> T) {
        let (format, grid) = (T::FORMAT, Grid::of(T::FORMAT));
        let lifted = |value: f64| (value * f64::from(LIFT)) as f32;
        let round = |lower, upper| grid.round(Enclosure { sign: 1.0, lower, upper });
        let infinity = grid.infinity as u16;
        for bits in (0..infinity).take_while(|&bits| from_bits(bits).widen() <= two_to(82)) {
            let value = from_bits(bits).widen();
            let (value, midpoint) = (lifted(value), lifted(value + format.ulp(value) / 2.0));
            let (below, above) = (midpoint.next_down(), midpoint.next_up());
            assert_eq!(round(value, below), bits);
            assert_eq!(round(midpoint, midpoint), bits + bits % 2);
            assert_eq!(round(above, above), bits + 1);
            assert_eq!(round(below, above), IN_DOUBT);
            assert_eq!(round(value.next_down().max(0.0), value.next_up()), bits);
            assert_eq!(round(value.next_down().max(0.0), above), IN_DOUBT);
            assert_eq!(
                grid.round(Enclosure { sign: -1.0, lower: value, upper: value }),
                bits | 0x8000
            );
        }
        assert!(from_bits(IN_DOUBT).is_nan());
    }
    check(f16::from_bits);
    check(bf16::from_bits);
}

#[test]
fn only_scales_that_keep_z_in_range_are_admitted() {
    let admits =
        |scales: &[f32], token| ScaleRange::of(scales).is_some_and(|range| range.admits(token));
    let (low, high) = (two_to(-50) as f32, two_to(50) as f32);
    assert!(admits(&[low, 0.0, -high], -1.0));
    assert!(admits(&[f32::MAX, f32::from_bits(1)], 0.0));
    assert!(!admits(&[1.0, low.next_down()], 1.0));
    assert!(!admits(&[1.0, -high.next_up()], 1.0));
    for odd in [f32::NAN, f32::INFINITY] {
        assert!(!admits(&[0.0], odd) && !admits(&[1.0], odd) && !admits(&[1.0, odd], 0.0));
    }
}
