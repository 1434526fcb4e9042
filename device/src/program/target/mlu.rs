//! The two MLU cards. `docs/devices.md` gives the source of each figure.

use tileproof_tensor::named_choices;

use crate::program::target::{
    CopyLimits, CoreKind, Family, Memory, MemorySpec, Pipe, PipeSpec, Route, Scope, Spec, Target,
};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// The compiler keeps this much of NRAM, and of SRAM, for itself.
const RESERVED: usize = 128 * KIB;

/// Compute cores in a cluster.
pub(crate) const CLUSTER_CORES: usize = 4;

/// An MLU card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// MLU370-X4, the card of the paper.
    #[default]
    Mlu370X4,
    /// MLU590.
    Mlu590,
}

named_choices!(Device, "device", { Mlu370X4 => "mlu370-x4", Mlu590 => "mlu590" });

impl Device {
    /// The model of this card.
    pub fn target(self) -> Target {
        let (nram, wram, sram, gdram) = match self {
            Self::Mlu370X4 => (768 * KIB, 1024 * KIB, 4096 * KIB, 23_308 * MIB),
            Self::Mlu590 => (512 * KIB, 512 * KIB, 2048 * KIB, 98_304 * MIB),
        };
        let memory = |memory, scope, capacity, alignment| MemorySpec {
            memory,
            scope,
            capacity,
            alignment,
            aligns_segments: alignment > 1,
        };
        Target::from_spec(Spec {
            name: self.name(),
            family: Family::Mlu,
            clusters: 8,
            kinds: vec![compute_core(), memory_core()],
            memories: vec![
                memory(Memory::Nram, Scope::Core, nram - RESERVED, 1),
                memory(Memory::Wram, Scope::Core, wram, 64),
                memory(Memory::Sram, Scope::Cluster, sram - RESERVED, 1),
                memory(Memory::Gdram, Scope::Device, gdram, 1),
            ],
            copies: CopyLimits { strided_axes: 2, segments: 1 << 16, bytes: i32::MAX as usize },
            has_contiguous_vectors: true,
            assumptions: vec![
                "Each MLU stream finishes one instruction before it starts the next.",
                "A barrier or a synchronous copy first waits for every stream of its core, and what \
                 a core wrote before a barrier is visible to the other parties after it.",
            ],
            megahertz: 1000.0,
            l2_bytes: 0,
        })
    }
}

fn serial(pipes: &[Pipe]) -> Vec<PipeSpec> {
    pipes.iter().map(|&pipe| PipeSpec { pipe, is_serial: true, queue: None }).collect()
}

/// Both directions of each pair.
fn routes(pairs: &[(Memory, Memory)]) -> Vec<Route> {
    let route = |(from, to)| {
        let is_io = from == Memory::Gdram || to == Memory::Gdram;
        Route { from, to, pipe: if is_io { Pipe::Io } else { Pipe::Move } }
    };
    pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).map(route).collect()
}

fn compute_core() -> CoreKind {
    use Memory::{Gdram, Nram, Sram, Wram};
    CoreKind {
        name: "core",
        per_cluster: CLUSTER_CORES,
        pipes: serial(&[Pipe::Scalar, Pipe::Vector, Pipe::Io, Pipe::Move]),
        routes: routes(&[
            (Gdram, Nram),
            (Gdram, Wram),
            (Gdram, Gdram),
            (Nram, Nram),
            (Nram, Wram),
            (Nram, Sram),
            (Sram, Wram),
        ]),
        events: Vec::new(),
        vector_memories: vec![Nram],
        scalar_memories: vec![Nram, Sram, Gdram],
    }
}

fn memory_core() -> CoreKind {
    use Memory::{Gdram, Sram};
    CoreKind {
        name: "memory core",
        per_cluster: 1,
        pipes: serial(&[Pipe::Scalar, Pipe::Io, Pipe::Move]),
        routes: routes(&[(Gdram, Sram), (Gdram, Gdram), (Sram, Sram)]),
        events: Vec::new(),
        vector_memories: Vec::new(),
        scalar_memories: vec![Sram, Gdram],
    }
}
