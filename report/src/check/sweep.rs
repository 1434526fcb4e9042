//! Merges the checks of a kernel's launches into one report.

use std::cmp::Reverse;

use tileproof_check::{Assumption, CheckOptions, FindingKind, Obstacle, Safety};
use tileproof_device::program;
use tileproof_device::program::target::Target;
use tileproof_device::session::Part;
use tileproof_device::timing::Timing;

use super::{Checked, Data, Finding, Scope, Sources, SweepReport, Words};
use crate::count;

/// The most findings of one kind, and the most obstacles, over a whole sweep.
const KEPT: usize = 8;

/// One launch of a sweep, as its front end hands it over.
pub struct Launched {
    /// The flags that choose it.
    pub flags: String,
    /// Its device.
    pub target: Target,
    /// What its check found.
    pub checked: Checked,
    /// `None` if it was not timed, or has no modelled time.
    pub timing: Option<Timing>,
    /// If set, its findings and its time are told of a program that has only these jobs.
    pub part: Option<Part>,
    /// How many blocks it has.
    pub blocks: usize,
    /// It is no launch, and has what was found in the host's code.
    pub is_of_host: bool,
}

/// One launch, as a report refers to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tried {
    /// Its position in the sweep.
    pub position: usize,
    pub flags: String,
    pub instructions: u64,
    pub part: Option<Part>,
    blocks: usize,
    pub is_of_host: bool,
}

impl Tried {
    fn of(position: usize, launched: &Launched) -> Self {
        Self {
            position,
            flags: launched.flags.clone(),
            instructions: launched.checked.instructions,
            part: launched.part.clone(),
            blocks: launched.blocks,
            is_of_host: launched.is_of_host,
        }
    }

    /// Such as `96 of the 4,000 blocks`, if its program has only some.
    pub fn share(&self) -> Option<String> {
        let some = self.part.as_ref()?.clusters.len();
        (some < self.blocks)
            .then(|| format!("{} of the {} blocks", count(some as u64), count(self.blocks as u64)))
    }
}

/// The first finding of each kind at each list of places, with the launch that shows it.
#[derive(Default)]
struct Kept(Vec<(Finding, Tried)>);

impl Kept {
    fn offer(&mut self, mut finding: Finding, tried: &Tried) {
        let mut alike = self.0.iter().filter(|(known, _)| known.kind == finding.kind);
        // Findings of one launch that name no place are about different buffers.
        let is_repeat = |(known, by): &(Finding, Tried)| {
            known.places == finding.places && (by.flags != tried.flags || !known.places.is_empty())
        };
        if alike.clone().count() < KEPT && !alike.any(is_repeat) {
            if !tried.is_of_host {
                finding.message += &format!("\n  = launch: {}", tried.flags);
                finding.scene.notes.push((format!("launch: `{}`", tried.flags), None));
            }
            self.0.push((finding, tried.clone()));
        }
    }
}

fn assume(known: &mut Vec<Assumption>, new: Assumption) {
    let absorbs = |known: &mut Assumption| match (known, &new) {
        (Assumption::FrontEnd(known), Assumption::FrontEnd(new)) => known.absorbs(new),
        (known, new) => known == new,
    };
    if !known.iter_mut().any(absorbs) {
        known.push(new);
    }
}

/// A spent budget is one obstacle, wherever each core ran into it.
fn is_same_obstacle(one: &Obstacle, other: &Obstacle) -> bool {
    use program::Obstacle::Limit;
    matches!((one, other), (Obstacle::FrontEnd(_, Limit(a)), Obstacle::FrontEnd(_, Limit(b))) if a == b)
        || one == other
}

impl SweepReport {
    /// The position of the launch that best stands for all: the first that is faulty, or else the first that is
    /// undecided, or else the longest. There must be one.
    #[doc(hidden)]
    pub fn featured_of(all: &[Launched]) -> usize {
        let rank = |&position: &usize| {
            let checked = &all[position].checked;
            match checked.verdict() {
                Safety::Faulty => (0, Reverse(0)),
                Safety::Safe => (2, Reverse(checked.instructions)),
                _ => (1, Reverse(0)),
            }
        };
        (0..all.len()).min_by_key(rank).unwrap_or(0)
    }

