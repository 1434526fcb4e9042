//! What each core did, in the detail that a profile and advice need.

use tileproof_tensor::DType;

use crate::program::Program;
use crate::program::target::{PIPES, Pipe};
use crate::timing::cost::{Job, Work};
use crate::timing::observer::Observer;
use crate::timing::schedule;
use crate::timing::{Rates, Timing, TimingError, summary};

/// Times are in cycles.
#[derive(Clone, Default)]
pub(crate) struct CoreTally {
    /// From the end of the launch cost to the end of its last instruction.
    pub cycles: f64,
    /// How long each pipe worked.
    pub busy: [f64; PIPES],
    /// How long waits for flags held its dispatch.
    pub waiting: f64,
    /// The work of its cube or vector pipe, by the type of the first operand.
    arithmetic: Vec<(DType, Arithmetic)>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Arithmetic {
    pub cycles: f64,
    pub instructions: u64,
}

impl CoreTally {
    /// The work of its cube or vector pipe on the types that `counts`.
    pub fn arithmetic(&self, counts: impl Fn(DType) -> bool) -> Arithmetic {
        let counted = self.arithmetic.iter().filter(|&&(dtype, _)| counts(dtype));
        counted.fold(Arithmetic::default(), |sum, (_, part)| Arithmetic {
            cycles: sum.cycles + part.cycles,
            instructions: sum.instructions + part.instructions,
        })
    }
}

/// Like [`time`](crate::timing::time), with a tally for each core of the layout.
pub(crate) fn tally(program: &Program) -> Result<(Timing, Vec<CoreTally>), TimingError> {
    let rates = &Rates::of(program.target());
    let mut cores = vec![CoreTally::default(); program.layout().cores.len()];
    let outcome = schedule::play(program, rates, &mut cores)?;
    for (core, work) in cores.iter_mut().zip(&outcome.cores) {
        core.cycles = work.end - rates.launch;
        core.busy = work.cycles;
    }
    Ok((summary(program.layout(), rates, &outcome), cores))
}

impl Observer for Vec<CoreTally> {
    fn held(&mut self, core: usize, pipe: Pipe, job: &Job, start: f64, end: f64) {
        let CoreTally { waiting, arithmetic, .. } = &mut self[core];
        match (pipe, job.work, job.dtype) {
            (Pipe::Scalar, Work::Wait(_), _) => *waiting += end - start,
            (Pipe::Cube | Pipe::Vector, _, Some(dtype)) => {
                let known = arithmetic.iter().position(|&(other, _)| other == dtype);
                let place = known.unwrap_or_else(|| {
                    arithmetic.push((dtype, Arithmetic::default()));
                    arithmetic.len() - 1
                });
                arithmetic[place].1.cycles += end - start;
                arithmetic[place].1.instructions += 1;
            }
            _ => {}
        }
    }
}
