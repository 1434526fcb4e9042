//! Ascend's flags, which are named by pipes and ids and not declared one by one.

use super::{Builder, Core, Flag, FlagDepth};
use crate::program::target::{Family, Pipe};

/// Ids of an event, and of a cross-core flag. The latter also counts to one less than this.
const EVENT_IDS: u8 = 8;
const CROSS_CORE_IDS: u8 = 16;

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

/// What makes two mentions the same flag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum FlagName {
    Event(Core, Pipe, Pipe, u8),
    /// The id, and the first of the setters and of the waiters.
    CrossCore(CrossCoreMode, u8, Option<Core>, Option<Core>),
}

impl Builder {
    /// Ascend's one-bit event of `core`, which `from` sets and `to` waits for. The same pipes and id
    /// always give the same flag.
    pub fn event(&mut self, core: Core, from: Pipe, to: Pipe, id: u8) -> Flag {
        let name = FlagName::Event(core, from, to, id);
        if let Some(&flag) = self.named.get(&name) {
            return flag;
        }
        let label = format!("event {id} from {from} to {to}");
        let cause = if !self.is_ascend() {
            Some("an MLU orders its pipes with `sync`".to_owned())
        } else if !has_event(core.sub_block(), from, to) {
            Some(format!("{} has no events between those pipes", kind_of(core)))
        } else {
            (id >= EVENT_IDS).then(|| format!("ids go from 0 to {}", EVENT_IDS - 1))
        };
        self.layout.refusals.extend(cause.map(|cause| format!("there is no {label}: {cause}")));
        self.named_flag(name, label, [&[core], &[core]], FlagDepth::Bit, [vec![from], vec![to]])
    }

    /// Ascend's cross-core flag `id`, as `core` uses it. It counts up to 15 sets.
    #[track_caller]
    pub fn cross_core(&mut self, core: Core, mode: CrossCoreMode, id: u8) -> CrossCore {
        let is_vector = |core: &Core| core.sub_block().is_some();
        if !self.is_ascend()
            || id >= CROSS_CORE_IDS
            || mode == CrossCoreMode::VectorPair && !is_vector(&core)
        {
            self.layout
                .refusals
                .push(format!("there is no cross-core flag {id} of that mode on that core"));
        }
        if self.modes.insert((core, id), mode).is_some_and(|earlier| earlier != mode) {
            self.stream(core).unmodelled("a cross-core id that is used in two modes");
        }
        let cores = self.cores().into_iter();
        let reached = cores
            .filter(|other| mode == CrossCoreMode::AllOfKind || other.cluster() == core.cluster());
        let (own, others): (Vec<_>, Vec<_>) =
            reached.partition(|other| is_vector(other) == is_vector(&core));
        let partners = if mode == CrossCoreMode::CubeAndVectors { &others } else { &own };
        let [set, wait] = [[&own[..], partners], [partners, &own[..]]].map(|parties| {
            let [setter, waiter] = parties.map(|cores| cores.first().copied());
            let working = Pipe::ALL.iter().copied().filter(|&pipe| pipe != Pipe::Scalar).collect();
            let depth = FlagDepth::Counter((CROSS_CORE_IDS - 1).into());
            let (name, label) =
                (FlagName::CrossCore(mode, id, setter, waiter), format!("cross-core flag {id}"));
            let known = self.named.get(&name).copied();
            known.unwrap_or_else(|| {
                self.named_flag(name, label, parties, depth, [working, vec![Pipe::Scalar]])
            })
        });
        CrossCore { set, wait }
    }

    fn is_ascend(&self) -> bool {
        self.layout.target.spec().family == Family::Ascend
    }

    fn named_flag(
        &mut self,
        name: FlagName,
        label: String,
        [setters, waiters]: [&[Core]; 2],
        depth: FlagDepth,
        pipes: [Vec<Pipe>; 2],
    ) -> Flag {
        let flag = self.flag(&label, setters, waiters, depth);
        let spec = &mut self.layout.flags[flag.index()];
        (spec.name, spec.pipes) = (label, pipes);
        self.named.insert(name, flag);
        flag
    }
}

fn kind_of(core: Core) -> &'static str {
    if core.sub_block().is_some() { "a vector core" } else { "a cube core" }
}

/// The pairs of pipes that have events, in either direction. A cube core has no `sub_block`.
pub fn has_event(sub_block: Option<usize>, from: Pipe, to: Pipe) -> bool {
    use Pipe::{Cube, Fixpipe, Mte1, Mte2, Mte3, Scalar, Vector};
    let pipes: &[Pipe] = match sub_block {
        Some(_) => &[Scalar, Vector, Mte2, Mte3],
        None if [from, to].contains(&Cube) => &[Cube, Mte1, Mte2, Fixpipe],
        None => &[Mte1, Mte2, Mte3, Fixpipe],
    };
    from != to && pipes.contains(&from) && pipes.contains(&to)
}
