//! What instructions cost. Sums read: dispatch, work, latency.

use tileproof_device::program::Function::{Add, Div, Exp2, Max};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Builder, Launch, Register};
use tileproof_tensor::DType;

use crate::support::{add, buffers, cycles, cycles_of, single, target};

#[test]
fn a_vector_takes_whole_steps() {
    for (len, steps) in [(1, 1.0), (32, 1.0), (33, 2.0), (3200, 100.0)] {
        let adding =
            cycles_of(|s, m| add(s, m.a.strided(0, &[(len, 1)]), m.b.strided(0, &[(len, 1)])));
        assert_eq!(adding, 2.0 + steps + 20.0);
    }
    assert_eq!(cycles_of(|s, m| s.vector(Exp2, m.a, [m.a.into()])), 2.0 + 10_240.0 + 20.0);
    let short_rows = cycles_of(|s, m| add(s, m.a.at(0), m.b.at(0).slice(0..4).repeated(8)));
    assert_eq!(short_rows, 2.0 + 8.0 + 20.0);
    let folding = cycles_of(|s, m| s.reduce(Max, m.b.at(0).slice(0..2), m.a.slice(0..8)));
    assert_eq!(folding, 2.0 + 2.0 * (4.0 + 5.0) + 20.0);
}

#[test]
fn only_dependent_adds_stall() {
    let chain = cycles_of(|s, m| (1..=10).for_each(|n| add(s, m.a.at(n), m.a.at(n - 1))));
    assert_eq!(chain, 2.0 + 10.0 * (1.0 + 20.0));
    let apart = cycles_of(|s, m| (1..=10).for_each(|n| add(s, m.a.at(n), m.b.at(n - 1))));
    assert_eq!(apart, 10.0 * 2.0 + 1.0 + 20.0);
    let two_chains = cycles_of(|s, m| (2..22).for_each(|n| add(s, m.a.at(n), m.a.at(n - 2))));
    assert_eq!(two_chains, chain + 2.0);
}

#[test]
fn a_scalar_pays_for_each_operand_in_memory() {
    let sum = Register::new(0, DType::F32);
    assert_eq!(cycles_of(|s, _| s.scalar(Div, sum, [sum.into(), 3.0.into()])), 16.0);
    let far =
        cycles_of(|s, m| s.scalar(Add, m.a.at(0).at(0), [m.dram.at(0).at(0).into(), sum.into()]));
    assert_eq!(far, 2.0 + 10.0 + 300.0);
}

#[test]
fn an_on_chip_copy_takes_a_step_a_segment_unless_it_is_a_transpose() {
    assert_eq!(cycles_of(|s, m| s.copy_async(m.b, m.a)), 2.0 + 1024.0 + 10.0);
    let column = cycles_of(|s, m| s.copy_async(m.b.slice(0..32), m.a.narrow(1, 0..1)));
    assert_eq!(column, 2.0 + 1024.0 + 10.0);
    assert_eq!(cycles_of(|s, m| s.copy_async(m.b, m.a.swap_axes(0, 1))), 2.0 + 3072.0 + 10.0);
    let gappy =
        cycles_of(|s, m| s.copy_async(m.b.slice(0..512), m.a.narrow(1, 0..16).swap_axes(0, 1)));
    assert_eq!(gappy, 2.0 + 16_384.0 + 10.0);
}

#[test]
fn device_memory_moves_in_units_and_reads_before_a_short_write() {
    let units = |columns: std::ops::Range<usize>, writes: bool| {
        let copying = cycles_of(|s, m| {
            let (near, far) = (m.a.narrow(1, columns.clone()), m.dram.narrow(1, columns));
            if writes { s.copy_async(far, near) } else { s.copy_async(near, far) }
        });
        (copying - 2.0 - 300.0) / 1024.0
    };
    assert_eq!([0..1, 0..16, 15..17, 0..32].map(|columns| units(columns, false)), [1., 1., 2., 2.]);
    assert_eq!([0..1, 0..16, 15..17, 0..17].map(|columns| units(columns, true)), [2., 1., 4., 3.]);
}

#[test]
fn an_async_copy_runs_beside_compute() {
    let program = single(|s, m| {
        s.copy_async(m.a, m.dram);
        add(s, m.b, m.b);
    });
    let timing = crate::support::time(&program).unwrap();
    assert_eq!(timing.modelled_time_us, 2.0 + 2048.0 + 300.0);
    assert_eq!((timing.busy_cores, timing.cores), (1, 32));
    let vector = timing.pipes.iter().find(|used| used.pipe == Pipe::Vector).unwrap();
    assert_eq!((vector.busy_us, vector.utilisation), (1024.0, 1024.0 / 2350.0));

    let in_turn = cycles_of(|s, m| {
        s.copy(m.a, m.dram);
        add(s, m.b, m.b);
    });
    assert_eq!(in_turn, (2.0 + 2350.0 + 2.0) + (2.0 + 1024.0 + 20.0));
}

/// The cycles in which tasks move their numbers of rows, all starting at once.
fn loading(rows: &[usize]) -> f64 {
    let mut builder = Builder::new(&target(|_| {}), Launch::block(rows.len())).unwrap();
    for (core, &rows) in builder.cores().into_iter().zip(rows).filter(|(_, rows)| **rows > 0) {
        let m = buffers(&mut builder, core);
        builder.stream(core).copy_async(m.a.slice(0..rows), m.dram.slice(0..rows));
    }
    cycles(&builder.build()) - 2.0 - 300.0
}

#[test]
fn copies_share_their_cluster_and_the_card() {
    // A row is 128 bytes. A copy moves 64 a cycle, a cluster 128 and the card 256.
    assert_eq!(loading(&[100; 2]), 200.0);
    assert_eq!(loading(&[100; 4]), 400.0);
    assert_eq!(loading(&[100; 8]), 400.0);
    assert_eq!(loading(&[100; 32]), 1600.0);
    // The long copy speeds up when the others end.
    assert_eq!(loading(&[100, 100, 100, 300]), 400.0 + 400.0);
    // The first cluster holds its four to 32 each, which leaves 128 for the three lone copies.
    assert!(
        (loading(&[300, 300, 300, 300, 400, 0, 0, 0, 400, 0, 0, 0, 400]) - 1200.0).abs() < 1e-6
    );
}