    /// Of the launches of a kernel in a file. There must be one.
    #[doc(hidden)]
    pub fn merge(
        [kernel, file]: [&str; 2],
        mut all: Vec<Launched>,
        sources: &Sources,
        data: Data,
        options: &CheckOptions,
    ) -> Self {
        let of_device = || all.iter().filter(|launched| !launched.is_of_host);
        let launches = of_device().count();
        let with =
            |verdict| of_device().filter(|launched| launched.checked.verdict() == verdict).count();
        let faulty = with(Safety::Faulty);
        let undecided = with(Safety::Undecided);
        let position = Self::featured_of(&all);
        let featured = Tried::of(position, &all[position]);
        let timing = all[position].timing.take();
        let target = all[position].target.clone();

        let mut total =
            Checked { peak_bytes: all[0].checked.peak_bytes.clone(), ..Checked::default() };
        let mut findings = Kept::default();
        let mut warnings = Kept::default();
        // For each obstacle, the flags of the first launch that has it.
        let mut hindered = Vec::new();
        for (position, launched) in all.into_iter().enumerate() {
            let tried = Tried::of(position, &launched);
            let checked = launched.checked;
            checked.findings.into_iter().for_each(|finding| findings.offer(finding, &tried));
            checked.warnings.into_iter().for_each(|warning| warnings.offer(warning, &tried));
            for obstacle in checked.obstacles {
                let is_new =
                    !total.obstacles.iter().any(|known| is_same_obstacle(known, &obstacle));
                if is_new && total.obstacles.len() < KEPT {
                    total
                        .met_at
                        .extend(checked.met_at.iter().find(|(met, _)| *met == obstacle).cloned());
                    total.obstacles.push(obstacle);
                    hindered.push((launches > 1 && !tried.is_of_host).then(|| tried.flags.clone()));
                }
            }
            checked.assumptions.into_iter().for_each(|new| assume(&mut total.assumptions, new));
            for ((_, peak), (_, other)) in total.peak_bytes.iter_mut().zip(checked.peak_bytes) {
                *peak = other.max(*peak);
            }
            total.instructions += checked.instructions;
        }
        let both = || findings.0.iter().chain(&warnings.0);
        let shown_by = both().map(|(_, tried)| tried.clone()).collect();
        // Compiled code often uses a flag again, so that warning is told in one line, with no excerpt.
        let is_brief = |position, finding: &Finding| {
            position >= findings.0.len() && finding.kind == FindingKind::FlagReuse
        };
        let excerpts = (both().enumerate())
            .map(|(position, (finding, _))| {
                (!is_brief(position, finding)).then(|| sources.excerpt(finding))
            })
            .collect();
        total.findings = findings.0.into_iter().map(|(finding, _)| finding).collect();
        total.warnings = warnings.0.into_iter().map(|(warning, _)| warning).collect();
        let has_allowed =
            total.warnings.iter().any(|warning| options.allow.contains(&warning.kind));
        let assumes = |assumption| total.assumptions.contains(&Assumption::FrontEnd(assumption));
        let is_between_cores = assumes(program::Assumption::BetweenCores);
        let agrees_with_source = assumes(program::Assumption::ComparedWithSource);

        let mut check = total.into_report(Scope { launches, data }, Words(options.wording));
        for (obstacle, flags) in check.obstacles.iter_mut().zip(hindered) {
            obstacle.extend(flags.map(|flags| format!(" (launch: {flags})")));
        }
        check.assumptions.extend(timing.as_ref().map(|_| crate::MODELLED.to_owned()));
        let timed = timing.as_ref().and(featured.share());
        check
            .assumptions
            .extend(timed.map(|share| format!("The time is scaled up from that of {share}.")));
        Self {
            check,
            launches,
            timing,
            program_status: None,
            is_of_program: false,
            agrees_with_source,
            shown_by,
            excerpts,
            featured,
            faulty,
            undecided,
            is_between_cores,
            has_allowed,
            kernel: kernel.to_owned(),
            file: file.to_owned(),
            target,
        }
    }

    /// The launches were those of a whole program, which ended with this status, or else was stopped.
    #[doc(hidden)]
    pub fn of_program(mut self, status: Option<i32>) -> Self {
        self.is_of_program = true;
        self.program_status = status;
        if self.failure().is_some() {
            self.check.verdict = Safety::Faulty;
        }
        self
    }
}
