//! What the vendor's device library does for an op, besides computing its results.
//!
//! The compiler turns each op into a call of a routine, and takes that to run on one pipe and touch only
//! its operands. The routines pick a path at run time, from types, strides and alignment. Some paths wait
//! for their pipe, some work on the scalar unit, and some write past the last element. The facts are from
//! `bishengir/lib/Template` of AscendNPU-IR 1.2.0. A path that goes wrong in a way that depends on the
//! hardware is not modelled.
//!
//! None of this applies before memory is planned, since addresses and strides are not yet final.

mod blocks;
mod elementwise;
mod moves;
mod rearrange;
mod reduce;

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    Cause, Element, ElementType, Filler, Flaw, FlawKind, Operand, Operation, OperationKind,
    Padding, Routine, Scalar, View,
};

use self::blocks::Blocks;
use super::{Flow, Step};

/// The event that the library takes for its own waits.
const EVENT: i64 = 7;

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

/// One path through a routine. The default touches only its operands, and waits for nothing.
#[derive(Clone, Default)]
pub struct Path {
    /// What it writes before its opening wait, and on which pipe.
    early: Option<(Pipe, View)>,
    /// Before it reads its sources.
    opening: Wait,
    /// After it has begun, and before its last write.
    middle: Wait,
    /// After its last write.
    closing: Wait,
    padding: Vec<Padding>,
    flaw: Option<Flaw>,
    is_scalar_loop: bool,
}

/// The error says when the routine takes a path that is not modelled.
type Choice = Result<Path, &'static str>;

impl Path {
    fn waiting(opening: Wait, middle: Wait, closing: Wait) -> Self {
        Self { opening, middle, closing, ..Self::default() }
    }

    /// A loop on the scalar unit, between two events.
    fn scalar_loop() -> Self {
        Self { is_scalar_loop: true, ..Self::waiting(Wait::Scalar, Wait::Nobody, Wait::Scalar) }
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
    fn preparing(scratch: Option<&View>, wait: Wait) -> Choice {
        let scratch = scratch.ok_or("with no temporary buffer, which its routine needs,")?;
        Ok(Self { early: Some((Pipe::Vector, scratch.clone())), ..Self::opening(wait) })
    }

    /// `consequence` says what the library then does.
    fn misaligned(view: &View, consequence: &'static str) -> Self {
        Self { flaw: Some(Flaw::of(view, FlawKind::Misaligned(consequence))), ..Self::default() }
    }

    fn padded(mut self, view: View, filler: Filler) -> Self {
        self.padding.extend((!view.is_empty()).then_some(Padding { view, filler }));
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
    let last = view.axes.len() - 1;
    let size = view.last().0;
    view.narrowed(last, size, count.max(0), 1)
}

impl Step<'_, '_> {
    fn views(&self, group: &str) -> Flow<Vec<View>> {
        Ok(self.all(self.op.group(group))?.iter().filter_map(Operand::as_view).cloned().collect())
    }

    /// The path that this op takes, for its routine.
    pub(super) fn path(&mut self, routine: &Routine) -> Flow<Path> {
        let scratch = routine.scratch.as_ref();
        let name = self.op.name().strip_prefix("hivm.hir.").filter(|_| self.shared.follows_library);
        let Some(name) = name else { return Ok(Path::default()) };
        let sources = self.views("src")?;
        let results = self.views("dst")?;
        let Some(to) = results.first() else { return Ok(Path::default()) };
        let path = match (name, sources.first()) {
            ("load" | "store" | "copy", Some(from)) => {
                self.moving(from, to, routine.atomic.is_some())?
            }
            ("nz2nd", _) => Err("at the final stage"),
            _ if to.buffer.memory != Memory::Ub => Ok(Path::default()),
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
                let known = |step: &Operand| {
                    Some(
                        step.as_scalar().filter(|step| step.element.is_known())?.element.bits
                            as i64,
                    )
                };
                let steps: Vec<_> = self.all(self.op.group("strides"))?.iter().map(known).collect();
                Ok(rearrange::arange(to, &steps))
            }
            // The compiler turns these into copies before the final stage.
            ("vconcat" | "vpad", _) => Ok(Path::default()),
            _ => elementwise::path(self.op, name, &sources, to, scratch),
        };
        path.map_err(|how| self.unsupported(how))
    }

    /// Where a routine reads or writes an operand in another form than its type says.
    pub(super) fn adapt_operands(&mut self, sources: &mut [Operand], to: &mut View) {
        if !self.shared.follows_library {
            return;
        }
        let is_bytes = |view: &View| view.ty.width() == 8;
        match (self.op.name(), sources) {
            ("hivm.hir.vcmp", _) if is_bytes(to) => *to = to.as_packed_bits(),
            ("hivm.hir.vsel", [Operand::View(mask), ..])
                if is_bytes(mask) && to.ty.width() != 64 =>
            {
                *mask = mask.as_packed_bits();
            }
            ("hivm.hir.vbrc", [Operand::Scalar(Scalar { element, .. })])
                if to.buffer.memory == Memory::L1
                    && to.ty.width() != 16
                    && *element != Element::known(0) =>
            {
                element.mark = element.mark.max(self.session.machine.causes.mark(Cause::L1Fill));
            }
            _ => {}
        }
    }

    /// Dispatches a routine with the waits of its path around it.
    pub(super) fn follow(&mut self, path: Path, pipe: Pipe, routine: Routine) -> Flow {
        if let Some((early_pipe, view)) = path.early.filter(|(_, view)| view.is_inside()) {
            let spoil = Operation::new(OperationKind::Spoil, [], view);
            self.dispatch().call(early_pipe, Routine::new(routine.name, vec![spoil]))?;
            if early_pipe != pipe {
                self.library_event([early_pipe, pipe])?;
            }
        }
        self.wait(path.opening, pipe)?;
        // Set before the call and awaited after it, a flag orders earlier work before later, and not the call.
        let waiter = match path.middle {
            Wait::Nobody => None,
            Wait::Pipe => Some(pipe),
            Wait::Scalar => Some(Pipe::Scalar),
        };
        waiter.into_iter().for_each(|waiter| self.dispatch().begin_order([pipe, waiter]));
        let Path { padding, flaw, is_scalar_loop, .. } = path;
        self.dispatch().call(pipe, Routine { padding, flaw, is_scalar_loop, ..routine })?;
        waiter.into_iter().for_each(|waiter| self.dispatch().end_order([pipe, waiter]));
        self.wait(path.closing, pipe)
    }

    fn wait(&mut self, wait: Wait, pipe: Pipe) -> Flow {
        match wait {
            Wait::Nobody => {}
            Wait::Pipe => self.dispatch().pipe_barrier(pipe),
            Wait::Scalar => self.library_event([pipe, Pipe::Scalar])?,
        }
        Ok(())
    }

    fn library_event(&mut self, pipes: [Pipe; 2]) -> Flow {
        self.set_event(pipes, EVENT)?;
        self.wait_event(pipes, EVENT)
    }
}

fn is_bits(view: &View) -> bool {
    view.ty == ElementType::BOOL
}
