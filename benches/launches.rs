//! Checking and running launches beside the reference, and how the checker grows with a program.

use std::time::Instant;

use peak_alloc::PeakAlloc;
use tileproof::kernel::{Builder, CheckOptions, Function, Launch, Memory, Program, Safety, check};
use tileproof::mlu::{Device, Logcumsumexp, RunOptions, Settings, Variant};
use tileproof::{DType, ReferenceOptions, Scan, Tensor, Verdict, logcumsumexp};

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

fn largest_shape() {
    let mut random = fastrand::Rng::with_seed(0);
    let input = Tensor::from((0..LARGEST).map(|_| 4.0 * random.f32() - 2.0).collect::<Vec<_>>());
    let reference = || drop(logcumsumexp(&input, Scan::default(), &ReferenceOptions::default()));
    let (peer, _) = measure(5, reference);
    println!("| f32 [{LARGEST}] | Seconds | Times the reference | Heap, MB |\n|---|---|---|---|");
    for &variant in Variant::ALL {
        let launch = launch(&[LARGEST], 0, variant);
        let checking =
            || assert_eq!(launch.check(&CheckOptions::default()).verdict(), Verdict::Pass);
        let running = || {
            assert_eq!(launch.run(&input, &RunOptions::default()).unwrap().verdict(), Verdict::Pass)
        };
        for (job, (seconds, heap)) in
            [("check", measure(5, checking)), ("run", measure(3, running))]
        {
            println!("| `{job}`, {variant} | {seconds:.2} | {:.1} | {heap:.0} |", seconds / peer);
        }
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

fn checked(program: &Program, tries: usize) -> (f64, f64, f64) {
    let instructions = std::cell::Cell::new(0);
    let (seconds, heap) = measure(tries, || {
        let report = check(program, &CheckOptions::default());
        assert_eq!(report.verdict, Safety::Safe);
        instructions.set(report.instructions);
    });
    (instructions.get() as f64, seconds, heap)
}

fn growth() {
    let ours = |shape: &[usize], dim, variant| launch(shape, dim, variant).program().clone();
    let families: [(&str, &dyn Fn(usize) -> Program); 6] = [
        ("One line, stable", &|scale| ours(&[LARGEST * scale], 0, Variant::Stable)),
        ("One line, paper", &|scale| ours(&[LARGEST * scale], 0, Variant::Paper)),
        ("Short rows, paper", &|scale| ours(&[40_960 * scale, 256], 1, Variant::Paper)),
        ("Long columns, stable", &|scale| ours(&[4096 * scale, 4096], 0, Variant::Stable)),
        ("Many strips, stable", &|scale| ours(&[64, (1 << 19) * scale], 0, Variant::Stable)),
        ("Scattered stores", &scatter),
    ];
    println!(
        "\n| Program | Instructions | Millions a second | Growth: instructions | Time | Heap |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, program) in families {
        let ((few, quick, small), (many, slow, large)) =
            (checked(&program(1), 7), checked(&program(10), 3));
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
        growth();
    }
}
