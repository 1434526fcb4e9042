//! Puts a deadlock into words.

use std::collections::BTreeSet;

use tileproof_check::{Awaited, Blocked, Blocker};

use super::findings::Text;

/// The most groups of stuck instructions, and the most cores of one, that a deadlock lists.
const LISTED: usize = 6;
/// For this many groups, the missing set is looked for, so far past the last stuck instruction.
const FOLLOWED: usize = 16;
const LOOKAHEAD: u64 = 100_000;

/// What became of a set, for a wait that lacks only one.
enum Fate {
    /// The setter's whole program has only so many.
    Absent(u64),
    /// A setter has ended.
    Ended,
    /// It lies behind something that is stuck, at this site if it was found.
    Held(Option<String>),
    NoFlag,
}

impl Fate {
    /// A set that will never be dispatched explains the other waits, so it comes first.
    fn rank(&self) -> usize {
        match self {
            Self::Absent(_) | Self::Ended => 0,
            Self::Held(_) => 1,
            Self::NoFlag => 2,
        }
    }
}

fn awaited(cause: &Blocker) -> Option<Awaited> {
    let Blocker::Flag { flag, number, missing } = cause else { return None };
    let setters = missing.iter().map(|&(core, _)| core).collect();
    Some(Awaited { flag: *flag, number: *number, setters })
}

impl Text<'_> {
    pub(super) fn deadlock(&mut self, blocked: &[Blocked]) {
        let instructions = self.instructions;
        let site = |blocked: &Blocked| instructions.get(&blocked.at).map(|i| i.origin.site);
        let layout = self.layout;
        // Each core has its own flag for an event.
        let event = |cause: &Blocker| match cause {
            Blocker::Flag { flag, number, .. } => {
                let spec = &layout.flags[flag.index()];
                (spec.setters.len() == 1 && spec.setters == spec.waiters)
                    .then_some((&spec.name, *number))
            }
            _ => None,
        };
        let is_alike =
            |a: &Blocker, b: &Blocker| a == b || event(a).is_some() && event(a) == event(b);
        let mut groups: Vec<Vec<&Blocked>> = Vec::new();
        for one in blocked {
            match groups
                .iter_mut()
                .find(|g| is_alike(&g[0].cause, &one.cause) && site(g[0]) == site(one))
            {
                Some(group) => group.push(one),
                None => groups.push(vec![one]),
            }
        }
        let reach =
            blocked.iter().map(|one| u64::from(one.at.index)).max().unwrap_or(0) + LOOKAHEAD;
        let fate = |n, cause| self.fate(cause, (n < FOLLOWED).then_some(reach));
        let mut groups: Vec<_> = groups
            .into_iter()
            .enumerate()
            .map(|(n, group)| (fate(n, &group[0].cause), group))
            .collect();
        groups.sort_by_key(|(fate, _)| fate.rank());
        let stuck: BTreeSet<_> = blocked.iter().map(|blocked| blocked.at.core).collect();
        self.headline(format!("{} can never finish", self.cores(stuck.into_iter())));
        for (fate, group) in groups.iter().take(LISTED) {
            let Blocked { at, cause, .. } = group[0];
            self.point(*at, &self.blocker(cause, fate));
            let others = (group.len() > 1)
                .then(|| self.cores(group[1..].iter().map(|blocked| blocked.at.core)));
            if let Some(mark) = self.found.scene.marks.last_mut().filter(|mark| mark.at == *at) {
                mark.is_stuck = true;
                mark.awaits = awaited(cause);
                mark.brief = " never passes".to_owned();
                mark.deed.extend(others.iter().map(|others| format!(", and likewise on {others}")));
            }
            self.found
                .message
                .extend(others.map(|others| format!("\n      and likewise {others}")));
        }
        if let Some((flag, set)) = groups.iter().find_map(|(_, group)| group[0].unused) {
            self.point(set, &format!(" of {} is never used", self.layout.flags[flag.index()].name));
            let mark = self.found.scene.marks.last_mut().filter(|mark| mark.at == set);
            mark.into_iter().for_each(|mark| mark.brief = " is never used".to_owned());
        }
        let is_stuck =
            |[fixpipe, _]: &&[_; 2]| blocked.iter().any(|one| site(one) == Some(*fixpipe));
        if let Some(&[_, product]) = self.layout.unflagged_products.iter().find(is_stuck) {
            self.refer(
                product,
                "is the last product, and has its unit flag off, so it never hands over",
            );
        }
        if groups.len() > LISTED {
            self.note(&format!("{} more places are held", groups.len() - LISTED));
        }
    }

    fn fate(&self, cause: &Blocker, reach: Option<u64>) -> Fate {
        let Blocker::Flag { missing, .. } = cause else { return Fate::NoFlag };
        if missing.iter().any(|&(_, has_ended)| has_ended) {
            return Fate::Ended;
        }
        let ([(setter, _)], Some(awaited), Some(reach)) = (&missing[..], awaited(cause), reach)
        else {
            return Fate::Held(None);
        };
        match awaited.find(self.program, *setter, reach) {
            Ok((_, set)) => Fate::Held(Some(self.layout.spell(set.origin.site))),
            Err(absence) if absence.is_certain => Fate::Absent(absence.sets),
            Err(_) => Fate::Held(None),
        }
    }

    fn blocker(&self, cause: &Blocker, fate: &Fate) -> String {
        let (flag, number, missing) = match cause {
            Blocker::Flag { flag, number, missing } => (flag, number, missing),
            Blocker::Pipe(pipe) => return format!(" waits for the {pipe} pipe, which is held"),
            Blocker::FullQueue(pipe) => return format!(" finds the queue of the {pipe} pipe full"),
        };
        let those = |has_ended: bool, state: &str| {
            let cores: Vec<_> = missing.iter().filter(|m| m.1 == has_ended).map(|m| m.0).collect();
            (!cores.is_empty()).then(|| format!("{} ({state})", self.cores(cores.into_iter())))
        };
        let held = match fate {
            Fate::Absent(0) => "it never sets this flag".to_owned(),
            Fate::Absent(sets) => format!("it has only {sets} of these sets"),
            Fate::Held(Some(site)) => format!("held before its set, at {site}"),
            _ => "held".to_owned(),
        };
        let lacking: Vec<_> =
            [those(true, "ended"), those(false, &held)].into_iter().flatten().collect();
        let name = &self.layout.flags[flag.index()].name;
        format!(" {number} at {name} needs {}", lacking.join(" and "))
    }

    fn cores(&self, cores: impl ExactSizeIterator<Item = usize>) -> String {
        let more = cores.len().saturating_sub(LISTED);
        let names: Vec<_> = cores.take(LISTED).map(|core| self.layout.core_name(core)).collect();
        names.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
    }
}
