//! Small programs on an MLU with round constants, whose times can be worked out on paper.

use tileproof_device::kernels::mlu::Device;
use tileproof_device::program::target::{Memory, Spec, Target};
use tileproof_device::program::{Builder, Core, Function, Launch, Program, Region, Stream};
use tileproof_device::timing::{self, AscendRates, Latencies, Rates, Timing, TimingError};
use tileproof_tensor::DType;

/// One cycle is one microsecond, and a launch costs nothing.
pub fn target(change: impl FnOnce(&mut Spec)) -> Target {
    let mut spec = Device::Mlu370X4.target().spec().clone();
    spec.megahertz = 1.0;
    change(&mut spec);
    Target::from_spec(spec)
}

/// Round constants for a target whose cycle is one microsecond, and otherwise the device's own.
pub fn rates(target: &Target) -> Rates {
    let own = Rates::of(target);
    match own.ascend {
        _ if own.cycles_per_us != 1.0 => own,
        None => Rates {
            card_bandwidth: 256.0,
            dispatch: 2.0,
            latencies: Latencies { core: 10.0, cluster: 50.0, device: 300.0 },
            launch: 0.0,
            copy_bandwidth: 64.0,
            stall: 20.0,
            nonlinear_step: 10.0,
            transpose_step: 3.0,
            ..own
        },
        Some(_) => {
            // The chip's bandwidths are those of a cycle of the real clock.
            let real = Rates::ascend(1850.0, target.spec().l2_bytes);
            let ascend = real.ascend.map(|own| AscendRates {
                cube_load_bandwidth: 128.0,
                cube_start: 10.0,
                vector_start: 80.0,
                mte1_start: 70.0,
                mte2_start: 200.0,
                ..own
            });
            Rates { cycles_per_us: 1.0, launch: 0.0, copy_bandwidth: 32.0, ascend, ..real }
        }
    }
}

pub fn time(program: &Program) -> Result<Timing, TimingError> {
    timing::time_with(program, &rates(program.target()))
}

/// One core's buffers. Each has 1024 rows of 32 f32 elements, so a row is one vector step.
#[derive(Clone, Copy)]
pub struct Buffers {
    pub dram: Region,
    pub a: Region,
    pub b: Region,
}

pub fn buffers(builder: &mut Builder, core: Core) -> Buffers {
    let shape = [1024, 32];
    let [a, b] = ["a", "b"].map(|name| builder.alloc(core, Memory::Nram, name, DType::F32, &shape));
    Buffers { dram: builder.in_out("dram", DType::F32, &shape), a, b }
}

pub fn on_one_core(target: &Target, write: impl FnOnce(&mut Builder, Core, Buffers)) -> Program {
    let mut builder = Builder::new(target, Launch::block(1)).unwrap();
    let core = builder.cores()[0];
    let buffers = buffers(&mut builder, core);
    write(&mut builder, core, buffers);
    builder.build()
}

pub fn single(write: impl FnOnce(&mut Stream, Buffers)) -> Program {
    on_one_core(&target(|_| {}), |builder, core, buffers| write(builder.stream(core), buffers))
}

pub fn cycles(program: &Program) -> f64 {
    time(program).unwrap().modelled_time_us
}

pub fn cycles_of(write: impl FnOnce(&mut Stream, Buffers)) -> f64 {
    cycles(&single(write))
}

pub fn add(stream: &mut Stream, into: Region, from: Region) {
    stream.vector(Function::Add, into, [into.into(), from.into()]);
}
