//! Why a scan failed: the order of the hypotheses, and those about misplaced results.

use tileproof_bounds::ScanOrder;
use tileproof_report::Grade;
use tileproof_tensor::{Lines, Scan, Tensor};

use super::Evidence;
use super::common::ENOUGH_TO_TELL;
use super::model::{Running, Trial};
use super::period::Axis;
use crate::interval::is_same;

pub fn explain<'a>(evidence: &'a Evidence, input: &'a Tensor, lines: Lines) -> Vec<String> {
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
    let telling = [ScanOrder::Serial, ScanOrder::Tree]
        .map(trial)
        .into_iter()
        .find(Trial::rules_out_right_scan);
    let fault = |tests: &[Test<'a>]| telling.and_then(|t| tests.iter().find_map(|test| test(&t)));
    let tree = trial(ScanOrder::Tree);

    // The more a hypothesis predicts, the earlier it comes: the later ones fit much besides.
    if let Some(found) = tree.finite_start() {
        return vec![found];
    }
    // In a line of one element, an exp that underflows gives the exclusive scan too.
    let unambiguous = telling.filter(|trial| lines.len > 1 || trial.out_of_range().is_none());
    let others = unambiguous.map_or(Vec::new(), |trial| trial.other_scans());
    if !others.is_empty() {
        return others;
    }
    let specific = fault(&[Trial::shifted, Trial::out_of_range, Trial::undefined_difference])
        .or_else(|| tree.lost_nan())
        .or_else(|| tree.truncation())
        .or_else(|| (!evidence.breaks(Grade::Tree)).then(|| ONLY_STRICTER.to_owned()));
    if let Some(found) = specific {
        return vec![found];
    }
    if let Some(found) = tree.serial_accumulation() {
        return [found].into_iter().chain(tree.serial_grade()).collect();
    }
    let misplaced = fault(&[
        Trial::untouched_input,
        Trial::misused_maximum,
        Trial::restarts,
        Trial::ignored_tail,
    ]);
    let vaguer = misplaced
        .or_else(|| tree.periodic_violations(fault(&[Trial::unwritten])))
        .or_else(|| evidence.narrower_type(input))
        .or_else(|| tree.rounded_intermediates())
        .or_else(|| evidence.common_factor())
        .or_else(|| fault(&[Trial::wrong_carry]))
        .or_else(|| tree.stale_tail())
        .or_else(|| tree.tree_accumulation())
        .or_else(|| tree.jump())
        .or_else(|| tree.swapped());
    match vaguer {
        // A sound kernel whose sum has stalled can fit these too.
        Some(found) if evidence.report.grade == Grade::Serial => {
            vec![found, ALSO_SERIAL.to_owned()]
        }
        found => found.or_else(|| tree.serial_grade()).into_iter().collect(),
    }
}

type Test<'a> = fn(&Trial<'a>) -> Option<String>;

const ALSO_SERIAL: &str = "The output is also within the bound of a sound kernel with a long serial \
    carry, so this may be a matter of accuracy, not logic. `--require serial` accepts it.";
const ONLY_STRICTER: &str = "The output is within the `tree` bound, which is absolute near zero. \
    It misses only the stricter demand.";

impl Trial<'_> {
    /// The output is a correct scan, but not the one asked for.
    fn other_scans(&self) -> Vec<String> {
        let own = self.lines;
        let shape = self.input.shape();
        let flags = [(false, false), (true, false), (false, true), (true, true)];
        let fit = |shape: &[usize], dim: usize| {
            flags.into_iter().find_map(|(flip_direction, flip_inclusion)| {
                let scan = Scan::along(dim as isize)
                    .reverse(own.reverse ^ flip_direction)
                    .exclusive(own.exclusive ^ flip_inclusion);
                Lines::new(shape, scan)
                    .ok()
                    .filter(|&lines| lines != own && Self { lines, ..*self }.fits())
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
        if self.lines.len <= ENOUGH_TO_TELL as usize {
            return None;
        }
        let fits = |is_late: bool| {
            self.all_lines(|line| {
                let mut running = Running::new(&self.lines);
                let mut before = None;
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

    fn untouched_input(&self) -> Option<String> {
        let evidence = self.evidence;
        let is_untouched =
            |position| is_same(evidence.actual.get(position), self.input.get(position));
        // A restart at a line's last element leaves one copy of the input too.
        let (line, step) = self.lines.locate(self.suspect);
        let is_long =
            step + 1 < self.lines.len && is_untouched(self.lines.position(line, step + 1));
        let is_telling = is_long && evidence.report.violations >= ENOUGH_TO_TELL;
        is_telling.then(|| evidence.tail(&self.lines, is_untouched, "a copy of the input"))?
    }

    fn swapped(&self) -> Option<String> {
        let is_scan_of_output = |line| {
            let mut running = Running::new(&self.lines);
            self.steps(line).all(|(step, x, actual)| self.is_near(step, running.next(actual), x))
        };
        (self.lines.len > ENOUGH_TO_TELL as usize && self.all_lines(is_scan_of_output))
            .then(|| "The two tensors are swapped: the input is the scan of the output.".to_owned())
    }

    fn unwritten(&self) -> Option<String> {
        self.evidence.unwritten(&self.lines)
    }

    /// Adds the period of the violations, if they have one, to what is `known` of them.
    fn periodic_violations(&self, known: Option<String>) -> Option<String> {
        let shape = self.input.shape();
        let along = |dim: usize| {
            let stride: usize = shape[dim + 1..].iter().product();
            (format!("the index along dim {dim}"), move |position| position / stride % shape[dim])
        };
        let others = (0..shape.len()).filter(|&dim| dim != self.lines.dim);
        let dims: Vec<_> =
            [self.lines.dim].into_iter().chain(others).take(shape.len()).map(along).collect();
        let axes: Vec<Axis> = dims.iter().map(|(name, at)| (name.as_str(), at as _)).collect();
        // Rounding errors alone can have a period, where the data or a sound tree has one.
        let is_gross = self.evidence.report.max_ulp > 8.0 && self.evidence.breaks(Grade::Serial);
        let period = is_gross.then(|| self.evidence.periodic(&axes)).flatten();
        known.into_iter().chain(period).reduce(|known, period| format!("{known} {period}"))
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
        let format = self.evidence.format;
        let stall = format!(" A carry that is kept in {format} can stall in the same way.");
        fits.then(|| {
            format!(
                "The last inputs are ignored: the output is right up to index {} of dim {}, and \
                 never changes after it.{}",
                self.lines.coordinate(step),
                self.lines.dim,
                if self.evidence.is_16_bit() { &stall } else { "" }
            )
        })
    }

    /// After a right start comes noise: a running sum never falls, but this often does.
    fn stale_tail(&self) -> Option<String> {
        let evidence = self.evidence;
        let lines = &self.lines;
        let first = evidence.wrong_tails(lines)?;
        let falls = |&position: &usize| {
            let before = || evidence.actual.get(position.wrapping_add_signed(-lines.advance()));
            lines.locate(position).1 > 0 && evidence.actual.get(position) < before()
        };
        let falls = evidence.violations.positions().filter(falls).count() as u64;
        (falls * 4 >= evidence.report.violations).then(|| {
            format!(
                "An unwritten tail fits: from {} on, each failing line rises and falls like stale \
                 memory, which no running sum does.",
                evidence.index(first)
            )
        })
    }
}
