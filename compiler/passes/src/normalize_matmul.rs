//! `hivm-normalize-matmul`: states each product's real m, k and n, and leaves it no start value but another
//! product's sums or a row of biases. The cube can start from nothing else.

use tileproof_hivm::ir::{
    Attribute, Editor, FloatType, Mixed, NewOp, Op, OpId, Place, Type, Value, ValueId,
};

use crate::analysis::flow::{Merge, is_loop, is_visible_at, origins};
use crate::analysis::live::Carried;
use crate::analysis::roles::{constant, hivm, is_mmad, is_product, is_tensor, made_by, starts_sum};
use crate::builder::{Builder, Extent, shape_of};
use crate::refusal::{Outcome, refuse};
use crate::sweep::sweep;

const SIZES: [&str; 3] = ["real_m", "real_k", "real_n"];
/// The kernel's promise that only the padding along k reaches its outputs.
const PAD_ONLY_K: &str = "dot_pad_only_k";

pub fn run(ir: &mut Editor, function: OpId) -> Outcome {
    let products: Vec<_> = ir.op(function).walk().filter(|&op| is_mmad(op)).map(Op::id).collect();
    for &product in &products {
        if has_foreign_start(ir.op(product)) && states_a_part(ir.op(product)) {
            return refuse(
                ir.op(product),
                "adds to only a part of a tensor outside L0C; take that slice first",
            );
        }
        state_sizes(ir, product)?;
        take_start_as_bias(ir, product);
        take_later_sum_as_bias(ir, product);
    }
    // Each that is parted gives the next one a start value that is no longer in L0C.
    loop {
        let mut has_changed = false;
        for &product in &products {
            if has_foreign_start(ir.op(product)) {
                add_start_afterwards(ir, product)?;
                has_changed = true;
            }
        }
        if !has_changed {
            sweep(ir, function, Carried::Keep);
            return Ok(());
        }
    }
}

fn operand(ir: &Editor, op: OpId, name: &str) -> ValueId {
    ir.op(op).operand(name).expect("the verifier has seen to it").id()
}

/// Whether it came with an m or an n that is below that of its sums.
fn states_a_part(product: Op) -> bool {
    let Some(&[.., rows, columns]) = product.operand("c").map(shape_of) else { return false };
    let [m, k, n] = SIZES.map(|name| product.operand(name).and_then(constant));
    [m, k, n] != [Some(0); 3]
        && [(m, rows), (n, columns)].iter().any(|(real, whole)| whole.is_some() && real != whole)
}

fn state_sizes(ir: &mut Editor, product: OpId) -> Outcome {
    let op = ir.op(product);
    let rank = if hivm(op) == "mmadL1" { 2 } else { 3 };
    let is_unset = SIZES.iter().all(|name| op.operand(name).and_then(constant) == Some(0));
    if !is_unset || op.operand("c").is_some_and(|sums| shape_of(sums).len() > 3) {
        return Ok(());
    } else if ["a", "b", "c"]
        .iter()
        .any(|name| op.operand(name).map(|value| shape_of(value).len()) != Some(rank))
    {
        return refuse(op, format!("needs operands of rank {rank}"));
    }
    let [[m, a_k], [b_k, n]] = [("a", "a_transpose"), ("b", "b_transpose")].map(|(name, flag)| {
        let factor = operand(ir, product, name);
        let defined = defined_part(ir, factor);
        let mut builder = Builder::new(ir, Place::Before(product));
        let whole = builder.sizes(factor);
        let size = |axis: usize| {
            defined
                .as_ref()
                .map_or((whole[axis], false), |part| (part[axis], part[axis] != whole[axis]))
        };
        let [rows, columns] = [rank - 2, rank - 1].map(size);
        if ir.op(product).flag(flag) { [columns, rows] } else { [rows, columns] }
    });
    let k = if a_k.1 || !b_k.1 { a_k } else { b_k };
    for (name, (size, _)) in SIZES.into_iter().zip([m, k, n]) {
        let size = Builder::new(ir, Place::Before(product)).index(size);
        ir.set_group(product, name, [size]);
    }
    if a_k.0 == b_k.0 {
        ["a", "b"]
            .into_iter()
            .for_each(|name| drop_padding(ir, product, operand(ir, product, name)));
    }
    Ok(())
}

