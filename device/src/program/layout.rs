//! All of a program but its instructions: its cores, buffers and flags.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use tileproof_tensor::DType;

use super::events::FlagName;
use super::target::{CoreKind, Memory, Scope, Target};
use super::{Assumption, Core, Flag, FlagSpec, Frame, FrameId, Launch, Obstacle, Refusal, Site};

/// All of a program but its instructions.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The device.
    pub target: Target,
    /// Its tasks.
    pub launch: Launch,
    /// `cores[i].index()` is `i`. Each task has its own, even if they take turns on the device's.
    pub cores: Vec<Core>,
    /// Indexed by [`Region::buffer`](super::Region::buffer).
    pub buffers: Vec<Buffer>,
    /// Indexed by [`Flag::index`].
    pub flags: Vec<FlagSpec>,
    /// Why the device would refuse the launch before it ran.
    pub refusals: Vec<Refusal>,
    /// A session recorded it from a front end. The scalar code is not in it, so to execute it or to follow its
    /// poison, that front end must run again. The addresses of its tensors are made up.
    pub is_recorded: bool,
    /// It was recorded from C++ source. A report then names the file of each line.
    pub is_from_source: bool,
    /// An instruction reads what another wrote with no meaning, so poison must be followed in any case.
    pub reads_undefined: bool,
    /// What keeps it from being called safe, though its front end went on past the site.
    pub obstacles: Vec<(Option<Site>, Obstacle)>,
    /// What its front end took for granted.
    pub assumptions: Vec<Assumption>,
    /// Fixpipes that wait for a unit flag, each with the last product before it, whose flag is off.
    pub unflagged_products: Vec<[Site; 2]>,
    pub(super) named_flags: HashMap<FlagName, Flag>,
    pub(super) frames: Vec<Frame>,
    pub(super) frame_ids: HashMap<Frame, FrameId>,
}

impl Layout {
    /// A launch with no buffers and no flags yet. Tasks that the device has no cores for take turns.
    pub fn new(target: &Target, launch: Launch) -> Self {
        Self::of_clusters(target, launch, 0..launch.clusters(target))
    }

    /// The same with the cores of only some clusters, which must rise and make whole jobs.
    pub fn of_clusters(
        target: &Target,
        launch: Launch,
        clusters: impl Iterator<Item = usize>,
    ) -> Self {
        Self {
            target: target.clone(),
            launch,
            cores: launch.cores(target, clusters),
            buffers: Vec::new(),
            flags: Vec::new(),
            refusals: launch.refusal(target).into_iter().collect(),
            is_recorded: false,
            is_from_source: false,
            reads_undefined: false,
            obstacles: Vec::new(),
            assumptions: Vec::new(),
            unflagged_products: Vec::new(),
            named_flags: HashMap::default(),
            frames: Vec::new(),
            frame_ids: HashMap::default(),
        }
    }

    /// The indices of the cores of each job, in order.
    pub fn jobs(&self) -> Vec<Range<usize>> {
        let jobs = self.cores.chunk_by(|&a, &b| self.launch.job(a) == self.launch.job(b));
        jobs.map(|cores| cores[0].index()..cores[0].index() + cores.len()).collect()
    }

    /// The indices of the cores of a cluster.
    pub fn cluster(&self, cluster: usize) -> Range<usize> {
        let before = |cluster: usize| self.cores.partition_point(|core| core.cluster() < cluster);
        before(cluster)..before(cluster + 1)
    }

    /// How many jobs the device runs at one time.
    pub fn jobs_at_once(&self) -> usize {
        self.launch.jobs_at_once(&self.target)
    }

    /// Whose `memory` it is that a core uses.
    pub fn owner(&self, core: Core, memory: Memory) -> Owner {
        match self.target.spec().memory(memory).map(|spec| spec.scope) {
            Some(Scope::Core) => Owner::Core(core.index()),
            Some(Scope::Cluster) => Owner::Cluster(core.cluster()),
            Some(Scope::Device) | None => Owner::Device,
        }
    }

    /// The memory that tensors live in.
    pub fn device_memory(&self) -> Memory {
        let mut memories = self.target.spec().memories.iter();
        memories.find(|spec| spec.scope == Scope::Device).map_or(Memory::Gdram, |spec| spec.memory)
    }

    /// What the core with this index can do.
    pub fn kind(&self, core: usize) -> &CoreKind {
        &self.target.spec().kinds[usize::from(self.cores[core].kind)]
    }

    /// A core's name, such as `core 2.1` for the second of cluster 2.
    pub fn core_name(&self, core: usize) -> String {
        let kind = self.kind(core);
        let cluster = self.cores[core].cluster();
        match kind.per_cluster {
            1 => format!("{} {cluster}", kind.name),
            _ => format!("{} {cluster}.{}", kind.name, self.cores[core].rank),
        }
    }

    /// For each kind of memory that the device has, the highest address in use in any one of them.
    pub fn peak_bytes(&self) -> Vec<(Memory, usize)> {
        let peak = |memory| {
            let buffers = self.buffers.iter().filter(|buffer| buffer.memory == memory);
            (memory, buffers.map(Buffer::end).max().unwrap_or(0))
        };
        self.target.spec().memories.iter().map(|spec| peak(spec.memory)).collect()
    }

    /// The first kind of memory that its buffers do not fit.
    pub fn shortfall(&self) -> Option<Shortfall> {
        self.peak_bytes().into_iter().find_map(|(memory, needed)| {
            let capacity = self.target.capacity(memory);
            (needed > capacity).then_some(Shortfall { memory, needed, capacity })
        })
    }
}

/// A memory that is too small for a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{memory} is {} bytes short: the launch needs {needed}, and {capacity} are usable",
    needed - capacity
)]
#[allow(missing_docs)]
pub struct Shortfall {
    pub memory: Memory,
    pub needed: usize,
    pub capacity: usize,
}

/// A named range of one memory. Buffers may share addresses, but not contents: bytes that were not
/// written through a buffer are uninitialised when they are read through it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Buffer {
    pub name: Arc<str>,
    pub memory: Memory,
    pub owner: Owner,
    pub role: Role,
    pub address: usize,
    pub bytes: usize,
    pub dtype: DType,
    pub shape: SmallVec<[usize; 2]>,
    /// Where a kernel's text places it.
    pub placement: Option<Placement>,
    /// How many regions of the program lie in it, if they were counted. After the last it can be forgotten.
    pub uses: Option<u32>,
}

/// One execution of a line that places a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// That line.
    pub site: Site,
    /// The trip of each loop around it, outermost first and counted from 0.
    pub trips: SmallVec<[u32; 4]>,
}

impl Buffer {
    /// The address after its last byte.
    pub fn end(&self) -> usize {
        self.address.saturating_add(self.bytes)
    }
}

/// Which of the memories of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Owner {
    /// That of the core with this index.
    Core(usize),
    /// That of this cluster.
    Cluster(usize),
    /// The only one.
    Device,
}

/// What the host does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The host fills it, and the kernel may only read it.
    Input,
    /// The kernel must write all of it, and the host reads it.
    Output,
    /// The host fills it and reads it back.
    InOut,
    /// The host neither fills nor reads it.
    Scratch,
}

impl Role {
    /// Whether the host fills the buffer before the launch.
    pub fn is_supplied(self) -> bool {
        matches!(self, Self::Input | Self::InOut)
    }

    /// Whether the host reads it afterwards.
    pub fn is_result(self) -> bool {
        matches!(self, Self::Output | Self::InOut)
    }
}
