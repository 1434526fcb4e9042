//! How one decimal becomes an element.

use proptest::prelude::*;
use tileproof_tensor::DType::{self, F32, F64};
use tileproof_tensor::file::{FileError, decode};
use tileproof_tensor::{Real, Tensor, bf16, f16};

use crate::support::{assert_refused, seeded};

fn parse(text: &str, dtype: &str) -> Result<Tensor, FileError> {
    decode(&format!("x.txt:{dtype}"), text.as_bytes())
}

fn type_chosen_for(text: &str) -> DType {
    decode("x.txt", text.as_bytes()).unwrap().dtype()
}

/// Reads the midpoint of two neighbours, and the decimals a hair to either side of it.
fn check_midpoint<T: Real>(low: T, high: T, low_is_even: bool) {
    let (low, high) = (low.widen(), high.widen());
    let exact = format!("{:.130e}", (low + high) / 2.0);
    let (digits, exponent) = exact.split_once('e').unwrap();
    let last = digits.rfind(|digit| !matches!(digit, '0' | '.')).unwrap();
    let lowered = char::from(digits.as_bytes()[last] - 1);
    let below = format!("{}{lowered}{}", &digits[..last], digits[last + 1..].replace('0', "9"));
    let text = format!("{below}e{exponent} {exact} {digits}1e{exponent} -{digits}1e{exponent}");
    let tensor = parse(&text, T::DTYPE.name()).unwrap();
    let even = if low_is_even { low } else { high };
    assert_eq!([0, 1, 2, 3].map(|index| tensor.get(index)), [low, even, high, -high], "{exact}");
}

#[test]
fn decimals_round_once_at_every_16_bit_midpoint() {
    for bits in 0..0x7bff {
        check_midpoint(f16::from_bits(bits), f16::from_bits(bits + 1), bits % 2 == 0);
    }
    for bits in 0..0x7f7f {
        check_midpoint(bf16::from_bits(bits), bf16::from_bits(bits + 1), bits % 2 == 0);
    }
}

#[test]
fn a_finite_decimal_may_underflow_but_not_overflow() {
    assert_eq!(parse("65519.99999999999999999999", "f16").unwrap().get(0), 65504.0);
    assert_eq!(parse("-1e-99999999999", "f32").unwrap().get(0).to_bits(), (-0.0_f64).to_bits());
    assert_refused(parse("1\n65520", "f16"), "line 2, column 1: \"65520\" is too large for f16");
    assert_refused(parse("-3.5e38", "f32"), "too large for f32");
    assert_refused(decode("x.txt", b"1e309"), "too large for f64");
}

#[test]
fn special_values_have_many_spellings() {
    let tensor = parse("inf +Inf INFINITY -inf −Infinity nan NaN -nan -nan(ind)", "bf16").unwrap();
    let printed: Vec<_> = (0..tensor.len()).map(|index| tensor.get(index).to_string()).collect();
    assert_eq!(printed.join(" "), "inf inf inf -inf -inf NaN NaN NaN NaN");
}

#[test]
fn integers_are_exact_however_they_are_spelt() {
    let text = "1.280000000000000000e+02 -0 1200e-2 0e999 9007199254740993 -9223372036854775808";
    let expected = vec![128, 0, 12, 0, 9007199254740993, i64::MIN];
    assert_eq!(parse(text, "i64").unwrap(), Tensor::from(expected));
    assert_refused(parse("1.00000000000000000001", "i32"), "not an integer");
    assert_refused(parse("1e-999", "i32"), "not an integer");
    assert_refused(parse("nan", "i32"), "not an integer");
    assert_refused(parse("1.28e2", "i8"), "outside the range of i8");
    assert_refused(parse("9223372036854775808", "i64"), "outside the range of i64");
    assert_refused(parse("1e999", "i64"), "outside the range of i64");
}

#[test]
fn text_is_f32_only_if_every_number_fits() {
    for text in [
        "0.1",
        "0.12573022",
        "1.000000014901161194e-01",
        "1.2621775e-29",
        "16777216",
        "1e-45",
        "0 -inf",
    ] {
        assert_eq!(type_chosen_for(text), F32, "{text}");
    }
    for text in ["1.000000000000000056e-01", "16777217", "0.100000000", "1e39", "1e-46"] {
        assert_eq!(type_chosen_for(text), F64, "{text}");
    }
    assert_eq!(decode("x.txt", b"0.1 16777217").unwrap(), Tensor::from(vec![0.1, 16777217.0]));
}

#[test]
fn malformed_numbers_are_refused() {
    let long = "1".repeat(3000);
    for cell in ["1e", "1.2.3", "--1", "1_000", "0x10", "1.#INF", "5%", ".", "1\u{a0}000", &long] {
        assert_refused(parse(&format!("1 {cell}"), "f64"), "line 1, column 2");
    }
}

proptest! {
    #![proptest_config(seeded(30_000))]

    #[test]
    fn decimals_round_once_at_f32_midpoints(bits in 0..0x7f7f_ffff_u32) {
        check_midpoint(f32::from_bits(bits), f32::from_bits(bits + 1), bits % 2 == 0);
    }

    #[test]
    fn a_printed_f32_reads_as_that_f32(bits in 0..0x7f80_0000_u32) {
        let value = f32::from_bits(bits);
        let text = format!("{value:e} {value:.8e} {value:.18e} {value:.60e}");
        prop_assert_eq!(decode("x.txt", text.as_bytes()).unwrap(), Tensor::from(vec![value; 4]));
    }

    #[test]
    fn fitting_follows_its_definition(
        bits in 0x0080_0000..0x7f00_0000_u32,
        nudge in prop_oneof![Just(0.0), -1e-7..1e-7, -1e-12..1e-12],
        places in 0..22_usize,
    ) {
        let text = format!("{:.places$e}", f64::from(f32::from_bits(bits)) * (1.0 + nudge));
        let nearest: f32 = text.parse().unwrap();
        let fits = text == format!("{nearest:.places$e}") || text == format!("{nearest:e}");
        prop_assert_eq!(type_chosen_for(&text), if fits { F32 } else { F64 }, "{}", text);
    }
}
