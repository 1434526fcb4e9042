//! Sums, extremes and pools. A sum is folded in pairs, in the type of its elements.

use tileproof_device::machine::Elements;
use tileproof_device::program::target::Pipe;
use tileproof_device::program::{
    Element, ElementType, Formula, Function, Halt, Operand, Operation, OperationKind, Overlap, View,
};
use tileproof_device::session::Stop;

use super::builtin::{Builtin, Done, U32, constant, unsigned};
use super::elementwise::Expression;
use crate::launch::Answer;

/// The bytes that the vector unit takes at a time.
const UNIT: i64 = 128;

/// One result for each element of the first write. A second takes the position of each among its operands.
fn fold(
    builtin: &Builtin,
    function: Function,
    from: View,
    writes: Vec<View>,
) -> Result<Operation, Halt> {
    let run = from.len() / writes[0].len().max(1);
    let kind = OperationKind::Reduce {
        formula: builtin.formula(function, from.ty)?,
        run,
        prefers_last: false,
    };
    Ok(Operation { kind, reads: vec![Operand::View(from)], writes })
}

/// `(src, count)`. The scalar unit waits for the result.
pub fn sum(builtin: &mut Builtin) -> Result<Answer, Stop> {
    let from = builtin.vector(0, builtin.pointee(0)?, builtin.int(1)?)?;
    let is_empty = from.is_empty();
    let to = builtin.on.temporary(from.ty, 1);
    builtin.compute(Overlap::Any, vec![fold(builtin, Function::Add, from, vec![to.clone()])?])?;
    builtin.on.wait_for(&[Pipe::Vector]);
    Ok(if is_empty { Answer::Value(0) } else { Answer::From(to) })
}

/// `(dst, src, count)`: the first element of each 128 bytes takes their sum. No source says what the others take.
pub fn reduce_sum(builtin: &mut Builtin) -> Done {
    builtin.expect(&[3])?;
    let ty = builtin.pointee(1)?;
    let len = builtin.int(2)?;
    let run = UNIT / ty.size() as i64;
    if len % run != 0 {
        return Err(builtin.unknown_form().into());
    }
    let from = builtin.vector(1, ty, len)?;
    let all = builtin.vector(0, ty, len)?;
    let sums = fold(builtin, Function::Add, from, vec![all.with_axes([(len.max(0) / run, run)])])?;
    builtin
        .compute(Overlap::Trailing, vec![Operation::new(OperationKind::Opaque(0), [], all), sums])
}

/// `(dst, src, count)`: the value, and directly after it the position of the first such. That has 64 bits, but code
/// that reads only 32 often leaves no room for more.
pub fn extreme(builtin: &mut Builtin, function: Function) -> Done {
    builtin.expect(&[3])?;
    let ty = builtin.pointee(1)?;
    let from = builtin.vector(1, ty, builtin.int(2)?)?;
    let value = builtin.vector(0, ty, 1)?;
    let wide = View {
        ty: ElementType::Int { width: 64, is_unsigned: true },
        base: value.base + ty.size() as i64,
        ..value.clone()
    };
    let position = if wide.is_inside() && wide.buffer.index.is_some() {
        wide
    } else {
        View { ty: U32, ..wide }
    };
    builtin.compute(Overlap::Any, vec![fold(builtin, function, from, vec![value, position])?])
}

/// The arguments `(channels, height, width, kernel height, kernel width, stride across, stride down)` of a pool.
struct Window {
    channels: i64,
    width: i64,
    kernel: [i64; 2],
    strides: [i64; 2],
    /// The rows and the columns of the result.
    pooled: [i64; 2],
}

impl Window {
    fn of(builtin: &Builtin, first: usize) -> Result<Self, Halt> {
        let [channels, height, width, rows, columns, across, down] = builtin.ints(first)?;
        // A stride plays no part along an axis that the kernel fills.
        let steps = |extent: i64, kernel: i64, stride: i64| {
            if kernel > extent { 0 } else { (extent - kernel) / stride.max(1) + 1 }
        };
        let pooled = [steps(height, rows, down), steps(width, columns, across)];
        Ok(Self { channels, width, kernel: [rows, columns], strides: [down, across], pooled })
    }

