//! The quantised grouped matmul on a model of the Huawei Ascend: check a launch, run it, or tune it.
//!
//! ```
//! use tileproof::ascend::{GroupedMatmul, Problem, Ratio, Settings};
//! use tileproof::kernel::CheckOptions;
//! use tileproof::{Activation, Verdict};
//!
//! let mut settings = Settings::default();
//! (settings.cores, settings.ratio, settings.slots) = (Some(8), Ratio::OneToOne, 1);
//! let problem = Problem::new(1024, 8192, &[128, 0, 77], Activation::FastGelu);
//! let report = GroupedMatmul::new(&problem, &settings)?.check(&CheckOptions::default());
//! assert_eq!((report.verdict(), report.workspace_bytes), (Verdict::Pass, 1 << 20));
//! # Ok::<(), tileproof::InputError>(())
//! ```

mod run;
mod tune;

pub use tileproof_device::kernels::ascend::{Device, Problem, Profile, Ratio, Settings, profile};
use tileproof_device::kernels::ascend::{Kernel, advice, grouped_matmul};

use crate::kernel::{CheckOptions, Program};
use crate::launch::{self, Tunable};
use crate::{InputError, LaunchReport};

/// One launch of the grouped matmul, for a shape and a list of groups.
#[derive(Clone, Debug)]
pub struct GroupedMatmul {
    kernel: Kernel,
    problem: Problem,
    settings: Settings,
}

impl GroupedMatmul {
    /// Tiles the problem and builds the program.
    ///
    /// # Errors
    /// If the activation is erf GELU, a setting or an extent is out of range, or the launch does not
    /// fit a memory. The last names the memory and the bytes missing.
    pub fn new(problem: &Problem, settings: &Settings) -> Result<Self, InputError> {
        Ok(Self::of_kernel(grouped_matmul(problem, settings)?, problem, settings))
    }

    /// Adopts a kernel that was built from these arguments, perhaps with a planted fault.
    #[doc(hidden)]
    pub fn of_kernel(kernel: Kernel, problem: &Problem, settings: &Settings) -> Self {
        Self { kernel, problem: problem.clone(), settings: *settings }
    }

    /// The size of the workspace that a check reports.
    #[cfg(feature = "testing")]
    #[doc(hidden)]
    pub fn workspace_bytes(&self) -> usize {
        launch::workspace_bytes(self.program())
    }

    /// The program that is executed, checked and timed.
    pub fn program(&self) -> &Program {
        &self.kernel.program
    }

    /// Checks every timing of the launch, models its time, and says what would shorten that. It needs
    /// no data.
    pub fn check(&self, options: &CheckOptions) -> LaunchReport {
        let (mut report, advice) =
            rayon::join(|| launch::report(self, options), || advice(&self.problem, &self.settings));
        report.advice = advice;
        report
    }
}

impl Tunable for GroupedMatmul {
    type Settings = Settings;

    fn with(&self, settings: &Settings) -> Option<Self> {
        Self::new(&self.problem, settings).ok()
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

    fn subject(&self) -> String {
        format!("{}, on {}", self.problem, self.settings.device)
    }

    fn strategy(&self) -> &str {
        &self.kernel.strategy
    }

    fn identity(&self) -> String {
        self.flags().concat()
    }
}
