//! The constants of the timing model. Times are in cycles, and bandwidths in bytes a cycle.

use tileproof_tensor::DType;

use super::AscendRates;
use crate::program::Function;
use crate::program::function::Cost;
use crate::program::target::{Family, Scope, Target};

/// The constants of one device. Each is documented by its vendor, assumed, or fitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    /// The clock.
    pub cycles_per_us: f64,
    /// What a vector instruction or an on-chip copy handles in one cycle.
    pub step_bytes: usize,
    /// Device memory is read and written in aligned units of this size, a power of two.
    pub dram_unit_bytes: usize,
    /// The bandwidth of device memory, for all copies together.
    pub card_bandwidth: f64,
    /// The same for the copies of one cluster.
    pub cluster_bandwidth: f64,
    /// A scalar add, or anything as simple.
    pub scalar_add: f64,
    /// A scalar f32 divide. One of 16 bits takes half as long.
    pub scalar_divide: f64,
    /// A scalar exponential or logarithm.
    pub scalar_nonlinear: f64,

    /// Handing an instruction to its pipe, with the scalar arithmetic that a program leaves out:
    /// three addresses and a loop counter. A set, a wait or a sync takes as long on its own pipe.
    pub dispatch: f64,
    /// The delay of a copy, a scalar access or a flag.
    pub latencies: Latencies,

    /// From the launch to the first instruction.
    pub launch: f64,
    /// The bandwidth of device memory for one copy.
    pub copy_bandwidth: f64,
    /// From a vector instruction's last step until its result can be used.
    pub stall: f64,
    /// One step of a vector exponential, logarithm or divide.
    pub nonlinear_step: f64,
    /// One step of a transpose.
    pub transpose_step: f64,

    /// What only Ascend has. There, device memory is HBM, which only misses of L2 reach.
    pub ascend: Option<AscendRates>,
}

/// Delays, by how far a signal must go.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Latencies {
    pub core: f64,
    pub cluster: f64,
    pub device: f64,
}

impl Rates {
    /// Those of a device.
    pub fn of(target: &Target) -> Self {
        let spec = target.spec();
        match spec.family {
            Family::Mlu => Self { cycles_per_us: spec.megahertz, ..Self::mlu() },
            Family::Ascend => Self::ascend(spec.megahertz, spec.l2_bytes),
        }
    }

    /// The MLU370-X4's. The MLU590 has no published rates, and so reuses them.
    pub fn mlu() -> Self {
        Self {
            // Documented.
            cycles_per_us: 1000.0,
            step_bytes: 128,
            dram_unit_bytes: 64,
            card_bandwidth: 307.2,
            cluster_bandwidth: 128.0,
            scalar_add: 2.0,
            scalar_divide: 16.0,
            scalar_nonlinear: 18.0,
            // Assumed.
            dispatch: 8.0,
            latencies: Latencies { core: 10.0, cluster: 50.0, device: 300.0 },
            // Fitted, by `cargo run -p tileproof-device --example fit_timing`.
            launch: 4970.0,
            copy_bandwidth: 88.1,
            stall: 26.5,
            nonlinear_step: 13.9,
            transpose_step: 1.0,
            ascend: None,
        }
    }

    pub(super) fn latency(&self, scope: Scope) -> f64 {
        match scope {
            Scope::Core => self.latencies.core,
            Scope::Cluster => self.latencies.cluster,
            Scope::Device => self.latencies.device,
        }
    }

    /// From a set until a wait can pass, if `scope` holds all the parties of their flag.
    pub(super) fn flag_latency(&self, scope: Scope) -> f64 {
        match &self.ascend {
            Some(own) if scope != Scope::Core => own.cross_core_latency,
            _ => self.latency(scope),
        }
    }

    pub(super) fn scalar(&self, function: Function, dtype: DType) -> f64 {
        match function.definition().cost {
            Cost::Nonlinear => self.scalar_nonlinear,
            Cost::Divide if dtype.size() == 2 => self.scalar_divide / 2.0,
            Cost::Divide => self.scalar_divide,
            Cost::Simple => self.scalar_add,
        }
    }

    pub(super) fn vector_step(&self, function: Function) -> f64 {
        if is_nonlinear(function) { self.nonlinear_step } else { 1.0 }
    }
}

#[inline]
pub(super) fn is_nonlinear(function: Function) -> bool {
    function.definition().cost != Cost::Simple
}
