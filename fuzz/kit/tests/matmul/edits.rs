//! Faults that real kernels have had, put into ours.

use std::collections::BTreeMap;

use tileproof::kernel::{CheckReport, Safety};
use tileproof_device::kernels::ascend::{self, Problem, Ratio, Settings};
use tileproof_device::machine::{ExecuteOptions, Schedule, execute, reaches};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Instruction, Op, Position, Program};
use tileproof_tensor::{Activation, DType, Tensor};

use crate::{graph, strictly};

fn small() -> Settings {
    let mut settings = Settings::default();
    (settings.cores, settings.slots, settings.k_steps, settings.vector_rows) = (Some(2), 2, 2, 8);
    (settings.tile_m, settings.tile_n, settings.tile_k) = (16, 32, 32);
    settings
}

fn program(settings: &Settings, k: usize, n: usize, counts: &[usize]) -> Program {
    let problem = Problem::new(k, n, counts, Activation::FastGelu);
    ascend::grouped_matmul(&problem, settings).unwrap().program
}

/// Five tiles for each of two blocks.
fn launch() -> Program {
    program(&small(), 70, 64, &[40, 0, 19])
}

fn without(program: &Program, is_dropped: impl Fn(Position, &Instruction) -> bool) -> Program {
    program.edited(|at, found| if is_dropped(at, found) { Vec::new() } else { vec![found.clone()] })
}

#[track_caller]
fn assert_caught(program: &Program, kinds: &[&str], phrase: &str) -> CheckReport {
    let report = strictly(program);
    let mut found: Vec<_> = report.findings.iter().map(|finding| finding.kind.name()).collect();
    found.sort_unstable();
    found.dedup();
    assert_eq!(found, kinds, "{report}");
    assert!(report.findings.iter().any(|finding| finding.message.contains(phrase)), "{report}");
    assert!(report.findings.iter().flat_map(|found| found.witness).all(|w| reaches(program, &w)));
    report
}

#[test]
fn the_unedited_launch_is_safe() {
    assert_eq!(strictly(&launch()).verdict, Safety::Safe);
}

/// Moves the first `count` waits for a free slot to the final drain, so that the flag still balances.
fn with_late_waits(program: &Program, count: usize) -> Program {
    let mut held: Vec<Instruction> = Vec::new();
    program.edited(|_, found| match found.origin.step {
        "wait for slot" if held.len() < count => {
            held.push(found.clone());
            Vec::new()
        }
        "final drain" => held.drain(..).chain([found.clone()]).collect(),
        _ => vec![found.clone()],
    })
}

#[test]
fn reusing_a_slot_without_a_wait_is_a_race() {
    let _ = assert_caught(&with_late_waits(&launch(), usize::MAX), &["race"], "of `workspace`");
    let dropped = without(&launch(), |_, found| found.origin.step == "wait for slot");
    let _ = assert_caught(&dropped, &["flag-leak", "race"], "of `workspace`");
}

#[test]
fn freeing_a_slot_before_it_is_read_is_a_race_that_spoils_the_output() {
    let sound = launch();
    let frees = sound.instructions().filter(|(_, found)| found.origin.step == "free slot");
    let frees: BTreeMap<_, _> = frees.map(|(at, found)| (at.core, found)).collect();
    let early = sound.edited(|at, found| match found.origin.step {
        "wait for tile" => vec![found.clone(), frees[&at.core].clone()],
        "free slot" => Vec::new(),
        _ => vec![found.clone()],
    });
    let report = assert_caught(&early, &["race"], "may be overwritten before they are read");
    let witness = report.findings[0].witness.unwrap();
    assert_ne!(output(&early, Schedule::Replay(witness)), output(&sound, Schedule::InOrder));
}

fn output(program: &Program, schedule: Schedule) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let inputs = program.layout().buffers.iter().filter(|buffer| buffer.role.is_supplied());
    let inputs: Vec<_> = (inputs.map(|buffer| {
        let values = (0..buffer.bytes / buffer.dtype.size()).map(|_| random.i8(-10..10));
        let flat = match buffer.dtype {
            DType::F32 => Tensor::from(values.map(|x| f32::from(x) / 50.0).collect::<Vec<_>>()),
            dtype => Tensor::from(values.collect::<Vec<_>>()).to_dtype(dtype).unwrap(),
        };
        flat.reshape(&buffer.shape).unwrap()
    }))
    .collect();
    let mut options = ExecuteOptions::default();
    options.schedule = schedule;
    let run = execute(program, &inputs.iter().collect::<Vec<_>>(), &options).unwrap();
    run.outputs[0].as_bytes().to_vec()
}