/// The one load that fills the corner of a factor's buffer, and the view that it fills.
fn partial_load<'m>(ir: &'m Editor, factor: ValueId) -> Option<(Op<'m>, Op<'m>)> {
    let tensor = made_by(ir.value(factor), "bufferization.to_tensor")?;
    let buffer = made_by(tensor.operand("memref")?, "memref.alloc")?.result()?;
    let [view] =
        ir.users(buffer.id()).filter(|user| user.id() != tensor.id()).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let is_all = |list, wanted| {
        view.mixed(list)
            .is_some_and(|list| list.iter().all(|&entry| entry == Mixed::Static(wanted)))
    };
    let part = view.result().filter(|_| {
        view.name() == "memref.subview" && is_all("offsets", 0) && is_all("strides", 1)
    })?;
    let [load] = ir.users(part.id()).collect::<Vec<_>>()[..] else { return None };
    let is_plain = hivm(load) == "load"
        && load.operand("dst") == Some(part)
        && shape_of(part).len() == shape_of(buffer).len();
    // Otherwise the rest of the buffer may hold what an earlier trip loaded.
    let innermost_loop = |op: Op<'m>| {
        std::iter::successors(op.parent(), |op| op.parent()).find(|&op| is_loop(op)).map(Op::id)
    };
    let is_fresh = innermost_loop(buffer.defining_op()?) == innermost_loop(load);
    (is_plain && is_fresh && is_visible_at(part, tensor)).then_some((load, view))
}

/// The sizes of the part of a factor that counts, if that is not all. Padding counts, unless the kernel
/// has marked it as zeros that only fill up k.
fn defined_part(ir: &Editor, factor: ValueId) -> Option<Vec<Extent>> {
    let (load, view) = partial_load(ir, factor)?;
    let is_marked = ir.users(factor).any(|user| user.flag(PAD_ONLY_K));
    let is_ignored = load.operand("pad_value").is_none_or(|pad| is_marked && is_zero(pad));
    is_ignored.then(|| Extent::list(view.mixed("sizes")))
}

fn is_zero(value: Value) -> bool {
    constant(value) == Some(0)
        || value.constant().and_then(Attribute::as_float).is_some_and(|float| float.value() == 0.0)
}

fn drop_padding(ir: &mut Editor, product: OpId, factor: ValueId) {
    let is_private = ir.users(factor).all(|user| user.id() == product || user.flag(PAD_ONLY_K));
    let Some(load) = partial_load(ir, factor)
        .map(|(load, _)| load.id())
        .filter(|_| is_private && defined_part(ir, factor).is_some())
    else {
        return;
    };
    ["pad_value", "init_condition"].into_iter().for_each(|group| ir.set_group(load, group, []));
    ["pad_mode", "init_out_buffer"].into_iter().for_each(|name| ir.remove_attr(load, name));
}

