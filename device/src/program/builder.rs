//! Lays out a launch: its cores, buffers and flags.

use std::collections::HashMap;
use std::sync::Arc;

use tileproof_tensor::DType;

use super::events::{CrossCoreMode, FlagName};
use super::stream::Context;
use super::{
    Barrier, Buffer, Core, Flag, FlagDepth, FlagSpec, Layout, Owner, Program, Region, Role, Stream,
};
use crate::program::target::{CoreKind, Family, Memory, Scope, Target};

/// In a memory with no alignment of its own, buffers start on a multiple of this, for speed.
const PLACEMENT: usize = 128;

/// How many tasks a kernel is launched with, and which of them work together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    tasks: usize,
    /// Clusters in each job; `None` for block tasks.
    union: Option<usize>,
    /// For an Ascend launch: the vector cores beside each cube core.
    vectors: Option<usize>,
}

impl Launch {
    /// MLU: independent tasks, one on each core. They have no SRAM, and a barrier is a local sync.
    pub fn block(tasks: usize) -> Self {
        Self { tasks, union: None, vectors: None }
    }

    /// MLU: jobs of 1, 2, 4 or 8 `clusters` each, with `tasks` in all. Barriers reach across one job.
    pub fn union(clusters: usize, tasks: usize) -> Self {
        Self { tasks, union: Some(clusters), vectors: None }
    }

    /// Ascend: `blocks` cube cores, each with 1 or 2 `vectors` cores.
    pub fn mixed(blocks: usize, vectors: usize) -> Self {
        Self { tasks: blocks, union: None, vectors: Some(vectors) }
    }

    /// Only the cores of one job are sure to run at the same time.
    fn job(self, core: Core) -> usize {
        match (self.union, self.vectors) {
            (Some(clusters), _) => core.cluster() / clusters.max(1),
            (None, Some(_)) => 0,
            (None, None) => core.index(),
        }
    }
}

/// A launch with more tasks than the device has cores. They would take turns, which is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{device} runs {cores} tasks at once, not {tasks}; let each task loop over its share")]
pub struct LaunchError {
    device: String,
    cores: usize,
    tasks: usize,
}

/// Builds a [`Program`]: declare buffers, then write each core's [`Stream`].
///
/// Regions, cores and flags belong to the builder that made them.
#[derive(Debug)]
pub struct Builder {
    pub(super) layout: Layout,
    streams: Vec<Stream>,
    /// Takes what is written for a core that is not in the launch.
    stray: Stream,
    /// The end of the highest buffer in each memory.
    tops: HashMap<(Memory, Owner), usize>,
    launch: Launch,
    /// The Ascend flags that have been declared.
    pub(super) named: HashMap<FlagName, Flag>,
    /// The mode in which each core uses each cross-core id.
    pub(super) modes: HashMap<(Core, u8), CrossCoreMode>,
}

impl Builder {
    /// Starts an empty program. An illegal launch size is accepted here, and the checker reports it.
    ///
    /// # Errors
    /// If there are more tasks than cores.
    pub fn new(target: &Target, launch: Launch) -> Result<Self, LaunchError> {
        let (spec, tasks) = (target.spec(), launch.tasks);
        let per_cluster = spec.kinds[0].per_cluster;
        if tasks > per_cluster * spec.clusters {
            let (device, cores) = (spec.name.to_owned(), per_cluster * spec.clusters);
            return Err(LaunchError { device, cores, tasks });
        }
        let mut layout = Layout {
            target: target.clone(),
            cores: cores(target, launch),
            buffers: Vec::new(),
            flags: Vec::new(),
            refusals: refusal(target, launch).into_iter().collect(),
            has_calls: false,
            reads_undefined: false,
        };
        let stream = |kind: usize, barriers| {
            Stream::new(Arc::new(Context { kind: spec.kinds[kind].clone(), barriers }))
        };
        let streams = (layout.cores.clone().into_iter())
            .map(|core| stream(core.kind.into(), barriers(&mut layout, launch, core)))
            .collect();
        let stray = stream(0, Vec::new());
        Ok(Self {
            layout,
            streams,
            stray,
            tops: HashMap::new(),
            launch,
            named: HashMap::new(),
            modes: HashMap::new(),
        })
    }

    /// Every core of the launch, memory cores included.
    pub fn cores(&self) -> Vec<Core> {
        self.layout.cores.clone()
    }

