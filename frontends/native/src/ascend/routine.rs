//! Reads a routine as `tileproof/routine.h` describes it, and dispatches it.

use std::collections::BTreeSet;
use std::sync::Arc;

use smallvec::SmallVec;
use tileproof_device::program::function::Rounding;
use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    Allocation, Assumption, Atomic, ElementType, Flaw, FlawKind, Formula, Function, Halt, Operand,
    Operation, OperationKind, Overlap, Routine, Rows, Scalar, Start, View, ViewAxes,
};
use tileproof_device::session::UnitFlag;

use super::memories::{is_followed, is_on_chip};
use super::words::{PipeName, Words, malformed};
use crate::launch::{OnCore, constant_of};
use crate::wire::Argument;

/// In the order of `RoundMode`.
const ROUNDINGS: [Rounding; 7] = [
    Rounding::Even,
    Rounding::Even,
    Rounding::Down,
    Rounding::Up,
    Rounding::Away,
    Rounding::Zero,
    Rounding::Odd,
];
const MOST_AXES: usize = 8;

/// In the order of `Routine::Step`.
#[derive(Clone, Copy)]
enum Step {
    Map,
    Reduce,
    Scan,
    Sort,
    Gather,
    Count,
    Product,
    Spoil,
    Unknown,
    Temporary,
    Atomic,
    UnitFlag,
    ReadAhead,
}

const STEPS: [Step; 13] = [
    Step::Map,
    Step::Reduce,
    Step::Scan,
    Step::Sort,
    Step::Gather,
    Step::Count,
    Step::Product,
    Step::Spoil,
    Step::Unknown,
    Step::Temporary,
    Step::Atomic,
    Step::UnitFlag,
    Step::ReadAhead,
];

/// Why a routine is not read to its end.
enum Unread {
    /// It is the other kind of core's work, which the vendor's library passes over.
    Foreign,
    Halt(Halt),
}

impl From<Halt> for Unread {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

type Operands = SmallVec<[(Operand, ElementType); 3]>;
type Views = SmallVec<[View; 2]>;

struct Reader<'r, 'w, 'a, 's> {
    on: &'r mut OnCore<'a, 's>,
    words: &'r mut Words<'w>,
    routine: Routine,
    temporaries: Vec<Arc<Allocation>>,
    unit_flag: Option<(View, UnitFlag)>,
}

/// `(name, pipe, whether it is stepwise, whether results may lie anywhere, whether it is the library's)`, and then
/// each step with its operands.
pub fn dispatch(on: &mut OnCore, words: &mut Words) -> Result<(), Halt> {
    let name = words.text()?;
    let Some(pipe) = on.own_pipe(words.pipe()?) else { return Ok(()) };
    let routine = Routine {
        is_stepwise: words.flag()?,
        overlap: if words.flag()? { Overlap::Any } else { Overlap::Trailing },
        is_streaming: true,
        is_auto_synced: on.has_auto_sync(),
        ..Routine::new(name, Vec::new())
    };
    let is_of_library = words.flag()?;
    let mut reader = Reader { on, words, routine, temporaries: Vec::new(), unit_flag: None };
    while !reader.words.is_empty() {
        match reader.step() {
            Ok(()) => {}
            Err(Unread::Foreign) => return Ok(()),
            Err(Unread::Halt(halt)) => return Err(halt),
        }
    }
    let Reader { routine, unit_flag, .. } = reader;
    if is_of_library {
        Assumption::merge(
            &mut on.session.layout.assumptions,
            [Assumption::Library(BTreeSet::from([name]))],
        );
    }
    if routine.operations.is_empty() {
        return Ok(());
    }
    on.bypass_caches(&routine);
    unit_flag.iter().for_each(|(sums, mode)| on.at().take_unit_flag(pipe, sums, *mode));
    on.dispatch(pipe, routine)?;
    unit_flag.iter().for_each(|(sums, mode)| on.at().pass_unit_flag(pipe, sums, *mode));
    Ok(())
}

fn require(holds: bool) -> Result<(), Halt> {
    holds.then_some(()).ok_or_else(malformed)
}

/// The elements of its innermost axis.
fn row_of(view: &View) -> usize {
    view.last().0.max(1) as usize
}

impl Reader<'_, '_, '_, '_> {
    fn step(&mut self) -> Result<(), Unread> {
        let step = self.words.choice(&STEPS)?;
        let text = self.words.text()?;
        let number = self.words.count()?;
        let reads: Operands =
            (0..self.words.count()?).map(|_| self.operand(false)).collect::<Result<_, _>>()?;
        let writes: Views =
            (0..self.words.count()?).map(|_| self.result()).collect::<Result<_, _>>()?;
        let function = || text.parse::<Function>().map_err(|_| malformed());
        match (step, &reads[..]) {
            (Step::Temporary, _) => {
                self.temporaries.push(self.on.temporary(ElementType::BYTE, number).buffer);
            }
            (Step::Atomic, &[(_, ty)]) if function()?.takes(ty) => {
                self.routine.atomic = Some(Atomic { function: Some(function()?), ty });
            }
            (Step::UnitFlag, [(Operand::View(sums), _)]) => {
                let mode =
                    [UnitFlag::Off, UnitFlag::Off, UnitFlag::Keeps, UnitFlag::Passes].get(number);
                self.unit_flag = Some((sums.clone(), *mode.ok_or_else(malformed)?));
            }
            (Step::ReadAhead, _) => self.routine.reads_ahead = true,
            // The device takes a count of zero as no instruction.
            _ if writes.iter().any(View::is_empty) => {}
            (Step::Map, _) => {
                let [to] = <[View; 1]>::try_from(writes.into_vec()).map_err(|_| malformed())?;
                let mut views = reads.iter().filter_map(|(read, _)| read.as_view());
                require(views.all(|from| from.len() == to.len()))?;
                let rounding = *ROUNDINGS.get(number).ok_or_else(malformed)?;
                let operation =
                    self.on.shared.ascend.recipes.operation(text, rounding, &reads, to)?;
                self.add(operation);
            }
            _ => {
                let reads: Vec<_> = reads.into_iter().map(|(read, _)| read).collect();
                let kind = kind_of(step, function(), number, &reads, &writes)?;
                self.add(Operation { kind, reads, writes: writes.into_vec() });
            }
        }
        Ok(())
    }

