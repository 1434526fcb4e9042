//! Ties the bounds to their theorems. These tests fail unless `Samples.v` and `OperatorSamples.v`
//! state what the Rust returns now, and `proofs/check` fails unless the proved formulas agree with
//! those statements. After changing both, run the tests with `UPDATE_SAMPLES=1`.
//!
//! The points take every branch, and give every term a share of some bound that is far above the
//! tolerance. Large errors of exp and log, and 16-bit types, bring out the second-order terms.

mod operators;

use tileproof_device::kernels::mlu::Variant;
use tileproof_tensor::{Activation, Format};

use crate::{Arithmetic, Depth, EpilogueBound, LaunchBound, Scaled, ScanBound, ScanOrder};

const THEORIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../theories/bounds");
const HEADER: &str = "\
(** What the Rust returns at some points, against the proved formulas. [Agreement.v] says how near.

    Written by [proofs/bounds/src/samples], whose tests fail if this file is out of date. *)
";

const F16: Format = Format::F16;
const BF16: Format = Format::BF16;
const F32: Format = Format::F32;
const F64: Format = Format::F64;

fn name(format: Format) -> String {
    format.to_string().to_uppercase()
}

fn real(x: f64) -> String {
    if x < 0.0 { format!("({x:?})") } else { format!("{x:?}") }
}

fn arithmetic(format: Format, exp_ulp: f64, log_ulp: f64) -> Arithmetic {
    Arithmetic::new(format, exp_ulp, log_ulp).unwrap()
}

/// The table of logarithms is exact for numbers of 12 bits.
fn agrees(terms: usize, formula: String, value: f64) -> String {
    let relation = if terms >> terms.trailing_zeros() < 4096 { "agrees" } else { "roughly_agrees" };
    match value {
        0.0 => format!("{formula} = 0"),
        _ => format!("{relation} ({formula}) {value:e}"),
    }
}

fn accuracies() -> impl Iterator<Item = String> {
    [0.499, 0.5, 16.0, 16.01].into_iter().map(|ulp| {
        let negation = if Arithmetic::new(F16, ulp, ulp).is_ok() { "" } else { "~ " };
        format!("{negation}usable F16 {ulp}")
    })
}

fn grades() -> impl Iterator<Item = String> {
    use ScanOrder::{Serial, Tree};
    let points = [
        (F32, 2.0, 2.0, Tree, 1, 0.0),
        (F32, 2.0, 2.0, Tree, 25, -3.5),
        (F32, 2.0, 3.0, Tree, 4096, 12.0),
        (F32, 2.0, 2.0, Tree, 4097, 1.0),
        (F32, 2.0, 2.0, Tree, 9_388_609, 0.0),
        (F64, 0.5, 7.0, Tree, 1 << 40, 1e3),
        (BF16, 2.0, 1.0, Tree, 100, 2.0),
        (F16, 16.0, 3.0, Serial, 1000, -0.25),
        (F16, 2.0, 2.0, Serial, 2047, 1.0),
        (F16, 2.0, 2.0, Serial, 2048, 1.0),
        (F16, 2.0, 2.0, Serial, 2049, 1.0),
        (F32, 131_072.0, 9000.0, Serial, 2520, 1.0),
        (F32, 131_072.0, 9000.0, Serial, 2521, 1.0),
    ];
    points.into_iter().flat_map(|(format, a, b, order, k, y)| {
        let value = ScanBound::new(&arithmetic(format, a, b), order, k).at(y);
        let format = name(format);
        let y = real(y);
        let covered = format!("is_covered {format} {a} {order:?} {k}");
        let formula = format!("scan_bound {format} {a} {b} {order:?} {k} {y}");
        if value.is_finite() {
            vec![covered, agrees(k, formula, value)]
        } else {
            vec![format!("~ {covered}")]
        }
    })
}

fn launches() -> impl Iterator<Item = String> {
    let points = [
        (Variant::Stable, F32, 2.0, 2.0, 0, 0, 1, 5.0),
        (Variant::Stable, F32, 2.0, 3.0, 24, 12, 1000, -7.0),
        (Variant::Stable, F32, 2.0, 2.0, 0, 0, 1 << 60, 0.0),
        (Variant::Stable, F32, 9000.0, 131_072.0, 2_000_000, 30, 1 << 20, 3.0),
        (Variant::Stable, F16, 2.0, 131_072.0, 40, 20, 4000, -900.0),
        (Variant::Paper, F32, 2.0, 3.0, 300, 1, 2000, -60.0),
        (Variant::Paper, F32, 9000.0, 131_072.0, 100_000, 1, 1 << 20, 9.0),
        (Variant::Paper, F16, 3.0, 131_072.0, 12, 1, 100, -8.0),
    ];
    points.into_iter().flat_map(|(variant, data, a, b, r, e, k, y)| {
        let bound = LaunchBound::new(variant, data, arithmetic(F32, a, b));
        let depth = Depth::new(r, e);
        let data = name(data);
        let formula = format!("{variant}_bound {data} {a} {b} {r} {e} {k} {}", real(y));
        let mut claims = vec![agrees(k, formula, bound.at(depth, k, y))];
        if variant == Variant::Paper {
            let [low, high] = bound.range_ends(depth, k).map(real);
            let lowest = format!("lowest_input {data} {a}");
            let highest = format!("highest_input {data} {a} {r} {e} {k}");
            claims.push(format!("just_below ({lowest}) {low}"));
            claims.push(format!("just_below {high} ({highest})"));
            if let Some([low, high]) = bound.input_range(depth, k).map(|ends| ends.map(real)) {
                claims.push(format!("{lowest} <= {low} /\\ {high} <= {highest}"));
            }
        }
        claims
    })
}

