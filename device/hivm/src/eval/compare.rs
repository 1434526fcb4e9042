//! Runs two modules on the same seeded data, and compares what they leave.
//!
//! Where the bits differ, the first module is run again with every rounded result moved by a step at
//! random. A difference is put down to rounding if it is within a few times what that does.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::kernel::ParameterKind;
use super::launch::Bound;
use super::memory::{Flavour, Unsupplied};
use super::number::{Elem, Lane, Mark, Noise, State};
use super::world::World;
use super::{Assumptions, Failure};

const TRIALS: [Flavour; 2] = [Flavour::Mixed, Flavour::Positive];
/// The most trials that are added while a branch on data has gone only one way.
const WIDE_TRIALS: u64 = 6;
const NOISY_RUNS: u64 = 24;
/// The allowance, in the largest deviations of the noisy runs.
const DEVIATIONS: f64 = 3.0;
/// A difference above this share of the outputs' size is too large to pass, whatever explains it.
const WIDEST: f64 = 0.01;

/// How two modules compare on one launch.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// Every output agrees.
    Agree,
    /// So does every output that the first module defines. The sentences name one that it does not.
    AgreeWhereDefined(String),
    /// The first that does not agree.
    Differ(Difference),
    /// The second module goes wrong where the first does not, as a sentence.
    Breaks(String),
    /// Why there is no answer, as sentences.
    Open(String),
}

/// One element on which two modules disagree.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The argument or result.
    pub output: String,
    /// The element's position in it.
    pub index: usize,
    /// The value that each module gives, as text.
    pub values: [String; 2],
    /// The largest difference that rounding explains.
    pub allowed: f64,
    /// How many elements of all outputs differ so.
    pub count: usize,
    /// The buffer whose stale or unwritten bytes the second value comes from, if it does.
    pub stale: Option<String>,
}

/// The outcome, and how much it covers.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Comparison {
    pub outcome: Outcome,
    /// Elements that were compared, and those of them that differ within rounding.
    pub compared: usize,
    pub inexact: usize,
    pub assumptions: Assumptions,
}

type Branches = BTreeMap<u32, [bool; 2]>;
type Output = (String, Elem, Vec<Lane>);

fn run<'m>(launch: &'m Bound<'m>, data: Unsupplied, noise: Option<u64>) -> World<'m> {
    let mut world = World::new(launch, Some(data), false);
    world.noise = Noise(noise.map(Rng::with_seed));
    world.run();
    world
}

/// Each buffer as far as either module wrote it, and then the results.
fn outputs(world: &World, extents: &[(usize, usize)]) -> Result<Vec<Output>, String> {
    let of_buffer = |&(position, bytes): &(usize, usize)| {
        world.contents(position, bytes).map(|(elem, lanes)| (format!("arg{position}"), elem, lanes))
    };
    let mut outputs = extents.iter().map(of_buffer).collect::<Result<Vec<_>, _>>()?;
    outputs.extend(world.results.iter().cloned());
    Ok(outputs)
}

/// Compares the same launch of two kernels.
///
/// # Errors
/// If they do not take the same arguments.
pub fn compare(before: &Bound, after: &Bound, seed: u64) -> Result<Comparison, String> {
    let signature = |launch: &Bound| -> Vec<_> {
        launch
            .kernel
            .parameters
            .iter()
            .map(|p| (p.elem(), p.kind == ParameterKind::Buffer))
            .collect()
    };
    if signature(before) != signature(after) {
        return Err("the two kernels do not take the same arguments; compare two stages of one kernel, from after the compiler has added its own arguments".to_owned());
    }
    let mut total = Comparison {
        outcome: Outcome::Agree,
        compared: 0,
        inexact: 0,
        assumptions: Assumptions::default(),
    };
    let mut branches = Branches::new();
    let one_sided = |branches: &Branches| -> Vec<u32> {
        branches.iter().filter(|(_, ways)| ways.contains(&false)).map(|(&line, _)| line).collect()
    };
    let flavours = TRIALS.into_iter().chain((0..WIDE_TRIALS).map(|_| Flavour::Wide));
    for (trial, flavour) in (0..).zip(flavours) {
        if flavour == Flavour::Wide && one_sided(&branches).is_empty() {
            break;
        }
        let data = Unsupplied::Seeded(seed.wrapping_mul(2).wrapping_add(trial), flavour);
        match total.add([before, after], data, &mut branches) {
            Ok(Outcome::Agree) => {}
            Ok(partly @ Outcome::AgreeWhereDefined(_)) => {
                if flavour != Flavour::Wide && total.outcome == Outcome::Agree {
                    total.outcome = partly;
                }
            }
            Ok(found) => return Ok(Comparison { outcome: found, ..total }),
            // Such data may well be outside what the kernel is meant for.
            Err(_) if flavour == Flavour::Wide => {}
            Err(cause) => total.outcome = Outcome::Open(cause),
        }
    }
    total.assumptions.one_sided = one_sided(&branches);
    Ok(total)
}

