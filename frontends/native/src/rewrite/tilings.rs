//! The plain structs that an operator's build makes for its kernel, from the host's `BEGIN_TILING_DATA_DEF` lists.
//!
//! The host's files are only scanned, so none of their other headers is needed. `#if` in them is not obeyed: of two
//! definitions with one name, the first counts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::tokens::{Kind, Token, closing, tokens};

/// The type that `GET_TILING_DATA` reads.
const DEFAULT: &str = "TileproofTiling";
/// So many constants may be defined each by the next.
const DEEPEST: usize = 8;

/// Some tokens, each by its spelling.
type Phrase = Vec<String>;

struct Field {
    ty: Phrase,
    name: String,
    count: Option<Phrase>,
    /// The position of the one that declares it.
    file: usize,
}

#[derive(Default)]
struct File {
    /// With no folder.
    name: String,
    included: Vec<String>,
    constants: BTreeMap<String, Phrase>,
}

impl File {
    fn scan_directive(&mut self, words: &[Token]) {
        match words {
            [include, name] if include.is("include") && name.kind == Kind::Text => {
                self.included.push(spelling(name).trim_matches('"').to_owned());
            }
            [define, name, first, ..] if define.is("define") && first.is_spaced => {
                self.constants.entry(spelling(name)).or_insert_with(|| phrase(&words[2..]));
            }
            _ => {}
        }
    }

    fn scan_constant(&mut self, rest: &[Token]) {
        let words = rest.iter().take_while(|token| token.kind == Kind::Word || token.is("::"));
        let (head, rest) = rest.split_at(words.count());
        let end = rest.iter().position(|token| token.is(";")).unwrap_or(0);
        if let (Some(name), [equals, value @ ..]) = (head.last(), &rest[..end])
            && equals.is("=")
        {
            self.constants.entry(spelling(name)).or_insert_with(|| phrase(value));
        }
    }
}

/// What the host's files say.
#[derive(Default)]
pub struct Tilings {
    structs: BTreeMap<String, Vec<Field>>,
    files: Vec<File>,
    /// Each operator's type with its struct. That of one tiling key is named as in `Add_3`.
    registered: Vec<(String, String)>,
}

impl Tilings {
    /// Takes a file as it is written, and returns the names that it includes in quotes.
    pub fn scan(&mut self, name: &str, source: &str) -> Vec<String> {
        let text = without_comments(&source.replace("\\\r\n", " ").replace("\\\n", " "));
        let all = tokens(text.as_bytes());
        let mut file = File { name: name.to_owned(), ..File::default() };
        let mut open = None::<(String, Vec<Field>)>;
        for (position, token) in all.iter().enumerate() {
            let rest = &all[position + 1..];
            if token.kind == Kind::Directive {
                file.scan_directive(&tokens(&token.text[1..]));
            } else if token.is_any(&["const", "constexpr"]) {
                file.scan_constant(rest);
            } else if token.is("END_TILING_DATA_DEF") {
                if let Some((name, fields)) = open.take() {
                    self.structs.entry(name).or_insert(fields);
                }
            } else if token.kind == Kind::Word && spelling(token).contains("TILING_DATA_") {
                self.scan_macro(&spelling(token), &arguments(rest), &mut open);
            }
        }
        let included = file.included.clone();
        self.files.push(file);
        included
    }

    fn scan_macro(
        &mut self,
        name: &str,
        arguments: &[Phrase],
        open: &mut Option<(String, Vec<Field>)>,
    ) {
        let (ty, count, name) = match (name, arguments) {
            ("BEGIN_TILING_DATA_DEF", [name]) => return *open = Some((name.concat(), Vec::new())),
            ("REGISTER_TILING_DATA_CLASS", [operator, name]) => {
                return self.registered.push((operator.concat(), unqualified(name).concat()));
            }
            ("TILING_DATA_FIELD_DEF", [ty, name]) => (ty.clone(), None, name),
            ("TILING_DATA_FIELD_DEF_STRUCT", [ty, name]) => (unqualified(ty), None, name),
            ("TILING_DATA_FIELD_DEF_ARR", [ty, count, name]) => {
                (ty.clone(), Some(count.clone()), name)
            }
            _ => return,
        };
        if let Some((_, fields)) = open {
            fields.push(Field { ty, name: name.concat(), count, file: self.files.len() });
        }
    }

    /// The struct of the operator that a kernel's file is named after, or else of the first operator.
    fn default_for(&self, stem: &str, tiling_key: Option<u64>) -> Option<&String> {
        let comparable = |name: &str| name.replace('_', "").to_lowercase();
        let is_operator = |(operator, name): &&(String, String)| {
            let is_of_key =
                operator.rsplit_once('_').is_some_and(|(_, key)| key.parse::<u64>().is_ok());
            !is_of_key && *operator != format!("{name}Op")
        };
        let mut operators = self.registered.iter().filter(is_operator);
        let named = operators.clone().find(|(known, _)| comparable(known) == comparable(stem));
        let Some((operator, default)) = named.or_else(|| operators.next()) else {
            return self.structs.keys().next().filter(|_| self.structs.len() == 1);
        };
        let keyed = tiling_key.map(|key| format!("{operator}_{key}"));
        let of_key = self.registered.iter().find(|(known, _)| Some(known) == keyed.as_ref());
        Some(of_key.map_or(default, |(_, name)| name))
    }

