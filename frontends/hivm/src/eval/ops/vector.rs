//! The `hivm.hir.v*` ops. Most rearrange their views so that the work runs along the last axis.

use tileproof_device::program::target::{Memory, Pipe};
use tileproof_device::program::{Formula, Function, Operand, Operation, OperationKind, View};

use super::{Flow, Step, Work};

/// The moves that lay some parts one after another along an axis of the whole.
pub(super) fn side_by_side(parts: Vec<View>, whole: &View, axis: usize) -> Vec<(Operand, View)> {
    let mut start = 0_i64;
    let place = |part: View| {
        let size = part.axes[axis].0;
        let to = whole.clone().narrowed(axis, start, size, 1);
        start = start.saturating_add(size);
        (Operand::View(part), to)
    };
    parts.into_iter().map(place).collect()
}

impl Step<'_, '_> {
    fn destinations(&mut self) -> Flow<Vec<View>> {
        let views = self
            .op
            .group("dst")
            .map(|value| self.destination(Some(value)))
            .collect::<Flow<Vec<_>>>()?;
        self.check_sizes(views.iter())?;
        self.give(views.iter().cloned().map(Operand::View))?;
        if views.is_empty() { Err(self.mismatch()) } else { Ok(views) }
    }

    fn source(&self) -> Flow<View> {
        let view = self.view(self.op.operand("src"))?;
        self.check_sizes([&view].into_iter()).map(|()| view)
    }

    /// Each source with as many elements as the destination, or as a scalar.
    fn stretched(&self, sources: Vec<Operand>, to: &View) -> Flow<Vec<Operand>> {
        let order = self.op.ints("transpose").filter(|order| !order.is_empty());
        let stretch = |source| match source {
            Operand::View(view) => {
                self.check_sizes([&view].into_iter())?;
                let view =
                    self.fitting(order.map_or(Some(view.clone()), |order| view.permuted(order)))?;
                self.fitting(view.broadcast(&to.sizes())).map(Operand::View)
            }
            scalar => Ok(scalar),
        };
        sources.into_iter().map(stretch).collect()
    }

    pub(super) fn map(&mut self, formula: Formula, sources: Vec<Operand>, to: &View) -> Flow {
        let pipe = if to.buffer.memory == Memory::L1 { Pipe::Mte2 } else { Pipe::Vector };
        self.fitting((sources.len() == formula.function.arity()).then_some(()))?;
        let operation =
            Operation::new(OperationKind::Map(formula), self.stretched(sources, to)?, to.clone());
        let is_in_order = self.op.ints("transpose").is_none_or(<[i64]>::is_empty);
        self.carry_out(Work::new(pipe, vec![operation]).streaming(is_in_order))
    }

    pub(super) fn elementwise(&mut self) -> Flow {
        let to = self.op.operand("dst").ok_or_else(|| self.unsupported(""))?;
        // A shift takes its type from what is shifted, and a select from what it chooses.
        let typical = self.op.group("src").nth(usize::from(self.op.name() == "hivm.hir.vsel"));
        let formula = self.formula(typical, to)?;
        let mut sources = self.all(self.op.group("src"))?;
        let mut to = self.destinations()?.swap_remove(0);
        self.adapt_operands(&mut sources, &mut to);
        self.map(formula, sources, &to)
    }

    pub(super) fn wide_product(&mut self, is_unsigned: bool) -> Flow {
        let to = self.destinations()?;
        self.multiply_wide(self.all(self.op.group("src"))?, to, is_unsigned)
    }

    /// `to` takes the low halves and then the high ones.
    pub(super) fn multiply_wide(
        &mut self,
        sources: Vec<Operand>,
        to: Vec<View>,
        is_unsigned: bool,
    ) -> Flow {
        let sources = self.stretched(sources, &to[0])?;
        let ty = to[0].ty.with_sign(is_unsigned);
        let fits = to.len() == 2 && to[1].len() == to[0].len() && sources.len() == 2;
        self.fitting((fits && ty.format().is_none()).then_some(()))?;
        let half = |(function, to)| {
            Operation::new(OperationKind::Map(Formula::on(function, ty)), sources.clone(), to)
        };
        let halves = [Function::Mul, Function::MulHigh].into_iter().zip(to).map(half).collect();
        self.carry_out(Work::new(Pipe::Vector, halves).streaming(true))
    }

