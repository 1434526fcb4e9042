//! Builtins that work element by element.

use std::ops::Range;
use std::sync::Arc;

use tileproof_device::program::function::Rounding;
use tileproof_device::program::{
    ElementType, Formula, Function, Halt, Operand, Operation, OperationKind, Overlap, Scalar, Term,
    View,
};
use tileproof_tensor::Format;

use super::builtin::{Builtin, Done, constant};

const F32: ElementType = ElementType::Float(Format::F32);
/// Counts are rounded up to a multiple of at most this.
const MOST_PADDING: i64 = 128;

/// One step of a recipe, in postfix order. All are in the type of the operands.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    A,
    B,
    Constant(f64),
    Apply(Function),
    Round(Rounding),
}

/// The order of a builtin's arguments.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// `(dst, a, count)`.
    Unary,
    /// `(dst, a, b, count)`, where `b` may be a scalar.
    Binary,
    /// `(dst, a, b, count, count of b)`.
    Cycle,
    /// As `Binary`, with one bit for each result.
    Bits,
    /// `(count, dst, a)` or `(count, dst, a, b)`.
    CountFirst,
}

/// The terms of an expression, with what they read.
#[derive(Default)]
pub struct Expression {
    terms: Vec<Term>,
    reads: Vec<Operand>,
}

impl Expression {
    pub fn push(&mut self, operand: Operand) {
        self.terms.push(Term::Read(self.reads.len()));
        self.reads.push(operand);
    }

    pub fn apply(&mut self, formula: Formula) {
        self.terms.push(Term::Apply(Formula { is_instruction: true, ..formula }));
    }

    /// Multiplies an f32 by a power of two, as a fixed-point position does.
    pub fn scale(&mut self, exponent: i64) {
        self.push(constant(F32, (exponent as f64).exp2()));
        self.apply(Formula::on(Function::Mul, F32));
    }

    /// Something else that its result follows from.
    pub fn depend_on(&mut self, view: View) {
        self.reads.push(Operand::View(view));
    }

    pub fn into_operation(self, to: View) -> Operation {
        let kind = match self.terms[..] {
            [.., Term::Apply(formula)]
                if self.terms.len() == self.reads.len() + 1
                    && self.reads.len() == formula.function.arity() =>
            {
                OperationKind::Map(formula)
            }
            _ => OperationKind::Expression(self.terms),
        };
        Operation::new(kind, self.reads, to)
    }
}

impl Builtin<'_, '_, '_> {
    /// Some builtins mean another function on integers.
    pub fn formula(&self, function: Function, ty: ElementType) -> Result<Formula, Halt> {
        let (function, ty) = match function {
            _ if ty.format().is_some() => (function, ty),
            Function::Div => (Function::Quotient, ty),
            Function::MaxNumber => (Function::Max, ty),
            Function::MinNumber => (Function::Min, ty),
            Function::ShiftRight => (function, ty.with_sign(true)),
            _ => (function, ty),
        };
        if function.takes(ty) { Ok(Formula::on(function, ty)) } else { Err(self.unknown_form()) }
    }

    pub fn evaluate(&mut self, expression: Expression, to: View) -> Done {
        self.compute(Overlap::Trailing, vec![expression.into_operation(to)])
    }
}

pub fn map(builtin: &mut Builtin, recipe: &[Step], form: Form) -> Done {
    let has_b = recipe.iter().any(|step| matches!(step, Step::B));
    // The positions of the destination, the count, and the count of `b`.
    let (arguments, [dst, count, period]) = match form {
        Form::Unary => (3, [0, 2, 2]),
        Form::Binary | Form::Bits => (4, [0, 3, 3]),
        Form::Cycle => (5, [0, 3, 4]),
        Form::CountFirst => (3 + usize::from(has_b), [1, 0, 0]),
    };
    builtin.expect(&[arguments])?;
    let ty = builtin.pointee(dst + 1)?;
    let len = builtin.int(count)?;
    let result = if matches!(form, Form::Bits) { ElementType::BOOL } else { ty };
    let is_alike = |position| {
        builtin
            .pointee(position)
            .ok()
            .is_none_or(|own| own.width() == ty.width() && own.format() == ty.format())
    };
    if result == ty && !is_alike(dst) || has_b && !is_alike(dst + 2) {
        return Err(builtin.unknown_form().into());
    }
    let mut expression = Expression::default();
    for &step in recipe {
        match step {
            Step::A => expression.push(builtin.operand(dst + 1, ty, len, len)?),
            Step::B => expression.push(builtin.operand(dst + 2, ty, len, builtin.int(period)?)?),
            Step::Constant(value) => expression.push(constant(ty, value)),
            Step::Apply(function) => {
                expression.apply(Formula { to: result, ..builtin.formula(function, ty)? })
            }
            Step::Round(rounding) => {
                expression.apply(Formula { rounding, ..builtin.formula(Function::Round, ty)? })
            }
        }
    }
    let to = builtin.vector(dst, result, len)?;
    builtin.evaluate(expression, to)
}

