//! The programs that both tools judge.

use tileproof_device::kernels::ascend::{self, Problem, Ratio, Settings};
use tileproof_device::kernels::mlu;
use tileproof_device::program::{Instruction, Op, Program};
use tileproof_kit::oracle::ProgramCase;
use tileproof_kit::oracle::promela::Interleave;
use tileproof_tensor::{Activation, DType, Scan};

use crate::Failure;

/// A random program of at most this many instructions has every step interleaved.
const TINY: usize = 12;

pub struct Case {
    pub name: String,
    pub program: Program,
    pub interleave: Interleave,
}

impl Case {
    fn new(name: String, program: Program) -> Self {
        Self { name, program, interleave: Interleave::EndsAndWaits }
    }

    pub fn random(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = vec![0; random.usize(96..=256)];
        random.fill(&mut bytes);
        let program = ProgramCase::from_bytes(&bytes).program().clone();
        let is_tiny = program.instructions().count() <= TINY;
        let interleave = if is_tiny { Interleave::Everything } else { Interleave::EndsAndWaits };
        Self { name: format!("the random program of seed {seed}"), program, interleave }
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
        let is_sync = |op: &Op| matches!(op, Op::Set(_) | Op::Wait(_) | Op::Drain | Op::Join(_));
        let syncs = self.program.instructions().filter(|(_, found)| is_sync(&found.op));
        let deletions = syncs.map(|(gone, Instruction { op, .. })| {
            let name = format!("{}, less {} {gone} of core {}", self.name, op.name(), gone.core);
            let kept =
                |at, found: &Instruction| Vec::from_iter((at != gone).then(|| found.clone()));
            Self::new(name, self.program.edited(kept))
        });
        let mut cases: Vec<_> = deletions.collect();
        cases.insert(0, self);
        cases
    }
}
