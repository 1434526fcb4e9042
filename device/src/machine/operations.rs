//! What each kind of operation computes, from the elements that it reads.

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use super::Machine;
use super::arithmetic::{Product, order, select, wrapped};
use super::elements::{Elements, map_all};
use crate::program::{
    Cause, Element, ElementType, Formula, Function, Operand, Operation, OperationKind, Rows, Start,
    Term, View,
};

/// The elements of each write.
pub type Results = SmallVec<[Elements; 2]>;

/// The elements in a row of a view.
fn row_len(view: &View) -> usize {
    view.last().0.max(1) as usize
}

impl Machine {
    /// `reads` has the elements of each of the operation's. `name` is that of its routine.
    pub(super) fn compute(
        &mut self,
        name: &'static str,
        operation: &Operation,
        mut reads: Results,
    ) -> Results {
        let Some(to) = operation.writes.first() else { return Results::new() };
        let len = to.len();
        let read_view = |n: usize| operation.reads.get(n).and_then(Operand::as_view).unwrap_or(to);
        let result = match operation.kind {
            OperationKind::Copy => return reads,
            OperationKind::Spoil => return smallvec![self.spoiled(); operation.writes.len()],
            OperationKind::Opaque(_) => {
                let unknown = Element { bits: 0, mark: self.causes.mark(Cause::Opaque(name)) };
                let mark = reads.iter().map(Elements::worst_of_all).fold(unknown.mark, Ord::max);
                return smallvec![Element { mark, ..unknown }.into(); operation.writes.len()];
            }
            _ if len == 0 => return Results::new(),
            OperationKind::Map(formula) => self.arithmetic.map(formula, &reads, len),
            OperationKind::MaskedMap(formula) => {
                let mask = reads.pop().unwrap_or(Element::ZERO.into());
                let new = self.arithmetic.map(formula, &reads, len);
                let old = self.memories.read(to, to.buffer.unwritten);
                let choice = Formula::new(Function::Select, ElementType::BOOL, to.ty);
                self.arithmetic.map(choice, &[mask, new, old], len)
            }
            OperationKind::Expression(ref terms) => self.evaluate(terms, &reads, len),
            OperationKind::Reduce { formula, run, prefers_last } => {
                let folded = self.arithmetic.reduce(formula, &reads[0], len, run);
                let Some(indices) = operation.writes.get(1) else { return smallvec![folded] };
                let found = (0..len).map(|row| {
                    position(
                        formula.from,
                        &reads,
                        row * run..(row + 1) * run,
                        folded.get(row),
                        prefers_last,
                    )
                });
                let found = Elements::collect(indices.ty, found);
                return smallvec![folded, found];
            }
            OperationKind::Scan(formula) => {
                let mut sum = Element::ZERO;
                let partial = |(index, next)| {
                    let starts = index % row_len(to) == 0;
                    sum = if starts {
                        next
                    } else {
                        self.arithmetic.apply(formula, [sum, next, Element::ZERO])
                    };
                    sum
                };
                Elements::collect(to.ty, reads[0].iter(len).enumerate().map(partial))
            }
            OperationKind::Sort { descends } => {
                return sort(&reads[0], read_view(0), &operation.writes, descends);
            }
            OperationKind::Gather => self.gather(&reads, [read_view(0), read_view(1)], to),
            OperationKind::Arange { scale } => arange(&reads, to, scale),
            OperationKind::Nd2Nz(Rows { columns, pitch }) if columns == pitch => return reads,
            OperationKind::Nd2Nz(Rows { columns, pitch }) => {
                reads[0].with_pitch(to.ty, len / pitch, columns, [columns, pitch])
            }
            OperationKind::Fixpipe(Rows { columns, pitch }, ref formulas) => {
                let mut elements = reads.swap_remove(0);
                if columns != pitch {
                    elements = elements.with_pitch(
                        read_view(0).ty,
                        len / columns,
                        columns,
                        [pitch, columns],
                    );
                }
                formulas.iter().fold(elements, |elements, &formula| {
                    self.arithmetic.map(formula, &[elements], len)
                })
            }
            OperationKind::Mmad { factors, sums, start } => {
                let first = match start {
                    Start::Zero => Element::ZERO.into(),
                    Start::Sums => reads.swap_remove(2),
                    Start::Bias => {
                        let widen = Formula::new(Function::Convert, read_view(2).ty, to.ty);
                        self.arithmetic.map(widen, &reads[2..], sums.columns)
                    }
                };
                self.arithmetic.multiply(Product {
                    a: &reads[0],
                    b: &reads[1],
                    from: read_view(0).ty,
                    factors,
                    start: first,
                    start_pitch: if start == Start::Sums { sums.pitch } else { 0 },
                    to: to.ty,
                    m: len / sums.pitch,
                    sums,
                    padding: self.causes.mark(Cause::ProductPadding),
                })
            }
        };
        smallvec![result]
    }

