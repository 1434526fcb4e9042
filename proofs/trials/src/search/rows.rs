//! The bounds of logsumexp, log-softmax and softmax, for sums in two passes, online, or in blocks.

use std::f64::consts::LN_2;

use tileproof_bounds::{Arithmetic, RowBound, ScanOrder};
use tileproof_tensor::Format;

use super::Score;
use super::simulated::{Trial, held, is_clear};
use super::sloppy::{Sloppy, lopsided};

/// It stands for `sum·exp(shift)`.
#[derive(Clone, Copy)]
pub struct Shifted {
    pub shift: f64,
    pub sum: f64,
}

impl Shifted {
    /// Σ exp(x), exactly.
    pub fn exact(inputs: &[f64]) -> Self {
        let shift = inputs.iter().copied().fold(f64::MIN, f64::max);
        Self { shift, sum: inputs.iter().map(|x| libm::exp(x - shift)).sum() }
    }

    /// Σ exp(x), by a tree of `height`.
    pub fn computed(kernel: &mut Sloppy, inputs: &[f64], height: usize) -> Self {
        let items: Vec<_> = inputs.iter().map(|&shift| Self { shift, sum: 1.0 }).collect();
        let block = kernel.choose(&[1, 4, usize::MAX]);
        Self::gathered(kernel, &items, height, block)
    }

    pub fn rescaled(self, kernel: &mut Sloppy, shift: f64) -> f64 {
        let power = kernel.exp_of(self.shift - shift);
        kernel.round(self.sum * power)
    }

    /// Up to `block` items are brought to one shift and then added. Larger sums are rescaled.
    pub fn gathered(kernel: &mut Sloppy, items: &[Self], height: usize, block: usize) -> Self {
        let shift = items.iter().map(|item| item.shift).fold(f64::MIN, f64::max);
        if items.len() <= block {
            let terms: Vec<_> = items.iter().map(|item| item.rescaled(kernel, shift)).collect();
            return Self { shift, sum: kernel.sum(kernel.format(), &terms, height) };
        }
        let [left, right] = lopsided(items, height)
            .map(|part| Self::gathered(kernel, part, height - 1, block).rescaled(kernel, shift));
        Self { shift, sum: kernel.round(left + right) }
    }
}

#[derive(Clone, Copy)]
enum Operator {
    LogSumExp,
    LogSoftmax,
    Softmax,
}

pub fn trials(arithmetic: Arithmetic) -> Vec<Trial> {
    let lines: &[_] = match arithmetic.format() {
        Format::F32 => &[(ScanOrder::Tree, 2), (ScanOrder::Tree, 256), (ScanOrder::Serial, 256)],
        _ => &[(ScanOrder::Tree, 4)],
    };
    let operators = [
        (Operator::LogSumExp, "logsumexp"),
        (Operator::LogSoftmax, "log-softmax"),
        (Operator::Softmax, "softmax"),
    ];
    let trial = |(operator, name), &(order, len): &(ScanOrder, usize)| {
        let bound = RowBound::new(arithmetic, order, len);
        let height = order.depth(len) - 1;
        let name = format!("{name}, {order:?} of {len}").to_lowercase();
        Trial::new(name, len, move |kernel, values| score(kernel, values, operator, height, &bound))
    };
    operators.iter().flat_map(|&named| lines.iter().map(move |line| trial(named, line))).collect()
}

/// Scores the result for one input of the line.
fn score(
    kernel: &mut Sloppy,
    values: &[f64],
    operator: Operator,
    height: usize,
    bound: &RowBound,
) -> Score {
    let format = kernel.format();
    // No gap overflows, and f16 is covered only while nothing underflows.
    let most = if format == Format::F16 { 4.0 } else { format.max_finite() / 4.0 };
    let inputs: Vec<_> = values.iter().map(|&x| held(format, x, most)).collect();
    let exact = Shifted::exact(&inputs);
    let Shifted { shift, sum } = Shifted::computed(kernel, &inputs, height);
    let x = kernel.choose(&inputs);
    let (y, result) = match operator {
        Operator::LogSumExp => {
            let log = log(kernel, sum);
            (shift + libm::log(exact.sum), kernel.round(shift + log))
        }
        Operator::LogSoftmax => {
            let log = log(kernel, sum);
            (x - shift - libm::log(exact.sum), kernel.round(kernel.round(x - shift) - log))
        }
        Operator::Softmax => {
            let y = libm::exp(x - shift) / exact.sum;
            let own = kernel.choose(&inputs).max(x);
            let power = Shifted { shift: own, sum: kernel.exp_of(x - own) }.rescaled(kernel, shift);
            let error = (kernel.divide(power, sum) - y).abs();
            return Score::new(error, bound.probability(y, shift - x), is_clear(format, y));
        }
    };
    Score::new((result - y).abs(), bound.logarithm(y), true)
}

/// By a log, or by a log2 and a product.
fn log(kernel: &mut Sloppy, sum: f64) -> f64 {
    if kernel.choose(&[false, true]) {
        return kernel.approximate(libm::log(sum));
    }
    let binary = kernel.approximate(libm::log2(sum));
    kernel.times(LN_2, binary)
}
