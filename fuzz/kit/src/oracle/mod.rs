//! The checker's own oracle: small random programs, an explorer that visits every timing of one,
//! and the property that the two agree. The explorer shares no logic with the checker or the
//! executor. [`promela`] hands the same programs to SPIN.

mod ascend;
mod bytes;
mod case;
pub mod compiled;
mod dice;
mod explorer;
pub mod order;
pub mod promela;
mod runs;

use std::collections::BTreeSet;

use tileproof_device::program::Program;

pub use self::ascend::AscendCase;
pub use self::case::ProgramCase;
use self::explorer::Features;
pub use self::explorer::{Hazard, explore, explore_every_step};
use tileproof::kernel::{CheckOptions, CheckReport, FindingKind, Safety, check};

/// What the explorer and the checker made of a case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agreement {
    /// Neither found a fault.
    Safe {
        /// Whether some accesses clash, and are kept apart by synchronisation.
        needs_sync: bool,
        /// Flag reuse and twin stores, which are only warnings.
        hazards: BTreeSet<Hazard>,
    },
    /// Both found a fault. These are all of the explorer's hazards.
    Faulty(BTreeSet<Hazard>),
    /// The checker gave no verdict, as it may when a flag is used on two pipes of one core, or after a scalar store on Ascend.
    Undecided,
    /// The explorer ran out of steps, and nothing was compared.
    OverBudget,
}

/// Checks a case, explores it, and executes it under several schedules.
///
/// # Panics
/// If any two of them disagree.
pub fn checker_agrees_with_explorer(case: &ProgramCase) -> Agreement {
    let program = case.program();
    let Some(hazards) = explore(program) else { return Agreement::OverBudget };
    let report = check(program, &CheckOptions::default());
    compare(program, &hazards, &report).unwrap_or_else(|complaint| {
        let CheckReport { verdict, findings, warnings, obstacles, .. } = &report;
        let said =
            findings.iter().chain(warnings).map(|f| format!("  {:?}: {}\n", f.kind, f.message));
        let said: String = said.collect();
        panic!(
            "{complaint}\nexplorer: {hazards:?}\nchecker: {verdict:?} {obstacles:?}\n{said}{case:?}"
        )
    })
}

/// What is wrong, as a sentence.
type Complaint = String;

fn demand(holds: bool, complaint: impl FnOnce() -> Complaint) -> Result<(), Complaint> {
    if holds { Ok(()) } else { Err(complaint()) }
}

fn compare(
    program: &Program,
    hazards: &BTreeSet<Hazard>,
    report: &CheckReport,
) -> Result<Agreement, Complaint> {
    let features = Features::of(program);
    let said: Vec<_> = report.findings.iter().chain(&report.warnings).map(|f| f.kind).collect();
    for &kind in &said {
        demand(is_real(kind, hazards, &said), || format!("false alarm: {kind:?}"))?;
    }
    runs::witnesses_replay(program, hazards, &features, report)?;
    runs::deadlock_shows(program, hazards, &features)?;

    // A checker that cannot pair the sets with the waits may miss things, if it says so.
    let is_excused = features.has_two_pipe_flag && !report.obstacles.is_empty();
    let mut binding = hazards.clone();
    if features.has_commuting_aliases && !said.contains(&FindingKind::Overlap) {
        // The bits are right whichever buffer wrote them last, so either answer will do.
        binding.remove(&Hazard::Overlap);
    }
    for &hazard in &binding {
        demand(is_excused || is_reported(hazard, &said), || format!("missed: {hazard:?}"))?;
    }

    let is_twin_store = !said.contains(&FindingKind::Race);
    let is_faulty = binding.iter().any(|hazard| match hazard {
        Hazard::FlagReuse => false,
        Hazard::SameLineRace => !is_twin_store,
        Hazard::MultipliedPoison => said.contains(&FindingKind::Uninitialised),
        _ => true,
    });
    match report.verdict {
        Safety::Undecided if is_excused => Ok(Agreement::Undecided),
        Safety::Undecided if features.has_unpublished_stores && !is_faulty => {
            Ok(Agreement::Undecided)
        }
        Safety::Safe => {
            demand(report.obstacles.is_empty(), || "safe despite an obstacle".to_owned())?;
            demand(!is_faulty && report.findings.is_empty(), || "wrongly safe".to_owned())?;
            runs::outputs_are_settled(program, &features)?;
            let mut options = CheckOptions::default();
            options.strict = true;
            let strict = check(program, &options);
            let must_object = hazards.contains(&Hazard::FlagReuse);
            let may_object = !hazards.is_empty();
            let is_right = if strict.verdict == Safety::Safe { !must_object } else { may_object };
            demand(is_right, || format!("{:?} when strict", strict.verdict))?;
            Ok(Agreement::Safe { needs_sync: features.needs_sync, hazards: hazards.clone() })
        }
        Safety::Faulty => {
            demand(is_faulty && !report.findings.is_empty(), || "wrongly faulty".to_owned())?;
            Ok(Agreement::Faulty(hazards.clone()))
        }
        _ => Err("undecided for no good reason".to_owned()),
    }
}

/// Whether the explorer bears out a finding or a warning, or has no opinion on it.
fn is_real(kind: FindingKind, hazards: &BTreeSet<Hazard>, said: &[FindingKind]) -> bool {
    let has = |hazard| hazards.contains(&hazard);
    let has_no_contents =
        said.contains(&FindingKind::Race) || has(Hazard::Race) || has(Hazard::Deadlock);
    match kind {
        FindingKind::Race => has(Hazard::Race) || has(Hazard::SameLineRace),
        FindingKind::TwinStore => has(Hazard::SameLineRace),
        FindingKind::Deadlock => has(Hazard::Deadlock),
        FindingKind::FlagOverflow => has(Hazard::FlagOverflow),
        FindingKind::FlagReuse => has(Hazard::FlagReuse),
        FindingKind::FlagLeak => has(Hazard::FlagLeak),
        FindingKind::Unwritten => has(Hazard::Unwritten) || has_no_contents,
        FindingKind::Overlap => has(Hazard::Overlap) || has_no_contents,
        FindingKind::Uninitialised => {
            has(Hazard::Uninitialised) || has(Hazard::MultipliedPoison) || has_no_contents
        }
        _ => false,
    }
}

fn is_reported(hazard: Hazard, said: &[FindingKind]) -> bool {
    let says = |kind| said.contains(&kind);
    match hazard {
        Hazard::Race => says(FindingKind::Race),
        Hazard::SameLineRace => says(FindingKind::Race) || says(FindingKind::TwinStore),
        Hazard::Deadlock => says(FindingKind::Deadlock),
        Hazard::FlagOverflow => says(FindingKind::FlagOverflow),
        Hazard::FlagReuse => says(FindingKind::FlagReuse),
        Hazard::FlagLeak => says(FindingKind::FlagLeak),
        // Contents mean nothing after a race that is not a twin store.
        _ if says(FindingKind::Race) => true,
        Hazard::MultipliedPoison => true,
        Hazard::Unwritten => says(FindingKind::Unwritten),
        Hazard::Overlap => says(FindingKind::Overlap),
        Hazard::Uninitialised => says(FindingKind::Uninitialised),
    }
}
