//! Visits every state that a small program can reach under the rules at the head of
//! [`tileproof_device::program`], and looks at each. It has no notion of one instruction being
//! ordered before another.
//!
//! The program must be legal: in bounds, with no [`Op::Illegal`], [`Op::Unmodelled`] or select.

mod contents;
mod steps;

use std::collections::BTreeSet;
use std::sync::Arc;

use stateright::{Checker, Model, Property};
use tileproof_check::FindingKind;
use tileproof_device::program::target::{Family, Pipe};
use tileproof_device::program::{FlagDepth, FlagSpec, Op, Program};

use self::contents::Contents;
use self::steps::{Code, Entry, Phase, State, Step};
use super::bytes::Accesses;

/// The most steps that one search may take.
const BUDGET: usize = 200_000;

/// Something that can go wrong under some timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Hazard {
    /// Two instructions in flight share a byte that one of them writes.
    Race,
    /// The same, but two cores of one cluster run them from one line. Only such a race can be a
    /// twin store.
    SameLineRace,
    /// Nothing can move, and something is unfinished. Only here are queues limited.
    Deadlock,
    /// A counter holds more sets than it can.
    FlagOverflow,
    /// A one-bit flag holds two sets.
    FlagReuse,
    /// The launch ends with a set that was not waited for.
    FlagLeak,
    /// A byte of an output is never written.
    Unwritten,
    /// A written byte of a result ends as poison.
    Uninitialised,
    /// The same, unless a constant integer that multiplied it was zero. The explorer knows no values.
    MultipliedPoison,
    /// A byte is read through a buffer after another buffer has overwritten it.
    Overlap,
}

impl Hazard {
    /// The finding that tells of it.
    pub fn kind(self) -> FindingKind {
        match self {
            Self::Race | Self::SameLineRace => FindingKind::Race,
            Self::Deadlock => FindingKind::Deadlock,
            Self::FlagOverflow => FindingKind::FlagOverflow,
            Self::FlagReuse => FindingKind::FlagReuse,
            Self::FlagLeak => FindingKind::FlagLeak,
            Self::Unwritten => FindingKind::Unwritten,
            Self::Uninitialised | Self::MultipliedPoison => FindingKind::Uninitialised,
            Self::Overlap => FindingKind::Overlap,
        }
    }
}

/// Every hazard of a program, or `None` if it has too many states. The last four kinds are sought
/// only where there is no [`Hazard::Race`] and no deadlock.
pub fn explore(program: &Program) -> Option<BTreeSet<Hazard>> {
    explore_with(program, true)
}

/// Like [`explore`], but interleaves even the steps that cannot matter. Only the cost may differ.
pub fn explore_every_step(program: &Program) -> Option<BTreeSet<Hazard>> {
    explore_with(program, false)
}

/// Like [`explore`], but it seeks nothing of contents. So the program may have a front end's calls.
pub(super) fn explore_order(program: &Program) -> Option<BTreeSet<Hazard>> {
    hazards_of_order(&Arc::new(Code::new(program)), true)
}

fn hazards_of_order(code: &Arc<Code>, hurries: bool) -> Option<BTreeSet<Hazard>> {
    let ask = |question| Search { code: code.clone(), question, hurries }.run();
    let mut hazards = ask(Question::Order)?;
    hazards.extend(ask(Question::Progress)?);
    Some(hazards)
}

fn explore_with(program: &Program, hurries: bool) -> Option<BTreeSet<Hazard>> {
    let code = Arc::new(Code::new(program));
    let mut hazards = hazards_of_order(&code, hurries)?;
    if !hazards.contains(&Hazard::Race) && !hazards.contains(&Hazard::Deadlock) {
        hazards.extend(Search { code, question: Question::Contents, hurries }.run()?);
    }
    Some(hazards)
}

#[derive(Clone, Copy, PartialEq)]
enum Question {
    Order,
    Progress,
    Contents,
}

