//! The text report, and the wording that the HTML page shares with it.

use std::fmt;

use tileproof_tensor::{Format, Shape};

use super::{Bucket, Doubt, GradeOutcome, JudgedElement, Report, Verdict};

const WIDTH: usize = 100;
const WORST_SHOWN: usize = 5;

/// `1,048,576`.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `1, 2 and 5`.
pub fn listed(items: &[impl ToString]) -> String {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `group 2`, or `groups 0, 1 and 4 to 9`. A long list is cut short.
pub fn named_groups(groups: &[usize]) -> String {
    const RUNS_SHOWN: usize = 12;
    let mut runs = groups.chunk_by(|a, b| a + 1 == *b);
    let mut parts = Vec::new();
    for run in runs.by_ref().take(RUNS_SHOWN) {
        match run {
            [first, _, _, .., last] => parts.push(format!("{first} to {last}")),
            _ => parts.extend(run.iter().map(ToString::to_string)),
        }
    }
    let more = runs.flatten().count();
    parts.extend((more > 0).then(|| format!("{more} more")));
    format!("{} {}", if groups.len() == 1 { "group" } else { "groups" }, listed(&parts))
}

/// At most `letters` characters, the last of which says so if any are dropped.
pub fn shortened(text: &str, letters: usize) -> String {
    match text.chars().nth(letters) {
        None => text.to_owned(),
        Some(_) => text.chars().take(letters - 1).chain(['…']).collect(),
    }
}

/// A value with enough digits to tell it from its neighbours in `format`.
pub fn decimal(value: f64, format: Format) -> String {
    let digits = match format {
        Format::BF16 => 4,
        Format::F16 => 5,
        Format::F32 => 9,
        _ => 17,
    };
    significant(value, digits)
}

/// A measurement, to three digits.
pub fn brief(value: f64) -> String {
    significant(value, 3)
}

fn significant(value: f64, digits: usize) -> String {
    if value.is_nan() {
        return "nan".to_owned();
    }
    let rounded = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let is_plain = rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs());
    if is_plain { format!("{rounded}") } else { format!("{rounded:e}") }
}

pub fn steps(ulp: f64) -> String {
    if ulp < 1e12 { count(ulp as u64) } else { brief(ulp) }
}

fn passes(passed: bool) -> &'static str {
    if passed { "passes" } else { "fails" }
}

impl Report {
    pub(super) fn format(&self) -> Format {
        self.dtype.format().unwrap_or(Format::F64)
    }

    pub(super) fn subject(&self) -> String {
        let part = self.form.or(self.output).map(|part| format!(" ({part})")).unwrap_or_default();
        format!("{}{part}, {} {}", self.operator, self.dtype, Shape(&self.shape))
    }

    /// What an element must meet, as a noun phrase.
    fn demand(&self) -> String {
        match (self.required, self.ulp_limit) {
            (Some(grade), _) => format!("the `{grade}` bound"),
            (None, Some(limit)) => format!("the limit of {limit} ULP"),
            (None, None) => "the kernel's own bound".to_owned(),
        }
    }

    /// The verdict and its reason, in a sentence or two.
    #[doc(hidden)]
    pub fn summary(&self) -> String {
        let judged = count(self.judged);
        let demand = self.demand();
        let yardstick = self.yardstick;
        match self.verdict {
            _ if self.judged + self.unjudged == 0 => "The output is empty.".to_owned(),
            _ if self.judged == 0 => "No row belongs to a group, so nothing was judged.".to_owned(),
            Verdict::Pass if self.max_ulp == 0.0 => {
                format!("Every element ({judged}) is correctly rounded.")
            }
            Verdict::Pass => match self.tolerance {
                None => format!("Every element ({judged}) is within {demand}."),
                Some(share) => format!(
                    "Every element ({judged}) is within {demand}, and within {}% of {yardstick}.",
                    brief(100.0 * share)
                ),
            },
            Verdict::Fail => {
                let verb = if self.violations == 1 { "is" } else { "are" };
                format!("{} of {judged} elements {verb} outside {demand}.", count(self.violations))
            }
            Verdict::Undecided if self.is_trivial() => format!(
                "No element is outside {demand}, but on this data {} is inside it too, and the \
                 output is no better. Audit data on which the two differ more, such as values of \
                 about 1, or run a campaign.",
                self.trivial_output
            ),
            Verdict::Undecided if self.required.is_none() => format!(
                "No element is outside {demand}, but that bound exceeds 1% of max(1, |y|) for some \
                 of them, so it shows little. The kernel's sums are too long for their type."
            ),
            Verdict::Undecided => format!(
                "No element is outside {demand}, but in {} that bound exceeds 1% of {yardstick} \
                 for some of them, so it would let a wrong kernel through. {}",
                self.compute,
                self.step_past_wide_bound()
            ),
        }
    }

