//! A core's own memories, the buffers that `InitBuffer` has made in them, and the pointers to those.
//!
//! A pointer has the address in its low 32 bits, and the number of its buffer above. The lowest numbers are whole
//! memories. All buffers of a memory share its bytes, so one that is overrun spoils the next, as on the device.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use rangemap::RangeMap;
use tileproof_device::program::target::Memory;
use tileproof_device::program::{
    Allocation, Cause, ElementType, Halt, Layout, Site, View, ViewAxis,
};

use super::words::{Words, malformed, on_chip_memory};
use crate::launch::{OnCore, bytes_of};
use crate::notice::{Concern, stray};

/// As in `tileproof/tensor.h` and `runtime/windows.h`.
const ADDRESSES: Range<u64> = 5 << 44..6 << 44;
/// The pointer is that of a tensor, and not one that the kernel has taken from it.
const OF_TENSOR: u64 = 1 << 43;
/// A buffer that ends later than this stops its core.
const HIGHEST_END: usize = 1 << 26;

pub fn is_on_chip(pointer: u64) -> bool {
    ADDRESSES.contains(&pointer)
}

/// Whether the compiler can follow what goes through it.
pub fn is_followed(pointer: u64) -> bool {
    !is_on_chip(pointer) || pointer & OF_TENSOR != 0
}

/// The number of its buffer, and its address.
fn decode(pointer: u64) -> (u64, i64) {
    let address = i64::from(pointer as i32);
    ((pointer.wrapping_add_signed(-address) % OF_TENSOR) >> 32, address)
}

/// Bytes that were written past the end of a buffer.
#[derive(Clone, PartialEq, Eq)]
struct Trespass {
    buffer: Arc<str>,
    /// The buffer's position in the layout.
    index: Option<u32>,
    write: Site,
}

/// One memory of one core.
struct Whole {
    /// It has the contents, and is in no layout.
    bytes: Arc<Allocation>,
    /// By their bytes. One that is made again is the same.
    parts: HashMap<Range<usize>, Arc<Allocation>>,
    /// The names of those that are in use.
    live: RangeMap<usize, Arc<str>>,
    trespasses: RangeMap<usize, Trespass>,
}

#[derive(Default)]
pub struct Memories {
    wholes: HashMap<Memory, Whole>,
    /// By their numbers. One is `None` if its memory is the other kind of core's.
    buffers: HashMap<u64, Option<Arc<Allocation>>>,
}

impl Memories {
    pub fn forget_buffers(&mut self) {
        for whole in self.wholes.values_mut() {
            whole.live.clear();
            whole.trespasses.clear();
        }
    }
}

/// For each memory, the end of all that has been used through the buffer that has the whole of it.
#[derive(Default)]
pub struct Reach(HashMap<Memory, usize>);

impl Reach {
    /// Cuts those buffers short there, so that a report has what the kernel needs.
    pub fn trim(&self, layout: &mut Layout) {
        for (&memory, &end) in &self.0 {
            let all = (memory, layout.target.capacity(memory));
            let buffers = layout.buffers.iter_mut();
            for whole in buffers.filter(|own| (own.memory, own.bytes) == all && own.address == 0) {
                whole.bytes = end;
            }
        }
    }
}

impl OnCore<'_, '_> {
    /// `None` if this kind of core lacks it.
    fn whole(&mut self, memory: Memory) -> Option<&mut Whole> {
        if !self.state.ascend.memories.wholes.contains_key(&memory) {
            if !self.session.layout.kind(self.core.index()).has(memory) {
                return None;
            }
            let cause = Cause::Unwritten(memory.to_string().into());
            let seed = Self::hash((self.core, memory));
            let contents = self.filling().map(|filling| filling.initial(&cause, seed));
            let bytes = self.at().whole(memory, contents);
            let whole = Whole {
                bytes,
                parts: HashMap::default(),
                live: RangeMap::new(),
                trespasses: RangeMap::new(),
            };
            self.state.ascend.memories.wholes.insert(memory, whole);
        }
        self.state.ascend.memories.wholes.get_mut(&memory)
    }

