//! `hivm-inline-fixpipe`: takes sums out of L0C for each op that cannot use them there, and folds the
//! slices, the ReLU, the cast and the store that follow into that move.

use tileproof_hivm::ir::{
    Attribute, Editor, FloatType, NewOp, Op, OpId, Place, Type, Value, ValueId,
};

use crate::analysis::flow::{Use, is_view, uses, values_in};
use crate::analysis::homes::{Home, Homes};
use crate::analysis::live::Carried;
use crate::analysis::roles::{buffers, hivm, is_atomic, is_global, is_product, is_tensor, reads};
use crate::builder::{Builder, fixpipe, integer, shape_of, tensor_type};
use crate::moves::AtomicModes;
use crate::refusal::Outcome;
use crate::sweep::sweep;

pub fn run(ir: &mut Editor, function: OpId) -> Outcome {
    sweep(ir, function, Carried::Keep);
    let homes = Homes::of(ir, ir.op(function));
    let is_sums = |&value: &Value| {
        is_tensor(value)
            && homes.get(value) == Some(Home::L0C)
            && !value.defining_op().is_some_and(is_view)
    };
    for sums in values_in(ir.op(function)).filter(is_sums).map(Value::id).collect::<Vec<_>>() {
        let leaving: Vec<_> =
            uses(ir, sums).into_iter().filter(|&found| leaves(ir, &homes, found)).collect();
        if leaving.iter().any(|found| reads(ir.op(found.op), found.position)) {
            Move::from(ir, sums, leaving).write(ir);
        }
        // The vendor's pass goes by this mark, and would add a second fixpipe without it.
        if let Some(product) = ir.value(sums).defining_op().filter(|&op| is_product(op)).map(Op::id)
        {
            ir.set_attr(product, "fixpipe_for_result_already_inserted", integer(1, Type::I1));
        }
    }
    sweep(ir, function, Carried::Keep);
    Ok(())
}

fn leaves(ir: &Editor, homes: &Homes, found: Use) -> bool {
    let mut open = vec![found];
    while let Some(Use { op, position }) = open.pop() {
        let op = ir.op(op);
        match op.result() {
            Some(view) if is_view(op) => open.extend(uses(ir, view.id())),
            _ if op.name() == "annotation.mark"
                || homes.required(op, position) == Some(Home::L0C) => {}
            _ => return true,
        }
    }
    false
}

/// One fixpipe, and what it takes over.
struct Move {
    sums: ValueId,
    slices: Vec<OpId>,
    has_relu: bool,
    quantisation: Option<&'static str>,
    /// The value that it stands for, and the uses of that which it serves.
    value: ValueId,
    served: Vec<Use>,
    store: Option<OpId>,
}

impl Move {
    fn from(ir: &Editor, sums: ValueId, served: Vec<Use>) -> Self {
        let mut all = Self {
            sums,
            slices: Vec::new(),
            has_relu: false,
            quantisation: None,
            value: sums,
            served,
            store: None,
        };
        while let Some(first) = all.served.first().filter(|first| {
            first.position == 0 && all.served.iter().all(|other| other.op == first.op)
        }) {
            let op = ir.op(first.op);
            let value = ir.value(all.value);
            let Some(result) = op.result().filter(|_| hivm(op) != "store") else {
                all.store = is_foldable_store(op).then_some(op.id());
                break;
            };
            let is_plain = shape_of(result) == shape_of(value)
                && ["broadcast", "transpose"].iter().all(|name| op.ints(name) == Some(&[]));
            match op.name() {
                "tensor.extract_slice" if is_block(op) => all.slices.push(op.id()),
                "hivm.hir.vrelu" if is_plain => all.has_relu = true,
                "hivm.hir.vcast"
                    if is_plain && all.quantisation.is_none() && quantisation(op).is_some() =>
                {
                    all.quantisation = quantisation(op)
                }
                _ => break,
            }
            all.value = result.id();
            all.served = uses(ir, result.id());
        }
        all
    }

