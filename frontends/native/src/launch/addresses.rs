//! Finds the buffer that a pointer of the user's code is in, or has strayed from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use rangemap::RangeMap;
use tileproof_device::machine::{Elements, Initial};
use tileproof_device::program::target::Memory;
use tileproof_device::program::{
    Allocation, Cause, Core, Element, ElementType, Halt, Limit, Origin, Owner, Site, View,
};
use tileproof_device::session::{Argument, ArgumentKind, Contents, Session};

use super::OnCore;
use super::filling::Filling;
use crate::heap::{Heap, Undefined};
use crate::image::Image;
use crate::notice::{stray, unmodelled};
use crate::queues::Use;

/// Each variable starts at a multiple of this.
const ALIGNMENT: usize = 64;
/// The most bytes that are read or preset at a time.
pub const PIECE: usize = 1 << 22;

/// A block of the heap, as one run uses it.
pub struct Tensor {
    pub address: u64,
    pub buffer: Arc<Allocation>,
    /// Its bytes with no meaning that the session has not yet been told of. Most are never read.
    untold: RangeMap<usize, Undefined>,
    /// Around the bytes that each line has written.
    pub stores: RangeMap<usize, Site>,
    /// Around all that have been read.
    read: Option<Range<usize>>,
    /// Some that nothing had written were among them. Otherwise any such bytes in `stores` lie between segments.
    pub has_read_unwritten: bool,
}

pub struct Addresses<'a> {
    image: &'a Image,
    heap: &'a Heap,
    initial: &'a BTreeMap<u64, Vec<u8>>,
    has_clusters: bool,
    pub filling: Option<Filling>,
    /// By rising address, which is also their order in the layout.
    pub tensors: Vec<Tensor>,
    /// Where each variable that has been used lies in its memory. It is the same on every core.
    placed: HashMap<u64, usize>,
    /// The bytes of each memory that those take.
    taken: HashMap<Memory, usize>,
    variables: HashMap<(Owner, u64), Arc<Allocation>>,
}

/// Some bytes of a buffer.
pub fn bytes_of(buffer: &Arc<Allocation>, bytes: Range<usize>) -> View {
    View {
        base: bytes.start as i64,
        ..View::dense(buffer.clone(), ElementType::BYTE, &[bytes.len() as i64])
    }
}

/// The bytes of its buffer from a view's lowest to its highest, unless it has none there.
pub fn hull(view: &View) -> Option<Range<usize>> {
    let bits = (!view.is_empty()).then(|| view.reach())?;
    let len = view.buffer.bytes.unwrap_or(0) as i128;
    let [start, end] = [bits.start / 8, (bits.end + 7) / 8].map(|byte| byte.clamp(0, len) as usize);
    (start < end).then_some(start..end)
}

pub fn pieces(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    bytes.clone().step_by(PIECE).map(move |start| start..bytes.end.min(start + PIECE))
}

impl<'a> Addresses<'a> {
    /// Every block is an argument, since a pointer to one may be anywhere.
    pub fn new(
        session: &mut Session,
        image: &'a Image,
        heap: &'a Heap,
        initial: &'a BTreeMap<u64, Vec<u8>>,
        has_clusters: bool,
        filling: Option<Filling>,
    ) -> Self {
        let mut tensors = Vec::new();
        for (&address, block) in &heap.blocks {
            let argument = Argument {
                name: block.name.clone(),
                ty: ElementType::BYTE,
                bytes: Some(block.len),
                kind: ArgumentKind::Tensor,
            };
            let buffer =
                session.argument(argument, Contents::Given(Initial::Bytes(block.bytes.clone())));
            tensors.push(Tensor {
                address,
                buffer,
                untold: block.undefined.clone(),
                stores: RangeMap::new(),
                read: None,
                has_read_unwritten: false,
            });
        }
        Self {
            image,
            heap,
            initial,
            has_clusters,
            filling,
            tensors,
            placed: HashMap::default(),
            taken: HashMap::default(),
            variables: HashMap::default(),
        }
    }

    /// The address of the variable that a pointer is nearest to.
    fn nearest_variable(&self, pointer: u64) -> Option<u64> {
        let variables =
            Some(&self.image.variables).filter(|_| self.image.chip.contains(&pointer))?;
        let below = variables
            .range(..=pointer)
            .next_back()
            .map(|(&start, own)| ((pointer - start).saturating_sub(own.bytes as u64), start));
        let above =
            variables.range(pointer + 1..).next().map(|(&start, _)| (start - pointer, start));
        below.into_iter().chain(above).min().map(|(_, start)| start)
    }

    pub fn memory_of(&self, pointer: u64) -> Option<Memory> {
        match self.nearest_variable(pointer) {
            Some(start) => Some(self.image.variables[&start].memory),
            None => self.heap.nearest(pointer).map(|_| Memory::Gdram),
        }
    }

