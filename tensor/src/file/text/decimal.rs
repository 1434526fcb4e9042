//! One number as it is written. Its digits are kept, so that it can be rounded once to any format
//! and compared exactly with a binary value.

use std::cmp::Ordering;

use crate::Format;

/// Room for any `f64` written out in full, which takes up to 1077 characters.
const MAX_LENGTH: usize = 2048;

/// An exponent this large overflows or underflows, whatever digits come before it.
const MAX_EXPONENT: i32 = 100_000;

/// Enough digits to print exactly any midpoint between two values of a format narrower than f64.
const MIDPOINT_DIGITS: usize = 120;

pub(super) enum Number<'a> {
    Finite(Decimal<'a>),
    NotFinite { text: &'a str, value: f64 },
}

impl<'a> Number<'a> {
    /// Takes a point or a comma as the decimal mark, and no grouping of digits.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        if let Some(decimal) = Decimal::parse(text) {
            return Some(Self::Finite(decimal));
        }
        let (negative, word) = split_sign(text);
        let is_any = |names: &[&str]| names.iter().any(|name| word.eq_ignore_ascii_case(name));
        let magnitude = if is_any(&["inf", "infinity", "∞"]) {
            f64::INFINITY
        } else if is_any(&["nan", "nan(ind)", "nan(snan)"]) {
            f64::NAN.abs()
        } else {
            return None;
        };
        Some(Self::NotFinite { text, value: if negative { -magnitude } else { magnitude } })
    }
}

pub(super) struct Decimal<'a> {
    pub text: &'a str,
    pub mark: Option<u8>,
    negative: bool,
    /// ASCII digits, as is `fraction`. At least one of the two is not empty.
    whole: &'a str,
    fraction: &'a str,
    exponent: Option<i32>,
}

