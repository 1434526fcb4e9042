//! What the executor must show, given what the explorer and the checker found.

use std::collections::BTreeSet;

use tileproof_device::machine::{
    ExecuteError, ExecuteOptions, Execution, Schedule, execute, reaches,
};
use tileproof_device::program::{Buffer, Program};
use tileproof_tensor::{DType, Tensor};

use super::explorer::{Features, Hazard};
use super::{Complaint, demand};
use tileproof::kernel::{CheckReport, FindingKind};

const SCHEDULES: [Schedule; 5] =
    [Schedule::InOrder, Schedule::Seed(0), Schedule::Seed(1), Schedule::Seed(2), Schedule::Seed(3)];

/// Each race can be replayed with either instruction first.
pub(super) fn witnesses_replay(
    program: &Program,
    hazards: &BTreeSet<Hazard>,
    features: &Features,
    report: &CheckReport,
) -> Result<(), Complaint> {
    // A replay ignores queue limits, and a full queue may be all that keeps a wait from its rival's set.
    let may_hang = hazards.contains(&Hazard::Deadlock) || features.has_two_pipe_flag;
    for race in report.findings.iter().filter(|finding| finding.kind == FindingKind::Race) {
        let witness = race.witness.ok_or("a race has no witness")?;
        for witness in [witness.swapped(), witness] {
            demand(reaches(program, &witness), || format!("{witness:?} is not reached"))?;
            let is_met = match run(program, Schedule::Replay(witness)) {
                Ok(execution) => execution.met_witness,
                Err(ExecuteError::Deadlock { .. }) => may_hang,
                Err(error) => return Err(error.to_string()),
            };
            demand(is_met, || format!("{witness:?} is not met in a run"))?;
        }
    }
    Ok(())
}

/// A run hangs only if the program can. Where each wait has only one set to pair with, it then must.
pub(super) fn deadlock_shows(
    program: &Program,
    hazards: &BTreeSet<Hazard>,
    features: &Features,
) -> Result<(), Complaint> {
    let can_hang = hazards.contains(&Hazard::Deadlock);
    for schedule in SCHEDULES {
        let (is_right, outcome) = match run(program, schedule) {
            Ok(_) => (!can_hang || features.has_two_pipe_flag, "ends"),
            Err(ExecuteError::Deadlock { .. }) => (can_hang, "hangs"),
            Err(error) => return Err(error.to_string()),
        };
        demand(is_right, || format!("the run {outcome} under {schedule:?}"))?;
    }
    Ok(())
}

/// Every schedule gives the same bits, and none of them is poison.
pub(super) fn outputs_are_settled(program: &Program, features: &Features) -> Result<(), Complaint> {
    let mut results = BTreeSet::new();
    for schedule in SCHEDULES {
        let execution = run(program, schedule).map_err(|error| error.to_string())?;
        demand(execution.poisoned == 0, || "safe, but an output is poisoned".to_owned())?;
        results.insert(
            execution.outputs.iter().flat_map(Tensor::as_bytes).copied().collect::<Vec<_>>(),
        );
    }
    demand(results.len() == 1 || features.has_float_atomics, || {
        "safe, but the output depends on the schedule".to_owned()
    })
}

fn run(program: &Program, schedule: Schedule) -> Result<Execution, ExecuteError> {
    let supplied = program.layout().buffers.iter().filter(|buffer| buffer.role.is_supplied());
    let inputs: Vec<_> = supplied.enumerate().map(|(nth, buffer)| input(nth, buffer)).collect();
    let mut options = ExecuteOptions::default();
    options.schedule = schedule;
    execute(program, &inputs.iter().collect::<Vec<_>>(), &options)
}

/// Small integers, which differ from their neighbours and from those of the other inputs.
fn input(nth: usize, buffer: &Buffer) -> Tensor {
    let values = (0..buffer.bytes / buffer.dtype.size()).map(|i| (3 + i + 40 * nth) % 127);
    let tensor = match buffer.dtype {
        DType::I8 => Tensor::new(&buffer.shape, values.map(|value| value as i8).collect()),
        DType::I32 => Tensor::new(&buffer.shape, values.map(|value| value as i32).collect()),
        dtype => Tensor::new(&buffer.shape, values.map(|value| value as f32).collect())
            .and_then(|tensor| tensor.to_dtype(dtype)),
    };
    tensor.expect("the values fill the shape, and every type holds them")
}