    /// A header with the structs that a preprocessed kernel names and does not define, if there are any.
    pub fn header_for(&self, kernel: &[u8], stem: &str, tiling_key: Option<u64>) -> Option<String> {
        if self.structs.is_empty() {
            return None;
        }
        let all = tokens(kernel);
        let mut named = BTreeSet::new();
        let mut defined = BTreeSet::new();
        for (position, token) in all.iter().enumerate() {
            let Ok(name) = str::from_utf8(&token.text) else { continue };
            if name == DEFAULT || self.structs.contains_key(name) {
                if is_defined_at(&all, position) { &mut defined } else { &mut named }.insert(name);
            }
        }
        let mut wanted: BTreeSet<_> = named.difference(&defined).copied().collect();
        let default = wanted.take(DEFAULT).and_then(|_| self.default_for(stem, tiling_key));
        let mut text = String::new();
        let mut written = BTreeSet::new();
        for name in wanted.iter().copied().chain(default.map(String::as_str)) {
            self.write(name, &mut written, &mut text);
        }
        let mut names: String = written
            .iter()
            .filter(|name| !defined.contains(**name))
            .map(|name| format!("using tileproof_tilings::{name};\n"))
            .collect();
        names.extend(default.map(|name| format!("using {DEFAULT} = tileproof_tilings::{name};\n")));
        let start = "#include <kernel_tiling/kernel_tiling.h>\nnamespace tileproof_tilings {";
        (!text.is_empty()).then(|| format!("{start}\n{text}}}\n{names}"))
    }

    /// Defines a struct, after those that it holds.
    fn write<'s>(&'s self, name: &str, written: &mut BTreeSet<&'s str>, text: &mut String) {
        let Some((name, fields)) = self.structs.get_key_value(name) else { return };
        if !written.insert(name) {
            return;
        }
        let mut members = String::new();
        for Field { ty, name, count, file } in fields {
            ty.iter().for_each(|word| self.write(word, written, text));
            let count = count.as_ref().map(|count| self.expanded(count, *file, DEEPEST));
            let extent = count.map(|count| format!("[{count}]")).unwrap_or_default();
            let _ = writeln!(members, "  {} {name}{extent};", ty.join(" "));
        }
        let _ = writeln!(text, "struct {name} {{\n{members}}};");
    }

    /// An expression of some file, with the value of each constant in place of its name.
    fn expanded(&self, words: &[String], file: usize, depth: usize) -> String {
        let expand = |word: &String| match self.constant(word, file).filter(|_| depth > 0) {
            Some((file, value)) => format!("({})", self.expanded(value, file, depth - 1)),
            // Only words are parted, since `>>` is two tokens.
            None if word.ends_with(char::is_alphanumeric) => format!("{word} "),
            None => word.clone(),
        };
        unqualified(words).iter().map(expand).collect()
    }

    /// That of the file itself, or of one that it includes. Any other counts only if all agree.
    fn constant(&self, name: &str, file: usize) -> Option<(usize, &Phrase)> {
        let defining = |at: usize| Some((at, self.files[at].constants.get(name)?));
        let all: Vec<_> = (0..self.files.len()).filter_map(defining).collect();
        let is_included = |at: usize| {
            let mut names = self.files[file].included.iter();
            names.any(|name| name.rsplit('/').next() == Some(&self.files[at].name))
        };
        let near = defining(file).or_else(|| all.iter().copied().find(|&(at, _)| is_included(at)));
        near.or_else(|| all.first().copied().filter(|first| all.iter().all(|own| own.1 == first.1)))
    }
}

fn is_defined_at(all: &[Token], position: usize) -> bool {
    let (before, after) = (&all[..position], all.get(position + 1));
    let mut keywords = before.iter().rev().take(5).take_while(|token| !token.is_any(&[";", "{"]));
    match after {
        Some(after) if after.is("=") => before.last().is_some_and(|last| last.is("using")),
        Some(after) if after.is(";") => before.last().is_some_and(|last| last.is("}")),
        Some(after) if after.is_any(&["{", ":"]) => {
            keywords.any(|token| token.is_any(&["struct", "class"]))
        }
        _ => false,
    }
}

fn spelling(token: &Token) -> String {
    String::from_utf8_lossy(&token.text).into_owned()
}

fn phrase(tokens: &[Token]) -> Phrase {
    tokens.iter().map(spelling).collect()
}

/// All that is scanned is put in one namespace.
fn unqualified(words: &[String]) -> Phrase {
    let is_qualifier = |at: usize| words[at..].iter().take(2).any(|word| word == "::");
    (0..words.len()).filter(|&at| !is_qualifier(at)).map(|at| words[at].clone()).collect()
}

/// Those of the macro whose name comes before these tokens.
fn arguments(rest: &[Token]) -> Vec<Phrase> {
    if !rest.first().is_some_and(|open| open.is("(")) {
        return Vec::new();
    }
    rest[1..closing(rest, 0).max(1)].split(|token| token.is(",")).map(phrase).collect()
}

fn without_comments(mut source: &str) -> String {
    let mut kept = String::with_capacity(source.len());
    while let Some(start) = source.find(['/', '"']) {
        kept.push_str(&source[..start]);
        let rest = &source[start..];
        let (len, is_comment) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find('\n'), true),
            [b'/', b'*', ..] => (rest[2..].find("*/").map(|end| end + 4), true),
            [b'"', ..] => (rest[1..].find(['"', '\n']).map(|end| end + 2), false),
            _ => (Some(1), false),
        };
        let (own, after) = rest.split_at(len.unwrap_or(rest.len()));
        kept.push_str(if is_comment { " " } else { own });
        source = after;
    }
    kept + source
}