    fn write(self, ir: &mut Editor) {
        let mut builder = match self.store {
            Some(store) => Builder::new(ir, Place::Before(store)),
            None => Builder::after_definition(ir, self.value),
        };
        let mut source = self.sums;
        let element = builder.type_of(self.sums).element().clone();
        for slice in self.slices {
            let copy = builder.copy(slice, &[("source", source)]);
            let part = builder.ir.op(copy).result().expect("a slice has a result");
            let shape = shape_of(part).to_vec();
            source = part.id();
            builder.ir.set_type(source, tensor_type(shape, element.clone()));
        }
        let mut op = fixpipe();
        if let Some(mode) = self.quantisation {
            op = op.attr("pre_quant", Attribute::case("hivm.fixpipe_pre_quant_mode", mode));
        }
        if self.has_relu {
            op = op.attr("pre_relu", Attribute::case("hivm.fixpipe_pre_relu_mode", "NORMAL_RELU"));
        }
        let element = builder.type_of(self.value).element().clone();
        let Some(store) = self.store else {
            let sizes = builder.sizes(source);
            let fresh = builder.empty(&sizes, element);
            let moved = builder.apply(op, &[source], fresh);
            return self.served.into_iter().for_each(|found| found.set(ir, moved));
        };
        let old = builder.ir.op(store);
        let to = old.operand("dst").map(Value::id);
        let kind = old.case("atomic_kind").filter(|&kind| kind != "none").map(str::to_owned);
        let mode = |kind: &str| {
            NewOp::new("hivm.hir.set_atomic")
                .attr("kind", Attribute::case("hivm.atomic_kind", kind))
                .attr("type", Attribute::Type(element.clone()))
        };
        let ops = [
            kind.as_deref().map(mode),
            Some(op.with("src", [source]).with("dst", to)),
            kind.as_ref().map(|_| mode("none")),
        ];
        for op in ops.into_iter().flatten() {
            builder.op(op);
        }
        ir.erase(store);
    }
}

/// The fixpipe moves whole rows and columns, with no gaps.
fn is_block(slice: Op) -> bool {
    let ranks = [slice.operand("source"), slice.result()]
        .map(|value| value.map(|value| shape_of(value).len()));
    ranks[0] == ranks[1]
        && slice
            .ints("static_strides")
            .is_some_and(|strides| strides.iter().all(|&stride| stride == 1))
}

/// The fixpipe rounds to nearest even only.
fn quantisation(cast: Op) -> Option<&'static str> {
    let types = (cast.operand("src")?.ty().element(), cast.result()?.ty().element());
    match types {
        _ if cast.case("round_mode") != Some("rint") || cast.case("cast") == Some("bitcast") => {
            None
        }
        (Type::Float(FloatType::F32), Type::Float(FloatType::F16)) => Some("F322F16"),
        (Type::Float(FloatType::F32), Type::Float(FloatType::BF16)) => Some("F322BF16"),
        _ => None,
    }
}

/// The fixpipe writes contiguous rows of GM, and its atomics add or compare.
fn is_foldable_store(store: Op) -> bool {
    let Some(to) = store.operand("dst").filter(|&to| hivm(store) == "store" && !is_tensor(to))
    else {
        return false;
    };
    // Its own mode would end one that is already on.
    let function =
        std::iter::successors(Some(store), |op| op.parent()).find(|op| op.name() == "func.func");
    if is_atomic(store)
        && function.is_some_and(|function| AtomicModes::of(function).may_cover(store))
    {
        return false;
    }
    let layout = to.ty().shaped().and_then(|shaped| shaped.strided());
    layout.is_some_and(|layout| layout.strides.last() == Some(&Some(1)))
        && store.operand("src").is_some_and(|from| shape_of(from).len() == shape_of(to).len())
        && buffers(to).into_iter().all(is_global)
        && matches!(store.case("atomic_kind"), Some("none" | "add" | "max" | "min"))
        && !store.flag("may_implicit_transpose_with_last_axis")
}
