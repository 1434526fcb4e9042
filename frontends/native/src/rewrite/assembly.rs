//! Inline assembly. It becomes a call whose name is its text, with its operands numbered.

use super::tokens::{Kind, Token, closing, outermost};

/// One of `[name] "r"(value)`.
struct Operand<'a, 't> {
    name: Option<&'a [u8]>,
    /// With its brackets.
    value: &'a [Token<'t>],
}

pub(super) fn rewrite<'t>(mut tokens: &[Token<'t>]) -> Vec<Token<'t>> {
    let mut rewritten = Vec::with_capacity(tokens.len());
    while let Some((first, rest)) = tokens.split_first() {
        let is_assembly = first.is_any(&["asm", "__asm", "__asm__"]);
        let open = is_assembly.then(|| rest.iter().position(|token| token.kind != Kind::Word));
        match open.flatten().filter(|&open| rest[open].is("(")) {
            Some(open) => {
                let close = closing(rest, open);
                rewritten.extend(call(first, &rest[open + 1..close.max(open + 1)]));
                tokens = &rest[close + 1..];
            }
            None => {
                rewritten.push(first.clone());
                tokens = rest;
            }
        }
    }
    rewritten
}

fn call<'t>(keyword: &Token<'t>, inside: &[Token<'t>]) -> Vec<Token<'t>> {
    let mut text = b"\"asm \"".to_vec();
    let mut operands = Vec::new();
    let mut outputs = 0;
    let mut colons = 0;
    let mut name = None;
    for position in outermost(inside) {
        let token = &inside[position];
        match &*token.text {
            b":" | b"::" => colons += token.text.len(),
            b"[" => name = inside.get(position + 1).map(|name| &*name.text),
            b"(" => {
                operands.push(Operand {
                    name: name.take(),
                    value: &inside[position..=closing(inside, position)],
                });
                outputs += usize::from(colons == 1);
            }
            _ if colons == 0 && token.kind == Kind::Text => {
                text.extend([b" ", &*token.text].concat())
            }
            _ => {}
        }
    }
    let mut text = String::from_utf8_lossy(&text).into_owned();
    for (number, name) in
        operands.iter().enumerate().filter_map(|(n, operand)| Some((n, operand.name?)))
    {
        text =
            text.replace(&format!("%[{}]", String::from_utf8_lossy(name)), &format!("%{number}"));
    }
    let function = if outputs == 1 { "assemble" } else { "call" };
    let mut call = vec![keyword.beside(format!("::tileproof::{function}({text}"))];
    // With several outputs it is not modelled, whatever its operands are.
    for operand in operands.iter().filter(|_| outputs <= 1) {
        call.push(keyword.beside(","));
        call.extend_from_slice(operand.value);
    }
    call.push(keyword.beside(")"));
    call
}
