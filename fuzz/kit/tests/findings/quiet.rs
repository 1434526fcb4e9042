//! Patterns of the published MLU kernel that look wrong and are not.

use crate::support::*;

/// Its scratch is "the last ten outputs", which for a short output begins before the buffer. Only
/// the last slot is touched. Every core zeroes that slot, and barriers separate this from the result.
fn short_vector(zero: fn(usize) -> f64) -> Program {
    let mut builder = union(2);
    let (x, y) = (builder.input("x", F32, &[3]), builder.output("y", F32, &[3]));
    for core in builder.cores() {
        let stream = builder.stream(core);
        stream.scalar(Convert, y.at(3 + 9 - 10), [zero(core.cluster()).into()]);
        stream.barrier(Barrier::All);
        if core.task() == Some(0) {
            stream.copy(y, x);
        }
    }
    builder.build()
}

#[test]
fn every_core_may_write_the_same_zero() {
    assert_quiet(&short_vector(|_| 0.0));
    let _ = assert_finds(&short_vector(|cluster| cluster as f64), "race", &[]);
}

/// 61 elements are scanned as 8 runs of 8, of which `padding` come first.
fn padded_scan(padding: usize) -> Program {
    let mut builder = Builder::new(&Device::Mlu370X4.target(), Launch::block(1)).unwrap();
    let (core, x, y) =
        (builder.cores()[0], builder.input("x", F32, &[61]), builder.output("y", F32, &[61]));
    let [tile, turned] =
        ["tile", "turned"].map(|name| builder.alloc(core, Memory::Nram, name, F32, &[8, 8]));
    let (stream, real) = (builder.stream(core), tile.reshape(&[64]).slice(padding..padding + 61));
    stream.copy(real, x);
    stream.copy(turned, tile.swap_axes(0, 1));
    for row in 1..8 {
        stream.vector(Add, turned.at(row), [turned.at(row).into(), turned.at(row - 1).into()]);
    }
    stream.copy(tile, turned.swap_axes(0, 1));
    stream.copy(y, real);
    builder.build()
}

#[test]
fn padding_may_be_summed_after_the_data() {
    assert_quiet(&padded_scan(0));
    assert_eq!(run(&padded_scan(0), Schedule::Seed(2)).unwrap().outputs[0].get(7), 36.0);
    let _ = assert_finds(&padded_scan(1), "uninitialised", &["[0], of 7"]);
}

#[test]
fn idle_cores_may_make_their_barrier_calls_from_other_places() {
    let mut builder = union(4);
    for core in builder.cores() {
        let stream = builder.stream(core);
        if core.task().is_some_and(|task| task < 5) {
            stream.barrier(Barrier::Cluster);
            stream.barrier(Barrier::All);
            stream.barrier(Barrier::Cluster);
        } else {
            stream.repeat(3, |stream, n| stream.barrier([Barrier::Cluster, Barrier::All][n % 2]));
        }
    }
    assert_quiet(&builder.build());
}

#[test]
fn a_barrier_may_be_the_only_wait_for_a_prefetch() {
    let mut builder = union(1);
    let (x, y) = (builder.input("x", F32, &[4, 5, N]), builder.output("y", F32, &[4, 5, N]));
    for (core, task) in builder.cores().into_iter().filter_map(|core| Some((core, core.task()?))) {
        let halves = builder.alloc(core, Memory::Nram, "halves", F32, &[2, N]);
        let (stream, x, y) = (builder.stream(core), x.at(task), y.at(task));
        stream.copy(halves.at(0), x.at(0));
        stream.repeat(5, move |stream, round| {
            if round < 4 {
                stream.copy_async(halves.at((round + 1) % 2), x.at(round + 1));
            }
            double(stream, halves.at(round % 2));
            stream.barrier(Barrier::ComputeCores);
            stream.copy_async(y.at(round), halves.at(round % 2));
        });
    }
    let program = builder.build();
    assert_quiet(&program);
    assert!(
        report(&program).assumptions.iter().any(|text| text.contains("waits for every stream"))
    );
}