    /// No tolerance would pass such an output, so this is what to say even if its bound is too wide.
    fn is_trivial(&self) -> bool {
        let is_required = |outcome: &&GradeOutcome| Some(outcome.grade) == self.required;
        self.doubt == Some(Doubt::Trivial)
            || self.grades.iter().filter(is_required).any(|outcome| outcome.trivial)
    }

    fn step_past_wide_bound(&self) -> String {
        match self.sufficient_tolerance {
            Some(share) => format!(
                "Its errors are under {}% of {}. If your use can bear that, \
                 `--tolerance {share}` passes it.",
                brief(100.0 * share),
                self.yardstick
            ),
            None => "Its errors are too large to vouch for: compute in a wider type, or audit a \
                     shorter or milder input."
                .to_owned(),
        }
    }

    /// Labelled figures for the head of a report.
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let outcomes: Vec<_> = self.grades.iter().map(GradeOutcome::describe).collect();
        let largest =
            format!("{} ULP; {} absolute", steps(self.max_ulp), brief(self.max_abs_error));
        if self.judged == 0 {
            return vec![("grade", self.grade.to_string())];
        }
        let mut facts = vec![
            ("grade", format!("{} ({})", self.grade, outcomes.join("; "))),
            ("largest error", largest),
        ];
        if let (Some(first), Some(last)) = (&self.first_violation, &self.last_violation) {
            let [expected, actual] =
                [first.expected, first.actual].map(|v| decimal(v, self.format()));
            let index = Shape(&first.index);
            facts.push(("first violation", format!("{index}: expected {expected}, got {actual}")));
            if last.index != first.index {
                facts.push(("last violation", Shape(&last.index).to_string()));
            }
        }
        if !self.failing_groups.is_empty() {
            facts.push(("violations in", named_groups(&self.failing_groups)));
        }
        facts
    }

    /// The diagnosis, or a word that there is none.
    pub(super) fn explanations(&self) -> Vec<String> {
        if self.verdict == Verdict::Fail && self.diagnosis.is_empty() {
            return vec!["None of the usual explanations fits.".to_owned()];
        }
        self.diagnosis.clone()
    }

    /// Each of the other checks: its name, its outcome and its figures.
    pub(super) fn other_checks(&self) -> [[String; 3]; 4] {
        let measures = &self.measures;
        let [diff1, diff2, diff3, mere, mare] =
            [measures.diff1, measures.diff2, measures.diff3, measures.mere, measures.mare]
                .map(brief);
        let blind =
            if measures.cambricon_skips_finite { "; compares only inf and NaN here" } else { "" };
        let share = brief(100.0 * measures.over_a_thousandth);
        [
            (
                "Cambricon",
                passes(measures.cambricon_passes),
                format!("diff1 {diff1}, diff2 {diff2}, diff3 {diff3}{blind}"),
            ),
            (
                "Ascend",
                measures.ascend_passes.map_or("no limit", passes),
                format!("MERE {mere}, MARE {mare}"),
            ),
            (
                "double thousandth",
                passes(measures.double_thousandth_passes),
                format!("{share}% of elements are off by more than 0.1%"),
            ),
            ("allclose", passes(measures.allclose), "rtol 1e-5, atol 1e-8".to_owned()),
        ]
        .map(|(name, outcome, figures)| [name.to_owned(), outcome.to_owned(), figures])
    }
}

impl GradeOutcome {
    fn describe(&self) -> String {
        match self.violations {
            0 if self.too_wide => format!("{}: bound too wide", self.grade),
            0 if self.trivial => format!("{}: a trivial output meets it", self.grade),
            0 => format!("{}: met", self.grade),
            violations => format!("{}: {} outside", self.grade, count(violations)),
        }
    }
}

