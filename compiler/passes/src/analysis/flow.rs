//! How one value becomes another with no work: through a view, or where control flow joins.

use std::collections::HashSet;

use tileproof_hivm::ir::{Block, Editor, Module, Op, OpId, Region, Value, ValueId};

/// One operand of one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Use {
    pub op: OpId,
    pub position: usize,
}

impl Use {
    pub fn all_of(op: Op) -> impl Iterator<Item = Self> + use<> {
        let id = op.id();
        (0..op.operands().len()).map(move |position| Self { op: id, position })
    }

    pub fn value(self, module: &Module) -> Value<'_> {
        module.op(self.op).operands().nth(self.position).expect("a use is an operand")
    }

    pub fn set(self, ir: &mut Editor, new: ValueId) {
        ir.map_operands(self.op, |position, old| if position == self.position { new } else { old });
    }
}

/// Every use of a value, in an order that does not depend on how it was edited.
pub fn uses(ir: &Editor, value: ValueId) -> Vec<Use> {
    let mut users: Vec<_> = ir.users(value).map(Op::id).collect();
    users.sort_unstable();
    users.dedup();
    let all = users.into_iter().flat_map(|user| Use::all_of(ir.op(user)));
    all.filter(|found| found.value(ir).id() == value).collect()
}

pub fn is_view(op: Op) -> bool {
    match op.name().rsplit_once('.').unwrap_or_default() {
        ("tensor", name) => {
            matches!(
                name,
                "extract_slice"
                    | "expand_shape"
                    | "collapse_shape"
                    | "cast"
                    | "bitcast"
                    | "reshape"
            )
        }
        ("memref", name) => matches!(
            name,
            "subview"
                | "cast"
                | "reinterpret_cast"
                | "view"
                | "expand_shape"
                | "collapse_shape"
                | "transpose"
                | "reshape"
                | "memory_space_cast"
                | "extract_strided_metadata"
        ),
        ("bufferization", name) => matches!(name, "to_tensor" | "to_memref"),
        ("hivm.hir", name) => name == "bitcast",
        _ => false,
    }
}

pub fn viewed(value: Value<'_>) -> Option<Value<'_>> {
    let view = value.defining_op().filter(|&op| is_view(op) && op.result() == Some(value))?;
    view.operands().next()
}

/// Values that each take whichever of `feeds` control flow brings.
pub struct Merge<'m> {
    pub owner: Op<'m>,
    pub receivers: Vec<Value<'m>>,
    /// For a loop, the start value comes first.
    pub feeds: Vec<Use>,
}

impl<'m> Merge<'m> {
    pub fn of(value: Value<'m>) -> Option<Self> {
        if let Some(owner) = value.defining_op() {
            return Self::of_result(owner, owner.results().position(|result| result == value)?);
        }
        let block = value.block()?;
        let owner = block.region()?.op()?;
        let position = block.arguments().position(|a| a == value)?;
        match owner.name() {
            "scf.for" => Self::of_result(owner, position.checked_sub(1)?),
            "scf.while" if owner.body("after")?.id() == block.id() => {
                Self::of_result(owner, position)
            }
            "scf.while" => Self::of_while_start(owner, position),
            _ => None,
        }
    }

    pub fn fed_by(op: Op<'m>, position: usize) -> Option<Self> {
        match (op.name(), op.parent().map(Op::name)) {
            ("scf.for", _) => Self::of_result(op, position.checked_sub(FOR_RANGE)?),
            ("scf.while", _) => Self::of_while_start(op, position),
            ("scf.yield", Some("scf.while")) => Self::of_while_start(op.parent()?, position),
            ("scf.yield" | "scope.return", _) => Self::of_result(op.parent()?, position),
            ("scf.condition", _) => Self::of_result(op.parent()?, position.checked_sub(1)?),
            ("arith.select", _) if position > 0 => Self::of_result(op, 0),
            _ => None,
        }
    }

