//! Decides whether a program can race, hang or misuse its memories under any timing, with no data.
//!
//! # The clock rule for each op
//!
//! Each pipe of each core has a *clock*: what has certainly finished when its next instruction starts. For each
//! pipe `p` of each core, a clock has a frontier `C[p]`, and covers the instructions of `p` whose index is below
//! that. `A ⊔ B` takes the higher of each frontier. `S` is the scalar pipe's clock, which is also that of dispatch.
//!
//! For instruction number `i` of a core, on pipe `p` with clock `C`:
//!
//! | Step | Rule | Why |
//! |---|---|---|
//! | Dispatch | `S[scalar] = i`, and then `C = C ⊔ S` | Dispatch waits for the scalar pipe, and `p` for dispatch |
//! | Start on a serial pipe | `C[p] = i` | It finishes each instruction before it starts the next |
//! | `Drain` | `C[p] = i` | It waits for the earlier work of its pipe |
//! | `Set`, the n-th of its core | Round n of the flag learns `C`, with `i + 1` for `p`. `C` does not change | A set follows the earlier work of its pipe, and holds nothing back |
//! | `Wait`, the n-th of its core | It passes once every setter has made set n. Then `C = C ⊔` round n | It holds only its own pipe |
//! | `Join` of pipes `q` | It passes once they have started all of their work. Then `S = S ⊔ C_q`, and `S[q] = i` | It holds dispatch |
//! | Copy, computation or call | It *races* with each access that `C` does not cover, if they share a byte and one writes | It may touch its bytes at any moment in flight |
//!
//! Atomics of one kind commute, and so do accesses with one constant. One more frontier says which scalar stores a
//! set or a join has published, since on Ascend order alone is not known to make them visible.
//!
//! # Why one walk covers every timing
//!
//! While each flag is set from one pipe of each setter and awaited on one pipe of each waiter, the
//! n-th wait pairs with the n-th set under every timing. All timings then share one partial order,
//! so one walk finds every pair of accesses that it leaves unordered, and hangs if any timing does. Sets or
//! waits on several pipes are accepted if the order itself ranks them. A full queue can hang a core, but never
//! counts as order.
//!
//! # Where the promise ends
//!
//! A verdict covers one launch. It is undecided if a flag is not ranked, or a budget is spent. The argument above
//! is proved in `proofs/theories/order`. This code is tested against an exhaustive explorer and against SPIN,
//! which share no logic with it. It puts nothing into words: `tileproof-report` does.

mod accesses;
mod aliasing;
mod analysis;
mod auto_sync;
mod awaited;
mod clock;
mod coverage;
mod fault;
mod flags;
mod footprint;
mod history;
mod jobs;
mod legality;
mod meanings;
mod obstacle;
pub mod plan;
mod racing;
mod sieve;
mod twins;
mod walk;

use tileproof_device::machine::{self, Poisoned, Witness};
use tileproof_device::program::{Layout, Owner, PoisonKind, Program, Role};

use self::accesses::Accesses;
pub use self::analysis::{Analysis, Assumption, CheckOptions, FindingKind, Safety, Wording};
pub use self::awaited::{Absence, Awaited};
use self::fault::Faults;
pub use self::fault::{Blocked, Blocker, Fault, Race};
pub use self::jobs::{Job, Jobs, jobs_are_apart};
pub use self::legality::Objection;
pub use self::obstacle::{Obstacle, Sync};
use self::racing::Racing;
use self::walk::Walked;

/// Follows values through a program. For one that a session recorded, only its front end can.
pub trait Tracer {
    /// The outputs that poison reaches, or `None` if it cannot be followed.
    fn poison(&self) -> Option<Vec<Poisoned>>;

    /// Whether it is sure that nothing read outside a buffer reaches an output, a branch or an address.
    fn discards_reads_outside(&self) -> bool {
        false
    }

    /// The same for what these reads get.
    fn discards(&self, _reads: machine::Racing) -> bool {
        false
    }
}

impl Tracer for Program {
    fn poison(&self) -> Option<Vec<Poisoned>> {
        machine::trace_poison(self)
    }
}

/// Checks every timing of a program. The tracer is asked only when its answer matters.
pub fn analyse(program: &Program, options: &CheckOptions, tracer: &impl Tracer) -> Analysis {
    let survey = Survey::excusing_races(program, tracer);
    let auto_synced = survey.accesses.auto_sync.assumptions(program);
    let mut analysis = survey.conclude(options, tracer);
    analysis.assumptions.extend(auto_synced.into_iter().map(Assumption::FrontEnd));
    analysis
}

/// One walk of a program, and the faults that it met.
struct Survey<'p> {
    layout: &'p Layout,
    accesses: Accesses<'p>,
    faults: Faults,
    walked: Walked,
    /// The program is a part of a launch, whose other jobs read what has no meaning.
    others_may_have_poison: bool,
}

