//! Cuts a file into its declarations. A namespace is no item: its opening and its closing are two.

use super::tokens::{Kind, Token, closing, outermost};

/// The qualifiers of what only the device has.
const OF_DEVICE: [&str; 6] =
    ["__mlu_global__", "__mlu_func__", "__mlu_device__", "__nram__", "__wram__", "__mlu_shared__"];
/// The brackets after these hold no parameters.
const LIKE_CALLS: [&str; 6] =
    ["__attribute__", "__task_type__", "alignas", "decltype", "__typeof__", "typeof"];

/// A declaration, up to its body or its initialiser.
pub(super) struct Head {
    /// The position of the word that it declares, as far as that can be told without types.
    pub name: Option<usize>,
    /// That of the bracket before a function's parameters.
    pub parameters: Option<usize>,
    /// That of the first token after it.
    pub end: usize,
}

impl Head {
    pub fn of(tokens: &[Token]) -> Self {
        let mut head = Self { name: None, parameters: None, end: tokens.len() };
        let mut angles = 0_usize;
        let mut is_in_operator = false;
        for position in outermost(tokens) {
            let token = &tokens[position];
            let is_declarator = angles == 0 && head.parameters.is_none();
            match &*token.text {
                b"operator" => is_in_operator = true,
                b"(" => {
                    let is_attribute = position > 0 && tokens[position - 1].is_any(&LIKE_CALLS);
                    if is_declarator && !is_attribute {
                        head.parameters = Some(position);
                    }
                    is_in_operator = false;
                }
                b";" | b"}" => return Self { end: position, ..head },
                _ if is_in_operator => {}
                b"<" => angles += 1,
                b">" => angles = angles.saturating_sub(1),
                b"{" | b"=" if angles == 0 => return Self { end: position, ..head },
                b"," if is_declarator => return Self { end: position, ..head },
                _ if token.is_any(&OF_DEVICE) => {}
                _ if is_declarator && token.kind == Kind::Word && !token.is_any(&LIKE_CALLS) => {
                    head.name = Some(position);
                }
                _ => {}
            }
        }
        head
    }

    /// Whether a function's body follows it.
    pub fn has_body(&self, tokens: &[Token]) -> bool {
        self.parameters.is_some() && tokens.get(self.end).is_some_and(|next| next.is("{"))
    }
}

/// One declaration at the level of a namespace. It is not empty.
#[derive(Clone)]
pub(super) struct Item<'t> {
    pub tokens: Vec<Token<'t>>,
}

impl Item<'_> {
    pub fn is_of_device(&self) -> bool {
        self.tokens.iter().any(|token| token.kind == Kind::Word && token.is_any(&OF_DEVICE))
    }

    pub fn is_of_system(&self) -> bool {
        self.tokens[0].at.is_system
    }

    /// `None` for the opening of a namespace, which many may share.
    pub fn name(&self) -> Option<&[u8]> {
        let head = Head::of(&self.tokens);
        let is_opening = opens_scope(&self.tokens, &head);
        head.name.filter(|_| !is_opening).map(|name| &*self.tokens[name].text)
    }

    /// Whether both the host's code and the device's may use its value.
    pub fn is_constant(&self) -> bool {
        let head = Head::of(&self.tokens);
        let has = |word| self.tokens[..head.end].iter().any(|token| token.is(word));
        has("constexpr") || head.parameters.is_none() && has("const")
    }

    /// Whether it is a function's definition, or a variable's with an initialiser.
    pub fn is_definition(&self) -> bool {
        let head = Head::of(&self.tokens);
        let is_initialised = self.tokens.get(head.end).is_some_and(|next| next.is("="));
        let is_alias = self.tokens[..head.end].iter().any(|token| token.is("using"));
        head.has_body(&self.tokens) || is_initialised && !is_alias
    }

    pub fn is_spelled_as(&self, other: &Self) -> bool {
        self.tokens.iter().map(|token| &token.text).eq(other.tokens.iter().map(|token| &token.text))
    }
}

pub(super) fn split<'t>(mut tokens: &[Token<'t>]) -> Vec<Item<'t>> {
    let mut items = Vec::new();
    while !tokens.is_empty() {
        let (own, rest) = tokens.split_at(len_of_item(tokens).min(tokens.len()));
        items.push(Item { tokens: own.to_vec() });
        tokens = rest;
    }
    items
}

/// `namespace name {`, or `extern "C" {`.
fn opens_scope(tokens: &[Token], head: &Head) -> bool {
    let is_linkage = head.end == 2 && tokens[1].kind == Kind::Text;
    let is_namespace = tokens[..head.end].iter().any(|token| token.is("namespace"));
    (is_linkage || is_namespace) && tokens.get(head.end).is_some_and(|next| next.is("{"))
}

fn len_of_item(tokens: &[Token]) -> usize {
    if tokens[0].kind == Kind::Directive || tokens[0].is("}") {
        return 1;
    }
    let head = Head::of(tokens);
    if opens_scope(tokens, &head) {
        return head.end + 1;
    }
    let has_body = head.has_body(tokens);
    for position in outermost(tokens).skip_while(|&position| position < head.end) {
        if tokens[position].is(";") {
            return position + 1;
        } else if tokens[position].is("}") {
            return position;
        } else if has_body && tokens[position].is("{") {
            let after = closing(tokens, position) + 1;
            // A constructor may initialise its members in braces.
            if !tokens.get(after).is_some_and(|next| next.is_any(&[",", "{"])) {
                return after;
            }
        }
    }
    tokens.len()
}
