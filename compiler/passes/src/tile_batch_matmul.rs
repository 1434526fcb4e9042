//! `hivm-tile-batchmm-into-loop`: turns a batched product and its fixpipes into a loop over the batch.

use std::sync::Arc;

use tileproof_hivm::ir::{
    Attribute, Editor, NewOp, Op, OpId, Place, Shaped, Strided, Type, Value, ValueId,
};

use crate::analysis::flow::{is_visible_at, position_in};
use crate::analysis::live::Carried;
use crate::analysis::roles::{has_effect, hivm, is_memref, is_tensor, made_by, starts_sum};
use crate::builder::{Builder, Extent, shape_of, sliced, tensor_type};
use crate::refusal::Outcome;
use crate::sweep::sweep;

pub fn run(ir: &mut Editor, function: OpId, warnings: &mut Vec<String>) -> Outcome {
    let products: Vec<_> =
        ir.op(function).walk().filter(|&op| hivm(op) == "batchMmadL1").map(Op::id).collect();
    for product in products {
        let Some(moves) = fixpipes(ir, ir.op(product)) else {
            let place = ir.op(product).location();
            warnings.push(format!(
                "{place}: this batchMmadL1 is not tiled, since its sums go to more than fixpipes"
            ));
            continue;
        };
        let size = if gather(ir, product, &moves) { moves.len().max(1) } else { 1 };
        moves.chunks(size).for_each(|moves| tile(ir, product, moves));
    }
    sweep(ir, function, Carried::Keep);
    Ok(())
}

