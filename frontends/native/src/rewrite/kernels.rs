//! Device functions, kernels and their launches.

use super::items::Head;
use super::tokens::{Kind, Token, closing, outermost};

pub(super) fn rewrite_functions<'t>(tokens: &[Token<'t>]) -> Vec<Token<'t>> {
    let mut rewritten = tokens.to_vec();
    for (position, token) in tokens.iter().enumerate() {
        if token.is_any(&["__mlu_func__", "__mlu_device__"]) {
            rewritten[position] = token.beside("inline __attribute__((internal_linkage))");
        } else if token.is("__mlu_global__") {
            rewritten[position] = token.beside("");
            wrap_body(&tokens[position..], &mut rewritten[position..], "::tileproof::kernel", b"");
        }
    }
    rewritten
}

/// `runner` is the function that takes the body, which then starts with `prologue`.
pub(super) fn wrap_body<'t>(
    tokens: &[Token<'t>],
    rewritten: &mut [Token<'t>],
    runner: &str,
    prologue: &[u8],
) {
    let head = Head::of(tokens);
    let Some(open) = head.parameters.filter(|_| head.has_body(tokens)) else { return };
    let mut code = format!("{{ {runner}(__func__, {{").into_bytes();
    for name in pointer_names(&tokens[open + 1..closing(tokens, open).max(open + 1)]) {
        code.extend([b"{\"", name, b"\", ", name, b"}, "].concat());
    }
    code.extend([b"}, [=]() mutable {", prologue].concat());
    rewritten[head.end] = tokens[head.end].beside(code);
    let close = closing(tokens, head.end);
    if tokens[close].is("}") {
        rewritten[close] = tokens[close].beside("}); }");
    }
}

/// Of the parameters that are spelled as pointers or arrays. Findings call buffers by these.
fn pointer_names<'a>(mut parameters: &'a [Token]) -> Vec<&'a [u8]> {
    const QUALIFIERS: [&str; 4] = ["const", "volatile", "__restrict__", "__restrict"];
    let mut names = Vec::new();
    while !parameters.is_empty() {
        let head = Head::of(parameters);
        if let Some(name) = head.name.filter(|_| head.parameters.is_none()) {
            let before = parameters[..name].iter().rfind(|token| !token.is_any(&QUALIFIERS));
            let is_array = name > 0 && parameters.get(name + 1).is_some_and(|next| next.is("["));
            let is_last = is_array || name + 1 == head.end;
            let points = is_array || before.is_some_and(|before| before.is("*"));
            if points && is_last && !parameters[name].is_any(&QUALIFIERS) {
                names.push(&*parameters[name].text);
            }
        }
        let comma = outermost(parameters).find(|&at| at >= head.end && parameters[at].is(","));
        parameters = comma.map_or(&[], |comma| &parameters[comma + 1..]);
    }
    names
}

pub(super) fn rewrite_launches<'t>(mut tokens: &[Token<'t>]) -> Vec<Token<'t>> {
    let mut rewritten = Vec::<Token>::with_capacity(tokens.len());
    while let Some((first, rest)) = tokens.split_first() {
        let follows_name = rewritten
            .last()
            .is_some_and(|last| last.is(">") || last.kind == Kind::Word && !last.is("operator"));
        let Some(close) =
            (first.is("<<<") && follows_name).then(|| end_of_configuration(rest)).flatten()
        else {
            rewritten.push(first.clone());
            tokens = rest;
            continue;
        };
        let end = closing(rest, close + 3);
        rewritten.extend_from_slice(&rest[close + 3..=end]);
        rewritten.push(first.beside(", ::tileproof::launch("));
        rewritten.extend_from_slice(&rest[..close]);
        rewritten.push(first.beside(")"));
        tokens = &rest[end + 1..];
    }
    rewritten
}

/// The position of the `>>>` that the kernel's arguments follow.
fn end_of_configuration(tokens: &[Token]) -> Option<usize> {
    let is_end = |&at: &usize| match &tokens[at..] {
        [a, b, c, open, ..] => [a, b, c].iter().all(|mark| mark.is(">")) && open.is("("),
        _ => false,
    };
    outermost(tokens).take_while(|&at| !tokens[at].is(";")).find(is_end)
}
