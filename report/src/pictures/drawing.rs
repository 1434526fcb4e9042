//! A figure as a list of shapes. The template turns it into SVG, and escapes its words.

use std::ops::Range;

use serde::Serialize;

use crate::text::shortened;

/// The plotting area, in SVG units. Labels of rows stand to the left of 0.
pub const WIDTH: f64 = 790.0;
pub const GUTTER: f64 = 110.0;
/// About the width of one character.
pub const LETTER: f64 = 6.8;
/// The most characters of a tooltip.
const LONGEST_NOTE: usize = 160;

#[derive(Default, Serialize)]
pub struct Drawing {
    /// Later ones cover earlier ones.
    shapes: Vec<Shape>,
    /// How much is filled so far. Each part is added below the last.
    pub height: f64,
}

/// A path if it has one, and otherwise words.
#[derive(Default, Serialize)]
pub struct Shape {
    class: &'static str,
    path: String,
    words: String,
    place: [String; 2],
    note: String,
}

impl Shape {
    /// Gives it a tooltip.
    pub fn note(&mut self, note: &str) {
        self.note = shortened(note, LONGEST_NOTE);
    }
}

pub fn width_of(words: &str) -> f64 {
    // Scripts beyond the alphabetic ones are about twice as wide.
    words.chars().map(|letter| if letter < '\u{2e80}' { LETTER } else { 2.0 * LETTER }).sum()
}

impl Drawing {
    pub fn path(&mut self, class: &'static str, path: String) -> &mut Shape {
        self.shapes.push(Shape { class, path, ..Shape::default() });
        let last = self.shapes.len() - 1;
        &mut self.shapes[last]
    }

    pub fn rect(&mut self, class: &'static str, x: &Range<f64>, y: &Range<f64>) -> &mut Shape {
        let path =
            format!("M{:.1} {:.1}H{:.1}V{:.1}H{:.1}z", x.start, y.start, x.end, y.end, x.start);
        self.path(class, path)
    }

    /// `y` is the middle of the line of text.
    pub fn words(&mut self, class: &'static str, [x, y]: [f64; 2], words: impl Into<String>) {
        let place = [x, y + 4.0].map(|at| format!("{at:.1}"));
        self.shapes.push(Shape { class, words: words.into(), place, ..Shape::default() });
    }

    /// A letter in a disc.
    pub fn badge(&mut self, [x, y]: [f64; 2], letter: char) {
        self.path("badge", format!("M{:.1} {y:.1}a8 8 0 1 0 16 0a8 8 0 1 0-16 0", x - 8.0));
        self.words("letter middle", [x, y], letter);
    }

    /// An arrowhead whose tip is at `to`, for a line that comes from `from`.
    pub fn head(&mut self, class: &'static str, from: [f64; 2], to: [f64; 2], size: f64) {
        let [dx, dy] = [to[0] - from[0], to[1] - from[1]];
        let length = (dx * dx + dy * dy).sqrt().max(f64::EPSILON);
        let [dx, dy] = [dx, dy].map(|part| part * size / length);
        let corner =
            |side: f64| format!("{:.1} {:.1}", to[0] - dx + side * dy, to[1] - dy - side * dx);
        self.path(class, format!("M{:.1} {:.1}L{}L{}z", to[0], to[1], corner(0.5), corner(-0.5)));
    }
}

/// At least `least` long, about the same middle.
pub fn widened(range: Range<f64>, least: f64) -> Range<f64> {
    let lack = (least - (range.end - range.start)).max(0.0) / 2.0;
    range.start - lack..range.end + lack
}

pub fn middle(range: &Range<f64>) -> f64 {
    (range.start + range.end) / 2.0
}