    /// What the destination held plays no part.
    pub(super) fn reduce(&mut self) -> Flow {
        let kind = self.op.case("arith").unwrap_or_default();
        let axes = self.op.ints("reduce_dims").unwrap_or_default();
        let from = self.fitting(self.source()?.with_last(axes))?;
        if from.is_empty() {
            return self.give(self.all(self.op.group("dst"))?);
        }
        let to = self.destinations()?;
        let run = from.with_axes(from.axes[from.axes.len() - axes.len()..].iter().copied()).len();
        let results = 1 + usize::from(kind.contains("with_index"));
        let fits = to.iter().all(|view| view.len().saturating_mul(run) == from.len());
        self.fitting((fits && to.len() == results && to[0].ty == from.ty).then_some(()))?;
        let function = match kind {
            "sum" => Function::Add,
            "prod" => Function::Mul,
            "any" | "ori" => Function::Or,
            "all" | "andi" => Function::And,
            "xori" => Function::Xor,
            _ if kind.starts_with("max") => Function::Max,
            _ if kind.starts_with("min") => Function::Min,
            _ => return Err(self.unsupported(&format!("by `{kind}`"))),
        };
        let formula = Formula::on(function, from.ty);
        let mut reads = vec![Operand::View(from.clone())];
        if let Some(indices) = self.op.operand("indices") {
            let indices =
                self.view(Some(indices))?.with_last(axes).filter(|view| view.len() == from.len());
            reads.push(Operand::View(self.fitting(indices)?));
        }
        let prefers_last = kind.ends_with("right");
        self.carry_out(Work::vector(
            OperationKind::Reduce { formula, run, prefers_last },
            reads,
            to,
        ))
    }

    pub(super) fn scan(&mut self, function: Function) -> Flow {
        let from = self.source()?;
        let to = self.destinations()?.swap_remove(0);
        let Some(&[axis]) = self.op.ints("cum_dims") else { return Err(self.mismatch()) };
        self.scan_along(function, [from, to], axis, self.op.flag("reverse"))
    }

    pub(super) fn scan_along(
        &mut self,
        function: Function,
        [from, to]: [View; 2],
        axis: i64,
        is_reversed: bool,
    ) -> Flow {
        self.fitting((from.sizes() == to.sizes()).then_some(()))?;
        let [from, to] = [from, to].map(|view| {
            let view = view.with_last(&[axis])?;
            let last = view.axes.len() - 1;
            Some(if is_reversed { view.reversed(last) } else { view })
        });
        let from = self.fitting(from)?;
        let to = self.fitting(to)?;
        let kind = OperationKind::Scan(Formula::new(function, from.ty, to.ty));
        self.carry_out(Work::vector(kind, vec![Operand::View(from)], vec![to]).streaming(true))
    }

    pub(super) fn arange(&mut self) -> Flow {
        let to = self.destinations()?.swap_remove(0);
        let terms = self.all(self.op.group("strides").chain(self.op.group("offset")))?;
        self.fitting((self.op.group("strides").len() == to.axes.len()).then_some(()))?;
        // The library's routine for a line multiplies the first value by the line's stride in memory.
        let scale = if self.shared.follows_library && to.axes.len() == 1 { to.last().1 } else { 1 };
        self.carry_out(Work::vector(OperationKind::Arange { scale }, terms, vec![to]))
    }

    /// Along the last axis. It may read any element of a row.
    pub(super) fn gather(&mut self) -> Flow {
        let from = self.source()?;
        let indices = self.view(self.op.operand("indices"))?;
        let to = self.destinations()?;
        self.gather_rows(from, indices, to)
    }

