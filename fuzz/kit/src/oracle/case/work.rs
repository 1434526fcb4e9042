//! Random instructions that move data. Most read what an earlier one wrote.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Core, Function, Op, Region, Register, Value};
use tileproof_tensor::DType;

use super::draft::{Draft, Statement};
use super::setting::Name;
use super::views::{is_legal, moved, regions_mut, view};
use crate::oracle::dice::Dice;

/// Some of these round to the same value, in some types.
pub(super) const CONSTANTS: [f64; 8] = [0.0, 0.0, 1.0, 1.0, 1.0001, 1.000_000_001, -0.0, 2.0];
pub(super) const FOLDS: [Function; 4] =
    [Function::Add, Function::Add, Function::Max, Function::Mul];

/// Most draws are illegal on some core or other, so each instruction gets this many.
const ATTEMPTS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Copy,
    Atomic,
    Fill,
    Vector,
    Reduce,
    Load,
    Store,
}

/// What one program does more often than chance would, so that its instructions meet.
pub(super) struct Taste {
    kind: Kind,
    destination: Name,
    len: usize,
}

const LENS: [usize; 8] = [1, 2, 3, 4, 4, 6, 8, 12];

impl Taste {
    pub fn choose(dice: &mut Dice) -> Self {
        use Name::{InOut, LocalA, Shared, Workspace};
        let destination = dice.pick(&[InOut, InOut, InOut, LocalA, LocalA, Workspace, Shared]);
        Self { kind: any_kind(dice), destination, len: dice.pick(&LENS) }
    }

    pub fn local(dice: &mut Dice) -> Self {
        Self { destination: Name::LocalA, ..Self::choose(dice) }
    }
}

fn any_kind(dice: &mut Dice) -> Kind {
    use Kind::{Atomic, Copy, Fill, Load, Reduce, Store, Vector};
    dice.pick(&[
        Copy, Copy, Copy, Copy, Copy, Atomic, Fill, Fill, Vector, Vector, Reduce, Load, Store,
    ])
}

/// Draws instructions for one core.
pub(super) struct Author<'a, 'b> {
    pub dice: &'a mut Dice<'b>,
    pub draft: &'a Draft,
    pub taste: &'a Taste,
    pub core: Core,
}

impl Author<'_, '_> {
    /// A legal instruction that `accepts` allows.
    pub fn instruction(&mut self, accepts: impl Fn(&Op) -> bool) -> Option<(Pipe, Op)> {
        self.attempt(|author| author.draw().filter(|(_, op)| accepts(op)))
    }

    /// A legal copy to `to`.
    pub fn copy_to(&mut self, to: Region) -> Option<(Pipe, Op)> {
        self.attempt(|author| {
            let from = author.source(to.dtype(), Some(to.len()), false)?;
            author.copy(to, from, None)
        })
    }

    /// The instruction that another core made, on this core's own buffers. Operands that the two
    /// share may lie a little further on.
    pub fn imitate(&mut self, model: Core, pipe: Pipe, op: &Op) -> Option<Op> {
        let mut op = op.clone();
        for region in regions_mut(&mut op) {
            let whole = self.draft.buffer(self.core, self.draft.name_of(model, region)?)?;
            let shift = self.dice.pick(&[0, 0, 0, 0, 0, 0, 1, region.len() as isize]);
            let is_shared = whole.buffer() == region.buffer();
            *region = moved(*region, whole, if is_shared { shift } else { 0 })?;
        }
        if let Op::Compute { arguments: [.., Value::Constant(value), _], .. } = &mut op {
            *value += self.dice.pick(&[0.0, 0.0, 0.0, 1.0]);
        }
        is_legal(&self.draft.layout, self.core, pipe, &op).then_some(op)
    }

    fn attempt(&mut self, draw: impl Fn(&mut Self) -> Option<(Pipe, Op)>) -> Option<(Pipe, Op)> {
        let layout = &self.draft.layout;
        let core = self.core;
        (0..ATTEMPTS)
            .find_map(|_| draw(self).filter(|(pipe, op)| is_legal(layout, core, *pipe, op)))
    }

