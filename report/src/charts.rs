//! The geometry of the page's charts. The template turns it into SVG.

use std::fmt::Write;

use serde::Serialize;
use tileproof_tensor::Shape;

use super::borders::{Border, Frame};
use super::text::{brief, count};
use super::{Grade, Grid, Observation, Report, Sheet};

/// The plotting area, in SVG units.
const WIDTH: f64 = 800.0;
const PROFILE_HEIGHT: f64 = 200.0;
const MAP_HEIGHT: f64 = 300.0;
/// A profile shows at most this many decades; smaller errors sit on its floor.
const MAX_DECADES: f64 = 24.0;
/// With more violating cells than this, they are easy to see without rings.
const MAX_RINGS: usize = 48;

/// The greatest load of each shade of the map, and its legend.
const SHADES: [(f32, &str); 7] = [
    (0.0, "correctly rounded"),
    (0.01, "to 1% of the bound"),
    (0.1, "to 10%"),
    (1.0, "to 100%"),
    (10.0, "to 10 times the bound"),
    (1000.0, "to 1,000 times"),
    (f32::INFINITY, "further"),
];

#[derive(Serialize)]
pub struct Tick {
    at: String,
    label: String,
}

#[derive(Serialize)]
pub struct Dot {
    x: String,
    y: String,
    violates: bool,
    note: String,
}

/// Error against bound along one axis.
#[derive(Serialize)]
pub struct Profile {
    axis: String,
    measure: &'static str,
    caption: String,
    bound: String,
    dots: Vec<Dot>,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
}

