//! Matrix products. Both factors have a row for each of their results, of which k elements count.

use crate::program::Sizes;

/// Sums wrap, as i32.
pub(super) fn add_integers(sums: &mut [f64], a: &[i16], b: &[i16], sizes: Sizes) {
    each_pair(sums, a, b, sizes, |sum, a, b| {
        let products = a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b));
        products.fold(sum as i32, i32::wrapping_add).into()
    });
}

/// Each product and each sum is rounded to f32, in order of k. The hardware's order is unknown.
pub(super) fn add_floats(sums: &mut [f64], a: &[f64], b: &[f64], sizes: Sizes) {
    each_pair(sums, a, b, sizes, |sum, a, b| {
        a.iter().zip(b).fold(sum as f32, |sum, (a, b)| sum + (a * b) as f32).into()
    });
}

#[inline(always)]
fn each_pair<T>(
    sums: &mut [f64],
    a: &[T],
    b: &[T],
    Sizes { m, k, n }: Sizes,
    add: impl Fn(f64, &[T], &[T]) -> f64,
) {
    let pitch = a.len() / m;
    for (sums, a) in sums.chunks_exact_mut(n).zip(a.chunks_exact(pitch)) {
        for (sum, b) in sums.iter_mut().zip(b.chunks_exact(pitch)) {
            *sum = add(*sum, &a[..k], &b[..k]);
        }
    }
}
