//! Arithmetic with known error, shared by both operators. Throughout, u = 2^-53.

pub mod double;
pub mod exp;
pub mod log;
pub mod rounding;
pub mod single;
#[cfg(test)]
pub mod testing;

/// The unit roundoff of `f64`.
pub const U: f64 = two_to(-53);

/// ln 2 as a sum of three `f64`, within 2^-160.
const LN_2: [f64; 3] = [std::f64::consts::LN_2, 2.3190468138462996e-17, 5.707708438416212e-34];

/// 2^exponent, for the exponent of a normal `f64`.
pub const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A polynomial by Horner's rule, lowest degree first.
#[inline(always)]
pub fn horner<const TERMS: usize>(coefficients: &[f64; TERMS], x: f64) -> f64 {
    let mut sum = coefficients[TERMS - 1];
    for degree in (0..TERMS - 1).rev() {
        sum = sum.mul_add(x, coefficients[degree]);
    }
    sum
}
