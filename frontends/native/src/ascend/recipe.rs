//! The text in which the headers say what an operation computes of each element.
//!
//! It is in postfix order, as in `a b mul 0.5 add`.
//!
//! | Word | Meaning |
//! |---|---|
//! | `a` to `h` | An operand, by its position |
//! | A number | Itself, in the type of the last value that is no truth, or else in that of `a` |
//! | `f16`, `bf16`, `f32`, `f64`, `i8` to `i64`, `u8` to `u64`, `result` | A conversion, by the operation's rounding. To an integer it saturates |
//! | `wrap` | A conversion to the result's type that keeps the low bits |
//! | The name of a [`Function`] | It is rounded to the type of its arguments. A comparison gives a truth |

use std::rc::Rc;

use foldhash::HashMap;
use tileproof_device::program::function::{Meaning, Overflow, Rounding};
use tileproof_device::program::{
    ElementType, Formula, Function, Halt, Operand, Operation, OperationKind, Scalar, Term, View,
};
use tileproof_tensor::Format;

use super::words::malformed;

#[derive(Clone, Copy)]
enum Word {
    Operand(usize),
    Number(f64),
    /// With no type, it is to the result's.
    Convert(Option<ElementType>, Overflow),
    Apply(Function),
}

fn type_named(name: &str) -> Option<ElementType> {
    let int = |digits: &str, is_unsigned| {
        Some(ElementType::Int { width: digits.parse().ok()?, is_unsigned })
    };
    match name.split_at_checked(1)? {
        ("f", "16") => Some(ElementType::Float(Format::F16)),
        ("f", "32") => Some(ElementType::Float(Format::F32)),
        ("f", "64") => Some(ElementType::Float(Format::F64)),
        ("b", "f16") => Some(ElementType::Float(Format::BF16)),
        (sign @ ("i" | "u"), digits @ ("8" | "16" | "32" | "64")) => int(digits, sign == "u"),
        _ => None,
    }
}

fn parse(word: &str) -> Option<Word> {
    match word.as_bytes() {
        &[letter @ b'a'..=b'h'] => Some(Word::Operand((letter - b'a').into())),
        b"result" => Some(Word::Convert(None, Overflow::Saturate)),
        b"wrap" => Some(Word::Convert(None, Overflow::Wrap)),
        _ => (type_named(word).map(|ty| Word::Convert(Some(ty), Overflow::Saturate)))
            .or_else(|| word.parse().ok().map(Word::Apply))
            .or_else(|| word.parse().ok().map(Word::Number)),
    }
}

/// Those that have been read, by the address of their text.
#[derive(Default)]
pub struct Recipes(HashMap<usize, Rc<[Word]>>);

impl Recipes {
    /// Each operand comes with its type.
    pub fn operation(
        &mut self,
        text: &'static str,
        rounding: Rounding,
        operands: &[(Operand, ElementType)],
        to: View,
    ) -> Result<Operation, Halt> {
        let words = match self.0.get(&text.as_ptr().addr()) {
            Some(words) => words,
            None => {
                let words = text
                    .split_whitespace()
                    .map(parse)
                    .collect::<Option<_>>()
                    .ok_or_else(malformed)?;
                self.0.entry(text.as_ptr().addr()).or_insert(words)
            }
        };
        let mut expression =
            Expression { rounding, terms: Vec::new(), reads: Vec::new(), types: Vec::new() };
        words
            .iter()
            .try_for_each(|&word| expression.take(word, operands, to.ty))
            .ok_or_else(malformed)?;
        expression.into_operation(to).ok_or_else(malformed)
    }
}

struct Expression {
    rounding: Rounding,
    terms: Vec<Term>,
    reads: Vec<Operand>,
    /// Those of the values on its stack.
    types: Vec<ElementType>,
}

impl Expression {
    fn take(
        &mut self,
        word: Word,
        operands: &[(Operand, ElementType)],
        result: ElementType,
    ) -> Option<()> {
        match word {
            Word::Operand(position) => {
                let (operand, ty) = operands.get(position)?;
                self.push(operand.clone(), *ty);
            }
            Word::Number(value) => {
                let last = self.types.iter().rfind(|&&ty| ty != ElementType::BOOL);
                let ty = last.or(operands.first().map(|(_, ty)| ty)).copied().unwrap_or(result);
                self.push(Operand::Scalar(Scalar::known(ty.nearest(value))), ty);
            }
            Word::Convert(to, overflow) => {
                let from = self.types.pop()?;
                self.apply(Formula {
                    overflow,
                    ..Formula::new(Function::Convert, from, to.unwrap_or(result))
                });
            }
            Word::Apply(function) => {
                let arguments =
                    self.types.split_off(self.types.len().checked_sub(function.arity())?);
                let from = arguments[0];
                let (to, alike) = match function.definition().meaning {
                    Meaning::Select => (arguments[1], &arguments[1..]),
                    Meaning::Compare(_) | Meaning::Test(_) => (ElementType::BOOL, &arguments[..]),
                    _ => (from, &arguments[..]),
                };
                let is_sound = function.takes(from) && alike.iter().all(|&ty| ty == alike[0]);
                is_sound.then(|| self.apply(Formula::new(function, from, to)))?;
            }
        }
        Some(())
    }

    fn push(&mut self, operand: Operand, ty: ElementType) {
        self.terms.push(Term::Read(self.reads.len()));
        self.reads.push(operand);
        self.types.push(ty);
    }

    fn apply(&mut self, formula: Formula) {
        self.terms.push(Term::Apply(Formula {
            rounding: self.rounding,
            is_instruction: true,
            ..formula
        }));
        self.types.push(formula.to);
    }

    fn into_operation(self, to: View) -> Option<Operation> {
        let kind = match self.terms[..] {
            [Term::Read(_)] => OperationKind::Copy,
            [.., Term::Apply(formula)] if self.terms.len() == self.reads.len() + 1 => {
                OperationKind::Map(formula)
            }
            _ => OperationKind::Expression(self.terms),
        };
        matches!(self.types[..], [ty] if ty.width() == to.ty.width())
            .then(|| Operation::new(kind, self.reads, to))
    }
}