    pub(super) fn gather_rows(&mut self, from: View, indices: View, to: Vec<View>) -> Flow {
        let [run, taken] = [&from, &indices].map(|view| view.last().0 as usize);
        let rows_agree = from.len().saturating_mul(taken) == indices.len().saturating_mul(run);
        self.fitting((run > 0 && rows_agree && indices.sizes() == to[0].sizes()).then_some(()))?;
        self.carry_out(Work::vector(
            OperationKind::Gather,
            vec![Operand::View(from), Operand::View(indices)],
            to,
        ))
    }

    pub(super) fn sort(&mut self) -> Flow {
        let from = self.source()?;
        let to = self.destinations()?;
        self.sort_along(
            from,
            to,
            self.op.int("sort_axis").unwrap_or(-1),
            self.op.flag("descending"),
        )
    }

    /// `to` takes the values, and then perhaps their positions.
    pub(super) fn sort_along(
        &mut self,
        from: View,
        to: Vec<View>,
        axis: i64,
        descends: bool,
    ) -> Flow {
        let rank = from.axes.len() as i64;
        let axis = [axis.checked_rem_euclid(rank).unwrap_or(0)];
        let along = |view: &View| view.with_last(&axis).filter(|_| view.sizes() == from.sizes());
        let to = self.fitting(to.iter().map(along).collect())?;
        let from = self.fitting(along(&from))?;
        self.carry_out(Work::vector(
            OperationKind::Sort { descends },
            vec![Operand::View(from)],
            to,
        ))
    }

    /// The ops that only move elements, each as copies between views.
    pub(super) fn rearrange(&mut self, name: &str) -> Flow {
        let op = self.op;
        let from = self.source()?;
        let to = self.destinations()?;
        let sources =
            op.group("src").map(|value| self.view(Some(value))).collect::<Flow<Vec<_>>>()?;
        let whole = to[0].clone();
        let rank = from.axes.len();
        self.fitting(
            (rank > 0 && sources.iter().chain(&to).all(|view| view.axes.len() == rank))
                .then_some(()),
        )?;
        let axis =
            |name| op.int(name).map(|axis| axis.rem_euclid(rank as i64) as usize).unwrap_or(0);
        let last = rank - 1;
        let mut moves = Vec::new();
        match name {
            "vtranspose" => moves.push((
                self.fitting(op.ints("permutation").and_then(|p| from.permuted(p)))?,
                whole,
            )),
            "vflip" => moves.push((from.reversed(axis("flip_axis")), whole)),
            "vconcat" => {
                return self.transfer(Pipe::Vector, side_by_side(sources, &whole, axis("dim")));
            }
            "vinterleave" => {
                let channels = sources.len() as i64;
                let size = from.axes[last].0;
                moves.extend(
                    (0..).zip(sources).map(|(n, source)| {
                        (source, whole.clone().narrowed(last, n, size, channels))
                    }),
                );
            }
            // A source that is strided already has one element for each of the destination's.
            "vdeinterleave"
                if from.len() == whole.len() && op.case("index_mode") == Some("CHANNEL_0") =>
            {
                moves.push((from, whole));
            }
            "vdeinterleave" => {
                let first = i64::from(op.case("index_mode") == Some("CHANNEL_1"));
                let step = op.int("channel_num").unwrap_or(2);
                moves.extend(
                    (first..)
                        .zip(to)
                        .map(|(n, to)| (from.clone().narrowed(last, n, to.axes[last].0, step), to)),
                );
            }
            _ => {
                let low = self.list("low")?;
                let padding = self.get(op.operand("pad_value"))?.clone();
                self.fitting((low.len() == rank).then_some(()))?;
                let inner = (0..rank).fold(whole.clone(), |view, axis| {
                    view.narrowed(axis, low[axis], from.axes[axis].0, 1)
                });
                return self
                    .transfer(Pipe::Vector, vec![(padding, whole), (Operand::View(from), inner)]);
            }
        }
        self.transfer(
            Pipe::Vector,
            moves.into_iter().map(|(from, to)| (Operand::View(from), to)).collect(),
        )
    }
}