impl<'p> Survey<'p> {
    fn of(program: &'p Program, racing: Option<Racing>) -> Self {
        let mut faults = Faults::default();
        legality::check_layout(program.layout(), &mut faults);
        let mut accesses = Accesses::new(program.layout());
        accesses.racing = racing;
        let walked = walk::walk(program, &mut accesses, &mut faults);

        twins::settle(program, &accesses.twins, &mut faults);
        if !walked.is_determinate {
            // Another pairing of sets and waits may order them, so each race must be shown.
            faults.retain(|fault| match fault {
                Fault::Race(race) => {
                    machine::reaches(program, &Witness::new(race.later, race.earlier))
                }
                _ => true,
            });
        }
        Self { layout: program.layout(), accesses, faults, walked, others_may_have_poison: false }
    }

    /// Races whose values reach nothing become warnings.
    fn excusing_races(program: &'p Program, tracer: &impl Tracer) -> Self {
        let mut survey = Self::of(program, None);
        if survey.layout.is_recorded && survey.is_whole() && survey.walked.is_determinate {
            survey.excuse_discarded_races(program, tracer);
        }
        survey
    }

    fn may_have_poison(&self) -> bool {
        self.layout.reads_undefined
            || self.accesses.coverage.has_unwritten_reads()
            || self.others_may_have_poison
    }

    /// Adds what can be judged only at the end of the launch.
    fn conclude(self, options: &CheckOptions, tracer: &impl Tracer) -> Analysis {
        let is_whole = self.is_whole();
        let may_have_poison = self.may_have_poison();
        let Self { layout, mut accesses, mut faults, walked, .. } = self;
        if is_whole {
            if faults.has_reads_outside() && tracer.discards_reads_outside() {
                faults.excuse_reads_outside();
            }
            accesses.coverage.check_outputs(&mut faults);
            accesses.aliasing.check_results(layout, &mut faults);
            if may_have_poison {
                judge_poison(tracer.poison(), options, &mut faults);
            }
        }
        let mut analysis = Analysis::new(layout, walked.instructions, faults, options);
        if !is_whole && analysis.faults.is_empty() && analysis.obstacles.is_empty() {
            analysis.obstacles.push(Obstacle::AllowedFault);
        }
        let noted = layout.obstacles.iter().cloned();
        analysis.obstacles.extend(noted.map(|(site, obstacle)| Obstacle::FrontEnd(site, obstacle)));
        analysis
    }

    /// Whether every instruction was checked.
    fn is_whole(&self) -> bool {
        self.walked.has_ended && !self.faults.has_skipped_work()
    }

    /// Findings stand for many races each, so a second walk gathers them all. It also finds any two
    /// racing writes that the reads crowded out.
    fn excuse_discarded_races(&mut self, program: &'p Program, tracer: &impl Tracer) {
        let with_read = |fault: &Fault| match fault {
            Fault::Race(race) if race.has_read() => Some(Fault::DiscardedRace(race.clone())),
            _ => None,
        };
        let excused: Vec<_> = self.faults.iter().filter_map(with_read).collect();
        // Twins are taken to be equal, so the tracer may see only the one that holds no racing value.
        let is_followed = |twin: &Race| program.layout().buffers[twin.buffer].role == Role::Scratch;
        if excused.is_empty() || self.accesses.twins.iter().any(is_followed) {
            return;
        }
        let mut again = Self::of(program, Some(Racing::default()));
        let reads = again.accesses.racing.take().and_then(|racing| racing.finish(program));
        let tensors =
            program.layout().buffers.iter().take_while(|buffer| buffer.owner == Owner::Device);
        let tensors = tensors.map(|tensor| tensor.address).collect();
        if reads.is_some_and(|reads| tracer.discards(machine::Racing { reads, tensors })) {
            excused.into_iter().for_each(|fault| again.faults.add(fault));
            *self = again;
        }
    }
}

/// Some instruction reads bytes that nothing wrote. That is a fault only if they reach an output.
fn judge_poison(outputs: Option<Vec<Poisoned>>, options: &CheckOptions, faults: &mut Faults) {
    let Some(outputs) = outputs else { return faults.obstacle(Obstacle::PoisonNotTraced) };
    for poisoned in outputs {
        let is_allowed = options.allow.contains(&poisoned.kind.into());
        let is_shown = poisoned.is_certain && poisoned.kind != PoisonKind::Unstated;
        match poisoned.kind {
            // The read itself is the finding.
            PoisonKind::Outside => {}
            _ if is_allowed || is_shown => faults.add(Fault::Poisoned(poisoned)),
            _ => faults.obstacle(Obstacle::Poison(poisoned)),
        }
    }
}
