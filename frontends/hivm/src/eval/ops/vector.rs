//! The `hivm.hir.v*` ops. Most rearrange their views so that the work runs along the last axis.

use std::cmp::Ordering;

use tileproof_device::machine::cells::fold_in_pairs;
use tileproof_device::program::target::{Memory, Pipe};

use super::scalar::wide_product;
use super::{Flow, Step, Stop, Val, Work};
use crate::eval::formula::{Formula, Typed, select};
use crate::eval::number::{Lane, Mark, State};
use crate::eval::view::View;

const NONE: Lane = Lane { bits: 0, mark: Mark { state: State::Known, source: 0 } };

pub(super) fn worst(lanes: &[Lane]) -> Mark {
    lanes.iter().map(|lane| lane.mark).max().unwrap_or_default()
}

/// The moves that lay some parts one after another along an axis of the whole.
pub(super) fn side_by_side(parts: Vec<View>, whole: &View, axis: usize) -> Vec<(Val, View)> {
    let mut start = 0_i64;
    let place = |part: View| {
        let size = part.axes[axis].0;
        let to = whole.clone().narrowed(axis, start, size, 1);
        start = start.saturating_add(size);
        (Val::View(part), to)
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
        self.give(views.iter().cloned().map(Val::View))?;
        if views.is_empty() { Err(self.mismatch()) } else { Ok(views) }
    }

    fn source(&self) -> Flow<View> {
        let view = self.view(self.op.operand("src"))?;
        self.check_sizes([&view].into_iter()).map(|()| view)
    }

    /// Each source with as many elements as the destination, or as a scalar.
    fn stretched(&self, sources: Vec<Val>, to: &View) -> Flow<Vec<Val>> {
        let order = self.op.ints("transpose").filter(|order| !order.is_empty());
        let stretch = |source| match source {
            Val::View(view) => {
                self.check_sizes([&view].into_iter())?;
                let view =
                    self.fitting(order.map_or(Some(view.clone()), |order| view.permuted(order)))?;
                self.fitting(view.broadcast(&to.sizes())).map(Val::View)
            }
            scalar => Ok(scalar),
        };
        sources.into_iter().map(stretch).collect()
    }

    pub(super) fn map(&mut self, typed: Typed, sources: Vec<Val>, to: &View) -> Flow {
        let pipe = if to.buffer.memory == Memory::L1 { Pipe::Mte2 } else { Pipe::Vector };
        let mut work = Work::new(pipe, self.stretched(sources, to)?, vec![to.clone()]);
        work.is_streaming = self.op.ints("transpose").is_none_or(<[i64]>::is_empty);
        let (undefined, len) = (self.undefined(), to.len());
        self.carry_out(work, |lanes, noise| {
            let operand =
                |n: usize, at: usize| lanes.get(n).map_or(NONE, |all| all[at.min(all.len() - 1)]);
            vec![
                (0..len)
                    .map(|at| typed.apply([0, 1, 2].map(|n| operand(n, at)), undefined, noise))
                    .collect(),
            ]
        })
    }

    pub(super) fn elementwise(&mut self) -> Flow {
        let to = self.op.operand("dst").ok_or_else(|| self.unsupported(""))?;
        // A shift takes its type from what is shifted, and a select from what it chooses.
        let typical = self.op.group("src").nth(usize::from(self.op.name() == "hivm.hir.vsel"));
        let typed = self.formula(typical, to)?;
        let mut sources = self.all(self.op.group("src"))?;
        let mut to = self.destinations()?.swap_remove(0);
        self.adapt_operands(&mut sources, &mut to);
        self.map(typed, sources, &to)
    }

    pub(super) fn wide_product(&mut self, is_unsigned: bool) -> Flow {
        let to = self.destinations()?;
        self.multiply_wide(self.all(self.op.group("src"))?, to, is_unsigned)
    }

    /// `to` takes the low halves and then the high ones.
    pub(super) fn multiply_wide(
        &mut self,
        sources: Vec<Val>,
        to: Vec<View>,
        is_unsigned: bool,
    ) -> Flow {
        let sources = self.stretched(sources, &to[0])?;
        let (elem, len) = (to[0].elem.with_sign(is_unsigned), to[0].len());
        self.fitting(
            (to.len() == 2 && to[1].len() == len && elem.format().is_none()).then_some(()),
        )?;
        self.carry_out(Work::new(Pipe::Vector, sources, to).streaming(), |lanes, _| {
            let operand = |n: usize, at: usize| lanes[n][at.min(lanes[n].len() - 1)];
            let halves =
                (0..len).map(|at| wide_product(elem, operand(0, at), operand(1, at)).into());
            <[Vec<_>; 2]>::from(halves.collect::<(Vec<_>, Vec<_>)>()).into()
        })
    }

    /// What the destination held plays no part.
    pub(super) fn reduce(&mut self) -> Flow {
        let (kind, axes) = (
            self.op.case("arith").unwrap_or_default(),
            self.op.ints("reduce_dims").unwrap_or_default(),
        );
        let from = self.fitting(self.source()?.with_last(axes))?;
        if from.len() == 0 {
            return self.give(self.all(self.op.group("dst"))?);
        }
        let (to, elem) = (self.destinations()?, from.elem);
        let run = from.with_axes(from.axes[from.axes.len() - axes.len()..].to_vec()).len();
        let wants_index = kind.contains("with_index");
        let fits = to.iter().all(|view| view.len().saturating_mul(run) == from.len());
        self.fitting(
            (fits && to.len() == 1 + usize::from(wants_index) && to[0].elem == elem).then_some(()),
        )?;
        let formula = match kind {
            "sum" => Formula::Add,
            "prod" => Formula::Multiply,
            "any" | "ori" => Formula::OR,
            "all" | "andi" => Formula::AND,
            "xori" => Formula::XOR,
            _ if kind.starts_with("max") => Formula::MAX,
            _ if kind.starts_with("min") => Formula::MIN,
            _ => return Err(self.unsupported(&format!("by `{kind}`"))),
        };
        let (typed, undefined) = (formula.typed(elem, elem), self.undefined());
        let mut reads = vec![Val::View(from.clone())];
        if let Some(indices) = self.op.operand("indices") {
            let indices =
                self.view(Some(indices))?.with_last(axes).filter(|view| view.len() == from.len());
            reads.push(Val::View(self.fitting(indices)?));
        }
        self.carry_out(Work::new(Pipe::Vector, reads, to), |lanes, noise| {
            let noise = std::cell::RefCell::new(noise);
            let combine = |a, b| typed.apply([a, b, NONE], undefined, &mut noise.borrow_mut());
            let results: Vec<_> =
                lanes[0].chunks(run).map(|run| fold_in_pairs(run, &combine)).collect();
            let index = |(row, (values, best)): (usize, (&[Lane], &Lane))| {
                let is_best = |lane: &Lane| match typed.order(lane.bits & elem.ones(), best.bits) {
                    None => typed.order(lane.bits, lane.bits).is_none(),
                    order => order == Some(Ordering::Equal),
                };
                let found = if kind.ends_with("right") {
                    values.iter().rposition(is_best)
                } else {
                    values.iter().position(is_best)
                };
                let at = found.unwrap_or(0);
                let label =
                    lanes.get(1).map_or(Lane::known(at as u64), |labels| labels[row * run + at]);
                Lane { bits: label.bits, mark: label.mark.max(best.mark) }
            };
            let indices = lanes[0]
                .chunks(run)
                .zip(&results)
                .enumerate()
                .filter(|_| wants_index)
                .map(index)
                .collect();
            vec![results, indices]
        })
    }

    pub(super) fn scan(&mut self, formula: Formula) -> Flow {
        let (from, to) = (self.source()?, self.destinations()?.swap_remove(0));
        let Some(&[axis]) = self.op.ints("cum_dims") else { return Err(self.mismatch()) };
        self.scan_along(formula, [from, to], axis, self.op.flag("reverse"))
    }

    pub(super) fn scan_along(
        &mut self,
        formula: Formula,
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
        let (from, to) = (self.fitting(from)?, self.fitting(to)?);
        let (run, typed) =
            (to.axes[to.axes.len() - 1].0 as usize, formula.typed(from.elem, to.elem));
        let undefined = self.undefined();
        self.carry_out(
            Work::new(Pipe::Vector, vec![Val::View(from)], vec![to]).streaming(),
            |mut lanes, noise| {
                for line in lanes[0].chunks_mut(run) {
                    (1..run).for_each(|at| {
                        line[at] = typed.apply([line[at - 1], line[at], NONE], undefined, noise)
                    });
                }
                lanes
            },
        )
    }

    pub(super) fn arange(&mut self) -> Flow {
        let to = self.destinations()?.swap_remove(0);
        let operands = self.all(self.op.group("strides").chain(self.op.group("offset")))?;
        let (sizes, elem, len) = (to.sizes(), to.elem, to.len());
        self.fitting((self.op.group("strides").len() == sizes.len()).then_some(()))?;
        // The library's routine for a line multiplies the first value by the line's stride in memory.
        let scale = if self.follows_library() && sizes.len() == 1 { to.last().1 } else { 1 };
        self.carry_out(Work::new(Pipe::Vector, operands, vec![to]), |lanes, _| {
            let (terms, mark) = (lanes.concat(), worst(&lanes.concat()));
            let at = |mut position: usize| {
                let mut value = terms
                    .get(sizes.len())
                    .map_or(0, |offset| scale.wrapping_mul(offset.bits as i64));
                for (&size, stride) in sizes.iter().zip(&terms).rev() {
                    value = value
                        .wrapping_add((position as i64 % size).wrapping_mul(stride.bits as i64));
                    position /= size as usize;
                }
                Lane {
                    bits: elem
                        .format()
                        .map_or(elem.wrapped(value.into()), |_| elem.nearest(value as f64)),
                    mark,
                }
            };
            vec![(0..len).map(at).collect()]
        })
    }

    /// Along the last axis. It may read any element of a row.
    pub(super) fn gather(&mut self) -> Flow {
        let (from, indices, to) =
            (self.source()?, self.view(self.op.operand("indices"))?, self.destinations()?);
        self.gather_rows(from, indices, to)
    }

    pub(super) fn gather_rows(&mut self, from: View, indices: View, to: Vec<View>) -> Flow {
        let last = |view: &View| view.last().0 as usize;
        let (run, taken, elem) = (last(&from), last(&indices), indices.elem);
        let rows_agree = from.len().saturating_mul(taken) == indices.len().saturating_mul(run);
        self.fitting((run > 0 && rows_agree && indices.sizes() == to[0].sizes()).then_some(()))?;
        let undefined = Lane { bits: 0, mark: self.undefined() };
        let mut has_poisoned_index = false;
        self.carry_out(
            Work::new(Pipe::Vector, vec![Val::View(from), Val::View(indices)], to),
            |lanes, _| {
                has_poisoned_index =
                    lanes[1].iter().any(|index| index.mark.state >= State::Doubtful);
                let pick = |row: &[Lane], index: &Lane| match usize::try_from(
                    elem.int(index.bits & elem.ones()),
                ) {
                    // With no index, any element of the row may be the one.
                    _ if !index.is_known() => {
                        let any = |a, &b| select(*index, a, b);
                        row.iter().fold(row[0], any)
                    }
                    at => at.ok().and_then(|at| row.get(at).copied()).unwrap_or(undefined),
                };
                let rows = lanes[0].chunks(run).zip(lanes[1].chunks(taken));
                vec![
                    rows.flat_map(|(row, indices)| indices.iter().map(|index| pick(row, index)))
                        .collect(),
                ]
            },
        )?;
        // An index is an address, even if what it picks is thrown away.
        match self.world.causes.focus.as_ref().filter(|_| has_poisoned_index) {
            Some(focus) => {
                Err(Stop::Open(format!("It gathers by what came from {}.", focus.name())))
            }
            None => Ok(()),
        }
    }

    pub(super) fn sort(&mut self) -> Flow {
        let (from, to) = (self.source()?, self.destinations()?);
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
        let (to, from) =
            (self.fitting(to.iter().map(along).collect())?, self.fitting(along(&from))?);
        let (run, elem) = (from.last().0 as usize, from.elem);
        self.carry_out(Work::new(Pipe::Vector, vec![Val::View(from)], to), |lanes, _| {
            let mut sorted = [Vec::new(), Vec::new()];
            for line in lanes[0].chunks(run) {
                let (mut order, mark): (Vec<_>, _) = ((0..run).collect(), worst(line));
                let key = |at: usize| (elem.value(line[at].bits), elem.int(line[at].bits));
                let rising = |a, b| key(a).0.total_cmp(&key(b).0).then(key(a).1.cmp(&key(b).1));
                order.sort_by(|&a, &b| if descends { rising(b, a) } else { rising(a, b) });
                sorted[0].extend(order.iter().map(|&at| Lane { bits: line[at].bits, mark }));
                sorted[1].extend(order.iter().map(|&at| Lane { bits: at as u64, mark }));
            }
            sorted.into()
        })
    }

    /// The ops that only move elements, each as copies between views.
    pub(super) fn rearrange(&mut self, name: &str) -> Flow {
        let (op, from, to) = (self.op, self.source()?, self.destinations()?);
        let sources =
            op.group("src").map(|value| self.view(Some(value))).collect::<Flow<Vec<_>>>()?;
        let (whole, rank) = (to[0].clone(), from.axes.len());
        self.fitting(
            (rank > 0 && sources.iter().chain(&to).all(|view| view.axes.len() == rank))
                .then_some(()),
        )?;
        let axis =
            |name| op.int(name).map(|axis| axis.rem_euclid(rank as i64) as usize).unwrap_or(0);
        let (last, mut moves) = (rank - 1, Vec::new());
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
                let (channels, size) = (sources.len() as i64, from.axes[last].0);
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
                let (first, step) = (
                    i64::from(op.case("index_mode") == Some("CHANNEL_1")),
                    op.int("channel_num").unwrap_or(2),
                );
                moves.extend(
                    (first..)
                        .zip(to)
                        .map(|(n, to)| (from.clone().narrowed(last, n, to.axes[last].0, step), to)),
                );
            }
            _ => {
                let (low, padding) =
                    (self.list("low")?, self.get(op.operand("pad_value"))?.clone());
                self.fitting((low.len() == rank).then_some(()))?;
                let inner = (0..rank).fold(whole.clone(), |view, axis| {
                    view.narrowed(axis, low[axis], from.axes[axis].0, 1)
                });
                return self
                    .transfer(Pipe::Vector, vec![(padding, whole), (Val::View(from), inner)]);
            }
        }
        self.transfer(
            Pipe::Vector,
            moves.into_iter().map(|(from, to)| (Val::View(from), to)).collect(),
        )
    }
}
