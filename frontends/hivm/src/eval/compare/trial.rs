//! Runs both modules on one draw of data.

use std::collections::BTreeMap;

use tileproof_device::machine::{Doubts, OVERFLOW};
use tileproof_device::program::{
    Assumption, Cause, Element, FlawKind, Obstacle, PoisonKind, State,
};

use super::difference::{Output, Suspect};
use super::{Data, Difference, Failure, Gap, Outcome, Question, Side};
use crate::eval::evaluation::{Evaluation, Mode};
use crate::eval::launch::Bound;
use crate::eval::seeded::{Draw, Spread, Unsupplied};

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
    pub assumptions: Vec<Assumption>,
}

/// The kinds of number that the modules took from a draw.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Drawn {
    pub floats: bool,
    pub integers: bool,
}

impl Drawn {
    fn by(runs: &[Evaluation; 2], draw: &Draw) -> Self {
        let launch = runs[0].shared.launch;
        let mut drawn = Self::default();
        for position in launch.left_out() {
            let is_integer = launch.kernel.parameters[position].integer_width().is_some();
            let takes = |run: &Evaluation| match &run.shared.arguments[position] {
                Some(buffer) => run.session.usage(buffer).read_up_to > 0,
                None => draw.has_integer_scalars || !is_integer,
            };
            *(if is_integer { &mut drawn.integers } else { &mut drawn.floats }) |=
                runs.iter().any(takes);
        }
        drawn
    }
}

