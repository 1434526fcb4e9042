//! Arithmetic with known error, shared by the operators. Throughout, u = 2^-53.
//!
//! A long chain of operations leaves the processor waiting for each result. So the long functions take
//! N arguments, and go through them in short stages. The results do not depend on N.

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
pub const LN_2: [f64; 3] = [std::f64::consts::LN_2, 2.3190468138462996e-17, 5.707708438416212e-34];

/// 2^exponent, for the exponent of a normal `f64`.
pub const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// How many vectors a loop keeps in flight.
pub const STREAMS: usize = 4;

/// The array of `$value` for each `$i` below `$len`, which is at most [`STREAMS`]. It is written out in
/// full, since a loop or a closure here can keep the loop around it from being vectorised.
macro_rules! each {
    ($len:expr, $i:ident => $value:expr) => {
        $crate::arithmetic::each!($len, $i => $value, 0 1 2 3)
    };
    ($len:expr, $i:ident => $value:expr, $($index:literal)*) => {{
        const { assert!($len <= 4) };
        let mut all = [Default::default(); $len];
        $(if let Some(slot) = all.get_mut($index) {
            let $i = usize::min($index, $len - 1);
            *slot = $value;
        })*
        all
    }};
}
pub(crate) use each;

/// A polynomial by Horner's rule, lowest degree first.
#[inline(always)]
pub fn horner<const TERMS: usize>(coefficients: &[f64; TERMS], x: f64) -> f64 {
    horner_each(coefficients, [x])[0]
}

#[inline(always)]
pub fn horner_each<const TERMS: usize, const N: usize>(
    coefficients: &[f64; TERMS],
    x: [f64; N],
) -> [f64; N] {
    let mut sum = [coefficients[TERMS - 1]; N];
    for degree in (0..TERMS - 1).rev() {
        sum = each!(N, i => sum[i].mul_add(x[i], coefficients[degree]));
    }
    sum
}
