//! Programs that have no time.

use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Barrier, Builder, FlagDepth, Launch, Program, Stream};
use tileproof_device::timing;

use crate::support::{Buffers, add, buffers, cycles_of, single, target};

#[track_caller]
fn assert_refused(program: &Program, words: &str) {
    let error = timing::time(program).unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    assert_eq!(timing::trace(program), Err(error));
}

#[test]
fn a_barrier_without_the_memory_core_deadlocks() {
    let mut builder = Builder::new(&target(|_| {}), Launch::union(1, 4)).unwrap();
    for core in builder.cores().into_iter().filter(|core| core.task().is_some()) {
        builder.stream(core).barrier(Barrier::Cluster);
    }
    let words = "deadlock: core 0.0 waits for ever for the barrier of cluster 0 at device/tests";
    assert_refused(&builder.build(), words);
}

#[test]
fn illegal_and_unmodelled_steps_are_named() {
    assert_refused(&single(|s, _| s.unmodelled("a branch on data")), "a branch on data");
    assert_refused(&single(|s, _| s.tiles(0..1, 0, |_, _| {})), "never ends");
    assert_refused(&single(|s, m| add(s, m.a.reshape(&[7]), m.b)), "cannot be formed");
    assert_refused(&single(|s, m| s.copy(m.a, m.b.at(0))), "different lengths");
    let builder = Builder::new(&target(|_| {}), Launch::union(4, 24)).unwrap();
    assert_refused(&builder.build(), "Union4 needs a multiple of 16");
}

#[test]
fn flags_and_buffers_must_be_the_cores_own() {
    let mut other = Builder::new(&target(|_| {}), Launch::block(2)).unwrap();
    let cores = other.cores();
    let flag = other.flag("go", &cores[..1], &cores[..1], FlagDepth::Bit);
    let [_, foreign] = [0, 1].map(|n| buffers(&mut other, cores[n]));
    assert_refused(&single(|s, _| s.wait(Pipe::Io, flag)), "flag belongs to another launch");
    assert_refused(&single(|s, m| add(s, m.a, foreign.a)), "buffer belongs to another launch");
    other.stream(cores[1]).set(Pipe::Scalar, flag);
    assert_refused(&other.build(), "not a setter");
}

#[test]
fn an_endless_loop_is_too_long() {
    assert_refused(&single(|s, _| s.repeat(usize::MAX, |s, _| s.sync())), "more than 400000000");
}

#[test]
fn absurd_regions_still_get_a_finite_time() {
    const MOST: usize = usize::MAX;
    let views: [&[_]; 5] =
        [&[(MOST, 1)], &[(MOST, MOST); 4], &[(MOST, 1), (MOST, MOST)], &[(MOST, 0)], &[(0, 5)]];
    for view in views {
        let time = cycles_of(|stream: &mut Stream, m: Buffers| {
            let [dram, a, b] = [m.dram, m.a, m.b].map(|region| region.strided(MOST, view));
            [(a, dram), (dram, a), (b, a)].into_iter().for_each(|(to, from)| stream.copy(to, from));
            add(stream, a, b);
            stream.copy(m.a, m.dram);
        });
        assert!(time.is_finite() && time > 0.0, "{view:?}");
    }
}
