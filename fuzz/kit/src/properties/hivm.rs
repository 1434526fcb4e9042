//! What holds for any HIVM module, however it was damaged.

use std::collections::BTreeSet;
use std::sync::Arc;

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof::hivm::{Examined, describe, examine_by_blocks, examine_together};
use tileproof::kernel::{CheckOptions, CheckReport, FindingKind, Safety, Schedule, time};
use tileproof_device::program::{Halt, Obstacle};
use tileproof_device::session::{Limits, Stopped};
use tileproof_hivm::eval::{
    self, Bound, Failure, Gap, Kernel, Number, Outcome, ParameterKind, Question,
};
use tileproof_report::{Scope, Words};

use super::assert_same_bits;
use super::pages::assert_drawn;
use crate::oracle::AscendCase;

const MODULES: [&str; 5] = [
    include_str!("hivm/running_sum.mlir"),
    include_str!("hivm/matmul_exp.mlir"),
    include_str!("hivm/every_op.mlir"),
    include_str!("hivm/library.mlir"),
    include_str!("hivm/source.mlir"),
];
const VIEWED_BYTES: usize = 8192;
const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "16",
    "32",
    "-1",
    "256",
    "196608",
    "2147483647",
    "9223372036854775807",
];

/// One of our own modules with some numbers changed and some lines lost or repeated, and a launch.
#[derive(Clone, Debug)]
pub struct ModuleCase {
    original: String,
    text: String,
    blocks: usize,
    scalar: i8,
    /// Its last buffer is also its first.
    is_in_place: bool,
    allowed: Option<FindingKind>,
    /// Its last buffer is given as a host gives it: whole, and with the argument this many bytes into it.
    view: Option<usize>,
}

impl<'a> Arbitrary<'a> for ModuleCase {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let original = *source.choose(&MODULES)?;
        let mut lines: Vec<_> = original.lines().map(str::to_owned).collect();
        let blocks = source.int_in_range(1..=3)?;
        let scalar = source.int_in_range(-1..=5)?;
        for _ in 0..source.int_in_range(0..=3)? {
            let at = source.choose_index(lines.len())?;
            let line = &mut lines[at];
            let is_start =
                |&(at, _): &(usize, &str)| at > 0 && b" [<xD".contains(&line.as_bytes()[at - 1]);
            let starts: Vec<_> = line
                .match_indices(|c: char| c.is_ascii_digit())
                .filter(is_start)
                .map(|(at, _)| at)
                .collect();
            match source.int_in_range(0..=5)? {
                0 => line.clear(),
                1 => *line = format!("{line}\n{line}"),
                _ if starts.is_empty() => {}
                _ => {
                    let start = *source.choose(&starts)?;
                    let digits = line[start..].bytes().take_while(u8::is_ascii_digit).count();
                    line.replace_range(start..start + digits, source.choose(&NUMBERS)?);
                }
            }
        }
        let is_in_place = source.int_in_range(0..=7)? == 7;
        let allowed =
            FindingKind::ALL.get(source.int_in_range(0..=2 * FindingKind::ALL.len())?).copied();
        let blocks = if source.int_in_range(0..=7)? == 7 { 7 * blocks } else { blocks };
        let is_view = source.int_in_range(0..=7)? == 7;
        let view = is_view.then(|| source.int_in_range(0..=VIEWED_BYTES + 1)).transpose()?;
        Ok(Self {
            view,
            allowed,
            original: original.to_owned(),
            text: lines.join("\n"),
            blocks,
            scalar,
            is_in_place,
        })
    }
}

impl From<&AscendCase> for ModuleCase {
    fn from(case: &AscendCase) -> Self {
        Self {
            original: case.hivm(),
            text: case.hivm(),
            blocks: case.blocks(),
            scalar: 0,
            is_in_place: false,
            allowed: None,
            view: None,
        }
    }
}

impl ModuleCase {
    fn bind<'m>(&self, kernel: &'m Kernel<'m>, seed: Option<u64>) -> Option<Bound<'m>> {
        let names = |kind| {
            let all = kernel.parameters.iter().filter(move |parameter| parameter.kind == kind);
            all.map(|parameter| parameter.name.clone())
        };
        let scalar = Number::Int(self.scalar.into());
        let scalars = names(ParameterKind::Scalar).map(|name| (name, scalar)).collect();
        let ends =
            names(ParameterKind::Buffer).next_back().zip(names(ParameterKind::Buffer).next());
        let aliases = ends.filter(|_| self.is_in_place).into_iter().collect();
        let mut host = eval::Host::default();
        if let Some((name, offset)) = names(ParameterKind::Buffer).next_back().zip(self.view) {
            host.raw.push((name.clone(), Arc::new(vec![1_i8; VIEWED_BYTES].into())));
            host.offsets.push((name, offset));
        }
        let launch = eval::Launch {
            host,
            blocks: Some(self.blocks),
            scalars,
            aliases,
            seed,
            ..Default::default()
        };
        let mut bound = launch.bind(kernel).ok()?;
        bound.limits = Limits::small();
        Some(bound)
    }