    fn of_result(owner: Op<'m>, position: usize) -> Option<Self> {
        let (result, at) =
            (owner.results().nth(position)?, |op: Op, position| Use { op: op.id(), position });
        let ends = || owner.regions().flat_map(Region::blocks).filter_map(Block::terminator);
        let (argument, feeds) = match owner.name() {
            "scf.for" => (
                owner.body("body")?.arguments().nth(1 + position),
                vec![at(owner, FOR_RANGE + position), at(ends().next()?, position)],
            ),
            "scf.while" => (
                owner.body("after")?.arguments().nth(position),
                vec![at(ends().next()?, 1 + position)],
            ),
            "scf.if" | "scf.execute_region" | "scope.scope" => {
                let yields =
                    ends().filter(|end| matches!(end.name(), "scf.yield" | "scope.return"));
                (None, yields.map(|end| at(end, position)).collect())
            }
            "arith.select"
                if result.ty().shaped().is_some()
                    && owner.operands().next()?.ty().shaped().is_none() =>
            {
                (None, vec![at(owner, 1), at(owner, 2)])
            }
            _ => return None,
        };
        Some(Self { owner, receivers: argument.into_iter().chain([result]).collect(), feeds })
    }

    fn of_while_start(owner: Op<'m>, position: usize) -> Option<Self> {
        let feeds =
            [owner, owner.body("after")?.terminator()?].map(|op| Use { op: op.id(), position });
        Some(Self {
            owner,
            receivers: vec![owner.body("before")?.arguments().nth(position)?],
            feeds: feeds.into(),
        })
    }

    pub fn incoming(&self) -> impl Iterator<Item = Value<'m>> {
        self.feeds.iter().map(|feed| feed.value(self.owner.module()))
    }
}

/// The operands of an `scf.for` that come before its start values.
const FOR_RANGE: usize = 3;

pub fn is_loop(op: Op) -> bool {
    matches!(op.name(), "scf.for" | "scf.while")
}

/// The operands that decide which regions of an op run, and how often.
pub fn controls(op: Op<'_>) -> Vec<Value<'_>> {
    match op.name() {
        "scf.for" => op.operands().take(FOR_RANGE).collect(),
        "scf.if" | "arith.select" => op.operands().take(1).collect(),
        "scf.while" => Vec::from_iter(
            op.body("before").and_then(|before| before.terminator()?.operands().next()),
        ),
        _ => Vec::new(),
    }
}

/// What an operand becomes. It is empty if the op does work on it.
pub fn successors(op: Op<'_>, position: usize) -> Vec<Value<'_>> {
    if is_view(op) && position == 0 {
        return Vec::from_iter(op.result());
    }
    Merge::fed_by(op, position).map(|merge| merge.receivers).unwrap_or_default()
}

/// What a value may be another name for.
pub fn predecessors(value: Value<'_>) -> Vec<Value<'_>> {
    match Merge::of(value) {
        Some(merge) => merge.incoming().collect(),
        None => Vec::from_iter(viewed(value)),
    }
}

/// The values where `step`, repeated from `value`, ends.
pub fn origins<'m>(value: Value<'m>, step: impl Fn(Value<'m>) -> Vec<Value<'m>>) -> Vec<Value<'m>> {
    let mut seen = HashSet::from([value.id()]);
    let mut open = vec![value];
    let mut found = Vec::new();
    while let Some(value) = open.pop() {
        let earlier = step(value);
        found.extend(earlier.is_empty().then_some(value));
        open.extend(earlier.into_iter().filter(|earlier| seen.insert(earlier.id())));
    }
    found
}

/// Every value that an op defines, those inside it included.
pub fn values_in(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.walk().flat_map(|op| {
        op.regions().flat_map(Region::blocks).flat_map(Block::arguments).chain(op.results())
    })
}

/// The position in `block` of the op that is or holds `op`.
pub fn position_in(block: Block, op: Op) -> Option<usize> {
    let is_in_block = |op: &Op| op.block().is_some_and(|own| own.id() == block.id());
    let holder = std::iter::successors(Some(op), |op| op.parent()).find(is_in_block)?;
    block.ops().position(|other| other.id() == holder.id())
}

/// Whether `op` could use `value`.
pub fn is_visible_at(value: Value, op: Op) -> bool {
    let Some((block, position)) =
        value.block().and_then(|block| Some((block, position_in(block, op)?)))
    else {
        return false;
    };
    value.defining_op().is_none_or(|definer| position_in(block, definer) < Some(position))
}
