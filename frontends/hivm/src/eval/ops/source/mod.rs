//! The ops of Triton's output that the compiler does away with: `linalg`, and calls that it knows by name.

mod body;
mod builtins;

use tileproof_device::machine::{DOUBT, Elements, fold_in_pairs};
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{Atomic, Element, Function, Operand, View, ViewAxes};

use self::body::Body;
use super::{Flow, Step};
use crate::ir::{AffineExpr, AffineMap, Attribute, Op};

/// The most tensors that one reduction takes.
const MAX_REDUCED: usize = 4;

/// For each axis of an operand, the loop that runs along it. One that stays at 0 has none.
fn loops_of(map: &AffineMap) -> Option<Vec<Option<usize>>> {
    let of_axis = |result: &AffineExpr| match *result {
        AffineExpr::Input(position) if position < map.dims => Some(Some(position)),
        AffineExpr::Constant(0) => Some(None),
        _ => None,
    };
    map.results.iter().map(of_axis).collect()
}

/// The operands with one axis for each loop, and so with one element for each trip.
fn over_loops(op: Op, operands: &[Operand]) -> Option<Vec<Operand>> {
    let maps = op.attr("indexing_maps")?.as_array()?.iter().map(Attribute::as_map);
    let loops = maps.map(|map| loops_of(map?)).collect::<Option<Vec<_>>>()?;
    let mut sizes = vec![None; op.cases("iterator_types").count()];
    for (operand, loops) in operands.iter().zip(&loops) {
        for (&(size, _), &position) in
            operand.as_view().iter().flat_map(|view| &view.axes).zip(loops)
        {
            if let Some(position) = position {
                (*sizes.get_mut(position)?.get_or_insert(size) == size).then_some(())?;
            }
        }
    }
    let stretched = |(operand, loops): (&Operand, &Vec<Option<usize>>)| {
        let Operand::View(view) = operand else { return Some(operand.clone()) };
        let mut axes =
            sizes.iter().map(|size| Some(((*size)?, 0))).collect::<Option<Vec<(i64, i64)>>>()?;
        for (&(_, stride), position) in view.axes.iter().zip(loops) {
            position
                .iter()
                .for_each(|&position| axes[position].1 = axes[position].1.saturating_add(stride));
        }
        (loops.len() == view.axes.len()).then(|| Operand::View(view.with_axes(axes)))
    };
    let is_parallel = op.cases("iterator_types").all(|kind| kind == "parallel");
    (is_parallel && loops.len() == operands.len()).then_some(())?;
    operands.iter().zip(&loops).map(stretched).collect()
}

impl Step<'_, '_> {
    pub(super) fn linalg(&mut self, name: &str) -> Flow {
        match name {
            _ if self.shared.follows_library => {
                Err(self.unsupported("in a kernel whose memory is planned"))
            }
            "matmul" | "batch_matmul" => self.matmul(),
            "fill" | "broadcast" | "transpose" => self.spread(name),
            "generic" => self.generic(),
            "reduce" => self.reduce_by_body(),
            _ => Err(self.unsupported("")),
        }
    }

    /// The ops that only move their one input.
    fn spread(&mut self, name: &str) -> Flow {
        let [input, output] = [0, 1].map(|position| self.op.operands().nth(position));
        self.fitting(
            input.zip(output).filter(|(from, to)| from.ty().element() == to.ty().element()),
        )?;
        let to = self.destination(output)?;
        let from = match (name, self.get(input)?.clone()) {
            ("transpose", Operand::View(from)) => self
                .op
                .ints("permutation")
                .and_then(|order| from.permuted(order))
                .map(Operand::View),
            ("broadcast", Operand::View(from)) => {
                let added = self.op.ints("dimensions").unwrap_or_default();
                let mut own = from.axes.iter().copied();
                let axis = |(position, size)| {
                    if added.contains(&position) { Some((size, 0)) } else { own.next() }
                };
                let axes = (0..).zip(to.sizes()).map(axis).collect::<Option<ViewAxes>>();
                axes.map(|axes| Operand::View(from.with_axes(axes)))
            }
            (_, Operand::View(one)) => one.broadcast(&to.sizes()).map(Operand::View),
            (_, scalar) => Some(scalar),
        };
        self.transfer(Pipe::Vector, vec![(self.fitting(from)?, to.clone())])?;
        self.give([Operand::View(to)])
    }

