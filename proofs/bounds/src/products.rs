//! Bounds for matmuls whose sums are not exact: the formulas of `ProductFormulas.v`.

use tileproof_tensor::Format;

use crate::Arithmetic;
use crate::arithmetic::ROUND_UP;

/// The roundings of a term before it is added: its product, and the two steps of a weight that is
/// dequantised in the compute type. One more is the bias's addition.
const IN_TERM: f64 = 4.0;

/// The bounds for sums of a number of floating-point products, and a bias.
#[derive(Clone, Copy, Debug)]
pub struct ProductBound {
    /// γ for a sum of limited depth, and for one in any order.
    shallow: f64,
    any_order: f64,
    underflow: f64,
}

impl ProductBound {
    /// For sums of `terms` products.
    pub fn new(arithmetic: Arithmetic, terms: usize) -> Self {
        let depth = Self::depth(terms) as f64;
        let terms = terms as f64;
        Self {
            shallow: arithmetic.gamma(depth + IN_TERM),
            any_order: arithmetic.gamma(terms + IN_TERM),
            underflow: 4.0 * (terms + 1.0) * arithmetic.loss(),
        }
    }

    /// The most additions that a product passes through in a sum of limited depth.
    pub fn depth(terms: usize) -> usize {
        terms.min(terms.isqrt() + 33)
    }

    /// E for a sum of limited depth, or of products of one sign in any order. `sizes` is the sum of
    /// the sizes of the products and the bias, and `net` is `|Σ products| + |bias|`. Theorem
    /// `bounded_products_error`.
    #[inline]
    pub fn bounded(&self, sizes: f64, net: f64) -> f64 {
        self.with_underflow((self.shallow * sizes).max(self.any_order * net.min(sizes)))
    }

    /// E for a sum in any order. Theorem `serial_products_error`.
    #[inline]
    pub fn serial(&self, sizes: f64) -> f64 {
        self.with_underflow(self.any_order * sizes)
    }

    #[inline]
    fn with_underflow(&self, rounding: f64) -> f64 {
        let bound = (rounding + self.underflow * (1.0 + self.any_order)) * ROUND_UP;
        if self.any_order.is_finite() { bound } else { f64::INFINITY }
    }
}

/// The sizes in one result of an int4 matmul. Each is summed over both halves of `x`, the high one
/// 16 times, and none has the per-token scale.
#[derive(Clone, Copy, Debug, Default)]
pub struct BlockSizes {
    /// Of each block's scaled sum.
    pub terms: f64,
    /// Of the running sum after each block.
    pub running: f64,
    /// Of the correction bias.
    pub bias: f64,
}

/// The bounds for a kernel that rounds each block's scaled sum to f16, and accumulates in f16.
#[derive(Clone, Copy, Debug)]
pub struct BlockBound {
    arithmetic: Arithmetic,
    blocks: f64,
}

impl BlockBound {
    /// For `blocks` blocks along K. `arithmetic` is that of the steps that are not in f16.
    pub fn new(arithmetic: Arithmetic, blocks: usize) -> Self {
        Self { arithmetic, blocks: blocks as f64 }
    }

    /// E if the blocks are added in order. Theorem `ordered_blocks_error`.
    #[inline]
    pub fn bounded(&self, sizes: BlockSizes, token_scale: f64) -> f64 {
        let Self { arithmetic, blocks } = *self;
        let half = Format::F16;
        let u = half.unit_roundoff();
        if (blocks + 1.0) * u >= 1.0 {
            return f64::INFINITY;
        }
        // In each half, a block may underflow in its product and in two steps of f16.
        let underflow = 17.0 * blocks * (arithmetic.loss() + 2.0 * u * half.min_normal());
        let first_order = u * (sizes.terms + sizes.running) + arithmetic.gamma(2.0) * sizes.terms;
        let in_halves = (first_order + underflow) / (1.0 - (blocks + 1.0) * u);
        let in_epilogue = arithmetic.gamma(4.0) * (sizes.terms + sizes.bias + in_halves);
        let lost = 6.0 * arithmetic.loss() * (token_scale.abs() + 1.0);
        ((in_halves + in_epilogue) * token_scale.abs() + lost) * ROUND_UP
    }

    /// E if they are added in any order. Theorem `serial_blocks_error`.
    #[inline]
    pub fn serial(&self, sizes: BlockSizes, token_scale: f64) -> f64 {
        self.bounded(BlockSizes { running: self.blocks * sizes.terms, ..sizes }, token_scale)
    }
}
