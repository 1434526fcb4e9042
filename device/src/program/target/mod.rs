//! A device as data: its cores, pipes and memories, and the rules that a program must keep.

pub mod ascend;
pub mod mlu;

use std::sync::Arc;

use tileproof_tensor::named_choices;

use crate::program::Function;

/// A unit of a core that works beside the others. Cambricon calls it a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Pipe {
    /// Runs scalar instructions, and dispatches all others.
    Scalar,
    /// Vector arithmetic: the MLU's compute stream, and Ascend's V.
    Vector,
    /// MLU: copies to and from device memory.
    Io,
    /// MLU: copies and transposes on the chip.
    Move,
    /// Ascend's M: matrix products.
    Cube,
    /// Ascend: copies from L1 to the cube's operand memories.
    Mte1,
    /// Ascend: copies from GM.
    Mte2,
    /// Ascend: copies from UB or L1 to GM.
    Mte3,
    /// Ascend's FIX: copies results out of L0C.
    Fixpipe,
}

named_choices!(Pipe, "pipe", { Scalar => "scalar", Vector => "vector", Io => "io", Move => "move", Cube => "cube", Mte1 => "mte1", Mte2 => "mte2", Mte3 => "mte3", Fixpipe => "fixpipe", });

/// The length of an array that is indexed by `Pipe as usize`.
pub const PIPES: usize = Pipe::ALL.len();

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Memory {
    /// An MLU core's own memory for vector operands.
    Nram,
    /// An MLU core's own memory for weights. Only copies reach it.
    Wram,
    /// Shared by the cores of one MLU cluster.
    Sram,
    /// The MLU's device memory.
    Gdram,
    /// Ascend's device memory.
    Gm,
    /// An Ascend cube core's staging memory.
    L1,
    /// Its memory for the left operand of a product.
    L0A,
    /// The same for the right operand.
    L0B,
    /// The same for the result.
    L0C,
    /// The same for a bias.
    BiasTable,
    /// An Ascend vector core's own memory.
    Ub,
    /// An Ascend cube core's memory for the scales of its fixpipe.
    FixpipeBuffer,
}

impl std::fmt::Display for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Nram => "NRAM",
            Self::Wram => "WRAM",
            Self::Sram => "SRAM",
            Self::Gdram => "GDRAM",
            Self::Gm => "GM",
            Self::FixpipeBuffer => "FP",
            Self::L1 => "L1",
            Self::L0A => "L0A",
            Self::L0B => "L0B",
            Self::L0C => "L0C",
            Self::BiasTable => "BT",
            Self::Ub => "UB",
        })
    }
}

/// A model of one accelerator.
#[derive(Clone, Debug)]
pub struct Target(Arc<Spec>);

impl Target {
    #[doc(hidden)]
    pub fn from_spec(spec: Spec) -> Self {
        Self(Arc::new(spec))
    }

    #[doc(hidden)]
    pub fn spec(&self) -> &Spec {
        &self.0
    }

    /// The device's name, as the command line spells it.
    pub fn name(&self) -> &str {
        self.0.name
    }

    /// How many clusters the device has. On Ascend, a cluster is a cube core and its vector cores.
    pub fn clusters(&self) -> usize {
        self.0.clusters
    }

    /// The bytes that a kernel may use in one memory of this kind; 0 if the device has none.
    pub fn capacity(&self, memory: Memory) -> usize {
        self.0.memory(memory).map_or(0, |spec| spec.capacity)
    }
}

/// A vendor's line of devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Family {
    Mlu,
    Ascend,
}

/// Everything that the executor, the checker and the timing model know about a device.
#[derive(Clone, Debug)]
pub struct Spec {
    /// As the command line spells it.
    pub name: &'static str,
    /// Which kinds of launch and of flag it has.
    pub family: Family,
    /// How many clusters the device has.
    pub clusters: usize,
    /// The kinds of core in a cluster. A launch counts its tasks in cores of the first kind.
    pub kinds: Vec<CoreKind>,
    /// Every kind of memory. Tensors live in the first whose scope is the device.
    pub memories: Vec<MemorySpec>,
    /// The shapes that one copy can move.
    pub copies: CopyLimits,
    /// Vector operands are contiguous, but for a source that repeats a contiguous row.
    pub has_contiguous_vectors: bool,
    /// What a verdict on this device rests on, as sentences.
    pub assumptions: Vec<&'static str>,
    /// Its clock.
    pub megahertz: f64,
    /// The size of the cache before its device memory, if that is modelled.
    pub l2_bytes: usize,
}

