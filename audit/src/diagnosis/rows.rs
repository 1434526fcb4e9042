//! Why a logsumexp, softmax or log-softmax failed.

use std::f64::consts::{LN_2, LOG2_E};

use libm::{exp, log};
use tileproof_reference::rows::{Reduction, Rows};
use tileproof_report::{count, decimal};
use tileproof_tensor::{Format, Lines, Scan};

use super::Evidence;
use super::samples::FailingLine;

/// Lines are padded, or cut, to a power of two of at most this many elements.
const LARGEST_TILE: usize = 1 << 17;

pub fn explain(evidence: &Evidence, rows: &Rows) -> Vec<String> {
    let lines = rows.output_lines();
    let read = |failing: FailingLine| (inputs(rows, &rows.lines, failing.line), failing);
    let trial = Trial {
        evidence,
        rows,
        failing: evidence.failing_lines(&lines).into_iter().map(read).collect(),
    };
    // The more a hypothesis predicts, the earlier it comes: the later ones fit much besides.
    let found = (trial.overflowing_sum())
        .or_else(|| trial.masks())
        .or_else(|| trial.flushed())
        .or_else(|| trial.unshifted())
        .or_else(|| trial.stored_sum())
        .or_else(|| trial.misread_line())
        .or_else(|| trial.rounded_steps())
        .or_else(|| evidence.wrong_cast())
        .or_else(|| evidence.never_written(&lines))
        .or_else(|| evidence.narrower_type(rows.input))
        .or_else(|| trial.coarse_steps())
        .or_else(|| evidence.common_factor().filter(|_| evidence.can_tell_roundings()));
    found.into_iter().chain(evidence.wider_grade()).collect()
}

struct Trial<'a> {
    evidence: &'a Evidence<'a>,
    rows: &'a Rows<'a>,
    /// Some failing lines, each after its inputs.
    failing: Vec<(Vec<f64>, FailingLine)>,
}

fn inputs(rows: &Rows, lines: &Lines, line: usize) -> Vec<f64> {
    (0..lines.len).map(|step| rows.input.get(lines.position(line, step))).collect()
}

