//! Ascend's flags and memories, on programs from the builder.

use tileproof_device::kernels::ascend::Device;
use tileproof_device::machine::{ExecuteOptions, execute};
use tileproof_device::program::CrossCoreMode::{self, AllOfKind, CubeAndVectors, VectorPair};
use tileproof_device::program::target::Memory::{L0A, L0B, L0C, Ub};
use tileproof_device::program::target::Pipe::{Cube, Mte2, Mte3, Scalar, Vector};
use tileproof_device::program::{Barrier, Builder, Core, Flag, Function, Launch, Stream};
use tileproof_tensor::DType::{F16, F32};
use tileproof_tensor::{Tensor, f16};

use crate::strictly;

fn mixed(blocks: usize) -> (Builder, Vec<Core>) {
    let builder = Builder::new(&Device::Ascend910B1.target(), Launch::mixed(blocks, 2)).unwrap();
    let cores = builder.cores();
    (builder, cores)
}

/// The verdict, or the kind and message of the first finding.
fn outcome(builder: Builder) -> String {
    let report = strictly(&builder.build());
    let finding = report.findings.first();
    finding.map_or(report.verdict.to_string(), |found| format!("{}: {}", found.kind, found.message))
}

/// Vector core `writer` stores to GM, and `reader` loads that after all vector cores have met.
fn handover(mode: CrossCoreMode, writer: usize, reader: usize) -> String {
    let (mut builder, cores) = mixed(2);
    let shared = builder.workspace("shared", F32, &[8]);
    for (number, core) in cores.into_iter().filter(|core| core.sub_block().is_some()).enumerate() {
        let (flag, tile) =
            (builder.cross_core(core, mode, 7), builder.alloc(core, Ub, "tile", F32, &[8]));
        let stream = builder.stream(core);
        (number == writer).then(|| stream.copy_async(shared, tile));
        stream.set(Mte3, flag.set);
        stream.wait(Scalar, flag.wait);
        (number == reader).then(|| stream.copy_async(tile, shared));
    }
    outcome(builder)
}

#[test]
fn each_cross_core_mode_reaches_its_own_parties() {
    assert_eq!(handover(AllOfKind, 0, 3), "safe");
    assert_eq!(handover(VectorPair, 0, 1), "safe");
    assert!(handover(VectorPair, 0, 3).starts_with("race"));
    assert!(handover(CubeAndVectors, 0, 1).contains("needs cube core 0 (ended)"));
}

#[test]
fn an_id_in_two_modes_is_undecided() {
    let (mut builder, cores) = mixed(1);
    let _ = [AllOfKind, VectorPair].map(|mode| builder.cross_core(cores[1], mode, 4));
    assert_eq!(outcome(builder), "undecided");
}

#[test]
fn what_the_device_lacks_is_an_invalid_launch() {
    type Body = fn(&mut Builder, Core, Core);
    let bodies: [(Body, &str); 9] = [
        (|b, cube, _| _ = b.event(cube, Scalar, Cube, 0), "no event 0 from scalar to cube"),
        (|b, _, vector| _ = b.event(vector, Vector, Mte2, 8), "no event 8"),
        (|b, cube, _| _ = b.cross_core(cube, VectorPair, 0), "no cross-core flag 0"),
        (|b, cube, _| _ = b.alloc(cube, Ub, "tile", F32, &[8]), "which a cube core lacks"),
        (|b, _, vector| b.stream(vector).barrier(Barrier::All), "no barriers"),
        (|b, cube, _| b.stream(cube).sync_pipe(Cube), "only through an event"),
        (|b, _, vector| b.stream(vector).pipe_barrier(Cube), "has no cube pipe"),
        (
            |b, _, vector| {
                let flag = b.cross_core(vector, VectorPair, 0);
                b.stream(vector).set(Scalar, flag.set);
            },
            "the scalar pipe may not set",
        ),
        (
            |b, _, vector| {
                let tile = b.alloc(vector, Ub, "tile", F32, &[8]);
                b.stream(vector).vector(Function::Exp2, tile, [tile.into()]);
            },
            "no exp2 instruction",
        ),
    ];
    for (body, phrase) in bodies {
        let (mut builder, cores) = mixed(1);
        body(&mut builder, cores[0], cores[1]);
        let outcome = outcome(builder);
        assert!(outcome.starts_with("invalid-launch") && outcome.contains(phrase), "{outcome}");
    }
    let union = Builder::new(&Device::Ascend910B4.target(), Launch::union(1, 1)).unwrap();
    assert!(outcome(union).contains("takes mixed launches"));
    assert!(Builder::new(&Device::Ascend910B4.target(), Launch::mixed(21, 1)).is_err());
}

#[test]
fn rows_in_ub_start_on_32_bytes() {
    let load = |start, pitch| {
        let (mut builder, cores) = mixed(1);
        let (x, tile) = (
            builder.input("x", F32, &[2, 9]).narrow(1, 0..5),
            builder.alloc(cores[1], Ub, "tile", F32, &[32]),
        );
        builder.stream(cores[1]).copy_async(tile.strided(start, &[(2, pitch), (5, 1)]), x);
        outcome(builder)
    };
    assert_eq!(load(8, 8), "safe");
    assert!(load(4, 8).starts_with("alignment") && load(0, 6).starts_with("alignment"));
    assert!(load(0, 5).contains("20 bytes apart"));
}

