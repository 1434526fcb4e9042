//! Exact sums of int8 products.
//!
//! A product is at most 2^14 in size, so [`NARROW_DEPTH`] of them add up exactly in `i32`. Longer
//! sums are carried on in `f64`, which is exact for any K below 2^38.

use std::ops::Range;

use super::kernel::{
    Aligned, Dot, Job, Kernel, PANEL, PackedRow, PanelRow, TILE_ROWS, WORDS, tile,
};
use super::slab::{Slab, pack};
use super::{BLOCK_COLUMNS, Block, Factors};

pub const LARGEST_PRODUCT: u64 = 1 << 14;
const NARROW_DEPTH: usize = 1 << 16;

type NarrowRow = Aligned<i32, BLOCK_COLUMNS>;

/// The sums of one block without their bias, and the working memory that makes them.
#[derive(Default)]
pub struct Sums {
    x: Vec<PackedRow>,
    panel: Vec<PanelRow>,
    narrow: Vec<NarrowRow>,
    /// What `narrow` leaves out. Empty unless K is above [`NARROW_DEPTH`].
    carried: Vec<[f64; BLOCK_COLUMNS]>,
}

impl Sums {
    /// Computes the sums of `block`, and meanwhile prefetches the first weights of `next`.
    pub fn multiply(
        &mut self,
        kernel: Kernel,
        factors: &Factors,
        block: &Block,
        next: Option<&Block>,
    ) {
        let rows = block.rows.len();
        self.x.resize(rows, Aligned([0; WORDS]));
        self.narrow.resize(rows, Aligned([0; BLOCK_COLUMNS]));
        self.carried.clear();
        if block.depths.is_empty() {
            self.narrow.fill(Aligned([0; BLOCK_COLUMNS]));
        }
        kernel.run(Multiply { sums: self, factors, block, next });
    }

    /// The sums of the block's row `i`, if the kernel held them whole in `i32`.
    pub fn narrow(&self, i: usize) -> Option<&[i32; BLOCK_COLUMNS]> {
        self.carried.is_empty().then(|| &self.narrow[i].0)
    }

    /// Writes the sums of the block's row `i`.
    #[inline(always)]
    pub fn widen(&self, i: usize, sums: &mut [f64]) {
        for (sum, &narrow) in sums.iter_mut().zip(&self.narrow[i].0) {
            *sum = narrow.into();
        }
        if let Some(carried) = self.carried.get(i) {
            sums.iter_mut().zip(carried).for_each(|(sum, carried)| *sum += carried);
        }
    }

    fn carry(&mut self) {
        self.carried.resize(self.narrow.len(), [0.0; BLOCK_COLUMNS]);
        for (carried, narrow) in self.carried.iter_mut().zip(&self.narrow) {
            carried.iter_mut().zip(narrow.0).for_each(|(sum, part)| *sum += f64::from(part));
        }
    }

    /// Adds a slab's products to `narrow`, or replaces it if `is_fresh`.
    #[inline(always)]
    fn add_slab<const WIDTH: usize, const DEPTH: usize, D: Dot<WIDTH, DEPTH>>(
        &mut self,
        dot: D,
        slab: &Slab,
        upcoming: &Slab,
        is_fresh: bool,
    ) {
        let Block { rows, columns, .. } = slab.block;
        for (row, packed) in rows.clone().zip(&mut self.x) {
            slab.pack_x::<DEPTH>(row, D::X_OFFSET, packed);
        }
        self.panel.resize(slab.depths.len().div_ceil(DEPTH), Aligned([0; PANEL]));
        let zeros = [Aligned([pack([0; DEPTH], D::X_OFFSET); WORDS])];

        // Each weight serves few rows, so the wait for memory would rival the arithmetic. The
        // upcoming weights are asked for a few at a time, between tiles.
        let (x_tiles, x_rest) = self.x.as_chunks::<TILE_ROWS>();
        let (sum_tiles, sum_rest) = self.narrow.as_chunks_mut::<TILE_ROWS>();
        let tiles = columns.len().div_ceil(WIDTH) * (x_tiles.len() + x_rest.len());
        let (share, mut asked) = (upcoming.depths.len().div_ceil(tiles), 0);

        for column in (0..columns.len()).step_by(WIDTH) {
            let piece = column % PANEL / WIDTH;
            if piece == 0 {
                slab.pack_weights::<DEPTH>(columns.start + column, &mut self.panel);
            }
            // What the offset adds to every row is what it adds to a row of zeros.
            let mut start = [0; WIDTH];
            if D::X_OFFSET != 0 {
                [start] = tile(dot, start, &zeros, &self.panel, piece);
                start.iter_mut().for_each(|sum| *sum = sum.wrapping_neg());
            }
            for (x, sums) in x_tiles.iter().zip(&mut *sum_tiles) {
                upcoming.prefetch_weights(advance(&mut asked, share));
                let products = tile(dot, start, x, &self.panel, piece);
                for row in 0..TILE_ROWS {
                    deposit(products[row], &mut sums[row], column, is_fresh);
                }
            }
            for (x, sums) in x_rest.iter().zip(&mut *sum_rest) {
                upcoming.prefetch_weights(advance(&mut asked, share));
                let [products] = tile(dot, start, std::array::from_ref(x), &self.panel, piece);
                deposit(products, sums, column, is_fresh);
            }
        }
    }
}

