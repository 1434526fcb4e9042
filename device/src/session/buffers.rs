//! The buffers of a launch: its arguments, those that a core places, and those that have no address.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;
use tileproof_tensor::DType;

use super::{Dispatch, Session};
use crate::machine::{Elements, Initial, Request};
use crate::program::target::Memory;
use crate::program::{
    Allocation, Buffer, Cause, ElementType, Lifetime, Limit, Mark, Missing, Owner, Placement, Role,
    View,
};

/// A buffer in the device's memory that the host passes to a kernel.
#[derive(Clone)]
pub struct Argument {
    /// What findings call it.
    pub name: Arc<str>,
    /// That of its elements.
    pub ty: ElementType,
    /// `None` if its size is not known. It is then taken to be as large as the launch needs.
    pub bytes: Option<usize>,
    /// Whose it is.
    pub kind: ArgumentKind,
}

/// Whose an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// The caller's.
    Tensor,
    /// The same, and the kernel is meant to store to it.
    Output,
    /// The driver's, which fills it.
    Driver,
    /// The kernel's own.
    Workspace,
}

impl ArgumentKind {
    pub(super) fn is_callers(self) -> bool {
        matches!(self, Self::Tensor | Self::Output)
    }
}

/// What an argument holds at the start.
pub enum Contents {
    /// These values.
    Given(Initial),
    /// Proper values that are not known.
    Unknown,
    /// Nothing of meaning.
    Undefined,
}

/// How a launch has used a buffer of its layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The byte after the last that was read.
    pub read_up_to: usize,
    /// The same for writes.
    pub written_up_to: usize,
    /// A routine has written results to it that mean nothing, such as a product's padding.
    pub(super) holds_undefined: bool,
}

impl Usage {
    /// The byte after the last that was used at all.
    pub fn reach(self) -> usize {
        self.read_up_to.max(self.written_up_to)
    }

    /// Adds the use that other jobs make of the buffer.
    pub fn widen(&mut self, other: Self) {
        self.read_up_to = self.read_up_to.max(other.read_up_to);
        self.written_up_to = self.written_up_to.max(other.written_up_to);
    }
}

impl Session {
    /// Declares an argument. All must come before any other buffer.
    pub fn argument(&mut self, argument: Argument, contents: Contents) -> Arc<Allocation> {
        let name = argument.name.clone();
        let causes = &mut self.machine.causes;
        let (initial, unwritten) = match contents {
            Contents::Given(initial) => (initial, Mark::KNOWN),
            Contents::Unknown => {
                (Initial::Garbage, causes.mark(Cause::Missing(Missing::Contents(name.clone()))))
            }
            Contents::Undefined => (Initial::Garbage, causes.mark(Cause::Workspace)),
        };
        let request = Request {
            index: Some(self.usage.len() as u32),
            name,
            memory: self.layout.device_memory(),
            address: 0,
            bytes: argument.bytes,
            lifetime: if argument.kind.is_callers() { Lifetime::Result } else { Lifetime::Launch },
            unwritten,
        };
        let allocation = self.machine.memories.allocate(request, initial);
        self.declare(&allocation, Owner::Device, None);
        let position = self.arguments.len();
        if let Some(&whole) = self.options.part.as_ref().and_then(|part| part.usage.get(position)) {
            self.usage[position].widen(whole);
        }
        self.arguments.push((argument, allocation.clone()));
        allocation
    }

    /// A buffer with no address, which is in no layout and lives while it is viewed.
    pub fn tensor(&mut self, name: Arc<str>, memory: Memory, bytes: usize) -> Arc<Allocation> {
        let request = self.request(name, memory, bytes, Lifetime::Viewed);
        self.machine.memories.allocate(request, Initial::Garbage)
    }

    /// A dense array that is a routine's own, such as a factor on its way through L0. One instruction writes
    /// it, and one reads it. The front end must order the two.
    pub fn latch(&mut self, memory: Memory, ty: ElementType, len: usize) -> View {
        let bytes = len.saturating_mul(ty.size());
        let request = self.request("a latch".into(), memory, bytes, Lifetime::Latch);
        let buffer = self.machine.memories.allocate(request, Initial::Garbage);
        View::dense(buffer, ty, &[len.try_into().unwrap_or(i64::MAX)])
    }

    fn request(
        &mut self,
        name: Arc<str>,
        memory: Memory,
        bytes: usize,
        lifetime: Lifetime,
    ) -> Request {
        let unwritten =
            self.has_contents.then(|| self.machine.causes.mark(Cause::Unwritten(name.clone())));
        let unwritten = unwritten.unwrap_or_default();
        Request { index: None, name, memory, address: 0, bytes: Some(bytes), lifetime, unwritten }
    }

    pub(super) fn declare(
        &mut self,
        buffer: &Allocation,
        owner: Owner,
        placement: Option<Placement>,
    ) {
        self.usage.push(Usage::default());
        self.limits.instructions.spend(self.options.records.into());
        if self.options.records {
            let bytes = buffer.bytes.unwrap_or(0);
            self.layout.buffers.push(Buffer {
                name: buffer.name.clone(),
                memory: buffer.memory,
                owner,
                role: Role::Scratch,
                address: buffer.address,
                bytes,
                dtype: DType::I8,
                shape: smallvec![bytes],
                placement,
                uses: (owner != Owner::Device).then_some(0),
            });
        }
    }

