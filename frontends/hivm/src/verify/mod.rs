//! Checks what the crate promises of a module, in one walk. It reads only the IR, so it can also
//! judge a module that a pass has rewritten.

mod declaration;
mod dominance;
pub(crate) mod rules;

use std::collections::HashMap;

pub(crate) use declaration::slot_values;
use dominance::Dominance;

use crate::ir::{Block, BlockId, Location, Module, Op, Region, Value};
use crate::limits;
use crate::ops::{RegionSpec, Trait};

/// The first op that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct Violation {
    /// Where the op is.
    pub location: Location,
    /// What is wrong.
    pub cause: String,
}

impl Module {
    /// Checks the promises in the crate's documentation. The parser has already done so.
    pub fn verify(&self) -> Result<(), Violation> {
        let mut verifier = Verifier {
            open: Vec::new(),
            depth_of: vec![None; self.arenas.regions.len()],
            reached: vec![false; self.value_count()],
            symbols: Symbols::default(),
        };
        verifier.op(self.top())
    }
}

fn blame(op: Op<'_>) -> impl Fn(String) -> Violation {
    move |cause| Violation { location: op.location(), cause: format!("`{}` {cause}", op.name()) }
}

/// A region that the walk is inside.
struct Open {
    current: BlockId,
    dominance: Dominance,
    /// The depth of the outermost region whose values it sees.
    horizon: usize,
}

/// What the nearest module defines.
#[derive(Default)]
struct Symbols<'m> {
    by_name: HashMap<&'m str, Op<'m>>,
    /// Whether an unknown op might define more.
    incomplete: bool,
}

struct Verifier<'m> {
    open: Vec<Open>,
    /// For each region, its position in `open`.
    depth_of: Vec<Option<usize>>,
    /// For each value, whether the walk has passed its definition.
    reached: Vec<bool>,
    symbols: Symbols<'m>,
}

impl<'m> Verifier<'m> {
    fn op(&mut self, op: Op<'m>) -> Result<(), Violation> {
        if let Some(early) = op.operands().find(|&value| !self.is_available(value)) {
            return Err(blame(op)(format!(
                "uses `{early}`, whose definition does not dominate it"
            )));
        }
        let spec = op.spec();
        if let Some(spec) = spec {
            declaration::check(op, spec).map_err(blame(op))?;
        }
        let inner = (op.name() == "builtin.module").then(|| symbols(op)).transpose()?;
        let outer = inner.map(|inner| std::mem::replace(&mut self.symbols, inner));
        for (position, region) in op.regions().enumerate() {
            self.region(op, region, spec.and_then(|spec| spec.regions.get(position)))?;
        }
        if let Some(outer) = outer {
            self.symbols = outer;
        }
        if let Some(rule) = spec.and_then(|spec| spec.rule) {
            rule(op).map_err(blame(op))?;
        }
        if op.name() == "func.call" {
            self.call(op).map_err(blame(op))?;
        }
        op.results().for_each(|result| self.reached[result.id().index()] = true);
        Ok(())
    }

    fn is_available(&self, value: Value<'m>) -> bool {
        let Some(home) = value.block() else { return false };
        let depth = home.region().and_then(|region| self.depth_of[region.id().index()]);
        let horizon = self.open.last().map_or(0, |innermost| innermost.horizon);
        match depth.filter(|&depth| depth >= horizon).and_then(|depth| self.open.get(depth)) {
            Some(open) if open.current == home.id() => self.reached[value.id().index()],
            Some(open) => open.dominance.dominates(home.id(), open.current),
            None => false,
        }
    }

    fn region(
        &mut self,
        owner: Op<'m>,
        region: Region<'m>,
        spec: Option<&RegionSpec>,
    ) -> Result<(), Violation> {
        let depth = self.open.len();
        if depth >= limits::REGION_DEPTH {
            return Err(blame(owner)(format!("nests regions over {} deep", limits::REGION_DEPTH)));
        } else if region.blocks().len() > limits::BLOCKS {
            return Err(blame(owner)(format!("has a region of over {} blocks", limits::BLOCKS)));
        }
        let Some(entry) = region.entry() else { return Ok(()) };
        let isolated = owner.spec().is_some_and(|spec| spec.has(Trait::Isolated));
        let outer = self.open.last().filter(|_| !isolated);
        let horizon = outer.map_or(depth, |outer| outer.horizon);
        self.open.push(Open { current: entry.id(), dominance: Dominance::of(region), horizon });
        self.depth_of[region.id().index()] = Some(depth);
        for block in region.blocks() {
            self.open[depth].current = block.id();
            block.arguments().for_each(|argument| self.reached[argument.id().index()] = true);
            block.ops().try_for_each(|op| self.op(op))?;
            ending(owner, block, entry, spec)?;
        }
        self.depth_of[region.id().index()] = None;
        self.open.pop();
        Ok(())
    }

    fn call(&self, op: Op<'m>) -> Result<(), String> {
        let name = op.string("callee").unwrap_or_default();
        match self.symbols.by_name.get(name).and_then(|callee| callee.function_type()) {
            Some(callee) => {
                rules::same_types("passes", op.operands(), &callee.inputs)?;
                rules::same_types("gives", op.results(), &callee.results)
            }
            None if self.symbols.incomplete => Ok(()),
            None => Err(format!("calls `@{name}`, which the module does not define")),
        }
    }
}

fn symbols(module: Op<'_>) -> Result<Symbols<'_>, Violation> {
    let mut symbols = Symbols::default();
    for op in module.body("body").into_iter().flat_map(Block::ops) {
        symbols.incomplete |= op.unknown().is_some();
        if let Some(name) = op.string("sym_name")
            && let Some(first) = symbols.by_name.insert(name, op)
        {
            let line = first.location().line;
            return Err(blame(op)(format!("defines `@{name}`, as line {line} did")));
        }
    }
    Ok(symbols)
}

/// Checks that `block` has a terminator at its end, if it needs one, and nowhere else.
fn ending<'m>(
    owner: Op<'m>,
    block: Block<'m>,
    entry: Block<'m>,
    spec: Option<&RegionSpec>,
) -> Result<(), Violation> {
    let terminates = |op: &Op<'_>| {
        op.successors().len() > 0 || op.spec().is_some_and(|spec| spec.has(Trait::Terminator))
    };
    if let Some(early) = block.ops().rev().skip(1).rfind(terminates) {
        return Err(blame(early)("must be the last op of its block".into()));
    }
    let last = block.terminator();
    if let Some(branch) = last.filter(|op| op.successors().any(|next| next.id() == entry.id())) {
        return Err(blame(branch)("cannot branch to the first block of a region".into()));
    }
    let Some(spec) = spec else { return Ok(()) };
    // Where there can be several blocks, a branch will do, and an unknown op may be one.
    let may_branch = |op: Op<'_>| op.successors().len() > 0 || op.unknown().is_some();
    match (last, spec.terminator) {
        (Some(op), Some(name)) if op.name() == name || spec.max_blocks > 1 && may_branch(op) => {
            Ok(())
        }
        (Some(op), _) if terminates(&op) => {
            Err(blame(op)(format!("cannot end a block of `{}`", owner.name())))
        }
        (_, Some(name)) => Err(blame(owner)(format!("has a block that does not end in `{name}`"))),
        (_, None) => Ok(()),
    }
}
