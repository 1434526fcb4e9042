//! Where each int8 weight lies in memory.

use crate::storage::advise_huge_pages;

/// How a stack of `K × N` int8 weights is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WeightFormat {
    /// Row-major.
    #[default]
    Nd,
    /// Ascend's fractal layout: strips of 32 columns, each row-major, with `K` padded to a
    /// multiple of 16 and `N` to a multiple of 32.
    Nz,
}

crate::named_choices!(WeightFormat, "weight format", { Nd => "nd", Nz => "nz" });

/// The logical extents of a weight stack, and its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WeightLayout {
    /// The number of weights in the stack.
    pub groups: usize,
    /// Rows of each weight.
    pub k: usize,
    /// Columns of each weight.
    pub n: usize,
    /// The storage order.
    pub format: WeightFormat,
}

impl WeightLayout {
    /// Columns in an NZ strip. In both formats, the part of a row within one strip is contiguous.
    pub const STRIP: usize = 32;
    const FRACTAL_ROWS: usize = 16;

    /// The shape of the stored array, padding included.
    pub fn storage_shape(&self) -> Vec<usize> {
        match self.format {
            WeightFormat::Nd => vec![self.groups, self.k, self.n],
            WeightFormat::Nz => {
                let (strips, fractals) =
                    (self.n.div_ceil(Self::STRIP), self.k.div_ceil(Self::FRACTAL_ROWS));
                vec![self.groups, strips, fractals, Self::FRACTAL_ROWS, Self::STRIP]
            }
        }
    }

    /// The position of `weight[group][row][column]` in the stored array.
    #[inline(always)]
    pub fn offset(&self, group: usize, row: usize, column: usize) -> usize {
        match self.format {
            WeightFormat::Nd => (group * self.k + row) * self.n + column,
            WeightFormat::Nz => {
                let strip = group * self.n.div_ceil(Self::STRIP) + column / Self::STRIP;
                let rows = self.k.next_multiple_of(Self::FRACTAL_ROWS);
                (strip * rows + row) * Self::STRIP + column % Self::STRIP
            }
        }
    }

    /// Copies weights stored in this layout into another format. Padding is written as zero.
    pub fn convert(&self, stored: &[i8], format: WeightFormat) -> Vec<i8> {
        let target = Self { format, ..*self };
        let mut converted = vec![0; target.storage_shape().iter().product()];
        advise_huge_pages(&mut converted);
        for group in 0..self.groups {
            // A fractal at a time, so that both sides are read or written in order.
            for first_row in (0..self.k).step_by(Self::FRACTAL_ROWS) {
                for column in (0..self.n).step_by(Self::STRIP) {
                    let width = Self::STRIP.min(self.n - column);
                    for row in first_row..self.k.min(first_row + Self::FRACTAL_ROWS) {
                        converted[target.offset(group, row, column)..][..width]
                            .copy_from_slice(&stored[self.offset(group, row, column)..][..width]);
                    }
                }
            }
        }
        converted
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn nz_stores_fractals_column_by_column() {
        let layout = WeightLayout { groups: 2, k: 17, n: 33, format: WeightFormat::Nz };
        assert_eq!(layout.storage_shape(), [2, 2, 2, 16, 32]);
        assert_eq!(layout.offset(0, 1, 2), 34);
        assert_eq!(layout.offset(0, 16, 0), 512);
        assert_eq!(layout.offset(0, 0, 32), 1024);
        assert_eq!(layout.offset(1, 0, 0), 2048);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn nz_round_trips(groups in 0..4_usize, k in 0..40_usize, n in 0..70_usize) {
            let nd = WeightLayout { groups, k, n, format: WeightFormat::Nd };
            let nz = WeightLayout { format: WeightFormat::Nz, ..nd };
            let weights: Vec<i8> = (0..groups * k * n).map(|i| (i % 127 + 1) as i8).collect();
            let stored = nd.convert(&weights, WeightFormat::Nz);
            prop_assert_eq!(stored.iter().filter(|&&w| w != 0).count(), weights.len());
            prop_assert_eq!(nz.convert(&stored, WeightFormat::Nd), weights);
        }
    }
}