    /// A tensor that the host fills and the kernel only reads.
    pub fn input(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Region {
        self.tensor(Role::Input, name, dtype, shape)
    }

    /// A tensor that the kernel must write in full.
    pub fn output(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Region {
        self.tensor(Role::Output, name, dtype, shape)
    }

    /// A tensor that the host fills and reads back. It counts among the inputs and the outputs.
    pub fn in_out(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Region {
        self.tensor(Role::InOut, name, dtype, shape)
    }

    /// Uninitialised device memory for the kernel's own use.
    pub fn workspace(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Region {
        self.tensor(Role::Scratch, name, dtype, shape)
    }

    /// An uninitialised buffer above all earlier ones, in the `memory` that `core` has or shares.
    pub fn alloc(
        &mut self,
        core: Core,
        memory: Memory,
        name: &str,
        dtype: DType,
        shape: &[usize],
    ) -> Region {
        let address = self.next_address(memory, self.owner(core, memory));
        self.alloc_at(core, memory, address, name, dtype, shape)
    }

    /// Like [`alloc`](Self::alloc), at a chosen byte address. It may reuse a dead buffer's bytes.
    pub fn alloc_at(
        &mut self,
        core: Core,
        memory: Memory,
        address: usize,
        name: &str,
        dtype: DType,
        shape: &[usize],
    ) -> Region {
        let owner = self.owner(core, memory);
        let kind = self.layout.target.spec().kinds.get(usize::from(core.kind));
        let has_route =
            |kind: &CoreKind| kind.routes.iter().any(|r| r.from == memory || r.to == memory);
        if let Some(kind) = kind.filter(|kind| !has_route(kind)) {
            let advice = match (memory, core.sub_block(), self.launch.vectors) {
                (Memory::Ub, None, Some(_)) => "; choose a core whose `sub_block()` is `Some`",
                _ => "",
            };
            let refusal = format!("`{name}` is in {memory}, which a {} lacks{advice}", kind.name);
            self.layout.refusals.push(refusal);
        }
        if matches!(owner, Owner::Cluster(_)) && self.launch.union.is_none() {
            self.layout.refusals.push(format!("`{name}` is in {memory}, which block tasks lack"));
        }
        self.declare((memory, owner, address), Role::Scratch, name, dtype, shape)
    }

    /// A flag whose n-th wait, on each of `waiters`, needs the n-th set of each of `setters`. They
    /// must all be of one job.
    pub fn flag(
        &mut self,
        name: &str,
        setters: &[Core],
        waiters: &[Core],
        depth: FlagDepth,
    ) -> Flag {
        let [setters, waiters] = [setters, waiters].map(|cores| {
            let known = self.layout.cores.iter().filter(|core| cores.contains(core));
            known.map(|core| core.index()).collect::<Vec<_>>()
        });
        if setters.is_empty() || waiters.is_empty() {
            self.layout.refusals.push(format!("flag `{name}` needs a setter and a waiter"));
        }
        let mut jobs =
            setters.iter().chain(&waiters).map(|&core| self.launch.job(self.layout.cores[core]));
        if jobs.next().is_some_and(|first| jobs.any(|job| job != first)) {
            let cause =
                format!("flag `{name}` joins separate jobs, which may run one after another");
            self.layout.refusals.push(cause);
        }
        let name = format!("flag `{name}`");
        self.layout.flags.push(FlagSpec {
            name,
            setters,
            waiters,
            depth,
            pipes: Default::default(),
        });
        Flag(self.layout.flags.len() as u32 - 1)
    }

    /// The instructions of a core, to add to.
    pub fn stream(&mut self, core: Core) -> &mut Stream {
        if self.layout.cores.get(core.index()) == Some(&core) {
            return &mut self.streams[core.index()];
        }
        self.layout.refusals.push("a stream was written for a core of another launch".to_owned());
        &mut self.stray
    }

    /// The finished program.
    pub fn build(self) -> Program {
        Program { layout: self.layout, streams: self.streams }
    }

    fn owner(&self, core: Core, memory: Memory) -> Owner {
        match self.layout.target.spec().memory(memory).map(|spec| spec.scope) {
            Some(Scope::Core) => Owner::Core(core.index()),
            Some(Scope::Cluster) => Owner::Cluster(core.cluster()),
            Some(Scope::Device) | None => Owner::Device,
        }
    }

    fn next_address(&self, memory: Memory, owner: Owner) -> usize {
        let top = self.tops.get(&(memory, owner)).copied().unwrap_or(0);
        let alignment = self.layout.target.spec().memory(memory).map_or(1, |spec| spec.alignment);
        let unit = if alignment > 1 { alignment } else { PLACEMENT };
        top.checked_next_multiple_of(unit).unwrap_or(usize::MAX)
    }

    fn tensor(&mut self, role: Role, name: &str, dtype: DType, shape: &[usize]) -> Region {
        let memories = &self.layout.target.spec().memories;
        let shared = memories.iter().find(|spec| spec.scope == Scope::Device);
        let memory = shared.map_or(Memory::Gdram, |spec| spec.memory);
        let place = (memory, Owner::Device, self.next_address(memory, Owner::Device));
        self.declare(place, role, name, dtype, shape)
    }

    fn declare(
        &mut self,
        (memory, owner, address): (Memory, Owner, usize),
        role: Role,
        name: &str,
        dtype: DType,
        shape: &[usize],
    ) -> Region {
        let region = Region::whole(self.layout.buffers.len() as u32, memory, dtype, shape);
        let (name, shape, bytes) = (name.to_owned(), shape.to_vec(), region.end());
        let buffer = Buffer { name, memory, owner, role, address, bytes, dtype, shape, line: None };
        let top = self.tops.entry((memory, owner)).or_default();
        *top = buffer.end().max(*top);
        self.layout.buffers.push(buffer);
        region
    }
}

/// Cluster by cluster, and kind by kind within each.
fn cores(target: &Target, launch: Launch) -> Vec<Core> {
    let kinds = &target.spec().kinds;
    let (per_cluster, mut cores) = (kinds[0].per_cluster, Vec::new());
    for cluster in 0..launch.tasks.div_ceil(per_cluster) {
        for (kind, spec) in kinds.iter().enumerate() {
            for rank in 0..spec.per_cluster {
                let task = match launch.vectors {
                    _ if kind == 0 => Some(cluster * per_cluster + rank),
                    Some(vectors) if rank < vectors => Some(cluster),
                    _ => None,
                };
                if task.map_or(launch.union.is_some(), |task| task < launch.tasks) {
                    cores.push(Core {
                        index: cores.len() as u16,
                        cluster: cluster as u16,
                        kind: kind as u8,
                        rank: rank as u8,
                        task: task.map(|task| task as u16),
                    });
                }
            }
        }
    }
    cores
}

fn refusal(target: &Target, Launch { tasks, union, vectors }: Launch) -> Option<String> {
    let spec = target.spec();
    if tasks == 0 {
        return Some("the launch has no tasks".to_owned());
    }
    match (spec.family, vectors) {
        (Family::Ascend, Some(1 | 2)) | (Family::Mlu, None) => {}
        (Family::Ascend, _) => {
            return Some(format!(
                "{} takes mixed launches: `Launch::mixed(blocks, 1 or 2)`",
                spec.name
            ));
        }
        (Family::Mlu, _) => {
            return Some(format!(
                "{} takes block and union launches: `Launch::block` or `union`",
                spec.name
            ));
        }
    }
    let clusters = union?;
    if !clusters.is_power_of_two() || clusters > spec.clusters {
        return Some(format!("{} has no Union{clusters}", spec.name));
    }
    let job = clusters * spec.kinds[0].per_cluster;
    (tasks % job != 0)
        .then(|| format!("Union{clusters} needs a multiple of {job} tasks, not {tasks}"))
}

/// The barriers that `core` is party to. Declares the flags that it is the first to need.
fn barriers(layout: &mut Layout, launch: Launch, core: Core) -> Vec<(Barrier, Option<Flag>)> {
    if layout.target.spec().family != Family::Mlu {
        return Vec::new();
    }
    let own = if core.task.is_some() { Barrier::ComputeCores } else { Barrier::MemoryCores };
    let job_of = |core: &Core| launch.job(*core);
    let job = job_of(&core);
    let mut flag_of = |barrier| {
        let is_party = |other: &&Core| match barrier {
            Barrier::Cluster => other.cluster == core.cluster,
            Barrier::All => job_of(other) == job,
            _ => job_of(other) == job && other.task.is_some() == core.task.is_some(),
        };
        let name = match barrier {
            Barrier::Cluster => format!("the barrier of cluster {}", core.cluster),
            Barrier::All => format!("the barrier of all cores of job {job}"),
            Barrier::ComputeCores => format!("the barrier of the compute cores of job {job}"),
            Barrier::MemoryCores => format!("the barrier of the memory cores of job {job}"),
        };
        let index = layout.flags.iter().position(|flag| flag.name == name).unwrap_or_else(|| {
            let parties: Vec<_> = layout.cores.iter().filter(is_party).map(|c| c.index()).collect();
            let (setters, depth) = (parties.clone(), FlagDepth::Unlimited);
            layout.flags.push(FlagSpec {
                name,
                setters,
                waiters: parties,
                depth,
                pipes: Default::default(),
            });
            layout.flags.len() - 1
        });
        Flag(index as u32)
    };
    let kinds = [Barrier::Cluster, Barrier::All, own].into_iter();
    kinds.map(|barrier| (barrier, launch.union.map(|_| flag_of(barrier)))).collect()
}
