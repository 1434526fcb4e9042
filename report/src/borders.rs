//! The borders of groups and tiles on a heat map.

use std::fmt::Write;
use std::ops::Range;

use serde::Serialize;

use super::text::count;
use super::{Sheet, Survey};

/// The least distance between two drawn borders of one kind, in SVG units.
const APART: f64 = 12.0;

/// Indices along one axis, in ascending order. A border lies just before its index.
#[derive(Clone, Debug, Default)]
pub struct Borders(Vec<Run>);

/// The start of a range, and each `step` after it.
#[derive(Clone, Debug)]
struct Run {
    within: Range<usize>,
    step: usize,
}

/// A tiling of a sheet.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    /// The borders between rows.
    pub rows: Borders,
    /// The borders between columns.
    pub columns: Borders,
}

impl FromIterator<usize> for Borders {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let mut runs: Vec<_> =
            indices.into_iter().map(|at| Run { within: at..at + 1, step: 1 }).collect();
        runs.dedup_by_key(|run| run.within.start);
        Self(runs)
    }
}

impl Borders {
    /// A border after each `step` elements of a range.
    pub fn every(step: usize, within: Range<usize>) -> Self {
        Self(vec![Run { within, step }])
    }

    /// The borders inside each piece that single ones cut `0..len` into, if it is cut each `step`.
    pub fn subdivided(&self, step: usize, len: usize) -> Self {
        let starts = || self.0.iter().map(|run| run.within.start);
        let pieces = starts().zip(starts().skip(1).chain([len]));
        Self(
            pieces
                .map(|(start, end)| Run { within: start.saturating_add(step)..end, step })
                .collect(),
        )
    }

    /// Those inside `1..len` that are `apart` or more from the last one kept, and how many there are in all.
    fn thinned(&self, len: usize, apart: f64) -> (Vec<usize>, usize) {
        let mut kept = Vec::<usize>::new();
        let mut all = 0;
        let apart = (apart.ceil() as usize).max(1);
        for Run { within, step } in &self.0 {
            let from = |least: usize| {
                within.start + least.saturating_sub(within.start).next_multiple_of(*step)
            };
            let end = within.end.min(len);
            all += end.saturating_sub(from(1)).div_ceil(*step);
            while let next = from(kept.last().map_or(1, |last| last + apart))
                && next < end
            {
                kept.push(next);
            }
        }
        (kept, all)
    }
}

/// All drawn borders of one kind.
#[derive(Serialize)]
pub struct Border {
    class: &'static str,
    legend: &'static str,
    path: String,
    /// A sentence after a space, if some are left out.
    #[serde(skip)]
    pub thinning: String,
}

/// Where a sheet's elements lie on its map.
pub struct Frame<'s> {
    pub sheet: &'s Sheet,
    /// The height of one row of the map, folded or not, and the width of one column.
    pub units: [f64; 2],
}

impl Frame<'_> {
    pub fn draw(&self, survey: &Survey, tiles: Option<&Grid>) -> Vec<Border> {
        let none = &Borders::default();
        let tiles =
            tiles.map(|Grid { rows, columns }| ("tile-border", "tile borders", [rows, columns]));
        let groups = Some(("group-border", "group borders", [&survey.groups, none]));
        let restarts = survey.restarts.get();
        let restarts = restarts.map(|at| ("restart-border", "diagnosed tile borders", [none, at]));
        let border = |(class, legend, [rows, columns]): (_, _, [&Borders; 2])| {
            let mut path = String::new();
            let [(across, rows), (down, columns)] =
                [self.rows(rows, &mut path), self.columns(columns, &mut path)];
            let [drawn, all] = [across + down, rows + columns].map(|n| count(n as u64));
            let thinning = match drawn == all {
                true => String::new(),
                false => format!(
                    " Of the {all} {legend}, {drawn} are drawn; the others lie too close to those."
                ),
            };
            (!path.is_empty()).then_some(Border { class, legend, path, thinning })
        };
        [tiles, groups, restarts].into_iter().flatten().filter_map(border).collect()
    }

    /// Returns how many it drew, and how many there are.
    fn rows(&self, borders: &Borders, path: &mut String) -> (usize, usize) {
        let (kept, all) = borders.thinned(self.sheet.rows, APART / self.units[0]);
        let right = self.sheet.columns as f64 * self.units[1];
        kept.iter()
            .for_each(|&row| _ = write!(path, "M0 {:.1}H{right:.1}", row as f64 * self.units[0]));
        (kept.len(), all)
    }

    fn columns(&self, borders: &Borders, path: &mut String) -> (usize, usize) {
        let [height, width] = self.units;
        let Some(fold) = self.sheet.fold_shift.map(|shift| 1_usize << shift) else {
            let (kept, all) = borders.thinned(self.sheet.columns, APART / width);
            let bottom = self.sheet.rows as f64 * height;
            kept.iter().for_each(|&at| _ = write!(path, "M{:.1} 0V{bottom:.1}", at as f64 * width));
            return (kept.len(), all);
        };
        // In a folded line a border is a step: the rest of its row belongs to the next tile. Rows that
        // are tall enough may have several, and then only the upright parts are drawn.
        let is_tall = height >= APART;
        let apart = if is_tall { APART / width } else { APART / height * fold as f64 };
        let (kept, all) = borders.thinned(self.sheet.columns, apart);
        let has_steps = !is_tall || kept.windows(2).all(|pair| pair[1] - pair[0] >= fold);
        for &at in &kept {
            let x = (at % fold) as f64 * width;
            let top = (at / fold) as f64 * height;
            let bottom = top + height;
            let right = fold as f64 * width;
            let _ = match has_steps {
                true if at % fold == 0 => write!(path, "M0 {top:.1}H{right:.1}"),
                true => write!(path, "M0 {bottom:.1}H{x:.1}V{top:.1}H{right:.1}"),
                false => write!(path, "M{x:.1} {top:.1}V{bottom:.1}"),
            };
        }
        (kept.len(), all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_start_afresh_in_each_group() {
        let groups: Borders = [0, 20, 20, 70].into_iter().collect();
        assert_eq!(groups.thinned(100, 1.0), (vec![20, 70], 2));
        assert_eq!(groups.subdivided(16, 100).thinned(100, 1.0), (vec![16, 36, 52, 68, 86], 5));
    }

    #[test]
    fn dense_borders_are_counted_but_not_visited() {
        let (kept, all) = Borders::every(3, 0..3 << 40).thinned(3 << 40, (1_u64 << 40) as f64);
        assert_eq!((kept.len(), all), (3, (1 << 40) - 1));
        assert!(kept.iter().all(|at| at % 3 == 0));
    }
}
