//! Preprocessed C++ as tokens, and back. It is bytes, since a string may be in any encoding.

use std::borrow::Cow;

/// A longer gap between lines is spelled as a marker.
const LONGEST_GAP: u32 = 8;
/// Any other punctuation is taken a character at a time.
const COMPOUND: [&str; 8] = ["<<<", "...", "::", "->", "==", "!=", "<=", "<<"];

/// A line of a file, as the preprocessor's markers name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location<'t> {
    /// As it stands between the quotes.
    pub file: &'t [u8],
    /// Counted from 1.
    pub line: u32,
    /// It is one of the compiler's headers, or of the system's.
    pub is_system: bool,
}

impl<'t> Location<'t> {
    /// That of the line after one such as `# 12 "kernel.mlu" 2`.
    pub(super) fn of_marker(line: &'t [u8]) -> Option<Self> {
        let rest = line.strip_prefix(b"# ")?;
        let open = rest.iter().position(|&byte| byte == b'"')?;
        let close = rest.iter().rposition(|&byte| byte == b'"')?;
        Some(Self {
            file: rest.get(open + 1..close)?,
            line: str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?,
            is_system: rest[close..].contains(&b'3'),
        })
    }

    /// The file's name, without its escapes.
    pub(super) fn path(self) -> Vec<u8> {
        let mut path = Vec::new();
        let mut rest = self.file;
        loop {
            let (byte, len) = match *rest {
                [] => return path,
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                    ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
                }
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', escaped, ..] => (escaped, 2),
                [plain, ..] => (plain, 1),
            };
            path.push(byte);
            rest = &rest[len..];
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An identifier or a keyword.
    Word,
    /// A string.
    Text,
    /// A whole line, such as a `#pragma`.
    Directive,
    /// Punctuation, a number, a character, or what the rewrite has put in.
    Other,
}

/// One token.
#[derive(Clone, Debug)]
pub struct Token<'t> {
    /// Its spelling.
    pub text: Cow<'t, [u8]>,
    /// Where it starts.
    pub at: Location<'t>,
    pub(super) kind: Kind,
    /// White space comes before it.
    pub(super) is_spaced: bool,
}

impl Token<'_> {
    pub(super) fn is(&self, text: &str) -> bool {
        *self.text == *text.as_bytes()
    }

    pub(super) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// Other code, to stand on the same line.
    pub(super) fn beside(&self, code: impl AsRef<[u8]>) -> Self {
        let text = [code.as_ref(), b" "].concat().into();
        Self { text, at: self.at, kind: Kind::Other, is_spaced: true }
    }

    /// The same word, with a suffix.
    pub(super) fn renamed(&self, suffix: &str) -> Self {
        Self { text: [&self.text, suffix.as_bytes()].concat().into(), ..*self }
    }
}

/// Any text has tokens. One that is not C++ is left for the compiler to refuse.
pub fn tokens(mut text: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut at = Location { line: 1, ..Location::default() };
    let mut starts_line = true;
    let mut is_spaced = true;
    while let Some(&first) = text.first() {
        if first.is_ascii_whitespace() {
            starts_line |= first == b'\n';
            at.line = at.line.wrapping_add((first == b'\n').into());
            is_spaced = true;
            text = &text[1..];
            continue;
        }
        let (kind, len) = match first {
            b'#' if starts_line => (Kind::Directive, run(text, |byte| byte != b'\n')),
            _ => measure(text),
        };
        let (own, rest) = text.split_at(len);
        text = rest;
        if let Some(marked) = Location::of_marker(own).filter(|_| kind == Kind::Directive) {
            at = Location { line: marked.line.wrapping_sub(1), ..marked };
            continue;
        }
        tokens.push(Token { text: own.into(), at, kind, is_spaced });
        at.line = at.line.wrapping_add(line_breaks(own));
        starts_line = false;
        is_spaced = false;
    }
    tokens
}

fn run(text: &[u8], goes_on: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| goes_on(byte)).count()
}

fn line_breaks(text: &[u8]) -> u32 {
    text.iter().filter(|&&byte| byte == b'\n').count() as u32
}

fn is_of_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The kind and the length of the first token.
fn measure(text: &[u8]) -> (Kind, usize) {
    match text[0] {
        b'"' => (Kind::Text, quoted(text)),
        b'\'' => (Kind::Other, quoted(text)),
        b'0'..=b'9' => (Kind::Other, run(text, |byte| is_of_word(byte) || b".'".contains(&byte))),
        first if is_of_word(first) => {
            let (word, rest) = text.split_at(run(text, is_of_word));
            let is_raw = matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            match rest.first() {
                Some(b'"') if is_raw => (Kind::Text, word.len() + raw(rest)),
                _ => (Kind::Word, word.len()),
            }
        }
        _ => {
            let compound = COMPOUND.iter().find(|mark| text.starts_with(mark.as_bytes()));
            (Kind::Other, compound.map_or(1, |mark| mark.len()))
        }
    }
}

/// One that is not closed ends with its line.
fn quoted(text: &[u8]) -> usize {
    let mut is_escaped = false;
    for (len, &byte) in text.iter().enumerate().skip(1) {
        if byte == b'\n' {
            return len;
        } else if byte == text[0] && !is_escaped {
            return len + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    text.len()
}

/// From the quote of `R"delimiter(...)delimiter"`.
fn raw(text: &[u8]) -> usize {
    let open = run(text, |byte| byte != b'(');
    let closer = [b")", &text[1..open], b"\""].concat();
    let close = text[open..].windows(closer.len()).position(|window| window == closer);
    close.map_or(text.len(), |close| open + close + closer.len())
}

/// The position of the bracket that closes the one at `open`, or else of the last token.
pub(super) fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (position, token) in tokens.iter().enumerate().skip(open) {
        match *token.text {
            [b'(' | b'[' | b'{'] => depth += 1,
            [b')' | b']' | b'}'] if depth <= 1 => return position,
            [b')' | b']' | b'}'] => depth -= 1,
            _ => {}
        }
    }
    tokens.len() - 1
}

/// The positions of the tokens that are in no brackets. An opening one stands for its whole group.
pub(super) fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let after = |&position: &usize| {
        let is_group = tokens.get(position)?.is_any(&["(", "[", "{"]);
        Some(if is_group { closing(tokens, position) } else { position } + 1)
    };
    std::iter::successors(Some(0), after).take_while(|&position| position < tokens.len())
}

/// Text for the compiler, with markers that put each token back on its line.
pub(super) fn spell<'t>(tokens: impl Iterator<Item = Token<'t>>) -> Vec<u8> {
    let mut text = Vec::new();
    let mut now = None::<Location>;
    for token in tokens {
        let Location { file, line, is_system } = token.at;
        let same_file = now.filter(|now| now.file == file && now.is_system == is_system);
        match same_file.and_then(|now| line.checked_sub(now.line)) {
            Some(0) if token.kind != Kind::Directive => {
                text.extend(token.is_spaced.then_some(b' '))
            }
            Some(gap @ 1..=LONGEST_GAP) => text.extend((0..gap).map(|_| b'\n')),
            _ => {
                text.extend(format!("\n# {line} \"").bytes());
                text.extend(file);
                text.extend(if is_system { "\" 3\n" } else { "\"\n" }.bytes());
            }
        }
        text.extend(&*token.text);
        let last_line = line.wrapping_add(line_breaks(&token.text));
        // Nothing may follow a directive on its line.
        now = (token.kind != Kind::Directive).then_some(Location { line: last_line, ..token.at });
    }
    text.push(b'\n');
    text
}
