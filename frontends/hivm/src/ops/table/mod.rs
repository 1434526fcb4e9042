//! The op table: every op that the crate knows, with the names that getters take.
//!
//! - `operands` and `results` list groups: `name`, `name?`, `name*`, `name+` or `name[2]`, each
//!   perhaps with `: constraint`.
//! - A constraint is a type (`index`, `i1`, `i64`), a class (`int`, `float`, `memref`, `tensor`,
//!   `shaped`), or follows another part (`same(x)`, `element(x)`, `mask(x)`, `tensor(x)`).
//! - In `attributes`, `name: kind` is required and `name?: kind` is optional. With `= default`,
//!   the parser stores the first when it is missing, and only the getters supply the second.
//! - A kind is in `attribute_kind` in `compile.rs`, or is an enum in `enums.rs`, perhaps in `[]`.
//! - `regions` lists `name: terminator`, where a suffix on the name counts blocks.
//!
//! `syntax` is the text after the op's name, spaced as it is printed:
//!
//! | In `syntax` | Stands for |
//! |---|---|
//! | `$x` | The operands or the attribute `x` |
//! | `@type(x)`, `@typed(x)` | The types of `x`; the same as `$x : @type(x)` |
//! | `@attrs` | A dictionary of the attributes that are not spelled elsewhere |
//! | `@signature` | `(operand types) -> result types` |
//! | `@mixed(x)` | `[%a, 4]`, from `x` and `static_x` |
//! | `@either(x)` | `dynamic_x` or `static_x` |
//! | `@inputs(x)` | `(%dims)[%symbols]` for the attribute `map` |
//! | `@successor(x)` | A block that receives `x` |
//! | `{...}` | A part that is present when the first name in it is |
//!
//! A type that `syntax` leaves out must follow from its constraint.

mod control;
mod cube;
mod linalg;
mod memref;
mod scalar;
mod sync;
mod tensor;
mod transfer;
mod vector;

use super::{Irregular, Rule, Trait};

/// Describes ops that differ only in name.
pub(super) struct Declaration {
    pub names: &'static str,
    pub operands: &'static str,
    pub results: &'static str,
    pub attributes: &'static str,
    pub regions: &'static str,
    pub syntax: &'static str,
    /// Takes the place of `syntax`.
    pub irregular: Option<Irregular>,
    pub traits: &'static [Trait],
    pub rule: Option<Rule>,
}

const OP: Declaration = Declaration {
    names: "",
    operands: "",
    results: "",
    attributes: "",
    regions: "",
    syntax: " @attrs",
    irregular: None,
    traits: &[],
    rule: None,
};

pub(super) fn declarations() -> impl Iterator<Item = &'static Declaration> {
    let hivm = [cube::OPS, sync::OPS, transfer::OPS, vector::OPS];
    let upstream = [control::OPS, linalg::OPS, memref::OPS, scalar::OPS, tensor::OPS];
    hivm.into_iter().chain(upstream).flatten()
}
