//! Findings and obstacles that are no part of a launch's program: those of the host's code, and of values.

use tileproof_check::{CheckOptions, FindingKind, Obstacle};
use tileproof_device::program::{Halt, Place};
use tileproof_native::{Notice, Spoilt, Suspicion};
use tileproof_report::{Checked, Finding, Words};

/// A host's loop may repeat a finding any number of times.
const MOST: usize = 64;

type Deeds = Vec<(Place, String)>;

fn deed(place: Option<&Place>, deed: &str) -> Deeds {
    place.iter().map(|&place| (place.clone(), deed.to_owned())).collect()
}

fn loads(why: &Spoilt) -> Deeds {
    why.loads.iter().flat_map(|load| deed(Some(load), "loads such contents")).collect()
}

fn undecided(checked: &mut Checked, place: Option<&Place>, sentence: &str) {
    let obstacle = Obstacle::BesideLaunch(
        place.map_or(sentence.to_owned(), |place| format!("{place}: {sentence}")),
    );
    if !checked.obstacles.contains(&obstacle) {
        checked.met_at.extend(place.map(|place| (obstacle.clone(), place.clone())));
        checked.obstacles.push(obstacle);
    }
}

pub(super) fn add(
    checked: &mut Checked,
    place: Option<Place>,
    notice: Notice,
    options: &CheckOptions,
) {
    let place = place.as_ref();
    let read = deed(place, "reads them back");
    let (finding, is_mild) = match notice {
        Notice::Halt(halt @ Halt::Obstacle(_)) => {
            return undecided(checked, place, &Words::halt(&halt));
        }
        Notice::Halt(halt) => {
            let kind = FindingKind::from(&halt);
            checked
                .obstacles
                .extend(options.excuses(kind, false).then_some(Obstacle::AllowedFault));
            let finding = Finding::at(kind, &Words::halt(&halt), &deed(place, "is host code"), &[]);
            return checked.add(finding, false, options);
        }
        Notice::Unqueued { buffer, earlier } => {
            let earlier = earlier
                .map_or("earlier work".to_owned(), |earlier| format!("the work of {earlier}"));
            let sentence = format!(
                "This uses `{buffer}` while {earlier} may still do so, in a queue that has not been waited for. Call \
                 `cnrtQueueSync` first."
            );
            return undecided(checked, place, &sentence);
        }
        Notice::Spoilt { buffer, why, .. } if !why.is_fault() => {
            let sentence = format!("`{buffer}` depends on {}.", Words::cause(&why.cause));
            return undecided(checked, why.store.as_ref().or(place), &sentence);
        }
        Notice::Spoilt { buffer, first, count, why } => {
            let headline =
                format!("uninitialised contents of {} reach `{buffer}`", Words::cause(&why.cause));
            let deeds = [deed(why.store.as_ref(), "stores them"), loads(&why), read].concat();
            let note = format!("they spoil {count} bytes, from byte {} on", first.start);
            (Finding::at(FindingKind::Uninitialised, &headline, &deeds, &[note]), false)
        }
        Notice::Unwritten { buffer, first, count } => {
            let headline =
                format!("{count} bytes of `{buffer}` are read back, and nothing has written them");
            (
                Finding::at(
                    FindingKind::Unwritten,
                    &headline,
                    &read,
                    &[format!("the first gap is bytes {first:?}")],
                ),
                true,
            )
        }
    };
    let alike =
        checked.findings.iter().chain(&checked.warnings).filter(|known| known.kind == finding.kind);
    if alike.count() < MOST {
        checked.add(finding, is_mild, options);
    }
}

pub(super) fn add_suspicion(checked: &mut Checked, suspicion: &Suspicion, options: &CheckOptions) {
    match suspicion {
        Suspicion::GoesWrong(by) if by.is_fault() => {
            let source = Words::cause(&by.cause);
            let headline =
                format!("uninitialised contents of {source} decide an address or a branch");
            let note =
                "with other values there, the launch leaves its buffers or does not reach its end";
            let finding =
                Finding::at(FindingKind::Uninitialised, &headline, &loads(by), &[note.to_owned()]);
            checked.add(finding, false, options);
        }
        Suspicion::GoesWrong(by) | Suspicion::MeetsObstacle(by) => {
            let source = Words::cause(&by.cause);
            let sentence =
                format!("What the launch does depends on contents of {source} that are not known.");
            undecided(checked, by.loads.first(), &sentence);
        }
        Suspicion::Unconfirmed(buffer, why) => {
            let source = Words::cause(&why.cause);
            let sentence = format!(
                "`{buffer}` is computed from uninitialised contents of {source}, though none of the values that were \
                 tried there changes it. Initialise them to be sure."
            );
            undecided(checked, why.store.as_ref(), &sentence);
        }
    }
}
