//! A formula as a loop, compiled for the widest instructions there are. All give the same bits.

use tileproof_tensor::simd::Simd;

#[inline(always)]
fn each<T: Copy>(all: &mut [T], others: &[T], mut formula: impl FnMut(T, T) -> T) {
    Simd::default().run(
        #[inline(always)]
        || {
            if others.is_empty() {
                for slot in all {
                    *slot = formula(*slot, *slot);
                }
            } else {
                for (slot, &other) in all.iter_mut().zip(others) {
                    *slot = formula(*slot, other);
                }
            }
        },
    );
}

#[inline(always)]
pub fn on_f64(all: &mut [f64], others: &[f64], formula: impl Fn(f64, f64) -> f64) {
    each(all, others, formula);
}

#[inline(always)]
pub fn on_f32(all: &mut [[u8; 4]], others: &[[u8; 4]], formula: impl Fn(f64, f64) -> f64) {
    each(
        all,
        others,
        #[inline(always)]
        |a, b| {
            let result = formula(f32::from_le_bytes(a).into(), f32::from_le_bytes(b).into()) as f32;
            (if result.is_nan() { f32::NAN } else { result }).to_le_bytes()
        },
    );
}

#[inline(always)]
pub fn on_i64(
    all: &mut [i64],
    others: &[i64],
    width: u32,
    formula: impl Fn(i128, i128, u32) -> Option<i128>,
) -> bool {
    let mut are_defined = true;
    each(
        all,
        others,
        #[inline(always)]
        |a, b| {
            let result = formula(a.into(), b.into(), width);
            are_defined &= result.is_some();
            result.unwrap_or(0) as i64
        },
    );
    are_defined
}
