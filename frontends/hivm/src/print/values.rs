//! Types and attributes as MLIR text.

use std::fmt::{self, Display, Formatter, Write};

use crate::ir::{
    AffineExpr, AffineMap, AffineOp, Attribute, DenseElements, Dictionary, Float, FloatType,
    FunctionType, Shaped, Signedness, Type,
};

/// Items separated by commas.
pub(crate) struct Commas<I>(pub I);

impl<I: Iterator<Item: Display> + Clone> Display for Commas<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut items = self.0.clone().enumerate();
        items.try_for_each(|(i, item)| write!(f, "{}{item}", if i > 0 { ", " } else { "" }))
    }
}

/// Displays through a closure.
pub(super) struct With<F: Fn(&mut Formatter<'_>) -> fmt::Result>(pub F);

impl<F: Fn(&mut Formatter<'_>) -> fmt::Result> Display for With<F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

pub(super) fn quoted(text: &str) -> impl Display {
    With(move |f| {
        f.write_char('"')?;
        for byte in text.bytes() {
            match byte {
                b' '..=b'~' if !matches!(byte, b'"' | b'\\') => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    })
}

/// A name, in quotes unless it is a word.
pub(super) fn identifier(name: &str) -> impl Display {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte));
    With(move |f| if is_word { f.write_str(name) } else { quoted(name).fmt(f) })
}

/// `{a = 1, b}`.
pub(super) fn entries<'e>(
    entries: impl Iterator<Item = (&'e str, &'e Attribute)> + Clone,
) -> impl Display {
    let entry = |(name, value): (&'e str, &'e Attribute)| {
        With(move |f| match value {
            Attribute::Unit => identifier(name).fmt(f),
            _ => write!(f, "{} = {value}", identifier(name)),
        })
    };
    With(move |f| write!(f, "{{{}}}", Commas(entries.clone().map(entry))))
}

/// What follows `->`.
pub(super) fn result_types<'t>(types: impl Iterator<Item = &'t Type> + Clone) -> impl Display {
    With(move |f| {
        let mut rest = types.clone();
        match (rest.next(), rest.next()) {
            (Some(only), None) if !matches!(only, Type::Function(_)) => only.fmt(f),
            _ => write!(f, "({})", Commas(types.clone())),
        }
    })
}

fn extent(extent: &Option<i64>) -> impl Display {
    With(move |f| match extent {
        Some(number) => number.fmt(f),
        None => f.write_char('?'),
    })
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => match integer.signedness {
                Signedness::Signless => write!(f, "i{}", integer.width),
                Signedness::Signed => write!(f, "si{}", integer.width),
                Signedness::Unsigned => write!(f, "ui{}", integer.width),
            },
            Self::Float(FloatType::BF16) => f.write_str("bf16"),
            Self::Float(float) => write!(f, "f{}", float.width()),
            Self::Index => f.write_str("index"),
            Self::Tensor(shaped) => write!(f, "tensor<{shaped}>"),
            Self::MemRef(shaped) => write!(f, "memref<{shaped}>"),
            Self::Vector(shaped) => write!(f, "vector<{shaped}>"),
            Self::Function(function) => function.fmt(f),
            Self::Opaque(text) => f.write_str(text),
            Self::Unknown => f.write_str("an unknown type"),
        }
    }
}

impl Display for Shaped {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.shape.iter().try_for_each(|size| write!(f, "{}x", extent(size)))?;
        self.element.fmt(f)?;
        self.layout.iter().chain(&self.space).try_for_each(|a| write!(f, ", {}", in_list(a)))
    }
}

impl Display for FunctionType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "({}) -> {}", Commas(self.inputs.iter()), result_types(self.results.iter()))
    }
}

impl Display for Dictionary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        entries(self.iter()).fmt(f)
    }
}

/// Hexadecimal if it is not finite, and else a short decimal that gives its bits back.
impl Display for Float {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let value = self.value();
        if !value.is_finite() {
            return write!(f, "0x{:X}", self.bits);
        }
        let reads_back =
            |text: &String| text.parse().is_ok_and(|v| Self::nearest(self.ty, v) == *self);
        let short = (1..16).map(|digits| format!("{value:.digits$e}")).find(reads_back);
        f.write_str(&short.unwrap_or_else(|| format!("{value:.16e}")))
    }
}