impl<'a> Decimal<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let mark = rest.bytes().next().filter(|byte| matches!(byte, b'.' | b','));
        let (fraction, rest) = split_digits(&rest[usize::from(mark.is_some())..]);
        let exponent = match rest {
            "" => None,
            _ => Some(parse_exponent(rest.strip_prefix(['e', 'E'])?)?),
        };
        let has_digits = !(whole.is_empty() && fraction.is_empty());
        // `,5` is more likely a stray delimiter than a half.
        let has_stray_comma = mark == Some(b',') && (whole.is_empty() || fraction.is_empty());
        (has_digits && !has_stray_comma && text.len() <= MAX_LENGTH).then_some(Self {
            text,
            mark,
            negative,
            whole,
            fraction,
            exponent,
        })
    }

    pub(super) fn is_spelt_as_integer(&self) -> bool {
        self.mark.is_none() && self.exponent.is_none()
    }

    /// Whether the mark stands where a thousands separator could.
    pub(super) fn could_be_grouped(&self) -> bool {
        (1..=3).contains(&self.whole.len())
            && !self.whole.starts_with('0')
            && self.fraction.len() == 3
            && self.exponent.is_none()
    }

    /// The nearest value of `format`, ties to even. It is infinite on overflow.
    pub(super) fn nearest(&self, format: Format) -> f64 {
        let mut magnitude = self.magnitude_as_f64();
        // Rounding to f64 first can only mislead by landing on a midpoint of the narrower format.
        if (magnitude / format.ulp(magnitude)).fract() == 0.5 {
            magnitude = match self.compare_with_printed(magnitude, MIDPOINT_DIGITS) {
                Ordering::Less => magnitude.next_down(),
                Ordering::Equal => magnitude,
                Ordering::Greater => magnitude.next_up(),
            };
        }
        format.round(if self.negative { -magnitude } else { magnitude })
    }

    /// The nearest `f32`, if printing it to as many significant digits gives this number back.
    pub(super) fn fitting_f32(&self) -> Option<f32> {
        let nearest = self.nearest(Format::F32) as f32;
        let magnitude = nearest.abs();
        let digits = self.whole.len() + self.fraction.len() - self.leading_zeros();
        // At a power of two, the shortest digits that identify a value need not be the nearest.
        let is_shortest_form = || {
            let shortest = format!("{magnitude:e}");
            Decimal::parse(&shortest).is_some_and(|other| other.digits().count() == digits)
                && self.compare_with_text(&shortest).is_eq()
        };
        let fits = digits == 0
            || self.is_surely_printed_from(magnitude, digits)
            || (magnitude.is_finite()
                && (self.compare_with_printed(magnitude.into(), digits).is_eq()
                    || is_shortest_form()));
        fits.then_some(nearest)
    }

    /// `None` if there is a fraction. A magnitude beyond `i128` becomes the largest one.
    pub(super) fn to_saturated_integer(&self) -> Option<i128> {
        let whole_digits = self.whole.len() as i32 + self.exponent.unwrap_or(0);
        let mut magnitude = 0_i128;
        for (digit, position) in self.digits().zip(0..) {
            if position < whole_digits {
                magnitude = magnitude.saturating_mul(10).saturating_add((digit - b'0').into());
            } else if digit != b'0' {
                return None;
            }
        }
        let zeros = self.last_place().max(0).unsigned_abs();
        let magnitude = magnitude.saturating_mul(10_i128.saturating_pow(zeros));
        Some(if self.negative { -magnitude } else { magnitude })
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes())
    }

    fn leading_zeros(&self) -> usize {
        self.digits().take_while(|&digit| digit == b'0').count()
    }

    /// The power of ten of the last digit.
    fn last_place(&self) -> i32 {
        self.exponent.unwrap_or(0) - self.fraction.len() as i32
    }

    fn magnitude_as_f64(&self) -> f64 {
        let parsed = split_sign(self.text).1.parse().or_else(|_| {
            // The standard parser knows neither the decimal comma nor the Unicode minus.
            format!("{}{}e{}", self.whole, self.fraction, self.last_place()).parse()
        });
        parsed.expect("digits and an exponent make a float")
    }

    /// A shortcut past printing: whether `value` is less than half a unit of the last digit away.
    /// It says no when the integers would not fit.
    fn is_surely_printed_from(&self, value: f32, digits: usize) -> bool {
        let places = -self.last_place();
        if !value.is_normal() || digits > 19 || !(0..=44).contains(&places) {
            return false;
        }
        let written = self.digits().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        // value · 10^places = scaled · 2^shift, where scaled < 2^24 · 5^44 < 2^127.
        let significand = u128::from(value.to_bits() & 0x7f_ffff | 0x80_0000);
        let scaled = significand * 5_u128.pow(places.unsigned_abs());
        let shift = (value.to_bits() >> 23) as i32 - 150 + places;
        match shift {
            0..=63 => scaled.checked_mul(1 << shift) == Some(written.into()),
            -126..0 => {
                let (sum, unit) = (scaled + (1 << (-shift - 1)), 1 << -shift);
                let is_a_tie = sum & (unit - 1) == 0;
                // Just below a power of ten, the same count of digits reaches one place further.
                let may_cross_a_decade = written == 10_u64.pow(digits as u32 - 1) && digits > 6;
                sum >> -shift == written.into() && !is_a_tie && !may_cross_a_decade
            }
            _ => false,
        }
    }

    /// Compares magnitudes, with `value` rounded to `digits` significant digits.
    fn compare_with_printed(&self, value: f64, digits: usize) -> Ordering {
        self.compare_with_text(&format!("{value:.*e}", digits.min(MIDPOINT_DIGITS) - 1))
    }

    fn compare_with_text(&self, printed: &str) -> Ordering {
        let other = Decimal::parse(printed).expect("a finite float prints as a decimal");
        self.normalised().cmp(&other.normalised())
    }

    /// The place of the first significant digit, then the digits without zeros at either end.
    /// These order as the magnitudes do, with `None` for zero.
    fn normalised(&self) -> Option<(i32, Vec<u8>)> {
        let mut digits: Vec<u8> = self.digits().skip(self.leading_zeros()).collect();
        let first_place = self.last_place() + digits.len() as i32;
        digits.truncate(digits.iter().rposition(|&digit| digit != b'0')? + 1);
        Some((first_place, digits))
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix(['-', '−']) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn parse_exponent(text: &str) -> Option<i32> {
    let (negative, rest) = split_sign(text);
    let (digits, rest) = split_digits(rest);
    let append = |sum: i32, digit: u8| (sum * 10 + i32::from(digit - b'0')).min(MAX_EXPONENT);
    let magnitude = digits.bytes().fold(0, append);
    (!digits.is_empty() && rest.is_empty()).then_some(if negative { -magnitude } else { magnitude })
}
