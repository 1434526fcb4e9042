//! Cases of the operators that work along lines.

mod data;
mod gradients;
mod plan;
mod ramp;
mod rows;

use std::fmt;
use std::ops::Range;

use fastrand::Rng;
use tileproof_tensor::{Format, Lines, Operand, Real, Scan, Shape, Tensor, with_real};

use self::data::Data;
use self::gradients::Gradients;
pub(super) use self::gradients::plan_gradients;
pub(super) use self::plan::{plan, reach};
pub(super) use self::rows::plan_rows;
use super::shrink::{Draft, gather};
use super::{AnyOperator, Family, Inputs, ScanSettings, planner};

/// Among zeros, this outweighs any line that fits in memory.
const SPIKE: f64 = 30.0;
/// A shorter line shows too little of its data to count for a family.
const SHORTEST_TELLING: usize = 16;
/// A longer line takes more than one tile in the usual kernels.
const ONE_TILE: usize = 1024;

/// What all the cases of a campaign share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    pub operator: AnyOperator,
    pub format: Format,
    pub reverse: bool,
    pub exclusive: bool,
    pub finite: bool,
}

impl From<ScanSettings> for Kernel {
    fn from(scan: ScanSettings) -> Self {
        let ScanSettings { dtype, reverse, exclusive, finite } = scan;
        let format = dtype.format().unwrap_or(Format::F32);
        Self { operator: AnyOperator::Scan(scan), format, reverse, exclusive, finite }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    kernel: Kernel,
    shape: Vec<usize>,
    /// In range for the shape.
    dim: isize,
    data: Data,
    gradients: Option<Gradients>,
}

impl planner::Recipe for Recipe {
    fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    fn main_shape(&self) -> Vec<usize> {
        self.shape.clone()
    }

    fn families(&self) -> Vec<Family> {
        let len = line_len(&self.shape, self.dim);
        if len < SHORTEST_TELLING || self.elements() == 0 {
            return Vec::new();
        }
        let long_lines = (len > ONE_TILE).then_some(Family::LongLines);
        [self.data.family(), self.gradients.and_then(Gradients::family), long_lines]
            .into_iter()
            .flatten()
            .collect()
    }

    fn build(&self, random: &mut Rng) -> Box<dyn Draft> {
        let Self { kernel, dim, data, .. } = *self;
        let values = self.filled(|number, line| data.fill(line, number, kernel.format, random));
        let grad =
            self.gradients.map(|gradients| self.filled(|_, line| gradients.fill(line, random)));
        Box::new(ScanDraft { kernel, shape: self.shape.clone(), dim, values, grad })
    }
}

impl Recipe {
    /// Row-major values, from a function that fills each line in scan order.
    fn filled(&self, mut fill: impl FnMut(usize, &mut [f64])) -> Vec<f64> {
        let Kernel { format, reverse, finite, .. } = self.kernel;
        let lines = Lines::new(&self.shape, Scan::along(self.dim).reverse(reverse))
            .unwrap_or_else(|error| unreachable!("{error}"));
        let mut values = vec![0.0; lines.count * lines.len];
        let mut line = vec![0.0; lines.len];
        let limit = format.max_finite();
        for number in 0..lines.count {
            fill(number, &mut line);
            for (step, &x) in line.iter().enumerate() {
                // Only what is infinite on purpose stays so.
                let is_kept = x.is_infinite() && !finite;
                let x = if is_kept { x } else { format.round(x.clamp(-limit, limit)) };
                values[lines.position(number, step)] = x;
            }
        }
        values
    }
}

fn line_len(shape: &[usize], dim: isize) -> usize {
    shape[dim.rem_euclid(shape.len() as isize) as usize]
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} along dim {}, {}", Shape(&self.shape), self.dim, self.data)?;
        self.gradients.map_or(Ok(()), |gradients| write!(f, ", {gradients}"))
    }
}

struct ScanDraft {
    kernel: Kernel,
    shape: Vec<usize>,
    dim: isize,
    /// Row-major, and held exactly by the kernel's format.
    values: Vec<f64>,
    /// Likewise.
    grad: Option<Vec<f64>>,
}

impl ScanDraft {
    fn with(&self, shape: Vec<usize>, dim: isize, values: Vec<f64>) -> Box<dyn Draft> {
        Box::new(Self { kernel: self.kernel, shape, dim, values, grad: self.grad.clone() })
    }

    fn with_values(&self, values: Vec<f64>) -> Option<Box<dyn Draft>> {
        let differs = values.iter().zip(&self.values).any(|(a, b)| a.to_bits() != b.to_bits());
        differs.then(|| self.with(self.shape.clone(), self.dim, values))
    }

    fn mapped(&self, map: impl Fn(f64) -> f64) -> Option<Box<dyn Draft>> {
        self.with_values(
            self.values.iter().map(|&x| self.kernel.format.round(map(x)) + 0.0).collect(),
        )
    }

    fn with_mapped_grad(&self, map: impl Fn(f64) -> f64) -> Option<Box<dyn Draft>> {
        let grad = Some(self.grad.as_ref()?.iter().map(|&g| map(g)).collect());
        let Self { kernel, dim, .. } = *self;
        (grad != self.grad).then(|| {
            Box::new(Self {
                kernel,
                shape: self.shape.clone(),
                dim,
                values: self.values.clone(),
                grad,
            }) as _
        })
    }

    fn tensor(&self, values: &[f64]) -> Tensor {
        let tensor = with_real!(self.kernel.format, T => Tensor::new(&self.shape, values.iter().map(|&x| T::from_rounded(x)).collect()));
        tensor.unwrap_or_else(|error| unreachable!("{error}"))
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
        let mut tensors = vec![(Operand::Input, self.tensor(&self.values))];
        tensors.extend(self.grad.as_ref().map(|grad| (Operand::Grad, self.tensor(grad))));
        Inputs { operator: self.kernel.operator, tensors, dim: self.dim }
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
        let cut = |values: &Vec<f64>| gather(values, (extent, inner), kept);
        let Self { kernel, dim, .. } = *self;
        Box::new(Self {
            kernel,
            shape,
            dim,
            values: cut(&self.values),
            grad: self.grad.as_ref().map(cut),
        })
    }

    fn plainer(&self, n: usize) -> Option<Option<Box<dyn Draft>>> {
        let toward_zero = |unit: f64| move |x: f64| (x / unit).trunc() * unit;
        Some(match n {
            0 => self.squeezed(),
            1 => self.mapped(|_| 0.0),
            2 => self.mapped(|x| if x.is_finite() { x.clamp(-200.0, 200.0) } else { x }),
            3 => self.mapped(toward_zero(10.0)),
            4 => self.mapped(toward_zero(1.0)),
            5 => self.with_mapped_grad(|_| 1.0),
            6 => self.with_mapped_grad(|g| if g == 0.0 { 0.0 } else { g.signum() }),
            _ => return None,
        })
    }

    fn with_spike(&self, index: &[usize]) -> Option<Box<dyn Draft>> {
        // Only a scan's result is decided by the input at its own index.
        let AnyOperator::Scan(_) = self.kernel.operator else { return None };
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
