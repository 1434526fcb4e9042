//! The rewrite of Ascend C.

use std::ops::Range;

use foldhash::HashMap;

use super::items::Head;
use super::tokens::{Kind, Token, closing, outermost, spell, tokens};
use super::{assembly, kernels};

/// What `__vector__`, `__cube__` and `__mix__` expand to, before the type in brackets.
const TASK_TYPE: &str = "__task_type__";
/// A parameter that ends in one of these has no name.
const ENDS_OF_TYPES: [&str; 11] = [
    "bool",
    "char",
    "short",
    "int",
    "long",
    "unsigned",
    "float",
    "double",
    "void",
    "const",
    "__restrict__",
];

/// Takes one preprocessed file.
///
/// | Ascend C | C++ |
/// |---|---|
/// | The body of a `__global__` function | A lambda, which first hands its parameters to the cube core's twin |
/// | `kernel<<<blocks, _, stream>>>(x)` | `kernel(x), tileproof::launch(blocks, _, stream)` |
/// | `pipe.InitBuffer(queue, …)` | The same, after the queue's name has been noted |
/// | `[aicore]` | Nothing |
/// | `asm` in the user's code | A call, with the text as its name |
pub fn ascend(text: &[u8]) -> Vec<u8> {
    let mut all = Vec::new();
    for run in tokens(text).chunk_by(|a, b| a.at.is_system == b.at.is_system) {
        all.extend(if run[0].at.is_system { run.to_vec() } else { assembly::rewrite(run) });
    }
    let all = without_task_types(&rewrite_kernels(&without_core_lists(all)));
    spell(name_buffers(kernels::rewrite_launches(&all)).into_iter())
}

/// Whether the user's own code means one thing on a vector core, and another on a cube core.
pub fn tells_cores_apart(
    of_vector: &[u8],
    of_cube: &[u8],
    is_ours: impl Fn(&[u8]) -> bool,
) -> bool {
    let [of_vector, of_cube] = [of_vector, of_cube].map(|text| {
        let all = tokens(text);
        let runs = all.chunk_by(|a, b| a.at.file == b.at.file);
        let own = runs.filter(|run| !run[0].at.is_system && !is_ours(&run[0].at.path()));
        own.flatten().map(|token| token.text.clone()).collect::<Vec<_>>()
    });
    of_vector != of_cube || of_vector.iter().any(|text| **text == *b"g_coreType")
}

fn without_core_lists(mut tokens: Vec<Token>) -> Vec<Token> {
    for open in 0..tokens.len() {
        let inside =
            tokens[open + 1..].iter().take_while(|token| token.is_any(&["aicore", "host", ","]));
        let close = open + 1 + inside.count();
        let is_list = tokens[open].is("[") && tokens.get(close).is_some_and(|token| token.is("]"));
        if is_list && tokens[open..close].iter().any(|token| token.is("aicore")) {
            tokens[open..=close].iter_mut().for_each(|token| *token = token.beside(""));
        }
    }
    tokens
}

fn without_task_types<'t>(mut tokens: &[Token<'t>]) -> Vec<Token<'t>> {
    let mut kept = Vec::with_capacity(tokens.len());
    while let Some(first) = tokens.first() {
        let is_type = first.is(TASK_TYPE) && tokens.get(1).is_some_and(|next| next.is("("));
        kept.extend((!is_type).then(|| first.clone()));
        tokens = &tokens[if is_type { closing(tokens, 1) + 1 } else { 1 }..];
    }
    kept
}

/// Findings call a buffer by the first argument of its `InitBuffer`.
fn name_buffers(mut tokens: Vec<Token>) -> Vec<Token> {
    for position in 0..tokens.len() {
        let [access, function, open, rest @ ..] = &tokens[position..] else { break };
        if !(access.is_any(&[".", "->"]) && function.is("InitBuffer") && open.is("(")) {
            continue;
        }
        let is_of_path =
            |token: &&Token| token.kind == Kind::Word || token.is_any(&[".", "->", "*", "["]);
        let path =
            outermost(rest).find(|&at| !is_of_path(&&rest[at])).filter(|&at| rest[at].is(","));
        let words = outermost(rest).take_while(|&at| Some(at) < path).map(|at| &rest[at]);
        let (Some(len), Some(name)) = (path, words.filter(|token| token.kind == Kind::Word).last())
        else {
            continue;
        };
        let noted =
            open.beside([b"((::tileproof::ascend::name_buffer(\"", &*name.text, b"\"),"].concat());
        tokens[position + 2] = noted;
        tokens[position + 3 + len] = tokens[position + 3 + len].beside("),");
    }
    tokens
}

/// The definition of a kernel, by the positions of its tokens.
struct Kernel {
    /// From the end of the last declaration, up to its body.
    head: Range<usize>,
    qualifier: usize,
    name: usize,
    /// Between their brackets.
    parameters: Range<usize>,
}

