//! Write a kernel of your own as a [`Program`], then [`execute`], [`check`] and [`time`] it.
//!
//! This one doubles a vector, and forgets to wait for its load:
//!
//! ```
//! use tileproof::DType;
//! use tileproof::kernel::{Builder, CheckOptions, FindingKind, Function, Launch, Memory, check};
//! use tileproof::mlu::Device;
//!
//! let mut builder = Builder::new(&Device::Mlu370X4.target(), Launch::block(1))?;
//! let x = builder.input("x", DType::F32, &[256]);
//! let y = builder.output("y", DType::F32, &[256]);
//! let core = builder.cores()[0];
//! let tile = builder.alloc(core, Memory::Nram, "tile", DType::F32, &[256]);
//!
//! let stream = builder.stream(core);
//! stream.copy_async(tile, x);
//! stream.vector(Function::Mul, tile, [tile.into(), 2.0.into()]);
//! stream.copy(y, tile);
//!
//! let report = check(&builder.build(), &CheckOptions::default());
//! assert_eq!(report.findings[0].kind, FindingKind::Race);
//! # Ok::<(), tileproof::kernel::LaunchError>(())
//! ```
//!
//! # Executing and timing
//!
//! The same on an Ascend vector core, where events order the pipes:
//!
//! ```
//! use tileproof::ascend::Device;
//! use tileproof::kernel::{
//!     Builder, CheckOptions, ExecuteOptions, Function, Launch, Memory, Pipe, Safety, Schedule,
//!     check, execute, time, trace,
//! };
//! use tileproof::{DType, Tensor};
//!
//! let mut builder = Builder::new(&Device::Ascend910B1.target(), Launch::mixed(1, 1))?;
//! let x = builder.input("x", DType::F32, &[64]);
//! let y = builder.output("y", DType::F32, &[64]);
//! let core = builder.cores().into_iter().find(|core| core.sub_block().is_some()).unwrap();
//! let tile = builder.alloc(core, Memory::Ub, "tile", DType::F32, &[64]);
//! let loaded = builder.event(core, Pipe::Mte2, Pipe::Vector, 0);
//! let doubled = builder.event(core, Pipe::Vector, Pipe::Mte3, 0);
//!
//! let stream = builder.stream(core);
//! stream.copy_async(tile, x);
//! stream.set(Pipe::Mte2, loaded);
//! stream.wait(Pipe::Vector, loaded);
//! stream.vector(Function::Mul, tile, [tile.into(), 2.0.into()]);
//! stream.set(Pipe::Vector, doubled);
//! stream.wait(Pipe::Mte3, doubled);
//! stream.copy_async(y, tile);
//! let program = builder.build();
//! assert_eq!(check(&program, &CheckOptions::default()).verdict, Safety::Safe);
//!
//! let mut options = ExecuteOptions::default();
//! options.schedule = Schedule::Seed(7);
//! let execution = execute(&program, &[&Tensor::from(vec![1.5_f32; 64])], &options)?;
//! assert_eq!(execution.outputs, [Tensor::from(vec![3.0_f32; 64])]);
//!
//! println!("{:.1} µs, modelled", time(&program)?.modelled_time_us);
//! assert!(trace(&program)?.contains("traceEvents"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `examples/own_kernel.rs` has a double-buffered kernel on four cores, and replays its race.

pub use crate::launch::check_to_html;
pub use tileproof_check::{CheckOptions, FindingKind, Safety};
pub use tileproof_device::machine::{
    ExecuteError, ExecuteOptions, Execution, Perturbation, Primitives, Schedule, Witness, execute,
};
pub use tileproof_device::program::target::{Memory, Pipe, Target};
pub use tileproof_device::program::{
    Barrier, Builder, Core, CrossCore, CrossCoreMode, Flag, FlagDepth, Function, Launch,
    LaunchError, Place, Program, Region, Register, Stream, Value,
};
pub use tileproof_device::timing::{PipeUse, Timing, TimingError, time, trace};
pub use tileproof_report::{CheckReport, Finding, check};