    fn part(
        &mut self,
        memory: Memory,
        name: Arc<str>,
        bytes: Range<usize>,
    ) -> Result<Option<Arc<Allocation>>, Halt> {
        let Some(whole) = self.whole(memory) else { return Ok(None) };
        if let Some(known) = whole.parts.get(&bytes).filter(|known| known.name == name) {
            return Ok(Some(known.clone()));
        }
        let all = whole.bytes.clone();
        let part = self.at().part(&all, name.clone(), bytes.clone());
        // The memory as a whole has zeros in a run that tries one buffer alone.
        let cause = Cause::Unwritten(name);
        if let Some(filling) =
            self.filling().filter(|filling| filling.only.as_ref() == Some(&cause))
        {
            let contents = filling.bytes(&cause, bytes.start as u64, bytes.len());
            self.session.preset(&bytes_of(&part, 0..bytes.len()), &contents)?;
        }
        self.whole(memory)
            .into_iter()
            .for_each(|whole| drop(whole.parts.insert(bytes.clone(), part.clone())));
        Ok(Some(part))
    }

    /// The buffer that has all of a memory.
    fn all_of(&mut self, memory: Memory) -> Result<Option<Arc<Allocation>>, Halt> {
        let Some(all) = self.whole(memory).map(|whole| whole.bytes.clone()) else {
            return Ok(None);
        };
        self.part(memory, all.name.clone(), 0..all.bytes.unwrap_or(0))
    }

    /// `(number, memory, address, bytes, name)`.
    pub(super) fn init_buffer(&mut self, words: &mut Words) -> Result<(), Halt> {
        let number = words.int()? as u64;
        let memory = on_chip_memory(words.count()?).ok_or_else(malformed)?;
        let start = words.count()?;
        let bytes = start..start.saturating_add(words.count()?);
        let name: Arc<str> = words.text()?.into();
        if bytes.end > HIGHEST_END && self.whole(memory).is_some() {
            return Err(Halt::Stray(format!(
                "`{name}` would end at byte {} of {memory}",
                bytes.end
            )));
        }
        let buffer = self.part(memory, name.clone(), bytes.clone())?;
        self.state.ascend.memories.buffers.insert(number, buffer);
        if let Some(whole) = self.whole(memory).filter(|_| !bytes.is_empty()) {
            whole.trespasses.remove(bytes.clone());
            whole.live.insert(bytes, name);
        }
        Ok(())
    }

    /// Elements from any pointer on. `None` if they are in a memory that this core lacks.
    pub(super) fn elements(
        &mut self,
        pointer: u64,
        ty: ElementType,
        axes: &[ViewAxis],
    ) -> Result<Option<View>, Halt> {
        if !is_on_chip(pointer) {
            return self.view(pointer, ty, axes).map(Some);
        }
        let (number, address) = decode(pointer);
        let buffer = match on_chip_memory(number as usize) {
            Some(memory) => self.all_of(memory)?,
            None => self
                .state
                .ascend
                .memories
                .buffers
                .get(&number)
                .ok_or_else(|| stray(pointer))?
                .clone(),
        };
        let axes = axes.iter().copied().collect();
        Ok(buffer.map(|buffer| View {
            base: address - buffer.address as i64,
            buffer,
            ty,
            offset: 0,
            axes,
        }))
    }

    /// Some bytes from a pointer on, whichever buffers they are in.
    pub(crate) fn bytes_of_memory(
        &mut self,
        pointer: u64,
        len: usize,
    ) -> Result<Option<View>, Halt> {
        let Some(view) = self.elements(pointer, ElementType::BYTE, &[(len as i64, 1)])? else {
            return Ok(None);
        };
        let all = self.whole(view.buffer.memory).map(|whole| whole.bytes.clone());
        Ok(all.map(|all| moved_to(all, view)))
    }