#[test]
fn rows_of_vector_operands_start_on_32_bytes_too() {
    let convert = |axes: &[(usize, usize)]| {
        let (mut builder, cores) = mixed(1);
        let [from, to] = ["from", "to"].map(|name| builder.alloc(cores[1], Ub, name, F32, &[64]));
        let from = from.strided(0, axes);
        builder.stream(cores[1]).vector(Function::Convert, to.slice(0..from.len()), [from.into()]);
        outcome(builder)
    };
    for legal in [&[(13, 1)][..], &[(2, 16), (8, 1)], &[(3, 0), (8, 1)], &[(3, 1), (8, 0)]] {
        assert_eq!(convert(legal), "safe");
    }
    for odd in
        [&[(8, 2)][..], &[(2, 12), (8, 1)], &[(3, 0), (5, 1)], &[(3, 1), (5, 0)], &[(8, 1), (8, 8)]]
    {
        assert!(convert(odd).starts_with("alignment"), "{odd:?}");
    }
}

#[test]
fn a_scalar_store_is_seen_by_other_pipes_only_after_an_event_or_a_sync() {
    let store = |publish: fn(&mut Stream, Flag)| {
        let (mut builder, cores) = mixed(1);
        let (y, tile) =
            (builder.output("y", F32, &[]), builder.alloc(cores[1], Ub, "tile", F32, &[]));
        let event = builder.event(cores[1], Scalar, Mte3, 0);
        let stream = builder.stream(cores[1]);
        stream.scalar(Function::Convert, tile, [1.0.into()]);
        stream.scalar(Function::Add, tile, [tile.into(), tile.into()]);
        publish(stream, event);
        stream.copy_async(y, tile);
        outcome(builder)
    };
    assert_eq!([store(|_, _| {}), store(|stream, _| stream.sync())], ["undecided", "safe"]);
    let by_event = store(|stream, event| {
        stream.set(Scalar, event);
        stream.wait(Mte3, event);
    });
    assert_eq!(by_event, "safe");

    let (mut builder, cores) = mixed(1);
    let y = builder.output("y", F32, &[]);
    builder.stream(cores[0]).scalar(Function::Convert, y, [1.0.into()]);
    assert_eq!(outcome(builder), "undecided");
}

/// Two products of ones accumulate into `m` × 32 results.
fn accumulation(m: usize, has_barrier: bool) -> Builder {
    let (mut builder, cores) = mixed(1);
    let (cube, ones, y) =
        (cores[0], builder.input("ones", F16, &[80 * 16]), builder.output("y", F32, &[m, 32]));
    let [a, b] = [(L0A, m), (L0B, 32)]
        .map(|(memory, rows)| builder.alloc(cube, memory, "factor", F16, &[rows * 16]));
    let sums = builder.alloc(cube, L0C, "sums", F32, &[m, 32]);
    let stream = builder.stream(cube);
    [a, b].into_iter().for_each(|factor| stream.copy(factor, ones.slice(0..factor.len())));
    stream.matmul(sums, a, b, None, [m, 16, 32]);
    has_barrier.then(|| stream.pipe_barrier(Cube));
    stream.matmul(sums, a, b, Some(sums), [m, 5, 32]);
    stream.copy(y, sums);
    builder
}

#[test]
fn only_a_product_of_under_ten_fractals_needs_a_barrier() {
    assert_eq!(
        [outcome(accumulation(80, false)), outcome(accumulation(64, true))],
        ["safe", "safe"]
    );
    assert!(outcome(accumulation(64, false)).contains("the cube pipe needs a barrier"));
    assert!(outcome(accumulation(24, true)).contains("not whole fractals"));
    let ones = Tensor::from(vec![f16::ONE; 80 * 16]);
    let run = execute(&accumulation(80, false).build(), &[&ones], &ExecuteOptions::default());
    assert_eq!(run.unwrap().outputs[0].values::<f32>().unwrap(), [21.0; 80 * 32]);
}

#[test]
fn poison_in_a_factor_spoils_its_row_only_within_k() {
    let spoiled = |loaded: usize, k: usize| {
        let (mut builder, cores) = mixed(1);
        let (cube, x, y) =
            (cores[0], builder.input("x", F16, &[256]), builder.output("y", F32, &[16, 16]));
        let [a, b] = [L0A, L0B].map(|memory| builder.alloc(cube, memory, "factor", F16, &[256]));
        let sums = builder.alloc(cube, L0C, "sums", F32, &[256]);
        let stream = builder.stream(cube);
        stream.copy(a.slice(0..loaded), x.slice(0..loaded));
        stream.copy(b, x);
        stream.matmul(sums, a, b, None, [16, k, 16]);
        stream.copy(y, sums);
        outcome(builder)
    };
    assert_eq!(spoiled(250, 10), "safe");
    assert!(spoiled(250, 11).contains("[15, 0], of 16"));
}
