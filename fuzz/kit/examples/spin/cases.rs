//! The programs that both tools judge.

use tileproof_device::kernels::ascend::{self, Problem, Ratio, Settings};
use tileproof_device::kernels::mlu;
use tileproof_device::program::{Op, Program};
use tileproof_kit::oracle::promela::Interleave;
use tileproof_kit::oracle::{AscendCase, ProgramCase, compiled, order};
use tileproof_tensor::{Activation, DType, Scan};

use crate::Failure;

/// A random program of at most this many instructions has every step interleaved.
const TINY: usize = 12;
/// An Ascend one of more has too many states for SPIN, which reduces none. It is left to the explorer.
const SMALL: usize = 40;

pub struct Case {
    pub name: String,
    pub program: Program,
    pub interleave: Interleave,
}

fn random_bytes(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; random.usize(96..=256)];
    random.fill(&mut bytes);
    bytes
}

impl Case {
    fn new(name: String, program: Program) -> Self {
        Self { name, program, interleave: Interleave::EndsAndWaits }
    }

    fn small(name: String, program: Program) -> Self {
        let is_tiny = program.instructions().count() <= TINY;
        let interleave = if is_tiny { Interleave::Everything } else { Interleave::EndsAndWaits };
        Self { name, program, interleave }
    }

    pub fn random(seed: u64) -> Self {
        let program = ProgramCase::from_bytes(&random_bytes(seed)).program().clone();
        Self::small(format!("the random program of seed {seed}"), program)
    }

    pub fn ascend(seed: u64) -> Option<Self> {
        let program = AscendCase::from_bytes(&random_bytes(seed)).built().program().clone();
        let is_small = program.instructions().count() <= SMALL;
        is_small.then(|| Self::small(format!("the Ascend program of seed {seed}"), program))
    }

    /// `None` if a core halts, as on a wait in a mode that the launch does not have.
    pub fn hivm(seed: u64) -> Option<Self> {
        let case = AscendCase::from_bytes(&random_bytes(seed));
        let program = compiled::lowered(&case.hivm(), case.blocks(), Vec::new());
        let halts = program.instructions().any(|(_, found)| matches!(found.op, Op::Halt(_)));
        let is_small = program.instructions().count() <= SMALL;
        (is_small && !halts)
            .then(|| Self::small(format!("the HIVM kernel of seed {seed}"), program))
    }

    /// The first block of those kernels that the vendor compiled.
    pub fn compiled(files: &[&str]) -> Vec<Self> {
        let wanted =
            compiled::corpus().into_iter().filter(|(file, _)| files.contains(&file.as_str()));
        wanted.map(|(file, program)| Self::new(file, program)).collect()
    }

    /// The Ascend matmul on one cube core, with one strip of each tile for each vector core.
    pub fn matmul(ratio: Ratio, slots: usize, tiles: usize) -> Result<Self, Failure> {
        let mut settings = Settings::default();
        (settings.cores, settings.ratio, settings.slots) = (Some(1), ratio, slots);
        (settings.tile_m, settings.tile_n, settings.tile_k) = (16, 32, 32);
        settings.vector_rows = if ratio == Ratio::OneToOne { 16 } else { 8 };
        settings.vector_buffers = 1;
        let mut problem = Problem::new(32, 32, &[16 * tiles], Activation::None);
        (problem.has_bias, problem.has_pertoken_scale) = (false, false);
        let name = format!("matmul at {ratio}, --slots {slots}, tiles: {tiles}");
        Ok(Self::new(name, ascend::grouped_matmul(&problem, &settings)?.program))
    }

    /// The MLU's logcumsumexp of one line, which two cores share.
    pub fn scan() -> Result<Self, Failure> {
        let mut settings = mlu::Settings::default();
        (settings.clusters, settings.team, settings.variant) =
            (Some(1), Some(2), mlu::Variant::Paper);
        settings.tiling = Some(mlu::Tiling::Balanced);
        let kernel = mlu::logcumsumexp(&[8], DType::F32, Scan::default(), &settings)?;
        Ok(Self::new("logcumsumexp on two cores".to_owned(), kernel.program))
    }

    /// The case, and then the same with each synchronising instruction left out in turn.
    pub fn and_deletions(self) -> Vec<Self> {
        let without = |(gone, program)| Self::new(format!("{}, less {gone}", self.name), program);
        let mut cases: Vec<_> = order::deletions(&self.program).map(without).collect();
        cases.insert(0, self);
        cases
    }
}
