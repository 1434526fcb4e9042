//! What a vendor's builtins can do on one core, at one line.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::Arc;

use tileproof_device::machine::Elements;
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    Allocation, Cause, Core, ElementType, Flaw, FlawKind, Halt, Operand, Operation, OperationKind,
    Origin, Routine, Scalar, Site, View, ViewAxis, overrun,
};
use tileproof_device::session::{Dispatch, Session, Stop};

use super::addresses::{bytes_of, hull};
use super::{Filling, Shared};
use crate::notice::Concern;
use crate::wire::WINDOW;
use crate::{ascend, bang};

/// Of what is loaded with no meaning: the causes that are remembered, and the lines for each.
const MOST_CAUSES: usize = 6;
const MOST_LINES: usize = 2;
const MOST_CONCERNS: usize = 32;
/// A longer operand that leaves its buffer stops its core.
const LONGEST_STRAY: usize = 1 << 22;

/// The value of a call.
pub enum Answer {
    /// These bits.
    Value(u64),
    /// What this element holds when the call has finished.
    From(View),
}

#[derive(Default)]
pub struct CoreState {
    /// A part of the core's stack, with its address, while a call has it.
    stack: Option<(u64, Arc<Allocation>)>,
    /// A hash of what that held.
    stack_hash: u64,
    /// No other core can write what it last loaded.
    pub has_last_loaded_own: bool,
    pub streams: bang::Streams,
    pub ascend: ascend::CoreState,
}

pub struct OnCore<'a, 's> {
    pub session: &'a mut Session,
    pub core: Core,
    pub origin: Origin,
    pub shared: &'a mut Shared<'s>,
    pub state: &'a mut CoreState,
}

impl OnCore<'_, '_> {
    /// The same in every run.
    pub fn hash(value: impl Hash) -> u64 {
        foldhash::quality::FixedState::default().hash_one(value)
    }

    /// The bytes that a view spans, as addresses of its memory.
    pub fn span(view: &View) -> Option<Range<usize>> {
        hull(view).map(|bytes| view.buffer.address + bytes.start..view.buffer.address + bytes.end)
    }