/// The elements of both modules' outputs, sorted by what can be said of them.
#[derive(Default)]
struct Sorted {
    compared: usize,
    suspects: Vec<Suspect>,
    /// The first that cannot be compared.
    undefined: Option<Gap>,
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
    ) -> Evaluation<'m> {
        let mut mode = Mode::computing(Unsupplied::Seeded(draw.clone()));
        let is_source = self.is_against_source && self.trusted == Some(side);
        mode.session.machine.noise = noise;
        mode.session.machine.doubts = Doubts {
            of_order: tame_work.is_some() && (is_source || !self.is_against_source),
            of_lowering: is_source,
        };
        mode.ignores_hf32 = self.is_against_source;
        // A pass that plans memory is not to blame for strides that the library cannot take.
        mode.ignores_library =
            self.question == Question::Refinement && !self.launches[0].kernel.is_planned();
        let mut limits = super::limits(self.launches[side as usize]);
        let wild_ops = tame_work
            .map(|work| (work / OP_COST).saturating_add(1 << 10).saturating_mul(WILD_GROWTH));
        limits.ops.most = limits.ops.most.min(wild_ops.unwrap_or(u64::MAX));
        mode.limits = Some(limits);
        Evaluation::of(self.launches[side as usize], mode)
    }

    pub fn try_on(&self, draw: &Draw, tame_work: Option<u64>) -> Tried {
        let mut runs = Side::BOTH.map(|side| self.run(side, draw, tame_work, None));
        let mut tried = Tried {
            outcome: Outcome::Agree,
            compared: 0,
            inexact: 0,
            work: runs
                .iter()
                .map(|run| run.session.limits)
                .map(|all| all.ops.spent * OP_COST + all.elements.spent)
                .fold(0, u64::saturating_add),
            has_written: false,
            drawn: Drawn::by(&runs, draw),
            branches: BTreeMap::new(),
            assumptions: runs[0].assumptions(&[]),
        };
        let rerun = |side, noise| self.run(side, draw, tame_work, Some(noise));
        if let Err(outcome) =
            self.ran_alike(&runs).and_then(|()| self.judge(&mut runs, draw, rerun, &mut tried))
        {
            tried.outcome = outcome;
        }
        tried
    }

    /// The error is the outcome, if some module did not reach its end unharmed.
    fn ran_alike(&self, runs: &[Evaluation; 2]) -> Result<(), Outcome> {
        let failure = |run: &Evaluation| {
            let flaw = run.session.flaws().find(|(_, flaw)| flaw.kind != FlawKind::ReadOutside);
            let flaw = flaw.map(|(site, flaw)| Failure::Flaw(*site, flaw.clone().into()));
            run.session.stopped().cloned().map(Failure::Stopped).or(flaw)
        };
        let stops = |side, failure| Outcome::Open(Gap::Stops(side, failure));
        let (side, only) = match runs.each_ref().map(failure) {
            [None, None] => return Ok(()),
            // The check of a compiled kernel has judged its flaws.
            [_, Some(_)]
                if self.question == Question::Compilation
                    && runs.iter().all(|run| run.session.stopped().is_none()) =>
            {
                return Ok(());
            }
            [Some(first), Some(_)] => return Err(stops(Side::First, first)),
            [Some(only), None] => (Side::First, only),
            [None, Some(only)] => (Side::Second, only),
        };
        let is_blamed = only.is_fault() && self.trusted != Some(side);
        Err(if is_blamed { Outcome::Breaks(side, only) } else { stops(side, only) })
    }

    /// The error is any outcome but agreement.
    fn judge(
        &self,
        runs: &mut [Evaluation; 2],
        draw: &Draw,
        rerun: impl Fn(Side, u64) -> Evaluation<'m>,
        tried: &mut Tried,
    ) -> Result<(), Outcome> {
        let Some(outputs) = Output::all(runs) else {
            return Err(Outcome::Breaks(Side::Second, Failure::OtherResults));
        };
        let Sorted { compared, mut suspects, undefined } = self.sort(runs, &outputs)?;
        tried.has_written = outputs.iter().any(|output| !output.indices.is_empty());
        let judges: &[Side] = self.trusted.as_ref().map_or(&Side::BOTH, std::slice::from_ref);
        for attempt in 0..NOISY_RUNS[1] {
            let left = suspects
                .iter()
                .filter(|suspect| suspect.stale.is_none() && !suspect.is_explained(judges))
                .count();
            let has_stale = suspects.iter().any(|suspect| suspect.stale.is_some());
            if left == 0 || attempt >= NOISY_RUNS[0] && (has_stale || left > compared.div_ceil(100))
            {
                break;
            }
            for &side in judges {
                let mut noisy = rerun(side, attempt);
                if noisy.session.stopped().is_none() {
                    suspects.iter_mut().for_each(|suspect| {
                        suspect.widen(side, &outputs[suspect.output], &mut noisy)
                    });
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
            let cause = |side: Side| {
                runs[side as usize].session.machine.causes.of(found.elements[side as usize].mark)
            };
            return Err(Outcome::Differ(Box::new(Difference {
                output: output.name.clone(),
                index: found.index,
                values: found.elements.map(|element| output.ty.spell(element.bits)),
                allowed: found.allowed(judges),
                count: unexplained.len(),
                stale: found.stale.map(|side| (side, cause(side).clone())),
                data: data_of(draw, tried.drawn),
            })));
        }
        for (side, run) in Side::BOTH.into_iter().zip(&*runs) {
            tried
                .branches
                .extend(run.shared.branches.iter().map(|(&line, &ways)| ((side, line), ways)));
        }
        if let Some(found) = gross.first() {
            let gap = Gap::Rounding {
                output: outputs[found.output].name.clone(),
                index: found.index,
                gap: found.gap,
            };
            // The other elements must not carry a compiled kernel to a pass.
            return Err(match self.question {
                Question::Compilation => Outcome::Open(gap),
                _ => Outcome::AgreeWhereDefined(gap),
            });
        }
        undefined.map_or(Ok(()), |gap| Err(Outcome::AgreeWhereDefined(gap)))
    }

    fn sort(&self, runs: &mut [Evaluation; 2], outputs: &[Output]) -> Result<Sorted, Outcome> {
        let mut sorted = Sorted::default();
        for (position, output) in outputs.iter().enumerate() {
            for indices in &output.indices {
                let read = runs.each_mut().map(|run| output.read(run, indices.clone()));
                for index in indices.clone() {
                    let at = index - indices.start;
                    let elements = read
                        .each_ref()
                        .map(|all| all.as_ref().map_or(Element::ZERO, |all| all.get(at)));
                    self.sort_one(runs, (position, output), index, elements, &mut sorted)?;
                }
            }
        }
        Ok(sorted)
    }

    /// `position` is that of the output.
    fn sort_one(
        &self,
        runs: &[Evaluation; 2],
        (position, output): (usize, &Output),
        index: usize,
        elements: [Element; 2],
        sorted: &mut Sorted,
    ) -> Result<(), Outcome> {
        if elements.iter().all(|element| element.mark == OVERFLOW) {
            return Ok(());
        }
        let elements = elements.map(|element| {
            if element.mark == OVERFLOW { Element::known(element.bits) } else { element }
        });
        let mut suspect = Suspect::new(position, index, output.ty, elements);
        if elements.iter().all(|element| element.is_known()) {
            sorted.compared += usize::from(!output.ty.value(elements[0].bits).is_nan());
            sorted.suspects.extend((suspect.gap > 0.0).then_some(suspect));
            return Ok(());
        }
        let mut causes = [None; 2];
        for ((cause, run), Element { mark, .. }) in causes.iter_mut().zip(runs).zip(elements) {
            match mark.state() {
                State::Known => {}
                State::Poison => *cause = Some(run.session.machine.causes.of(mark)),
                State::Unknown | State::Doubtful => {
                    let cause = run.session.machine.causes.of(mark).clone();
                    return Err(Outcome::Open(Gap::Unknown(Obstacle::Needs {
                        what: output.name.clone(),
                        cause,
                    })));
                }
            }
        }
        let (side, cause) = match causes {
            _ if causes.contains(&Some(&Cause::Doubt)) => return Ok(()),
            [_, Some(cause)] if causes[0].is_none() || self.trusted == Some(Side::Second) => {
                (Side::Second, cause)
            }
            [Some(cause), _] => (Side::First, cause),
            [None, _] => return Ok(()),
        };
        // With nothing to trust, a division by zero may only show that the data does not suit.
        let is_excused = cause.poison() == Some(PoisonKind::Unstated)
            || self.trusted.is_none() && *cause == Cause::NoResult;
        if causes[side.other() as usize].is_none() && self.trusted != Some(side) && !is_excused {
            suspect.stale = Some(side);
            sorted.suspects.push(suspect);
        } else if sorted.undefined.is_none() {
            let output = output.name.clone();
            sorted.undefined = Some(Gap::Undefined { side, output, index, cause: cause.clone() });
        }
        Ok(())
    }
}

fn data_of(draw: &Draw, drawn: Drawn) -> Data {
    match draw.integers {
        _ if drawn == Drawn::default() => Data::Given,
        Spread::Small if drawn.floats => Data::Floats(draw.floats),
        integers => Data::Integers(integers),
    }
}
