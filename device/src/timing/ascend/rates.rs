//! The constants of an Ascend 910B. Times are in cycles, and bandwidths in bytes a cycle.

use crate::timing::{Latencies, Rates};

/// The constants that only Ascend has. A start-up holds its pipe, and counts as work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AscendRates {
    /// The size of the L2 cache.
    pub l2_bytes: usize,
    /// Its bandwidth, for all copies together. Misses use it too.
    pub l2_bandwidth: f64,
    /// From L1 to L0A.
    pub l0a_bandwidth: f64,
    /// From L1 to L0B.
    pub l0b_bandwidth: f64,
    /// From L1 to the bias table.
    pub bias_bandwidth: f64,
    /// From L2 to UB.
    pub vector_load_bandwidth: f64,
    /// From UB to L2.
    pub vector_store_bandwidth: f64,
    /// From a cube core to L2.
    pub cube_store_bandwidth: f64,

    /// From L2 to a cube core.
    pub cube_load_bandwidth: f64,
    /// The start-up of a product.
    pub cube_start: f64,
    /// That of a vector instruction.
    pub vector_start: f64,
    /// That of a copy from L1.
    pub mte1_start: f64,
    /// That of a load, on either kind of core.
    pub mte2_start: f64,
    /// That of a store.
    pub mte3_start: f64,
    /// That of a copy from L0C.
    pub fixpipe_start: f64,

    /// From a set on one core until a wait on another can pass.
    pub cross_core_latency: f64,
}

impl Rates {
    /// Those of an Ascend 910B with this clock and this many bytes of L2. The chip's bandwidths are
    /// the same in bytes a second on every part, and all else in cycles.
    pub fn ascend(megahertz: f64, l2_bytes: usize) -> Self {
        let terabytes_a_second = |rate: f64| rate * 1e6 / megahertz;
        let ascend = AscendRates {
            // Documented.
            l2_bytes,
            l2_bandwidth: terabytes_a_second(5.0),
            l0a_bandwidth: 256.0,
            l0b_bandwidth: 128.0,
            bias_bandwidth: 32.0,
            vector_load_bandwidth: 110.0,
            vector_store_bandwidth: 64.0,
            cube_store_bandwidth: 86.0,
            // Derived, by `cargo run -p tileproof-device --example fit_ascend_timing`.
            cube_load_bandwidth: 182.5,
            cube_start: 8.3,
            vector_start: 85.1,
            mte1_start: 68.5,
            mte2_start: 226.8,
            mte3_start: 171.5,
            fixpipe_start: 196.7,
            // Fitted, by the same.
            cross_core_latency: 50.0,
        };
        Self {
            // Documented.
            cycles_per_us: megahertz,
            step_bytes: 256,
            card_bandwidth: terabytes_a_second(1.8),
            nonlinear_step: 2.0,
            // Assumed.
            dram_unit_bytes: 128,
            dispatch: 4.0,
            stall: 8.0,
            latencies: Latencies { core: 8.0, cluster: 200.0, device: 200.0 },
            // Fitted.
            launch: 14_690.0,
            copy_bandwidth: 55.8,
            ascend: Some(ascend),
            // Scalar arithmetic is assumed to be as on the MLU. The rest is unused.
            ..Self::mlu()
        }
    }
}
