//! Buffers, and the bytes behind them. Each bit has its own state, since `i1` elements are packed.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use tileproof_device::program::target::Memory;

use super::number::{Elem, Lane, Mark, State};
use super::seeded::Draw;

const PAGE: usize = 512;
/// No buffer whose contents are computed reaches past this byte.
pub const MAX_ADDRESS: usize = 1 << 32;
/// The most bytes that are held at once. Each takes 8 of the host's.
pub const MAX_HELD: usize = 1 << 28;

#[derive(Clone, Copy, Default)]
struct Byte {
    value: u8,
    /// A bit in both masks is doubtful.
    unknown: u8,
    poison: u8,
    source: u8,
    /// The family of the buffer that it was last written through, plus one.
    writer: u32,
}

/// One memory. Pages exist once they are written.
pub struct Store {
    pages: Vec<Option<Box<[Byte; PAGE]>>>,
    /// The bytes that all stores of a launch hold.
    held: Rc<Cell<usize>>,
}

impl Store {
    pub fn new(held: &Rc<Cell<usize>>) -> Rc<RefCell<Self>> {
        Rc::new(RefCell::new(Self { pages: Vec::new(), held: held.clone() }))
    }

    #[inline]
    fn get(&self, address: usize) -> Option<&Byte> {
        Some(&self.pages.get(address / PAGE)?.as_ref()?[address % PAGE])
    }

    #[inline]
    fn get_mut(&mut self, address: usize) -> &mut Byte {
        if self.pages.len() <= address / PAGE {
            self.pages.resize_with(address / PAGE + 1, || None);
        }
        let page = self.pages[address / PAGE].get_or_insert_with(|| {
            self.held.set(self.held.get() + PAGE);
            Box::new([Byte::default(); PAGE])
        });
        &mut page[address % PAGE]
    }

    /// The first address of each page that has been written, with the next after it.
    pub fn written_pages(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let numbers = self.pages.iter().enumerate().filter(|(_, page)| page.is_some());
        numbers.map(|(number, _)| number * PAGE..(number + 1) * PAGE)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.held.set(self.held.get() - PAGE * self.pages.iter().flatten().count());
    }
}

/// What an argument holds if it was given no data.
#[derive(Clone, Debug)]
pub enum Unsupplied {
    Unknown,
    Zeros,
    Seeded(Draw),
}

/// What a buffer holds where it has not been written.
#[derive(Clone)]
pub enum Initial {
    Marked(Mark),
    /// Little-endian, and as long as the buffer.
    Data(Arc<[u8]>),
    Zeros,
    Seeded(Draw, Elem),
}

pub struct Buffer {
    /// Its position in the program's layout.
    pub id: u32,
    /// The id of the first of the buffers that are other names for it. A preloading kernel casts each
    /// slot of a multi-buffer twice before it uses either, and reads through one what it wrote through the other.
    pub family: u32,
    pub name: Rc<str>,
    pub memory: Memory,
    pub address: usize,
    /// `None` for an argument of unknown size.
    pub bytes: Option<usize>,
    pub store: Rc<RefCell<Store>>,
    pub initial: Initial,
    /// A tensor's buffer never changes. An op that has it as its destination writes to a new one.
    pub is_tensor: bool,
    /// An op has written results to it that mean nothing, such as a product's padding.
    pub holds_undefined: Cell<bool>,
    /// The byte after the last that was read, and after the last that was written.
    pub read_up_to: Cell<usize>,
    pub written_up_to: Cell<usize>,
}

impl Buffer {
    /// Bytes that another buffer wrote are uninitialised here, though they keep their value.
    #[inline]
    fn byte(&self, store: &Store, offset: usize) -> Byte {
        let stored = store.get(self.address + offset).filter(|byte| byte.writer != 0);
        if let Some(byte) = stored.filter(|byte| byte.writer == self.family + 1) {
            return *byte;
        }
        let known = |value| Byte { value, ..Byte::default() };
        match &self.initial {
            Initial::Zeros => known(0),
            Initial::Data(bytes) => known(bytes.get(offset).copied().unwrap_or(0)),
            Initial::Seeded(draw, elem) => {
                let size = elem.width().div_ceil(8) as usize;
                let bits = draw.element(offset / size, *elem);
                known((bits >> (8 * (offset % size))) as u8)
            }
            Initial::Marked(mark) => {
                let (unknown, poison) = masks(mark.state);
                let value = stored.map_or(0xff, |byte| byte.value);
                Byte { value, unknown, poison, source: mark.source, writer: 0 }
            }
        }
    }

    /// The element that starts at this bit.
    #[inline]
    pub fn read(&self, store: &Store, bit: usize, width: u32) -> Lane {
        // An input is drawn once for each element, not for each byte.
        if let Initial::Seeded(draw, elem) = &self.initial
            && store.pages.is_empty()
            && width == elem.width().max(8)
            && bit.is_multiple_of(width as usize)
        {
            return Lane::known(draw.element(bit / width as usize, *elem));
        }
        let (mut lane, mask) = (Lane::default(), if width == 1 { 1 << (bit % 8) } else { 0xff });
        for part in 0..width.div_ceil(8) as usize {
            let byte = self.byte(store, bit / 8 + part);
            lane.bits |= u64::from((byte.value & mask) >> (bit % 8)) << (8 * part);
            let (unknown, poison) = (byte.unknown & mask, byte.poison & mask);
            let state = match () {
                () if unknown | poison == 0 => continue,
                () if poison & !unknown != 0 => State::Poison,
                () if poison != 0 => State::Doubtful,
                () => State::Unknown,
            };
            lane.mark = lane.mark.max(Mark { state, source: byte.source });
        }
        lane
    }

    #[inline]
    pub fn write(&self, store: &mut Store, bit: usize, width: u32, lane: Lane) {
        let ((unknown, poison), writer) = (masks(lane.mark.state), self.family + 1);
        let whole = |value| Byte { value, unknown, poison, source: lane.mark.source, writer };
        if width > 1 {
            for part in 0..width as usize / 8 {
                *store.get_mut(self.address + bit / 8 + part) =
                    whole((lane.bits >> (8 * part)) as u8);
            }
            return;
        }
        let (old, mask) = (self.byte(store, bit / 8), 1 << (bit % 8));
        let merged = |old: u8, new: u8| old & !mask | new & mask;
        let keeps_source = lane.is_known() || old.poison & !mask != 0 && poison == 0;
        *store.get_mut(self.address + bit / 8) = Byte {
            value: merged(old.value, 0_u8.wrapping_sub(lane.bits as u8 & 1)),
            unknown: merged(old.unknown, unknown),
            poison: merged(old.poison, poison),
            source: if keeps_source { old.source } else { lane.mark.source },
            writer,
        };
    }
}

#[inline]
fn masks(state: State) -> (u8, u8) {
    match state {
        State::Known => (0, 0),
        State::Unknown => (0xff, 0),
        State::Doubtful => (0xff, 0xff),
        State::Poison => (0, 0xff),
    }
}