impl Kernel {
    fn at(tokens: &[Token], qualifier: usize) -> Option<Self> {
        let rest = &tokens[qualifier..];
        let head = Some(Head::of(rest)).filter(|head| head.has_body(rest))?;
        let open = qualifier + head.parameters?;
        let before = tokens[..qualifier].iter().rposition(|token| token.is_any(&[";", "{", "}"]));
        Some(Self {
            head: before.map_or(0, |before| before + 1)..qualifier + head.end,
            qualifier,
            name: qualifier + head.name?,
            parameters: open + 1..closing(tokens, open).max(open + 1),
        })
    }

    /// What the attribute before it says, as C++.
    fn task_type(&self, tokens: &[Token]) -> Vec<u8> {
        let attribute =
            self.head.clone().find(|&at| tokens[at].is(TASK_TYPE) && tokens[at + 1].is("("));
        let Some(attribute) = attribute else { return b"0".to_vec() };
        let value = &tokens[attribute + 1..=closing(tokens, attribute + 1)];
        value.iter().flat_map(|token| token.text.iter().copied()).collect()
    }

    /// Those of its parameters. One that has none is given one.
    fn names<'t>(&self, tokens: &[Token<'t>], rewritten: &mut [Token<'t>]) -> Vec<Vec<u8>> {
        let mut names = Vec::new();
        let mut start = self.parameters.start;
        while start < self.parameters.end {
            let rest = &tokens[start..self.parameters.end];
            let head = Head::of(rest);
            let follows_type = |&name: &usize| {
                let is_last = name + 1 == head.end || rest[name + 1].is("[");
                let has_type =
                    rest[..name].last().is_some_and(|last| !last.is_any(&["::", "struct"]));
                is_last && has_type && !rest[..name].iter().all(|token| token.is("const"))
            };
            match head.name.filter(follows_type).filter(|&name| !rest[name].is_any(&ENDS_OF_TYPES))
            {
                Some(name) => names.push(rest[name].text.to_vec()),
                None if head.end == 0 || head.end == 1 && rest[0].is("void") => {}
                None => {
                    let name = format!("tileproof_parameter_{}", names.len()).into_bytes();
                    let last = &mut rewritten[start + head.end - 1];
                    *last = last.beside([&*last.text, b" ", &name].concat());
                    names.push(name);
                }
            }
            let comma = outermost(rest).find(|&at| at >= head.end && rest[at].is(","));
            start += comma.unwrap_or(rest.len()) + 1;
        }
        names
    }
}

fn rewrite_kernels<'t>(tokens: &[Token<'t>]) -> Vec<Token<'t>> {
    let mut rewritten = tokens.to_vec();
    let qualifiers: Vec<_> = (0..tokens.len()).filter(|&at| tokens[at].is("__global__")).collect();
    let all: Vec<_> = qualifiers.iter().filter_map(|&at| Kernel::at(tokens, at)).collect();
    let mut overloads = HashMap::<_, usize>::default();
    all.iter().for_each(|kernel| *overloads.entry(&tokens[kernel.name].text).or_default() += 1);
    for kernel in &all {
        let names = kernel.names(tokens, &mut rewritten).join(&b", "[..]);
        let task_type = kernel.task_type(tokens);
        let prologue =
            [b"if (::tileproof::ascend::enter<", &task_type[..], b">(", &names, b")) return;"]
                .concat();
        let own = kernel.qualifier..;
        kernels::wrap_body(
            &tokens[own.clone()],
            &mut rewritten[own],
            "::tileproof::ascend::kernel",
            &prologue,
        );
        let name = &tokens[kernel.name].text;
        let is_template = tokens[kernel.head.clone()].iter().any(|token| token.is("template"));
        if !is_template && overloads[name] == 1 {
            let end = &mut rewritten[closing(tokens, kernel.head.end)];
            *end = end.beside([&*end.text, entry_by_name(name).as_bytes()].concat());
            loosen_launches(kernel, tokens, &mut rewritten);
        }
    }
    qualifiers.into_iter().for_each(|at| rewritten[at] = tokens[at].beside(""));
    rewritten
}

/// The vendor's launcher has `void *` for each pointer of a kernel, and hosts pass that.
fn loosen_launches<'t>(kernel: &Kernel, tokens: &[Token<'t>], rewritten: &mut [Token<'t>]) {
    let has_defaults = tokens[kernel.parameters.clone()].iter().any(|token| token.is("="));
    let name = &tokens[kernel.name].text;
    let declarations = tokens.windows(2).filter(|two| two[0].text == *name && two[1].is("("));
    // Its address must say all there is to know of it.
    if has_defaults || declarations.count() > 1 {
        return;
    }
    for (at, three) in tokens.windows(3).enumerate() {
        if !three[0].is("::") && three[1].text == *name && three[2].is("<<<") {
            let loose = [b"::tileproof::ascend::with_any_pointers<&", &**name, b">"].concat();
            rewritten[at + 1] = Token { kind: Kind::Word, ..three[1].beside(loose) };
        }
    }
}

/// What `ACLRT_LAUNCH_KERNEL` calls from another file, which does not know the kernel's types.
fn entry_by_name(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    format!(
        "extern \"C\" __attribute__((weak)) void tileproof_call_{name}(const ::tileproof::Argument *all, size_t count) \
         {{ ::tileproof::ascend::call_with(&{name}, all, count); }}"
    )
}