/// The row that `value` repeats. The cube widens f16 itself.
fn repeated_row(value: Value<'_>) -> Option<Value<'_>> {
    let row = made_by(value, "hivm.hir.vbrc")
        .filter(|op| op.ints("broadcast_dims") == Some(&[0]))?
        .operand("src")?;
    if !matches!((shape_of(row), shape_of(value)), ([Some(1), own], [_, columns]) if own == columns)
        || !is_tensor(row)
    {
        return None;
    }
    let flat = made_by(row, "tensor.expand_shape").and_then(|op| op.operand("src")).unwrap_or(row);
    let narrow =
        made_by(flat, "hivm.hir.vcast").and_then(|cast| cast.operand("src")).filter(|&narrow| {
            let types = [narrow, flat].map(|value| value.ty().element().clone());
            types == [FloatType::F16, FloatType::F32].map(Type::Float)
                && shape_of(narrow) == shape_of(flat)
                && is_tensor(narrow)
        });
    Some(narrow.unwrap_or(row))
}

fn can_take_bias(product: Op) -> bool {
    hivm(product) == "mmadL1"
        && product.result().is_some()
        && product.operand("per_channel_bias").is_none()
}

fn start_afresh(ir: &mut Editor, product: OpId) {
    let start = operand(ir, product, "c");
    let mut builder = Builder::new(ir, Place::Before(product));
    let always = builder.constant(1, Type::I1);
    let fresh = builder.empty_like(start);
    ir.set_group(product, "init_condition", [always]);
    ir.set_group(product, "c", [fresh]);
}

fn take_start_as_bias(ir: &mut Editor, product: OpId) {
    let op = ir.op(product);
    if let Some(row) = op
        .operand("c")
        .and_then(repeated_row)
        .filter(|_| can_take_bias(op) && starts_sum(op) == Some(false))
    {
        ir.set_group(product, "per_channel_bias", [row.id()]);
        start_afresh(ir, product);
    }
}

/// The sums of a loop that does nothing with them but start on its first trip and add on the others.
fn sums_of_loop<'m>(ir: &'m Editor, product: Op<'m>) -> Option<Value<'m>> {
    let merge = Merge::of(product.operand("c")?).filter(|merge| merge.owner.name() == "scf.for")?;
    let ([carried, sums], [start, next]) =
        (&merge.receivers[..], &merge.incoming().collect::<Vec<_>>()[..])
    else {
        return None;
    };
    let test = made_by(product.operand("init_condition")?, "arith.cmpi")
        .filter(|test| test.case("predicate") == Some("eq"))?;
    let first = merge.owner.operand("lowerBound")?;
    let counter = merge.owner.body("body")?.arguments().next()?;
    let is_first = |value: Value| {
        value == first || constant(value).is_some_and(|number| constant(first) == Some(number))
    };
    let is_first_trip =
        test.operands().any(|value| value == counter) && test.operands().any(is_first);
    let is_private = [carried, next].iter().all(|value| ir.users(value.id()).len() == 1);
    let is_plain = product.result() == Some(*next) && made_by(*start, "tensor.empty").is_some();
    (is_first_trip && is_private && is_plain).then_some(*sums)
}

/// `sums + row` becomes a sum that starts from the row.
fn take_later_sum_as_bias(ir: &mut Editor, product: OpId) -> Option<()> {
    let op = Some(ir.op(product)).filter(|&op| can_take_bias(op))?;
    let sums = sums_of_loop(ir, op)?;
    let [add] = ir.users(sums.id()).collect::<Vec<_>>()[..] else { return None };
    let is_plain = hivm(add) == "vadd"
        && ["broadcast", "transpose"].iter().all(|name| add.ints(name) == Some(&[]));
    let row = repeated_row(add.group("src").find(|&term| term != sums)?)?;
    let total = add
        .result()
        .filter(|total| total.ty() == sums.ty() && add.group("src").any(|term| term == sums))?;
    let [row, total, sums] =
        (is_plain && is_visible_at(row, op)).then(|| [row, total, sums].map(Value::id))?;
    ir.set_group(product, "per_channel_bias", [row]);
    ir.replace_uses(total, sums);
    Some(())
}

fn has_foreign_start(product: Op) -> bool {
    let Some(start) =
        product.operand("c").filter(|&start| is_tensor(start) && starts_sum(product) != Some(true))
    else {
        return false;
    };
    let sources = origins(start, |value| {
        Merge::of(value).map(|merge| merge.incoming().collect()).unwrap_or_default()
    });
    !sources.iter().all(|source| {
        source.defining_op().is_some_and(|op| is_product(op) || op.name() == "tensor.empty")
    })
}

fn add_start_afterwards(ir: &mut Editor, product: OpId) -> Outcome {
    let op = ir.op(product);
    let (Some(sums), always_adds) = (op.result().map(Value::id), starts_sum(op) == Some(false))
    else {
        return refuse(op, "has a tensor to start from, and no result");
    };
    // A bias counts only where the product starts a sum.
    if op.operand("per_channel_bias").is_some() && !always_adds {
        return refuse(op, "may start from its bias or from a tensor outside L0C; split it in two");
    }
    let [start, starts] = ["c", "init_condition"].map(|name| operand(ir, product, name));
    let users: Vec<_> = ir.users(sums).map(Op::id).collect();
    ir.set_group(product, "per_channel_bias", []);
    start_afresh(ir, product);
    let mut builder = Builder::new(ir, Place::After(product));
    let fresh = builder.empty_like(start);
    let mut total = builder.apply(NewOp::new("hivm.hir.vadd"), &[sums, start], fresh);
    if !always_adds {
        let choice = NewOp::new("arith.select")
            .with("condition", [starts])
            .with("true_value", [sums])
            .with("false_value", [total]);
        total = builder.value(choice, builder.type_of(sums));
    }
    ir.replace_uses_if(sums, total, |user| users.contains(&user.id()));
    Ok(())
}
