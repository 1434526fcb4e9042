//! What the shape of a region costs: steps on the chip, and traffic to device memory.

use crate::program::{Axis, Region};

/// A region as equal contiguous segments.
pub(super) struct Footprint {
    segments: f64,
    segment_bytes: usize,
    /// The strides between segments in bytes, or-ed together. Only the lowest set bit matters.
    strides: usize,
}

impl Footprint {
    #[inline]
    pub fn of(region: &Region) -> Self {
        let size = region.dtype().size();
        if region.is_contiguous() {
            let segment_bytes = region.len().saturating_mul(size);
            return Self { segments: 1.0, segment_bytes, strides: 0 };
        }
        let axes = region.axes();
        let (outer, segment) = match axes.split_last() {
            Some((&Axis { extent, stride: 1 }, outer)) => (outer, extent),
            _ => (&axes[..], 1),
        };
        Self {
            segments: outer.iter().map(|axis| axis.extent as f64).product(),
            segment_bytes: segment.saturating_mul(size),
            strides: outer.iter().fold(0, |bits, axis| bits | axis.stride.wrapping_mul(size)),
        }
    }

    /// A segment never shares a step with another.
    #[inline]
    pub fn steps(&self, step_bytes: usize) -> f64 {
        self.segments * steps(self.segment_bytes, step_bytes)
    }

    /// The bytes of every aligned `unit` that it touches, counted once for each segment.
    pub fn bytes_read(&self, address: usize, unit: usize) -> f64 {
        let last_byte = self.segment_bytes.saturating_sub(1);
        self.segments * (self.mean_floor(address, last_byte, unit) + unit as f64)
    }

    /// A unit that is written only in part must be read first.
    fn bytes_written(&self, address: usize, unit: usize) -> f64 {
        let floor = |offset| self.mean_floor(address, offset, unit);
        let whole = (floor(self.segment_bytes) - floor(unit - 1)).max(0.0);
        2.0 * self.bytes_read(address, unit) - self.segments * whole
    }

    /// An atomic copy reads every unit before it writes it.
    pub fn bytes_stored(&self, address: usize, unit: usize, is_atomic: bool) -> f64 {
        match is_atomic {
            true => 2.0 * self.bytes_read(address, unit),
            false => self.bytes_written(address, unit),
        }
    }

    /// How far the unit that holds byte `offset` of a segment lies past the segment's first unit.
    ///
    /// It is the mean over all the places within a unit at which the strides can start a segment,
    /// which Hermite's identity gives in closed form.
    fn mean_floor(&self, address: usize, offset: usize, unit: usize) -> f64 {
        let grain = 1 << (self.strides | unit).trailing_zeros();
        ((address % grain).saturating_add(offset) / grain * grain) as f64
    }
}

#[inline]
pub(super) fn steps(bytes: usize, step_bytes: usize) -> f64 {
    if bytes <= step_bytes { 1.0 } else { bytes.div_ceil(step_bytes) as f64 }
}

/// The steps of a copy between a dense matrix and its transpose, if that is what this is. A row
/// never shares a step with another, on either side.
pub(super) fn transpose_steps(to: &Region, from: &Region, step_bytes: usize) -> Option<f64> {
    let swapped = match (to.is_contiguous(), from.is_contiguous()) {
        (true, false) => from,
        (false, true) => to,
        _ => return None,
    };
    let [Axis { extent: width, stride: 1 }, Axis { extent: height, stride }] = *swapped.axes()
    else {
        return None;
    };
    let side = |rows: usize, len: usize| {
        rows as f64 * steps(len.saturating_mul(to.dtype().size()), step_bytes)
    };
    (stride == width).then(|| side(height, width).max(side(width, height)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 64 segments start equally often at every place that their stride can reach.
    #[test]
    fn traffic_matches_a_count_of_units() {
        for stride in [200, 201, 208, 224, 256] {
            for (address, bytes) in (0..70).flat_map(|a| (1..200).map(move |bytes| (a, bytes))) {
                let mut touched = 0.0;
                let mut partial = 0.0;
                for start in (0..64).map(|segment| address + segment * stride) {
                    for unit in (start / 64 * 64..start + bytes).step_by(64) {
                        touched += 64.0;
                        if unit < start || unit + 64 > start + bytes {
                            partial += 64.0;
                        }
                    }
                }
                let footprint = Footprint { segments: 64.0, segment_bytes: bytes, strides: stride };
                assert_eq!(footprint.bytes_read(address, 64), touched);
                assert_eq!(footprint.bytes_written(address, 64), touched + partial);
            }
        }
    }
}
