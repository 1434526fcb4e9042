//! An SSA IR with regions, in MLIR's uniform shape.
//!
//! A [`Module`] stores ops, values, blocks and regions in arenas. The ids are dense, so they can
//! index a table. [`Op`], [`Value`], [`Block`] and [`Region`] pair an id with its module, and hold
//! the getters. An id means something only in the module that gave it.

mod affine;
mod attribute;
mod compare;
mod edit;
mod handles;
mod number;
mod op;
mod types;

use std::collections::HashMap;
use std::fmt;
use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

pub use affine::{AffineError, AffineExpr, AffineMap, AffineOp};
pub use attribute::{Attribute, DenseArray, DenseElements, Dictionary};
pub use edit::{Editor, NewOp, Place};
pub use handles::{Block, Region, Value};
pub use number::{Float, FloatType, IntegerType, Signedness};
pub use op::{DYNAMIC, Mixed, Op};
pub use types::{FunctionType, Shaped, Strided, Type};

use crate::ops::OpSpec;

/// A position in the source file. Both count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Location {
    /// Where `text` ends if it starts here.
    pub(crate) fn after(self, text: &str) -> Self {
        let lines = text.bytes().filter(|&byte| byte == b'\n').count() as u32;
        let (start, last) = text.rsplit_once('\n').map_or((self.column, text), |(_, l)| (1, l));
        Self { line: self.line + lines, column: start + last.chars().count() as u32 }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// The storage behind a [`Module`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Arenas {
    pub ops: Vec<OpData>,
    pub values: Vec<ValueData>,
    pub blocks: Vec<BlockData>,
    pub regions: Vec<RegionData>,
}

macro_rules! id {
    ($(#[$doc:meta])* $id:ident, $data:ident, $arena:ident, $add:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(u32);

        impl $id {
            /// Its position in the module's arena, which is not the order of the text.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Arenas {
            pub fn $add(&mut self, data: $data) -> $id {
                self.$arena.push(data);
                $id(self.$arena.len() as u32 - 1)
            }
        }

        impl Index<$id> for Arenas {
            type Output = $data;

            fn index(&self, id: $id) -> &$data {
                &self.$arena[id.index()]
            }
        }

        impl IndexMut<$id> for Arenas {
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$arena[id.index()]
            }
        }
    };
}

id!(
    /// Names an op.
    OpId, OpData, ops, add_op
);
id!(
    /// Names a result or a block argument.
    ValueId, ValueData, values, add_value
);
id!(
    /// Names a block.
    BlockId, BlockData, blocks, add_block
);
id!(
    /// Names a region.
    RegionId, RegionData, regions, add_region
);

#[derive(Clone, Debug)]
pub(crate) struct OpData {
    pub identity: Identity,
    pub location: Location,
    pub operands: Vec<ValueId>,
    /// The size of each declared operand group. They sum to the number of operands of a known op.
    pub segments: Vec<usize>,
    pub results: Vec<ValueId>,
    /// For a known op, exactly those of its declared attributes that are present.
    pub properties: Dictionary,
    pub attributes: Dictionary,
    pub regions: Vec<RegionId>,
    pub successors: Vec<BlockId>,
    pub parent: Option<BlockId>,
}

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    Known(&'static OpSpec),
    Unknown(Box<Unknown>),
}

/// An op whose meaning the op table does not give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// The name in the source.
    pub name: String,
    /// The clause or property that made an op in the table unknown.
    pub clause: Option<String>,
    /// What [`Op::name`] gives.
    pub(crate) label: String,
    /// For custom form, the text after the name, cut at each operand. Empty for generic form.
    pub(crate) pieces: Vec<String>,
}

impl Unknown {
    pub(crate) fn new(name: &str, clause: Option<&str>, pieces: Vec<String>) -> Self {
        let label = clause.map_or(name.to_owned(), |clause| format!("{name} with `{clause}`"));
        Self { name: name.to_owned(), clause: clause.map(str::to_owned), label, pieces }
    }

    /// Whether it was in custom form. Its operands are then the outer values that its text
    /// mentions, and its attributes and regions exist only in [`Op::opaque_text`].
    pub fn is_opaque(&self) -> bool {
        !self.pieces.is_empty()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ValueData {
    pub ty: Type,
    /// Without the `%`. It need not be unique, since the printer resolves clashes.
    pub name: String,
    /// `None` only while the parser has yet to meet the definition.
    pub owner: Option<Owner>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Owner {
    Op(OpId),
    Block(BlockId),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockData {
    pub arguments: Vec<ValueId>,
    pub ops: Vec<OpId>,
    pub parent: Option<RegionId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RegionData {
    pub blocks: Vec<BlockId>,
    pub parent: Option<OpId>,
}

/// A `builtin.module` and everything in it.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) arenas: Arenas,
    pub(crate) top: OpId,
    /// Once it is needed: each op that has or had a `sym_name`, under that name.
    pub(crate) symbols: OnceLock<HashMap<String, Vec<OpId>>>,
}

impl Module {
    /// The `builtin.module` op, which holds the module's attributes.
    pub fn top(&self) -> Op<'_> {
        self.op(self.top)
    }

    /// The op with this id.
    pub fn op(&self, id: OpId) -> Op<'_> {
        Op { module: self, id }
    }

    /// The value with this id.
    pub fn value(&self, id: ValueId) -> Value<'_> {
        Value { module: self, id }
    }

    /// The block with this id.
    pub fn block(&self, id: BlockId) -> Block<'_> {
        Block { module: self, id }
    }

    /// The region with this id.
    pub fn region(&self, id: RegionId) -> Region<'_> {
        Region { module: self, id }
    }

    /// The length of a table that every [`ValueId::index`] fits in.
    pub fn value_count(&self) -> usize {
        self.arenas.values.len()
    }

    /// Every `func.func` in order, those of nested modules included.
    pub fn functions(&self) -> impl Iterator<Item = Op<'_>> {
        let modules_only = |op: Op<'_>| op.name() == "builtin.module";
        self.top().walk_into(modules_only).filter(|op| op.name() == "func.func")
    }

    /// The first function with this name, given without the `@`.
    pub fn function(&self, name: &str) -> Option<Op<'_>> {
        let is_in_modules = |op: &Op| {
            std::iter::successors(op.parent(), |up| up.parent())
                .all(|up| up.name() == "builtin.module")
        };
        self.named(name).find(|op| op.name() == "func.func" && is_in_modules(op))
    }

    /// The ops that have this `sym_name`, oldest first.
    pub fn named(&self, name: &str) -> impl Iterator<Item = Op<'_>> {
        let symbols = self.symbols.get_or_init(|| {
            let mut symbols = HashMap::<_, Vec<_>>::new();
            for op in self.top().walk() {
                op.string("sym_name")
                    .into_iter()
                    .for_each(|name| symbols.entry(name.to_owned()).or_default().push(op.id()));
            }
            symbols
        });
        let all = symbols.get(name).into_iter().flatten().map(|&id| self.op(id));
        all.filter(move |op| op.block().is_some() && op.string("sym_name") == Some(name))
    }

    /// An integer in the description of the target, such as `UB_SIZE`, which counts bits.
    pub fn target_entry(&self, key: &str) -> Option<i64> {
        let Attribute::Opaque { text, .. } = self.top().attr("dlti.target_system_spec")? else {
            return None;
        };
        let (_, entry) = text.split_once(&format!("#dlti.dl_entry<\"{key}\","))?;
        entry.split([':', '>']).next()?.trim().parse().ok()
    }
}