    /// How this launch has used a buffer. One that is in no layout counts as unused.
    pub fn usage(&self, buffer: &Allocation) -> Usage {
        buffer.index.and_then(|index| self.usage.get(index as usize)).copied().unwrap_or_default()
    }

    /// What a view holds now, for the host or an interpreter. No instruction reads it.
    pub fn peek(&mut self, view: &View) -> Result<Elements, Limit> {
        self.spend(view)?;
        self.machine.settle(&view.buffer);
        let outside = self.machine.causes.mark(Cause::ReadOutside);
        Ok(self.machine.memories.read(view, outside))
    }

    /// Gives a view contents that it has from elsewhere. No instruction writes them.
    pub fn preset(&mut self, view: &View, elements: &Elements) -> Result<(), Limit> {
        self.spend(view)?;
        self.machine.memories.write(view, elements);
        Ok(())
    }
}

impl Dispatch<'_> {
    /// A new buffer at some bytes of the `memory` that this core has or shares, whatever is there already. If it is
    /// another name for a buffer, it reads what that one wrote. `trips` are those of the loops around this line.
    pub fn place(
        &mut self,
        name: Arc<str>,
        memory: Memory,
        bytes: Range<usize>,
        trips: impl Iterator<Item = u32>,
        same_as: Option<&Allocation>,
    ) -> Arc<Allocation> {
        let owner = self.session.layout.owner(self.core, memory);
        self.place_for(owner, name, memory, bytes, trips, same_as)
    }

    /// A variable, which shares its bytes with no other and which no line places. With no contents, it holds zeros
    /// that nothing wrote.
    pub fn variable(
        &mut self,
        name: Arc<str>,
        memory: Memory,
        bytes: Range<usize>,
        contents: Option<Initial>,
    ) -> Arc<Allocation> {
        let index = Some(self.session.usage.len() as u32);
        let allocation = self.allocate(index, name, memory, bytes, contents);
        self.session.declare(&allocation, self.session.layout.owner(self.core, memory), None);
        allocation
    }

    /// The same for all of a memory, which is in no layout. Routines use its [parts](Self::part).
    pub fn whole(&mut self, memory: Memory, contents: Option<Initial>) -> Arc<Allocation> {
        let bytes = 0..self.session.layout.target.capacity(memory);
        self.allocate(None, memory.to_string().into(), memory, bytes, contents)
    }

    fn allocate(
        &mut self,
        index: Option<u32>,
        name: Arc<str>,
        memory: Memory,
        bytes: Range<usize>,
        contents: Option<Initial>,
    ) -> Arc<Allocation> {
        let session = &mut *self.session;
        let mut request = session.request(name, memory, bytes.len(), Lifetime::Launch);
        request.address = bytes.start;
        request.index = index;
        if contents.is_some() {
            request.unwritten = Mark::KNOWN;
        }
        let owner = session.layout.owner(self.core, memory);
        session.machine.memories.allocate_for(owner, request, contents.unwrap_or(Initial::Zeros))
    }

    /// A buffer at some bytes of a whole memory. It reads what any other part has written there.
    pub fn part(
        &mut self,
        whole: &Allocation,
        name: Arc<str>,
        bytes: Range<usize>,
    ) -> Arc<Allocation> {
        let session = &mut *self.session;
        let mut request = session.request(name, whole.memory, bytes.len(), Lifetime::Launch);
        request.address = bytes.start;
        request.index = Some(session.usage.len() as u32);
        if whole.unwritten == Mark::KNOWN {
            request.unwritten = Mark::KNOWN;
        }
        let allocation = session.machine.memories.allocate_within(whole, request);
        let placement = Placement { site: self.origin.site, trips: Default::default() };
        session.declare(
            &allocation,
            session.layout.owner(self.core, whole.memory),
            Some(placement),
        );
        allocation
    }

    /// A buffer that should have an address, and has none. It lies apart from all that have one, and
    /// `bytes` tell it from the others of its cluster.
    pub fn place_apart(
        &mut self,
        name: Arc<str>,
        memory: Memory,
        bytes: Range<usize>,
        trips: impl Iterator<Item = u32>,
    ) -> Arc<Allocation> {
        self.place_for(Owner::Cluster(self.core.cluster()), name, memory, bytes, trips, None)
    }

    fn place_for(
        &mut self,
        owner: Owner,
        name: Arc<str>,
        memory: Memory,
        bytes: Range<usize>,
        trips: impl Iterator<Item = u32>,
        same_as: Option<&Allocation>,
    ) -> Arc<Allocation> {
        let session = &mut *self.session;
        let mut request = session.request(name, memory, bytes.len(), Lifetime::Launch);
        request.address = bytes.start;
        // Only the device's memory is recorded of a kernel that is interpreted.
        let is_declared = !session.options.is_interpreted;
        request.index = is_declared.then_some(session.usage.len() as u32);
        let allocation = session.machine.memories.place(request, owner, same_as);
        if is_declared {
            let placement = Placement { site: self.origin.site, trips: trips.collect() };
            session.declare(&allocation, owner, Some(placement));
        }
        allocation
    }
}
