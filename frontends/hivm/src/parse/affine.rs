//! Affine maps.

use std::sync::Arc;

use super::{Parser, Result, fail};
use crate::ir::{AffineExpr, AffineMap, AffineOp, Attribute};
use crate::limits;

/// The operators from the loosest to the tightest. All group to the left.
const LEVELS: [&[AffineOp]; 2] = [
    &[AffineOp::Add, AffineOp::Sub],
    &[AffineOp::Mul, AffineOp::FloorDiv, AffineOp::CeilDiv, AffineOp::Mod],
];

/// An expression and its height.
type Tree = (AffineExpr, usize);

impl Parser<'_> {
    /// `(d0)[s0] -> (d0 + s0)`.
    pub(super) fn affine_map(&mut self) -> Result<Attribute> {
        let start = self.offset;
        let mut names = self.list(["(", ")"], |parser| parser.word("a dimension"))?;
        let dims = names.len();
        if self.at("[") {
            names.extend(self.list(["[", "]"], |parser| parser.word("a symbol"))?);
        }
        let symbols = names.len() - dims;
        if dims.max(symbols) > limits::RANK {
            return fail(start, format!("a map may have at most {} of each input", limits::RANK));
        }
        if let Some(twice) = (0..names.len()).find(|&i| names[..i].contains(&names[i])) {
            return fail(start, format!("the map declares `{}` twice", names[twice]));
        }
        self.expect("->")?;
        let results = self.list(["(", ")"], |parser| Ok(parser.affine_chain(&names, 0, 0)?.0))?;
        Ok(Attribute::Map(Arc::new(AffineMap { dims, symbols, results })))
    }

    fn affine_chain(&mut self, names: &[&str], level: usize, depth: usize) -> Result<Tree> {
        let Some(operators) = LEVELS.get(level) else { return self.affine_operand(names, depth) };
        let (mut left, mut height) = self.affine_chain(names, level + 1, depth)?;
        while let Some(&op) = operators.iter().find(|op| self.eat(op.symbol())) {
            let (right, right_height) = self.affine_chain(names, level + 1, depth)?;
            height = self.affine_deeper(height.max(right_height))?;
            left = AffineExpr::folded(op, left, right);
        }
        Ok((left, height))
    }

    fn affine_operand(&mut self, names: &[&str], depth: usize) -> Result<Tree> {
        let unsigned = self.rest().strip_prefix('-').unwrap_or(self.rest());
        let start = self.offset;
        if unsigned.starts_with(|c: char| c.is_ascii_digit()) {
            Ok((AffineExpr::Constant(self.int64()?), 0))
        } else if self.eat("(") {
            let inner = self.affine_chain(names, 0, self.affine_deeper(depth)?)?;
            self.expect(")").map(|()| inner)
        } else if self.eat("-") {
            // `-(` is one level, so printed text never nests deeper than its height.
            let depth = if self.at("(") { depth } else { self.affine_deeper(depth)? };
            match self.affine_operand(names, depth)? {
                (AffineExpr::Constant(value), _) => match value.checked_neg() {
                    Some(negated) => Ok((AffineExpr::Constant(negated), 0)),
                    None => fail(start, "this constant overflows 64 bits"),
                },
                (inner, height) => {
                    Ok((AffineExpr::Negated(Box::new(inner)), self.affine_deeper(height)?))
                }
            }
        } else {
            let name = self.word("an affine expression")?;
            match names.iter().position(|declared| *declared == name) {
                Some(position) => Ok((AffineExpr::Input(position), 0)),
                None => fail(start, format!("the map does not declare `{name}`")),
            }
        }
    }

    fn affine_deeper(&self, depth: usize) -> Result<usize> {
        let limit = limits::AFFINE_DEPTH;
        if depth >= limit {
            return fail(self.consumed, format!("the affine expression nests over {limit} deep"));
        }
        Ok(depth + 1)
    }
}