    /// A buffer, and the bytes from its start to the pointer.
    pub fn find(
        &mut self,
        session: &mut Session,
        core: Core,
        origin: Origin,
        pointer: u64,
    ) -> Result<(Arc<Allocation>, i64), Halt> {
        if let Some(start) = self.nearest_variable(pointer) {
            return Ok((
                self.variable(session, core, origin, start)?,
                pointer.wrapping_sub(start) as i64,
            ));
        } else if (crate::image::MISSING.end..self.image.chip.start).contains(&pointer) {
            return Err(unmodelled("A builtin's use of a global variable that names no memory"));
        }
        let start = self.heap.nearest(pointer).ok_or_else(|| stray(pointer))?;
        let tensor = &self.tensors[self.tensors.partition_point(|tensor| tensor.address < start)];
        Ok((tensor.buffer.clone(), pointer.wrapping_sub(start) as i64))
    }

    /// A variable takes room only in the launches that use it.
    fn variable(
        &mut self,
        session: &mut Session,
        core: Core,
        origin: Origin,
        address: u64,
    ) -> Result<Arc<Allocation>, Halt> {
        let variable = &self.image.variables[&address];
        let key = (session.layout.owner(core, variable.memory), address);
        if let Some(buffer) = self.variables.get(&key) {
            return Ok(buffer.clone());
        } else if variable.memory == Memory::Sram && !self.has_clusters {
            return Err(Halt::Illegal(format!(
                "`{}` is in SRAM, which block tasks lack",
                variable.name
            )));
        }
        let start = *self.placed.entry(address).or_insert_with(|| {
            let taken = self.taken.entry(variable.memory).or_default();
            std::mem::replace(taken, (*taken + variable.bytes).next_multiple_of(ALIGNMENT))
        });
        let cause = Cause::Unwritten(variable.name.clone());
        let contents =
            self.filling.as_ref().map(|filling| filling.initial(&cause, OnCore::hash(key)));
        let buffer = session.at(core, origin).variable(
            variable.name.clone(),
            variable.memory,
            start..start + variable.bytes,
            contents,
        );
        if let Some(bytes) = self.initial.get(&address) {
            session.preset(
                &bytes_of(&buffer, 0..bytes.len()),
                &Elements::known(ElementType::BYTE, bytes.clone()),
            )?;
        }
        self.variables.insert(key, buffer.clone());
        Ok(buffer)
    }

    fn tensor_of(&mut self, view: &View) -> Option<(&mut Tensor, Range<usize>)> {
        Some((self.tensors.get_mut(view.buffer.index? as usize)?, hull(view)?))
    }

    /// Tells the session which bytes around a view have no meaning. It must come before anything reads them.
    pub fn prepare(&mut self, session: &mut Session, view: &View) -> Result<(), Limit> {
        let filling = self.filling.clone();
        let Some((tensor, hull)) = self.tensor_of(view) else { return Ok(()) };
        for (part, why) in tensor.untold.overlapping(&hull) {
            let cause = match why {
                Undefined::Unwritten => Cause::Unwritten(tensor.buffer.name.clone()),
                Undefined::Spoilt(why) => why.cause.clone(),
            };
            let marked = Element { bits: 0, mark: session.machine.causes.mark(cause.clone()) };
            for piece in pieces(part.start.max(hull.start)..part.end.min(hull.end)) {
                let contents = match (&filling, &cause) {
                    (Some(filling), Cause::Unwritten(_)) => {
                        filling.bytes(&cause, tensor.address + piece.start as u64, piece.len())
                    }
                    _ => marked.into(),
                };
                session.preset(&bytes_of(&tensor.buffer, piece), &contents)?;
            }
        }
        tensor.untold.remove(hull);
        Ok(())
    }

    pub fn will_read(&mut self, session: &mut Session, view: &View) -> Result<(), Limit> {
        let heap = self.heap;
        if let Some((tensor, hull)) = self.tensor_of(view) {
            let mut undefined = heap.blocks[&tensor.address].undefined_in(hull.clone());
            tensor.has_read_unwritten |=
                undefined.any(|(part, _)| tensor.stores.gaps(&part).next().is_some());
            let read = tensor.read.get_or_insert(hull.clone());
            *read = read.start.min(hull.start)..read.end.max(hull.end);
        }
        self.prepare(session, view)
    }

    /// `is_whole` says that what is there now plays no part.
    pub fn will_write(
        &mut self,
        session: &mut Session,
        view: &View,
        site: Site,
        is_whole: bool,
    ) -> Result<(), Limit> {
        if let Some((tensor, hull)) = self.tensor_of(view) {
            if is_whole && view.last() == (hull.len() as i64, 1) && view.ty.size() == 1 {
                tensor.untold.remove(hull.clone());
            }
            tensor.stores.insert(hull, site);
        }
        self.prepare(session, view)
    }

    /// What the launch has read and written.
    pub fn uses(&self) -> Vec<Use> {
        let of_tensor = |tensor: &Tensor| {
            let ends = tensor.stores.first_range_value().zip(tensor.stores.last_range_value());
            let written = ends.map(|((first, _), (last, _))| first.start..last.end);
            let block = tensor.address;
            [(tensor.read.clone(), false), (written, true)]
                .map(|(bytes, writes)| Some(Use { block, bytes: bytes?, writes }))
        };
        self.tensors.iter().flat_map(of_tensor).flatten().collect()
    }
}