    /// What a temporary buffer holds.
    pub(super) fn spoiled(&mut self) -> Elements {
        Element { bits: u64::MAX, mark: self.causes.mark(Cause::Temporary) }.into()
    }

    fn evaluate(&mut self, terms: &[Term], reads: &[Elements], len: usize) -> Elements {
        let mut stack = Vec::new();
        for term in terms {
            let pushed = match *term {
                Term::Read(position) => reads[position].clone(),
                Term::Apply(formula) => {
                    let arguments = stack.split_off(stack.len() - formula.function.arity());
                    self.arithmetic.map(formula, &arguments, len)
                }
            };
            stack.push(pushed);
        }
        stack.swap_remove(0)
    }

    fn gather(&mut self, reads: &[Elements], [from, indices]: [&View; 2], to: &View) -> Elements {
        let run = row_len(from);
        // An index is an address, even if what it picks is thrown away.
        self.watch(&reads[1]);
        let no_result = Element { bits: 0, mark: self.arithmetic.no_result };
        let pick = |(position, index): (usize, Element)| {
            let first = position / row_len(indices) * run;
            let column =
                usize::try_from(indices.ty.int(index.bits)).ok().filter(|&column| column < run);
            let picked = column.map_or(no_result, |column| reads[0].get(first + column));
            if index.is_known() {
                return picked;
            }
            // Any element of the row may be the one.
            let any = |a, at| select(indices.ty, index, a, reads[0].get(at));
            let others = if reads[0].common_mark().is_some() { 1 } else { run };
            Element { mark: (first..first + others).fold(reads[0].get(first), any).mark, ..picked }
        };
        Elements::collect(to.ty, reads[1].iter(to.len()).enumerate().map(pick))
    }
}

/// Where a run of the first read has its best element: the position, or the second read's element there.
fn position(
    ty: ElementType,
    reads: &[Elements],
    run: std::ops::Range<usize>,
    best: Element,
    prefers_last: bool,
) -> Element {
    let is_nan = |bits| order(ty, bits, bits).is_none();
    let is_best = |&at: &usize| {
        let bits = reads[0].get(at).bits;
        order(ty, bits, best.bits).map_or(is_nan(bits) && is_nan(best.bits), Ordering::is_eq)
    };
    let found = if prefers_last { run.clone().rfind(is_best) } else { run.clone().find(is_best) };
    let at = found.unwrap_or(run.start);
    let label =
        reads.get(1).map_or(Element::known((at - run.start) as u64), |labels| labels.get(at));
    Element { bits: label.bits, mark: label.mark.max(best.mark) }
}

/// Each result has the worst mark of its row.
fn sort(elements: &Elements, from: &View, writes: &[View], descends: bool) -> Results {
    let run = row_len(from);
    let mut values = Vec::new();
    let mut positions = Vec::new();
    for first in (0..from.len()).step_by(run) {
        let mark = elements.worst(first, run);
        let bits = |at: usize| elements.get(first + at).bits;
        let rising = |a, b| match from.ty.format() {
            Some(_) => from.ty.value(bits(a)).total_cmp(&from.ty.value(bits(b))),
            None => from.ty.int(bits(a)).cmp(&from.ty.int(bits(b))),
        };
        let mut order: Vec<_> = (0..run).collect();
        order.sort_by(|&a, &b| if descends { rising(b, a) } else { rising(a, b) });
        values.extend(order.iter().map(|&at| Element { bits: bits(at), mark }));
        positions.extend(order.iter().map(|&at| Element { bits: at as u64, mark }));
    }
    writes.iter().zip([values, positions]).map(|(to, all)| Elements::collect(to.ty, all)).collect()
}

fn arange(reads: &[Elements], to: &View, scale: i64) -> Elements {
    let mark = reads.iter().map(Elements::worst_of_all).max().unwrap_or_default();
    let terms: Vec<_> = reads.iter().map(|term| term.get(0).bits as i64).collect();
    let first = terms.get(to.axes.len()).map_or(0, |first| scale.wrapping_mul(*first));
    let mut values = vec![first];
    for (&(size, _), &step) in to.axes.iter().zip(terms.iter().chain(std::iter::repeat(&0))) {
        let mut finer = Vec::with_capacity(values.len() * size as usize);
        for start in values {
            finer.extend((0..size).map(|index| start.wrapping_add(index.wrapping_mul(step))));
        }
        values = finer;
    }
    match to.ty.format() {
        Some(_) => {
            Elements::nearest(to.ty, &map_all(&values, |value| value as f64), smallvec![mark])
        }
        None => Elements::with_marks(to.ty, wrapped(&values, to.ty), smallvec![mark]),
    }
}
