//! Checking and running launches beside the reference, and how the checker grows with a program.

use std::time::Instant;

use peak_alloc::PeakAlloc;
use tileproof::ascend::{self, Problem, Ratio};
use tileproof::kernel::{Builder, CheckOptions, Function, Launch, Memory, Program, Safety, check};
use tileproof::mlu::{Device, Logcumsumexp, Settings, Variant};
use tileproof::{
    Activation, DType, GroupedMatmul, ReferenceOptions, RunOptions, Scan, Tensor, Verdict,
    grouped_matmul, logcumsumexp,
};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const LARGEST: usize = 9_388_608;

/// The least seconds of some tries, and the most megabytes that one added to the heap.
fn measure(tries: usize, work: impl Fn()) -> (f64, f64) {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    let least = (0..tries).map(time).fold(f64::INFINITY, f64::min);
    (least, (HEAP.peak_usage() - before) as f64 / 1e6)
}

fn launch(shape: &[usize], dim: isize, variant: Variant) -> Logcumsumexp {
    let mut settings = Settings::default();
    settings.variant = variant;
    Logcumsumexp::new(shape, DType::F32, Scan::along(dim), &settings).unwrap()
}

/// Prints a row for checking and one for running, beside the seconds of the reference.
fn print_jobs(name: &str, peer: f64, check: impl Fn() -> Verdict, run: impl Fn() -> Verdict) {
    let checking = measure(5, || assert_eq!(check(), Verdict::Pass));
    let running = measure(3, || assert_eq!(run(), Verdict::Pass));
    for (job, (seconds, heap)) in [("check", checking), ("run", running)] {
        println!("| {name} | `{job}` | {seconds:.2} | {:.1} | {heap:.0} |", seconds / peer);
    }
}

fn largest_shape() {
    let mut random = fastrand::Rng::with_seed(0);
    let input = Tensor::from((0..LARGEST).map(|_| 4.0 * random.f32() - 2.0).collect::<Vec<_>>());
    let (peer, _) =
        measure(5, || drop(logcumsumexp(&input, Scan::default(), &ReferenceOptions::default())));
    println!("| Launch | Job | Seconds | Times the reference | Heap, MB |\n|---|---|---|---|---|");
    for &variant in Variant::ALL {
        let launch = launch(&[LARGEST], 0, variant);
        let run = || launch.run(&input, &RunOptions::default()).unwrap().verdict();
        print_jobs(
            &format!("Scan, {variant}"),
            peer,
            || launch.check(&CheckOptions::default()).verdict(),
            run,
        );
    }
}

fn case_study() {
    let (m, k, n, groups) = (1024, 1024, 8192, 8);
    let mut random = fastrand::Rng::with_seed(0);
    let mut filled = |shape: &[usize], dtype| {
        let values = (0..shape.iter().product()).map(|_| random.i8(-10..10));
        let flat = match dtype {
            DType::F32 => Tensor::from(values.map(|x| f32::from(x) / 137.0).collect::<Vec<_>>()),
            _ => Tensor::from(values.collect::<Vec<_>>()),
        };
        flat.reshape(shape).unwrap()
    };
    let [x, weight, bias] =
        [&[m, k][..], &[groups, k, n], &[groups, n]].map(|shape| filled(shape, DType::I8));
    let [scale, token_scale] = [&[groups, n][..], &[m]].map(|shape| filled(shape, DType::F32));
    let counts = Tensor::from(vec![128_i64; groups]);
    let mut operands = GroupedMatmul::new(&x, &weight, &counts, &scale);
    (operands.bias, operands.pertoken_scale) = (Some(&bias), Some(&token_scale));
    operands.activation = Activation::FastGelu;
    let (peer, _) = measure(5, || drop(grouped_matmul(&operands, &ReferenceOptions::default())));
    for (name, stage) in [("first", (Ratio::OneToOne, 1, 1)), ("last", (Ratio::OneToTwo, 4, 2))] {
        let mut settings = ascend::Settings::default();
        (settings.cores, (settings.ratio, settings.slots, settings.vector_buffers)) =
            (Some(8), stage);
        let launch =
            ascend::GroupedMatmul::new(&Problem::of(&operands).unwrap(), &settings).unwrap();
        let run = || launch.run(&operands, &RunOptions::default()).unwrap().verdict();
        print_jobs(
            &format!("Matmul, {name} stage"),
            peer,
            || launch.check(&CheckOptions::default()).verdict(),
            run,
        );
    }
}