fn constructor(activation: Activation) -> String {
    if activation == Activation::None { "Identity".into() } else { format!("{activation:?}") }
}

fn operands(activation: Activation, middle: &str, (sum, scale, token): (i32, f64, f64)) -> String {
    let activation = constructor(activation);
    format!("{activation} {middle}({sum}) {} {}", real(scale), real(token))
}

fn scaled((sum, scale, token_scale): (i32, f64, f64)) -> Scaled {
    Scaled { sum: sum.into(), scale, token_scale }
}

fn epilogues() -> impl Iterator<Item = String> {
    use Activation::*;
    let points = [
        (F32, 2.0, None, (-300, 0.01, 1.25)),
        (F32, 2.0, Silu, (0, 0.01, 1.25)),
        (F32, 2.0, Relu, (-300, 0.01, 1.25)),
        (BF16, 2.0, Relu, (300, 1e-9, 1.25)),
        (F32, 3.0, Gelu, (-3, 0.5, 1.0)),
        (F16, 2.0, Gelu, (3, 0.25, 1.0)),
        (F32, 3.0, GeluTanh, (-7, 0.25, 1.25)),
        (BF16, 1.5, GeluTanh, (7, 0.125, 1.25)),
        (F16, 5.0, FastGelu, (-7, 0.25, 1.25)),
        (F64, 2.0, FastGelu, (-390, 1.0, 1.0)),
        (BF16, 1.5, Silu, (7, 0.25, 1.25)),
        (F32, 2.0, Silu, (-100, 1.0, 1.0)),
        // Each of the five parts is tiny in turn, and then both sides of the threshold.
        (F16, 2.0, None, (1000, 1e-5, 30.0)),
        (F16, 2.0, None, (1000, 30.0, 1e-5)),
        (F16, 2.0, None, (3, 1e-5, 300.0)),
        (F16, 2.0, None, (3, 300.0, 1e-5)),
        (F16, 2.0, None, (300, 1.22e-4, 1.221e-4)),
        (BF16, 2.0, None, (3, 1e-30, 1e-20)),
    ];
    points.into_iter().map(|(format, a, activation, factors)| {
        let value = EpilogueBound::new(arithmetic(format, a, 2.0), activation).at(scaled(factors));
        let operands = operands(activation, "", factors);
        agrees(1, format!("epilogue_bound {} {a} {operands}", name(format)), value)
    })
}

fn ascend() -> impl Iterator<Item = String> {
    use Activation::*;
    let points = [
        (2.0, 2.0, None, false, (1 << 24, 1e-7, 1.0)),
        (2.0, 2.0, Relu, true, ((1 << 24) + 1, 1e-7, 3.0)),
        (2.0, 3.0, Silu, true, (-7, 0.25, 1.25)),
        (3.0, 2.0, FastGelu, false, (7, 0.25, 1.0)),
        (2.0, 3.0, GeluTanh, true, (-20_000_000, 1e-7, 1.25)),
        (131_072.0, 9000.0, GeluTanh, true, (7, 0.25, 1.25)),
        (2.0, 2.0, Silu, true, (5, 1e-40, 1.25)),
    ];
    points.into_iter().map(|(a, d, activation, has_token, factors)| {
        let bound = EpilogueBound::on_ascend(arithmetic(F32, a, 2.0), d, activation, has_token);
        let operands = operands(activation, &format!("{has_token} "), factors);
        agrees(1, format!("ascend_bound {a} {d} {operands}"), bound.unwrap().at(scaled(factors)))
    })
}

/// Fails unless `theory` proves just these claims, by a `tactic` of the theory `import`.
fn assert_states(theory: &str, import: &str, tactic: &str, claims: impl Iterator<Item = String>) {
    let path = format!("{THEORIES}/{theory}.v");
    let header = format!("{HEADER}\nFrom Tileproof.Bounds Require Import {import}.\n");
    let goals = claims.map(|claim| format!("\nGoal {claim}.\nProof. {tactic}. Qed.\n"));
    let current: String = [header].into_iter().chain(goals).collect();
    if std::env::var_os("UPDATE_SAMPLES").is_some() {
        std::fs::write(&path, &current).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    for (stored, current) in stored.lines().zip(current.lines()) {
        assert_eq!(stored, current, "a bound has changed, but not its theorem");
    }
    assert_eq!(stored.lines().count(), current.lines().count());
}

#[test]
fn the_theories_hold_what_the_rust_returns() {
    let claims = accuracies().chain(grades()).chain(launches()).chain(epilogues()).chain(ascend());
    assert_states("Samples", "Agreement", "evaluate", claims);
}
