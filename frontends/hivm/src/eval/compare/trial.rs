//! Runs both modules on one draw of data.

use std::collections::BTreeMap;

use fastrand::Rng;
use tileproof_device::machine::PoisonKind;
use tileproof_device::program::FlawKind;

use super::difference::{Output, Suspect};
use super::{Difference, Outcome, Question, Side};
use crate::eval::causes::{Cause, OVERFLOW};
use crate::eval::doubts::Doubts;
use crate::eval::launch::Bound;
use crate::eval::memory::Unsupplied;
use crate::eval::number::{Lane, Noise, State};
use crate::eval::seeded::{Draw, Spread};
use crate::eval::world::{MAX_STEPS, Mode, World};
use crate::eval::{Assumptions, Failure};

/// The most runs with noise, and the most while only one element in a hundred is left to explain. Those
/// few may lie at a step, which noise crosses only now and then.
const NOISY_RUNS: [u64; 2] = [24, 96];
/// An op takes about as long as this many elements.
const OP_COST: u64 = 16;
/// Wild data may make a loop this many times as long as tame data did, and no longer.
const WILD_GROWTH: u64 = 64;

pub struct Pair<'m> {
    pub launches: [&'m Bound<'m>; 2],
    pub question: Question,
    /// The module that says what is right, if one does. Triton's output does so beside any later stage.
    trusted: Option<Side>,
    is_against_source: bool,
}

/// What one draw showed.
pub struct Tried {
    pub outcome: Outcome,
    pub compared: usize,
    pub inexact: usize,
    /// What both plain runs took, in elements.
    pub work: u64,
    pub has_written: bool,
    pub drawn: Drawn,
    /// By line: whether each branch on data was false, and whether true. Empty unless the outputs were compared.
    pub branches: BTreeMap<(Side, u32), [bool; 2]>,
    pub assumptions: Assumptions,
}

/// The kinds of number that the modules took from a draw.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Drawn {
    pub floats: bool,
    pub integers: bool,
}

impl Drawn {
    fn by(worlds: &[World; 2], draw: &Draw) -> Self {
        let launch = worlds[0].launch;
        let mut drawn = Self::default();
        for position in launch.left_out() {
            let is_integer = launch.kernel.parameters[position].integer_width().is_some();
            let takes = |world: &World| match &world.arguments[position] {
                Some(buffer) => buffer.read_up_to.get() > 0,
                None => draw.has_integer_scalars || !is_integer,
            };
            *(if is_integer { &mut drawn.integers } else { &mut drawn.floats }) |=
                worlds.iter().any(takes);
        }
        drawn
    }
}

/// The elements of both modules' outputs, sorted by what can be said of them.
#[derive(Default)]
struct Sorted {
    compared: usize,
    suspects: Vec<Suspect>,
    /// The first that cannot be compared, as sentences.
    undefined: Option<String>,
}

impl<'m> Pair<'m> {
    pub fn new(launches: [&'m Bound<'m>; 2], question: Question) -> Self {
        let source = match launches.map(|launch| launch.kernel.is_source) {
            [true, false] => Some(Side::First),
            [false, true] => Some(Side::Second),
            _ => None,
        };
        let trusted = if question == Question::Equivalence { source } else { Some(Side::First) };
        Self {
            launches,
            question,
            trusted,
            is_against_source: source.is_some() && source == trusted,
        }
    }

