//! Lays out a launch: its cores, buffers and flags.

use std::collections::HashMap;

use tileproof_tensor::DType;

use super::target::{Family, Memory, Pipe, Target};
use super::{
    Buffer, Core, CrossCore, CrossCoreMode, Flag, FlagDepth, FlagSpec, Launch, Layout, Owner,
    Program, Purpose, Refusal, Region, Role, Side, Stream,
};

/// In a memory with no alignment of its own, buffers start on a multiple of this, for speed.
const PLACEMENT: usize = 128;

/// A launch with more tasks than the device has cores. A kernel from the builder must loop instead.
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
    layout: Layout,
    streams: Vec<Stream>,
    /// Takes what is written for a core that is not in the launch.
    discarded: Stream,
    /// The end of the highest buffer in each memory.
    tops: HashMap<(Memory, Owner), usize>,
    /// The mode in which each core uses each cross-core id.
    modes: HashMap<(Core, u8), CrossCoreMode>,
}

impl Builder {
    /// Starts an empty program. An illegal launch size is accepted here, and the checker reports it.
    ///
    /// # Errors
    /// If there are more tasks than cores.
    pub fn new(target: &Target, launch: Launch) -> Result<Self, LaunchError> {
        let cores = launch.tasks_at_once(target);
        if launch.tasks > cores {
            return Err(LaunchError {
                device: target.name().to_owned(),
                cores,
                tasks: launch.tasks,
            });
        }
        let kinds = &target.spec().kinds;
        let mut layout = Layout::new(target, launch);
        let streams = (layout.cores.clone().into_iter())
            .map(|core| Stream::of(&kinds[usize::from(core.kind)], layout.barriers(core)))
            .collect();
        let discarded = Stream::of(&kinds[0], Vec::new());
        Ok(Self { layout, streams, discarded, tops: HashMap::new(), modes: HashMap::new() })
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
        let address = self.next_address(memory, self.layout.owner(core, memory));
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
        let owner = self.layout.owner(core, memory);
        let kind = self.layout.target.spec().kinds.get(usize::from(core.kind));
        let buffer = name.to_owned();
        if let Some(kind) = kind.filter(|kind| !kind.has(memory)) {
            self.layout.refusals.push(match (memory, self.layout.target.spec().family) {
                (Memory::Ub, Family::Ascend) => Refusal::UbOnCube(buffer),
                _ => Refusal::NoMemory { buffer, memory, core: kind.name },
            });
        } else if matches!(owner, Owner::Cluster(_)) && !self.layout.launch.is_union() {
            self.layout.refusals.push(Refusal::NoCluster { buffer, memory });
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
        let name = format!("flag `{name}`");
        if setters.is_empty() || waiters.is_empty() {
            self.layout.refusals.push(Refusal::NoParty(name.clone()));
        }
        let Layout { launch, cores, target, .. } = &self.layout;
        let mut jobs = setters.iter().chain(&waiters).map(|&core| launch.job(cores[core]));
        let joins_jobs = jobs.next().is_some_and(|first| jobs.any(|job| job != first));
        // Ascend starts all the blocks that it has cores for.
        if joins_jobs && target.spec().family == Family::Mlu {
            self.layout.refusals.push(Refusal::BetweenJobs(name.clone()));
        }
        self.layout.add_flag(FlagSpec::new(name, setters, waiters, depth))
    }

    /// Ascend's one-bit event of `core`, which `from` sets and `to` waits for. The same pipes and id
    /// always give the same flag.
    pub fn event(&mut self, core: Core, from: Pipe, to: Pipe, id: u8) -> Flag {
        let Some(core) = self.own(core) else {
            return self.flag("event", &[], &[], FlagDepth::Bit);
        };
        self.refuse(self.layout.check_event(core, [from, to], id.into()));
        self.layout.local_flag(core.index(), [from, to], Purpose::Event(id.into()))
    }

    /// Ascend's cross-core flag `id`, as `core` uses it. It counts up to 15 sets.
    #[track_caller]
    pub fn cross_core(&mut self, core: Core, mode: CrossCoreMode, id: u8) -> CrossCore {
        self.refuse(self.layout.check_cross_core(core, mode, id.into()));
        if self.modes.insert((core, id), mode).is_some_and(|earlier| earlier != mode) {
            self.stream(core).unmodelled("a cross-core id that is used in two modes");
        }
        let [set, wait] = [Side::Set, Side::Wait].map(|side| {
            let flag = self.layout.cross_core_flag(core, mode, id.into(), side);
            // These are the pipes that Ascend C lets a kernel name.
            let working = Pipe::ALL.iter().copied().filter(|&pipe| pipe != Pipe::Scalar).collect();
            self.layout.flags[flag.index()].pipes = [working, vec![Pipe::Scalar]];
            flag
        });
        CrossCore { set, wait }
    }

    /// The instructions of a core, to add to.
    pub fn stream(&mut self, core: Core) -> &mut Stream {
        if self.own(core).is_some() {
            return &mut self.streams[core.index()];
        }
        self.layout.refusals.push(Refusal::ForeignCore);
        &mut self.discarded
    }

    /// The finished program.
    pub fn build(self) -> Program {
        Program { layout: self.layout, streams: self.streams }
    }

    fn own(&self, core: Core) -> Option<Core> {
        self.layout.cores.get(core.index()).copied().filter(|&own| own == core)
    }

    fn refuse(&mut self, outcome: Result<(), Refusal>) {
        let new = outcome.err().filter(|refusal| !self.layout.refusals.contains(refusal));
        self.layout.refusals.extend(new);
    }

    fn next_address(&self, memory: Memory, owner: Owner) -> usize {
        let top = self.tops.get(&(memory, owner)).copied().unwrap_or(0);
        let alignment = self.layout.target.spec().memory(memory).map_or(1, |spec| spec.alignment);
        let unit = if alignment > 1 { alignment } else { PLACEMENT };
        top.checked_next_multiple_of(unit).unwrap_or(usize::MAX)
    }

    fn tensor(&mut self, role: Role, name: &str, dtype: DType, shape: &[usize]) -> Region {
        let memory = self.layout.device_memory();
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
        let buffer = Buffer {
            name: name.into(),
            memory,
            owner,
            role,
            address,
            bytes: region.end(),
            dtype,
            shape: shape.into(),
            placement: None,
            uses: None,
        };
        let top = self.tops.entry((memory, owner)).or_default();
        *top = buffer.end().max(*top);
        self.layout.buffers.push(buffer);
        region
    }
}
