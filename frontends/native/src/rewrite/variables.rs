//! On-chip variables. Each becomes a static one, whose address is only a window on the model's memory.

use tileproof_device::program::target::Memory;

use super::items::Head;
use super::tokens::{Token, outermost};

const INITIAL: &str = "_tileproof_initial";

fn memory_of(token: &Token) -> Option<Memory> {
    match &*token.text {
        b"__nram__" => Some(Memory::Nram),
        b"__wram__" => Some(Memory::Wram),
        b"__mlu_shared__" => Some(Memory::Sram),
        _ => None,
    }
}

/// Variables lie further apart than their memory is long, so a pointer that has left one is still nearest to it.
fn attribute(memory: Memory) -> String {
    let apart = if memory == Memory::Sram { 8 << 20 } else { 2 << 20 };
    format!("__attribute__((section(\".bss.tileproof.{memory}\"), aligned({apart})))")
}

pub(super) fn rewrite<'t>(mut tokens: &[Token<'t>]) -> Vec<Token<'t>> {
    let mut rewritten = Vec::with_capacity(tokens.len());
    // The brackets that are open.
    let mut open = Vec::new();
    while let Some((first, rest)) = tokens.split_first() {
        tokens = rest;
        let Some(memory) = memory_of(first) else {
            match *first.text {
                [bracket @ (b'(' | b'{')] => open.push(bracket),
                [b')' | b'}'] => drop(open.pop()),
                _ => {}
            }
            rewritten.push(first.clone());
            continue;
        };
        let end = outermost(rest).find(|&at| rest[at].is(";"));
        // In a parameter or a cast it only says where a pointer leads.
        let Some(end) = end.filter(|_| open.last() != Some(&b'(')) else {
            rewritten.push(first.beside(""));
            continue;
        };
        let before = rewritten.iter().rev().take_while(|token| !token.is_any(&[";", "{", "}"]));
        let has = |word| before.clone().chain(&rest[..end]).any(|token| token.is(word));
        let storage = if has("static") { "" } else { "static" };
        let names = declared_names(&rest[..end]);
        if has("typedef") || has("extern") {
            rewritten.push(first.beside(""));
        } else if names.is_empty() {
            rewritten.push(first.beside(format!("{storage} {}", attribute(memory))));
        } else {
            rewritten.push(first.beside(if open.is_empty() { storage } else { "" }));
            rewritten.extend(initialised(&rest[..=end], &names, memory));
            tokens = &rest[end + 1..];
        }
    }
    rewritten
}

/// The positions of all the names that a statement declares. It is empty unless one has an initialiser.
fn declared_names(statement: &[Token]) -> Vec<usize> {
    let mut names = Vec::new();
    let mut is_initialised = false;
    let mut start = 0;
    while start < statement.len() {
        let rest = &statement[start..];
        let head = Head::of(rest);
        names.extend(head.name.map(|name| start + name));
        is_initialised |= rest.get(head.end).is_some_and(|next| next.is_any(&["=", "{"]));
        let comma = outermost(rest).find(|&at| at >= head.end && rest[at].is(","));
        start += comma.unwrap_or(rest.len()) + 1;
    }
    if is_initialised { names } else { Vec::new() }
}

/// The statement declares ordinary variables in place of its own, and each of those is copied to the chip.
fn initialised<'t>(statement: &[Token<'t>], names: &[usize], memory: Memory) -> Vec<Token<'t>> {
    let mut rewritten = statement.to_vec();
    let attribute = attribute(memory);
    for &position in names {
        let token = &statement[position];
        let name = String::from_utf8_lossy(&token.text);
        rewritten[position] = token.renamed(INITIAL);
        rewritten.push(token.beside(format!(
            "static {attribute} ::std::remove_const_t<decltype({name}{INITIAL})> {name}; \
             const bool {name}{INITIAL}ised = ::tileproof::initialise(&{name}, &{name}{INITIAL}, sizeof {name});"
        )));
    }
    rewritten
}