    fn generic(&mut self) -> Flow {
        let op = self.op;
        let mut body = Body::of(self, op.body("body"))?;
        let mut operands = self.all(op.operands())?;
        let results = op
            .group("outputs")
            .map(|value| self.destination(Some(value)))
            .collect::<Flow<Vec<_>>>()?;
        let olds = self.fitting(over_loops(op, &operands))?;
        let inputs = op.group("inputs").len();
        operands.splice(inputs.., results.iter().cloned().map(Operand::View));
        let writes: Vec<_> = self.fitting(over_loops(op, &operands))?[inputs..]
            .iter()
            .filter_map(Operand::as_view)
            .cloned()
            .collect();
        let first = self.fitting(writes.first())?;
        let sizes = first.sizes();
        let len = first.len();

        // An atomic names its destination as its first input, and is given what that holds last.
        let atomic = op.string("GenericAtomicRMW").map(|kind| {
            let function = match kind {
                "add" | "fadd" => Some(Function::Add),
                "max" | "umax" => Some(Function::Max),
                "min" | "umin" => Some(Function::Min),
                _ => None,
            };
            Atomic { function, ty: first.ty }
        });
        let mut read: Vec<_> = (usize::from(atomic.is_some())..olds.len())
            .filter(|&at| body.uses_argument(at))
            .collect();
        let reads = read.iter().map(|&at| olds[at].clone()).collect();
        read.extend(atomic.map(|_| 0));
        self.interpret(reads, writes, atomic, |reads, arithmetic| {
            let mut columns = vec![Vec::with_capacity(len); results.len()];
            for trip in 0..len {
                for (&argument, elements) in read.iter().zip(&reads) {
                    body.set_argument(argument, elements.get(trip));
                }
                let yielded = body.run(trip, &sizes, arithmetic);
                columns.iter_mut().zip(yielded).for_each(|(column, element)| column.push(element));
            }
            results
                .iter()
                .zip(columns)
                .map(|(to, column)| Elements::collect(to.ty, column))
                .collect()
        })?;
        self.give(results.into_iter().map(Operand::View))
    }

    /// In pairs and in order, as Triton allows.
    fn reduce_by_body(&mut self) -> Flow {
        let op = self.op;
        let mut body = Body::of(self, op.body("body"))?;
        let axes = op.ints("dimensions").unwrap_or_default();
        let along = |value| self.fitting(self.view(Some(value))?.with_last(axes));
        let inputs = op.group("inputs").map(along).collect::<Flow<Vec<View>>>()?;
        let results = op
            .group("inits")
            .map(|value| self.destination(Some(value)))
            .collect::<Flow<Vec<_>>>()?;
        let count = inputs.len();
        let rows = results[0].len();
        let run = inputs[0].len().checked_div(rows).unwrap_or(1);
        let fits = inputs.iter().all(|view| view.len() == run * rows)
            && results.iter().all(|view| view.len() == rows);
        self.fitting(
            (fits && run > 0 && count <= MAX_REDUCED && results.len() == count).then_some(()),
        )?;
        // Triton's reductions start from nothing. Where the front end has no identity to put there, it
        // leaves the start empty, or for an index gives one that only stands in.
        let is_empty =
            |start: Op| matches!(start.name(), "tensor.empty" | "bufferization.alloc_tensor");
        let has_start = op.attr("reduce_mode").is_none()
            && !op.group("inits").any(|start| start.defining_op().is_some_and(is_empty));
        let mut reads: Vec<_> = inputs.iter().cloned().map(Operand::View).collect();
        if has_start {
            reads.extend(self.all(op.group("inits"))?);
        }
        let ty = inputs[0].ty;
        self.interpret(reads, results.clone(), None, |elements, arithmetic| {
            let has_doubts = arithmetic.doubts.of_lowering;
            let mut combine = |sofar: [Element; MAX_REDUCED], next: [Element; MAX_REDUCED]| {
                let arguments = next[..count].iter().chain(&sofar[..count]);
                arguments.enumerate().for_each(|(at, &element)| body.set_argument(at, element));
                let mut yielded = body.run(0, &[], arithmetic);
                std::array::from_fn(|_| yielded.next().unwrap_or_default())
            };
            let tuple = |all: &[Elements], at: usize| {
                std::array::from_fn(|n| {
                    all.get(n).map_or(Element::ZERO, |elements| elements.get(at))
                })
            };
            let (inputs, starts) = elements.split_at(count);
            let mut columns = vec![Vec::with_capacity(rows); count];
            for row in 0..rows {
                let tuples: Vec<_> =
                    (row * run..(row + 1) * run).map(|at| tuple(inputs, at)).collect();
                let mut result = fold_in_pairs(&tuples, &mut combine);
                // The sign of this zero depends on whether a lowering adds the start.
                let folded = results[0].ty.value(result[0].bits);
                let is_negative_zero = folded == 0.0 && folded.is_sign_negative();
                if has_start {
                    result = combine(tuple(starts, row), result);
                }
                // Where a NaN lands among comparisons depends on their order.
                let has_nan = || tuples.iter().any(|tuple| ty.value(tuple[0].bits).is_nan());
                if has_doubts && (is_negative_zero || has_nan()) {
                    result.iter_mut().for_each(|element| element.mark = element.mark.max(DOUBT));
                }
                columns.iter_mut().zip(result).for_each(|(column, element)| column.push(element));
            }
            results
                .iter()
                .zip(columns)
                .map(|(to, column)| Elements::collect(to.ty, column))
                .collect()
        })?;
        self.give(results.into_iter().map(Operand::View))
    }
}
