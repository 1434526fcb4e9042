//! Matrix products, and convolutions that are such products.
//!
//! WRAM has 64 lanes, and one copy deals its bytes to them in 64 equal runs. Lane `i` must get the filters `i`,
//! `i + 64` and so on. Only a filter that one contiguous copy has put there is modelled.

use tileproof_device::program::target::Memory;
use tileproof_device::program::{
    ElementType, Formula, Function, Halt, Operand, Operation, OperationKind, Overlap, Rows, Start,
    ViewAxis,
};
use tileproof_tensor::Format;

use super::builtin::{Builtin, Done};
use super::elementwise::Expression;
use super::streams::own_bytes;
use crate::notice::unmodelled;

const LANES: i64 = 64;
const F32: ElementType = ElementType::Float(Format::F32);

/// The filters in order, as they lie in memory once they are dealt to the lanes.
fn dealt(builtin: &Builtin, filters: i64, k: i64) -> Result<[ViewAxis; 3], Halt> {
    let each = filters / LANES;
    if filters % LANES == 0 {
        Ok([(each, k), (LANES, each * k), (k, 1)])
    } else {
        Err(builtin.unknown_form())
    }
}

/// `(dst, src, filters, height, width, channels)`.
pub fn reshape_filter(builtin: &mut Builtin) -> Done {
    builtin.expect(&[6])?;
    let ty = builtin.pointee(1)?;
    let [filters, height, width, channels] = builtin.ints(2)?;
    let k = (height * width).saturating_mul(channels).min(i32::MAX.into());
    let to = builtin.strided(0, ty, &dealt(builtin, filters, k)?)?;
    let from = builtin.vector(1, ty, to.len() as i64)?;
    builtin.compute(Overlap::InPlace, vec![Operation::copy(to, Operand::View(from))])
}

/// `(dst, src, filter, channels, height, width, kernel height, kernel width, two strides, filters, [position])`.
pub fn conv(builtin: &mut Builtin) -> Done {
    builtin.expect(&[11, 12])?;
    let [k, height, width, window @ .., n] = builtin.ints::<8>(3)?;
    if window != [1; 4] {
        return Err(builtin.unknown_form().into());
    }
    multiply(builtin, [height * width, k, n], 11)
}

/// `(dst, a, b, m, k, n, [position])`.
pub fn matmul(builtin: &mut Builtin) -> Done {
    builtin.expect(&[6, 7])?;
    multiply(builtin, builtin.ints(3)?, 6)
}

/// The result is multiplied by 2 to the argument at `position`, if there is one.
fn multiply(builtin: &mut Builtin, [m, k, n]: [i64; 3], position: usize) -> Done {
    let ty = builtin.pointee(1)?;
    let sum = match ty {
        _ if builtin.pointee(2)? != ty => return Err(builtin.unknown_form().into()),
        ElementType::BYTE => ElementType::Int { width: 32, is_unsigned: false },
        ElementType::Float(Format::F16 | Format::BF16 | Format::F32) => F32,
        _ => return Err(builtin.unknown_form().into()),
    };
    let a = builtin.strided(1, ty, &[(m, k), (k, 1)])?;
    let b = builtin.view_in(&[Memory::Wram], 2, ty, &dealt(builtin, n, k)?)?;
    if own_bytes(&b).is_some_and(|bytes| !builtin.on.state.streams.filters.contains(&bytes)) {
        return Err(unmodelled("A filter that was not put in WRAM by one contiguous copy").into());
    }
    let to = builtin.strided(0, builtin.pointee(0)?, &[(m, n), (n, 1)])?;
    let sums = builtin.on.temporary(sum, to.len());
    let rows = |columns: i64| Rows { columns: columns as usize, pitch: columns as usize };
    let kind = OperationKind::Mmad { factors: rows(k), sums: rows(n), start: Start::Zero };
    builtin.compute(
        Overlap::InPlace,
        vec![Operation::new(kind, [a.clone(), b.clone()].map(Operand::View), sums.clone())],
    )?;
    let mut expression = Expression::default();
    expression.push(Operand::View(sums));
    expression.apply(Formula::new(Function::Convert, sum, F32));
    if position < builtin.arguments.len() {
        expression.scale(builtin.int(position)?);
    }
    expression.apply(Formula::new(Function::Convert, F32, to.ty));
    [a, b].into_iter().for_each(|factor| expression.depend_on(factor));
    builtin.compute(Overlap::Any, vec![expression.into_operation(to)])
}
