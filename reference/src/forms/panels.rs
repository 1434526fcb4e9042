//! Cuts a product of floats into tiles, and brings their operands into panels that a GEMM can read.

use std::ops::Range;

use tileproof_tensor::forms::{FloatMatmul, Part, Weights};
use tileproof_tensor::{Format, Real, with_real};

use crate::gmm::pieces;

const TILE_ROWS: usize = 256;
const TILE_COLUMNS: usize = 512;
/// The values of k in a panel.
pub const DEPTH: usize = 256;

/// A piece of the output that lies within one part.
pub struct Tile<'a> {
    pub matmul: &'a FloatMatmul<'a>,
    pub part: &'a Part,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

pub fn tiles<'a>(matmul: &'a FloatMatmul) -> Vec<Tile<'a>> {
    let mut tiles = Vec::new();
    for part in &matmul.parts {
        for rows in pieces(part.rows.clone(), TILE_ROWS) {
            let tile = |columns| Tile { matmul, part, rows: rows.clone(), columns };
            tiles.extend(pieces(0..matmul.n, TILE_COLUMNS).map(tile));
        }
    }
    tiles
}

impl Tile<'_> {
    pub fn len(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// The values of k in each panel.
    pub fn depths(&self) -> impl Iterator<Item = Range<usize>> {
        pieces(self.part.depths.clone(), DEPTH)
    }

    fn format(&self) -> Format {
        self.matmul.x.dtype().format().unwrap_or_else(|| unreachable!("the form has a float x"))
    }

    /// Fills `panel` with a function of each x, row by row.
    #[inline(always)]
    pub fn load_x<F: Real>(
        &self,
        depths: &Range<usize>,
        panel: &mut Vec<F>,
        map: impl Fn(f64) -> F,
    ) {
        panel.resize(self.rows.len() * depths.len(), F::from_rounded(0.0));
        with_real!(self.format(), T => {
            let all = self.matmul.x.values::<T>().unwrap_or_default();
            for (row, slots) in self.rows.clone().zip(panel.chunks_mut(depths.len())) {
                let values = &all[self.part.x_row(row) * self.matmul.k..][depths.clone()];
                for (slot, value) in slots.iter_mut().zip(values) {
                    *slot = map(value.widen());
                }
            }
        });
    }

    /// The same for the weights, each of which is `[value, offset, scale]`.
    #[inline(always)]
    pub fn load_weights<F: Real>(
        &self,
        depths: &Range<usize>,
        panel: &mut Vec<F>,
        map: impl Fn([f64; 3]) -> F,
    ) {
        let n = self.matmul.n;
        let columns = &self.columns;
        panel.resize(depths.len() * columns.len(), F::from_rounded(0.0));
        let rows =
            (self.part.first_weight_row + depths.start..).zip(panel.chunks_mut(columns.len()));
        match &self.matmul.weights {
            Weights::Float(weight) => with_real!(self.format(), T => {
                let all = weight.values::<T>().unwrap_or_default();
                for (row, slots) in rows {
                    for (slot, value) in slots.iter_mut().zip(&all[row * n..][columns.clone()]) {
                        *slot = map([value.widen(), 0.0, 1.0]);
                    }
                }
            }),
            Weights::Quantised(weights) => {
                for (row, slots) in rows {
                    let channels = row / weights.block_len * n;
                    let values = &weights.values[row * n..][columns.clone()];
                    let offsets = &weights.offset[channels..][columns.clone()];
                    let scales = &weights.scale[channels..][columns.clone()];
                    for (slot, ((&value, &offset), &scale)) in
                        slots.iter_mut().zip(values.iter().zip(offsets).zip(scales))
                    {
                        *slot = map([value.into(), offset.into(), scale.into()]);
                    }
                }
            }
        }
    }

    /// Adds the product of two panels to `sums`. Each panel's products are summed apart, in some
    /// order.
    #[allow(unsafe_code)]
    pub fn multiply<F: Gemm>(
        &self,
        x: &[F],
        weights: &[F],
        partial: &mut Vec<F>,
        sums: &mut [f64],
    ) {
        let [m, n] = [self.rows.len(), self.columns.len()];
        let k = x.len() / m;
        assert_eq!(weights.len(), k * n);
        partial.resize(m * n, F::from_rounded(0.0));
        let [along_k, along_n] = [k as isize, n as isize];
        // SAFETY: the library's SIMD kernels take pointers. The three are dense matrices of m × k,
        // k × n and m × n.
        unsafe {
            let [x, weights] = [x.as_ptr(), weights.as_ptr()];
            F::GEMM(
                m,
                k,
                n,
                F::one(),
                x,
                along_k,
                1,
                weights,
                along_n,
                1,
                F::from_rounded(0.0),
                partial.as_mut_ptr(),
                along_n,
                1,
            );
        }
        sums.iter_mut().zip(partial).for_each(|(sum, partial)| *sum += partial.widen());
    }
}

/// `c = alpha·a·b + beta·c`, with the strides of each matrix after it.
type Routine<F> = unsafe fn(
    usize,
    usize,
    usize,
    F,
    *const F,
    isize,
    isize,
    *const F,
    isize,
    isize,
    F,
    *mut F,
    isize,
    isize,
);

pub trait Gemm: Real {
    const GEMM: Routine<Self>;
}

impl Gemm for f32 {
    const GEMM: Routine<Self> = matrixmultiply::sgemm;
}

impl Gemm for f64 {
    const GEMM: Routine<Self> = matrixmultiply::dgemm;
}
