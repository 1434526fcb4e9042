//! Which elements a scan visits, and in what order.

/// The dimension, direction and inclusiveness of a scan.
///
/// ```
/// # use tileproof_tensor::Scan;
/// let suffixes_of_columns = Scan::along(0).reverse(true);
/// assert_eq!(Scan::default(), Scan::along(-1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scan {
    /// The dimension to scan. A negative one counts from the last.
    pub dim: isize,
    /// Scan from the last element to the first.
    pub reverse: bool,
    /// Leave each element out of its own result, so that the first result is the empty sum.
    pub exclusive: bool,
}

impl Default for Scan {
    fn default() -> Self {
        Self::along(-1)
    }
}

impl Scan {
    /// A forward, inclusive scan of `dim`.
    pub fn along(dim: isize) -> Self {
        Self { dim, reverse: false, exclusive: false }
    }

    /// Sets the direction.
    #[must_use]
    pub fn reverse(self, reverse: bool) -> Self {
        Self { reverse, ..self }
    }

    /// Sets whether each element is left out of its own result.
    #[must_use]
    pub fn exclusive(self, exclusive: bool) -> Self {
        Self { exclusive, ..self }
    }
}

/// A scan names a dimension that the tensor lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("dim {dim} is out of range for shape {shape:?}; use -{limit} to {}", limit - 1)]
pub struct ScanError {
    dim: isize,
    shape: Vec<usize>,
    limit: isize,
}

/// A row-major tensor seen as independent lines, each scanned from step 0 to step `len - 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lines {
    /// The scanned dimension, counted from 0.
    pub dim: usize,
    /// How many lines there are; 0 for an empty tensor.
    pub count: usize,
    /// Elements in each line.
    pub len: usize,
    /// The distance between neighbours in a line: the product of the later extents.
    pub stride: usize,
    /// Step 0 is a line's last element.
    pub reverse: bool,
    /// The result at a step covers the earlier steps only.
    pub exclusive: bool,
}

impl Lines {
    /// The lines of `scan` over a tensor's shape. Rank 0 counts as one line of one element.
    pub fn new(shape: &[usize], scan: Scan) -> Result<Self, ScanError> {
        let extents = if shape.is_empty() { &[1] } else { shape };
        let limit = extents.len() as isize;
        if !(-limit..limit).contains(&scan.dim) {
            return Err(ScanError { dim: scan.dim, shape: shape.to_vec(), limit });
        }
        let dim = scan.dim.rem_euclid(limit) as usize;
        let len = extents[dim];
        let stride: usize = extents[dim + 1..].iter().product();
        let count = if len == 0 { 0 } else { extents[..dim].iter().product::<usize>() * stride };
        Ok(Self { dim, count, len, stride, reverse: scan.reverse, exclusive: scan.exclusive })
    }

    /// The index along the scanned dimension at which `step` lies. It is its own inverse.
    #[inline]
    pub fn coordinate(&self, step: usize) -> usize {
        if self.reverse { self.len - 1 - step } else { step }
    }

    /// The row-major position of a step of a line.
    #[inline]
    pub fn position(&self, line: usize, step: usize) -> usize {
        let along = self.coordinate(step);
        if self.stride == 1 {
            return line * self.len + along;
        }
        (line / self.stride * self.len + along) * self.stride + line % self.stride
    }

    /// The change in row-major position from one step to the next.
    #[inline]
    pub fn advance(&self) -> isize {
        if self.reverse { -(self.stride as isize) } else { self.stride as isize }
    }

    /// The line and step of a row-major position.
    pub fn locate(&self, position: usize) -> (usize, usize) {
        let (row, inner) = (position / self.stride, position % self.stride);
        (row / self.len * self.stride + inner, self.coordinate(row % self.len))
    }

    /// How many inputs the result at `step` covers.
    #[inline]
    pub fn terms(&self, step: usize) -> usize {
        step + usize::from(!self.exclusive)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_cover_each_position_once() {
        for (dim, reverse) in [(0, false), (1, true), (-1, false), (-3, true)] {
            let lines = Lines::new(&[2, 3, 4], Scan::along(dim).reverse(reverse)).unwrap();
            assert_eq!(lines.count * lines.len, 24);
            for position in 0..24 {
                let (line, step) = lines.locate(position);
                assert_eq!(lines.position(line, step), position);
                let start = lines.position(line, 0) as isize;
                assert_eq!(start + step as isize * lines.advance(), position as isize);
            }
        }
    }

    #[test]
    fn a_bad_dim_is_refused_even_for_an_empty_tensor() {
        assert!(Lines::new(&[0, 5, 5], Scan::along(33)).is_err());
        assert!(Lines::new(&[4], Scan::along(-2)).is_err());
        assert!(Lines::new(&[], Scan::along(1)).is_err());
        assert_eq!(Lines::new(&[], Scan::along(-1)).unwrap().count, 1);
    }
}
