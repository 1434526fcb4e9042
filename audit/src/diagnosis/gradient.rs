//! Why the gradient of a scan failed.

use libm::{exp, log};
use tileproof_reference::gradient::Gradient;
use tileproof_report::count;
use tileproof_tensor::{Format, Lines, Scan};

use super::Evidence;
use crate::operator::gradient::prefixes;

/// A backward pass is cut into tiles of a power of two of elements, up to this many.
const LARGEST_TILE: usize = 1 << 16;
/// A model is run on the lines of this many violations.
const MOST_LINES: usize = 4;

/// A backward pass, right or wrong.
#[derive(Clone, Copy)]
struct Model {
    lines: Lines,
    /// What becomes of each incoming gradient.
    gradient: fn(f64) -> f64,
    /// The forward result is rounded to this.
    saved: Format,
    /// The sum runs over the results up to an input, and not from it on.
    sums_forward: bool,
    /// The sum starts again at each multiple of this.
    tile: usize,
    /// Each sum leaves out the result at its own step.
    skips_own: bool,
}

pub fn explain(evidence: &Evidence, gradient: &Gradient) -> Vec<String> {
    let Gradient { input, lines, format, .. } = *gradient;
    let right = Model {
        lines,
        gradient: |g| g,
        saved: Format::F64,
        sums_forward: false,
        tile: usize::MAX,
        skips_own: false,
    };
    let other = |lines| Model { lines, ..right };
    let named = |model, finding: &str| (model, finding.to_owned());
    let mut models = vec![
        named(
            other(Lines { reverse: !lines.reverse, ..lines }),
            "The wrong direction fits: this is the gradient of the scan that runs the other way.",
        ),
        named(
            other(Lines { exclusive: !lines.exclusive, ..lines }),
            if lines.exclusive {
                "This is the gradient of the inclusive scan."
            } else {
                "This is the gradient of the exclusive scan."
            },
        ),
        named(
            Model { sums_forward: true, ..right },
            "The backward sum runs the wrong way: it covers the results before each input.",
        ),
        named(
            Model { skips_own: true, ..right },
            "Off by one: each sum leaves out the first result that covers its input.",
        ),
        named(
            Model { gradient: |g| g.max(0.0), ..right },
            "Negative gradients are lost: only the positive part of the split by sign is there.",
        ),
        named(
            Model { gradient: f64::abs, ..right },
            "The signs of the gradients are lost: the negative part is added, not subtracted.",
        ),
        named(
            Model { gradient: |_| 1.0, ..right },
            "The incoming gradient is ignored: this is the result for a gradient of ones.",
        ),
    ];
    for dim in (0..input.shape().len()).filter(|&dim| dim != lines.dim) {
        let scan = Scan::along(dim as isize).reverse(lines.reverse).exclusive(lines.exclusive);
        let finding = format!("The wrong dim fits: the output is right along dim {dim}.");
        models.extend(Lines::new(input.shape(), scan).map(|lines| (other(lines), finding)));
    }
    for tile in (0..=LARGEST_TILE.ilog2()).map(|power| 1 << power).filter(|&tile| tile < lines.len)
    {
        let finding = format!(
            "A lost carry fits: the backward sum starts again every {} steps.",
            count(tile as u64)
        );
        models.push((Model { tile, ..right }, finding));
    }
    let mut saved_types = vec![Format::F16, Format::BF16];
    saved_types.retain(|saved| !evidence.is_16_bit() || *saved == format);
    for saved in saved_types.into_iter().chain((!evidence.is_16_bit()).then_some(format)) {
        let finding = format!(
            "A forward result that was saved in {saved} fits: its rounding is an error in each exponent, and grows \
             with the inputs. Save it in f32, or compute the prefix sums again."
        );
        models.push((Model { saved, ..right }, finding));
    }
    let modelled = || {
        // Errors of one step may fit the right formula, and then any model that is near it.
        if right.fits(evidence, gradient) {
            models.retain(|(model, _)| model.saved != Format::F64);
        }
        let fitting: Vec<_> = models
            .into_iter()
            .filter(|(model, _)| model.fits(evidence, gradient))
            .take(2)
            .collect();
        let can_choose = evidence.can_choose_among(fitting.len());
        fitting.into_iter().map(|(_, finding)| finding).next().filter(|_| can_choose)
    };
    let found = undefined_prefix(evidence, gradient)
        .or_else(|| evidence.wrong_cast())
        .or_else(modelled)
        .or_else(|| out_of_range(evidence))
        .or_else(|| evidence.never_written(&lines))
        .or_else(|| evidence.narrower_type(input))
        .or_else(|| evidence.common_factor().filter(|_| evidence.can_tell_roundings()))
        .or_else(|| coarse_exponents(evidence, gradient));
    found.into_iter().chain(evidence.wider_grade()).collect()
}

