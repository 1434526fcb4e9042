//! Huawei's published times for the per-token quantised grouped matmul, taken to be of a 910B1.

use tileproof_device::kernels::ascend::{self, Problem, Ratio, Settings};
use tileproof_device::program::Program;
use tileproof_device::program::target::Pipe;
use tileproof_device::timing::Timing;
use tileproof_tensor::Activation;

/// One launch of 8 groups, with k 1024 and n 8192.
pub struct Case {
    cores: usize,
    ratio: Ratio,
    slots: usize,
    vector_buffers: usize,
    pub measured_us: f64,
}

const fn case(cores: usize, ratio: Ratio, [slots, vector_buffers]: [usize; 2], us: f64) -> Case {
    Case { cores, ratio, slots, vector_buffers, measured_us: us }
}

/// The stages of the case study: groups of 128 rows, with a bias.
pub const STAGES: [Case; 4] = [
    case(8, Ratio::OneToOne, [1, 1], 218.1),
    case(8, Ratio::OneToTwo, [1, 1], 154.2),
    case(8, Ratio::OneToTwo, [4, 1], 131.8),
    case(8, Ratio::OneToTwo, [4, 2], 128.1),
];

/// The vendor's later sample: groups of 1024 rows, with no bias. Each has the times of `PIPES` in µs.
pub const PROFILED: [(Case, [f64; 7]); 3] = [
    (case(24, Ratio::OneToOne, [1, 2], 583.5), [192.0, 168.6, 141.6, 79.5, 471.7, 139.3, 94.7]),
    (case(24, Ratio::OneToTwo, [1, 2], 353.9), [192.6, 170.0, 160.4, 107.7, 235.9, 107.7, 56.5]),
    (case(24, Ratio::OneToTwo, [4, 2], 299.3), [193.6, 173.0, 170.2, 167.9, 235.9, 99.3, 56.6]),
];

pub const PIPES: [(&str, Pipe); 7] = [
    ("cube core", Pipe::Cube),
    ("cube core", Pipe::Mte1),
    ("cube core", Pipe::Mte2),
    ("cube core", Pipe::Fixpipe),
    ("vector core", Pipe::Vector),
    ("vector core", Pipe::Mte2),
    ("vector core", Pipe::Mte3),
];

impl Case {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        (settings.cores, settings.ratio) = (Some(self.cores), self.ratio);
        (settings.slots, settings.vector_buffers) = (self.slots, self.vector_buffers);
        settings
    }

    pub fn problem(&self) -> Problem {
        let is_stage = self.cores == 8;
        let rows = if is_stage { 128 } else { 1024 };
        let mut problem = Problem::new(1024, 8192, &[rows; 8], Activation::FastGelu);
        problem.has_bias = is_stage;
        problem
    }

    pub fn program(&self) -> Program {
        ascend::grouped_matmul(&self.problem(), &self.settings()).expect("the samples fit").program
    }
}

/// The modelled times of `PIPES` in µs, each the mean over its cores.
pub fn pipe_times(timing: &Timing) -> [f64; 7] {
    PIPES.map(|key| {
        let used = timing.pipes.iter().find(|used| (used.core, used.pipe) == key);
        used.expect("Ascend has these pipes").utilisation * timing.modelled_time_us
    })
}
