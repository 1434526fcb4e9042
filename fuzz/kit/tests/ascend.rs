//! The checker and the explorer agree on Ascend kernels: from the builder, as HIVM, and as the vendor compiled them.

use std::collections::{BTreeMap, BTreeSet};

use tileproof::kernel::{FindingKind, Safety};
use tileproof_kit::oracle::order::{KINDS, Said, agreed_faults, deletions};
use tileproof_kit::oracle::{
    Agreement, AscendCase, Hazard, checker_agrees_with_explorer, compiled,
};
use tileproof_kit::properties::module_is_judged_consistently;

fn cases(usual: usize) -> impl Iterator<Item = AscendCase> {
    let asked = std::env::var("PROPTEST_CASES").map_or(0, |cases| cases.parse().unwrap());
    (0..usual.max(asked) as u64).map(|seed| AscendCase::from_bytes(&seed.to_le_bytes()[..3]))
}

/// How many programs had each set of faults. `None` is for those that were too large.
#[derive(Debug, Default)]
struct Tally(BTreeMap<Option<BTreeSet<FindingKind>>, usize>);

impl Tally {
    fn add(&mut self, faults: Option<BTreeSet<FindingKind>>) {
        *self.0.entry(faults).or_default() += 1;
    }

    fn count(&self, is_counted: impl Fn(&BTreeSet<FindingKind>) -> bool) -> usize {
        self.0
            .iter()
            .filter(|(faults, _)| faults.as_ref().is_some_and(&is_counted))
            .map(|(_, count)| count)
            .sum()
    }

    /// Prints it, and returns the shares that were clean and faulty.
    fn shares(&self) -> [f64; 2] {
        let all: usize = self.0.values().sum();
        let counts = [self.count(BTreeSet::is_empty), self.count(|faults| !faults.is_empty())];
        let kinds = KINDS.map(|kind| (kind, self.count(|faults| faults.contains(&kind))));
        println!("{all} programs: {} clean, {} faulty; {kinds:?}", counts[0], counts[1]);
        counts.map(|count| count as f64 / all as f64)
    }

    fn assert_varied(&self) {
        let [clean, faulty] = self.shares();
        assert!(clean > 0.25 && faulty > 0.25 && clean + faulty > 0.95, "{self:?}");
        assert!(
            KINDS.iter().all(|kind| self.count(|faults| faults.contains(kind)) > 0),
            "{self:?}"
        );
    }
}

#[test]
fn they_agree_on_kernels_from_the_builder() {
    let mut tally = Tally::default();
    for case in cases(1500) {
        tally.add(match checker_agrees_with_explorer(&case.built()) {
            Agreement::Safe { hazards, .. } | Agreement::Faulty(hazards) => {
                Some(hazards.into_iter().map(Hazard::kind).collect())
            }
            _ => None,
        });
    }
    tally.assert_varied();
}

#[test]
fn they_agree_on_the_order_of_hivm_kernels() {
    let mut tally = Tally::default();
    for case in cases(1500) {
        let program = compiled::lowered(&case.hivm(), case.blocks(), Vec::new());
        tally.add(
            agreed_faults(&program).unwrap_or_else(|complaint| panic!("{complaint}\n{case:?}")),
        );
    }
    tally.assert_varied();
}

#[test]
fn a_safe_hivm_kernel_gives_the_same_bits_under_every_timing() {
    let verdicts: Vec<_> =
        cases(300).map(|case| module_is_judged_consistently(&(&case).into()).unwrap()).collect();
    assert!(
        4 * verdicts.iter().filter(|&&verdict| verdict == Safety::Safe).count() > verdicts.len()
    );
}

/// Each kernel of at most this many instructions, whole and without each of its syncs.
fn compare_compiled_kernels(most: usize) -> [f64; 2] {
    let mut tally = Tally::default();
    for (file, program) in compiled::corpus() {
        if program.instructions().count() > most {
            continue;
        }
        let Some(faults) =
            agreed_faults(&program).unwrap_or_else(|complaint| panic!("{file}: {complaint}"))
        else {
            println!("{file} needs data, or has too many states");
            continue;
        };
        tally.add(Some(faults));
        for (gone, edited) in deletions(&program) {
            tally.add(
                agreed_faults(&edited)
                    .unwrap_or_else(|complaint| panic!("{file}, less {gone}: {complaint}")),
            );
        }
    }
    tally.shares()
}

#[test]
fn they_agree_on_small_compiled_kernels_without_each_sync() {
    let [clean, faulty] = compare_compiled_kernels(60);
    assert!(clean > 0.02 && faulty > 0.5 && clean + faulty > 0.95);
}

#[test]
#[ignore = "takes minutes"]
fn they_agree_on_all_compiled_kernels_without_each_sync() {
    let [clean, faulty] = compare_compiled_kernels(usize::MAX);
    assert!(clean + faulty > 0.9);
}

#[test]
fn the_comparison_objects_to_a_missed_race_and_to_a_false_one() {
    let (_, program) =
        compiled::corpus().into_iter().find(|(file, _)| file == "cv_exp.default.mlir").unwrap();
    let said = Said::of(&program);
    let is_racy = |edited: &Said| edited.kinds.contains(&FindingKind::Race);
    let racy = deletions(&program).map(|(_, edited)| Said::of(&edited)).find(is_racy).unwrap();
    assert!(said.objection(&racy.kinds).unwrap().contains("does not report"));
    assert!(racy.objection(&said.kinds).unwrap().contains("no timing has"));
}
