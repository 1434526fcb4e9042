//! Ascend C: the rules of the 910B that its source is held to.
//!
//! The headers give each call of the API its meaning, as routines and syncs. This takes those.
//! `docs/ascend-c.md` gives the source of each rule.

mod cache;
mod chip;
mod headers;
mod memories;
mod recipe;
mod routine;
mod scalars;
mod syncs;
mod words;

use tileproof_device::program::{Halt, Layout};
use tileproof_device::session::Stop;

pub use self::chip::Chip;
pub(crate) use self::chip::{Tasks, words_of};
pub(crate) use self::headers::{result_of, stand_in_for};
pub(crate) use self::memories::is_on_chip;
pub(crate) use self::scalars::{load, store};
use self::words::Words;
use crate::launch::OnCore;
use crate::notice::{Concern, unmodelled};
use crate::wire::Argument;

/// What one core has of its own.
#[derive(Default)]
pub struct CoreState {
    memories: memories::Memories,
    events: syncs::Events,
    /// It has dispatched a wait for another core, which may not have passed.
    is_waiting: bool,
}

/// What the cores of one run share.
#[derive(Default)]
pub struct Shared {
    caches: cache::Caches,
    reach: memories::Reach,
    signals: syncs::Signals,
    recipes: recipe::Recipes,
}

impl Shared {
    /// Settles what only the end of a run can.
    pub(crate) fn finish(&self, layout: &mut Layout) -> Vec<Concern> {
        self.reach.trim(layout);
        self.caches.shared_lines()
    }
}

/// The names are those that `include/ascend/tileproof/` sends.
pub(crate) fn perform(on: &mut OnCore, name: &str, arguments: &[Argument]) -> Result<(), Stop> {
    on.pass_wait()?;
    let words = &mut Words::new(arguments);
    Ok(match name {
        "routine" => routine::dispatch(on, words),
        "init buffer" => on.init_buffer(words),
        "forget buffers" => {
            on.state.ascend.memories.forget_buffers();
            Ok(())
        }
        "set event" => syncs::set_event(on, words),
        "wait for event" => syncs::wait_for_event(on, words),
        "pipe barrier" => syncs::pipe_barrier(on, words),
        "order" => syncs::order(on, words),
        "set cross-core flag" => syncs::set_cross_core(on, words),
        "wait for cross-core flag" => syncs::wait_for_cross_core(on, words),
        "set signal" => syncs::set_signal(on, words),
        "wait for signal" => syncs::wait_for_signal(on, words),
        "clean cache" => scalars::clean_cache(on, words),
        "cut short" => {
            on.note(Concern::CutShort { copy: on.origin.site });
            Ok(())
        }
        "task type" => chip::declare_task_type(on, words),
        "misuse" => Err(Halt::Misuse(words.sentence())),
        "trap" => Err(Halt::Crash(words.sentence())),
        "unmodelled" => Err(unmodelled(words.sentence())),
        _ => Err(unmodelled(format!("`{name}`"))),
    }?)
}
