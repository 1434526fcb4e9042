//! What host code asks outside a launch. The names are those that the vendors' headers in `include/` send.

use std::ops::Range;

use tileproof_device::program::Halt;

use super::Host;
use crate::bang;
use crate::heap::{Block, Undefined};
use crate::notice::{Event, unmodelled};
use crate::queues::Use;
use crate::wire::{Argument, Chain};

impl Host {
    pub(super) fn answer(
        &mut self,
        chain: Chain,
        name: &str,
        arguments: &[Argument],
        tell: &mut dyn FnMut(Event),
    ) -> Result<u64, Halt> {
        let words: Vec<_> = arguments.iter().filter_map(|argument| argument.address()).collect();
        match (name, &words[..]) {
            ("is library", []) => return Ok(self.is_library.into()),
            ("is allocated", &[pointer]) => return Ok(self.heap.span(pointer, 0).is_ok().into()),
            ("allocate", &[len]) => {
                let name = self
                    .place(chain)
                    .map_or("a buffer".to_owned(), |place| format!("the buffer from {place}"));
                return Ok(self.heap.insert(Block::new(name.into(), len as usize)).unwrap_or(0));
            }
            ("free", &[address]) => {
                let stray = || {
                    Halt::Stray(
                        "it frees an address that is not allocated, or has been freed".to_owned(),
                    )
                };
                self.heap.remove(address).ok_or_else(stray)?;
            }
            ("fill", &[to, byte, len]) => {
                let (block, range) = self.span(chain, to, len as usize, true, tell)?;
                block.write(range)?.fill(byte as u8);
            }
            ("copy", &[to, from, len]) => self.copy(chain, [to, from], len as usize, tell)?,
            ("next gap", &[pointer]) => return self.next_gap(pointer).map(|gap| gap.start),
            ("end of gap", &[pointer]) => return self.next_gap(pointer).map(|gap| gap.end),
            ("enter queue", &[queue]) => self.queue = Some(queue),
            ("leave queue", []) => self.queue = None,
            ("wait for queue", &[queue]) => self.queues.wait_for(queue),
            ("wait for device", []) => self.queues.wait_for_all(),
            _ => {
                let known =
                    self.built.chip.fact(name).or_else(|| bang::convert_scalar(name, arguments));
                return known.ok_or_else(|| unmodelled(format!("`{name}`")));
            }
        }
        Ok(0)
    }

    /// The addresses of the first bytes from a pointer on that a mirror of its block does not get: those that nothing
    /// wrote, and in a workspace all that have no meaning. If there are none, it is empty and at the block's end.
    fn next_gap(&mut self, pointer: u64) -> Result<Range<u64>, Halt> {
        let (address, block, bytes) = self.heap.span(pointer, 0)?;
        let is_workspace = block.name.to_lowercase().contains("workspace");
        let mut undefined = block.undefined_in(bytes.start..block.len);
        let gap = undefined.find(|(_, why)| is_workspace || **why == Undefined::Unwritten);
        let gap = gap.map_or(block.len..block.len, |(part, _)| part);
        Ok(address + gap.start as u64..address + gap.end as u64)
    }

    /// Bytes of the device's that a copy or a fill uses.
    fn span(
        &mut self,
        chain: Chain,
        pointer: u64,
        len: usize,
        writes: bool,
        tell: &mut dyn FnMut(Event),
    ) -> Result<(&mut Block, Range<usize>), Halt> {
        let (block, _, bytes) = self.heap.span(pointer, len)?;
        let place = self.place(chain);
        self.enqueue(self.queue, Use { block, bytes, writes }, place.as_ref(), tell);
        self.heap.span(pointer, len).map(|(_, block, bytes)| (block, bytes))
    }

    /// Bytes with no meaning stay so.
    fn copy(
        &mut self,
        chain: Chain,
        [to, from]: [u64; 2],
        len: usize,
        tell: &mut dyn FnMut(Event),
    ) -> Result<(), Halt> {
        let (source, read) = self.span(chain, from, len, false, tell)?;
        let bytes = source.read(read.clone())?;
        let undefined: Vec<_> =
            source.undefined_in(read.clone()).map(|(part, why)| (part, why.clone())).collect();
        let (target, written) = self.span(chain, to, len, true, tell)?;
        target.write(written.clone())?.copy_from_slice(&bytes);
        let moved = |at: usize| at - read.start + written.start;
        target.undefined.extend(
            undefined.into_iter().map(|(part, why)| (moved(part.start)..moved(part.end), why)),
        );
        Ok(())
    }

    pub(super) fn load(
        &mut self,
        chain: Chain,
        address: u64,
        len: usize,
        tell: &mut dyn FnMut(Event),
    ) -> Result<Vec<u8>, Halt> {
        let place = self.place(chain);
        let (block, range) = self.span(chain, address, len, false, tell)?;
        block
            .notices(range.clone())
            .into_iter()
            .for_each(|notice| tell(Event::Host(place.clone(), notice)));
        Ok(block.read(range)?)
    }

    /// One to an on-chip variable gives it its initial value.
    pub(super) fn store(
        &mut self,
        chain: Chain,
        address: u64,
        bytes: Vec<u8>,
        tell: &mut dyn FnMut(Event),
    ) -> Result<(), Halt> {
        if self
            .built
            .image
            .variables
            .get(&address)
            .is_some_and(|variable| variable.bytes == bytes.len())
        {
            self.initial.insert(address, bytes);
            return Ok(());
        }
        let (block, range) = self.span(chain, address, bytes.len(), true, tell)?;
        block.write(range)?.copy_from_slice(&bytes);
        Ok(())
    }
}
