//! Ops that move data between memories, and the tiled layout of the cube's.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{
    ElementType, Formula, Function, Operand, Operation, OperationKind, Rows, View,
};
use tileproof_tensor::DType;

use super::{Flow, Step, Work};

/// A matrix of `rows` × `columns` in a view.
pub(super) struct Matrix {
    /// Row by row. A row may run on past the last column, to the end of its strip.
    pub view: View,
    pub rows: Rows,
}

impl Matrix {
    /// A plain view has rows and columns. A tiled one has strips of columns, fractals, rows and
    /// columns, and its fractals follow one another.
    pub fn of(view: &View, rows: i64, columns: i64) -> Option<Self> {
        let axes = match *view.axes {
            [(_, row), (_, column)] => vec![(rows, row), (columns, column)],
            [(_, strip), (fractals, fractal), (height, row), (width @ 1.., column)]
                if fractals <= 1 || Some(fractal) == height.checked_mul(row) =>
            {
                vec![(rows, row), (columns.checked_add(width - 1)? / width, strip), (width, column)]
            }
            _ => return None,
        };
        let pitch =
            axes[1..].iter().try_fold(1_i64, |pitch, &(size, _)| pitch.checked_mul(size))?;
        let rows = Rows { columns: columns.try_into().ok()?, pitch: pitch.try_into().ok()? };
        Some(Self { view: view.with_axes(axes), rows })
    }
}

impl Step<'_, '_> {
    /// Copies each source to its destination, in one call. A scalar fills its destination.
    pub(super) fn transfer(&mut self, pipe: Pipe, moves: Vec<(Operand, View)>) -> Flow {
        let fits = |(from, to): &(Operand, View)| match from {
            Operand::View(from) => (from.len(), from.ty.width()) == (to.len(), to.ty.width()),
            Operand::Scalar(_) => true,
        };
        let sources = moves.iter().filter_map(|(from, _)| from.as_view());
        self.check_sizes(sources.chain(moves.iter().map(|(_, to)| to)))?;
        if !moves.iter().all(fits) {
            return Err(self.mismatch());
        }
        let is_streaming =
            matches!(self.op.name(), "hivm.hir.copy" | "memref.copy" | "hivm.hir.vdeinterleave");
        let copies = moves.into_iter().map(|(from, to)| Operation::copy(to, from)).collect();
        self.carry_out(Work::new(pipe, copies).streaming(is_streaming))
    }

    /// With `init_out_buffer`, the op first fills all of the destination's buffer.
    fn initial_fill(&mut self, to: &View) -> Flow<Option<(Operand, View)>> {
        let is_wanted = self.op.flag("init_out_buffer")
            && match self.op.operand("init_condition") {
                None => true,
                condition => self.needed(condition, "The padding")? != 0,
            };
        if !is_wanted {
            return Ok(None);
        }
        Ok(Some((self.get(self.op.operand("pad_value"))?.clone(), to.whole_buffer())))
    }

    /// Writes what an operation makes of `from`, atomically if the op or the core says so.
    fn store(&mut self, pipe: Pipe, kind: OperationKind, from: View, to: View) -> Flow {
        let is_global = to.buffer.memory == Memory::Gm
            || !matches!(self.op.case("atomic_kind"), None | Some("none"));
        let atomic = if is_global { self.atomic(to.ty)? } else { None };
        let mut work = Work::new(pipe, vec![Operation::new(kind, [Operand::View(from)], to)]);
        work.routine.atomic = atomic;
        self.carry_out(work)
    }

    pub(super) fn atomic_store(&mut self) -> Flow {
        let from = self.view(self.op.operand("src"))?;
        let target = self.fitting(self.op.operand("dst"))?;
        let to = self.view(Some(target))?;
        if (from.len(), from.ty) != (to.len(), to.ty) || self.is_tensor(&to, target) {
            return Err(self.mismatch());
        }
        self.store(Pipe::Mte3, OperationKind::Copy, from, to)
    }

    pub(super) fn copy(&mut self) -> Flow {
        let [from, to] = [0, 1].map(|position| self.op.operands().nth(position));
        let from = self.view(from)?;
        let to = self.destination(to)?;
        let pipe = match (from.buffer.memory, to.buffer.memory) {
            (Memory::Gm, _) => Pipe::Mte2,
            (Memory::L0C, _) => Pipe::Fixpipe,
            (Memory::Ub, Memory::Ub) => Pipe::Vector,
            _ => Pipe::Mte3,
        };
        let is_alike = (from.len(), from.ty.width()) == (to.len(), to.ty.width());
        if is_alike && (to.buffer.memory == Memory::Gm || self.op.name() == "hivm.hir.store") {
            self.store(pipe, OperationKind::Copy, from, to.clone())?;
        } else {
            let mut moves = Vec::from_iter(self.initial_fill(&to)?);
            let inner = if is_alike { to.clone() } else { self.unpadded(&from, &to, &mut moves)? };
            moves.push((Operand::View(from), inner));
            self.transfer(pipe, moves)?;
        }
        self.give([Operand::View(to)])
    }