struct Search {
    code: Arc<Code>,
    question: Question,
    /// Whether harmless steps are taken as soon as they can be.
    hurries: bool,
}

type Test = fn(&Search, &State) -> bool;

impl Search {
    fn run(self) -> Option<BTreeSet<Hazard>> {
        let tests = self.tests();
        let search = self.checker().target_state_count(BUDGET).spawn_bfs().join();
        let discoveries = search.discoveries();
        let found = tests.iter().filter(|(_, name, _)| discoveries.contains_key(name));
        (search.state_count() < BUDGET).then(|| found.map(|&(hazard, ..)| hazard).collect())
    }

    fn tests(&self) -> &'static [(Hazard, &'static str, Test)] {
        match self.question {
            Question::Order => &[
                (Hazard::Race, "race", |s, state| s.races(state).any(|same_line| !same_line)),
                (Hazard::SameLineRace, "same line", |s, state| s.races(state).any(|same| same)),
                (Hazard::FlagOverflow, "overflow", |s, state| {
                    s.any_lead(
                        state,
                        |flag, lead| matches!(flag.depth, FlagDepth::Counter(n) if lead > n),
                    )
                }),
                (Hazard::FlagReuse, "reuse", |s, state| {
                    s.any_lead(state, |flag, lead| flag.depth == FlagDepth::Bit && lead > 1)
                }),
                (Hazard::FlagLeak, "leak", |s, state| {
                    state.has_ended()
                        && s.any_lead(state, |flag, lead| lead > 0 && !flag.may_stay_set)
                }),
            ],
            Question::Progress => &[(Hazard::Deadlock, "deadlock", |s, state| {
                !state.has_ended() && s.steps(state).next().is_none()
            })],
            Question::Contents => &[
                (Hazard::Unwritten, "unwritten", |s, state| s.ends_with(state, Hazard::Unwritten)),
                (Hazard::Uninitialised, "poison", |s, state| {
                    s.ends_with(state, Hazard::Uninitialised)
                }),
                (Hazard::MultipliedPoison, "multiplied", |s, state| {
                    s.ends_with(state, Hazard::MultipliedPoison)
                }),
                (Hazard::Overlap, "overlap", |s, state| s.ends_with(state, Hazard::Overlap)),
            ],
        }
    }

    /// For each clashing pair in flight, whether two cores of a cluster run it from one line.
    fn races(&self, state: &State) -> impl Iterator<Item = bool> {
        let flies = |id: usize| state.phases[id] == Phase::InFlight;
        self.code.clashes.iter().filter(move |&&(a, b)| flies(a) && flies(b)).map(|&(a, b)| {
            let a = &self.code.entries[a];
            let b = &self.code.entries[b];
            let cluster = |core: usize| self.code.layout.cores[core].cluster();
            a.site == b.site && a.core != b.core && cluster(a.core) == cluster(b.core)
        })
    }

    /// Whether `test` holds of the sets by which some setter is ahead of some waiter.
    fn any_lead(&self, state: &State, test: fn(&FlagSpec, u32) -> bool) -> bool {
        self.code.layout.flags.iter().enumerate().any(|(flag, spec)| {
            spec.setters.iter().any(|&setter| {
                let lead = |&waiter| self.code.tokens(state, flag, setter, waiter);
                spec.waiters.iter().map(lead).any(|lead| test(spec, lead))
            })
        })
    }

    fn ends_with(&self, state: &State, hazard: Hazard) -> bool {
        let shows = |contents: &Contents| contents.shows(&self.code.layout, hazard);
        state.has_ended() && state.contents.as_ref().is_some_and(shows)
    }

    fn step(&self, state: &State, id: usize) -> Option<Step> {
        self.code.step(state, id, self.question == Question::Progress)
    }

    fn steps(&self, state: &State) -> impl Iterator<Item = Step> {
        (0..state.phases.len()).filter_map(move |id| self.step(state, id))
    }

    /// A harmless step disables no other, no other disables it, and it hides no hazard: it takes no
    /// access out of flight, moves no data, and takes no token that is capped or has a rival. So any
    /// run that reaches a hazard still reaches it with this step moved, or added, at the front.
    fn is_harmless(&self, step: Step) -> bool {
        match step {
            Step::Dispatch(_) | Step::Start(_) => true,
            Step::Finish(id) => matches!(self.code.entries[id].op, Op::Set(_)),
            Step::Pass(id) => match self.code.entries[id].op {
                Op::Wait(flag) => {
                    self.code.layout.flags[flag.index()].depth == FlagDepth::Unlimited
                        && !self.code.entries[id].has_rival
                }
                _ => true,
            },
        }
    }

    fn hurry(&self, mut state: State) -> State {
        let mut has_moved = self.hurries;
        while std::mem::take(&mut has_moved) {
            for id in 0..state.phases.len() {
                while let Some(step) = self.step(&state, id).filter(|&step| self.is_harmless(step))
                {
                    self.code.take(&mut state, step);
                    has_moved = true;
                }
            }
        }
        state
    }
}

