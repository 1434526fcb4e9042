//! Why a program has no modelled time.

use super::pipe_state::ASSUMED_QUEUE;
use crate::program::MAX_INSTRUCTIONS;
use crate::program::{Layout, Origin};

/// A program that deadlocks, is too long, or has a step that is illegal or unmodelled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no modelled time: {0}")]
pub struct TimingError(String);

/// What is wrong with one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    /// As a sentence.
    Illegal(&'static str),
    /// As a noun phrase.
    Unmodelled(&'static str),
}

impl TimingError {
    pub(super) fn launch(refusal: &crate::program::Refusal) -> Self {
        Self(format!("the launch is illegal: {refusal}"))
    }

    pub(crate) fn not_ascend(device: &str) -> Self {
        Self(format!("a profile is of an Ascend launch, and this one is for {device}"))
    }

    pub(super) fn too_long() -> Self {
        Self(format!("the launch has more than {MAX_INSTRUCTIONS} instructions"))
    }

    pub(super) fn step(layout: &Layout, core: usize, origin: Origin, refusal: Refusal) -> Self {
        let core = layout.core_name(core);
        let site = origin.site;
        Self(match refusal {
            Refusal::Illegal(why) => format!("{core} has an illegal step at {site}: {why}"),
            Refusal::Unmodelled(what) => format!("{core} has an unmodelled step at {site}: {what}"),
        })
    }

    /// `is_assumed` if a queue is full whose depth the target leaves open.
    pub(super) fn deadlock(
        layout: &Layout,
        core: usize,
        origin: Origin,
        flag: usize,
        is_assumed: bool,
    ) -> Self {
        let core = layout.core_name(core);
        let flag = &layout.flags[flag].name;
        let site = origin.site;
        let premise = match is_assumed {
            true => format!(", with queues taken to hold {ASSUMED_QUEUE} instructions"),
            false => String::new(),
        };
        Self(format!("deadlock: {core} waits for ever for {flag} at {site}{premise}"))
    }
}
