//! Small launches, and assertions on their reports.

pub use tileproof::kernel::{CheckOptions, CheckReport, FindingKind, Safety, check};
pub use tileproof_device::kernels::mlu::Device;
pub use tileproof_device::machine::{ExecuteError, ExecuteOptions, Execution, Schedule, execute};
pub use tileproof_device::program::Function::{self, *};
pub use tileproof_device::program::target::{Memory, Pipe, Target};
pub use tileproof_device::program::*;
pub use tileproof_tensor::DType::{F16, F32};
pub use tileproof_tensor::Tensor;

pub const N: usize = 64;

/// One core with an input, an output and a tile, each of `N` elements.
pub struct Single {
    pub builder: Builder,
    pub core: Core,
    pub x: Region,
    pub y: Region,
    pub tile: Region,
}

impl Single {
    pub fn new() -> Self {
        Self::on(&Device::Mlu370X4.target())
    }

    pub fn on(target: &Target) -> Self {
        let mut builder = Builder::new(target, Launch::block(1)).unwrap();
        let (core, x, y) =
            (builder.cores()[0], builder.input("x", F32, &[N]), builder.output("y", F32, &[N]));
        let tile = builder.alloc(core, Memory::Nram, "tile", F32, &[N]);
        Self { builder, core, x, y, tile }
    }

    pub fn nram(&mut self, name: &str, len: usize) -> Region {
        self.builder.alloc(self.core, Memory::Nram, name, F32, &[len])
    }

    pub fn flag(&mut self, name: &str, depth: FlagDepth) -> Flag {
        self.builder.flag(name, &[self.core], &[self.core], depth)
    }

    /// `body` gets the stream, `x`, `y` and the tile.
    pub fn with(mut self, body: impl FnOnce(&mut Stream, Region, Region, Region)) -> Program {
        body(self.builder.stream(self.core), self.x, self.y, self.tile);
        self.builder.build()
    }

    /// Loads the tile, lets `body` work, and stores the tile.
    pub fn between(self, body: impl FnOnce(&mut Stream, Region)) -> Program {
        self.with(|stream, x, y, tile| {
            stream.copy(tile, x);
            body(stream, tile);
            stream.copy(y, tile);
        })
    }
}

pub fn union(clusters: usize) -> Builder {
    Builder::new(&Device::Mlu370X4.target(), Launch::union(clusters, 4 * clusters)).unwrap()
}

/// An MLU whose pipes finish in any order, and have short queues.
pub fn overtaking(queue: usize) -> Target {
    let mut spec = Device::Mlu370X4.target().spec().clone();
    spec.kinds[0]
        .pipes
        .iter_mut()
        .for_each(|pipe| (pipe.is_serial, pipe.queue) = (false, Some(queue)));
    Target::from_spec(spec)
}

pub fn double(stream: &mut Stream, region: Region) {
    stream.vector(Mul, region, [region.into(), 2.0.into()]);
}

pub fn ramp(len: usize) -> Tensor {
    (0..len).map(|n| n as f32 + 1.0).collect::<Vec<_>>().into()
}

pub fn run(program: &Program, schedule: Schedule) -> Result<Execution, ExecuteError> {
    let mut options = ExecuteOptions::default();
    options.schedule = schedule;
    let inputs = program.layout().buffers.iter().filter(|buffer| buffer.role.is_supplied());
    let inputs: Vec<_> =
        inputs.map(|buffer| ramp(buffer.bytes / 4).reshape(&buffer.shape).unwrap()).collect();
    execute(program, &inputs.iter().collect::<Vec<_>>(), &options)
}

pub fn bits(program: &Program, schedule: Schedule) -> Vec<u8> {
    run(program, schedule).unwrap().outputs[0].as_bytes().to_vec()
}

pub fn report(program: &Program) -> CheckReport {
    check(program, &CheckOptions::default())
}

/// Safe, with no warning.
#[track_caller]
pub fn assert_quiet(program: &Program) {
    let report = report(program);
    assert!(report.verdict == Safety::Safe && report.warnings.is_empty(), "{report}");
}

/// Faulty with findings of this kind alone, the first of which has all these phrases.
#[track_caller]
pub fn assert_finds(program: &Program, kind: &str, phrases: &[&str]) -> CheckReport {
    let report = report(program);
    assert_eq!(report.verdict, Safety::Faulty, "{report}");
    assert!(report.findings.iter().all(|finding| finding.kind.name() == kind), "{report}");
    assert!(phrases.iter().all(|phrase| report.findings[0].message.contains(phrase)), "{report}");
    report
}

#[track_caller]
pub fn assert_undecided(program: &Program, phrase: &str) {
    let report = report(program);
    assert!(
        report.verdict == Safety::Undecided && report.obstacles[0].contains(phrase),
        "{report}"
    );
}