#[test]
fn a_vector_core_that_does_not_signal_hangs_its_cube_core() {
    let silent = without(&launch(), |at, found| at.core == 2 && found.origin.step == "free slot");
    let _ = assert_caught(&silent, &["deadlock"], "cross-core flag 3 needs vector core 0.1");
}

#[test]
fn no_final_drain_leaks_the_flag() {
    let undrained = without(&launch(), |_, found| found.origin.step == "final drain");
    let _ =
        assert_caught(&undrained, &["flag-leak"], "cross-core flag 3 is left set: 5 set, 3 waited");
}

#[test]
fn sixteen_unconsumed_sets_overflow_the_counter() {
    let mut settings = small();
    (settings.cores, settings.slots) = (Some(1), 15);
    let deepest = program(&settings, 32, 32, &[16 * 20]);
    assert_eq!(strictly(&deepest).verdict, Safety::Safe);
    let _ = assert_caught(
        &with_late_waits(&deepest, 1),
        &["flag-overflow", "race"],
        "set 16 must follow wait 1",
    );
}

#[test]
fn a_missing_vector_barrier_is_a_race_that_some_seed_shows() {
    let hasty = without(&launch(), |_, found| {
        found.origin.step == "token scales" && matches!(found.op, Op::Drain)
    });
    let _ = assert_caught(&hasty, &["race"], "the vector pipe needs a barrier");
    let right = output(&launch(), Schedule::InOrder);
    assert!((0..20).any(|seed| output(&hasty, Schedule::Seed(seed)) != right));
    assert!((0..20).all(|seed| output(&launch(), Schedule::Seed(seed)) == right));
}

#[test]
fn two_cores_that_share_a_slot_race() {
    let sound = launch();
    let workspace =
        sound.layout().buffers.iter().position(|buffer| buffer.name.as_ref() == "workspace");
    let shared = sound.edited(|at, found| {
        let mut moved = found.clone();
        if let Op::Copy { to, from, .. } = &mut moved.op {
            for region in [to, from].into_iter().filter(|region| Some(region.buffer()) == workspace)
            {
                let axes: Vec<_> =
                    region.axes().iter().map(|axis| (axis.extent, axis.stride)).collect();
                *region = region.strided(if at.core < 3 { 16 * 32 } else { 0 }, &axes);
            }
        }
        vec![moved]
    });
    let _ = assert_caught(&shared, &["race"], "the two clusters");
}

#[test]
fn a_tile_too_large_for_ub_is_out_of_bounds() {
    let (problem, mut settings) =
        (Problem::new(64, 256, &[128], Activation::None), Settings::default());
    settings.vector_rows = 32;
    let oversized = ascend::grouped_matmul_of_any_size(&problem, &settings).unwrap().program;
    let _ = assert_caught(&oversized, &["bounds"], "UB of vector core 0.0 is 36096 bytes short");
    let refusal = ascend::grouped_matmul(&problem, &settings).unwrap_err().to_string();
    assert!(refusal.starts_with("UB is 36096 bytes short"), "{refusal}");
    settings.device = ascend::Device::Ub256;
    assert_eq!(
        strictly(&ascend::grouped_matmul(&problem, &settings).unwrap().program).verdict,
        Safety::Safe
    );
}

/// The graph shares no logic with the checker, and must agree on every deletion.
#[test]
fn deleting_any_one_sync_is_reported_or_shown_redundant() {
    let (mut reported, mut redundant) = (0, BTreeMap::new());
    for (ratio, slots, vector_buffers) in [(Ratio::OneToTwo, 2, 2), (Ratio::OneToOne, 1, 1)] {
        let mut settings = small();
        (settings.cores, settings.ratio) = (Some(1), ratio);
        (settings.slots, settings.vector_buffers) = (slots, vector_buffers);
        let sound = program(&settings, 70, 32, &[27, 12]);
        let syncs = sound.instructions().filter(|(_, found)| found.op.destination().is_none());
        assert!(graph::is_sound(&sound));
        for (deleted, Instruction { pipe, op, origin }) in syncs {
            let mutant = without(&sound, |at, _| at == deleted);
            let (report, is_sound) = (strictly(&mutant), graph::is_sound(&mutant));
            let expected = if is_sound { Safety::Safe } else { Safety::Faulty };
            assert_eq!(
                report.verdict,
                expected,
                "{} {deleted} of {}\n{report}",
                op.name(),
                origin.step
            );
            if is_sound {
                assert!(matches!(
                    (pipe, &op),
                    (Pipe::Vector, Op::Drain) | (Pipe::Scalar, Op::Join(_))
                ));
                *redundant.entry((op.name(), origin.step)).or_insert(0) += 1;
            }
            reported += usize::from(!is_sound);
        }
    }
    println!("{reported} reported; redundant: {redundant:?}");
    assert!(reported > 400 && !redundant.is_empty());
}
