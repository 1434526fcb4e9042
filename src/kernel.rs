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
//! `examples/own_kernel.rs` has a double-buffered kernel on four cores.

pub use crate::report::check_to_html;
pub use tileproof_device::machine::{
    ExecuteError, ExecuteOptions, Execution, Perturbation, Primitives, Schedule, Witness, execute,
};
pub use tileproof_device::program::{
    Barrier, Builder, Core, CrossCore, CrossCoreMode, Flag, FlagDepth, Function, Launch,
    LaunchError, Program, Region, Register, Stream, Value,
};
pub use tileproof_device::target::{Memory, Pipe, Target};
pub use tileproof_device::timing::{PipeUse, Timing, TimingError, time, trace};
pub use tileproof_proofs::check::{CheckOptions, CheckReport, Finding, FindingKind, Safety, check};
