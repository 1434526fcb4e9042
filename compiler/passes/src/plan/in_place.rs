//! When a vector op may write its result over an operand.
//!
//! The ops are those that the vendor's planner runs in place, and `copy`. The layouts are those in
//! which no element is written before the last read of its bytes.

use tileproof_hivm::ir::{Mixed, Op, Shaped, Value};

use super::memory::{Memory, dynamic_sizes, integer};

/// Single instructions that the ISA allows in place.
const BY_THE_ISA: [&str; 7] = ["vadd", "vand", "vmax", "vmin", "vmul", "vor", "vsub"];
/// Calls of the library that take their elements in order.
const BY_THE_LIBRARY: [&str; 21] = [
    "vabs", "vcast", "vcmp", "vcos", "vdiv", "verf", "vexp", "vln", "vmod", "vnot", "vpow", "vrec",
    "vrelu", "vrsqrt", "vsel", "vshl", "vshr", "vsin", "vsqrt", "vtanh", "vxor",
];

/// Whether `op` keeps its values if the buffers of `source` and of its destination have one
/// address. With `is_restricted`, only the ISA counts.
pub fn may_overwrite(op: Op, source: Value, is_restricted: bool) -> bool {
    op.operand("dst").is_some_and(|destination| {
        [source, destination].iter().all(|&value| Memory::of(value) == Some(Memory::UB))
            && streams(op, is_restricted)
            && is_read_once(op, source, destination)
            && stays_behind(op, source, destination) == Some(true)
    })
}

fn streams(op: Op, is_restricted: bool) -> bool {
    let name = op.name().strip_prefix("hivm.hir.").unwrap_or_default();
    let has = |list| op.ints(list).is_some_and(|axes| !axes.is_empty());
    let is_direct = BY_THE_ISA.contains(&name) && !has("broadcast")
        || name == "copy" && op.attr("pad_mode").is_none();
    // A scratch buffer that only holds a stretched operand does not make the op take several
    // passes.
    let is_one_pass = op.operand("temp_buffer").is_none()
        || has("broadcast")
        || name == "vdiv" && op.group("src").any(|source| source.ty().shaped().is_none());
    let is_listed = BY_THE_ISA.contains(&name) || BY_THE_LIBRARY.contains(&name);
    !has("transpose") && (is_direct || is_listed && is_one_pass && !is_restricted)
}

/// The size of an axis, as far as the value's type or its op tells.
fn size(value: Value<'_>, axis: usize) -> Option<Mixed<'_>> {
    let shape = &value.ty().shaped()?.shape;
    if let Some(size) = shape.get(axis)? {
        return Some(Mixed::Static(*size));
    }
    let op = value.defining_op()?;
    let size = match op.mixed("sizes") {
        Some(sizes) => *sizes.get(axis).filter(|_| sizes.len() == shape.len())?,
        None => {
            let earlier = shape[..axis].iter().filter(|size| size.is_none()).count();
            Mixed::Dynamic(dynamic_sizes(op).nth(earlier)?)
        }
    };
    Some(match size {
        Mixed::Dynamic(operand) => integer(operand).map_or(size, Mixed::Static),
        Mixed::Static(_) => size,
    })
}

/// Whether the source is not stretched. Along an axis that the op does not broadcast, sizes must
/// agree.
fn is_read_once(op: Op, source: Value, destination: Value) -> bool {
    let [from, to] = [source, destination].map(|value| value.ty().shaped().map_or(0, Shaped::rank));
    let broadcast = op.ints("broadcast").unwrap_or_default();
    let agrees = |axis| match [source, destination].map(|value| size(value, axis)) {
        [Some(Mixed::Static(a)), Some(Mixed::Static(b))] => a == b,
        [Some(a), Some(b)] if a == b => true,
        _ => !broadcast.contains(&(axis as i64)),
    };
    from == to && (0..from).all(agrees)
}

/// Whether both start at one bit, and each element of the result ends no later than that of the
/// source.
fn stays_behind(op: Op, source: Value, destination: Value) -> Option<bool> {
    let from = source.ty().shaped()?;
    let to = destination.ty().shaped()?;
    let read = from.strided()?;
    let written = to.strided()?;
    let wide = i64::from(from.element.width()?);
    let narrow = i64::from(to.element.width()?);
    if narrow > wide || read.offset?.checked_mul(wide)? != written.offset?.checked_mul(narrow)? {
        return Some(false);
    }
    if narrow < wide && op.name() != "hivm.hir.vcmp" {
        let is_one_run = read.strides == [Some(1)] && written.strides == [Some(1)];
        return Some(op.name() == "hivm.hir.vcast" && is_one_run);
    }
    if from.layout.is_none() && to.layout.is_none() {
        return Some(true);
    }
    // The source's elements must lie in the order in which they are taken.
    let mut inner_span = 0_i64;
    for axis in (0..from.rank()).rev().filter(|&axis| from.shape[axis] != Some(1)) {
        let ahead = read.strides[axis]?;
        let behind = written.strides[axis]?;
        let is_behind = 0 < behind && behind.checked_mul(narrow)? <= ahead.checked_mul(wide)?;
        if ahead <= inner_span || !is_behind {
            return Some(false);
        }
        let steps = from.shape[axis].map_or(0, |size| (size - 1).max(0));
        inner_span = inner_span.checked_add(steps.checked_mul(ahead)?)?;
    }
    Some(true)
}