    pub fn at(&mut self) -> Dispatch<'_> {
        self.session.at(self.core, self.origin)
    }

    fn on_stack(&self, pointer: u64) -> Option<(Arc<Allocation>, i64)> {
        let (start, stack) = self.state.stack.as_ref()?;
        let offset = pointer
            .checked_sub(*start)
            .filter(|&offset| offset < stack.bytes.unwrap_or(0) as u64)?;
        Some((stack.clone(), offset as i64))
    }

    /// A local variable counts as being in NRAM.
    pub fn memory_of(&self, pointer: u64) -> Option<Memory> {
        self.on_stack(pointer)
            .map(|_| Memory::Nram)
            .or_else(|| self.shared.addresses.memory_of(pointer))
    }

    /// The first run has none.
    pub fn filling(&self) -> Option<&Filling> {
        self.shared.addresses.filling.as_ref()
    }

    /// Only the first few are kept, and each once.
    pub fn note(&mut self, concern: Concern) {
        let known = &mut self.shared.concerns;
        if known.len() < MOST_CONCERNS && !known.contains(&concern) {
            known.push(concern);
        }
    }

    /// Elements from a pointer on. An extent below zero counts as zero.
    pub fn view(&mut self, pointer: u64, ty: ElementType, axes: &[ViewAxis]) -> Result<View, Halt> {
        let (buffer, base) = match self.on_stack(pointer) {
            Some(found) => found,
            None => self.shared.addresses.find(self.session, self.core, self.origin, pointer)?,
        };
        Ok(View {
            buffer,
            ty,
            base,
            offset: 0,
            axes: axes.iter().map(|&(size, stride)| (size.max(0), stride)).collect(),
        })
    }

    /// A dense array that only the builtin has.
    pub fn temporary(&mut self, ty: ElementType, len: usize) -> View {
        let buffer = self.session.tensor(
            "a temporary buffer".into(),
            Memory::Nram,
            len.saturating_mul(ty.size()),
        );
        View::dense(buffer, ty, &[len as i64])
    }

    /// The same, with these contents.
    pub fn holding(
        &mut self,
        ty: ElementType,
        len: usize,
        elements: &Elements,
    ) -> Result<View, Halt> {
        let view = self.temporary(ty, len);
        self.session.preset(&view, elements)?;
        Ok(view)
    }

    /// The routine of a scalar store. `to` has its bytes.
    pub fn storing(&mut self, mut to: View, address: u64, bytes: &[u8]) -> Result<Routine, Halt> {
        let from = if let len @ (1 | 2 | 4 | 8) = bytes.len() {
            let mut word = [0; 8];
            word[..len].copy_from_slice(bytes);
            let ty = ElementType::Int { width: 8 * len as u32, is_unsigned: true };
            to = View { ty, ..to.with_axes([]) };
            Operand::Scalar(Scalar::known(u64::from_le_bytes(word)))
        } else {
            let elements = Elements::known(ElementType::BYTE, bytes.to_vec());
            Operand::View(self.holding(ElementType::BYTE, bytes.len(), &elements)?)
        };
        let routine = Routine::new("store", vec![Operation::copy(to, from)]);
        Ok(Routine { constant: Some(constant_of(address, bytes)), ..routine })
    }

    /// A routine with an empty operand does nothing, and is a finding.
    pub fn dispatch(&mut self, pipe: Pipe, mut routine: Routine) -> Result<(), Halt> {
        let views = || routine.results().chain(routine.read_views());
        if let Some(empty) =
            views().filter(|view| view.is_empty()).min_by_key(|view| view.buffer.index.is_none())
        {
            let flaw = Flaw::of(&empty.with_axes([]), FlawKind::Empty);
            return self.at().call(
                pipe,
                Routine { flaw: Some(flaw), ..Routine::new(routine.name, Vec::new()) },
            );
        }
        views().try_for_each(check_stray)?;
        let addresses = &mut self.shared.addresses;
        for view in
            routine.read_views().chain(routine.results().filter(|_| routine.atomic.is_some()))
        {
            addresses.will_read(self.session, view)?;
        }
        for view in routine.results() {
            addresses.will_write(self.session, view, self.origin.site, routine.atomic.is_none())?;
        }
        if self.state.stack.is_some() {
            depend_on(&mut routine, self.state.stack_hash);
        }
        self.at().call(pipe, routine)
    }

    /// The bytes of a view's elements, for the scalar code. It is recorded as a read of `pipe`.
    pub fn read(&mut self, pipe: Pipe, name: &'static str, view: &View) -> Result<Vec<u8>, Stop> {
        self.read_as(pipe, Routine::new(name, Vec::new()), view)
    }

    /// The same, by a routine that has all but that read.
    pub fn read_as(&mut self, pipe: Pipe, routine: Routine, view: &View) -> Result<Vec<u8>, Stop> {
        self.catch_up()?;
        if view.is_empty() {
            let nothing = Operation::copy(view.clone(), Operand::View(view.clone()));
            self.dispatch(pipe, Routine::new(routine.name, vec![nothing]))?;
            return Ok(Vec::new());
        }
        check_stray(view)?;
        self.shared.addresses.will_read(self.session, view)?;
        let elements = self.at().read(pipe, routine, view.clone())?;
        Ok(self.filled(view, &elements, true))
    }

    /// The same for what is in no layout, so needs no instruction.
    pub fn contents(&mut self, view: &View) -> Result<Vec<u8>, Stop> {
        let elements = self.peek(view)?;
        Ok(self.filled(view, &elements, true))
    }

    /// What a view holds once all that the core has dispatched has finished.
    pub fn peek(&mut self, view: &View) -> Result<Elements, Stop> {
        self.catch_up()?;
        check_stray(view)?;
        self.shared.addresses.prepare(self.session, view)?;
        Ok(self.session.peek(view)?)
    }

    pub fn catch_up(&self) -> Result<(), Stop> {
        if self.session.must_yield(self.core) { Err(Stop::Blocked) } else { Ok(()) }
    }

    /// With the filling in each byte that has no meaning. `is_used` says that the scalar code gets them all.
    fn filled(&mut self, view: &View, elements: &Elements, is_used: bool) -> Vec<u8> {
        let mut bytes = elements.dense(view.ty, view.len()).into_owned();
        for (run, mark) in elements.runs_not_known(bytes.len()) {
            let cause = self.session.machine.causes.of(mark);
            // What comes of unwritten bytes is computed from their filling, so it has its bits already.
            if !matches!(cause, Cause::Unwritten(_)) {
                let filling = self.shared.addresses.filling.as_ref();
                let filling = filling.filter(|_| *cause != Cause::ReadOutside);
                let byte = filling.map_or(0, |filling| filling.byte(cause));
                // An element of a mask has a byte of its own.
                bytes[run].fill(byte & view.ty.ones() as u8);
            }
            // A read outside its buffer is a finding in any case.
            self.shared.doubts.uses_reads_outside |= is_used && *cause == Cause::ReadOutside;
            if is_used && *cause != Cause::ReadOutside {
                note_filled(&mut self.shared.filled, cause, self.origin.site);
            }
        }
        bytes
    }

    /// The whole windows around a load.
    pub fn windows(&mut self, address: u64, len: usize) -> Result<Vec<u8>, Stop> {
        let start = address - address % WINDOW;
        let len = ((address - start) as usize + len).next_multiple_of(WINDOW as usize);
        let mut windows = vec![0; len];
        let Some(mut around) = self.surroundings(address, len)? else { return Ok(windows) };
        around.base -= (address - start) as i64;
        if let Some(inside) = hull(&around) {
            let view = bytes_of(&around.buffer, inside.clone());
            let elements = self.peek(&view)?;
            let first = (inside.start as i64 - around.base) as usize;
            windows[first..][..inside.len()].copy_from_slice(&self.filled(&view, &elements, false));
        }
        Ok(windows)
    }

    pub fn borrow_stack(&mut self, address: u64, bytes: &[u8]) -> Result<(), Halt> {
        let buffer = self.session.tensor("a local variable".into(), Memory::Nram, bytes.len());
        self.session.preset(
            &bytes_of(&buffer, 0..bytes.len()),
            &Elements::known(ElementType::BYTE, bytes.to_vec()),
        )?;
        self.state.stack = Some((address, buffer));
        self.state.stack_hash = Self::hash(bytes);
        Ok(())
    }

    pub fn return_stack(&mut self) -> Result<Vec<u8>, Stop> {
        let Some((_, stack)) = self.state.stack.clone() else { return Ok(Vec::new()) };
        let bytes = self.contents(&bytes_of(&stack, 0..stack.bytes.unwrap_or(0)))?;
        self.state.stack = None;
        Ok(bytes)
    }

    /// Makes a routine's results count as its core's own, when they are compared with another core's.
    pub fn make_distinct(&self, routine: &mut Routine) {
        depend_on(routine, self.core.index() as u64);
    }
}

