//! What the vendor's device library does for an op, besides computing its results.
//!
//! The compiler turns each op into a call of a routine, and takes that to run on one pipe and touch only
//! its operands. The routines pick a path at run time, from types, strides and alignment. Some paths wait
//! for their pipe, some work on the scalar unit, and some write past the last element. The facts are from
//! `bishengir/lib/Template` of AscendNPU-IR 1.2.0. A path that goes wrong in a way that depends on the
//! hardware is not modelled.
//!
//! None of this applies before memory is planned, since addresses and strides are not yet final.

mod elementwise;
mod moves;
mod rearrange;
mod reduce;

use std::borrow::Cow;

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Call, Flaw, FlawKind};

use super::{Flow, Scalar, Step, Val, Work};
use crate::eval::causes::Cause;
use crate::eval::number::{Elem, Lane};
use crate::eval::record::Act;
use crate::eval::view::View;

/// The event that the library takes for its own waits.
const EVENT: i64 = 7;
/// The bits of a block, which is the unit of alignment in UB.
const BLOCK_BITS: i64 = 256;
/// The blocks that a vector instruction takes in one repeat.
const REPEAT_BLOCKS: i64 = 8;

/// Who waits for all earlier work of the routine's pipe.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Wait {
    #[default]
    Nobody,
    /// Later work of that pipe, at a barrier.
    Pipe,
    /// The scalar unit, and so everything that is dispatched later.
    Scalar,
}

#[derive(Clone, Copy)]
pub enum Filler {
    /// The op's own `pad_value`.
    Asked(Scalar),
    Zero,
    Garbage,
}

/// Elements that a routine writes beside its results.
#[derive(Clone)]
pub struct Padding {
    pub view: View,
    pub filler: Filler,
}

/// One path through a routine. The default touches only its operands, and waits for nothing.
#[derive(Clone, Default)]
pub struct Routine {
    /// What it writes before its opening wait, and on which pipe.
    early: Option<(Pipe, View)>,
    /// Before it reads its sources.
    opening: Wait,
    /// After it has begun, and before its last write.
    middle: Wait,
    /// After its last write.
    closing: Wait,
    pub padding: Vec<Padding>,
    pub flaw: Option<Flaw>,
}

/// The error says when the routine takes a path that is not modelled.
type Path = Result<Routine, &'static str>;

impl Routine {
    fn waiting(opening: Wait, middle: Wait, closing: Wait) -> Self {
        Self { opening, middle, closing, ..Self::default() }
    }

    /// A loop on the scalar unit, between two events.
    fn scalar_loop() -> Self {
        Self::waiting(Wait::Scalar, Wait::Nobody, Wait::Scalar)
    }

    fn opening(wait: Wait) -> Self {
        Self { opening: wait, ..Self::default() }
    }

    fn middle(wait: Wait) -> Self {
        Self { middle: wait, ..Self::default() }
    }

    fn closing(wait: Wait) -> Self {
        Self { closing: wait, ..Self::default() }
    }

    /// It prepares its temporary buffer, and then waits. With no such buffer it would use UB from byte 0.
    fn preparing(scratch: Option<&View>, wait: Wait) -> Path {
        let scratch = scratch.ok_or("with no temporary buffer, which its routine needs,")?;
        Ok(Self { early: Some((Pipe::Vector, scratch.clone())), ..Self::opening(wait) })
    }

    fn misaligned(view: &View, consequence: &str) -> Self {
        let bytes =
            (view.reach().start / 8).max(0) as usize..(view.reach().end / 8).max(0) as usize;
        let name = &view.buffer.name;
        let cause = format!(
            "its view of `{name}` is not aligned to 32 bytes, so the library {consequence}"
        );
        let flaw =
            Flaw { kind: FlawKind::Misaligned, cause, buffer: view.buffer.id as usize, bytes };
        Self { flaw: Some(flaw), ..Self::default() }
    }

