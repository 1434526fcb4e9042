//! An axis that shows some ranges of times or of addresses, and leaves out what lies between them.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Scale {
    /// At least one, in ascending order and apart.
    pub pieces: Vec<Piece>,
}

/// Within a piece the scale is linear.
#[derive(Clone, Debug)]
pub struct Piece {
    pub values: Range<f64>,
    /// In SVG units.
    pub place: Range<f64>,
}

impl Scale {
    pub fn linear(values: Range<f64>, length: f64) -> Self {
        Self::broken(&[values], length, 0.0, 0.0)
    }

    /// Each range gets `least` units, and a share of the rest by the root of its size, so that small
    /// ones stay visible. Ranges that do not touch are `gap` units apart.
    pub fn broken(ranges: &[Range<f64>], length: f64, least: f64, gap: f64) -> Self {
        let weight = |range: &Range<f64>| (range.end - range.start).max(f64::MIN_POSITIVE).sqrt();
        let is_apart = |n: usize| n > 0 && ranges[n - 1].end < ranges[n].start;
        let gaps = (0..ranges.len()).filter(|&n| is_apart(n)).count();
        let spare = length - gaps as f64 * gap - ranges.len() as f64 * least;
        let total = ranges.iter().map(weight).sum::<f64>();
        let mut end = 0.0;
        let piece = |(n, values): (usize, &Range<f64>)| {
            let start = if is_apart(n) { end + gap } else { end };
            end = start + least + spare * (weight(values) / total);
            Piece { values: values.clone(), place: start..end }
        };
        Self { pieces: ranges.iter().enumerate().map(piece).collect() }
    }

    pub fn length(&self) -> f64 {
        self.pieces.last().map_or(0.0, |piece| piece.place.end)
    }

    /// Where the part of `values` that is shown lies, if any is.
    #[inline]
    pub fn place(&self, values: &Range<f64>) -> Option<Range<f64>> {
        let first = self.pieces.partition_point(|piece| piece.values.end <= values.start);
        let after = self.pieces.partition_point(|piece| piece.values.start < values.end);
        (first < after)
            .then(|| self.pieces[first].at(values.start)..self.pieces[after - 1].at(values.end))
    }
}

impl Piece {
    /// A value outside it goes to the nearer end.
    #[inline]
    pub fn at(&self, value: f64) -> f64 {
        let Self { values, place } = self;
        let share = (value - values.start) / (values.end - values.start).max(f64::MIN_POSITIVE);
        place.start + share.clamp(0.0, 1.0) * (place.end - place.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_lies_between_pieces_is_left_out() {
        let scale = Scale::broken(&[0.0..4.0, 100.0..104.0], 90.0, 0.0, 10.0);
        assert_eq!(scale.place(&(1.0..2.0)), Some(10.0..20.0));
        assert_eq!(scale.place(&(4.0..100.0)), None);
        assert_eq!(scale.place(&(2.0..50.0)), Some(20.0..40.0));
        assert_eq!(scale.place(&(50.0..f64::INFINITY)), Some(50.0..90.0));
    }
}