/// Stands for these bytes, repeated from an address on. Two stores with one constant agree wherever they overlap.
pub fn constant_of(address: u64, bytes: &[u8]) -> u64 {
    let period = if bytes.iter().all(|&byte| byte == bytes[0]) { 1 } else { bytes.len() };
    OnCore::hash((address % period as u64, bytes.get(..period)))
}

/// The checker compares two stores by what they read from buffers of the layout. This stands for the rest.
fn depend_on(routine: &mut Routine, hash: u64) {
    routine.operations.push(Operation {
        kind: OperationKind::Opaque(hash),
        reads: Vec::new(),
        writes: Vec::new(),
    });
}

fn note_filled(filled: &mut Vec<(Cause, Vec<Site>)>, cause: &Cause, site: Site) {
    let has_room = filled.len() < MOST_CAUSES;
    match filled.iter_mut().find(|(known, _)| known == cause) {
        Some((_, sites)) if sites.len() < MOST_LINES && !sites.contains(&site) => sites.push(site),
        None if has_room => filled.push((cause.clone(), vec![site])),
        _ => {}
    }
}

fn check_stray(view: &View) -> Result<(), Halt> {
    if view.len() <= LONGEST_STRAY || view.is_inside() {
        return Ok(());
    }
    let Flaw { name, size, reach, .. } = Flaw::of(view, FlawKind::WriteOutside);
    Err(Halt::Stray(overrun(&name, &reach, size.unwrap_or(0))))
}