/// Cores that never meet store single elements in a scattered order, so no access is ever forgotten.
fn scatter(scale: usize) -> Program {
    let mut builder = Builder::new(&Device::Mlu370X4.target(), Launch::block(8)).unwrap();
    let each = 12_500 * scale;
    let y = builder.output("y", DType::F32, &[8 * each]);
    for (task, core) in builder.cores().into_iter().enumerate() {
        let value = builder.alloc(core, Memory::Nram, "value", DType::F32, &[1]);
        let stream = builder.stream(core);
        stream.scalar(Function::Convert, value, [1.0.into()]);
        stream.repeat(each, move |stream, n| {
            stream.copy_async(y.at((8 * n + task) * 7919 % (8 * each)), value)
        });
    }
    builder.build()
}

/// Two cores store blocks whose rows and planes all interleave.
fn blocks(scale: usize) -> Program {
    let mut builder = Builder::new(&Device::Mlu370X4.target(), Launch::block(2)).unwrap();
    let columns = 8 * 20_000 * scale;
    let y = builder.output("y", DType::F32, &[2, 4, columns]);
    for (task, core) in builder.cores().into_iter().enumerate() {
        let tile = builder.alloc(core, Memory::Nram, "tile", DType::F32, &[32]);
        let stream = builder.stream(core);
        stream.vector(Function::Convert, tile, [1.0.into()]);
        stream.tiles(0..columns, 8, move |stream, columns| {
            stream.copy(y.narrow(1, 2 * task..2 * task + 2).narrow(2, columns), tile);
        });
    }
    builder.build()
}

/// The instructions, seconds and heap of one check, timed over `repeats` in a row.
fn checked(program: &Program, repeats: usize) -> (f64, f64, f64) {
    let instructions = std::cell::Cell::new(0);
    let (seconds, heap) = measure(1, || {
        for _ in 0..repeats {
            let report = check(program, &CheckOptions::default());
            assert_eq!(report.verdict, Safety::Safe);
            instructions.set(report.instructions);
        }
    });
    (instructions.get() as f64, seconds / repeats as f64, heap)
}

fn growth() {
    let ours = |shape: &[usize], dim, variant| launch(shape, dim, variant).program().clone();
    let families: [(&str, &dyn Fn(usize) -> Program); 8] = [
        ("One line, stable", &|scale| ours(&[LARGEST * scale], 0, Variant::Stable)),
        ("One line, paper", &|scale| ours(&[LARGEST * scale], 0, Variant::Paper)),
        ("Short rows, paper", &|scale| ours(&[40_960 * scale, 256], 1, Variant::Paper)),
        ("Long columns, stable", &|scale| ours(&[4096 * scale, 4096], 0, Variant::Stable)),
        ("Many strips, stable", &|scale| ours(&[64, (1 << 19) * scale], 0, Variant::Stable)),
        ("Matmul, ragged groups", &|scale| {
            let problem = Problem::new(1024, 8192, &vec![77; 12 * scale], Activation::FastGelu);
            ascend::GroupedMatmul::new(&problem, &Default::default()).unwrap().program().clone()
        }),
        ("Blocks of a 3D tensor", &blocks),
        ("Scattered stores", &scatter),
    ];
    println!(
        "\n| Program | Instructions | Millions a second | Growth: instructions | Time | Heap |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, program) in families {
        // Both sizes are timed in turn and for equally long, so that noise favours neither.
        let tries = [(); 5].map(|()| [checked(&program(1), 10), checked(&program(10), 1)]);
        let [(few, quick, small), (many, slow, large)] = [0, 1].map(|size| {
            tries.iter().map(|pair| pair[size]).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
        });
        let (rate, growth) = (many / slow / 1e6, [many / few, slow / quick, large / small]);
        println!(
            "| {name} | {many:.0} | {rate:.1} | {:.1} | {:.1} | {:.1} |",
            growth[0], growth[1], growth[2]
        );
    }
    let (instructions, seconds, heap) = checked(&ours(&[1 << 21, 1024], 1, Variant::Stable), 1);
    println!("\n2^31 elements: {instructions:.0} instructions in {seconds:.1} s and {heap:.0} MB");
}

fn main() {
    // `cargo test --all-targets` runs a benchmark without this argument, only to see that it starts.
    if std::env::args().any(|argument| argument == "--bench") {
        largest_shape();
        case_study();
        growth();
    }
}
