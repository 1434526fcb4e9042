//! The loads and stores of scalar code.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{ElementType, Halt, Routine, View};
use tileproof_device::session::Stop;

use super::memories::{is_followed, is_on_chip};
use super::words::Words;
use crate::launch::OnCore;
use crate::{AutoSync, vendor};

impl OnCore<'_, '_> {
    /// Whether the compiler adds syncs on this core.
    pub(super) fn has_auto_sync(&self) -> bool {
        let is_on = matches!(self.shared.tasks, vendor::Tasks::Ascend(tasks) if tasks.auto_sync == AutoSync::On);
        is_on && self.core.sub_block().is_some()
    }
}

/// `None` in a memory that the core lacks.
fn bytes_at(on: &mut OnCore, address: u64, len: usize, writes: bool) -> Result<Option<View>, Stop> {
    on.pass_wait()?;
    let Some(view) = on.elements(address, ElementType::BYTE, &[(len as i64, 1)])? else {
        return Ok(None);
    };
    if !is_on_chip(address) {
        on.use_through_cache(&view, writes);
        return Ok(Some(view));
    } else if view.buffer.memory != Memory::Ub {
        let clause = format!(
            "scalar code cannot reach `{}`, which is in {}",
            view.buffer.name, view.buffer.memory
        );
        return Err(Halt::Illegal(clause).into());
    }
    Ok(Some(on.follow(view, writes)?))
}

pub fn load(on: &mut OnCore, address: u64, len: usize) -> Result<(), Stop> {
    on.catch_up()?;
    let Some(view) = bytes_at(on, address, len, false)? else { return Ok(()) };
    on.state.has_last_loaded_own = is_on_chip(address);
    let is_auto_synced = on.has_auto_sync() && is_followed(address);
    on.read_as(Pipe::Scalar, Routine { is_auto_synced, ..Routine::new("load", Vec::new()) }, &view)
        .map(drop)
}

pub fn store(on: &mut OnCore, address: u64, bytes: &[u8]) -> Result<(), Stop> {
    let Some(view) = bytes_at(on, address, bytes.len(), true)? else { return Ok(()) };
    let is_auto_synced = on.has_auto_sync() && is_followed(address);
    let routine = on.storing(view, address, bytes)?;
    Ok(on.dispatch(Pipe::Scalar, Routine { is_auto_synced, ..routine })?)
}

/// `(whether it is all of the cache, pointer)`. What the core has stored there is then seen by its other pipes.
pub fn clean_cache(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let is_entire = words.flag()?;
    let pointer = words.address()?;
    if is_entire {
        on.clean_lines(None);
    } else if on.memory_of(pointer).is_some() {
        let line = on.view(pointer, ElementType::BYTE, &[(1, 1)])?;
        on.clean_lines(Some(&line));
    }
    on.at().sync(&[]);
    Ok(())
}