impl Spec {
    /// Whether it has an instruction for a function.
    #[inline]
    pub fn has(&self, function: Function) -> bool {
        function.definition().families.contains(&self.family)
    }

    /// The description of a memory, if the device has it.
    #[inline]
    pub fn memory(&self, memory: Memory) -> Option<&MemorySpec> {
        self.memories.iter().find(|spec| spec.memory == memory)
    }
}

/// What one kind of core can do.
#[derive(Clone, Debug)]
pub struct CoreKind {
    /// A noun, such as `memory core`.
    pub name: &'static str,
    /// How many each cluster has.
    pub per_cluster: usize,
    /// Its pipes, the scalar one included.
    pub pipes: Vec<PipeSpec>,
    /// The copies it can make.
    pub routes: Vec<Route>,
    /// The pairs of pipes that have events: the one that sets, and the one that waits.
    pub events: Vec<[Pipe; 2]>,
    /// The memories that its vector instructions can read and write.
    pub vector_memories: Vec<Memory>,
    /// The same for its scalar instructions.
    pub scalar_memories: Vec<Memory>,
}

impl CoreKind {
    /// Whether it reaches a memory of this kind.
    pub fn has(&self, memory: Memory) -> bool {
        self.routes.iter().any(|route| route.from == memory || route.to == memory)
    }

    /// The description of a pipe, if this kind of core has it.
    #[inline]
    pub fn pipe(&self, pipe: Pipe) -> Option<&PipeSpec> {
        self.pipes.iter().find(|spec| spec.pipe == pipe)
    }

    /// The pipe that copies between two memories, if any does.
    pub fn route(&self, from: Memory, to: Memory) -> Option<Pipe> {
        self.routes.iter().find(|route| (route.from, route.to) == (from, to)).map(|r| r.pipe)
    }

    /// Whether each instruction of `pipe` finishes before its next one starts.
    pub fn is_serial(&self, pipe: Pipe) -> bool {
        pipe == Pipe::Scalar || self.pipe(pipe).is_some_and(|spec| spec.is_serial)
    }

    /// How many dispatched instructions of `pipe` can wait to start.
    pub fn queue(&self, pipe: Pipe) -> usize {
        self.pipe(pipe).and_then(|spec| spec.queue).map_or(usize::MAX, |entries| entries.max(1))
    }
}

/// How one pipe orders its work.
#[derive(Clone, Copy, Debug)]
pub struct PipeSpec {
    /// Which pipe.
    pub pipe: Pipe,
    /// Each instruction finishes before the next starts. The scalar pipe is always serial.
    pub is_serial: bool,
    /// How many dispatched instructions can wait to start, if that is limited.
    pub queue: Option<usize>,
}

/// A direction in which a core can copy.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Route {
    pub from: Memory,
    pub to: Memory,
    pub pipe: Pipe,
}

/// One kind of memory.
#[derive(Clone, Copy, Debug)]
pub struct MemorySpec {
    /// Which memory.
    pub memory: Memory,
    /// Who shares one such memory.
    pub scope: Scope,
    /// Usable bytes in each.
    pub capacity: usize,
    /// Copies and vector instructions start at a multiple of this many bytes.
    pub alignment: usize,
    /// So does each segment of a strided copy.
    pub aligns_segments: bool,
}

/// Who shares a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Scope {
    Core,
    Cluster,
    Device,
}

/// The limits on each side of a copy, once neighbouring axes are merged where they can be.
#[derive(Clone, Copy, Debug)]
pub struct CopyLimits {
    /// Strided axes around the contiguous segment: 1 for a 2D copy.
    pub strided_axes: usize,
    /// Segments along each strided axis.
    pub segments: usize,
    /// The largest stride, and the largest segment, in bytes.
    pub bytes: usize,
}
