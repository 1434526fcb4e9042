//! Cuts the output into tiles. They are numbered across all groups, columns fastest, and tile t goes
//! to block t modulo the number of blocks.

use std::ops::Range;

use tileproof_tensor::Group;

use super::{Problem, Settings};

pub(super) struct Tiles {
    groups: Vec<Group>,
    /// For each group, and for the end, how many bands of rows come before it.
    bands_before: Vec<usize>,
    n: usize,
    tile_m: usize,
    tile_n: usize,
    blocks: usize,
}

pub(super) struct Tile {
    /// The index of its weight, scale and bias.
    pub group: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// No other tile reads its part of the weight.
    pub has_own_weight: bool,
}

impl Tiles {
    pub fn new(problem: &Problem, settings: &Settings, blocks: usize) -> Self {
        let Settings { tile_m, tile_n, .. } = *settings;
        let mut bands_before = vec![0];
        for (index, group) in problem.groups.iter().enumerate() {
            bands_before.push(bands_before[index] + group.rows.len().div_ceil(tile_m));
        }
        let groups = problem.groups.clone();
        let n = problem.weight.n;
        Self { groups, bands_before, n, tile_m, tile_n, blocks }
    }

    pub fn across(&self) -> usize {
        self.n.div_ceil(self.tile_n)
    }

    pub fn count(&self) -> usize {
        self.bands_before[self.groups.len()].saturating_mul(self.across())
    }

    /// Whether some tile's rows are not a multiple of the first unit, and the same for columns.
    pub fn are_ragged(&self, row_unit: usize, column_unit: usize) -> [bool; 2] {
        let has_odd_rows =
            self.groups.iter().any(|group| !group.rows.len().is_multiple_of(row_unit));
        [has_odd_rows, !self.n.is_multiple_of(column_unit)]
    }

    /// How many a block takes.
    pub fn share(&self, block: usize) -> usize {
        self.count().saturating_sub(block).div_ceil(self.blocks)
    }

    /// A block's tile at one of its turns.
    pub fn get(&self, block: usize, turn: usize) -> Tile {
        let number = turn * self.blocks + block;
        let band = number / self.across();
        let across = number % self.across();
        let position = self.bands_before.partition_point(|&before| before <= band) - 1;
        let Group { index, rows } = &self.groups[position];
        let first = rows.start + (band - self.bands_before[position]) * self.tile_m;
        Tile {
            group: *index,
            rows: first..rows.end.min(first + self.tile_m),
            columns: across * self.tile_n..self.n.min((across + 1) * self.tile_n),
            has_own_weight: rows.len() <= self.tile_m,
        }
    }
}
