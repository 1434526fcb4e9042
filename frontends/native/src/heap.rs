//! The device's memory between launches: what the host has allocated, and what each byte holds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeMap;
use tileproof_device::program::{Halt, Limit, overrun};
use tileproof_tensor::zeroed;

use crate::notice::{Notice, Spoilt};

/// The addresses that are given out, as in `runtime/windows.h`.
pub const ARENA: Range<u64> = 1 << 44..5 << 44;
/// Blocks lie so far apart, so that a pointer which has left one is still nearest to it. It is no power of two, so an
/// offset that has wrapped round is unlikely to land in another.
const GAP: u64 = (1 << 26) + 0x1_3000;
/// What the host finds where nothing was written: NaN in every floating-point type.
const GARBAGE: u8 = 0xff;

/// Why some bytes have no meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Undefined {
    Unwritten,
    Spoilt(Arc<Spoilt>),
}

/// One allocation.
pub struct Block {
    /// That of the last parameter that pointed into it, or else where it was allocated.
    pub name: Arc<str>,
    pub len: usize,
    /// Empty until something is written.
    pub bytes: Arc<Vec<u8>>,
    pub undefined: RangeMap<usize, Undefined>,
}

impl Block {
    /// Nothing has written it.
    pub fn new(name: Arc<str>, len: usize) -> Self {
        let undefined = (len > 0).then_some((0..len, Undefined::Unwritten)).into_iter().collect();
        Self { name, len, bytes: Arc::default(), undefined }
    }

    pub fn holding(name: Arc<str>, bytes: Vec<u8>) -> Self {
        Self { name, len: bytes.len(), bytes: Arc::new(bytes), undefined: RangeMap::new() }
    }

    /// Some of its bytes, which now count as written.
    pub fn write(&mut self, range: Range<usize>) -> Result<&mut [u8], Limit> {
        if self.bytes.is_empty() {
            self.bytes = Arc::new(zeroed(self.len).ok_or(Limit::Bytes(self.len as u64))?);
        }
        if !range.is_empty() {
            self.undefined.remove(range.clone());
        }
        Ok(&mut Arc::make_mut(&mut self.bytes)[range])
    }

    pub fn read(&self, range: Range<usize>) -> Result<Vec<u8>, Limit> {
        let mut bytes = zeroed(range.len()).ok_or(Limit::Bytes(range.len() as u64))?;
        self.bytes.get(range.clone()).into_iter().for_each(|held| bytes.copy_from_slice(held));
        for (part, _) in
            self.undefined_in(range.clone()).filter(|(_, why)| **why == Undefined::Unwritten)
        {
            bytes[part.start - range.start..part.end - range.start].fill(GARBAGE);
        }
        Ok(bytes)
    }

    /// All that it holds.
    pub fn into_bytes(self) -> Result<Vec<u8>, Limit> {
        if self.undefined.is_empty() {
            Ok(Arc::unwrap_or_clone(self.bytes))
        } else {
            self.read(0..self.len)
        }
    }

    pub fn undefined_in(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, &Undefined)> {
        let clipped =
            move |part: &Range<usize>| part.start.max(range.start)..part.end.min(range.end);
        self.undefined
            .overlapping(range.start..range.end)
            .map(move |(part, why)| (clipped(part), why))
    }

    /// What is wrong if the host reads these bytes: one notice for each reason.
    pub fn notices(&self, range: Range<usize>) -> Vec<Notice> {
        const MOST: usize = 8;
        let mut reasons = Vec::<(&Undefined, Range<usize>, usize)>::new();
        for (part, why) in self.undefined_in(range) {
            match reasons.iter().position(|(known, ..)| *known == why) {
                Some(known) => reasons[known].2 += part.len(),
                None if reasons.len() < MOST => reasons.push((why, part.clone(), part.len())),
                None => {}
            }
        }
        let notice = |(why, first, count): (&Undefined, _, _)| match why {
            Undefined::Unwritten => Notice::Unwritten { buffer: self.name.clone(), first, count },
            Undefined::Spoilt(why) => {
                Notice::Spoilt { buffer: self.name.clone(), first, count, why: why.clone() }
            }
        };
        reasons.into_iter().map(notice).collect()
    }
}

pub struct Heap {
    /// By their addresses.
    pub blocks: BTreeMap<u64, Block>,
    /// No address is given out twice, so one that has been freed is in no block.
    next: u64,
    /// How many more bytes the device has.
    room: usize,
}

impl Heap {
    pub fn new(capacity: usize) -> Self {
        Self { blocks: BTreeMap::new(), next: ARENA.start + GAP, room: capacity }
    }

    /// `None` if the device has no room for it.
    pub fn insert(&mut self, block: Block) -> Option<u64> {
        let room = self.room.checked_sub(block.len)?;
        let address = self.next;
        self.next = Some(address + (block.len as u64).next_multiple_of(4096) + GAP)
            .filter(|next| ARENA.contains(next))?;
        self.room = room;
        self.blocks.insert(address, block);
        Some(address)
    }

    pub fn remove(&mut self, address: u64) -> Option<Block> {
        self.blocks.remove(&address).inspect(|block| self.room += block.len)
    }

    /// The address of the block that a pointer is in, or has strayed from.
    pub fn nearest(&self, pointer: u64) -> Option<u64> {
        let (&address, block) = self.blocks.range(..pointer.checked_add(GAP / 2)?).next_back()?;
        (pointer < address + block.len as u64 + GAP / 2).then_some(address)
    }

    /// The block that has some bytes which the host names: its address, it, and their range in it.
    pub fn span(
        &mut self,
        pointer: u64,
        len: usize,
    ) -> Result<(u64, &mut Block, Range<usize>), Halt> {
        let found = self
            .nearest(pointer)
            .and_then(|address| Some((address, self.blocks.get_mut(&address)?)));
        let freed = || {
            Halt::Stray(
                "it takes an address for the device's that is not allocated, or has been freed"
                    .to_owned(),
            )
        };
        let (address, block) = found.ok_or_else(freed)?;
        let start = i128::from(pointer) - i128::from(address);
        let end = start + len as i128;
        if start < 0 || end > block.len as i128 {
            return Err(Halt::Stray(overrun(&block.name, &(start..end), block.len)));
        }
        Ok((address, block, start as usize..end as usize))
    }
}