fn source_slice(fixpipe: Op<'_>) -> Option<Op<'_>> {
    made_by(fixpipe.operand("src")?, "tensor.extract_slice")
}

/// The users of a product, if each is a fixpipe of all its sums or of a block of them.
fn fixpipes(ir: &Editor, product: Op) -> Option<Vec<OpId>> {
    let has_batch = |value: Value| shape_of(value).len() == 3;
    let is_plain = ["a", "b", "c"].iter().all(|name| {
        product.operand(name).is_some_and(|value| has_batch(value) && is_tensor(value))
    });
    let mut all = Vec::new();
    for user in ir.users(product.result().filter(|_| is_plain)?.id()) {
        let is_block =
            user.name() == "tensor.extract_slice" && user.ints("static_strides") == Some(&[1; 3]);
        let source = if is_block { user.result() } else { product.result() };
        let moves = if is_block { ir.users(source?.id()).collect() } else { vec![user] };
        for op in moves {
            let to = op.operand("dst").filter(|&to| {
                hivm(op) == "fixpipe" && op.operand("src") == source && Some(to) != source
            })?;
            let is_strided =
                to.ty().shaped()?.strided().is_some() && is_tensor(to) == op.result().is_some();
            all.push((op.operands().take(2).all(has_batch) && is_strided).then_some(op.id())?);
        }
    }
    all.sort_by_key(|&op| product.block().and_then(|block| position_in(block, ir.op(op))));
    Some(all)
}

/// Moves all the fixpipes up to the first, so that one loop serves them, if that changes nothing.
fn gather(ir: &mut Editor, product: OpId, moves: &[OpId]) -> bool {
    let (Some(block), [first, .., last]) = (ir.op(product).block(), moves) else { return true };
    let is_beside = |&op: &OpId| {
        ir.op(op).block().is_some_and(|own| own.id() == block.id())
            && source_slice(ir.op(op)).is_none()
    };
    let between = block.ops().skip_while(|op| op.id() != *first).take_while(|op| op.id() != *last);
    let between: Vec<_> =
        between.filter(|op| !moves.contains(&op.id())).flat_map(Op::walk).collect();
    let is_obstacle =
        |op: Op| op.operands().any(is_memref) || has_effect(op) && hivm(op) != "debug";
    let destinations = moves.iter().filter_map(|&op| ir.op(op).operand("dst"));
    let late: Vec<_> =
        destinations.clone().filter(|&to| !is_visible_at(to, ir.op(*first))).collect();
    let empties: Option<Vec<_>> = late
        .iter()
        .map(|&to| made_by(to, "tensor.empty").filter(|op| op.operands().len() == 0).map(Op::id))
        .collect();
    // Two buffers may overlap, and one loop would interleave their writes.
    let can_move = moves.iter().all(is_beside)
        && !between.into_iter().any(is_obstacle)
        && destinations.filter(|&to| is_memref(to)).count() <= 1;
    let Some(empties) = empties.filter(|_| can_move) else { return false };
    empties.into_iter().for_each(|empty| ir.move_op(empty, Place::Before(*first)));
    moves.windows(2).for_each(|pair| ir.move_op(pair[1], Place::After(pair[0])));
    true
}

/// The loop goes where the first fixpipe is. If there are several, none takes a slice.
fn tile(ir: &mut Editor, product: OpId, moves: &[OpId]) {
    let operand =
        |ir: &Editor, op: OpId, name| ir.op(op).operand(name).expect("it is required").id();
    let window = source_slice(ir.op(moves[0]))
        .map(|slice| ["offsets", "sizes"].map(|list| Extent::list(slice.mixed(list))));
    let mut builder = Builder::new(ir, Place::Before(moves[0]));
    let batch = builder.sizes(operand(builder.ir, moves[0], "src"))[0];
    let [first, end, step] =
        [Extent::Static(0), batch, Extent::Static(1)].map(|bound| builder.index(bound));
    let tensors = moves
        .iter()
        .map(|&op| operand(builder.ir, op, "dst"))
        .filter(|&to| is_tensor(builder.ir.value(to)));
    let range = NewOp::new("scf.for")
        .with("lowerBound", [first])
        .with("upperBound", [end])
        .with("step", [step]);
    let new = range.with("initArgs", tensors);
    let repeat = builder.op(new);
    let body = ir.add_block(repeat, 0);
    let counter = ir.add_argument(body, Type::Index);

    let mut builder = Builder::new(ir, Place::End(body));
    let index = window
        .as_ref()
        .map(|[offsets, _]| offsets[0])
        .filter(|&offset| offset != Extent::Static(0))
        .map_or(counter, |offset| {
            let offset = builder.index(offset);
            builder.value(
                NewOp::new("arith.addi").with("lhs", [counter]).with("rhs", [offset]),
                Type::Index,
            )
        });
    let mut sums = one_product(&mut builder, product, index);
    if let Some([offsets, sizes]) = &window {
        let ty = tensor_type(
            sizes[1..].iter().map(|size| size.known()).collect(),
            builder.type_of(sums).element().clone(),
        );
        sums = builder.value(
            sliced(
                NewOp::new("tensor.extract_slice").with("source", [sums]),
                &offsets[1..],
                &sizes[1..],
            ),
            ty,
        );
    }
    let mut filled = Vec::new();
    for &op in moves {
        let to = operand(builder.ir, op, "dst");
        let Some(old) = builder.ir.op(op).result().map(Value::id) else {
            let part = matrix_of(&mut builder, to, counter);
            builder.copy(op, &[("src", sums), ("dst", part)]);
            continue;
        };
        let ty = builder.type_of(to);
        let carried = builder.ir.add_argument(body, ty.clone());
        let result = builder.ir.add_result(repeat, ty.clone());
        let (offsets, sizes) = window_of(&mut builder, to, counter);
        let part_type =
            tensor_type(sizes[1..].iter().map(|size| size.known()).collect(), ty.element().clone());
        let part = builder.value(
            sliced(NewOp::new("tensor.extract_slice").with("source", [carried]), &offsets, &sizes),
            part_type.clone(),
        );
        let copy = builder.copy(op, &[("src", sums), ("dst", part)]);
        let moved = builder.ir.op(copy).result().expect("the original has one").id();
        builder.ir.set_type(moved, part_type);
        let insert =
            NewOp::new("tensor.insert_slice").with("source", [moved]).with("dest", [carried]);
        filled.push(builder.value(
            sliced(insert, &offsets, &sizes).attr("elide_after_bufferize", Attribute::Unit),
            ty,
        ));
        builder.ir.replace_uses(old, result);
    }
    builder.op(NewOp::new("scf.yield").with("operands", filled));
    moves.iter().for_each(|&op| ir.erase(op));
}

fn one_product(builder: &mut Builder, product: OpId, index: ValueId) -> ValueId {
    let old = builder.ir.op(product);
    let operands: Vec<_> = old
        .operands()
        .enumerate()
        .filter_map(|(at, value)| Some((old.group_at(at)?, value.id())))
        .collect();
    let attributes = old.properties().iter().chain(old.attributes().iter());
    let mut new = attributes
        .fold(NewOp::new("hivm.hir.mmadL1"), |new, (name, value)| new.attr(name, value.clone()));
    let is_fresh = starts_sum(old) == Some(true);
    let mut ty = Type::Unknown;
    for group in operands.chunk_by(|a, b| a.0 == b.0) {
        let (name, whole) = group[0];
        let values = match name {
            "c" if is_fresh => {
                let sizes = builder.sizes(whole);
                let element = builder.type_of(whole).element().clone();
                vec![builder.empty(&sizes[1..], element)]
            }
            "a" | "b" | "c" => vec![matrix_of(builder, whole, index)],
            _ => group.iter().map(|&(_, value)| value).collect(),
        };
        ty = if name == "c" { builder.type_of(values[0]) } else { ty };
        new = new.with(name, values);
    }
    builder.value(new, ty)
}

/// The offsets and sizes of one matrix in a batch.
fn window_of(builder: &mut Builder, whole: ValueId, index: ValueId) -> ([Extent; 3], [Extent; 3]) {
    let sizes = builder.sizes(whole);
    let zero = Extent::Static(0);
    ([Extent::Dynamic(index), zero, zero], [Extent::Static(1), sizes[1], sizes[2]])
}

fn matrix_of(builder: &mut Builder, whole: ValueId, index: ValueId) -> ValueId {
    let (offsets, sizes) = window_of(builder, whole, index);
    let ty = builder.type_of(whole);
    let shape = sizes[1..].iter().map(|size| size.known()).collect();
    let (name, ty) = match &ty {
        Type::MemRef(batch) => {
            let strides =
                batch.strided().map(|layout| layout.strides[1..].to_vec()).unwrap_or_default();
            let layout = Some(Attribute::Strided(Arc::new(Strided { offset: None, strides })));
            (
                "memref.subview",
                Type::MemRef(Arc::new(Shaped { shape, layout, ..Shaped::clone(batch) })),
            )
        }
        _ => ("tensor.extract_slice", tensor_type(shape, ty.element().clone())),
    };
    builder.value(sliced(NewOp::new(name).with("source", [whole]), &offsets, &sizes), ty)
}
