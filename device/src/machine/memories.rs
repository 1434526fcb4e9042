//! Every memory of a launch, and the buffers in them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Weak};

use super::causes::Causes;
use super::elements::Elements;
use super::output::Output;
use super::store::{Initial, Store, Wanted};
use crate::program::target::Memory;
use crate::program::{
    Allocation, Cause, Element, ElementType, Lifetime, Mark, Owner, PoisonKind, State, View,
};

/// No buffer whose contents are computed reaches past this byte.
pub const MAX_ADDRESS: usize = 1 << 32;
/// Dead tensors are freed after this many more bytes are held, if not before.
const SLACK: usize = 1 << 20;

/// What a new buffer is.
pub struct Request {
    /// Its position in the layout, if it is there.
    pub index: Option<u32>,
    /// What findings call it.
    pub name: Arc<str>,
    /// Where it lies.
    pub memory: Memory,
    /// Its first byte in that memory.
    pub address: usize,
    /// `None` for an argument of unknown size.
    pub bytes: Option<usize>,
    /// Who reads it, and until when.
    pub lifetime: Lifetime,
    /// The mark of its bytes until they are written.
    pub unwritten: Mark,
}

/// The written elements of one output that poison of one kind reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poisoned {
    /// The position of the output in the layout.
    pub buffer: usize,
    /// Its name.
    pub name: Arc<str>,
    /// How many elements.
    pub elements: usize,
    /// The row-major position of the first, preferring certain poison.
    pub first: usize,
    /// That one is poisoned whichever way selects go.
    pub is_certain: bool,
    /// Where its poison came from.
    pub cause: Cause,
    /// That of the cause.
    pub kind: PoisonKind,
}

/// Every memory of a launch.
pub struct Memories {
    /// By [`Allocation::store`]. One that is absent has not been used, or has been freed.
    stores: Vec<Option<Box<Store>>>,
    /// The stores of each owner, with the memory of each that any buffer may be placed in.
    shared: HashMap<Owner, Vec<(Option<Memory>, usize)>>,
    /// The buffers that live while they are viewed, each with its store.
    viewed: Vec<(Weak<Allocation>, usize)>,
    /// Their number and the bytes held, after dead ones were last freed.
    swept: (usize, usize),
    writers: u32,
    held: usize,
    pub(super) wanted: Wanted,
}

impl Memories {
    pub(super) fn new(wanted: Wanted) -> Self {
        Self {
            stores: Vec::new(),
            shared: HashMap::new(),
            viewed: Vec::new(),
            swept: (0, 0),
            writers: 0,
            held: 0,
            wanted,
        }
    }

    /// The bytes of the host's that they take.
    pub fn held(&self) -> usize {
        self.held
    }

    /// A buffer that shares its bytes with no other.
    pub fn allocate(&mut self, request: Request, initial: Initial) -> Arc<Allocation> {
        // Most are never used, unless contents are computed.
        let is_lazy = matches!(initial, Initial::Garbage);
        let store = (!is_lazy).then(|| Box::new(Store::new(initial, expected(request.bytes))));
        self.stores.push(store);
        self.allocation(request, self.stores.len() - 1, 0, None)
    }

    /// The same, which lives as long as an owner's memories.
    pub fn allocate_for(
        &mut self,
        owner: Owner,
        request: Request,
        initial: Initial,
    ) -> Arc<Allocation> {
        self.shared.entry(owner).or_default().push((None, self.stores.len()));
        self.allocate(request, initial)
    }

    /// A buffer at its address within another. Each reads what the other has written.
    pub fn allocate_within(&mut self, whole: &Allocation, request: Request) -> Arc<Allocation> {
        let start = request.address;
        self.allocation(request, whole.store, start, Some(whole.writer))
    }

    /// A buffer at its address in a memory. If it is another name for one, it reads what that one wrote.
    pub fn place(
        &mut self,
        request: Request,
        owner: Owner,
        same_as: Option<&Allocation>,
    ) -> Arc<Allocation> {
        let homes = self.shared.entry(owner).or_default();
        let known = homes.iter().find(|(memory, _)| *memory == Some(request.memory));
        let store = known.map(|&(_, store)| store).unwrap_or_else(|| {
            homes.push((Some(request.memory), self.stores.len()));
            self.stores.push(Some(Box::new(Store::shared())));
            self.stores.len() - 1
        });
        let start = request.address;
        self.allocation(request, store, start, same_as.map(|other| other.writer))
    }

    fn allocation(
        &mut self,
        request: Request,
        store: usize,
        start: usize,
        writer: Option<u32>,
    ) -> Arc<Allocation> {
        let Request { index, name, memory, address, bytes, lifetime, unwritten } = request;
        self.writers += 1;
        let writer = writer.unwrap_or(self.writers);
        Arc::new(Allocation {
            index,
            name,
            memory,
            address,
            bytes,
            lifetime,
            store,
            start,
            writer,
            unwritten,
        })
    }

    /// Frees the memories of an owner that has ended.
    pub fn release(&mut self, owner: Owner) {
        let homes = self.shared.remove(&owner).unwrap_or_default();
        homes.into_iter().for_each(|(_, store)| self.free(store));
    }