impl Model for Search {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        let contents = (self.question == Question::Contents).then(|| Contents::new(&self.code));
        vec![self.hurry(self.code.launch(contents))]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Step>) {
        actions.extend(self.steps(state));
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let mut next = state.clone();
        self.code.take(&mut next, step);
        Some(self.hurry(next))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        self.tests().iter().map(|&(_, name, test)| Property::sometimes(name, test)).collect()
    }
}

/// What can be seen in a program without running it.
pub(super) struct Features {
    /// Some core sets a flag on two pipes, or waits for one on two pipes. Which set a wait pairs
    /// with may then depend on the timing.
    pub has_two_pipe_flag: bool,
    /// Some two instructions would race if no flag, drain, join or barrier kept them apart.
    pub needs_sync: bool,
    /// The order of atomic steps may change how they round.
    pub has_float_atomics: bool,
    /// Two equal fills or like atomics write one byte through different buffers. The bits are the
    /// same in either order, but which buffer keeps the byte may not be.
    pub has_commuting_aliases: bool,
    /// An Ascend core stores from its scalar pipe. Order alone is not known to make that visible.
    pub has_unpublished_stores: bool,
}

impl Features {
    pub fn of(program: &Program) -> Self {
        let Code { layout, entries, clashes } = Code::new(program);
        let needs_sync = clashes.iter().map(|&(a, b)| (&entries[a], &entries[b])).any(|(a, b)| {
            let is_serial = a.pipe == b.pipe && layout.kind(a.core).is_serial(a.pipe);
            a.core != b.core || !(is_serial || a.pipe == Pipe::Scalar)
        });
        let has_float_atomics = entries.iter().any(|entry| {
            matches!(entry.op, Op::Copy { to, atomic: Some(_), .. } if to.dtype().format().is_some())
        });
        let has_two_pipe_flag = entries.iter().any(|entry| entry.has_rival);
        let writes: Vec<_> = (entries.iter())
            .filter_map(|e| Some((e.op.destination()?.buffer(), Accesses::of(&layout, &e.op))))
            .collect();
        let has_commuting_aliases = writes.iter().any(|(buffer, write)| {
            writes.iter().any(|(alias, other)| buffer != alias && write.commutes_on_a_byte(other))
        });
        let is_scalar_store =
            |entry: &Entry| entry.pipe == Pipe::Scalar && entry.op.destination().is_some();
        let has_unpublished_stores =
            layout.target.spec().family == Family::Ascend && entries.iter().any(is_scalar_store);
        Self {
            has_two_pipe_flag,
            needs_sync,
            has_float_atomics,
            has_commuting_aliases,
            has_unpublished_stores,
        }
    }
}
