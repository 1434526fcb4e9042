//! Cases of logcumsumexp.

mod data;
mod plan;
mod ramp;

use std::fmt;
use std::ops::Range;

use fastrand::Rng;
use tileproof_tensor::{Format, Lines, Operand, Real, Scan, Shape, Tensor, with_real};

use self::data::Data;
pub(super) use self::plan::{plan, reach};
use super::shrink::{Draft, gather};
use super::{Family, Inputs, Operator, ScanSettings};

/// Among zeros, this outweighs any line that fits in memory.
const SPIKE: f64 = 30.0;
/// A shorter line shows too little of its data to count for a family.
const SHORTEST_TELLING: usize = 16;
/// A longer line takes more than one tile in the usual kernels.
const ONE_TILE: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    kernel: ScanSettings,
    format: Format,
    shape: Vec<usize>,
    /// In range for the shape.
    dim: isize,
    data: Data,
}

impl Recipe {
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn families(&self) -> Vec<Family> {
        let len = line_len(&self.shape, self.dim);
        if len < SHORTEST_TELLING || self.elements() == 0 {
            return Vec::new();
        }
        self.data
            .family()
            .into_iter()
            .chain((len > ONE_TILE).then_some(Family::LongLines))
            .collect()
    }

    pub fn build(&self, random: &mut Rng) -> ScanDraft {
        let Self { kernel, format, dim, data, .. } = *self;
        let lines = Lines::new(&self.shape, Scan::along(dim).reverse(kernel.reverse))
            .unwrap_or_else(|error| unreachable!("{error}"));
        let mut values = vec![0.0; self.elements()];
        let mut line = vec![0.0; lines.len];
        let limit = format.max_finite();
        for number in 0..lines.count {
            data.fill(&mut line, format, random);
            for (step, &x) in line.iter().enumerate() {
                // Only what is infinite on purpose stays so.
                let is_kept = x.is_infinite() && !kernel.finite;
                let x = if is_kept { x } else { format.round(x.clamp(-limit, limit)) };
                values[lines.position(number, step)] = x;
            }
        }
        ScanDraft { kernel, format, shape: self.shape.clone(), dim, values }
    }
}

fn line_len(shape: &[usize], dim: isize) -> usize {
    shape[dim.rem_euclid(shape.len() as isize) as usize]
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} along dim {}, {}", Shape(&self.shape), self.dim, self.data)
    }
}

pub(super) struct ScanDraft {
    kernel: ScanSettings,
    format: Format,
    shape: Vec<usize>,
    dim: isize,
    /// Row-major, and held exactly by `format`.
    values: Vec<f64>,
}

impl ScanDraft {
    fn with(&self, shape: Vec<usize>, dim: isize, values: Vec<f64>) -> Box<dyn Draft> {
        Box::new(Self { kernel: self.kernel, format: self.format, shape, dim, values })
    }

    fn with_values(&self, values: Vec<f64>) -> Option<Box<dyn Draft>> {
        let differs = values.iter().zip(&self.values).any(|(a, b)| a.to_bits() != b.to_bits());
        differs.then(|| self.with(self.shape.clone(), self.dim, values))
    }

    fn mapped(&self, map: impl Fn(f64) -> f64) -> Option<Box<dyn Draft>> {
        self.with_values(self.values.iter().map(|&x| self.format.round(map(x)) + 0.0).collect())
    }

    /// Without the other axes of extent 1, and with a dim that counts from the front.
    fn squeezed(&self) -> Option<Box<dyn Draft>> {
        let dim = self.dim.rem_euclid(self.shape.len() as isize) as usize;
        let is_kept = |axis: &usize| *axis == dim || self.shape[*axis] != 1;
        let shape: Vec<_> = (0..self.shape.len()).filter(is_kept).map(|a| self.shape[a]).collect();
        let dim = (0..dim).filter(is_kept).count() as isize;
        ((&shape, dim) != (&self.shape, self.dim))
            .then(|| self.with(shape, dim, self.values.clone()))
    }
}

impl Draft for ScanDraft {
    fn inputs(&self) -> Inputs {
        let input = with_real!(self.format, T => {
            Tensor::new(&self.shape, self.values.iter().map(|&x| T::from_rounded(x)).collect())
        });
        let input = input.unwrap_or_else(|error| unreachable!("{error}"));
        let operator = Operator::Scan(self.kernel);
        let dim = self.dim;
        Inputs { operator, tensors: vec![(Operand::Input, input)], dim }
    }

    fn work(&self) -> usize {
        self.values.len()
    }

    fn extents(&self) -> Vec<usize> {
        self.shape.clone()
    }

    fn select(&self, axis: usize, kept: &[Range<usize>]) -> Box<dyn Draft> {
        let mut shape = self.shape.clone();
        let inner = self.shape[axis + 1..].iter().product();
        let extent = std::mem::replace(&mut shape[axis], kept.iter().map(Range::len).sum());
        self.with(shape, self.dim, gather(&self.values, (extent, inner), kept))
    }

    fn plainer(&self, n: usize) -> Option<Option<Box<dyn Draft>>> {
        let toward_zero = |unit: f64| move |x: f64| (x / unit).trunc() * unit;
        Some(match n {
            0 => self.squeezed(),
            1 => self.mapped(|_| 0.0),
            2 => self.mapped(|x| if x.is_finite() { x.clamp(-200.0, 200.0) } else { x }),
            3 => self.mapped(toward_zero(10.0)),
            4 => self.mapped(toward_zero(1.0)),
            _ => return None,
        })
    }

    fn with_spike(&self, index: &[usize]) -> Option<Box<dyn Draft>> {
        let scan = Scan::along(self.dim).reverse(self.kernel.reverse);
        let lines = Lines::new(&self.shape, scan).ok()?;
        let (line, step) =
            lines.locate(index.iter().zip(&self.shape).fold(0, |at, (i, n)| at * n + i));
        // With one value that is not zero it is as plain already.
        self.values.iter().filter(|&&x| x != 0.0).nth(1)?;
        let mut values = vec![0.0; self.values.len()];
        values[lines.position(line, step.saturating_sub(self.kernel.exclusive.into()))] = SPIKE;
        self.with_values(values)
    }

    fn values(&self) -> usize {
        self.values.len()
    }

    fn blank(&self, blanked: Range<usize>) -> Option<Box<dyn Draft>> {
        self.values[blanked.clone()].iter().find(|x| x.to_bits() != 0)?;
        let mut values = self.values.clone();
        values[blanked].fill(0.0);
        Some(self.with(self.shape.clone(), self.dim, values))
    }
}