    fn draw(&mut self) -> Option<(Pipe, Op)> {
        let kind = if self.dice.one_in(3) { self.taste.kind } else { any_kind(self.dice) };
        let dtype = self.dtype();
        let register = Register::new(self.dice.below(2) as u16, self.draft.setting.dtype);
        let constant = Value::Constant(self.dice.pick(&CONSTANTS));
        let compute = |pipe, function, to: Value, a, b| {
            Some((pipe, Op::Compute { function, to, arguments: [a, b, Value::Constant(0.0)] }))
        };
        let convert = |pipe, to, a| compute(pipe, Function::Convert, to, a, Value::Constant(0.0));
        match kind {
            Kind::Copy | Kind::Atomic => {
                let from = self.source(dtype, None, false)?;
                let to = self.destination(dtype, from.len(), false)?;
                let atomic = (kind == Kind::Atomic).then(|| self.dice.pick(&FOLDS));
                self.copy(to, from, atomic)
            }
            Kind::Fill => {
                let len = self.len();
                convert(Pipe::Vector, self.destination(dtype, len, true)?.into(), constant)
            }
            Kind::Vector => {
                let a = self.source(dtype, None, true)?;
                let to_dtype = self.dtype();
                let is_in_place = self.dice.one_in(4);
                let to = if is_in_place { a } else { self.destination(to_dtype, a.len(), true)? };
                let b = match self.dice.below(4) {
                    _ if to.dtype() != dtype => return convert(Pipe::Vector, to.into(), a.into()),
                    0 => register.into(),
                    1 => constant,
                    _ => self.source(dtype, Some(a.len()), true)?.into(),
                };
                compute(Pipe::Vector, self.dice.pick(&FOLDS), to.into(), a.into(), b)
            }
            Kind::Reduce => {
                let from = self.source(dtype, None, true)?;
                let len = self.dice.pick(&[1, 2, 3]);
                let to = self.destination(dtype, len, true)?;
                let function = self.dice.pick(&FOLDS);
                Some((Pipe::Vector, Op::Reduce { function, to, from }))
            }
            Kind::Load => {
                let from = self.source(dtype, None, false)?.strided(0, &[]).into();
                match self.dice.one_in(4) {
                    true => {
                        compute(Pipe::Scalar, Function::Add, register.into(), from, register.into())
                    }
                    false => convert(Pipe::Scalar, register.into(), from),
                }
            }
            Kind::Store => {
                let value = self.dice.pick(&[register.into(), constant]);
                convert(Pipe::Scalar, self.destination(dtype, 1, false)?.into(), value)
            }
        }
    }

    fn copy(&self, to: Region, from: Region, atomic: Option<Function>) -> Option<(Pipe, Op)> {
        let pipe = self.draft.layout.kind(self.core.index()).route(from.memory(), to.memory())?;
        Some((pipe, Op::Copy { to, from, atomic }))
    }

    /// Sometimes not the buffers' own, so that elements are written in part.
    fn dtype(&mut self) -> DType {
        let other = self.dice.pick(&[DType::I8, DType::F16, DType::I32, DType::F32]);
        if self.dice.one_in(8) { other } else { self.draft.setting.dtype }
    }

    fn len(&mut self) -> usize {
        if self.dice.one_in(2) { self.taste.len } else { self.dice.pick(&LENS) }
    }

    fn source(&mut self, dtype: DType, len: Option<usize>, is_vector: bool) -> Option<Region> {
        let choice = self.dice.below(8);
        let wanted = len.unwrap_or_else(|| self.len());
        let written = self.written(is_vector).filter(|_| choice < 5);
        match written {
            Some(region)
                if region.dtype() == dtype && len.is_none_or(|len| len == region.len()) =>
            {
                Some(region)
            }
            // A part of it or, if it has gaps, a view that may take in some of them.
            Some(region) => {
                let size = region.dtype().size();
                let span = region.strided(0, &[((region.end() - region.offset()) / size, 1)]);
                self.view(span, dtype, wanted, is_vector)
            }
            None if choice < 7 => {
                let name = self.dice.pick(&[Name::Input, Name::Input, Name::InOut]);
                self.view(self.draft.buffer(self.core, name)?, dtype, wanted, is_vector)
            }
            None => {
                let whole = self.any_buffer(is_vector)?;
                self.view(whole, dtype, wanted, is_vector)
            }
        }
    }

    fn destination(&mut self, dtype: DType, len: usize, is_vector: bool) -> Option<Region> {
        let draft = self.draft;
        let core = self.core;
        let alias = draft.buffer(core, self.dice.pick(&[Name::LocalAlias, Name::DeviceAlias]));
        let whole = match (alias, draft.buffer(core, self.taste.destination)) {
            (Some(alias), _) if self.dice.one_in(2) => alias,
            (_, Some(favourite)) if self.dice.one_in(2) => favourite,
            _ => self.any_buffer(is_vector)?,
        };
        // Beside an earlier destination and at the same pitch, it interleaves with it or just meets it.
        match self.written(is_vector) {
            Some(like) if (like.dtype(), like.len()) == (dtype, len) && self.dice.one_in(2) => {
                let whole = self.draft.buffer(self.core, self.draft.name_of(self.core, &like)?)?;
                moved(like, whole, self.dice.pick(&[0, 1, -1, 2, -2, 3, 4, -4, len as isize]))
            }
            _ => self.view(whole, dtype, len, is_vector),
        }
    }

    fn view(&mut self, of: Region, dtype: DType, len: usize, is_vector: bool) -> Option<Region> {
        view(self.dice, of.reinterpret(dtype), len, is_vector && self.draft.setting.is_mlu)
    }

    fn any_buffer(&mut self, is_vector: bool) -> Option<Region> {
        let buffers = self.draft.buffers(self.core).map(|(_, whole)| whole);
        self.dice.pick_from(buffers.filter(|whole| !is_vector || whole.memory() == Memory::Nram))
    }

    /// The destination of an earlier instruction of any core, if this one can reach it.
    fn written(&mut self, is_vector: bool) -> Option<Region> {
        let written = self.draft.lines.iter().filter_map(|line| match &line.statement {
            Statement::One(_, op) => op.destination().copied(),
            Statement::BlockingCopy { to, .. } => Some(*to),
            Statement::Barrier(_) => None,
        });
        self.dice.pick_from(written.filter(|region| {
            self.draft.name_of(self.core, region).is_some()
                && (!is_vector || region.memory() == Memory::Nram)
        }))
    }
}
