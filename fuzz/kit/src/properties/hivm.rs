//! What holds for any HIVM module, however it was damaged.

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof::hivm::check_launch;
use tileproof::kernel::{CheckOptions, Safety};
use tileproof_hivm::eval::{self, Bound, Kernel, Number, Outcome, ParameterKind, Question};

use super::pages::assert_drawn;

const MODULES: [&str; 5] = [
    include_str!("hivm/running_sum.mlir"),
    include_str!("hivm/matmul_exp.mlir"),
    include_str!("hivm/every_op.mlir"),
    include_str!("hivm/library.mlir"),
    include_str!("hivm/source.mlir"),
];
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
    original: &'static str,
    text: String,
    blocks: usize,
    scalar: i8,
    /// Its last buffer is also its first.
    is_in_place: bool,
}

impl<'a> Arbitrary<'a> for ModuleCase {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let original = *source.choose(&MODULES)?;
        let mut lines: Vec<_> = original.lines().map(str::to_owned).collect();
        let (blocks, scalar) = (source.int_in_range(1..=3)?, source.int_in_range(-1..=5)?);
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
        Ok(Self { original, text: lines.join("\n"), blocks, scalar, is_in_place })
    }
}

impl ModuleCase {
    fn bind<'m>(&self, kernel: &'m Kernel<'m>) -> Option<Bound<'m>> {
        let names = |kind| {
            let all = kernel.parameters.iter().filter(move |parameter| parameter.kind == kind);
            all.map(|parameter| parameter.name.clone())
        };
        let scalar = Number::Int(self.scalar.into());
        let scalars = names(ParameterKind::Scalar).map(|name| (name, scalar)).collect();
        let ends =
            names(ParameterKind::Buffer).next_back().zip(names(ParameterKind::Buffer).next());
        let aliases = ends.filter(|_| self.is_in_place).into_iter().collect();
        let launch =
            eval::Launch { blocks: Some(self.blocks), scalars, aliases, ..Default::default() };
        let mut bound = launch.bind(kernel).ok()?;
        bound.haste = 1000;
        Some(bound)
    }

    /// Whether `equiv` passes, fails or cannot tell against the original does not depend on the order.
    fn assert_symmetric(&self, damaged: &Bound) {
        let module = tileproof_hivm::parse(self.original).unwrap();
        let kernel = Kernel::find(&module, None).unwrap();
        let original = self.bind(&kernel).unwrap();
        let [forth, back] = [[&original, damaged], [damaged, &original]].map(|[first, second]| {
            Some(eval::compare(first, second, Question::Equivalence, 0).ok()?.outcome)
        });
        let verdict = |outcome: &Outcome| (*outcome == Outcome::Agree, outcome.is_failure());
        assert_eq!(forth.as_ref().map(verdict), back.as_ref().map(verdict), "{forth:?} {back:?}");
    }
}

/// Nothing panics, and its page is drawn. A launch that the checker calls safe does not hang or stray
/// when it is run, a module never differs from itself, and `equiv` is symmetric.
/// Returns the verdict, if the text is still a kernel.
pub fn module_is_judged_consistently(case: &ModuleCase) -> Option<Safety> {
    let module = tileproof_hivm::parse(&case.text).ok()?;
    let kernel = Kernel::find(&module, None).ok()?;
    let bound = case.bind(&kernel)?;
    case.assert_symmetric(&bound);
    let report = check_launch(&bound, &CheckOptions::default()).report;
    assert_drawn(&eval::lower(&bound).program, &report);
    let verdict = report.verdict;
    match eval::compare(&bound, &bound, Question::Equivalence, 0)
        .map(|comparison| comparison.outcome)
    {
        Ok(Outcome::Agree | Outcome::AgreeWhereDefined(_)) => {}
        Ok(Outcome::Open(cause)) => {
            assert!(
                verdict != Safety::Safe
                    || ["limit", "only for", "only one way"]
                        .iter()
                        .any(|excuse| cause.contains(excuse)),
                "{cause}"
            );
        }
        other => panic!("{other:?}"),
    }
    Some(verdict)
}