/// An attribute without its type.
pub(super) fn untyped(attribute: &Attribute) -> impl Display {
    With(move |f| match attribute {
        Attribute::Integer { value, ty } if *ty == Type::I1 => (*value != 0).fmt(f),
        Attribute::Integer { value, ty: Type::Integer(integer) }
            if integer.signedness == Signedness::Unsigned =>
        {
            (*value as u64).fmt(f)
        }
        Attribute::Integer { value, .. } => value.fmt(f),
        Attribute::Float(float) => float.fmt(f),
        Attribute::DenseElements(dense) => write!(f, "dense<{}>", With(|f| elements(dense, f))),
        Attribute::Opaque { text, .. } => f.write_str(text),
        Attribute::Unit => f.write_str("unit"),
        Attribute::String(text) => quoted(text).fmt(f),
        Attribute::Symbol(name) => write!(f, "@{}", identifier(name)),
        Attribute::Type(ty) => ty.fmt(f),
        Attribute::Array(items) => write!(f, "[{}]", Commas(items.iter().map(in_list))),
        Attribute::DenseArray(array) => {
            write!(f, "array<{}", array.element)?;
            for (position, item) in array.items().enumerate() {
                write!(
                    f,
                    "{} {}",
                    if position > 0 { ',' } else { ':' },
                    &untyped(&item) as &dyn Display
                )?;
            }
            f.write_char('>')
        }
        Attribute::Dictionary(dictionary) => dictionary.fmt(f),
        Attribute::Map(map) => write!(f, "affine_map<{map}>"),
        Attribute::Strided(strided) => {
            write!(f, "strided<[{}]", Commas(strided.strides.iter().map(extent)))?;
            if strided.offset != Some(0) {
                write!(f, ", offset: {}", extent(&strided.offset))?;
            }
            f.write_char('>')
        }
        Attribute::Enum { kind, case } => write!(f, "#{kind}<{case}>"),
    })
}

/// In a list, MLIR leaves out `: i64`.
fn in_list(attribute: &Attribute) -> impl Display {
    With(move |f| match attribute {
        Attribute::Integer { value, ty } if *ty == Type::I64 => value.fmt(f),
        _ => attribute.fmt(f),
    })
}

impl Display for Attribute {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        untyped(self).fmt(f)?;
        self.ty().filter(|ty| *ty != Type::I1).map_or(Ok(()), |ty| write!(f, " : {ty}"))
    }
}

fn elements(dense: &DenseElements, f: &mut Formatter<'_>) -> fmt::Result {
    fn rows(words: &[i64], shape: &[Option<i64>], ty: &Type, f: &mut Formatter<'_>) -> fmt::Result {
        let Some((size, inner)) = shape.split_first() else {
            return words.iter().try_for_each(|&word| untyped(&Attribute::scalar(ty, word)).fmt(f));
        };
        let chunks = words.chunks((words.len() / size.unwrap_or(1).max(1) as usize).max(1));
        write!(f, "[{}]", Commas(chunks.map(|row| With(move |f| rows(row, inner, ty, f)))))
    }
    let shaped = dense.ty.shaped().filter(|_| dense.words.len() > 1);
    rows(&dense.words, shaped.map_or(&[], |shaped| &shaped.shape), dense.ty.element(), f)
}

impl Display for AffineMap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = |letter, count| Commas((0..count).map(move |i| format!("{letter}{i}")));
        write!(f, "({})", names('d', self.dims))?;
        if self.symbols > 0 {
            write!(f, "[{}]", names('s', self.symbols))?;
        }
        let results = self.results.iter().map(|result| With(|f| affine(result, self.dims, 0, f)));
        write!(f, " -> ({})", Commas(results))
    }
}

/// Brackets `expr` if it binds more loosely than `context`: 0 for sums, 1 for products.
fn affine(expr: &AffineExpr, dims: usize, context: u8, f: &mut Formatter<'_>) -> fmt::Result {
    let part = |expr, context| With(move |f| affine(expr, dims, context, f));
    match expr {
        AffineExpr::Constant(value) => value.fmt(f),
        AffineExpr::Input(position) if *position < dims => write!(f, "d{position}"),
        AffineExpr::Input(position) => write!(f, "s{}", position - dims),
        AffineExpr::Negated(inner) => write!(f, "-{}", part(inner, 2)),
        AffineExpr::Binary(op, a, b) => {
            let level = u8::from(!matches!(op, AffineOp::Add | AffineOp::Sub));
            let (open, close) = if level < context { ("(", ")") } else { ("", "") };
            write!(f, "{open}{} {} {}{close}", part(a, level), op.symbol(), part(b, level + 1))
        }
    }
}