    fn padded(mut self, view: View, filler: Filler) -> Self {
        self.padding.extend((view.len() > 0).then_some(Padding { view, filler }));
        self
    }

    /// It writes garbage after each row of a view, until the row has `length` elements.
    fn with_rows_of(self, view: &View, length: i64) -> Self {
        self.padded(after_rows(view, length - view.last().0), Filler::Garbage)
    }

    /// The same, up to a multiple of `unit`.
    fn with_rows_rounded(self, view: &View, unit: i64) -> Self {
        self.with_rows_of(view, round_up(view.last().0, unit))
    }
}

pub fn round_up(count: i64, unit: i64) -> i64 {
    count.saturating_add(unit - 1) / unit * unit
}

/// The `count` elements that follow each row.
fn after_rows(view: &View, count: i64) -> View {
    let view = if view.axes.is_empty() { view.with_axes(vec![(1, 1)]) } else { view.clone() };
    let (last, size) = (view.axes.len() - 1, view.last().0);
    view.narrowed(last, size, count.max(0), 1)
}

impl View {
    /// Its elements in one block.
    fn per_block(&self) -> i64 {
        BLOCK_BITS / i64::from(self.elem.width())
    }

    fn per_repeat(&self) -> i64 {
        REPEAT_BLOCKS * self.per_block()
    }

    /// How many elements its first lies past the start of a block.
    fn misalignment(&self) -> i64 {
        let start = 8 * (self.buffer.address as i128 + i128::from(self.base));
        let bit = start + i128::from(self.offset) * i128::from(self.elem.width());
        bit.rem_euclid(BLOCK_BITS.into()) as i64 / i64::from(self.elem.width())
    }

    fn starts_aligned(&self) -> bool {
        self.misalignment() == 0
    }

    /// The elements before its first boundary between blocks.
    fn head(&self) -> i64 {
        (self.per_block() - self.misalignment()) % self.per_block()
    }

    fn is_whole_blocks(&self, elements: i64) -> bool {
        elements % self.per_block() == 0
    }

    /// All axes but the last.
    fn outer(&self) -> &[(i64, i64)] {
        &self.axes[..self.axes.len().saturating_sub(1)]
    }

    /// Its second axis from the last.
    fn rows(&self) -> (i64, i64) {
        self.outer().last().copied().unwrap_or((1, 0))
    }

    /// Each row is contiguous, and starts a block.
    fn has_aligned_rows(&self) -> bool {
        let is_kept = |&(size, stride): &(i64, i64)| size == 1 || self.is_whole_blocks(stride);
        self.starts_aligned()
            && (self.len() == 1 || self.last().1 == 1 && self.outer().iter().all(is_kept))
    }
}

impl Step<'_, '_> {
    pub(super) fn follows_library(&self) -> bool {
        self.world.launch.kernel.is_planned() && !self.world.ignores_library
    }

    fn views(&self, group: &str) -> Flow<Vec<View>> {
        Ok(self.all(self.op.group(group))?.iter().filter_map(Val::as_view).cloned().collect())
    }

