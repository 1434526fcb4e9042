//! The few instructions that public kernels write as inline assembly. Operands are `%0`, `%1` and so on.

use tileproof_device::program::target::Memory;
use tileproof_device::program::{ElementType, Function, Halt};
use tileproof_device::session::Stop;
use tileproof_tensor::Format;

use super::builtin::{Builtin, Done};
use super::copies::Direction;
use super::elementwise::Expression;
use super::gathers::{Gather, Scattered};
use super::streams;
use crate::launch::Answer;
use crate::notice::unmodelled;

/// One operand, such as `[%0]` or `.mul(%3)`.
struct Field<'t> {
    /// Empty if it has none.
    operator: &'t str,
    /// That of its argument.
    position: usize,
    /// It is in square brackets.
    is_vector: bool,
}

impl<'t> Field<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let (operator, operand) = match text.trim().strip_prefix('.') {
            Some(applied) => applied.strip_suffix(')')?.split_once('(')?,
            None => ("", text.trim()),
        };
        let inside = operand.strip_prefix('[').and_then(|operand| operand.strip_suffix(']'));
        let position = inside.unwrap_or(operand).strip_prefix('%')?.parse().ok()?;
        Some(Self { operator, position, is_vector: inside.is_some() })
    }
}

fn type_named(name: &str) -> Option<ElementType> {
    Some(match name {
        "f16" => ElementType::Float(Format::F16),
        "f32" => ElementType::Float(Format::F32),
        "s32" | "u32" => ElementType::Int { width: 32, is_unsigned: name == "u32" },
        _ => return None,
    })
}

fn function_named(name: &str) -> Option<Function> {
    Some(match name {
        "add" => Function::Add,
        "sub" => Function::Sub,
        "mul" => Function::Mul,
        "div" => Function::Div,
        "and" => Function::And,
        "eq" => Function::Equal,
        "ne" => Function::NotEqual,
        "ge" => Function::GreaterEqual,
        _ => return None,
    })
}

pub fn perform(mut builtin: Builtin, text: &str) -> Result<Answer, Stop> {
    let text = text.trim().trim_end_matches(';').trim_end();
    let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let unknown = || unmodelled(format!("The assembly `{}`", text.escape_debug()));
    let fields = operands
        .split_terminator(',')
        .map(Field::parse)
        .collect::<Option<Vec<_>>>()
        .ok_or_else(unknown)?;
    let is_memory_core = builtin.on.core.task().is_none();
    match (&mnemonic.split('.').collect::<Vec<_>>()[..], &fields[..]) {
        // It only keeps the compiler from moving code.
        ([""], []) => {}
        (["sync"], []) => streams::sync_all_streams(&mut builtin)?,
        (["findlast1", "gpr", "b32"], [_, source]) => {
            let highest = (builtin.int(source.position)? as u32).checked_ilog2();
            return Ok(Answer::Value(highest.unwrap_or(u32::MAX).into()));
        }
        (["fuse", "nram", _] | ["div", "scalar", "nram", _], _) if is_memory_core => {}
        (["fuse", "nram", ty], [to, count, first, rest @ ..]) => {
            let steps = rest
                .iter()
                .map(|field| Some((function_named(field.operator)?, field)))
                .collect::<Option<Vec<_>>>();
            let (ty, steps) = type_named(ty).zip(steps).ok_or_else(unknown)?;
            chain(&mut builtin, ty, [to, count, first], &steps)?;
        }
        (["div", "scalar", "nram", ty], [to, first, divisor, count]) => {
            chain(
                &mut builtin,
                type_named(ty).ok_or_else(unknown)?,
                [to, count, first],
                &[(Function::Div, divisor)],
            )?;
        }
        (
            ["gather", "vector", "nram", "nram", "nram", "u32"],
            [to, from, offsets, size, count, stride],
        ) if [to, from, offsets].map(|field| field.position) == [0, 1, 2] => {
            let int = |field: &Field| -> Result<_, Halt> { builtin.int(field.position) };
            let direction = Direction { from: Memory::Nram, to: Memory::Nram };
            Gather {
                direction,
                size: int(size)?,
                stride: int(stride)?,
                count: int(count)?,
                mask: None,
                scattered: Scattered::Source,
                is_async: false,
            }
            .perform(&mut builtin)?;
        }
        _ => return Err(unknown().into()),
    }
    Ok(Answer::Value(0))
}

/// Applies each step to the result so far and its own operand.
fn chain(
    builtin: &mut Builtin,
    ty: ElementType,
    [to, count, first]: [&Field; 3],
    steps: &[(Function, &Field)],
) -> Done {
    let len = builtin.int(count.position)?;
    let mut expression = Expression::default();
    let operand = |builtin: &mut Builtin, field: &Field| match builtin.is_pointer(field.position)
        == field.is_vector
    {
        true => builtin.operand(field.position, ty, len, len),
        false => Err(builtin.unknown_form()),
    };
    expression.push(operand(builtin, first)?);
    for &(function, field) in steps {
        expression.push(operand(builtin, field)?);
        expression.apply(builtin.formula(function, ty)?);
    }
    let to = builtin.vector(to.position, ty, len)?;
    builtin.evaluate(expression, to)
}
