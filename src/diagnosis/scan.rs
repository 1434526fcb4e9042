//! Why a scan failed: first faults of logic, then matters of accuracy.

use tileproof_proofs::ScanOrder;
use tileproof_tensor::{Format, Lines};

use super::Evidence;
use super::common::ENOUGH_TO_TELL;
use super::model::{Running, Trial};
use crate::audit::interval::is_same;
use crate::{Grade, Scan, Tensor};

const ONLY_SERIAL: &str = "This is a matter of accuracy, not logic: the output is within the bound \
    of a sound kernel with a long serial carry, and `--require serial` accepts it.";
const PERHAPS_SERIAL: &str = "No element is outside the `serial` bound, so the kernel may be sound \
    with a long serial carry. At this length that bound is too wide to tell; audit a shorter line.";

pub fn explain(evidence: &Evidence, input: &Tensor, lines: Lines) -> Vec<String> {
    let first = evidence.report.first_violation.as_ref();
    let trial = |order| Trial {
        evidence,
        input,
        lines,
        arithmetic: evidence.arithmetic(evidence.model_format()),
        order,
        suspect: first.map_or(0, |first| evidence.position(&first.index)),
    };
    // A model is held to the widest tolerance that still rules out the right scan.
    let telling = [ScanOrder::Serial, ScanOrder::Tree].map(trial).into_iter().find(|t| !t.fits());
    let found = telling.map_or(Vec::new(), |trial| trial.faults_of_logic());
    if !found.is_empty() {
        return found;
    }
    let trial = trial(ScanOrder::Tree);
    let mut found: Vec<_> = trial.matter_of_accuracy().into_iter().collect();
    if let Some(fault) =
        found.is_empty().then(|| evidence.common_factor().or_else(|| trial.stale_tail())).flatten()
    {
        return vec![fault];
    }
    match evidence.report.grade {
        Grade::Serial => found.push(ONLY_SERIAL.to_owned()),
        Grade::Undecided if evidence.breaks(Grade::Tree) => found.push(PERHAPS_SERIAL.to_owned()),
        _ => {}
    }
    found
}

