//! Races and deadlocks among streams, cores and clusters.

use crate::support::*;

fn scale(waits_for_load: bool) -> Program {
    Single::new().with(|stream, x, y, tile| {
        stream.step("load");
        stream.copy_async(tile, x);
        if waits_for_load {
            stream.sync_pipe(Pipe::Io);
        }
        stream.step("scale");
        double(stream, tile.slice(32..64));
        stream.copy(y, tile);
    })
}

#[test]
fn a_race_names_both_instructions_the_bytes_and_the_missing_order() {
    let phrases = [
        "NRAM[0x80..0x100) of `tile` may be read before they are written",
        "order.rs:8 (core 0.0, io pipe, #0, load): copy writes",
        "(core 0.0, vector pipe, #1, scale): mul reads",
        "the vector pipe must wait for the io pipe",
    ];
    let _ = assert_finds(&scale(false), "race", &phrases);
    assert_quiet(&scale(true));
}

#[test]
fn a_witness_shows_both_outcomes_and_so_do_seeds() {
    let (racy, right) = (scale(false), bits(&scale(true), Schedule::InOrder));
    let witness = report(&racy).findings[0].witness.unwrap();
    assert!(run(&racy, Schedule::Replay(witness)).unwrap().met_witness);
    assert_ne!(bits(&racy, Schedule::Replay(witness)), right);
    assert_eq!(bits(&racy, Schedule::Replay(witness.swapped())), right);
    let spoiled = (0..40).filter(|&seed| bits(&racy, Schedule::Seed(seed)) != right).count();
    assert!((1..40).contains(&spoiled), "{spoiled}");
    assert!((0..40).all(|seed| bits(&scale(true), Schedule::Seed(seed)) == right));
    assert!(!run(&scale(true), Schedule::Replay(witness)).unwrap().met_witness);
}

#[test]
fn some_seed_lets_a_copy_fall_thousands_of_instructions_behind() {
    let mut single = Single::new();
    let other = single.nram("other", 1);
    let program = single.with(|stream, x, y, tile| {
        stream.vector(Convert, other, [0.0.into()]);
        stream.copy_async(tile, x);
        stream.repeat(3000, move |stream, _| double(stream, other));
        double(stream, tile);
        stream.copy(y, tile);
    });
    let lucky = bits(&program, Schedule::InOrder);
    assert!((0..200).any(|seed| bits(&program, Schedule::Seed(seed)) != lucky));
}

#[test]
fn syncing_the_wrong_pipe_orders_nothing() {
    let program = Single::new().between(|stream, tile| {
        double(stream, tile);
        stream.sync_pipe(Pipe::Io);
        stream.scalar(Convert, Register::new(0, F32), [tile.slice(5..6).into()]);
    });
    let _ = assert_finds(
        &program,
        "race",
        &["NRAM[0x14..0x18)", "scalar pipe must wait for the vector"],
    );
}

/// Task 0 publishes a value in the output, and every task reads it before storing its own results.
fn offsets_in_the_output(reads_are_fenced: bool) -> Program {
    let mut builder = union(2);
    let y = builder.output("y", F32, &[8]);
    for (core, task) in builder.cores().into_iter().filter_map(|core| Some((core, core.task()?))) {
        let (stream, offset) = (builder.stream(core), Register::new(0, F32));
        if task == 0 {
            stream.scalar(Convert, y.at(7), [5.0.into()]);
        }
        stream.barrier(Barrier::ComputeCores);
        stream.scalar(Convert, offset, [y.at(7).into()]);
        stream.barrier(if reads_are_fenced { Barrier::ComputeCores } else { Barrier::MemoryCores });
        stream.scalar(Add, y.at(task), [offset.into(), 1.0.into()]);
    }
    builder.build()
}

#[test]
fn scratch_in_the_output_races_with_the_results() {
    let _ = assert_finds(
        &offsets_in_the_output(false),
        "race",
        &["GDRAM[0x1c..0x20) of `y`", "core 1.3"],
    );
    assert_quiet(&offsets_in_the_output(true));
}

#[test]
fn a_cluster_barrier_does_not_reach_another_cluster() {
    let program = |barrier| {
        let mut builder = union(2);
        let (shared, y) = (builder.workspace("shared", F32, &[]), builder.output("y", F32, &[]));
        for core in builder.cores() {
            let stream = builder.stream(core);
            if core.task() == Some(0) {
                stream.scalar(Convert, shared, [1.0.into()]);
            }
            stream.barrier(barrier);
            if core.task() == Some(4) {
                stream.scalar(Convert, y, [shared.into()]);
            }
        }
        builder.build()
    };
    let _ = assert_finds(&program(Barrier::Cluster), "race", &["two clusters need a barrier"]);
    assert_quiet(&program(Barrier::All));
}

#[test]
fn a_deadlock_says_who_waits_for_whom() {
    let mut builder = union(1);
    for core in builder.cores() {
        let stream = builder.stream(core);
        stream.barrier(Barrier::All);
        if core.task() != Some(0) {
            stream.barrier(Barrier::All);
        }
    }
    let program = builder.build();
    let phrases =
        ["wait 2 at the barrier of all cores of job 0 needs core 0.0 (ended)", "memory core 0"];
    let _ = assert_finds(&program, "deadlock", &phrases);
    assert!(matches!(run(&program, Schedule::Seed(1)), Err(ExecuteError::Deadlock { .. })));
}

