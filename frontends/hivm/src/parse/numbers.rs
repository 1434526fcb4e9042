//! Numbers, alone and in dense attributes. Each is read into a word: a wrapped integer, or the
//! bits of a float.

use std::sync::Arc;

use super::cursor::{hex_byte, prefix};
use super::{Parser, Result, fail};
use crate::ir::{Attribute, DenseArray, DenseElements, Float, FloatType, Signedness, Type};

/// The magnitude of a decimal or hexadecimal integer.
fn magnitude(digits: &str) -> Option<u64> {
    digits.strip_prefix("0x").map_or(digits.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// The word that `literal` stands for, if it is a value of type `ty`.
fn word_of(literal: &str, ty: &Type) -> Option<i64> {
    if let Type::Float(float) = ty {
        return if literal.starts_with("0x") {
            let bits = magnitude(literal).filter(|bits| bits >> (float.width() - 1) <= 1)?;
            Some(bits as i64)
        } else {
            let value = literal.parse().ok().filter(|_| literal.contains('.'))?;
            Some(Float::nearest(*float, value).bits as i64)
        };
    }
    let integer = ty.as_integer()?;
    let value = match (literal, literal.strip_prefix('-')) {
        ("true" | "false", _) => Some(i128::from(literal == "true")).filter(|_| *ty == Type::I1)?,
        (_, Some(digits)) => -i128::from(magnitude(digits)?),
        (_, None) => i128::from(magnitude(literal)?),
    };
    let half = 1_i128 << (integer.width - 1);
    let range = match (integer.signedness, ty) {
        (Signedness::Signed, _) | (_, Type::Index) => -half..half,
        (Signedness::Unsigned, _) => 0..2 * half,
        (Signedness::Signless, _) => -half..2 * half,
    };
    range.contains(&value).then(|| integer.wrap(value as i64))
}

impl<'s> Parser<'s> {
    /// The text of a number or a boolean.
    fn literal(&mut self) -> Result<&'s str> {
        if let word @ ("true" | "false") = self.peek_word() {
            return Ok(self.advance(word.len()));
        }
        let rest = self.rest();
        let digits = |from: usize| from + prefix(&rest[from..], |b| b.is_ascii_digit()).len();
        let sign = usize::from(rest.starts_with('-'));
        let mut end = digits(sign);
        if end == sign {
            return self.expected("a number");
        } else if rest[sign..].starts_with("0x") {
            end = sign + 2 + prefix(&rest[sign + 2..], |byte| byte.is_ascii_hexdigit()).len();
        } else if rest[end..].starts_with('.') {
            end = digits(end + 1);
            if rest[end..].starts_with(['e', 'E']) {
                end = digits(end + 1 + usize::from(rest[end + 1..].starts_with(['+', '-'])));
            }
        }
        Ok(self.advance(end))
    }

    /// A number of type `ty`, written without the type.
    pub(super) fn number_word(&mut self, ty: &Type) -> Result<i64> {
        let start = self.offset;
        let literal = self.literal()?;
        word_of(literal, ty).map_or_else(|| misfit(start, literal, ty), Ok)
    }

    pub(super) fn int64(&mut self) -> Result<i64> {
        self.number_word(&Type::Index)
    }

    /// A number or a boolean, with its type if that is not the usual one.
    pub(super) fn number(&mut self) -> Result<Attribute> {
        let start = self.offset;
        let literal = self.literal()?;
        let ty = match literal {
            "true" | "false" => Type::I1,
            _ if self.eat(":") => self.ty()?,
            _ if literal.contains('.') => Type::Float(FloatType::F64),
            _ => Type::I64,
        };
        match (word_of(literal, &ty), &ty) {
            (Some(word), _) => Ok(Attribute::scalar(&ty, word)),
            (None, Type::Opaque(_)) => {
                // One spelling for each decimal. It is not rounded, as its format is not known.
                let decimal =
                    literal.parse().ok().filter(|v: &f64| v.is_finite() && literal.contains('.'));
                let text = decimal.map(|value| Float::nearest(FloatType::F64, value).to_string());
                Ok(Attribute::Opaque {
                    text: text.as_deref().unwrap_or(literal).into(),
                    ty: Some(ty),
                })
            }
            (None, _) => misfit(start, literal, &ty),
        }
    }

    pub(super) fn dense_array(&mut self) -> Result<Attribute> {
        self.expect("array")?;
        self.expect("<")?;
        let start = self.offset;
        let element = self.ty()?;
        if element.width().is_none() {
            return fail(start, format!("a dense array cannot hold {element}"));
        }
        let words =
            if self.eat(":") { self.separated(|p| p.number_word(&element))? } else { Vec::new() };
        self.expect(">")?;
        Ok(Attribute::DenseArray(Arc::new(DenseArray { element, words })))
    }

    /// Unless it is `implied`, the type comes after the values, so they are skipped and then read.
    pub(super) fn dense_elements(&mut self, implied: Option<Type>) -> Result<Attribute> {
        self.expect("dense")?;
        let start = self.offset;
        let body = self.bracketed("<")?;
        let ty = implied.map_or_else(|| self.expect(":").and_then(|()| self.ty()), Ok)?;
        let sized = ty.shaped().and_then(|shaped| Some((shaped, shaped.element_count()?)));
        let Some((shaped, count)) = sized else {
            return fail(start, format!("dense elements need a static shape, not {ty}"));
        };
        let element = &shaped.element;
        let is_hex = body.contains('"');
        if element.width().is_none_or(|width| is_hex && width % 8 != 0) {
            return Ok(Attribute::Opaque { text: format!("dense{body}").into(), ty: Some(ty) });
        }
        let mut words = self.look_ahead(|parser| {
            parser.offset = start;
            parser.expect("<")?;
            let mut words = Vec::new();
            match parser.peek() {
                Some(b'"') => words = parser.hex_words(element, count)?,
                Some(b'[') => parser.rows(&shaped.shape, element, &mut words)?,
                Some(b'>') if count == 0 => {}
                _ => words.push(parser.number_word(element)?),
            }
            parser.expect(">").map(|()| words)
        })?;
        if words.windows(2).all(|pair| pair[0] == pair[1]) {
            words.truncate(usize::from(count > 0));
        }
        Ok(Attribute::DenseElements(Arc::new(DenseElements { ty, words })))
    }

    fn rows(&mut self, shape: &[Option<i64>], element: &Type, words: &mut Vec<i64>) -> Result<()> {
        let Some((size, inner)) = shape.split_first() else {
            words.push(self.number_word(element)?);
            return Ok(());
        };
        let start = self.offset;
        let found = self.list(["[", "]"], |parser| parser.rows(inner, element, words))?.len();
        match *size {
            Some(size) if size != found as i64 => {
                fail(start, format!("the type asks for {size} items here, not {found}"))
            }
            _ => Ok(()),
        }
    }

    /// `"0x..."`: the little-endian bytes of every element, or of one that they all equal.
    fn hex_words(&mut self, element: &Type, count: i64) -> Result<Vec<i64>> {
        let start = self.offset;
        let text = self.string()?;
        let size = element.width().unwrap_or(8) as usize / 8;
        let word = |digits: &[u8]| {
            let mut bytes = digits.as_chunks().0.iter().rev().map(|&pair| hex_byte(pair));
            let bits = bytes.try_fold(0, |bits, byte| Some(bits << 8 | i64::from(byte?)))?;
            let word = element.as_integer().map_or(bits, |integer| integer.wrap(bits));
            (digits.len() == 2 * size).then_some(word)
        };
        let words = (text.strip_prefix("0x"))
            .and_then(|hex| hex.as_bytes().chunks(2 * size).map(word).collect::<Option<Vec<_>>>());
        match words {
            Some(words) if words.len() == 1 || words.len() as i64 == count => Ok(words),
            _ => fail(start, format!("expected {count} values of {element} in hexadecimal")),
        }
    }
}

fn misfit<T>(offset: usize, literal: &str, ty: &Type) -> Result<T> {
    let needs_point = matches!(ty, Type::Float(_)) && !literal.contains(['.', 'x']);
    let hint = if needs_point { "; a float needs a decimal point" } else { "" };
    fail(offset, format!("`{literal}` is not a value of {ty}{hint}"))
}