impl Trial<'_> {
    fn faults_of_logic(&self) -> Vec<String> {
        let mut found = self.other_scans();
        found.extend(self.shifted());
        found.extend(self.out_of_range());
        found.extend(self.undefined_difference());
        // These fit much that the ones above explain better.
        let vaguer = [Self::untouched_input, Self::restarts, Self::ignored_tail, Self::unwritten];
        if found.is_empty() {
            found.extend(vaguer.into_iter().find_map(|test| test(self)));
        }
        found
    }

    /// The output is a correct scan, but not the one asked for.
    fn other_scans(&self) -> Vec<String> {
        let (own, shape) = (self.lines, self.input.shape());
        let flags = [(false, false), (true, false), (false, true), (true, true)];
        let fit = |shape: &[usize], dim: usize| {
            flags.into_iter().find_map(|(flip_direction, flip_inclusion)| {
                let scan = Scan::along(dim as isize)
                    .reverse(own.reverse ^ flip_direction)
                    .exclusive(own.exclusive ^ flip_inclusion);
                Lines::new(shape, scan).ok().filter(|&lines| Self { lines, ..*self }.fits())
            })
        };
        let differences = |other: Lines| {
            let direction = if other.reverse { "in reverse" } else { "forward" };
            let inclusion = if other.exclusive { "exclusive" } else { "inclusive" };
            [
                (other.reverse != own.reverse)
                    .then(|| format!("The direction is wrong: the output is scanned {direction}.")),
                (other.exclusive != own.exclusive).then(|| {
                    format!("The scan is off by one: the output is the {inclusion} scan.")
                }),
            ]
        };
        if let Some(other) = fit(shape, own.dim) {
            return differences(other).into_iter().flatten().collect();
        }
        let other_dims = (0..shape.len()).filter(|&dim| dim != own.dim && shape[dim] > 1);
        let along = |dim| Some((format!("along dim {dim}"), fit(shape, dim)?));
        let flat = || Some(("of the flattened tensor".to_owned(), fit(&[self.input.len()], 0)?));
        let Some((scan, other)) = other_dims.filter_map(along).next().or_else(flat) else {
            return Vec::new();
        };
        let dim =
            format!("The dim is wrong: the output is the scan {scan}, not along dim {}.", own.dim);
        [Some(dim)].into_iter().chain(differences(other)).flatten().collect()
    }

    /// Each result stands one place from where it belongs, with anything in the vacated place.
    fn shifted(&self) -> Option<String> {
        let is_flipped =
            Self { lines: Lines { exclusive: !self.lines.exclusive, ..self.lines }, ..*self };
        if self.lines.len <= ENOUGH_TO_TELL as usize || is_flipped.fits() {
            return None;
        }
        let fits = |is_late: bool| {
            self.all_lines(|line| {
                let (mut running, mut before) = (Running::new(&self.lines), None);
                self.steps(line).all(|(step, x, actual)| {
                    let y = running.next(x);
                    before.replace((y, actual)).is_none_or(
                        |(y_before, actual_before)| match is_late {
                            true => self.is_near(step, y_before, actual),
                            false => self.is_near(step, y, actual_before),
                        },
                    )
                })
            })
        };
        let (_, when) =
            [(true, "late"), (false, "early")].into_iter().find(|&(late, _)| fits(late))?;
        Some(format!("The scan is off by one: each result stands one position {when}."))
    }

    /// Infinities and NaNs appear just where an unshifted or a globally shifted exp leaves its range.
    fn out_of_range(&self) -> Option<String> {
        let evidence = self.evidence;
        let is_spoiled = |position| {
            !evidence.actual.get(position).is_finite()
                && evidence.expected.get(position).is_finite()
        };
        let first = evidence.violations.positions().find(|&position| is_spoiled(position))?;
        let fits = |format: Format, is_shifted: bool| {
            let (ceiling, floor) = (libm::log(format.max_finite()), libm::log(format.min_normal()));
            self.all_lines(|line| {
                let shift = if is_shifted { self.line_maximum(line) } else { 0.0 };
                let mut running = Running::new(&self.lines);
                self.steps(line).all(|(step, x, actual)| match running.next(x) {
                    y if !y.is_finite() => true,
                    y if actual == f64::NEG_INFINITY => {
                        y - shift < floor + libm::log1p(step as f64)
                    }
                    y if !actual.is_finite() => y - shift > ceiling - 0.5,
                    // A sum in a narrow type may stall on its way there.
                    y => y - shift < ceiling + 0.5,
                })
            })
        };
        let formats = [Format::F32, evidence.format, Format::F16];
        let at = evidence.index(first);
        if let Some(format) = formats.into_iter().find(|&format| fits(format, false)) {
            let event = if evidence.actual.get(first) < 0.0 { "underflows" } else { "overflows" };
            return Some(format!(
                "An unshifted exp fits: exp(x) or its sum {event} {format}, first at {at}. Subtract \
                 the running maximum before exp."
            ));
        }
        formats.into_iter().any(|format| fits(format, true)).then(|| {
            format!(
                "One shift for the whole line fits: prefixes far below its maximum underflow, first \
                 at {at}. Shift by the running maximum."
            )
        })
    }

    pub(super) fn line_maximum(&self, line: usize) -> f64 {
        self.steps(line).map(|(_, x, _)| x).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Every violation is a NaN, and in each line they start where an infinity comes in.
    fn undefined_difference(&self) -> Option<String> {
        let evidence = self.evidence;
        let starts_at_infinity = |line| {
            let mut was_infinite = false;
            let mut steps = self.steps(line).map(|(step, x, _)| {
                let is_near_infinity =
                    std::mem::replace(&mut was_infinite, x.is_infinite()) || x.is_infinite();
                (self.lines.position(line, step), is_near_infinity)
            });
            steps
                .find(|&(position, _)| evidence.violations.contains(position))
                .is_none_or(|(_, near)| near)
        };
        let all_nan = evidence.violations.all(|position| evidence.actual.get(position).is_nan());
        (all_nan && self.all_lines(starts_at_infinity)).then(|| {
            format!(
                "NaN first appears at an infinite input, at {}: the kernel likely computes \
                 inf - inf or 0 · inf when it shifts by the maximum.",
                evidence.index(self.suspect)
            )
        })
    }

    fn untouched_input(&self) -> Option<String> {
        let evidence = self.evidence;
        let first = evidence.violations.positions().next()?;
        let is_untouched =
            |position| is_same(evidence.actual.get(position), self.input.get(position));
        let is_telling = (evidence.judged() - first) as u64 >= ENOUGH_TO_TELL;
        (is_telling && (first..evidence.judged()).all(is_untouched)).then(|| {
            format!(
                "An unwritten tail fits: from {} to the end, the output is a copy of the input.",
                evidence.index(first)
            )
        })
    }

    fn unwritten(&self) -> Option<String> {
        self.evidence.unwritten(&self.lines)
    }

    /// Each line is right until its result stops changing.
    fn ignored_tail(&self) -> Option<String> {
        let last_change = |line| {
            let actual = |step| self.evidence.actual.get(self.lines.position(line, step));
            (1..self.lines.len).rfind(|&step| !is_same(actual(step), actual(step - 1))).unwrap_or(0)
        };
        let fits = self.all_lines(|line| {
            let mut running = Running::new(&self.lines);
            let mut live = self.steps(line).take(last_change(line) + 1);
            live.all(|(step, x, actual)| self.is_near(step, running.next(x), actual))
        });
        let step = last_change(self.suspect_line());
        // A sum that has stalled in the storage type stops changing too.
        (fits && !self.accumulates_in_storage_type()).then(|| {
            format!(
                "The last inputs are ignored: the output is right up to index {} of dim {}, and \
                 never changes after it.",
                self.lines.coordinate(step),
                self.lines.dim
            )
        })
    }

    /// After a right start comes noise: a running sum never falls, but this often does.
    fn stale_tail(&self) -> Option<String> {
        let (evidence, lines) = (self.evidence, &self.lines);
        let first = evidence.wrong_tail()?;
        let falls = |&position: &usize| {
            let before = position.wrapping_add_signed(-lines.advance());
            lines.locate(position).1 > 0
                && evidence.actual.get(position) < evidence.actual.get(before)
        };
        let tail = first..evidence.judged();
        (tail.clone().filter(falls).count() * 4 >= tail.len()).then(|| {
            format!(
                "An unwritten tail fits: from {} to the end the output rises and falls like stale \
                 memory, which no running sum does.",
                evidence.index(first)
            )
        })
    }
}
