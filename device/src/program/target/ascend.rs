//! The Ascend parts. `docs/devices.md` gives the source of each figure.

use tileproof_tensor::named_choices;

use crate::program::target::{
    CopyLimits, CoreKind, Family, Memory, MemorySpec, Pipe, PipeSpec, Route, Scope, Spec, Target,
};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;
/// A mixed kernel of Ascend C loses this much of UB, and of L1.
const MIXED_RESERVE: usize = 256;
/// Some of the vendor's APIs hold back this much more of UB.
pub(crate) const API_RESERVE: usize = 8 * KIB;

/// An Ascend part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Ascend 910B1.
    #[default]
    Ascend910B1,
    /// Ascend 910B2.
    Ascend910B2,
    /// Ascend 910B3.
    Ascend910B3,
    /// Ascend 910B4.
    Ascend910B4,
    /// The machine of the vendor's notes on its Cube-Vector passes: a 910B1 with 256 KiB of UB.
    Ub256,
}

named_choices!(Device, "device", {
    Ascend910B1 => "ascend910b1",
    Ascend910B2 => "ascend910b2",
    Ascend910B3 => "ascend910b3",
    Ascend910B4 => "ascend910b4",
    Ub256 => "ascend-ub256",
});

impl Device {
    /// The model of this part, for mixed kernels.
    pub fn target(self) -> Target {
        self.target_without(0)
    }

    /// The same with `reserved` bytes less of UB.
    pub(crate) fn target_without(self, reserved: usize) -> Target {
        let mut spec = self.chip();
        for memory in &mut spec.memories {
            memory.capacity -= match memory.memory {
                Memory::Ub => MIXED_RESERVE + reserved,
                Memory::L1 => MIXED_RESERVE,
                _ => 0,
            };
        }
        Target::from_spec(spec)
    }

    /// The part itself, with nothing held back for a runtime.
    #[doc(hidden)]
    pub fn chip(self) -> Spec {
        let (clusters, megahertz, l2_bytes, gm) = match self {
            Self::Ascend910B1 | Self::Ub256 => (24, 1850.0, 192 * MIB, 64 * GIB),
            Self::Ascend910B2 => (24, 1800.0, 192 * MIB, 64 * GIB),
            Self::Ascend910B3 => (20, 1800.0, 192 * MIB, 64 * GIB),
            Self::Ascend910B4 => (20, 1500.0, 96 * MIB, 32 * GIB),
        };
        let ub = if self == Self::Ub256 { 256 * KIB } else { 192 * KIB };
        let own = |memory, capacity, alignment| {
            let aligns_segments = memory == Memory::Ub;
            MemorySpec { memory, scope: Scope::Core, capacity, alignment, aligns_segments }
        };
        Spec {
            name: self.name(),
            family: Family::Ascend,
            clusters,
            kinds: vec![cube_core(), vector_core()],
            memories: vec![
                own(Memory::Ub, ub, 32),
                own(Memory::L1, 512 * KIB, 32),
                own(Memory::L0A, 64 * KIB, 512),
                own(Memory::L0B, 64 * KIB, 512),
                own(Memory::L0C, 128 * KIB, 64),
                own(Memory::BiasTable, KIB, 64),
                MemorySpec { scope: Scope::Device, ..own(Memory::Gm, gm, 1) },
            ],
            copies: CopyLimits { strided_axes: 4, segments: 65_535, bytes: u32::MAX as usize },
            has_contiguous_vectors: false,
            assumptions: vec![
                "The sets of one cross-core id from one core arrive in order, and each vector core \
                 may run 15 sets ahead of the other.",
                "What a pipe wrote to GM before a cross-core set is visible to the cores that wait \
                 for it. Every flag starts at zero.",
            ],
            megahertz,
            l2_bytes,
        }
    }
}

/// No pipe but the scalar one finishes its work in order.
fn pipes(pipes: &[Pipe]) -> Vec<PipeSpec> {
    let queue = |pipe| if matches!(pipe, Pipe::Mte1 | Pipe::Cube) { 32 } else { 16 };
    let spec = |&pipe| PipeSpec { pipe, is_serial: pipe == Pipe::Scalar, queue: Some(queue(pipe)) };
    pipes.iter().map(spec).collect()
}

fn routes(routes: &[(Memory, Memory, Pipe)]) -> Vec<Route> {
    routes.iter().map(|&(from, to, pipe)| Route { from, to, pipe }).collect()
}

/// Both directions, between any two pipes of one group.
fn events(groups: &[&[Pipe]]) -> Vec<[Pipe; 2]> {
    let pairs = Pipe::ALL.iter().flat_map(|&from| Pipe::ALL.iter().map(move |&to| [from, to]));
    let is_linked = |[from, to]: &[Pipe; 2]| {
        from != to && groups.iter().any(|group| group.contains(from) && group.contains(to))
    };
    pairs.filter(is_linked).collect()
}

fn cube_core() -> CoreKind {
    use Memory::{BiasTable, Gm, L0A, L0B, L0C, L1};
    use Pipe::{Cube, Fixpipe, Mte1, Mte2, Mte3, Scalar};
    CoreKind {
        name: "cube core",
        per_cluster: 1,
        pipes: pipes(&[Scalar, Cube, Mte1, Mte2, Mte3, Fixpipe]),
        routes: routes(&[
            (Gm, L1, Mte2),
            (Gm, L0A, Mte2),
            (Gm, L0B, Mte2),
            (L1, L0A, Mte1),
            (L1, L0B, Mte1),
            (L1, BiasTable, Mte1),
            (L1, Gm, Mte3),
            (L0C, Gm, Fixpipe),
            (L0C, L1, Fixpipe),
        ]),
        events: events(&[&[Cube, Mte1, Mte2, Fixpipe], &[Mte1, Mte2, Mte3, Fixpipe]]),
        vector_memories: vec![L1],
        scalar_memories: vec![Gm],
    }
}

fn vector_core() -> CoreKind {
    use Memory::{Gm, Ub};
    use Pipe::{Mte2, Mte3, Scalar, Vector};
    CoreKind {
        name: "vector core",
        per_cluster: 2,
        pipes: pipes(&[Scalar, Vector, Mte2, Mte3]),
        routes: routes(&[(Gm, Ub, Mte2), (Ub, Gm, Mte3), (Ub, Ub, Vector)]),
        events: events(&[&[Scalar, Vector, Mte2, Mte3]]),
        vector_memories: vec![Ub],
        scalar_memories: vec![Ub, Gm],
    }
}
