//! The kernels that the properties are tried on. Only this file can see whether one has a fault.

use tileproof::ascend::{GroupedMatmul, Problem, Settings};
use tileproof::mlu::{self, Logcumsumexp};
use tileproof::{DType, InputError, Scan};
use tileproof_device::kernels::ascend::grouped_matmul_with;
use tileproof_device::kernels::faults::{Fault, Switch};
use tileproof_device::kernels::mlu::logcumsumexp_into;

use super::launch_case::LaunchCase;

/// Our kernels, sound or with one fault of the catalogue.
#[derive(Clone, Copy, Debug)]
pub struct Kernels(Switch);

impl Kernels {
    /// As users get them.
    pub const SOUND: Self = Self(Switch::OFF);

    /// With this fault switched on.
    pub fn with(fault: Fault) -> Self {
        Self(Switch::on(fault))
    }

    pub(super) fn logcumsumexp<const ELEMENTS: usize>(
        self,
        case: &LaunchCase<ELEMENTS>,
    ) -> Result<Logcumsumexp, InputError> {
        let LaunchCase { output, shape, dtype, scan, settings, .. } = case;
        self.logcumsumexp_into(output, shape, *dtype, *scan, settings)
    }

    /// The scan, for a caller who brings an output of its own shape.
    pub fn logcumsumexp_into(
        self,
        output: &[usize],
        shape: &[usize],
        dtype: DType,
        scan: Scan,
        settings: &mlu::Settings,
    ) -> Result<Logcumsumexp, InputError> {
        let kernel = logcumsumexp_into(output, shape, dtype, scan, settings, self.0)?;
        Ok(Logcumsumexp::of_kernel(kernel, shape, dtype, scan, settings))
    }

    /// The grouped matmul.
    pub fn grouped_matmul(
        self,
        problem: &Problem,
        settings: &Settings,
    ) -> Result<GroupedMatmul, InputError> {
        let kernel = grouped_matmul_with(problem, settings, self.0)?;
        Ok(GroupedMatmul::of_kernel(kernel, problem, settings))
    }

    /// A serial log-add-exp scan on the host, in f64. Neither device has a log1p to write it with.
    pub(super) fn log1p_scan(self, terms: &[f64]) -> Vec<f64> {
        let rounds_first = self.0.has(Fault::LostSmallResults);
        let log1p = |t: f64| {
            if rounds_first { libm::log(f64::from(1.0 + t as f32)) } else { libm::log1p(t) }
        };
        let add = |sum: &mut f64, &x: &f64| {
            let (lead, trail) = if x > *sum || x.is_nan() { (x, *sum) } else { (*sum, x) };
            *sum = if lead.is_finite() { lead + log1p(libm::exp(trail - lead)) } else { lead };
            Some(*sum)
        };
        terms.iter().scan(f64::NEG_INFINITY, add).collect()
    }
}
