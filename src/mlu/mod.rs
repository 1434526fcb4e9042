//! Logcumsumexp on a model of the Cambricon MLU: check a launch, run it, or tune it.
//!
//! ```
//! use tileproof::mlu::{Logcumsumexp, Settings};
//! use tileproof::{RunOptions, Scan, Tensor, Verdict};
//!
//! let input = Tensor::from(vec![-1000.0_f32, 0.0, 1000.0]);
//! let launch =
//!     Logcumsumexp::new(input.shape(), input.dtype(), Scan::default(), &Settings::default())?;
//! let run = launch.run(&input, &RunOptions::default())?;
//! assert_eq!(run.verdict(), Verdict::Pass);
//! assert_eq!(run.output, input);
//! # Ok::<(), tileproof::InputError>(())
//! ```

mod page;
mod run;
mod tune;

pub use tileproof_device::kernels::mlu::{Accumulation, Device, Settings, Tiling, Variant};
use tileproof_device::kernels::mlu::{Kernel, logcumsumexp};
use tileproof_tensor::Shape;

use crate::kernel::{CheckOptions, Program};
use crate::launch::{self, Tunable};
use crate::{DType, InputError, LaunchReport, Scan};

/// One launch of the scan, for a shape and a type.
#[derive(Clone, Debug)]
pub struct Logcumsumexp {
    kernel: Kernel,
    shape: Vec<usize>,
    dtype: DType,
    scan: Scan,
    settings: Settings,
}

impl Logcumsumexp {
    /// Tiles the tensor and builds the program.
    ///
    /// # Errors
    /// If the type is not f32 or f16, the shape lacks the scan's dimension, the settings do not go
    /// together, or the launch does not fit a memory. The last names the memory and the bytes missing.
    pub fn new(
        shape: &[usize],
        dtype: DType,
        scan: Scan,
        settings: &Settings,
    ) -> Result<Self, InputError> {
        let kernel = logcumsumexp(shape, dtype, scan, settings)?;
        Ok(Self::of_kernel(kernel, shape, dtype, scan, settings))
    }

    /// Adopts a kernel that was built from these arguments, perhaps with a planted fault.
    #[doc(hidden)]
    pub fn of_kernel(
        kernel: Kernel,
        shape: &[usize],
        dtype: DType,
        scan: Scan,
        settings: &Settings,
    ) -> Self {
        Self { kernel, shape: shape.to_vec(), dtype, scan, settings: *settings }
    }

    /// The program that is executed, checked and timed. It has one input and one output.
    pub fn program(&self) -> &Program {
        &self.kernel.program
    }

    /// Checks every timing of the launch, and models its time. It needs no data.
    pub fn check(&self, options: &CheckOptions) -> LaunchReport {
        launch::report(self, options)
    }
}

impl Tunable for Logcumsumexp {
    type Settings = Settings;

    fn with(&self, settings: &Settings) -> Option<Self> {
        Self::new(&self.shape, self.dtype, self.scan, settings).ok()
    }

    fn settings(&self) -> Settings {
        self.settings
    }

    fn flags(&self) -> Vec<String> {
        self.settings.flags()
    }

    fn program(&self) -> &Program {
        &self.kernel.program
    }

    fn strategy(&self) -> &str {
        &self.kernel.strategy
    }

    fn identity(&self) -> String {
        format!("{} {} {:?}", self.kernel.strategy, self.settings.scan, self.settings.clusters)
    }

    fn subject(&self) -> String {
        let Self { shape, dtype, scan, settings, .. } = self;
        let reverse = if scan.reverse { "reverse " } else { "" };
        let exclusive = if scan.exclusive { "exclusive " } else { "" };
        let shape = Shape(shape);
        let dim = scan.dim;
        let device = settings.device;
        format!("{reverse}{exclusive}logcumsumexp, {dtype} {shape} along dim {dim}, on {device}")
    }
}