    /// A check of one block at a time finds what a check of all together does. If it says that they are apart,
    /// they give the same bits on threads.
    fn assert_alike_by_blocks(&self, bound: &Bound) {
        let mut options = CheckOptions::default();
        options.allow = self.allowed.into_iter().collect();
        let together = reported(bound, examine_together(bound, &options));
        let examined = examine_by_blocks(bound, &options);
        let usage = examined.usage_if_apart.clone();
        let alone = reported(bound, examined);
        if [&together, &alone]
            .iter()
            .any(|report| report.obstacles.iter().any(|why| why.contains("limit")))
        {
            return;
        }
        assert_eq!(alone.verdict, together.verdict, "{alone}\n{together}");
        if alone.verdict == Safety::Faulty {
            return;
        }
        let told = |report: &CheckReport| {
            let warnings: BTreeSet<_> =
                report.warnings.iter().map(|warning| warning.kind).collect();
            (warnings, report.instructions, report.peak_bytes.clone(), report.assumptions.clone())
        };
        assert_eq!(told(&alone), told(&together));
        if let Some(usage) = usage.filter(|_| alone.verdict == Safety::Safe) {
            let seeded = self.bind(bound.kernel(), Some(1)).unwrap();
            let buffers = buffers_of(bound.kernel());
            let apart = eval::run_apart(&seeded, &buffers, &usage).buffers;
            let in_order = eval::run(&seeded, &buffers, Schedule::InOrder).buffers;
            assert_eq!(apart.as_ref().err(), in_order.as_ref().err());
            let pairs = apart.iter().flatten().zip(in_order.iter().flatten());
            pairs.for_each(|(a, b)| assert_same_bits(a, b, "on threads"));
        }
    }

    /// On seeded data, several timings give the bits that program order does.
    fn assert_settled(&self, kernel: &Kernel) {
        let bound = self.bind(kernel, Some(1)).unwrap();
        let buffers = buffers_of(kernel);
        let Ok(in_order) = eval::run(&bound, &buffers, Schedule::InOrder).buffers else { return };
        for seed in 0..3 {
            match eval::run(&bound, &buffers, Schedule::Seed(seed)).buffers {
                Ok(timed) => {
                    timed.iter().zip(&in_order).for_each(|(a, b)| assert_same_bits(a, b, "a seed"))
                }
                Err(stopped) => assert!(is_limit(&stopped), "{stopped:?}"),
            }
        }
    }

    /// Whether `equiv` passes, fails or cannot tell against the original does not depend on the order.
    fn assert_symmetric(&self, damaged: &Bound) {
        let module = tileproof_hivm::parse(&self.original).unwrap();
        let kernel = Kernel::find(&module, None).unwrap();
        let original = self.bind(&kernel, None).unwrap();
        let [forth, back] = [[&original, damaged], [damaged, &original]].map(|[first, second]| {
            Some(eval::compare(first, second, Question::Equivalence, 0).ok()?.outcome)
        });
        let verdict = |outcome: &Outcome| (*outcome == Outcome::Agree, outcome.is_failure());
        assert_eq!(forth.as_ref().map(verdict), back.as_ref().map(verdict), "{forth:?} {back:?}");
    }
}

/// Nothing panics, and its page is drawn. A launch that the checker calls safe has a modelled time, and
/// gives the same bits under every timing. A module never differs from itself, and `equiv` is symmetric.
/// Returns the verdict, if the text is still a kernel.
pub fn module_is_judged_consistently(case: &ModuleCase) -> Option<Safety> {
    let module = tileproof_hivm::parse(&case.text).ok()?;
    let kernel = Kernel::find(&module, None).ok()?;
    let bound = case.bind(&kernel, None)?;
    case.assert_symmetric(&bound);
    let report = reported(&bound, examine_together(&bound, &CheckOptions::default()));
    if !kernel.waits_for_other_blocks {
        case.assert_alike_by_blocks(&bound);
    }
    let is_safe = report.verdict == Safety::Safe;
    match eval::compare(&bound, &bound, Question::Equivalence, 0).map(|found| found.outcome) {
        Ok(Outcome::Agree | Outcome::AgreeWhereDefined(_) | Outcome::Open(Gap::OneWay(..))) => {}
        Ok(Outcome::Open(Gap::Stops(_, Failure::Stopped(stopped)))) if is_limit(&stopped) => {}
        Ok(Outcome::Open(gap)) => assert!(!is_safe, "{gap:?}"),
        other => panic!("{other:?}"),
    }
    if is_safe {
        let program = eval::lower(&bound).program;
        assert!(time(&program).is_ok(), "{:?}", time(&program));
        case.assert_settled(&kernel);
    }
    Some(report.verdict)
}

fn buffers_of(kernel: &Kernel) -> Vec<usize> {
    (0..kernel.parameters.len())
        .filter(|&position| kernel.parameters[position].kind == ParameterKind::Buffer)
        .collect()
}

/// Its page must be drawn too.
fn reported(bound: &Bound, Examined { program, analysis, .. }: Examined) -> CheckReport {
    let scope = Scope { launches: 1, data: tileproof_report::Data::Any };
    let report = describe(bound, &program, analysis).into_report(scope, Words::default());
    assert_drawn(&program, &report);
    report
}

fn is_limit(stopped: &Stopped) -> bool {
    matches!(stopped.halt, Halt::Obstacle(Obstacle::Limit(_)))
}