    /// Fills of one value commute, as long as they are all that their routines do.
    fn add(&mut self, operation: Operation) {
        let constant = match (&operation.kind, &operation.reads[..], &operation.writes[..]) {
            (OperationKind::Copy, [Operand::Scalar(value)], [to]) if to.ty != ElementType::BOOL => {
                let address = (to.buffer.address as i128 + to.first_bit() / 8) as u64;
                Some(constant_of(address, &value.element.bits.to_le_bytes()[..to.ty.size()]))
            }
            _ => None,
        };
        let is_alike = self.routine.operations.is_empty() || self.routine.constant == constant;
        self.routine.constant = constant.filter(|_| is_alike && self.routine.atomic.is_none());
        self.routine.operations.push(operation);
    }

    fn result(&mut self) -> Result<View, Unread> {
        match self.operand(true)? {
            (Operand::View(view), _) => Ok(view),
            (Operand::Scalar(_), _) => Err(malformed().into()),
        }
    }

    /// A number, or `(pointer, temporary, offset, alignment, rank)` and each axis. A pointer to no type is to bits.
    fn operand(&mut self, writes: bool) -> Result<(Operand, ElementType), Unread> {
        let scalar = |bits, ty| Ok((Operand::Scalar(Scalar::known(bits)), ty));
        let (pointer, ty) = match self.words.argument()? {
            Argument::Int(value, ty) => return scalar(ty.wrapped(value), ty),
            Argument::Float(value, ty) => return scalar(ty.nearest(value), ty),
            Argument::Pointer(pointer, ty) => (pointer, ty.unwrap_or(ElementType::BOOL)),
            Argument::Text(_) | Argument::Other => return Err(malformed().into()),
        };
        let temporary = self.words.count()?.checked_sub(1);
        let offset = self.words.int()?;
        let alignment = self.words.int()?;
        let rank = self.words.count()?;
        require(rank <= MOST_AXES)?;
        let axis = |_| Ok((self.words.int()?.max(0), self.words.int()?));
        let axes: ViewAxes = (0..rank).map(axis).collect::<Result<_, Halt>>()?;
        let view = match temporary {
            Some(position) => {
                let buffer = self.temporaries.get(position).ok_or_else(malformed)?.clone();
                View { buffer, ty, base: pointer as i64, offset, axes }
            }
            None if axes.iter().any(|&(size, _)| size == 0) => {
                self.on.temporary(ty, 0).with_axes(axes)
            }
            None => {
                View { offset, ..self.on.elements(pointer, ty, &axes)?.ok_or(Unread::Foreign)? }
            }
        };
        if !is_on_chip(pointer) || view.is_empty() {
            return Ok((Operand::View(view), ty));
        }
        self.routine.is_auto_synced &= is_followed(pointer);
        if (view.buffer.address as i64 + view.base)
            .checked_rem(alignment)
            .is_some_and(|rest| rest != 0)
        {
            self.routine
                .flaw
                .get_or_insert_with(|| Flaw::of(&view, FlawKind::Unaligned(alignment)));
        }
        let view = self.on.follow(view, writes)?;
        let is_whole =
            view.buffer.bytes == Some(self.on.session.layout.target.capacity(view.buffer.memory));
        self.routine.may_overrun |= !writes && !is_whole && !view.is_inside();
        Ok((Operand::View(view), ty))
    }
}

/// That of any step but a map, if its lengths agree.
fn kind_of(
    step: Step,
    function: Result<Function, Halt>,
    number: usize,
    reads: &[Operand],
    writes: &[View],
) -> Result<OperationKind, Halt> {
    let views: SmallVec<[_; 3]> = reads.iter().filter_map(Operand::as_view).collect();
    let formula = |from: &View| {
        let function = function.clone()?;
        require(function.takes(from.ty) && function.arity() == 2)?;
        Ok::<_, Halt>(Formula::on(function, from.ty))
    };
    let are_as_long = |len: usize| writes.iter().all(|to| to.len() == len);
    let (kind, agrees) = match (step, &views[..], writes) {
        (Step::Reduce, [from], [to, ..]) => {
            let run = from.len() / to.len();
            let kind = OperationKind::Reduce { formula: formula(from)?, run, prefers_last: false };
            (
                kind,
                run > 0
                    && run * to.len() == from.len()
                    && are_as_long(to.len())
                    && from.ty == to.ty,
            )
        }
        (Step::Scan, [from], [to]) => {
            (OperationKind::Scan(formula(from)?), are_as_long(from.len()) && from.ty == to.ty)
        }
        (Step::Sort, [from], [to, ..]) => (
            OperationKind::Sort { descends: number != 0 },
            are_as_long(from.len()) && from.ty == to.ty,
        ),
        (Step::Gather, [table, positions], [to]) => {
            let has_rows = table.len() / row_of(table) == positions.len() / row_of(positions);
            let is_typed = positions.ty.format().is_none() && table.ty == to.ty;
            (OperationKind::Gather, has_rows && is_typed && are_as_long(positions.len()))
        }
        (Step::Count, [], [to]) => {
            (OperationKind::Arange { scale: 1 }, reads.len() == to.axes.len() + 1)
        }
        (Step::Product, [a, b, start @ ..], [to]) if number > 0 => {
            let [m, n] = [a, b].map(|factor| factor.len() / number);
            let kind = |start| OperationKind::Mmad {
                factors: Rows { columns: number, pitch: number },
                sums: Rows { columns: n, pitch: n },
                start,
            };
            let agrees = a.ty == b.ty
                && [m, n].map(|rows| rows * number) == [a.len(), b.len()]
                && are_as_long(m * n);
            match start {
                [] => (kind(Start::Zero), agrees),
                [sums] if sums.len() == m * n && sums.ty == to.ty => (kind(Start::Sums), agrees),
                bias => (kind(Start::Bias), agrees && bias[0].len() == n),
            }
        }
        (Step::Spoil, [], _) => (OperationKind::Spoil, true),
        (Step::Unknown, ..) => (OperationKind::Opaque(0), true),
        _ => return Err(malformed()),
    };
    require(agrees).map(|()| kind)
}

impl OnCore<'_, '_> {
    /// `None` if this kind of core lacks it.
    pub(super) fn own_pipe(&self, name: PipeName) -> Option<Pipe> {
        let is_vector_core = self.core.sub_block().is_some();
        let kind = self.session.layout.kind(self.core.index());
        match name {
            PipeName::Server => is_vector_core.then_some(Pipe::Cube),
            PipeName::One(Pipe::Cube) if is_vector_core => None,
            PipeName::One(pipe) => kind.pipe(pipe).map(|_| pipe),
            PipeName::All => None,
        }
    }

    /// A copy to or from GM passes by the scalar units' caches.
    fn bypass_caches(&mut self, routine: &Routine) {
        let reads = routine.read_views().map(|view| (view, false));
        for (view, writes) in reads.chain(routine.results().map(|view| (view, true))) {
            if view.buffer.memory == Memory::Gm {
                self.use_directly(view, writes);
            }
        }
    }
}
