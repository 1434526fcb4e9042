//! How busy a pipe is in each column of a picture, where its instructions are too many to draw.

use std::fmt::Write;
use std::ops::Range;

use super::drawing::WIDTH;

const COLUMNS: usize = 200;
const COLUMN: f64 = WIDTH / COLUMNS as f64;

/// For each column, the share of its time in which the pipe works.
#[derive(Clone)]
pub struct Shares(Vec<f64>);

impl Default for Shares {
    fn default() -> Self {
        Self(vec![0.0; COLUMNS])
    }
}

impl Shares {
    #[inline]
    pub fn add(&mut self, x: &Range<f64>) {
        let start = x.start / COLUMN;
        let end = x.end / COLUMN;
        for column in start as usize..COLUMNS.min(end as usize + 1) {
            self.0[column] += end.min(column as f64 + 1.0) - start.max(column as f64);
        }
    }

    /// Takes the greater share in each column, once the other's is divided among `cores`.
    pub fn raise_to(&mut self, other: &Self, cores: usize) {
        for (share, other) in self.0.iter_mut().zip(&other.0) {
            *share = share.max(other / cores as f64);
        }
    }

    /// A shape that stands on the bottom of `y`, and fills it at a share of 1. Any work shows.
    pub fn skyline(&self, y: &Range<f64>) -> String {
        let height =
            |share: &f64| (share.min(1.0) * (y.end - y.start) - 1e-9).ceil().max(0.0) as u32;
        let mut path = format!("M0 {}", y.end);
        let mut columns = 0;
        for run in self.0.chunk_by(|a, b| height(a) == height(b)) {
            columns += run.len();
            let top = y.end - f64::from(height(&run[0]));
            let _ = write!(path, "V{top}H{:.0}", columns as f64 * COLUMN);
        }
        path + &format!("V{}z", y.end)
    }
}