/// `(dst, src, count)`, and then the position of each side that is an integer: it stands for itself times 2 to that.
pub fn convert(builtin: &mut Builtin, formula: Formula) -> Done {
    builtin.expect(&[3, 4, 5])?;
    let len = builtin.int(2)?;
    let positions =
        (3..builtin.arguments.len()).map(|at| builtin.int(at)).collect::<Result<Vec<_>, _>>()?;
    let from = builtin.vector(1, formula.from, len)?;
    let to = builtin.vector(0, formula.to, len)?;
    let sound = lanes_before_overtaking(&to, &from).unwrap_or(to.len() as i64);
    let lanes = |view: &View, lanes: Range<i64>| View {
        offset: lanes.start,
        ..view.with_axes([(lanes.end - lanes.start, 1)])
    };
    let mut expression = Expression::default();
    expression.push(Operand::View(lanes(&from, 0..sound)));
    match (&positions[..], formula.from.format(), formula.to.format()) {
        _ if positions.iter().all(|&position| position == 0) => expression.apply(formula),
        (&[position], Some(_), None) | (&[position], None, Some(_)) => {
            expression.apply(Formula { to: F32, ..formula });
            expression.scale(if formula.to.format().is_some() { position } else { -position });
            expression.apply(Formula { from: F32, ..formula });
        }
        _ => return Err(builtin.unknown_form().into()),
    }
    if sound >= len {
        return builtin.evaluate(expression, to);
    }
    let padding = [Operand::View(lanes(&from, sound..len))];
    let padding = Operation::new(OperationKind::Opaque(0), padding, lanes(&to, sound..len));
    builtin.compute(Overlap::Any, vec![expression.into_operation(lanes(&to, 0..sound)), padding])
}

/// Shipped kernels widen in place with a count that is rounded up, so the result overtakes its source in the padding.
/// If that is all, these are the lanes before it does. The rest are not known.
fn lanes_before_overtaking(to: &View, from: &View) -> Option<i64> {
    let gain = to.ty.size() as i64 - from.ty.size() as i64;
    let is_one_buffer = Arc::ptr_eq(&to.buffer, &from.buffer);
    let sound = (from.base - to.base).checked_div(gain).filter(|_| is_one_buffer && gain > 0)?;
    (sound > 0 && (1..MOST_PADDING).contains(&(to.len() as i64 - sound))).then_some(sound)
}

/// `(count, dst, src)`.
pub fn cast_to_int(builtin: &mut Builtin) -> Done {
    let &[count, dst, src] = builtin.arguments else { return Err(builtin.unknown_form().into()) };
    let to = ElementType::Int { width: 32, is_unsigned: false };
    let formula = Formula { rounding: Rounding::Zero, ..Formula::new(Function::Convert, F32, to) };
    convert(
        &mut Builtin { on: builtin.on, name: builtin.name, arguments: &[dst, src, count] },
        formula,
    )
}

/// `(code, dst, a, b, c, count)`, and the count of `b` and `c` if either is a vector. Each step is rounded.
pub fn fusion(builtin: &mut Builtin) -> Done {
    builtin.expect(&[6, 7])?;
    let code = builtin.int(0)?;
    let ty = builtin.pointee(1)?;
    let len = builtin.int(5)?;
    let period = builtin.int(builtin.arguments.len() - 1)?;
    let mut expression = Expression::default();
    expression.push(builtin.operand(2, ty, len, len)?);
    for (position, digit) in [(3, code >> 4), (4, code & 0xf)] {
        let function = match digit {
            1 => Function::Mul,
            2 => Function::Add,
            3 => Function::Sub,
            _ => return Err(builtin.unknown_form().into()),
        };
        expression.push(builtin.operand(position, ty, len, period)?);
        expression.apply(builtin.formula(function, ty)?);
    }
    let to = builtin.vector(1, ty, len)?;
    builtin.evaluate(expression, to)
}

/// `(dst, src, count, ceiling)`.
pub fn relun(builtin: &mut Builtin) -> Done {
    let &[dst, src, count, ceiling] = builtin.arguments else {
        return Err(builtin.unknown_form().into());
    };
    let recipe = [Step::A, Step::Apply(Function::Relu), Step::B, Step::Apply(Function::Min)];
    map(
        &mut Builtin { on: builtin.on, name: builtin.name, arguments: &[dst, src, ceiling, count] },
        &recipe,
        Form::Binary,
    )
}

/// `(dst, count)`: 0, 1, 2 and so on.
pub fn incseq(builtin: &mut Builtin) -> Done {
    builtin.expect(&[2])?;
    let to = builtin.vector(0, builtin.pointee(0)?, builtin.int(1)?)?;
    let step = Operand::Scalar(Scalar::known(1));
    builtin.compute(
        Overlap::InPlace,
        vec![Operation::new(OperationKind::Arange { scale: 1 }, [step], to)],
    )
}
