//! Holds the checker to an oracle on order alone: races, hangs and the use of flags. That needs no contents,
//! so it serves SPIN, and programs that a front end recorded.

use std::collections::BTreeSet;

use tileproof_check::{Analysis, CheckOptions, Fault, FindingKind, Obstacle, Tracer, analyse};
use tileproof_device::machine::{Poisoned, Witness, reaches};
use tileproof_device::program::{Op, Program};

use super::explorer::{Hazard, explore_order};

/// The faults of order.
pub const KINDS: [FindingKind; 5] = [
    FindingKind::Race,
    FindingKind::Deadlock,
    FindingKind::FlagOverflow,
    FindingKind::FlagReuse,
    FindingKind::FlagLeak,
];

/// What the checker says of a program's order.
#[derive(Clone, Debug)]
pub struct Said {
    /// Warnings are included, and twin stores are races.
    pub kinds: BTreeSet<FindingKind>,
    /// It cannot pair the sets of some flag with its waits, so it may miss things.
    pub is_unranked: bool,
    /// All that it says.
    pub analysis: Analysis,
}

/// It excuses nothing.
struct NoValues;

impl Tracer for NoValues {
    fn poison(&self) -> Option<Vec<Poisoned>> {
        Some(Vec::new())
    }
}

impl Said {
    /// Checks the program.
    pub fn of(program: &Program) -> Self {
        let analysis = analyse(program, &CheckOptions::default(), &NoValues);
        let kind = |fault: &Fault| match fault {
            Fault::TwinStore(_) => FindingKind::Race,
            other => other.kind(),
        };
        let kinds = analysis.faults.iter().chain(&analysis.warnings).map(kind);
        let is_unranked = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Unranked { .. });
        Self {
            kinds: kinds.filter(|kind| KINDS.contains(kind)).collect(),
            is_unranked: analysis.obstacles.iter().any(is_unranked),
            analysis,
        }
    }

    /// Why this does not fit the faults that an oracle reached, if it does not.
    pub fn objection(&self, reached: &BTreeSet<FindingKind>) -> Option<String> {
        if let Some(kind) = self.kinds.difference(reached).next() {
            return Some(format!("the checker reports a {kind} that no timing has"));
        }
        let missed = reached.difference(&self.kinds).next().filter(|_| !self.is_unranked)?;
        Some(format!("some timing has a {missed} that the checker does not report"))
    }
}

/// The faults of order that the checker and the explorer both find. `None` if a core halts, or the program has too
/// many states.
///
/// # Errors
/// If they disagree, or a race cannot be replayed.
pub fn agreed_faults(program: &Program) -> Result<Option<BTreeSet<FindingKind>>, String> {
    let halts =
        program.instructions().any(|(_, instruction)| matches!(instruction.op, Op::Halt(_)));
    let Some(hazards) = (!halts).then(|| explore_order(program)).flatten() else { return Ok(None) };
    let reached = hazards.into_iter().map(Hazard::kind).collect();
    let said = Said::of(program);
    if let Some(objection) = said.objection(&reached) {
        return Err(format!("{objection}\n{:?}", said.analysis));
    }
    for fault in &said.analysis.faults {
        let Fault::Race(race) = fault else { continue };
        let witness = Witness::new(race.later, race.earlier);
        if !reaches(program, &witness) || !reaches(program, &witness.swapped()) {
            return Err(format!("{race:?} is not reached in both orders"));
        }
    }
    Ok(Some(reached))
}

/// The program without each of its synchronising instructions in turn, and what each is without.
pub fn deletions(program: &Program) -> impl Iterator<Item = (String, Program)> {
    let is_sync = |op: &Op| matches!(op, Op::Set(_) | Op::Wait(_) | Op::Drain | Op::Join(_));
    let syncs = program.instructions().filter(move |(_, found)| is_sync(&found.op));
    syncs.map(|(gone, instruction)| {
        let name = format!("{} {gone} of core {}", instruction.op.name(), gone.core);
        (name, program.edited(|at, found| Vec::from_iter((at != gone).then(|| found.clone()))))
    })
}
