//! Computes what a launch leaves in its buffers.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use tileproof_device::machine::{Output, Poisoned, Schedule};
use tileproof_device::program::{Assumption, ElementType, Flaw, Halt, Limit, Obstacle, Site};
use tileproof_device::session::{Part, Stopped, Usage};
use tileproof_tensor::Tensor;

use super::evaluation::{Evaluation, Mode};
use super::launch::Bound;
use super::seeded::Unsupplied;

/// The most bytes of one buffer that a run returns.
const MAX_SAVED: usize = 1 << 32;

/// What a launch left in the buffers that were asked for.
#[derive(Clone, Debug)]
pub struct Run {
    /// Flat, and in the order asked. The error is why there are none.
    pub buffers: Result<Vec<Tensor>, Stopped>,
    /// The first flaw of each kind.
    pub flaws: Vec<(Site, Flaw)>,
    /// The undefined contents that reach the caller's buffers.
    pub spoiled: Vec<Poisoned>,
    /// What the values rest on.
    pub assumptions: Vec<Assumption>,
}

/// Computes a launch under a timing. A buffer with no data is seeded if the launch says so, and otherwise starts as
/// zeros, if the launch writes to it.
pub fn run(launch: &Bound, wanted: &[usize], schedule: Schedule) -> Run {
    let mut evaluation = evaluate(launch, schedule);
    let open = |halt| Stopped { site: None, halt };
    if let Some(obstacle) = evaluation.lacking_data() {
        let buffers = Err(open(obstacle.into()));
        return Run { buffers, flaws: Vec::new(), spoiled: Vec::new(), assumptions: Vec::new() };
    }
    let buffers = match evaluation.session.stopped().cloned() {
        Some(stopped) => Err(stopped),
        None => {
            let mut outputs = Vec::new();
            let saved = evaluation.save(wanted, &mut outputs).map_err(open);
            saved.map(|()| outputs.into_iter().map(Output::into_tensor).collect())
        }
    };
    Run {
        buffers,
        flaws: evaluation.session.flaws().cloned().collect(),
        spoiled: evaluation.session.poisoned(),
        assumptions: evaluation.assumptions(wanted),
    }
}

/// Gives what [`run`] does in program order, on all threads. No block may wait for another, or touch what another
/// writes. `usage` is that of the whole launch.
pub fn run_apart(launch: &Bound, wanted: &[usize], usage: &[Usage]) -> Run {
    let outputs = Mutex::new(Vec::new());
    let run_part = |part: Part| {
        let part = launch.only(Part { usage: usage.to_vec(), ..part });
        let mut evaluation = evaluate(&part, Schedule::InOrder);
        let session = &mut evaluation.session;
        let is_clean = session.stopped().is_none()
            && session.flaws().next().is_none()
            && session.poisoned().is_empty();
        (is_clean && evaluation.lacking_data().is_none()).then_some(())?;
        evaluation
            .save(wanted, &mut outputs.lock().unwrap_or_else(PoisonError::into_inner))
            .ok()?;
        Some(evaluation.assumptions(wanted))
    };
    let parts = launch.parts().into_par_iter();
    // With the whole launch's usage, every part has the same assumptions.
    let Some(assumptions) =
        parts.map(run_part).collect::<Option<Vec<_>>>().and_then(|mut all| all.pop())
    else {
        // What goes wrong is told as one run sees it.
        drop(outputs);
        return run(&launch.quiet(), wanted, Schedule::InOrder);
    };
    let outputs = outputs.into_inner().unwrap_or_else(PoisonError::into_inner);
    let buffers = Ok(outputs.into_iter().map(Output::into_tensor).collect());
    Run { buffers, flaws: Vec::new(), spoiled: Vec::new(), assumptions }
}

fn evaluate<'m>(launch: &'m Bound<'m>, schedule: Schedule) -> Evaluation<'m> {
    let mut mode = Mode::computing(match &launch.unsupplied {
        seeded @ Unsupplied::Seeded(_) => seeded.clone(),
        _ => Unsupplied::Zeros,
    });
    mode.session.schedule = schedule;
    Evaluation::of(launch, mode)
}

impl Evaluation<'_> {
    /// Zeros stand in only for what the launch writes.
    fn lacking_data(&self) -> Option<Obstacle> {
        let launch = self.shared.launch;
        let is_lacking = |&(at, _, usage): &(usize, _, Usage)| {
            launch.given[at].data.is_none() && usage.read_up_to > 0 && usage.written_up_to == 0
        };
        let (_, input, _) = self.user_buffers().find(is_lacking)?;
        matches!(self.shared.unsupplied, Some(Unsupplied::Zeros))
            .then(|| Obstacle::NoData(input.name.clone()))
    }

    /// Puts what it wrote to these arguments in their outputs, which it makes if there are none yet. Each has all of
    /// its buffer if the size of that is known, and otherwise as much as the launch writes.
    fn save(&mut self, wanted: &[usize], outputs: &mut Vec<Output>) -> Result<(), Halt> {
        for (nth, &position) in wanted.iter().enumerate() {
            let parameter = &self.shared.launch.kernel.parameters[position];
            let (Some(buffer), Some(ty)) =
                (&self.shared.arguments[position], parameter.element_type())
            else {
                return Err(Obstacle::Unmodelled(format!("The type of {}", parameter.name)).into());
            };
            let written = self.session.usage(buffer).written_up_to;
            let (ty, bytes) = match self.shared.launch.given[position].is_raw {
                true if written == 0 => (ElementType::BYTE, 0),
                true => (ElementType::BYTE, buffer.bytes.unwrap_or(written)),
                false => (ty, buffer.bytes.unwrap_or(written)),
            };
            let machine = &self.session.machine;
            if nth == outputs.len() {
                let output =
                    (bytes <= MAX_SAVED).then(|| machine.memories.output(buffer, ty, bytes));
                outputs.push(output.flatten().ok_or(Limit::Saved(MAX_SAVED as u64))?);
            }
            if let Some(unknown) = machine.memories.save(buffer, &mut outputs[nth]) {
                let cause = machine.causes.of(unknown).clone();
                return Err(Obstacle::Needs { what: parameter.name.clone(), cause }.into());
            }
        }
        Ok(())
    }
}