impl Comparison {
    /// Runs one trial. An error is why it has no answer.
    fn add(
        &mut self,
        [before, after]: [&Bound; 2],
        data: Unsupplied,
        branches: &mut Branches,
    ) -> Result<Outcome, String> {
        let first = run(before, data, None);
        self.assumptions.merge(first.assumptions(&[]));
        first
            .failure()
            .map_or(Ok(()), |found| Err(format!("The first module stops. {}", found.cause)))?;
        let second = run(after, data, None);
        match second.failure() {
            Some(Failure { cause, is_fault: true }) => return Ok(Outcome::Breaks(cause)),
            Some(Failure { cause, .. }) => return Err(format!("The second module stops. {cause}")),
            None => {}
        }
        let written = |world: &World, at: usize| {
            world.arguments[at].as_ref().map_or(0, |b| b.written_up_to.get())
        };
        let extents =
            first.user_buffers().map(|(at, _)| (at, written(&first, at).max(written(&second, at))));
        let extents: Vec<_> = extents.filter(|&(_, bytes)| bytes > 0).collect();
        let (expected, actual) = (outputs(&first, &extents)?, outputs(&second, &extents)?);
        let forms = |all: &[Output]| {
            all.iter().map(|(_, elem, lanes)| (*elem, lanes.len())).collect::<Vec<_>>()
        };
        if forms(&expected) != forms(&actual) {
            return Ok(Outcome::Breaks("It returns results of other types or sizes.".to_owned()));
        }
        let mut suspects = self.suspects(&expected, &actual, [&first, &second])?;
        for noise in 0..NOISY_RUNS {
            if suspects.iter().all(|suspect| suspect.is_explained() || suspect.is_stale) {
                break;
            }
            let noisy = run(before, data, Some(noise));
            let outputs = outputs(&noisy, &extents)
                .ok()
                .filter(|o| noisy.failure().is_none() && forms(o) == forms(&expected));
            outputs
                .iter()
                .for_each(|outputs| suspects.iter_mut().for_each(|suspect| suspect.widen(outputs)));
        }
        let count = suspects.iter().filter(|suspect| !suspect.is_explained()).count();
        self.inexact += suspects.len() - count;
        let unexplained = || suspects.iter().filter(|suspect| !suspect.is_explained());
        if let Some(found) =
            unexplained().find(|suspect| suspect.gap > 0.0).or(unexplained().next())
        {
            let (Suspect { output, index, elem, .. }, name) = (*found, &expected[found.output].0);
            let lanes = [&expected, &actual].map(|all| all[output].2[index]);
            let stale = found.is_stale.then(|| second.sources.name(lanes[1].mark).to_owned());
            let (output, values) = (name.clone(), lanes.map(|lane| elem.spell(lane.bits)));
            return Ok(Outcome::Differ(Difference {
                output,
                index,
                values,
                allowed: found.allowed(),
                count,
                stale,
            }));
        }
        let sizes: Vec<_> = expected.iter().map(typical_size).collect();
        if let Some(found) = suspects.iter().find(|suspect| suspect.is_gross(sizes[suspect.output]))
        {
            return Err(format!(
                "Element {} of {} differs by {:e}. Rounding alone can move it that far, so this data shows \
                 nothing; try another --seed, or supply --data.",
                found.index, expected[found.output].0, found.gap
            ));
        }
        for (name, _, lanes) in &expected {
            if let Some(index) = lanes.iter().position(|lane| !lane.is_known()) {
                let source = first.sources.name(lanes[index].mark);
                return Ok(Outcome::AgreeWhereDefined(format!(
                    "The first module leaves element {index} of {name} undefined, from {source}. The \
                     elements that it defines agree."
                )));
            }
        }
        for (&line, ways) in &first.branches {
            let known = branches.entry(line).or_default();
            *known = [known[0] | ways[0], known[1] | ways[1]];
        }
        Ok(Outcome::Agree)
    }