#[derive(Serialize)]
pub struct HeatMap {
    caption: String,
    axes: [String; 2],
    height: f64,
    /// Takes cell coordinates to SVG units.
    scale: String,
    /// For each shade, its legend and a path through its cells.
    shades: Vec<(&'static str, String)>,
    borders: Vec<Border>,
    rings: Vec<[String; 2]>,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
}

fn unit(value: f64) -> String {
    format!("{value:.1}")
}

fn axis_names(sheet: &Sheet) -> [String; 2] {
    match sheet.scanned {
        Some(dim) => ["line".to_owned(), format!("index along dim {dim}")],
        None => ["row", "column"].map(str::to_owned),
    }
}

/// Marks for `0..len`, a power of two apart, on an axis where `span` indices take `length` units.
fn index_ticks(len: usize, span: f64, length: f64, centre: f64) -> Vec<Tick> {
    let tick = |index: usize| Tick {
        at: unit((index as f64 + centre) / span * length),
        label: count(index as u64),
    };
    (0..len).step_by(len.div_ceil(8).next_power_of_two()).map(tick).collect()
}

/// The profile along the columns and, if there are several, along the rows.
pub fn profiles(report: &Report) -> Vec<Profile> {
    let axes = if report.survey.sheet.rows > 1 { &[1, 0][..] } else { &[1] };
    axes.iter().filter(|_| report.judged > 0).map(|&axis| profile(report, axis)).collect()
}

fn profile(report: &Report, axis: usize) -> Profile {
    let sheet = &report.survey.sheet;
    let len = [sheet.rows, sheet.columns][axis];
    let bins = || report.survey.profiles[axis].iter().flatten();
    let is_plottable = |value: &f64| *value > f64::MIN_POSITIVE && value.is_finite();
    let decades =
        || bins().flat_map(|seen| [seen.error, seen.bound]).filter(is_plottable).map(libm::log10);
    let top = decades().reduce(f64::max).unwrap_or(-1.0).floor() + 1.0;
    let bottom = decades().fold(top - 2.0, f64::min).floor().max(top - MAX_DECADES);

    let height = |decade: f64| PROFILE_HEIGHT * ((top - decade) / (top - bottom)).clamp(0.0, 1.0);
    let y = |value: f64| unit(height(libm::log10(value)));
    let x = |seen: &Observation| {
        unit(([seen.row, seen.column][axis] as f64 + 0.5) / len as f64 * WIDTH)
    };
    let mut bound = String::new();
    for seen in bins() {
        let verb = if bound.is_empty() { 'M' } else { 'L' };
        let _ = write!(bound, "{verb}{} {}h0", x(seen), y(seen.bound));
    }
    let dot = |seen: &Observation| Dot {
        x: x(seen),
        y: y(seen.error),
        violates: seen.violates,
        note: format!(
            "{}: error {}, bound {}",
            Shape(&Shape(&report.shape).unravel(seen.position)),
            brief(seen.error),
            brief(seen.bound)
        ),
    };
    let mut dots: Vec<_> = bins().filter(|seen| seen.ulp > 0.0).map(dot).collect();
    dots.sort_by_key(|dot| dot.violates);

    let y_tick =
        |decade: i32| Tick { at: unit(height(decade.into())), label: format!("1e{decade}") };
    let decades_per_tick = ((top - bottom) / 6.0).ceil() as usize;
    let width = 1_u64 << sheet.bin_shifts[axis];
    let covered = width * [sheet.columns, sheet.rows][axis] as u64;
    Profile {
        axis: axis_names(sheet)[axis].clone(),
        measure: match (report.required, report.ulp_limit) {
            (_, Some(_)) | (Some(Grade::Exact), _) => "absolute error",
            _ => "absolute error, less what the final rounding explains",
        },
        caption: match covered {
            1 => "Each dot is one element".to_owned(),
            _ => format!("Each dot is the worst of up to {} elements", count(covered)),
        },
        bound,
        dots,
        x_ticks: index_ticks(len, len as f64, WIDTH, 0.5),
        y_ticks: (bottom as i32..=top as i32).rev().step_by(decades_per_tick).map(y_tick).collect(),
    }
}

pub fn heat_map(report: &Report, tiles: Option<&Grid>) -> Option<HeatMap> {
    if report.judged == 0 {
        return None;
    }
    let sheet = &report.survey.sheet;
    let loads = &report.survey.map;
    let [rows, columns] = sheet.map_size;
    let height = MAP_HEIGHT.min(40.0 * rows as f64);
    let cell_width = WIDTH / columns as f64;
    let cell_height = height / rows as f64;
    let shade = |load: &f32| SHADES.iter().filter(|(top, _)| top < load).count();

    // Folding leaves cells past the last element, which stay blank.
    let [cell_rows, cell_columns] = sheet.cell_shifts.map(|shift| 1_usize << shift);
    let occupied = |row: usize| match sheet.fold_shift {
        Some(fold) => {
            columns.min((sheet.columns - ((row * cell_rows) << fold)).div_ceil(cell_columns))
        }
        None => columns,
    };
    let mut shades: Vec<_> = SHADES.iter().map(|&(_, legend)| (legend, String::new())).collect();
    for (row, loads) in loads.chunks(columns).enumerate() {
        let mut column = 0;
        for run in loads[..occupied(row)].chunk_by(|a, b| shade(a) == shade(b)) {
            let _ = write!(shades[shade(&run[0])].1, "M{column} {row}.5h{}", run.len());
            column += run.len();
        }
    }

    let centre = |(cell, _): (usize, &f32)| {
        let row = (cell / columns) as f64;
        let column = (cell % columns) as f64;
        [unit((column + 0.5) * cell_width), unit((row + 0.5) * cell_height)]
    };
    let violating = || loads.iter().enumerate().filter(|(_, load)| **load > 1.0);
    let has_rings = violating().count() <= MAX_RINGS;

    let mut axes = axis_names(sheet);
    let mut extents = [sheet.rows, sheet.columns];
    let mut caption = match cell_rows * cell_columns {
        1 => "Each cell is one element.".to_owned(),
        _ => format!("Each cell shows the worst of {cell_rows} × {cell_columns} elements."),
    };
    if let Some(fold) = sheet.fold_shift {
        caption += &format!(" The one line is folded into rows of {}.", count(1 << fold));
        axes = [axes[1].clone(), "offset within the row".to_owned()];
        extents = [sheet.columns, 1 << fold];
    }
    let row_span = (rows * cell_rows) << sheet.fold_shift.unwrap_or(0);
    let units = [height / (rows * cell_rows) as f64, WIDTH / (columns * cell_columns) as f64];
    let borders = Frame { sheet, units }.draw(&report.survey, tiles);
    borders.iter().for_each(|border| caption += &border.thinning);
    Some(HeatMap {
        caption,
        borders,
        axes,
        height,
        scale: format!("{cell_width} {cell_height}"),
        shades,
        rings: violating().filter(|_| has_rings).map(centre).collect(),
        x_ticks: index_ticks(extents[1], (columns * cell_columns) as f64, WIDTH, 0.0),
        y_ticks: index_ticks(extents[0], row_span as f64, height, 0.0),
    })
}