fn out_of_range(evidence: &Evidence) -> Option<String> {
    let is_lost = |position| {
        evidence.expected.get(position).is_finite() && !evidence.actual.get(position).is_finite()
    };
    evidence.violations.all(is_lost).then(|| {
        "Every violation is infinite or NaN. An exp does that if it has no shift, or one shift for a whole line; so \
         does the logarithm of a gradient that is zero or negative."
            .to_owned()
    })
}

/// Every violation is NaN, on a line that starts with a result of no terms.
fn undefined_prefix(
    evidence: &Evidence,
    Gradient { input, lines, .. }: &Gradient,
) -> Option<String> {
    let is_beside_prefix = |position| {
        let first = input.get(lines.position(lines.locate(position).0, 0));
        !evidence.actual.get(position).is_finite()
            && (lines.exclusive || first == f64::NEG_INFINITY)
    };
    evidence.violations.all(is_beside_prefix).then(|| {
        "inf - inf fits: over a prefix of -inf the forward result is -inf too, and exp(x - y) is NaN. A masked \
         input has the gradient 0."
            .to_owned()
    })
}

/// One rounding of an exponent costs more than the widest useful bound.
fn coarse_exponents(evidence: &Evidence, gradient: &Gradient) -> Option<String> {
    let format = gradient.format;
    let is_large = |position| gradient.input.get(position).abs() * format.unit_roundoff() > 0.01;
    let sample = evidence.sample();
    let is_finite = sample.iter().all(|&position| evidence.actual.get(position).is_finite());
    (is_finite && sample.into_iter().all(is_large)).then(|| {
        format!(
            "The inputs are so large that rounding a logarithm to {format} changes a term by over 1%. A kernel that \
             keeps its steps in {format} fails so. Keep them wider, or shift by the running maximum."
        )
    })
}

impl Model {
    fn fits(&self, evidence: &Evidence, gradient: &Gradient) -> bool {
        let lines = self.lines;
        let failing = evidence.failing_lines(&lines).into_iter().take(MOST_LINES);
        evidence.is_explained(failing.flat_map(|failing| {
            let results = self.results(gradient, failing.line);
            failing
                .steps
                .into_iter()
                .map(move |step| (lines.position(failing.line, step), results[step]))
        }))
    }

    fn results(&self, gradient: &Gradient, line: usize) -> Vec<f64> {
        let lines = self.lines;
        let delay = usize::from(lines.exclusive);
        let x = |step| gradient.input.get(lines.position(line, step));
        let saved = |[max, sum]: [f64; 2]| self.saved.round(max + log(sum));
        let y: Vec<_> = prefixes((0..lines.len - delay).map(x)).into_iter().map(saved).collect();
        let mut results = vec![0.0; lines.len];
        let mut steps: Vec<_> = (0..y.len()).filter(|&step| y[step] > f64::NEG_INFINITY).collect();
        if !self.sums_forward {
            steps.reverse();
        }
        // The sum so far, in units of exp(-y) at the last step.
        let mut last: Option<(usize, f64)> = None;
        for step in steps {
            let carried = last.filter(|(before, _)| before / self.tile == step / self.tile);
            let carried = carried.map_or(0.0, |(before, sum)| sum * exp(y[step] - y[before]));
            let sum =
                carried + (self.gradient)(gradient.grad.get(lines.position(line, step + delay)));
            results[step] = exp(x(step) - y[step]) * if self.skips_own { carried } else { sum };
            last = Some((step, sum));
        }
        results
    }
}
