//! Table 2 of Xu and Zhu, "Optimizing Logcumsumexp on Cambricon MLU" (2025).

use tileproof_device::kernels::mlu::{self, Accumulation, Settings, Variant};
use tileproof_device::program::Program;
use tileproof_tensor::{DType, Scan};

/// One f32 launch on an MLU370-X4.
pub struct Case {
    pub shape: &'static [usize],
    pub dim: isize,
    /// The paper's mean of 100 runs.
    pub measured_us: f64,
}

pub const TABLE_2: [Case; 10] = [
    Case { shape: &[2, 135, 45, 256], dim: 2, measured_us: 275.0 },
    Case { shape: &[21, 41, 44], dim: 0, measured_us: 9.0 },
    Case { shape: &[10, 60, 8, 43], dim: 1, measured_us: 168.0 },
    Case { shape: &[648, 50], dim: 1, measured_us: 117.0 },
    Case { shape: &[1160, 28], dim: 1, measured_us: 112.0 },
    Case { shape: &[15200, 15], dim: 1, measured_us: 162.0 },
    Case { shape: &[16, 166], dim: 1, measured_us: 82.0 },
    Case { shape: &[9_388_608], dim: 0, measured_us: 523.0 },
    Case { shape: &[4_194_304], dim: 0, measured_us: 272.0 },
    Case { shape: &[1_048_576], dim: 0, measured_us: 93.0 },
];

impl Case {
    /// The paper's kernel for this shape.
    pub fn program(&self, scan: Accumulation) -> Program {
        let mut settings = Settings::default();
        (settings.variant, settings.scan) = (Variant::Paper, scan);
        let kernel = mlu::logcumsumexp(self.shape, DType::F32, Scan::along(self.dim), &settings);
        kernel.expect("the paper's shapes fit the card").program
    }
}
