//! Sums of products in `f32`, for the sizes that a bound is made of.

use rayon::prelude::*;
use tileproof_tensor::forms::FloatMatmul;
use tileproof_tensor::{InputError, interrupt};

use super::panels::tiles;
use crate::Options;
use crate::exact::{SharedRows, room};

/// For each result, `Σ of_x(x) · of_weight([value, offset, scale])` with no bias. The error is
/// under 2^-15 of the sum of the products' sizes, but for underflow.
pub fn approximate_product(
    matmul: &FloatMatmul,
    options: &Options,
    of_x: impl Fn(f64) -> f64 + Sync,
    of_weight: impl Fn([f64; 3]) -> f64 + Sync,
) -> Result<Vec<f64>, InputError> {
    let mut products = room::<f64>(&matmul.shape)?;
    let output = SharedRows::new(&mut products, matmul.n);
    tiles(matmul).par_iter().for_each_init(
        <[Vec<f32>; 3]>::default,
        |[x, weights, partial], tile| {
            let mut sums = vec![0.0; tile.len()];
            for depths in tile.depths() {
                interrupt::poll();
                options.simd.run(
                    #[inline(always)]
                    || {
                        tile.load_x(&depths, x, |x| of_x(x) as f32);
                        tile.load_weights(
                            &depths,
                            weights,
                            #[inline(always)]
                            |weight| of_weight(weight) as f32,
                        );
                    },
                );
                tile.multiply(x, weights, partial, &mut sums);
            }
            for (row, sums) in tile.rows.clone().zip(sums.chunks(tile.columns.len())) {
                output.store(row, tile.columns.start, sums.iter().copied());
            }
        },
    );
    Ok(products)
}
