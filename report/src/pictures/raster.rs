//! The cells of a picture that something covers, however many things there are.

use std::fmt::Write;
use std::ops::Range;

/// The most rectangles in one path. Cells are merged until it has no more.
const MOST_RECTANGLES: usize = 1200;

/// One cell for each SVG unit.
pub struct Raster {
    columns: usize,
    cells: Vec<bool>,
    /// Long launches cover the same cells many times running.
    last: [Range<usize>; 2],
}

impl Raster {
    pub fn new(width: f64, height: f64) -> Self {
        let [columns, rows] = [width, height].map(|length| (length.round() as usize).max(1));
        Self { columns, cells: vec![false; columns * rows], last: [0..0, 0..0] }
    }

    /// Covers at least one cell.
    #[inline]
    pub fn fill(&mut self, x: &Range<f64>, y: &Range<f64>) {
        let snapped = |range: &Range<f64>, len: usize| {
            let start = ((range.start + 0.5) as usize).min(len - 1);
            start..((range.end + 0.5) as usize).clamp(start + 1, len)
        };
        let next = [snapped(x, self.columns), snapped(y, self.cells.len() / self.columns)];
        if next != self.last {
            let [x, y] = &next;
            y.clone().for_each(|row| self.cells[row * self.columns..][x.clone()].fill(true));
            self.last = next;
        }
    }

    /// The covered cells, `top` units down, and whether they had to be merged into larger ones.
    pub fn path(&self, top: f64) -> (String, bool) {
        let mut size = 1;
        let mut rectangles = self.rectangles(1);
        while rectangles.len() > MOST_RECTANGLES {
            size *= 2;
            rectangles = self.rectangles(size);
        }
        let mut path = String::new();
        for [x, y] in rectangles {
            let down = top + y.start as f64;
            let width = x.len();
            let _ = write!(path, "M{} {down:.0}h{width}v{}h-{width}z", x.start, y.len());
        }
        (path, size > 1)
    }

    /// Runs of squares of `size` cells that hold a covered one. Equal bands of them are joined.
    fn rectangles(&self, size: usize) -> Vec<[Range<usize>; 2]> {
        let squares = |band: &[bool]| {
            let mut covered = vec![false; self.columns.div_ceil(size)];
            for row in band.chunks(self.columns) {
                covered
                    .iter_mut()
                    .zip(row.chunks(size))
                    .for_each(|(c, cells)| *c |= cells.contains(&true));
            }
            covered
        };
        let bands: Vec<_> = self.cells.chunks(size * self.columns).map(squares).collect();
        let mut rectangles = Vec::new();
        let mut row = 0;
        for alike in bands.chunk_by(|a, b| a == b) {
            let rows = row..(row + size * alike.len()).min(self.cells.len() / self.columns);
            let mut column = 0;
            for run in alike[0].chunk_by(|a, b| a == b) {
                let columns = column..(column + size * run.len()).min(self.columns);
                column = columns.end;
                rectangles.extend(run[0].then(|| [columns, rows.clone()]));
            }
            row = rows.end;
        }
        rectangles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_access_shows_and_the_noisiest_picture_is_merged() {
        let mut raster = Raster::new(790.0, 300.0);
        raster.fill(&(10.1..10.2), &(5.0..8.0));
        assert_eq!(raster.path(100.0), ("M10 105h1v3h-1z".to_owned(), false));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [x, y] = [790.0, 300.0].map(|length| length * random.f64());
            raster.fill(&(x..x), &(y..y));
        }
        let (path, is_merged) = raster.path(0.0);
        assert!(is_merged && path.matches('M').count() <= MOST_RECTANGLES);
    }
}
