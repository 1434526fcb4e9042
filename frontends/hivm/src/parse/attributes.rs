//! Attributes, other than numbers and affine maps.

use std::sync::Arc;

use super::cursor::leading_word;
use super::types::starts_type;
use super::{Parser, Result, fail};
use crate::ir::{Attribute, Dictionary, Strided};
use crate::ops::Enumeration;

pub(super) type Entries = Vec<(String, Attribute)>;

pub(super) fn dictionary(entries: Entries, offset: usize) -> Result<Dictionary> {
    Dictionary::new(entries)
        .or_else(|name| fail(offset, format!("the attribute `{name}` is given twice")))
}

/// The attribute `#kind<body>`, where `body` comes with its brackets.
pub(super) fn dialect_attribute(kind: &str, body: &str) -> Attribute {
    let inside = body.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    let mut cases: Vec<_> = inside.unwrap_or_default().split(',').map(str::trim).collect();
    let all_words = cases.iter().all(|case| !case.is_empty() && leading_word(case) == *case);
    if all_words && (cases.len() == 1 || Enumeration::is_flag_set(kind)) {
        cases.sort_unstable();
        return Attribute::Enum { kind: kind.into(), case: cases.join(",").into() };
    }
    Attribute::Opaque { text: format!("#{kind}{body}").into(), ty: None }
}

impl Parser<'_> {
    pub(super) fn attribute(&mut self) -> Result<Attribute> {
        let word = self.peek_word();
        match (self.peek(), word) {
            (Some(b'['), _) => self.nested(|parser| {
                Ok(Attribute::Array(parser.list(["[", "]"], Self::attribute)?.into()))
            }),
            (Some(b'{'), _) => self.nested(Self::dictionary_attribute),
            (Some(b'"'), _) => Ok(Attribute::String(self.string()?.into())),
            (Some(b'@'), _) => self.symbol_reference(),
            (Some(b'#'), _) => self.alias_or_dialect_text(),
            (Some(b'-' | b'0'..=b'9'), _) | (_, "true" | "false") => self.number(),
            (_, "unit") => self.expect(word).map(|()| Attribute::Unit),
            (_, "array") => self.dense_array(),
            (_, "dense") => self.dense_elements(None),
            (_, "strided") => self.strided(),
            (_, "affine_map") => {
                self.advance(word.len());
                self.expect("<")?;
                let map = self.affine_map()?;
                self.expect(">").map(|()| map)
            }
            (_, "affine_set" | "dense_resource" | "sparse") => {
                self.advance(word.len());
                let text = (word.to_owned() + &self.bracketed("<")?).into();
                let ty = if self.eat(":") { Some(self.ty()?) } else { None };
                Ok(Attribute::Opaque { text, ty })
            }
            (Some(b'(' | b'!'), _) => self.ty().map(Attribute::Type),
            _ if starts_type(word) => self.ty().map(Attribute::Type),
            _ => self.expected("an attribute"),
        }
    }

    /// `{a = 1, b}`.
    pub(super) fn entries(&mut self) -> Result<Entries> {
        self.list(["{", "}"], |parser| {
            let name = parser.identifier("the name of an attribute")?;
            Ok((name, if parser.eat("=") { parser.attribute()? } else { Attribute::Unit }))
        })
    }

    pub(super) fn optional_entries(&mut self) -> Result<Entries> {
        if self.at("{") { self.entries() } else { Ok(Vec::new()) }
    }

    /// A dictionary, which is empty if no `{` is next.
    pub(super) fn dictionary_attribute(&mut self) -> Result<Attribute> {
        let start = self.offset;
        Ok(Attribute::Dictionary(Arc::new(dictionary(self.optional_entries()?, start)?)))
    }

    fn symbol_reference(&mut self) -> Result<Attribute> {
        let root = Attribute::Symbol(self.symbol()?.into());
        if !self.at("::") {
            return Ok(root);
        }
        let mut text = root.to_string();
        while self.eat("::") {
            text += &format!("::{}", Attribute::Symbol(self.symbol()?.into()));
        }
        Ok(Attribute::Opaque { text: text.into(), ty: None })
    }

    /// What starts with `#` or `!`. A dialect's type comes back as [`Attribute::Opaque`].
    pub(super) fn alias_or_dialect_text(&mut self) -> Result<Attribute> {
        let start = self.offset;
        let name = self.sigil_name()?;
        let has_body = self.offset == self.consumed && self.at("<");
        if !has_body && !name.contains('.') {
            let value = self.expand_alias(name, start)?;
            return value.map_or_else(|| fail(start, format!("no alias `{name}` is defined")), Ok);
        }
        let body = if has_body { self.bracketed("<")? } else { String::new() };
        Ok(match name.strip_prefix('#') {
            Some(kind) => dialect_attribute(kind, &body),
            None => Attribute::Opaque { text: (name.to_owned() + &body).into(), ty: None },
        })
    }

    fn strided(&mut self) -> Result<Attribute> {
        let extent = |p: &mut Self| if p.eat("?") { Ok(None) } else { p.int64().map(Some) };
        self.expect("strided")?;
        self.expect("<")?;
        let mut strided = Strided { strides: self.list(["[", "]"], extent)?, offset: Some(0) };
        if self.eat(",") {
            self.expect("offset")?;
            self.expect(":")?;
            strided.offset = extent(self)?;
        }
        self.expect(">")?;
        Ok(Attribute::Strided(Arc::new(strided)))
    }
}