    /// For wild data, `tame_work` is what tame data took.
    fn run(
        &self,
        side: Side,
        draw: &Draw,
        tame_work: Option<u64>,
        noise: Option<u64>,
    ) -> World<'m> {
        let mode = Mode { unsupplied: Some(Unsupplied::Seeded(draw.clone())), ..Mode::default() };
        let mut world = World::new(self.launches[side as usize], mode);
        let is_source = self.is_against_source && self.trusted == Some(side);
        let doubts = Doubts {
            of_order: tame_work.is_some() && (is_source || !self.is_against_source),
            of_lowering: is_source,
        };
        world.noise = Noise { random: noise.map(Rng::with_seed), doubts };
        world.ignores_hf32 = self.is_against_source;
        // A pass that plans memory is not to blame for strides that the library cannot take.
        world.ignores_library =
            self.question == Question::Refinement && !self.launches[0].kernel.is_planned();
        if let Some(work) = tame_work {
            world.most_steps =
                (work / OP_COST).saturating_add(1 << 10).saturating_mul(WILD_GROWTH).min(MAX_STEPS);
        }
        world.run();
        world
    }

    pub fn try_on(&self, draw: &Draw, tame_work: Option<u64>) -> Tried {
        let worlds = Side::BOTH.map(|side| self.run(side, draw, tame_work, None));
        let mut tried = Tried {
            outcome: Outcome::Agree,
            compared: 0,
            inexact: 0,
            work: worlds.iter().map(|world| world.steps * OP_COST + world.elements).sum(),
            has_written: false,
            drawn: Drawn::by(&worlds, draw),
            branches: BTreeMap::new(),
            assumptions: worlds[0].assumptions(&[]),
        };
        let rerun = |side, noise| self.run(side, draw, tame_work, Some(noise));
        if let Err(outcome) =
            self.ran_alike(&worlds).and_then(|()| self.judge(&worlds, draw, rerun, &mut tried))
        {
            tried.outcome = outcome;
        }
        tried
    }

    /// The error is the outcome, if some module did not reach its end unharmed.
    fn ran_alike(&self, worlds: &[World; 2]) -> Result<(), Outcome> {
        let failure = |world: &World| {
            let flaw = world.flaws.iter().find(|(kind, _)| **kind != FlawKind::StrayRead);
            world
                .stop
                .clone()
                .or(flaw.map(|(_, cause)| Failure { cause: cause.clone(), is_fault: true }))
        };
        let stops = |side: Side, Failure { cause, .. }| {
            Outcome::Open(format!("The {} module stops. {cause}", side.name()))
        };
        let (side, only) = match worlds.each_ref().map(failure) {
            [None, None] => return Ok(()),
            // The check of a compiled kernel has judged its flaws.
            [_, Some(_)]
                if self.question == Question::Compilation
                    && worlds.iter().all(|world| world.stop.is_none()) =>
            {
                return Ok(());
            }
            [Some(first), Some(_)] => return Err(stops(Side::First, first)),
            [Some(only), None] => (Side::First, only),
            [None, Some(only)] => (Side::Second, only),
        };
        let is_blamed = only.is_fault && self.trusted != Some(side);
        Err(if is_blamed { Outcome::Breaks(side, only.cause) } else { stops(side, only) })
    }

    /// The error is any outcome but agreement.
    fn judge(
        &self,
        worlds: &[World; 2],
        draw: &Draw,
        rerun: impl Fn(Side, u64) -> World<'m>,
        tried: &mut Tried,
    ) -> Result<(), Outcome> {
        let Some(outputs) = Output::all(worlds) else {
            return Err(Outcome::Breaks(
                Side::Second,
                "It returns results of other types or sizes.".to_owned(),
            ));
        };
        let Sorted { compared, mut suspects, undefined } = self.sort(worlds, &outputs)?;
        tried.has_written = outputs.iter().any(|output| !output.indices.is_empty());
        let judges: &[Side] = self.trusted.as_ref().map_or(&Side::BOTH, std::slice::from_ref);
        for run in 0..NOISY_RUNS[1] {
            let left = suspects
                .iter()
                .filter(|suspect| suspect.stale.is_none() && !suspect.is_explained(judges))
                .count();
            let has_stale = suspects.iter().any(|suspect| suspect.stale.is_some());
            if left == 0 || run >= NOISY_RUNS[0] && (has_stale || left > compared.div_ceil(100)) {
                break;
            }
            for &side in judges {
                let noisy = rerun(side, run);
                if noisy.stop.is_none() {
                    suspects
                        .iter_mut()
                        .for_each(|suspect| suspect.widen(side, &outputs[suspect.output], &noisy));
                }
            }
        }
        let (explained, unexplained): (Vec<_>, Vec<_>) =
            suspects.into_iter().partition(|suspect| suspect.is_explained(judges));
        let gross: Vec<_> =
            explained.iter().filter(|suspect| suspect.is_gross(&outputs[suspect.output])).collect();
        tried.compared = compared.saturating_sub(gross.len());
        tried.inexact = explained.len() - gross.len();
        if let Some(found) =
            unexplained.iter().find(|suspect| suspect.gap > 0.0).or(unexplained.first())
        {
            let output = &outputs[found.output];
            let cause =
                |side: Side| worlds[side as usize].causes.of(found.lanes[side as usize].mark);
            return Err(Outcome::Differ(Box::new(Difference {
                output: output.name.clone(),
                index: found.index,
                values: found.lanes.map(|lane| output.elem.spell(lane.bits)),
                allowed: found.allowed(judges),
                count: unexplained.len(),
                stale: found.stale.map(|side| (side, cause(side).name().to_owned())),
                data: describe(draw, tried.drawn),
            })));
        }
        for (side, world) in Side::BOTH.into_iter().zip(worlds) {
            tried.branches.extend(world.branches.iter().map(|(&line, &ways)| ((side, line), ways)));
        }
        if let Some(found) = gross.first() {
            let difference = format!(
                "Element {} of {} differs by {:e}. Rounding alone can move it that far, so this data shows nothing",
                found.index, outputs[found.output].name, found.gap
            );
            // The other elements must not carry a compiled kernel to a pass.
            return Err(match self.question {
                Question::Compilation => {
                    Outcome::Open(format!("{difference}; supply other --data."))
                }
                _ => Outcome::AgreeWhereDefined(format!(
                    "{difference}; try another --seed, or supply --data."
                )),
            });
        }
        undefined.map_or(Ok(()), |sentences| Err(Outcome::AgreeWhereDefined(sentences)))
    }

    fn sort(&self, worlds: &[World; 2], outputs: &[Output]) -> Result<Sorted, Outcome> {
        let mut sorted = Sorted::default();
        for (position, output) in outputs.iter().enumerate() {
            for index in output.indices.iter().flat_map(Clone::clone) {
                let lanes =
                    worlds.each_ref().map(|world| output.lane(world, index).unwrap_or_default());
                if lanes.iter().all(|lane| lane.mark == OVERFLOW) {
                    continue;
                }
                let lanes = lanes
                    .map(|lane| if lane.mark == OVERFLOW { Lane::known(lane.bits) } else { lane });
                let mut suspect = Suspect::new(position, index, output.elem, lanes);
                if lanes.iter().all(|lane| lane.is_known()) {
                    sorted.compared += usize::from(!output.elem.value(lanes[0].bits).is_nan());
                    sorted.suspects.extend((suspect.gap > 0.0).then_some(suspect));
                    continue;
                }
                let mut causes = [None; 2];
                for ((cause, world), Lane { mark, .. }) in causes.iter_mut().zip(worlds).zip(lanes)
                {
                    match mark.state {
                        State::Known => {}
                        State::Poison => *cause = Some(world.causes.of(mark)),
                        State::Unknown | State::Doubtful => {
                            return Err(Outcome::Open(world.causes.need(&output.name, mark)));
                        }
                    }
                }
                let (side, cause) = match causes {
                    _ if causes.contains(&Some(&Cause::Doubt)) => continue,
                    [_, Some(cause)]
                        if causes[0].is_none() || self.trusted == Some(Side::Second) =>
                    {
                        (Side::Second, cause)
                    }
                    [Some(cause), _] => (Side::First, cause),
                    [None, _] => continue,
                };
                // With nothing to trust, a division by zero may only show that the data does not suit.
                let is_excused = cause.kind() == PoisonKind::Unstated
                    || self.trusted.is_none() && *cause == Cause::NoResult;
                if causes[side.other() as usize].is_none()
                    && self.trusted != Some(side)
                    && !is_excused
                {
                    suspect.stale = Some(side);
                    sorted.suspects.push(suspect);
                } else if sorted.undefined.is_none() {
                    sorted.undefined = Some(format!(
                        "The {} module leaves element {index} of {} undefined, from {}. The elements that both define agree.",
                        side.name(),
                        output.name,
                        cause.name()
                    ));
                }
            }
        }
        Ok(sorted)
    }
}

fn describe(draw: &Draw, drawn: Drawn) -> String {
    match draw.integers {
        _ if drawn == Drawn::default() => "the data that was given".to_owned(),
        Spread::Small if drawn.floats => format!("seeded data, with {} floats", draw.floats.name()),
        integers => format!("seeded data, with {} integers", integers.name()),
    }
}