impl JudgedElement {
    pub(super) const HEADINGS: [&'static str; 8] =
        ["index", "expected", "bits", "actual", "bits", "ULP", "bound", "error/bound"];

    pub(super) fn cells(&self, format: Format) -> [String; 8] {
        [
            Shape(&self.index).to_string(),
            decimal(self.expected, format),
            self.expected_bits.clone(),
            decimal(self.actual, format),
            self.actual_bits.clone(),
            steps(self.ulp),
            brief(self.bound),
            brief(self.load),
        ]
    }
}

impl Bucket {
    pub(super) fn label(&self) -> String {
        match (self.from_ulp, self.to_ulp) {
            (f64::INFINITY, _) => "inf or NaN".to_owned(),
            (from, to) if from == to => steps(to),
            (from, to) if to > 1e12 => format!("over {}", steps(from - 1.0)),
            (from, to) => format!("{}-{}", steps(from), steps(to)),
        }
    }

    /// The bar's length, from 0 to 1. The scale is logarithmic, so that one element shows.
    pub(super) fn bar(&self, judged: u64) -> f64 {
        libm::log1p(self.count as f64) / libm::log1p(judged.max(1) as f64)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.verdict.name().to_uppercase(), self.subject())?;
        wrapped(f, "", &self.summary())?;
        writeln!(f)?;
        table(f, self.facts().into_iter().map(|(label, fact)| [label.to_owned(), fact]))?;
        list(f, "Warnings", &self.warnings)?;
        list(f, "Diagnosis", &self.explanations())?;
        if f.alternate() {
            let passing = self.other_checks().into_iter().filter(|check| check[1] == passes(true));
            let names: Vec<_> = passing.map(|[name, ..]| name).collect();
            if self.verdict == Verdict::Fail && !names.is_empty() {
                writeln!(f, "\nChecks that accept this output: {}", names.join(", "))?;
            }
            return Ok(());
        }
        if !self.worst_elements.is_empty() {
            writeln!(f, "\nWorst elements")?;
            let rows = self.worst_elements.iter().take(WORST_SHOWN).map(|e| e.cells(self.format()));
            table(f, [JudgedElement::HEADINGS.map(str::to_owned)].into_iter().chain(rows))?;
            writeln!(f, "\nElements by ULP from the correctly rounded result (log scale)")?;
            let row = |bucket: &Bucket| {
                let bar = "#".repeat((40.0 * bucket.bar(self.judged)).ceil() as usize);
                [bucket.label(), count(bucket.count), bar]
            };
            table(f, self.histogram.iter().filter(|bucket| bucket.count > 0).map(row))?;
        }
        writeln!(f, "\nOther checks, for information")?;
        table(f, self.other_checks().into_iter())?;
        list(f, "Assumptions", &self.assumptions)?;
        self.other_outputs.iter().try_for_each(|other| write!(f, "\nThe other output\n\n{other:#}"))
    }
}

/// A heading and its bullets, or nothing if there are none.
pub fn list(f: &mut fmt::Formatter<'_>, heading: &str, items: &[String]) -> fmt::Result {
    if !items.is_empty() {
        writeln!(f, "\n{heading}")?;
    }
    items.iter().try_for_each(|item| wrapped(f, "  - ", item))
}

/// Wraps between words, but never inside backticks, so that a flag can be copied whole.
pub fn wrapped(f: &mut fmt::Formatter<'_>, bullet: &str, text: &str) -> fmt::Result {
    let mut is_quoted = false;
    let words = text.split(|c| {
        is_quoted ^= c == '`';
        c == ' ' && !is_quoted
    });
    let mut line = bullet.to_owned();
    let mut gap = "";
    for word in words {
        if !gap.is_empty() && line.chars().count() + word.chars().count() >= WIDTH {
            writeln!(f, "{line}")?;
            line = " ".repeat(bullet.len());
            gap = "";
        }
        line = line + gap + word;
        gap = " ";
    }
    writeln!(f, "{line}")
}

/// Rows in aligned columns.
pub fn table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = rows.collect();
    let widths: [usize; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, w)| format!("{cell:w$}")).collect();
        writeln!(f, "  {}", cells.join("  ").trim_end())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_and_distinct() {
        assert_eq!([0, 999, 1000, 9_388_608].map(count), ["0", "999", "1,000", "9,388,608"]);
        assert_eq!(
            [0.0, 0.29, 8.812e-5, f64::INFINITY].map(brief),
            ["0", "0.29", "8.81e-5", "inf"]
        );
        let one = 1.0_f32;
        assert_eq!(decimal(one.next_up().into(), Format::F32), "1.00000012");
        assert_eq!(decimal(f64::MAX, Format::F64), "1.7976931348623157e308");
    }
}
