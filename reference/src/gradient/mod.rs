//! The gradient of logcumsumexp: `dx[i] = Σ over j ≥ i of g[j]·exp(x[i] - y[j])`, with y the exact
//! scan.
//!
//! A masked input, -inf, has the gradient 0, and a result that covers only such inputs passes
//! nothing back. Nor does a result from +inf on, and +inf itself has the gradient NaN. A NaN input
//! makes its line NaN. A `g` that is not finite reaches the unmasked inputs that it covers, as IEEE
//! 754 has it. Every zero is +0.

mod double;
mod exp_sum;
mod mpfr;
mod tie;

use std::sync::OnceLock;

use tileproof_tensor::{Format, InputError, Lines, Operand, Real, Scan, Shape, Tensor, with_real};

use self::mpfr::TooNear;
use crate::lines::{Job, Results, check, in_line_order};
use crate::{Detail, Exact, Options, Value};

/// The operands of a backward pass, whose types and shapes agree.
#[derive(Clone, Debug)]
pub struct Gradient<'a> {
    /// The input of the scan.
    pub input: &'a Tensor,
    /// The gradient of its output.
    pub grad: &'a Tensor,
    /// The lines of the scan.
    pub lines: Lines,
    /// The type of both, and of the output.
    pub format: Format,
}

#[derive(Default)]
struct Scratch {
    x: Vec<f64>,
    g: Vec<f64>,
    values: Vec<Value>,
    double: double::Scratch,
}

impl<'a> Gradient<'a> {
    /// Checks the operands.
    pub fn new(input: &'a Tensor, grad: &'a Tensor, scan: Scan) -> Result<Self, InputError> {
        let (lines, format) = check(input, scan)?;
        let cause = if grad.shape() != input.shape() {
            format!(
                "its shape is {}, but the input's is {}",
                Shape(grad.shape()),
                Shape(input.shape())
            )
        } else if grad.dtype() != input.dtype() {
            format!("it holds {}, but the input's type is {format}", grad.dtype())
        } else {
            return Ok(Self { input, grad, lines, format });
        };
        Err(InputError::new(Operand::Grad, cause))
    }

    /// The correctly rounded output.
    pub fn evaluate(&self, detail: Detail, options: &Options) -> Result<Exact, InputError> {
        let Self { input, grad, lines, format } = *self;
        let len = lines.len;
        let job = Job { lines, shape: input.shape(), input_len: len, detail, options };
        let too_near = OnceLock::new();
        let exact = with_real!(format, T => {
            let x = in_line_order::<T>(input, &lines)?;
            let g = in_line_order::<T>(grad, &lines)?;
            // An exclusive scan is an inclusive one whose results come a step late.
            let delay = usize::from(lines.exclusive);
            job.run(|scratch, line, results| {
                let x = &x[line * len..][..len - delay];
                let g = &g[line * len..][delay..len];
                if let Err(TooNear(step)) = evaluate_line(x, g, results, scratch, options) {
                    too_near.get_or_init(|| lines.position(line, step));
                }
            })
        });
        let Some(position) = too_near.into_inner() else { return exact };
        let cause = format!(
            "its terms cancel so nearly that element {position} of the result, counted in row \
             order, lies too close to a tie to be rounded; change one gradient of that line"
        );
        Err(InputError::new(Operand::Grad, cause))
    }
}

/// `results` start as zeros, and may be one longer than `x`.
fn evaluate_line<T: Real>(
    x: &[T],
    g: &[T],
    mut results: Results<T>,
    scratch: &mut Scratch,
    options: &Options,
) -> Result<(), TooNear> {
    if x.iter().fold(false, |any, x| any | x.is_nan()) {
        (0..x.len()).for_each(|step| results.set(step, Value::special(f64::NAN)));
        return Ok(());
    }
    let end = x.iter().position(|x| *x == T::infinity()).unwrap_or(x.len());
    for step in (end..x.len()).filter(|&step| x[step] == T::infinity()) {
        results.set(step, Value::special(f64::NAN));
    }
    let Some(start) = x[..end].iter().position(|x| x.is_finite()) else { return Ok(()) };

    let Scratch { x: inputs, g: gradients, values, double } = scratch;
    inputs.clear();
    inputs.extend(x[start..end].iter().map(|x| x.widen()));
    gradients.clear();
    gradients.extend(g[start..end].iter().map(|g| if g.is_finite() { g.widen() } else { 0.0 }));
    values.clear();
    values.resize(inputs.len(), Value::special(f64::NAN));
    if !options.mpfr_only {
        options.simd.run(
            #[inline(always)]
            || double::attempt::<T>(inputs, gradients, double, values),
        );
    }
    mpfr::finish(inputs, gradients, T::FORMAT, values)
        .map_err(|TooNear(step)| TooNear(start + step))?;

    let mut not_finite = 0.0;
    for step in (start..end).rev() {
        not_finite += if g[step].is_finite() { 0.0 } else { g[step].widen() };
        let is_reached = not_finite != 0.0 && x[step].is_finite();
        results
            .set(step, if is_reached { Value::special(not_finite) } else { values[step - start] });
    }
    Ok(())
}
