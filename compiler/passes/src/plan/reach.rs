//! Whether an op may get at bytes of a buffer that lie outside the view that it is given.

use tileproof_hivm::ir::{Editor, Mixed, Op, Value};

use super::effect::{Effect, effect};

const METADATA: &str = "memref.extract_strided_metadata";
const REINTERPRET: &str = "memref.reinterpret_cast";

/// An offset, and the size and stride of each axis.
type Layout<'m> = (Mixed<'m>, Vec<(i64, Mixed<'m>)>);

pub fn reaches_out(ir: &Editor, op: Op) -> bool {
    match op.name() {
        REINTERPRET => has_the_same_elements(op) != Some(true),
        METADATA => {
            op.result().is_some_and(|base| ir.users(base.id()).any(|u| u.name() != REINTERPRET))
        }
        "memref.view" => true,
        _ => op.flag("init_out_buffer") || matches!(effect(op), Effect::Any | Effect::Keeps),
    }
}

/// The compiler adds and merges axes by taking a view apart and casting its base.
fn has_the_same_elements(cast: Op) -> Option<bool> {
    let source = cast.operand("source")?;
    let metadata = source.defining_op().filter(|op| op.name() == METADATA);
    let view = metadata.map_or(Some(source), |metadata| metadata.operand("source"))?;
    let numbers = metadata.into_iter().flat_map(|metadata| metadata.results().skip(1));
    let mut numbers: Vec<_> = numbers.map(Mixed::Dynamic).collect();
    if numbers.len() > 1 {
        numbers.drain(1..=view.ty().shaped()?.rank());
    }
    let own: Vec<_> = cast.mixed("offsets")?.into_iter().chain(cast.mixed("strides")?).collect();
    Some(layout(view, &numbers)? == layout(cast.result()?, &own)?)
}

/// Without unit axes, and with neighbours that run on from one another merged. `numbers` stand in
/// where the type has no offset or stride.
fn layout<'m>(view: Value<'m>, numbers: &[Mixed<'m>]) -> Option<Layout<'m>> {
    let shaped = view.ty().shaped()?;
    let strided = shaped.strided()?;
    let number =
        |at: usize, known: Option<i64>| known.map(Mixed::Static).or(numbers.get(at).copied());
    let mut axes: Vec<(i64, Mixed)> = Vec::new();
    for (axis, &size) in shaped.shape.iter().enumerate().filter(|(_, size)| **size != Some(1)) {
        let size = size?;
        let stride = number(1 + axis, *strided.strides.get(axis)?)?;
        match (axes.last_mut(), stride) {
            (Some(outer), Mixed::Static(step))
                if outer.1 == Mixed::Static(step.checked_mul(size)?) =>
            {
                *outer = (outer.0.checked_mul(size)?, stride);
            }
            _ => axes.push((size, stride)),
        }
    }
    Some((number(0, strided.offset)?, axes))
}