    /// The elements that differ. Those that the first module leaves undefined may be anything.
    fn suspects(
        &mut self,
        expected: &[Output],
        actual: &[Output],
        worlds: [&World; 2],
    ) -> Result<Vec<Suspect>, String> {
        let mut suspects = Vec::new();
        for (output, ((name, elem, expected), (_, _, actual))) in
            expected.iter().zip(actual).enumerate()
        {
            for (index, (old, new)) in expected.iter().zip(actual).enumerate() {
                let mut marks = worlds.iter().zip([old.mark, new.mark]);
                if let Some((world, mark)) =
                    marks.find(|(_, m)| matches!(m.state, State::Unknown | State::Doubtful))
                {
                    return Err(world.sources.need(name, Mark { state: State::Unknown, ..mark }));
                }
                let (elem, value, is_stale) = (*elem, elem.value(old.bits), !new.is_known());
                let gap = if old.bits == new.bits {
                    0.0
                } else {
                    distance(elem, value, elem.value(new.bits))
                };
                self.compared += usize::from(old.is_known() && !value.is_nan());
                if old.is_known() && (is_stale || gap > 0.0) {
                    suspects.push(Suspect {
                        output,
                        index,
                        elem,
                        value,
                        gap,
                        deviation: 0.0,
                        is_stale,
                    });
                }
            }
        }
        Ok(suspects)
    }
}

/// Of two values whose bits differ. All NaNs are alike, and so are the two zeros.
fn distance(elem: Elem, a: f64, b: f64) -> f64 {
    match (a - b).abs() {
        gap if elem.format().is_none() => gap.max(1.0),
        _ if a == b || a.is_nan() && b.is_nan() => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap,
    }
}

/// The mean magnitude of the finite elements.
fn typical_size((_, elem, lanes): &Output) -> f64 {
    let sizes = lanes.iter().filter(|lane| lane.is_known()).map(|lane| elem.value(lane.bits).abs());
    sizes.filter(|size| size.is_finite()).sum::<f64>() / lanes.len().max(1) as f64
}

#[derive(Clone, Copy)]
struct Suspect {
    output: usize,
    index: usize,
    elem: Elem,
    value: f64,
    gap: f64,
    /// The furthest that a noisy run has been from `value`.
    deviation: f64,
    is_stale: bool,
}

impl Suspect {
    fn widen(&mut self, noisy: &[Output]) {
        let value = self.elem.value(noisy[self.output].2[self.index].bits);
        if value != self.value {
            self.deviation = self.deviation.max(distance(self.elem, self.value, value));
        }
    }

    fn allowed(&self) -> f64 {
        DEVIATIONS * self.deviation
    }

    fn is_explained(&self) -> bool {
        !self.is_stale && self.gap <= self.allowed()
    }

    /// One step of its type is never that.
    fn is_gross(&self, typical: f64) -> bool {
        let step = self.elem.format().map_or(1.0, |format| 2.0 * format.ulp(self.value));
        self.gap > step
            && (self.gap.is_infinite() || self.gap > WIDEST * self.value.abs().max(typical))
    }
}
