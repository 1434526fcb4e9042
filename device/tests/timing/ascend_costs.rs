//! Small programs on an Ascend with round constants, whose times are worked out on paper.

use tileproof_device::kernels::ascend::Device;
use tileproof_device::program::target::Memory::{self, L0A, L0B, L0C, L1, Ub};
use tileproof_device::program::target::{Pipe, Target};
use tileproof_device::program::{Builder, Core, Function, Launch, Program, Region};
use tileproof_device::timing::{self, AscendRates, Rates};
use tileproof_tensor::DType::{self, F16, F32, I8, I32};

use crate::support::{cycles, rates, time};

const L2_BYTES: usize = 1 << 20;

/// One cycle is one microsecond, and a launch costs nothing. A dispatch takes 4, and a latency 8.
fn target() -> Target {
    let mut spec = Device::Ascend910B1.target().spec().clone();
    spec.megahertz = 1.0;
    spec.l2_bytes = L2_BYTES;
    Target::from_spec(spec)
}

/// `write` is given the cube core and the vector core of each block.
fn launch(blocks: usize, mut write: impl FnMut(&mut Builder, Core, Core)) -> Program {
    let mut builder = Builder::new(&target(), Launch::mixed(blocks, 1)).unwrap();
    let (cubes, vectors): (Vec<_>, Vec<_>) =
        builder.cores().into_iter().partition(|core| core.sub_block().is_none());
    cubes.into_iter().zip(vectors).for_each(|(cube, vector)| write(&mut builder, cube, vector));
    builder.build()
}

fn busy(program: &Program, pipe: Pipe) -> f64 {
    let pipes = time(program).unwrap().pipes;
    pipes.iter().filter(|used| used.pipe == pipe).map(|used| used.busy_us).sum()
}

/// Copies both factors from L1, and multiplies them.
fn product(dtype: DType, [m, k, n]: [usize; 3]) -> Program {
    launch(1, |builder, cube, _| {
        let mut alloc =
            |memory: Memory, dtype, len| builder.alloc(cube, memory, "m", dtype, &[len]);
        let (a, b) = (alloc(L0A, dtype, m * k), alloc(L0B, dtype, n * k));
        let staged = alloc(L1, dtype, m.max(n) * k);
        let sums = alloc(L0C, if dtype == I8 { I32 } else { F32 }, m * n);
        let loaded = builder.event(cube, Pipe::Mte1, Pipe::Cube, 0);
        let stream = builder.stream(cube);
        stream.copy_async(a, staged.slice(0..m * k));
        stream.copy_async(b, staged.slice(0..n * k));
        stream.set(Pipe::Mte1, loaded);
        stream.wait(Pipe::Cube, loaded);
        stream.matmul(sums, a, b, None, [m, k, n]);
    })
}

#[test]
fn a_small_product_takes_its_start_ups_and_fractals() {
    // 2048 bytes to L0A and 3072 to L0B. The set waits out their latency, and then has its own.
    let (loads, flag) = ((70.0 + 8.0) + (70.0 + 24.0), 8.0 + 8.0 + 4.0);
    let mmad = 10.0 + 2.0 * 2.0 * 3.0;
    assert_eq!(cycles(&product(I8, [32, 64, 48])), 4.0 + loads + flag + mmad + 8.0);
}

#[test]
fn a_product_pays_for_whole_fractals_of_its_type() {
    let steps = |dtype, sizes| busy(&product(dtype, sizes), Pipe::Cube) - 10.0;
    assert_eq!(steps(I8, [17, 33, 33]), 12.0);
    assert_eq!([I8, F16, F32].map(|dtype| steps(dtype, [16, 64, 16])), [2.0, 4.0, 16.0]);
    assert_eq!(busy(&product(I8, [1, 1, 1]), Pipe::Mte1), (70.0 + 2.0) + (70.0 + 4.0));
}

#[test]
fn exp_and_log_take_32_elements_a_cycle_in_either_width() {
    let steps = |function, dtype| {
        let program = launch(1, |builder, _, vector| {
            let values = builder.alloc(vector, Ub, "values", dtype, &[1024]);
            builder.stream(vector).vector(function, values, [values.into()]);
        });
        busy(&program, Pipe::Vector) - 80.0
    };
    assert_eq!([F32, F16].map(|dtype| steps(Function::Abs, dtype)), [16.0, 8.0]);
    assert_eq!([F32, F16].map(|dtype| steps(Function::Exp, dtype)), [32.0, 32.0]);
    assert_eq!(steps(Function::Log, F32), 32.0);
}

const CHUNK: usize = 1 << 16;

/// Each block reads these views of an input of its own, whose rows are chunks.
fn loads(blocks: usize, views: impl Fn(Region) -> Vec<Region>) -> Program {
    launch(blocks, |builder, cube, _| {
        let input = builder.input("input", I8, &[64, CHUNK]);
        let staged = builder.alloc(cube, L1, "staged", I8, &[CHUNK]);
        for view in views(input) {
            builder.stream(cube).copy_async(staged.slice(0..view.len()), view);
        }
    })
}

/// The cycles of those reads on one block, less their start-ups.
fn load_cycles(views: impl Fn(Region) -> Vec<Region>) -> f64 {
    let copies = std::cell::Cell::new(0);
    let program = loads(1, |input| {
        let views = views(input);
        copies.set(views.len());
        views
    });
    (busy(&program, Pipe::Mte2) - 200.0 * copies.get() as f64).round()
}

#[test]
fn first_reads_miss_and_others_hit_while_they_fit() {
    let (miss, hit) = (2048.0, 512.0);
    assert_eq!(load_cycles(|input| vec![input.at(0)]), miss);
    assert_eq!(load_cycles(|input| vec![input.at(0); 8]), 8.0 * hit);
    assert_eq!(load_cycles(|input| vec![input.at(0).uncached(); 8]), 8.0 * miss);
    let twice =
        |rows: usize| load_cycles(|input| (0..2 * rows).map(|n| input.at(n % rows)).collect());
    assert_eq!(twice(L2_BYTES / CHUNK), 16.0 * miss);
    // Twice the cache: half of the second reads miss.
    assert_eq!(twice(2 * L2_BYTES / CHUNK), 48.0 * miss);
}

#[test]
fn a_narrow_copy_pays_for_whole_units() {
    let of_width = |width| load_cycles(|input| vec![input.narrow(1, 0..width)]);
    assert_eq!([32, 128, 129].map(of_width), [256.0, 256.0, 512.0]);
}

#[test]
fn the_chips_bandwidths_bound_many_cores() {
    let rates = rates(&target());
    let bytes = (24 * 64 * CHUNK) as f64;
    let hits = loads(24, |input| vec![input.at(0).slice(0..CHUNK / 2); 128]);
    let slow_l2 = rates.ascend.map(|own| AscendRates { l2_bandwidth: 500.0, ..own });
    let misses = loads(24, |input| vec![input.at(0).uncached(); 64]);
    for (program, rates) in [
        (hits, Rates { ascend: slow_l2, ..rates }),
        (misses, Rates { card_bandwidth: 500.0, ..rates }),
    ] {
        let time = timing::time_with(&program, &rates).unwrap().modelled_time_us;
        assert!((0.999..1.01).contains(&(time / (bytes / 500.0))), "{time}");
    }
}
