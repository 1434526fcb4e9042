//! Ascend's flags, which are named by pipes and ids and not declared one by one. The builder and every front
//! end get theirs here.

use super::target::{Family, Pipe};
use super::{Barrier, Core, Flag, FlagDepth, FlagSpec, Layout, NoEvent, Refusal};

const EVENT_IDS: i64 = 8;
/// A cross-core flag also counts to one less than this.
const CROSS_CORE_IDS: i64 = 16;

/// Who takes part in a cross-core flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CrossCoreMode {
    /// Mode 0: a wait needs a set from every core of its own kind in the launch.
    AllOfKind,
    /// Mode 1: a wait needs a set from each vector core of its block.
    VectorPair,
    /// Mode 2: a cube core's set reaches each of its vector cores, and its wait needs a set from each.
    CubeAndVectors,
}

/// What one core sets, and what it waits for, under one cross-core id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CrossCore {
    /// Any pipe but the scalar one may set it.
    pub set: Flag,
    /// Only the scalar pipe may wait for it, which holds all dispatch.
    pub wait: Flag,
}

/// Which end of a flag a core is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Set,
    Wait,
}

/// What tells apart the flags between two pipes of one core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    /// The kernel's event with this id.
    Event(i64),
    /// An order within a routine, which no event of the kernel's can disturb.
    Order,
    /// The unit flag of the bytes of L0C that start at this address.
    UnitFlag(usize),
}

/// What makes two mentions the same flag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum FlagName {
    Local {
        core: usize,
        pipes: [Pipe; 2],
        purpose: Purpose,
    },
    /// With no block, it reaches the whole launch.
    CrossCore {
        mode: CrossCoreMode,
        id: i64,
        block: Option<usize>,
        is_from_vectors: bool,
    },
    /// Of the cluster or the job with this number.
    Barrier(Barrier, usize),
}

impl Layout {
    /// Whether a core has an event with this id from one pipe to the other.
    pub(crate) fn check_event(
        &self,
        core: Core,
        [from, to]: [Pipe; 2],
        id: i64,
    ) -> Result<(), Refusal> {
        let spec = self.target.spec();
        let kind = &spec.kinds[usize::from(core.kind)];
        let cause = if spec.family == Family::Mlu {
            NoEvent::Mlu
        } else if !kind.events.contains(&[from, to]) {
            NoEvent::Pipes(kind.name)
        } else if !(0..EVENT_IDS).contains(&id) {
            NoEvent::Id
        } else {
            return Ok(());
        };
        Err(Refusal::NoEvent { id, from, to, cause })
    }

    /// The flag that one pipe of a core sets, and another waits for.
    pub(crate) fn local_flag(&mut self, core: usize, pipes: [Pipe; 2], purpose: Purpose) -> Flag {
        let [from, to] = pipes;
        // Ascend C's own queues set an event again before its wait is sure to have passed.
        let of_event = if self.is_from_source { FlagDepth::Unlimited } else { FlagDepth::Bit };
        self.named_flag(FlagName::Local { core, pipes, purpose }, |_| {
            let (name, depth) = match purpose {
                Purpose::Event(id) => (format!("event {id} from {from} to {to}"), of_event),
                Purpose::Order => {
                    (format!("the library's own event from {from} to {to}"), FlagDepth::Unlimited)
                }
                Purpose::UnitFlag(address) => {
                    let name = format!("the unit flag of L0C[{address:#x}], from {from} to {to}");
                    (name, FlagDepth::Unlimited)
                }
            };
            let any_pipes = FlagSpec::new(name, vec![core], vec![core], depth);
            FlagSpec { pipes: [vec![from], vec![to]], ..any_pipes }
        })
    }

    /// Whether a core has a cross-core flag of this mode and id.
    pub(crate) fn check_cross_core(
        &self,
        core: Core,
        mode: CrossCoreMode,
        id: i64,
    ) -> Result<(), Refusal> {
        let has_cubes = self.cores.first().is_some_and(|first| first.sub_block().is_none());
        let has_mode = match mode {
            CrossCoreMode::AllOfKind => true,
            CrossCoreMode::VectorPair => core.sub_block().is_some(),
            CrossCoreMode::CubeAndVectors => has_cubes,
        };
        let takes_turns = self.launch.tasks > self.launch.tasks_at_once(&self.target);
        if self.target.spec().family != Family::Ascend || !has_mode {
            Err(Refusal::CrossCoreMode(id))
        } else if !(0..CROSS_CORE_IDS).contains(&id) {
            Err(Refusal::CrossCoreId(id))
        } else if mode == CrossCoreMode::AllOfKind && takes_turns {
            Err(Refusal::TooManyToMeet(self.launch.tasks))
        } else {
            Ok(())
        }
    }

    /// The flag that a core sets under a cross-core id, or the one that it waits for.
    pub(crate) fn cross_core_flag(
        &mut self,
        core: Core,
        mode: CrossCoreMode,
        id: i64,
        side: Side,
    ) -> Flag {
        let crosses_kinds = mode == CrossCoreMode::CubeAndVectors;
        let is_from_vectors = core.sub_block().is_some() != (crosses_kinds && side == Side::Wait);
        let block = (mode != CrossCoreMode::AllOfKind).then_some(core.cluster());
        self.named_flag(FlagName::CrossCore { mode, id, block, is_from_vectors }, |cores| {
            let before = |block: usize| cores.partition_point(|core| core.cluster() < block);
            let reached = block.map_or(cores, |block| &cores[before(block)..before(block + 1)]);
            let parties = |are_vectors: bool| {
                let of_kind =
                    reached.iter().filter(|core| core.sub_block().is_some() == are_vectors);
                of_kind.map(|core| core.index()).collect()
            };
            FlagSpec::new(
                format!("cross-core flag {id}"),
                parties(is_from_vectors),
                parties(is_from_vectors != crosses_kinds),
                FlagDepth::Counter(CROSS_CORE_IDS as u32 - 1),
            )
        })
    }

    pub(super) fn named_flag(
        &mut self,
        name: FlagName,
        spec: impl FnOnce(&[Core]) -> FlagSpec,
    ) -> Flag {
        if let Some(&flag) = self.named_flags.get(&name) {
            return flag;
        }
        let flag = self.add_flag(spec(&self.cores));
        self.named_flags.insert(name, flag);
        flag
    }
}
