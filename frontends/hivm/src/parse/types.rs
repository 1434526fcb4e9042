//! Types.

use std::sync::Arc;

use super::cursor::prefix;
use super::{Parser, Result, fail};
use crate::ir::{Attribute, FloatType, FunctionType, IntegerType, Shaped, Signedness, Type};
use crate::limits;

/// The type that a single word names.
fn scalar(word: &str) -> Option<Type> {
    let float = |float| Some(Type::Float(float));
    let (signedness, digits) = match word {
        "index" => return Some(Type::Index),
        "f16" => return float(FloatType::F16),
        "bf16" => return float(FloatType::BF16),
        "f32" => return float(FloatType::F32),
        "f64" => return float(FloatType::F64),
        "none" | "tf32" | "f80" | "f128" => return Some(Type::Opaque(word.into())),
        _ if matches!(word.as_bytes(), [b'f', b'4' | b'6' | b'8', b'E', ..]) => {
            return Some(Type::Opaque(word.into()));
        }
        _ if word.starts_with("si") => (Signedness::Signed, &word[2..]),
        _ if word.starts_with("ui") => (Signedness::Unsigned, &word[2..]),
        _ => (Signedness::Signless, word.strip_prefix('i')?),
    };
    Some(match digits.parse().ok()? {
        width @ 1..=64 => Type::Integer(IntegerType { width, signedness }),
        _ => Type::Opaque(word.into()),
    })
}

pub(super) fn starts_type(word: &str) -> bool {
    matches!(word, "tensor" | "memref" | "vector" | "complex" | "tuple") || scalar(word).is_some()
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let word = self.peek_word();
        match (self.peek(), word) {
            (Some(b'('), _) => Ok(Type::Function(Arc::new(self.nested(Self::signature)?))),
            (Some(b'!'), _) => self.dialect_type(),
            (_, "tensor" | "memref" | "vector") if !self.look_ahead(Self::has_unusual_shape) => {
                self.nested(Self::shaped)
            }
            (_, "tensor" | "memref" | "vector" | "complex" | "tuple") => {
                self.advance(word.len());
                Ok(Type::Opaque((word.to_owned() + &self.bracketed("<")?).into()))
            }
            _ => {
                let Some(ty) = scalar(word) else { return self.expected("a type") };
                self.advance(word.len());
                Ok(ty)
            }
        }
    }

    pub(super) fn type_list(&mut self) -> Result<Vec<Type>> {
        self.list(["(", ")"], Self::ty)
    }

    /// What follows `->`: one type, or any number in parentheses.
    pub(super) fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.at("(") { self.type_list() } else { Ok(vec![self.ty()?]) }
    }

    pub(super) fn signature(&mut self) -> Result<FunctionType> {
        let inputs = self.type_list()?;
        self.expect("->")?;
        Ok(FunctionType { inputs, results: self.result_types()? })
    }

    fn dialect_type(&mut self) -> Result<Type> {
        let start = self.offset;
        match self.alias_or_dialect_text()? {
            Attribute::Type(ty) => Ok(ty),
            Attribute::Opaque { text, .. } => Ok(Type::Opaque(text)),
            _ => fail(start, "expected a type"),
        }
    }

    /// Whether the type that is next is unranked or scalable.
    fn has_unusual_shape(&mut self) -> bool {
        self.advance(self.peek_word().len());
        let is_size = |byte: u8| byte.is_ascii_digit() || byte == b'x';
        self.eat("<") && self.rest()[prefix(self.rest(), is_size).len()..].starts_with(['*', '['])
    }

    fn shaped(&mut self) -> Result<Type> {
        let start = self.offset;
        let keyword = self.word("a type")?;
        self.expect("<")?;
        let shape = self.shape()?;
        let element_start = self.offset;
        let mut shaped = Shaped::new(shape, self.ty()?);
        // Custom form infers element types, so a long one could be printed without bound.
        if shaped.element.width().is_none()
            && shaped.element.to_string().len() > limits::ELEMENT_TYPE_BYTES
        {
            let limit = limits::ELEMENT_TYPE_BYTES;
            return fail(element_start, format!("an element type may have at most {limit} bytes"));
        }
        let is_layout = |a: &Attribute| matches!(a, Attribute::Strided(_) | Attribute::Map(_));
        while keyword != "vector" && shaped.space.is_none() && self.eat(",") {
            let attribute_start = self.offset;
            match self.attribute()? {
                layout if keyword == "memref" && is_layout(&layout) => {
                    if shaped.layout.replace(layout).is_some() {
                        return fail(attribute_start, "a memref has only one layout");
                    }
                }
                space => shaped.space = Some(space),
            }
        }
        self.expect(">")?;
        let layout_rank = match &shaped.layout {
            Some(Attribute::Strided(strided)) => strided.strides.len(),
            Some(Attribute::Map(map)) => map.dims,
            _ => shaped.rank(),
        };
        if layout_rank != shaped.rank() {
            let rank = shaped.rank();
            return fail(
                start,
                format!("the memref has rank {rank}, but its layout {layout_rank}"),
            );
        }
        shaped.layout.take_if(|layout| layout.as_map().is_some_and(|map| map.is_identity()));
        shaped.space.take_if(|space| keyword == "memref" && space.as_int() == Some(0));
        Ok(match keyword {
            "tensor" => Type::Tensor(Arc::new(shaped)),
            "memref" => Type::MemRef(Arc::new(shaped)),
            _ => Type::Vector(Arc::new(shaped)),
        })
    }

    /// `4x?x`, up to the element type.
    fn shape(&mut self) -> Result<Vec<Option<i64>>> {
        let mut shape = Vec::new();
        loop {
            let start = self.offset;
            let digits = prefix(self.rest(), |byte| byte.is_ascii_digit());
            if !digits.is_empty() {
                let size = self.advance(digits.len()).parse();
                shape.push(Some(size.or_else(|_| fail(start, "this size overflows 64 bits"))?));
            } else if self.eat("?") {
                shape.push(None);
            } else {
                return Ok(shape);
            }
            if shape.len() > limits::RANK {
                return fail(start, format!("a type may have at most {} dimensions", limits::RANK));
            }
            if self.peek() != Some(b'x') {
                return self.expected("`x` after a size");
            }
            self.advance(1);
        }
    }
}
