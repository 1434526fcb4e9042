//! Ties the fast paths to their theorems in `proofs/theories/fast`.
//!
//! The theorems are about the numbers in `Constants.v`, and `Samples.v` runs the proved models at
//! some points. These tests fail unless the two files state what the Rust has and returns now.
//! After a change, run them with `UPDATE_SAMPLES=1`, and then run `proofs/check`.

use std::path::Path;

use rug::Float;

use crate::arithmetic::double::Double;
use crate::arithmetic::exp::POWERS;
use crate::arithmetic::testing::relative_error;
use crate::arithmetic::{LN_2, U, exp, log, single, two_to};
use crate::gmm::curves::{self, FastGelu, Gelu, GeluTanh, Silu, Tail};
use crate::gmm::single::{LINEAR_ERROR, SMOOTH_ERROR};
use crate::gmm::{ESTIMATE_ERROR, normal_tail};
use crate::lcse::number::{Number, SLACK, Short};
use crate::lcse::partial;
use crate::lcse::plain::kernels;

const CONSTANTS: &str = "\
(** The exact values of the fast paths' coefficients and error bounds, as the Rust has them.

    Written by [reference/src/proved.rs], whose test fails if this file is out of date. *)

From Tileproof.Bounds Require Export Sum.

";
const SAMPLES: &str = "\
(** At these points the proved models return exactly what the Rust does.

    Written by [reference/src/proved.rs], whose test fails if this file is out of date. *)

From Tileproof.Fast Require Import Evaluation.
";

/// The relative error of an entry of [`POWERS`], which the theorems take as a hypothesis.
const POWER_ERROR: f64 = 9.0 * U * U;

/// The exact value, in Coq's syntax.
fn real(x: impl Into<f64>) -> String {
    let x: f64 = x.into();
    if x.fract() == 0.0 && x.abs() < two_to(53) {
        return format!("{}", x as i64);
    }
    let (mantissa, exponent, sign) = num_traits::Float::integer_decode(x);
    let zeros = mantissa.trailing_zeros();
    let odd = i64::from(sign) * (mantissa >> zeros) as i64;
    match i32::from(exponent) + zeros as i32 {
        exponent @ 0.. => format!("{odd} * 2 ^ {exponent}"),
        exponent => format!("{odd} / 2 ^ {}", -exponent),
    }
}

fn parts(x: Double) -> String {
    format!("(Parts ({}) ({}))", real(x.high), real(x.low))
}

fn list<T: Copy + Into<f64>>(xs: &[T]) -> String {
    format!("[\n  {}]", xs.iter().map(|&x| real(x)).collect::<Vec<_>>().join(";\n  "))
}

fn number(name: &str, x: impl Into<f64>) -> String {
    format!("Definition {name} : R := {}.\n", real(x))
}

fn table<T: Copy + Into<f64>>(name: &str, xs: &[T]) -> String {
    format!("Definition {name} : list R := {}.\n", list(xs))
}

