//! Flags, and pipes that finish their work in any order.

use crate::support::*;

#[test]
fn a_set_is_no_barrier_on_its_own_pipe() {
    let program = |drains: bool| {
        let mut single = Single::on(&overtaking(16));
        let flag = single.flag("done", FlagDepth::Bit);
        single.between(|stream, tile| {
            double(stream, tile);
            stream.set(Pipe::Vector, flag);
            if drains {
                stream.emit(Pipe::Vector, Op::Drain);
            }
            double(stream, tile);
            stream.wait(Pipe::Io, flag);
        })
    };
    let _ = assert_finds(&program(false), "race", &["the vector pipe needs a barrier"]);
    assert_quiet(&program(true));
}

#[test]
fn a_wait_holds_only_its_own_pipe() {
    let program = |held| {
        let mut single = Single::new();
        let flag = single.flag("loaded", FlagDepth::Bit);
        single.with(|stream, x, y, tile| {
            stream.copy_async(tile, x);
            stream.set(Pipe::Io, flag);
            stream.wait(held, flag);
            double(stream, tile);
            stream.copy(y, tile);
        })
    };
    assert_quiet(&program(Pipe::Vector));
    assert_quiet(&program(Pipe::Scalar));
    let _ = assert_finds(&program(Pipe::Move), "race", &[]);
}

#[test]
fn a_full_queue_can_hang_a_wait_that_comes_before_its_set() {
    let program = |queue| {
        let mut single = Single::on(&overtaking(queue));
        let flag = single.flag("late", FlagDepth::Bit);
        single.between(|stream, tile| {
            stream.wait(Pipe::Vector, flag);
            (0..3).for_each(|n| double(stream, tile.slice(n..n + 1)));
            stream.set(Pipe::Io, flag);
        })
    };
    assert_quiet(&program(4));
    let _ =
        assert_finds(&program(3), "deadlock", &["flag `late`", "queue of the vector pipe full"]);
}

fn sets_ahead(sets: usize, waits: usize, depth: FlagDepth) -> Program {
    let mut builder = union(1);
    let [producer, consumer, ..] = builder.cores()[..] else { unreachable!() };
    let flag = builder.flag("ready", &[producer], &[consumer], depth);
    builder.stream(producer).repeat(sets, move |stream, _| stream.set(Pipe::Io, flag));
    builder.stream(consumer).repeat(waits, move |stream, _| stream.wait(Pipe::Scalar, flag));
    builder.build()
}

#[test]
fn a_counter_holds_its_depth_and_no_more() {
    assert_quiet(&sets_ahead(15, 15, FlagDepth::Counter(15)));
    let program = sets_ahead(16, 16, FlagDepth::Counter(15));
    let _ = assert_finds(
        &program,
        "flag-overflow",
        &["holds 15", "set 16 must follow wait 1 of core 0.1"],
    );
}

#[test]
fn a_bit_that_is_set_twice_is_a_warning_unless_strict() {
    let (program, mut strict) = (sets_ahead(2, 2, FlagDepth::Bit), CheckOptions::default());
    let lenient = report(&program);
    assert_eq!((lenient.verdict, lenient.warnings[0].kind), (Safety::Safe, FindingKind::FlagReuse));
    assert!(lenient.assumptions.iter().any(|assumption| assumption.contains("set twice")));
    strict.strict = true;
    assert_eq!(check(&program, &strict).findings[0].kind, FindingKind::FlagReuse);
}

#[test]
fn sets_and_waits_must_balance() {
    let _ =
        assert_finds(&sets_ahead(3, 2, FlagDepth::Unlimited), "flag-leak", &["3 set, 2 waited"]);
    let _ = assert_finds(
        &sets_ahead(2, 3, FlagDepth::Unlimited),
        "deadlock",
        &["wait 3 at flag `ready`"],
    );
}

#[test]
fn sets_on_two_pipes_are_undecided_unless_ordered() {
    let program = |is_ranked: bool| {
        let mut single = Single::new();
        let flag = single.flag("either", FlagDepth::Unlimited);
        single.between(|stream, _| {
            stream.set(Pipe::Io, flag);
            if is_ranked {
                stream.sync();
            }
            stream.set(Pipe::Move, flag);
            (0..2).for_each(|_| stream.wait(Pipe::Vector, flag));
        })
    };
    assert_undecided(&program(false), "depends on timing");
    assert_quiet(&program(true));
}

#[test]
fn separate_jobs_cannot_signal_each_other() {
    for launch in [Launch::block(5), Launch::union(1, 8)] {
        let mut builder = Builder::new(&Device::Mlu590.target(), launch).unwrap();
        let tasks: Vec<_> =
            builder.cores().into_iter().filter(|core| core.task().is_some()).collect();
        let _ = builder.flag("across", &tasks[..1], &tasks[4..5], FlagDepth::Bit);
        let _ = assert_finds(&builder.build(), "invalid-launch", &["joins separate jobs"]);
    }
}

/// Neither core ever holds its own dispatch, so each could queue its whole loop.
#[test]
fn a_long_handshake_on_other_pipes_is_safe_until_one_trip_is_missing() {
    let program = |missing: usize| {
        let mut builder = union(1);
        let [a, b, ..] = builder.cores()[..] else { unreachable!() };
        let [ping, pong] =
            [(a, b), (b, a)].map(|(from, to)| builder.flag("f", &[from], &[to], FlagDepth::Bit));
        builder.stream(a).repeat(20_000, move |stream, _| {
            stream.set(Pipe::Vector, ping);
            stream.wait(Pipe::Vector, pong);
        });
        builder.stream(b).repeat(20_000 - missing, move |stream, _| {
            stream.wait(Pipe::Vector, ping);
            stream.set(Pipe::Vector, pong);
        });
        builder.build()
    };
    assert_quiet(&program(0));
    let _ = assert_finds(&program(9000), "deadlock", &["wait 11001"]);
}
