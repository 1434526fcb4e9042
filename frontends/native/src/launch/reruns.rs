//! Runs a launch again with other fillings, to find what depends on bytes with no meaning.

use tileproof_device::machine::Racing;
use tileproof_device::program::{Cause, Limit, Site};
use tileproof_device::session::{Limits, Session};

use super::changes::{Changes, Difference};
use super::filling::{Filling, PATTERNS, Pattern};
use super::{Runs, Shared, Suspicion};
use crate::notice::Spoilt;
use crate::wire::Command;

/// What the scalar code of a launch with more elements or instructions loads is tested with only one pattern.
const BRIEF_ELEMENTS: u64 = 1 << 25;
const BRIEF_INSTRUCTIONS: u64 = 100_000;

/// How a launch goes with another filling.
enum Again {
    Ended(Vec<Difference>),
    Steered(fn(Spoilt) -> Suspicion),
}

impl Runs<'_> {
    /// Finds what a launch that has ended changes, and which of that depends on the filling.
    pub(super) fn follow(
        &mut self,
        session: &mut Session,
        shared: &Shared,
        changes: &mut Changes,
    ) -> Result<Option<Suspicion>, Limit> {
        *changes = Changes::of(session, &shared.addresses)?;
        let spoilt = |(cause, sites): &(Cause, Vec<Site>)| Spoilt {
            cause: cause.clone(),
            loads: sites.iter().map(|&site| session.layout.place(site)).collect(),
            store: None,
        };
        let loaded: Vec<_> = shared.filled.iter().map(spoilt).collect();
        let Limits { elements, instructions, .. } = session.limits;
        let is_brief = elements.spent <= BRIEF_ELEMENTS && instructions.spent <= BRIEF_INSTRUCTIONS;
        for (nth, pattern) in PATTERNS.into_iter().enumerate() {
            let tests_loads = !loaded.is_empty() && (is_brief || nth == 0);
            if !tests_loads && !changes.has_unconfirmed() {
                break;
            }
            if let Some(steered) = self.try_pattern(pattern, &loaded, session, changes)? {
                changes.confirm_all();
                return Ok(Some(steered));
            }
        }
        let unconfirmed = changes.first_unconfirmed(&shared.addresses);
        Ok(unconfirmed.map(|(buffer, why)| Suspicion::Unconfirmed(buffer, why)))
    }

    /// `loaded` has what scalar code has loaded with no meaning. The result is there if that steers the launch.
    fn try_pattern(
        &mut self,
        pattern: Pattern,
        loaded: &[Spoilt],
        first: &Session,
        changes: &mut Changes,
    ) -> Result<Option<Suspicion>, Limit> {
        let together = self.run_again(Filling { pattern, only: None }, first, changes)?;
        if let Again::Ended(differences) = &together {
            changes.confirm(differences);
            if changes.explains(differences) {
                return Ok(None);
            }
        }
        // What is merely not known must not be called a fault.
        let unknown = loaded.iter().find(|suspect| !suspect.is_fault());
        let Some(any) = unknown.or(loaded.first()) else { return Ok(None) };
        // Each cause is tried alone, so that the right one is blamed.
        let mut outcomes = Vec::new();
        for suspect in loaded.iter().filter(|_| loaded.len() > 1) {
            let filling = Filling { pattern, only: Some(suspect.cause.clone()) };
            outcomes.push((self.run_again(filling, first, changes)?, suspect));
        }
        for (outcome, suspect) in outcomes.into_iter().chain([(together, any)]) {
            match outcome {
                Again::Ended(differences) => changes.spoil(differences, suspect),
                Again::Steered(suspicion) => return Ok(Some(suspicion(suspect.clone()))),
            }
        }
        Ok(None)
    }

    /// Whether it is sure that what these reads get reaches neither scalar code nor the device's memory.
    pub(super) fn discards(&mut self, reads: Racing) -> bool {
        self.process.send(Command::Restart, 0, &[]);
        let zeros = Filling { pattern: Pattern::Repeated(0), only: None };
        let (mut session, shared) = self.run(Some(zeros), reads);
        // Any other cause may hide that of a race.
        session.stopped().is_none()
            && shared.filled.is_empty()
            && Changes::of(&mut session, &shared.addresses).is_ok_and(|changes| changes.are_known())
    }

    fn run_again(
        &mut self,
        filling: Filling,
        first: &Session,
        changes: &Changes,
    ) -> Result<Again, Limit> {
        self.process.send(Command::Restart, 0, &[]);
        let (mut session, shared) = self.run(Some(filling), Racing::default());
        let has_more_flaws = session.flaws().count() > first.flaws().count();
        Ok(match session.stopped() {
            Some(stopped) if !stopped.halt.is_fault() => Again::Steered(Suspicion::MeetsObstacle),
            None if !has_more_flaws => {
                Again::Ended(changes.differences(&mut session, &shared.addresses)?)
            }
            _ => Again::Steered(Suspicion::GoesWrong),
        })
    }
}