    fn results(&self) -> i64 {
        self.pooled[0].saturating_mul(self.pooled[1]).saturating_mul(self.channels)
    }

    /// An image with its channels last, as the elements of each window in turn.
    fn image(&self, builtin: &mut Builtin, position: usize, ty: ElementType) -> Result<View, Halt> {
        let row = self.width * self.channels;
        let axes = [
            (self.pooled[0], self.strides[0].saturating_mul(row)),
            (self.pooled[1], self.strides[1] * self.channels),
            (self.channels, 1),
            (self.kernel[0], row),
            (self.kernel[1], self.channels),
        ];
        builtin.strided(position, ty, &axes)
    }
}

/// `writes` gets the view of the results, as the first argument has them.
fn pool_into(
    builtin: &mut Builtin,
    function: Function,
    writes: impl FnOnce(&mut Builtin, View) -> Vec<View>,
) -> Done {
    let ty = builtin.pointee(1)?;
    let window = Window::of(builtin, 2)?;
    let from = window.image(builtin, 1, ty)?;
    let to = builtin.vector(0, ty, window.results())?;
    // With one window, a result that lies on a row replaces only elements that it has itself consumed.
    let is_on_a_row = window.pooled == [1, 1]
        && (to.base - from.base).checked_rem(window.channels * ty.size() as i64) == Some(0);
    let writes = writes(builtin, to);
    let overlap = if is_on_a_row && writes.len() == 1 { Overlap::Any } else { Overlap::Trailing };
    builtin.compute(overlap, vec![fold(builtin, function, from, writes)?])
}

/// `(dst, src, window…)`.
pub fn pool(builtin: &mut Builtin, function: Function) -> Done {
    builtin.expect(&[9])?;
    pool_into(builtin, function, |_, values| vec![values])
}

/// The same, but the results are positions within each window, as wide as the elements.
pub fn pool_index(builtin: &mut Builtin, function: Function) -> Done {
    builtin.expect(&[9])?;
    pool_into(builtin, function, |builtin, to| {
        vec![builtin.on.temporary(to.ty, to.len()), View { ty: unsigned(to.ty), ..to }]
    })
}

/// Both. A last argument has the bytes from the values to the positions.
pub fn pool_value_index(builtin: &mut Builtin, function: Function) -> Done {
    builtin.expect(&[10])?;
    let apart = builtin.int(9)?;
    pool_into(builtin, function, |_, to| {
        vec![to.clone(), View { ty: unsigned(to.ty), base: to.base + apart, ..to }]
    })
}

/// `(dst, gradients, positions, window…)`: each gradient goes to its position in its window, and the rest are zeros.
pub fn maxpool_backward(builtin: &mut Builtin) -> Done {
    builtin.expect(&[10])?;
    let ty = builtin.pointee(1)?;
    let window = Window::of(builtin, 3)?;
    let to = window.image(builtin, 0, ty)?;
    let image = builtin.int(4)?.saturating_mul(window.width).saturating_mul(window.channels);
    let tiles =
        |axis: usize| window.pooled[axis] == 1 || window.kernel[axis] == window.strides[axis];
    if !tiles(0) || !tiles(1) || to.len() as i64 != image || !to.is_inside() {
        return Err(builtin.unknown_form().into());
    }
    let each = window.kernel[0] * window.kernel[1];
    let spread = [(window.results(), 1), (each, 0)];
    let places = Elements::collect(unsigned(ty), (0..each as u64).map(Element::known));
    let places = builtin.on.holding(unsigned(ty), each as usize, &places)?;
    let mut expression = Expression::default();
    expression.push(Operand::View(builtin.strided(2, unsigned(ty), &spread)?));
    expression.push(Operand::View(places.with_axes([(window.results(), 0), (each, 1)])));
    expression.apply(Formula::on(Function::Equal, unsigned(ty)));
    expression.push(Operand::View(builtin.strided(1, ty, &spread)?));
    expression.push(constant(ty, 0.0));
    expression.apply(Formula::new(Function::Select, unsigned(ty), ty));
    builtin.compute(Overlap::InPlace, vec![expression.into_operation(to)])
}