    /// The path that this op takes, for its work.
    pub(super) fn routine(&mut self, work: &Work, scratch: Option<&View>) -> Flow<Routine> {
        let name = self.op.name().strip_prefix("hivm.hir.").filter(|_| self.follows_library());
        let Some(name) = name else { return Ok(Routine::default()) };
        let (sources, results) = (self.views("src")?, self.views("dst")?);
        let Some(to) = results.first() else { return Ok(Routine::default()) };
        let path = match (name, sources.first()) {
            ("load" | "store" | "copy", Some(from)) => self.moving(from, to, work)?,
            ("nz2nd", _) => Err("at the final stage"),
            _ if to.buffer.memory != Memory::Ub => Ok(Routine::default()),
            ("vreduce", Some(from)) => reduce::reduction(self.op, from, &results, scratch),
            ("vcumsum" | "vcumprod", Some(from)) => reduce::scan(self.op, from, to),
            ("vsort", Some(from)) => rearrange::sort(from, &results),
            ("vgather", Some(from)) => {
                rearrange::gather(from, &self.view(self.op.operand("indices"))?, to)
            }
            ("vflip", Some(from)) => rearrange::flip(self.op, from, to),
            ("vtranspose", Some(from)) => rearrange::transpose(self.op, from, to),
            ("vinterleave", _) => Ok(rearrange::interleave(&sources, to)),
            ("vdeinterleave", Some(from)) => rearrange::deinterleave(self.op, from, to),
            ("varange", _) => {
                let known = |step: &Val| {
                    Some(step.as_scalar().filter(|step| step.lane.is_known())?.lane.bits as i64)
                };
                let steps: Vec<_> = self.all(self.op.group("strides"))?.iter().map(known).collect();
                Ok(rearrange::arange(to, &steps))
            }
            // The compiler turns these into copies before the final stage.
            ("vconcat" | "vpad", _) => Ok(Routine::default()),
            _ => elementwise::path(self.op, name, &sources, to, scratch),
        };
        path.map_err(|how| self.unsupported(how))
    }

    /// Where a routine reads or writes an operand in another form than its type says.
    pub(super) fn adapt_operands(&mut self, sources: &mut [Val], to: &mut View) {
        if !self.follows_library() {
            return;
        }
        let is_bytes = |view: &View| view.elem.width() == 8;
        match (self.op.name(), sources) {
            ("hivm.hir.vcmp", _) if is_bytes(to) => *to = to.as_packed_bits(),
            ("hivm.hir.vsel", [Val::View(mask), ..]) if is_bytes(mask) && to.elem.width() != 64 => {
                *mask = mask.as_packed_bits();
            }
            ("hivm.hir.vbrc", [Val::Scalar(Scalar { lane, .. })])
                if to.buffer.memory == Memory::L1
                    && to.elem.width() != 16
                    && *lane != Lane::known(0) =>
            {
                lane.mark = lane.mark.max(self.world.causes.mark(Cause::L1Fill));
                to.buffer.holds_undefined.set(true);
            }
            _ => {}
        }
    }

    /// Emits a call with the waits of its routine around it.
    pub(super) fn dispatch(&mut self, pipe: Pipe, call: Call, routine: &Routine) -> Flow {
        if let Some((early_pipe, view)) =
            routine.early.as_ref().filter(|(_, view)| view.is_inside())
        {
            let writes = self.regions_of(&[Cow::Borrowed(view)])?;
            let (reads, padding) = Default::default();
            self.emit_call(*early_pipe, Call { reads, writes, padding, flaw: None, ..call });
            if *early_pipe != pipe {
                self.library_event(*early_pipe, pipe)?;
            }
        }
        self.wait(routine.opening, pipe)?;
        // Set before the call and awaited after it, a flag orders earlier work before later, and not the call.
        let waiter = match routine.middle {
            Wait::Nobody => None,
            Wait::Pipe => Some(pipe),
            Wait::Scalar => Some(Pipe::Scalar),
        };
        waiter.into_iter().for_each(|waiter| self.signal_within_op(true, pipe, waiter));
        self.emit_call(pipe, call);
        waiter.into_iter().for_each(|waiter| self.signal_within_op(false, pipe, waiter));
        self.wait(routine.closing, pipe)
    }

    fn wait(&mut self, wait: Wait, pipe: Pipe) -> Flow {
        match wait {
            Wait::Nobody => {}
            Wait::Pipe => self.emit(pipe, Act::Drain),
            Wait::Scalar => self.library_event(pipe, Pipe::Scalar)?,
        }
        Ok(())
    }

    fn library_event(&mut self, from: Pipe, to: Pipe) -> Flow {
        self.signal(true, from, to, EVENT)?;
        self.signal(false, from, to, EVENT)
    }
}

fn is_bits(view: &View) -> bool {
    view.elem == Elem::BOOL
}