    /// Takes a view on the chip that is about to be used. One that leaves its buffer becomes a view of the whole memory,
    /// unless it reads there what another buffer holds.
    pub(super) fn follow(&mut self, view: View, writes: bool) -> Result<View, Halt> {
        let view = self.follow_overrun(view, writes)?;
        let memory = view.buffer.memory;
        if view.buffer.bytes == Some(self.session.layout.target.capacity(memory)) {
            let [inside, ..] = parts_of(&view);
            let end = self.shared.ascend.reach.0.entry(memory).or_default();
            *end = inside.end.max(*end);
        }
        Ok(view)
    }

    fn follow_overrun(&mut self, view: View, writes: bool) -> Result<View, Halt> {
        let site = self.origin.site;
        let buffer = view.buffer.clone();
        let Some(whole) = self.state.ascend.memories.wholes.get_mut(&buffer.memory) else {
            return Ok(view);
        };
        let is_inside = view.is_inside();
        if is_inside && whole.trespasses.is_empty() {
            return Ok(view);
        }
        let [inside, before, after] = parts_of(&view);
        let outside = [before, after].into_iter().filter(|bytes| !bytes.is_empty());
        let mut concerns = Vec::new();
        let concern = |by: &Trespass, victim: Option<&Arc<str>>, read| Concern::Trespass {
            buffer: by.buffer.clone(),
            victim: victim.cloned(),
            write: by.write,
            read,
        };
        let is_of_other = |trespass: &Trespass| trespass.index != buffer.index;
        let mut reads_other = false;
        if writes {
            let own = Trespass { buffer: buffer.name.clone(), index: buffer.index, write: site };
            for bytes in outside {
                let victims = whole.live.overlapping(&bytes);
                concerns.extend(victims.map(|(_, victim)| concern(&own, Some(victim), None)));
                if !whole.live.overlaps(&bytes) && Some(bytes.end) <= whole.bytes.bytes {
                    concerns.push(concern(&own, None, None));
                }
                whole.trespasses.insert(bytes, own.clone());
            }
            if !inside.is_empty() {
                whole.trespasses.remove(inside);
            }
        } else {
            let met = whole.trespasses.overlapping(&inside).filter(|(_, by)| is_of_other(by));
            concerns.extend(met.map(|(_, by)| concern(by, Some(&buffer.name), Some(site))));
            let is_foreign = |bytes: Range<usize>| {
                whole.trespasses.gaps(&bytes).any(|gap| whole.live.overlaps(&gap))
                    || whole.trespasses.overlapping(&bytes).any(|(_, by)| is_of_other(by))
            };
            reads_other = outside.into_iter().any(is_foreign);
        }
        concerns.into_iter().for_each(|concern| self.note(concern));
        if is_inside || reads_other {
            return Ok(view);
        }
        Ok(self.all_of(buffer.memory)?.map_or(view.clone(), |all| moved_to(all, view)))
    }
}

/// The same elements, through a buffer that starts at address 0.
fn moved_to(all: Arc<Allocation>, view: View) -> View {
    View { base: view.base + view.buffer.address as i64, buffer: all, ..view }
}

/// Of the addresses that a view spans: those in its buffer, those before that, and those after.
fn parts_of(view: &View) -> [Range<usize>; 3] {
    let bits = view.reach();
    let own = view.buffer.address..view.buffer.address + view.buffer.bytes.unwrap_or(0);
    let address = |byte: i128| (own.start as i128 + byte).clamp(0, HIGHEST_END as i128) as usize;
    let [start, end] = [bits.start.div_euclid(8), (bits.end + 7).div_euclid(8)].map(address);
    [start.max(own.start)..end.min(own.end), start..end.min(own.start), start.max(own.end)..end]
        .map(|bytes| bytes.start..bytes.end.max(bytes.start))
}
