//! Sums of products in `f32`. Vectors run along the sums' rows, so each sum keeps its order of k, and its bits.

use std::ops::Range;

use tileproof_tensor::interrupt;
use tileproof_tensor::simd::Simd;

use crate::program::Rows;

/// The sums that are held in registers.
const HEIGHT: usize = 4;
const WIDTH: usize = 32;
/// So many steps of k are taken at a time, so that they stay in the nearest cache.
const DEPTH: usize = 256;

/// A sum, as it is kept between its turns in a register.
pub(super) trait Sum: Copy {
    /// What the register starts with.
    fn lend(self) -> f32;

    /// The sum after a turn.
    fn settle(self, register: f32) -> Self;
}

impl Sum for f32 {
    #[inline(always)]
    fn lend(self) -> f32 {
        self
    }

    #[inline(always)]
    fn settle(self, register: f32) -> Self {
        register
    }
}

/// An `i32` that wraps, of products of `i8`. Each is at most 2¹⁴, so those of one turn sum exactly in `f32`.
impl Sum for [u8; 4] {
    #[inline(always)]
    fn lend(self) -> f32 {
        const { assert!(DEPTH << 14 <= 1 << f32::MANTISSA_DIGITS) };
        0.0
    }

    #[inline(always)]
    fn settle(self, register: f32) -> Self {
        // Unlike a cast, which must saturate, this vectorises.
        const SHIFT: f64 = (3_u64 << 51) as f64;
        let whole = (f64::from(register) + SHIFT).to_bits() as i32;
        i32::from_le_bytes(self).wrapping_add(whole).to_le_bytes()
    }
}

/// Adds `a·bᵀ` over some columns of the factors, whose rows are `pitch` apart. Each product and sum is rounded.
pub(super) fn add_products<S: Sum, T: Copy + Into<f32>>(
    sums: &mut [S],
    rows: Rows,
    (a, b): (&[f32], &[T]),
    pitch: usize,
    steps: Range<usize>,
) {
    let mut panel = vec![[0.0; WIDTH]; steps.len().min(DEPTH)];
    for first_step in steps.clone().step_by(DEPTH) {
        let steps = first_step..steps.end.min(first_step + DEPTH);
        let panel = &mut panel[..steps.len()];
        for first in (0..rows.columns).step_by(WIDTH) {
            interrupt::poll();
            let columns = first..rows.columns.min(first + WIDTH);
            for (place, column) in columns.clone().enumerate() {
                let own = &b[column * pitch..][steps.clone()];
                panel.iter_mut().zip(own).for_each(|(step, &value)| step[place] = value.into());
            }
            Simd::default().run(
                #[inline(always)]
                || {
                    for (sums, a) in
                        sums.chunks_mut(HEIGHT * rows.pitch).zip(a.chunks(HEIGHT * pitch))
                    {
                        // A short band repeats its last row, whose extra sums are dropped.
                        let last = a.len() / pitch - 1;
                        let row = |row: usize| &a[row.min(last) * pitch..][steps.clone()];
                        add_to_tile(
                            sums,
                            rows.pitch,
                            columns.clone(),
                            [row(0), row(1), row(2), row(3)],
                            panel,
                        );
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn add_to_tile<S: Sum>(
    sums: &mut [S],
    pitch: usize,
    columns: Range<usize>,
    a: [&[f32]; HEIGHT],
    panel: &[[f32; WIDTH]],
) {
    let mut tile = [[0.0; WIDTH]; HEIGHT];
    for (held, row) in tile.iter_mut().zip(sums.chunks_exact(pitch)) {
        update(held, &row[columns.clone()], |_, sum| sum.lend());
    }
    let [mut first, mut second, mut third, mut fourth] = tile;
    for ((((b, &a0), &a1), &a2), &a3) in panel.iter().zip(a[0]).zip(a[1]).zip(a[2]).zip(a[3]) {
        add_multiple(&mut first, a0, b);
        add_multiple(&mut second, a1, b);
        add_multiple(&mut third, a2, b);
        add_multiple(&mut fourth, a3, b);
    }
    for (held, row) in [first, second, third, fourth].iter().zip(sums.chunks_exact_mut(pitch)) {
        update(&mut row[columns.clone()], held, S::settle);
    }
}

#[inline(always)]
fn add_multiple(sums: &mut [f32; WIDTH], a: f32, b: &[f32; WIDTH]) {
    for place in 0..WIDTH {
        sums[place] += a * b[place];
    }
}

/// As many as both have. A whole row, which is usual, then needs no loop.
#[inline(always)]
fn update<A: Copy, B: Copy>(to: &mut [A], from: &[B], next: impl Fn(A, B) -> A) {
    let each = |to: &mut [A], from: &[B]| {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = next(*to, from));
    };
    match to.len().min(from.len()) {
        WIDTH => each(&mut to[..WIDTH], &from[..WIDTH]),
        _ => each(to, from),
    }
}
