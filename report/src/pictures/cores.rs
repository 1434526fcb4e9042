//! All cores of a launch at a glance: one thin row for each, or for each few.

use tileproof_device::program::Layout;
use tileproof_device::program::target::PIPES;
use tileproof_device::timing::Held;

use super::drawing::{Drawing, WIDTH};
use super::scale::Scale;
use super::shares::Shares;

const MOST_ROWS: usize = 72;
/// The height that the rows share, and the limits on that of one.
const HEIGHT: usize = 320;
const ROW_HEIGHTS: [usize; 2] = [6, 16];
const LINE: f64 = 14.0;

pub struct Cores {
    pub time: Scale,
    cores: usize,
    /// How many cores share a row.
    pub per_row: usize,
    rows: Vec<[Shares; PIPES]>,
}

impl Cores {
    pub fn new(cores: usize, time: Scale) -> Self {
        let per_row = cores.div_ceil(MOST_ROWS).max(1);
        Self { time, cores, per_row, rows: vec![Default::default(); cores.div_ceil(per_row)] }
    }

    #[inline]
    pub fn record(&mut self, held: &Held) {
        if held.is_work
            && let Some(x) = self.time.place(&(held.start..held.end))
        {
            self.rows[held.core / self.per_row][held.pipe as usize].add(&x);
        }
    }

    pub fn draw(&self, drawing: &mut Drawing, layout: &Layout) {
        let height = (HEIGHT / self.rows.len().max(1)).clamp(ROW_HEIGHTS[0], ROW_HEIGHTS[1]) as f64;
        let mut labelled = f64::NEG_INFINITY;
        drawing.height += 6.0;
        for (row, pipes) in self.rows.iter().enumerate() {
            let first = row * self.per_row;
            let y = drawing.height..drawing.height + height - 1.0;
            let mut busiest = Shares::default();
            pipes
                .iter()
                .for_each(|pipe| busiest.raise_to(pipe, self.per_row.min(self.cores - first)));
            let name = layout.core_name(first);
            drawing.rect("lane", &(0.0..WIDTH), &y).note(&name);
            drawing.path("share", busiest.skyline(&y));
            if y.start - labelled >= LINE {
                drawing.words("end", [-8.0, y.start + height / 2.0], name);
                labelled = y.start;
            }
            drawing.height += height;
        }
    }
}