#[test]
fn a_deadlock_within_a_core_names_the_missing_set_before_its_effects() {
    for (sets, cause) in [(0, "it never sets this flag"), (2, "it has only 2 of these sets")] {
        let mut single = Single::new();
        let [loaded, done] = ["loaded", "done"].map(|name| single.flag(name, FlagDepth::Unlimited));
        let program = single.between(|stream, _| {
            stream.wait(Pipe::Io, done);
            (0..sets).for_each(|_| stream.set(Pipe::Move, loaded));
            (0..=sets).for_each(|_| stream.wait(Pipe::Vector, loaded));
            stream.set(Pipe::Vector, done);
        });
        let effect = "flag `done` needs core 0.0 (held before its set, at ";
        let report = assert_finds(&program, "deadlock", &[cause, effect]);
        let message = &report.findings[0].message;
        assert!(message.find(cause) < message.find(effect), "{message}");
    }
}

#[test]
fn the_memory_core_must_come_to_a_cluster_barrier() {
    let program = |barrier| {
        let mut builder = union(1);
        for core in builder.cores().into_iter().filter(|core| core.task().is_some()) {
            builder.stream(core).barrier(barrier);
        }
        builder.build()
    };
    let _ = assert_finds(&program(Barrier::Cluster), "deadlock", &["needs memory core 0 (ended)"]);
    assert_quiet(&program(Barrier::ComputeCores));
}

/// Four cores store blocks of columns of one matrix, in many passes.
fn column_blocks(spill: usize) -> Program {
    let mut builder = Builder::new(&Device::Mlu590.target(), Launch::block(4)).unwrap();
    let y = builder.output("y", F32, &[4000, 40]);
    for (task, core) in builder.cores().into_iter().enumerate() {
        let tile = builder.alloc(core, Memory::Nram, "tile", F32, &[44]);
        let stream = builder.stream(core);
        stream.vector(Convert, tile, [(task as f64).into()]);
        stream.tiles(0..4000, 4, move |stream, rows| {
            let width = 10 + if (task, rows.start) == (2, 1236) { spill } else { 0 };
            let block = y.slice(rows).narrow(1, 10 * task..10 * task + width);
            stream.copy(block, tile.slice(0..4 * width));
        });
    }
    builder.build()
}

#[test]
fn interleaved_blocks_race_only_where_they_share_a_byte() {
    assert_quiet(&column_blocks(0));
    let _ = assert_finds(&column_blocks(1), "race", &["written twice", "tile 309"]);
}

#[test]
fn an_unmodelled_step_is_never_safe_but_hides_no_earlier_race() {
    let branch = "a branch on loaded data";
    assert_undecided(&Single::new().between(|stream, _| stream.unmodelled(branch)), branch);
    let racy = Single::new().with(|stream, x, _, tile| {
        stream.copy_async(tile, x);
        double(stream, tile);
        stream.unmodelled(branch);
    });
    let _ = assert_finds(&racy, "race", &[]);
}

#[test]
fn a_launch_past_the_budget_is_undecided_at_once() {
    let program =
        Single::new().between(|stream, tile| stream.repeat(1 << 40, move |s, _| double(s, tile)));
    assert_undecided(&program, "instructions");
    assert!(run(&program, Schedule::InOrder).unwrap_err().to_string().contains("instructions"));
    let prologue = Single::new().between(|stream, tile| {
        stream.repeat(100_000, move |s, trip| {
            s.repeat(if trip == 0 { 20_000 } else { 1 }, move |s, _| double(s, tile))
        });
    });
    assert_quiet(&prologue);
    let late = Single::new().between(|stream, _| {
        stream.repeat(9, |s, trip| s.repeat(usize::from(trip == 1) << 60, |_, _| {}))
    });
    assert_undecided(&late, "empty trips");
}

#[test]
fn cores_that_store_the_same_values_are_twins_and_any_others_race() {
    let program = |factor: fn(usize) -> f64| {
        let mut builder = Builder::new(&Device::Mlu590.target(), Launch::block(2)).unwrap();
        let (x, y) = (builder.input("x", F32, &[N]), builder.output("y", F32, &[N]));
        for (task, core) in builder.cores().into_iter().enumerate() {
            let tile = builder.alloc(core, Memory::Nram, "tile", F32, &[N]);
            let (stream, scale) = (builder.stream(core), Register::new(3, F32));
            stream.copy(tile, x);
            stream.scalar(Convert, scale, [factor(task).into()]);
            stream.vector(Mul, tile, [tile.into(), scale.into()]);
            stream.copy(y, tile);
        }
        builder.build()
    };
    let twins = report(&program(|_| 2.0));
    assert_eq!((twins.verdict, twins.warnings[0].kind), (Safety::Safe, FindingKind::TwinStore));
    assert!(twins.assumptions.iter().any(|assumption| assumption.contains("equal values")));
    let _ = assert_finds(&program(|task| task as f64), "race", &["written twice"]);
}

#[test]
fn atomics_commute_only_with_their_like() {
    let program = |function: fn(usize) -> Function| {
        let mut builder = Builder::new(&Device::Mlu590.target(), Launch::block(3)).unwrap();
        let (x, y) = (builder.input("x", F32, &[N]), builder.in_out("y", F32, &[N]));
        for (task, core) in builder.cores().into_iter().enumerate() {
            builder.stream(core).copy_atomic(function(task), y, x);
        }
        builder.build()
    };
    assert_quiet(&program(|_| Add));
    assert_eq!(run(&program(|_| Add), Schedule::Seed(4)).unwrap().outputs[0].get(9), 40.0);
    let _ = assert_finds(&program(|task| [Add, Add, Max][task]), "race", &["atomic copy"]);
}