#[inline(always)]
fn advance(position: &mut usize, step: usize) -> Range<usize> {
    *position += step;
    *position - step..*position
}

#[inline(always)]
fn deposit<const WIDTH: usize>(
    mut products: [i32; WIDTH],
    sums: &mut NarrowRow,
    column: usize,
    is_fresh: bool,
) {
    let sums = &mut sums.0.as_chunks_mut::<WIDTH>().0[column / WIDTH];
    if !is_fresh {
        for i in 0..WIDTH {
            products[i] = products[i].wrapping_add(sums[i]);
        }
    }
    *sums = products;
}

struct Multiply<'a> {
    sums: &'a mut Sums,
    factors: &'a Factors<'a>,
    block: &'a Block,
    next: Option<&'a Block>,
}

impl Job for Multiply<'_> {
    type Output = ();

    fn run<const WIDTH: usize, const DEPTH: usize, D: Dot<WIDTH, DEPTH>>(self, dot: D) {
        const { assert!(NARROW_DEPTH.is_multiple_of(WORDS * DEPTH)) };
        let (Self { sums, factors, block, next }, depth) = (self, WORDS * DEPTH);
        for start in block.depths.clone().step_by(depth) {
            let slab = Slab::new(factors, block, start, depth);
            let upcoming = match next {
                Some(next) if slab.depths.end == block.depths.end => {
                    Slab::new(factors, next, next.depths.start, depth)
                }
                _ => Slab::new(factors, block, slab.depths.end, depth),
            };
            let is_fresh = (start - block.depths.start).is_multiple_of(NARROW_DEPTH);
            if is_fresh && start > block.depths.start {
                sums.carry();
            }
            dot.run(
                #[inline(always)]
                || sums.add_slab(dot, &slab, &upcoming, is_fresh),
            );
        }
    }
}

/// The definition: writes the sums of one row of a block.
pub fn multiply_plainly(factors: &Factors, block: &Block, row: usize, sums: &mut [f64]) {
    let layout = &factors.layout;
    sums.fill(0.0);
    for depth in block.depths.clone() {
        let x = factors.x[row * layout.k + depth];
        for (column, sum) in block.columns.clone().zip(&mut *sums) {
            let w = factors.weight[layout.offset(block.group, depth, column)];
            *sum += f64::from(i32::from(x) * i32::from(w));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::RngExt;
    use tileproof_tensor::{Activation, DType, WeightFormat};

    use super::super::blocks;
    use super::super::tests::{Case, seeded};
    use super::*;

    /// One `Sums` serves every block, as in a thread, so stale contents would show.
    fn assert_exact(case: &Case, sums: &mut Sums) {
        let matmul = case.checked(Activation::None, DType::F16);
        let blocks = blocks(&matmul.groups, &matmul.layout);
        let matmul = Factors::of(&matmul);
        for (i, block) in blocks.iter().enumerate() {
            let mut truth = vec![vec![0.0; block.columns.len()]; block.rows.len()];
            for (row, truth) in block.rows.clone().zip(&mut truth) {
                multiply_plainly(&matmul, block, row, truth);
            }
            for kernel in Kernel::available() {
                sums.multiply(kernel, &matmul, block, blocks.get(i + 1));
                for (row, truth) in truth.iter().enumerate() {
                    let mut found = vec![f64::NAN; truth.len()];
                    sums.widen(row, &mut found);
                    assert_eq!(&found, truth, "{kernel:?} {:?} {:?}", matmul.layout, block.rows);
                    sums.narrow[row].0.fill(-77);
                }
            }
        }
    }

    #[test]
    fn every_kernel_is_exact_at_every_edge_of_its_blocking() {
        let (mut x, mut weight, mut sums) = (seeded(1), seeded(2), Sums::default());
        for &format in WeightFormat::ALL {
            for k in [257, 0, 1, 2, 3, 4, 5, 127, 128, 130, 256, 515] {
                for n in [1, 31, 32, 33, 64, 65, 97, 256, 290] {
                    let counts: &[i64] = if n == 65 { &[133, 2] } else { &[7, 0, 4, 1] };
                    let case =
                        Case::new(counts, [k, n], format, |_| x.random(), |_| weight.random());
                    assert_exact(&case, &mut sums);
                }
            }
        }
    }

    #[test]
    fn no_pair_of_int8_values_saturates() {
        let (x, weight) = (|i| (i / 4) as i8, |i| (i % 256) as i8);
        assert_exact(
            &Case::new(&[256], [4, 256], WeightFormat::Nd, x, weight),
            &mut Sums::default(),
        );
    }

    #[test]
    fn the_largest_sums_are_carried_past_i32() {
        let (extremes, mut sums) = ([i8::MIN, i8::MAX], Sums::default());
        for k in [2 * NARROW_DEPTH + 1025, NARROW_DEPTH, NARROW_DEPTH + 1] {
            let (x, weight) = (|i| extremes[i / k % 2], |i| extremes[i % 2]);
            assert_exact(&Case::new(&[5], [k, 2], WeightFormat::Nd, x, weight), &mut sums);
        }
    }
}