    pub(super) fn free(&mut self, store: usize) {
        self.held -= self.stores[store].take().map_or(0, |store| store.held());
    }

    fn free_dead(&mut self) {
        let mut viewed = std::mem::take(&mut self.viewed);
        let dead = viewed.extract_if(.., |(buffer, _)| buffer.strong_count() == 0);
        dead.for_each(|(_, store)| self.free(store));
        self.swept = (viewed.len(), self.held);
        self.viewed = viewed;
    }

    #[inline]
    fn with_store<T>(&mut self, buffer: &Arc<Allocation>, work: impl FnOnce(&mut Store) -> T) -> T {
        if self.stores[buffer.store].is_none() && buffer.lifetime == Lifetime::Viewed {
            let (live, held) = self.swept;
            if self.viewed.len() > 2 * live + 16 || self.held > held + held / 4 + SLACK {
                self.free_dead();
            }
            self.viewed.push((Arc::downgrade(buffer), buffer.store));
        }
        let new = || Box::new(Store::new(Initial::Garbage, expected(buffer.bytes)));
        let store = self.stores[buffer.store].get_or_insert_with(new);
        self.held -= store.held();
        let result = work(store);
        self.held += store.held();
        result
    }

    /// The elements of a view. Those that lie outside its buffer have the mark `outside`.
    #[inline]
    pub fn read(&mut self, view: &View, outside: Mark) -> Elements {
        self.read_as(view, view.buffer.unwritten, outside)
    }

    #[inline]
    fn read_as(&mut self, view: &View, unwritten: Mark, outside: Mark) -> Elements {
        if view.is_empty() {
            return Element::ZERO.into();
        }
        let wanted = self.wanted;
        self.with_store(&view.buffer, |store| store.read(view, unwritten, outside, wanted))
    }

    /// Those that lie outside its buffer are dropped.
    #[inline]
    pub(crate) fn write(&mut self, view: &View, elements: &Elements) {
        let wanted = self.wanted;
        if !view.is_empty() {
            self.with_store(&view.buffer, |store| store.write(view, elements, wanted));
        }
    }

    /// Shows `work` all the bytes of a buffer of known size, or none if there is no room for them.
    pub(super) fn with_bytes<T>(
        &mut self,
        buffer: &Arc<Allocation>,
        work: impl FnOnce(&mut [u8]) -> T,
    ) -> T {
        self.with_store(buffer, |store| work(store.bytes(buffer)))
    }

    /// The first `bytes` of an argument as they are before the launch. `None` if the host has no room.
    pub fn output(&self, buffer: &Allocation, ty: ElementType, bytes: usize) -> Option<Output> {
        let mut output = Output::new(ty, bytes)?;
        let initial = self.stores[buffer.store].as_ref().map(|store| store.initial());
        initial.unwrap_or(&Initial::Garbage).write(0, output.bytes());
        Some(output)
    }

    /// Puts in it what this launch has written. Returns the mark of a byte that is not known, if any.
    pub fn save(&self, buffer: &Allocation, output: &mut Output) -> Option<Mark> {
        self.stores[buffer.store].as_ref()?.save(output.bytes())
    }

    /// Ranges of a buffer's bytes, in order, that hold all that were written and few others.
    pub fn written(&self, buffer: &Allocation) -> Vec<Range<usize>> {
        self.stores[buffer.store].iter().flat_map(|store| store.written(buffer)).collect()
    }

    /// One entry for each kind of poison that was written to a buffer of the layout, with elements of this type.
    pub fn poisoned(
        &mut self,
        buffer: &Arc<Allocation>,
        ty: ElementType,
        causes: &Causes,
    ) -> Vec<Poisoned> {
        let mut found = BTreeMap::new();
        let mut ranges = self.written(buffer);
        let store = self.stores[buffer.store].as_ref();
        ranges.retain(|bytes| store.is_some_and(|store| store.may_hold_poison(buffer, bytes)));
        let position = |byte: usize| (8 * byte).div_ceil(ty.width() as usize);
        for positions in ranges.into_iter().map(|bytes| position(bytes.start)..position(bytes.end))
        {
            let mut view = View::dense(buffer.clone(), ty, &[positions.len() as i64]);
            view.offset = positions.start as i64;
            let elements = self.read_as(&view, Mark::KNOWN, Mark::KNOWN);
            let marks = elements.iter(positions.len()).map(|element| element.mark);
            for (first, mark) in positions.zip(marks).filter(|(_, mark)| mark.may_be_poison()) {
                let cause = causes.of(mark);
                let kind = cause.poison().unwrap_or(PoisonKind::Uninitialised);
                let is_certain = mark.state() == State::Poison;
                let here = |elements| Poisoned {
                    buffer: buffer.index.unwrap_or(0) as usize,
                    name: buffer.name.clone(),
                    elements,
                    first,
                    is_certain,
                    cause: cause.clone(),
                    kind,
                };
                let known = found.entry(kind).or_insert_with(|| here(0));
                if is_certain && !known.is_certain {
                    *known = here(known.elements);
                }
                known.elements += 1;
            }
        }
        found.into_values().collect()
    }
}

fn expected(bytes: Option<usize>) -> Option<usize> {
    bytes.filter(|&bytes| bytes <= MAX_ADDRESS)
}