    /// Where the source goes in a destination whose rows are longer. The rest is padding.
    fn unpadded(&mut self, from: &View, to: &View, moves: &mut Vec<(Operand, View)>) -> Flow<View> {
        self.check_sizes([from, to].into_iter())?;
        let left =
            self.integers(self.op.group("left_padding_num"), "The padding")?.pop().unwrap_or(0);
        match (from.axes.last(), to.axes.last(), self.op.case("pad_mode")) {
            (Some(&(size, _)), Some(&(room, _)), Some("PadValue"))
                if (0..=room - size).contains(&left) =>
            {
                moves.push((self.get(self.op.operand("pad_value"))?.clone(), to.clone()));
                Ok(to.clone().narrowed(to.axes.len() - 1, left, size, 1))
            }
            _ => Err(self.mismatch()),
        }
    }

    /// The cube's routines never look at the stride of a matrix's columns in GM.
    fn with_adjacent_columns(&self, matrix: View) -> View {
        match *matrix.axes {
            [rows, (columns, _)] if self.shared.follows_library => {
                matrix.with_axes(vec![rows, (columns, 1)])
            }
            _ => matrix,
        }
    }

    /// The last strip of each row is filled up with zeros.
    pub(super) fn nd2nz(&mut self) -> Flow {
        let from = self.view(self.op.operand("src"))?;
        let to = self.updated(self.op.operand("dst"))?;
        self.check_sizes([&from, &to].into_iter())?;
        let [(rows, _), (columns, _)] = *from.axes else { return Err(self.mismatch()) };
        let from = self.with_adjacent_columns(from);
        let matrix = Matrix::of(&to, rows, columns).filter(|_| from.ty == to.ty);
        let matrix = matrix.ok_or_else(|| self.mismatch())?;
        let fill = self.initial_fill(&to)?.map(|(value, whole)| Operation::copy(whole, value));
        let tile =
            Operation::new(OperationKind::Nd2Nz(matrix.rows), [Operand::View(from)], matrix.view);
        self.carry_out(Work::new(Pipe::Mte2, fill.into_iter().chain([tile]).collect()))?;
        self.give([Operand::View(to)])
    }

    pub(super) fn fixpipe(&mut self) -> Flow {
        let op = self.op;
        let from = self.view(op.operand("src"))?;
        let to = self.destination(op.operand("dst"))?;
        self.check_sizes([&from, &to].into_iter())?;
        let is_untiling = from.axes.len() == 4 && to.axes.len() == 2;
        let is_plain = op.case("dma_mode") != Some("nz2dn")
            && !(is_untiling
                && op.name() == "hivm.hir.fixpipe"
                && op.case("dma_mode") != Some("nz2nd"))
            && converts(op.case("pre_quant"), from.ty, to.ty)
            && matches!(op.case("dual_dst_mode"), None | Some("NO_DUAL"))
            && matches!(op.case("pre_relu"), None | Some("NO_RELU" | "NORMAL_RELU"))
            && op.operand("quant_scale").is_none()
            && !op.flag("channel_split");
        if !is_plain {
            return Err(self.unsupported("with these settings"));
        }
        let matrix = match *to.axes {
            [(rows, _), (columns, _)] if from.axes.len() == 4 => Matrix::of(&from, rows, columns),
            _ => (from.len() == to.len())
                .then(|| Matrix { view: from.clone(), rows: Rows { columns: 1, pitch: 1 } }),
        };
        let matrix = matrix.ok_or_else(|| self.mismatch())?;
        let relu = (op.case("pre_relu") == Some("NORMAL_RELU"))
            .then(|| Formula::on(Function::Relu, from.ty));
        let cast = (from.ty != to.ty).then(|| Formula::new(Function::Convert, from.ty, to.ty));
        let kind = OperationKind::Fixpipe(matrix.rows, relu.into_iter().chain(cast).collect());
        let pipe = if op.name() == "hivm.hir.nz2nd" { Pipe::Mte3 } else { Pipe::Fixpipe };
        let unit_flag = self.unit_flag_mode()?;
        self.dispatch().take_unit_flag(Pipe::Fixpipe, &matrix.view, unit_flag);
        self.store(pipe, kind, matrix.view, self.with_adjacent_columns(to.clone()))?;
        self.dispatch().pass_unit_flag(Pipe::Fixpipe, &from, unit_flag);
        self.give([Operand::View(to)])
    }
}

/// Whether a fixpipe's `pre_quant` makes the one type into the other.
fn converts(mode: Option<&str>, from: ElementType, to: ElementType) -> bool {
    let types = (from.dtype(), to.dtype());
    match mode {
        Some("F322F16") => types == (DType::F32, DType::F16),
        Some("F322BF16") => types == (DType::F32, DType::BF16),
        Some("S322I8") => types == (DType::I32, DType::I8),
        _ => from == to,
    }
}

/// Whether the cube multiplies these types.
pub(super) fn is_product(factors: [ElementType; 2], sums: ElementType) -> bool {
    factors[0] == factors[1] && factors[0].format().is_some() == sums.format().is_some()
}
