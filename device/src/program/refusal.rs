//! Why a device would refuse a launch before it ran.

use super::target::{Memory, Pipe};

/// One reason. Each displays as a clause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Refusal {
    #[error("the launch has no tasks")]
    NoTasks,
    #[error("{0} takes mixed launches: `Launch::mixed(blocks, 1 or 2)`")]
    NotMixed(&'static str),
    #[error("{0} takes block and union launches: `Launch::block` or `union`")]
    NotBlockOrUnion(&'static str),
    #[error("{device} has no Union{clusters}")]
    NoUnion { device: &'static str, clusters: usize },
    #[error("Union{clusters} needs a multiple of {job} tasks, not {tasks}")]
    PartOfJob { clusters: usize, job: usize, tasks: usize },

    #[error("`{buffer}` is in {memory}, which a {core} lacks")]
    NoMemory { buffer: String, memory: Memory, core: &'static str },
    #[error("`{0}` is in UB, which a cube core lacks; choose a core whose `sub_block()` is `Some`")]
    UbOnCube(String),
    #[error("`{buffer}` is in {memory}, which block tasks lack")]
    NoCluster { buffer: String, memory: Memory },
    #[error("a stream was written for a core of another launch")]
    ForeignCore,

    #[error("{0} needs a setter and a waiter")]
    NoParty(String),
    #[error("{0} joins separate jobs, which may run one after another")]
    BetweenJobs(String),
    #[error("there is no event {id} from {from} to {to}: {cause}")]
    NoEvent { id: i64, from: Pipe, to: Pipe, cause: NoEvent },
    #[error("there is no cross-core flag {0}: ids run from 0 to 15")]
    CrossCoreId(i64),
    #[error("there is no cross-core flag {0} of that mode on that core")]
    CrossCoreMode(i64),
    #[error("all {0} blocks must meet here, but the device runs fewer at once")]
    TooManyToMeet(usize),
}

/// Why there is no such event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum NoEvent {
    #[error("an MLU orders its pipes with `sync`")]
    Mlu,
    #[error("a {0} has no events between those pipes")]
    Pipes(&'static str),
    #[error("ids go from 0 to 7")]
    Id,
}
