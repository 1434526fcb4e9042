//! Barriers, flags, queues and pipes that are not serial.

use tileproof_device::program::Function::Add;
use tileproof_device::program::target::{Pipe, Spec};
use tileproof_device::program::{Barrier, Builder, FlagDepth, Launch, Op, Register};
use tileproof_tensor::DType;

use crate::support::{add, buffers, cycles, on_one_core, target};

#[test]
fn a_barrier_waits_for_the_last_core_and_for_its_signal() {
    for (barrier, latency) in [(Barrier::Cluster, 50.0), (Barrier::All, 300.0)] {
        let mut builder = Builder::new(&target(|_| {}), Launch::union(2, 8)).unwrap();
        for core in builder.cores() {
            if core.task() == Some(2) {
                let m = buffers(&mut builder, core);
                add(builder.stream(core), m.a, m.b);
            }
            builder.stream(core).repeat(200, move |stream, _| stream.barrier(barrier));
        }
        let timing = crate::support::time(&builder.build()).unwrap();
        // A barrier is a sync, a set and a wait.
        assert_eq!(timing.modelled_time_us, 1046.0 + 200.0 * (3.0 * 2.0 + latency));
        assert_eq!(timing.busy_cores, 1);
    }
}

#[test]
fn a_wait_holds_only_its_own_pipe() {
    let program = on_one_core(&target(|_| {}), |builder, core, m| {
        let loaded = builder.flag("loaded", &[core], &[core], FlagDepth::Bit);
        let stream = builder.stream(core);
        stream.wait(Pipe::Vector, loaded);
        add(stream, m.a, m.a);
        stream.copy_async(m.a, m.dram);
        stream.set(Pipe::Io, loaded);
    });
    let (copied, signalled) = (3.0 * 2.0 + 2048.0 + 300.0, 2.0 + 10.0 + 2.0);
    assert_eq!(cycles(&program), copied + signalled + 1024.0 + 20.0);
}

#[test]
fn a_setter_may_run_far_ahead_of_its_waiter() {
    let mut builder = Builder::new(&target(|_| {}), Launch::union(1, 4)).unwrap();
    let cores = builder.cores();
    let flag = builder.flag("go", &cores[..1], &cores[1..2], FlagDepth::Unlimited);
    builder.stream(cores[0]).repeat(10_000, move |stream, _| stream.set(Pipe::Scalar, flag));
    builder.stream(cores[1]).repeat(10_000, move |stream, _| stream.wait(Pipe::Scalar, flag));
    assert_eq!(cycles(&builder.build()), 2.0 + 50.0 + 10_000.0 * 2.0);
}

fn set_pipes(spec: &mut Spec, is_serial: bool, queue: Option<usize>) {
    for pipe in &mut spec.kinds[0].pipes {
        (pipe.is_serial, pipe.queue) = (is_serial, queue);
    }
}

#[test]
fn latencies_overlap_on_a_pipe_that_is_not_serial() {
    let two_loads = |is_serial, drains| {
        cycles(&on_one_core(
            &target(|spec| set_pipes(spec, is_serial, None)),
            |builder, core, m| {
                let stream = builder.stream(core);
                stream.copy_async(m.a, m.dram);
                if drains {
                    stream.emit(Pipe::Io, Op::Drain);
                }
                stream.copy_async(m.b, m.dram);
            },
        ))
    };
    assert_eq!(two_loads(true, false), 2.0 + 2.0 * (2048.0 + 300.0));
    assert_eq!(two_loads(false, false), 2.0 + 2.0 * 2048.0 + 300.0);
    assert_eq!(two_loads(false, true), two_loads(true, false) + 2.0);
}

#[test]
fn a_full_queue_holds_dispatch() {
    let with_queue = |queue| {
        cycles(&on_one_core(&target(|spec| set_pipes(spec, true, queue)), |builder, core, m| {
            let (stream, sum) = (builder.stream(core), Register::new(0, DType::F32));
            (0..4).for_each(|n| add(stream, m.a.slice(100 * n..100 * n + 100), m.b.slice(0..100)));
            stream.repeat(500, move |stream, _| stream.scalar(Add, sum, [sum.into(), 1.0.into()]));
        }))
    };
    assert_eq!(with_queue(None), 4.0 * 2.0 + 1000.0);
    // The fourth add is dispatched once the third has started, or the second.
    assert_eq!(with_queue(Some(1)), 202.0 + 2.0 + 1000.0);
    assert_eq!(with_queue(Some(2)), 102.0 + 2.0 + 1000.0);
}

#[test]
fn a_full_queue_can_deadlock() {
    let outcome = |queue, adds| {
        let target = target(|spec| set_pipes(spec, true, queue));
        crate::support::time(&on_one_core(&target, |builder, core, m| {
            let flag = builder.flag("late", &[core], &[core], FlagDepth::Bit);
            let stream = builder.stream(core);
            stream.wait(Pipe::Vector, flag);
            stream.repeat(adds, move |stream, _| add(stream, m.a, m.b));
            stream.set(Pipe::Scalar, flag);
        }))
    };
    assert!(outcome(Some(4), 3).is_ok() && outcome(None, 4095).is_ok());
    assert!(outcome(Some(4), 4).unwrap_err().to_string().contains("deadlock"));
    assert!(outcome(None, 4096).unwrap_err().to_string().contains("taken to hold 4096"));
}