fn maximum(x: &[f64]) -> f64 {
    x.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

fn shifted_sum(x: &[f64]) -> f64 {
    let max = maximum(x);
    x.iter().map(|x| exp(x - max)).sum()
}

fn log_sum(x: &[f64]) -> f64 {
    maximum(x) + log(shifted_sum(x))
}

impl Trial<'_> {
    /// A result, from its input and what the kernel takes for the logsumexp.
    fn result(&self, x: f64, log_sum: f64) -> f64 {
        match self.rows.reduction {
            Reduction::LogSumExp => log_sum,
            Reduction::Softmax => exp(x - log_sum),
            Reduction::LogSoftmax => x - log_sum,
        }
    }

    /// `model` makes of a line's inputs a function from one of them to its result.
    fn fits<F: Fn(f64) -> f64>(&self, model: impl Fn(&[f64]) -> F) -> bool {
        let lines = self.rows.output_lines();
        self.evidence.is_explained_by(
            self.failing.len(),
            self.failing.iter().flat_map(|(x, FailingLine { line, steps })| {
                let result = model(x);
                steps.iter().map(move |&step| {
                    (lines.position(*line, step), result(x.get(step).copied().unwrap_or(f64::NAN)))
                })
            }),
        )
    }

    fn fits_log_sum(&self, model: impl Fn(&[f64]) -> f64) -> bool {
        self.fits(|x| {
            let log_sum = model(x);
            move |x| self.result(x, log_sum)
        })
    }

    fn overflowing_sum(&self) -> Option<String> {
        let format = self.rows.format;
        let overflows =
            self.failing.iter().all(|(x, _)| format.round(shifted_sum(x)).is_infinite());
        (overflows && self.fits_log_sum(|_| f64::INFINITY)).then(|| {
            format!("The sum overflows {format}: even shifted by the maximum, it is above {}. Keep it in f32.", format.max_finite())
        })
    }

    fn masks(&self) -> Option<String> {
        let all_have =
            |test: fn(&f64) -> bool| self.failing.iter().all(|(x, _)| x.iter().any(test));
        if all_have(|x| x.is_nan()) {
            return Some("A NaN input is lost: its whole line must be NaN. A max that passes over NaN does this.".to_owned());
        }
        if all_have(|x| x.is_infinite()) && self.fits(|_| |_| f64::NAN) {
            return Some(
                "inf - inf fits: the lines that fail have an infinite input, and are NaN. A running maximum that is \
                 still -inf must not be subtracted."
                    .to_owned(),
            );
        }
        let unmasked = |x: &[f64]| {
            x.iter().map(|&x| if x == f64::NEG_INFINITY { 0.0 } else { x }).collect::<Vec<_>>()
        };
        let reads_zero = |x: &[f64]| {
            let log_sum = log_sum(&unmasked(x));
            move |x| self.result(unmasked(&[x])[0], log_sum)
        };
        (all_have(|x| *x == f64::NEG_INFINITY) && self.fits(reads_zero))
            .then(|| "A masked input is read as 0, and not as -inf.".to_owned())
    }

    fn flushed(&self) -> Option<String> {
        let evidence = self.evidence;
        let nothing = self.result(f64::NEG_INFINITY, 0.0);
        if self.rows.reduction == Reduction::LogSumExp
            || !evidence.violations.all(|at| evidence.actual.get(at) == nothing)
        {
            return None;
        }
        let largest = evidence
            .violations
            .positions()
            .map(|at| evidence.expected.get(at))
            .fold(nothing, f64::max);
        (largest < self.result(log(1e-3), 0.0)).then(|| {
            format!(
                "Small probabilities are flushed: every violation is {nothing}, where the result is at most {}.",
                decimal(largest, self.rows.format)
            )
        })
    }

    fn unshifted(&self) -> Option<String> {
        let fits = |format: &Format| {
            self.fits(|x| {
                let term = |x: f64| format.round(exp(x));
                let sum = format.round(x.iter().map(|&x| term(x)).sum());
                move |x| {
                    if self.rows.reduction == Reduction::Softmax {
                        term(x) / sum
                    } else {
                        self.result(x, log(sum))
                    }
                }
            })
        };
        let leaves_range = |format: &Format| {
            let range = log(format.min_normal())..log(format.max_finite());
            self.failing.iter().all(|(x, _)| !range.contains(&log_sum(x)))
        };
        let format = [self.evidence.model_format(), self.rows.format]
            .into_iter()
            .filter(leaves_range)
            .find(fits)?;
        Some(format!(
            "An unshifted exp fits: it overflows or underflows {format}. Subtract the line's maximum first."
        ))
    }

    fn stored_sum(&self) -> Option<String> {
        let fits = |format: &Format| {
            let log_of = |x: &[f64]| log(format.round(shifted_sum(x)));
            self.fits_log_sum(|x| maximum(x) + log_of(x))
                || self.fits_log_sum(|x| maximum(x) + format.round(log_of(x)))
        };
        // A sum that rounds to 1 looks like many other faults in a wider output.
        let has_rest =
            |format: &Format| self.failing.iter().all(|(x, _)| format.round(shifted_sum(x)) > 1.0);
        let format = match self.evidence.is_16_bit() {
            true => Some(self.rows.format).filter(fits)?,
            false => [Format::F16, Format::BF16].into_iter().filter(has_rest).find(fits)?,
        };
        Some(format!(
            "A sum that is rounded to {format} before it is used fits. Keep it, and its logarithm, in f32."
        ))
    }

    /// Errors of a step or two fit any small change of the sum, so they tell none of these.
    fn misread_line(&self) -> Option<String> {
        if self.evidence.report.max_ulp <= 2.0 {
            return None;
        }
        self.other_dim()
            .or_else(|| self.other_formula())
            .or_else(|| self.padding())
            .or_else(|| self.lost_tail())
    }

    fn other_dim(&self) -> Option<String> {
        let Rows { input, lines, shape, .. } = self.rows;
        let fits = |dim: &usize| {
            let Ok(other) = Lines::new(input.shape(), Scan::along(*dim as isize)) else {
                return false;
            };
            let is_reduced = self.rows.reduction == Reduction::LogSumExp;
            let predict = |position: usize| {
                let (line, step) = if is_reduced { (position, 0) } else { other.locate(position) };
                let x = inputs(self.rows, &other, line);
                (position, self.result(x[step], log_sum(&x)))
            };
            other.count * if is_reduced { 1 } else { other.len } == shape.iter().product::<usize>()
                && self.evidence.is_explained(self.evidence.sample().into_iter().map(predict))
        };
        let dim = (0..input.shape().len()).filter(|&dim| dim != lines.dim).find(fits)?;
        Some(format!("The wrong dim fits: the output is right along dim {dim}."))
    }

    fn other_formula(&self) -> Option<String> {
        let in_base_2 = |x: &[f64]| {
            let log_sum = log_sum(&x.iter().map(|x| x * LN_2).collect::<Vec<_>>());
            let unit = if self.rows.reduction == Reduction::Softmax { 1.0 } else { LOG2_E };
            move |x| self.result(x * LN_2, log_sum) * unit
        };
        let finding = if self.fits_log_sum(maximum) {
            "The sum is never used: the output is made from the line's maximum alone."
        } else if self.fits_log_sum(|x| log(shifted_sum(x))) {
            "The shift is not undone: the maximum is missing from the logarithm of the sum."
        } else if self.fits(in_base_2) {
            "Base 2 fits: exp2 is used with no factor of log2(e)."
        } else {
            return None;
        };
        Some(finding.to_owned())
    }

    fn tiles(&self) -> impl Iterator<Item = usize> {
        (1..=LARGEST_TILE.ilog2()).map(|power| 1 << power)
    }

    fn padding(&self) -> Option<String> {
        let len = self.rows.lines.len;
        let mut paddings: Vec<_> =
            self.tiles().map(|tile| len.next_multiple_of(tile) - len).filter(|&n| n > 0).collect();
        paddings.dedup();
        let padding = paddings
            .into_iter()
            .find(|&n| self.fits_log_sum(|x| log_sum(&[log_sum(x), log(n as f64)])))?;
        Some(format!(
            "Padding with zeros fits: each sum has {} more inputs of 0. Fill a masked load with -inf.",
            count(padding as u64)
        ))
    }

    fn lost_tail(&self) -> Option<String> {
        let len = self.rows.lines.len;
        let mut tails: Vec<_> = [1]
            .into_iter()
            .chain(self.tiles().map(|tile| len % tile))
            .chain(self.tiles())
            .collect();
        tails.retain(|&tail| 0 < tail && tail < len);
        tails.dedup();
        let tail =
            tails.into_iter().find(|tail| self.fits_log_sum(|x| log_sum(&x[..len - tail])))?;
        Some(format!(
            "A lost tail fits: each sum leaves out its last {} of {} inputs.",
            count(tail as u64),
            count(len as u64)
        ))
    }

    fn rounded_steps(&self) -> Option<String> {
        let storage = self.rows.format;
        let running = |x: &[f64]| {
            let max = maximum(x);
            max + log(x.iter().fold(0.0, |sum, x| storage.round(sum + storage.round(exp(x - max)))))
        };
        if self.evidence.is_16_bit() && self.fits_log_sum(running) {
            return Some(format!(
                "A running sum in {storage} fits: small terms are lost beside it. Accumulate in f32."
            ));
        }
        // Only large inputs make that rounding matter.
        let is_large = |(x, _): &(Vec<f64>, _)| maximum(x).abs() > 16.0;
        let mut formats = [self.evidence.model_format(), storage]
            .into_iter()
            .filter(|_| self.failing.iter().all(is_large));
        let format = formats.find(|format| self.fits_log_sum(|x| format.round(log_sum(x))))?;
        Some(format!(
            "A logsumexp that is rounded to {format} fits: its error grows with the inputs. Subtract the maximum \
             first, and the logarithm of the sum after that."
        ))
    }

    fn coarse_steps(&self) -> Option<String> {
        let size = |position| {
            let y = self.evidence.expected.get(position).abs();
            if self.rows.reduction == Reduction::Softmax {
                y * (1.0 - log(y.max(1e-40)))
            } else {
                y.max(1.0)
            }
        };
        let format = self
            .evidence
            .coarse_type(4.0, size)
            .filter(|_| self.evidence.wider_grade().is_none())?;
        Some(format!(
            "The errors are of the size of a few roundings to {format}, as if some step were in that type."
        ))
    }
}