fn assert_stored(file: &str, current: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    // Only a packed crate has this file, and the theories are not packed with it.
    if root.join("Cargo.toml.orig").exists() {
        return eprintln!("SKIPPED: {file} is only in the repository");
    }
    let path = root.join("../proofs/theories/fast").join(file);
    if std::env::var_os("UPDATE_SAMPLES").is_some() {
        std::fs::write(&path, current).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap();
    for (stored, current) in stored.lines().zip(current.lines()) {
        assert_eq!(stored, current, "{file} and the Rust differ");
    }
    assert_eq!(stored.lines().count(), current.lines().count(), "{file} and the Rust differ");
}

#[test]
fn the_theorems_are_about_these_constants() {
    let definitions = [
        number("TO_INTEGER", exp::TO_INTEGER),
        number("LOG2_E", std::f64::consts::LOG2_E),
        number("LN_2_HIGH", LN_2[0]),
        number("LN_2_LOW", LN_2[1]),
        table("INVERSE_FACTORIALS", &exp::INVERSE_FACTORIALS),
        number("DECAY_ERROR", exp::DECAY_ERROR),
        number("SQRT_2", std::f64::consts::SQRT_2),
        table("ATANH_SERIES", &log::ATANH_SERIES),
        number("LOG_ERROR", log::LOG_ERROR),
        number("RANGE", kernels::RANGE),
        number("LEAST_SUM", kernels::LEAST_SUM),
        number("MAX_STEPS_ALONG", kernels::MAX_STEPS[0] as f64),
        number("MAX_STEPS_ACROSS", kernels::MAX_STEPS[1] as f64),
        number("RUNNING_ERROR", kernels::RUNNING_ERROR),
        number("TOTAL_ERROR", kernels::TOTAL_ERROR),
        number("RADIUS_FIXED", kernels::RADIUS[0]),
        number("RADIUS_PER_SIZE", kernels::RADIUS[1]),
        number("SINGLE_TO_INTEGER", single::TO_INTEGER),
        number("SINGLE_LOG2_E", std::f32::consts::LOG2_E),
        number("SINGLE_LN_2", std::f32::consts::LN_2),
        table("SINGLE_INVERSE_FACTORIALS", &single::INVERSE_FACTORIALS),
        number("LIFT", single::LIFT),
        number("TAIL_ERROR_FIXED", curves::TAIL_ERROR[0]),
        number("TAIL_ERROR_PER_EXPONENT", curves::TAIL_ERROR[1]),
        number("PIVOT", normal_tail::PIVOT),
        number("DENSITY_AT_ZERO", normal_tail::DENSITY_AT_ZERO),
        number("SINGLE_DENSITY_AT_ZERO", normal_tail::DENSITY_AT_ZERO as f32),
        table("MILLS", &normal_tail::MILLS),
        table("SINGLE_MILLS", &normal_tail::SINGLE_MILLS),
        number("TANH_SCALE", curves::TANH_SCALE),
        number("SINGLE_TANH_SCALE", curves::TANH_SCALE as f32),
        number("ESTIMATE_ERROR", ESTIMATE_ERROR),
        number("SMOOTH_ERROR_FIXED", SMOOTH_ERROR[0]),
        number("SMOOTH_ERROR_PER_EXPONENT", SMOOTH_ERROR[1]),
        number("LINEAR_ERROR", LINEAR_ERROR),
        number("GELU_FAR", Gelu::FAR),
        number("GELU_TANH_FAR", GeluTanh::FAR),
        number("FAST_GELU_FAR", FastGelu::FAR),
        number("SILU_FAR", Silu::FAR),
        number("GELU_SINGLE_FAR", Gelu::SINGLE_FAR),
        number("GELU_TANH_SINGLE_FAR", GeluTanh::SINGLE_FAR),
        number("FAST_GELU_SINGLE_FAR", FastGelu::SINGLE_FAR),
        number("SILU_SINGLE_FAR", Silu::SINGLE_FAR),
        number("STEP_HIGH", exp::STEP[0]),
        number("STEP_LOW", exp::STEP[1]),
        number("STEP_LAST", exp::STEP[2]),
        number("SIXTH_HIGH", exp::SIXTH.high),
        number("SIXTH_LOW", exp::SIXTH.low),
        table("EXP_TAIL", &exp::TAIL),
        number("POWER_ERROR", POWER_ERROR),
        number("DOUBLE_DECAY_ERROR", exp::DOUBLE_DECAY_ERROR),
        number("DOUBLE_LOG_ERROR", log::DOUBLE_LOG_ERROR),
        number("TABLE_ERROR", log::TABLE_ERROR),
        number("TABLE_START", log::TABLE_START),
        table("SHORT_TAIL", &exp::SHORT_TAIL),
        number("SHORT_DECAY_ERROR", Short::DECAY_ERROR),
        number("SHORT_LOG_ERROR", log::SHORT_LOG_ERROR),
        number("ROUNDING_ERROR", f64::ROUNDING_ERROR),
        number("DOUBLE_ROUNDING_ERROR", Double::ROUNDING_ERROR),
        number("SLACK", SLACK),
        number("DROP_DISTANCE", partial::DROP_DISTANCE),
        number("DROPPED_TERM", partial::DROPPED_TERM),
        number("IGNORE_DISTANCE", partial::IGNORE_DISTANCE),
    ];
    assert_stored("Constants.v", &(CONSTANTS.to_owned() + &definitions.concat()));
}

/// `is_table` of `DoubleExp.v`.
#[test]
fn every_power_in_the_table_meets_the_theorems_hypothesis() {
    assert_eq!(POWERS.0[0], Double::from(1.0));
    for (i, &power) in POWERS.0.iter().enumerate() {
        let truth = (Float::with_val(256, i) / 4096_u32).exp2();
        assert!(power.low.abs() <= U * power.high, "{i}");
        assert!(relative_error(power, &truth) < 0.999 * POWER_ERROR, "{i}");
    }
}

fn functions() -> Vec<String> {
    let decays = [(609.3, 5e-14), (-599.9, 0.0), (0.34, 0.0)].map(|(high, low)| {
        let y = exp::decay(Double { high, low });
        format!("decay ({}) ({}) = {}", real(high), real(low), real(y))
    });
    let logs =
        [1e-30, 0.71, 1.42].map(|x| format!("fast_ln ({}) = {}", real(x), real(log::ln([x])[0])));
    let near_one = [1e-35, 0.41, 3e15]
        .map(|x| format!("fast_ln_1p ({}) = {}", real(x), real(log::ln_1p([x])[0])));
    [decays, logs, near_one].concat()
}

/// Large sizes bring out the last bit of the exponent.
fn tails<T: Tail>(name: &str) -> Vec<String> {
    let (size, single_size) = (0.93 * T::FAR, 0.93 * T::SINGLE_FAR);
    let (mut tail, mut single_tail) = ([0.0], [0.0]);
    T::tails(&[size], &mut tail);
    T::lifted_tails(&[single_size], &mut single_tail);
    vec![
        format!("computed_tail F64 {name} ({}) = {}", real(size), real(tail[0])),
        format!("computed_tail F32 {name} ({}) = {}", real(single_size), real(single_tail[0])),
    ]
}

fn sums() -> Vec<String> {
    let terms: [f64; 11] = std::array::from_fn(|i| 1.0 / (3 + i * 7 % 11) as f64);
    let (carry, inputs) = (0.1, list(&terms));
    let (mut along, mut across, mut halves, mut total) = (terms, terms, terms, [0.0]);
    kernels::sums_along(&mut along, carry);
    across.chunks_mut(1).for_each(|row| kernels::sums_across(row, &[carry], &mut total));
    kernels::totals(&mut halves, 1);
    vec![
        format!("sums_along ({}) 0 {inputs} = {}", real(carry), list(&along)),
        format!("sums_across ({}) 0 {inputs} = {}", real(carry), list(&across)),
        format!("totals 10 {inputs} = {}", real(halves[0])),
    ]
}

/// The entry of [`POWERS`] for this distance, as a table.
fn only_entry(distance: f64) -> String {
    let index = (-distance / exp::STEP[0]).round().rem_euclid(4096.0) as usize;
    format!("(only {index} {})", parts(POWERS.0[index]))
}

fn doubles() -> Vec<String> {
    let (a, b) = (Double::product(0.1, 0.7), Double::product(0.3, 1.9));
    let operations = [("add", a + b), ("add_cancelling", a.add_cancelling(b)), ("mul", a * b)]
        .map(|(name, y)| format!("{name} {} {} = {}", parts(a), parts(b), parts(y)));
    let decays = [Double::product(0.7, 81.3), Double::product(0.7, 1.1e-4)].map(|d| {
        [("double", POWERS.decay([d])), ("short", POWERS.short_decay([d]))].map(|(tier, [y])| {
            format!("{tier}_decay {} {} = {}", only_entry(d.high), parts(d), parts(y))
        })
    });
    let logs = [Double::product(0.7, 31.3), Double::product(0.7, 8e-5)].map(|x| {
        let ([guess], [(y, bound)]) = (log::ln_1p([x.high]), log::double_ln_1p([x], &POWERS));
        let [short] = log::short_ln_1p([x], &POWERS);
        [
            format!("short_ln_1p {} {} = {}", only_entry(guess), parts(x), parts(short)),
            format!("double_ln_1p {} {} = {}", only_entry(guess), parts(x), parts(y)),
            format!("log_bound ({}) = {}", real(guess), real(bound)),
        ]
    });
    [&operations[..], decays.as_flattened(), logs.as_flattened()].concat()
}

#[test]
fn the_models_return_what_the_rust_does() {
    let claims = [
        functions(),
        sums(),
        doubles(),
        tails::<Gelu>("Gelu"),
        tails::<GeluTanh>("GeluTanh"),
        tails::<FastGelu>("FastGelu"),
        tails::<Silu>("Silu"),
    ];
    let goal = |claim| format!("\nGoal {claim}.\nProof. evaluate. Qed.\n");
    let goals: Vec<_> = claims.concat().into_iter().map(goal).collect();
    assert_stored("Samples.v", &(SAMPLES.to_owned() + &goals.concat()));
}
