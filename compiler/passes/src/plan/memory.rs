//! The memories that are planned, and how many bytes a buffer takes.

use tileproof_hivm::ir::{Editor, Module, Op, Shaped, Value};

/// No buffer is larger, so sums of sizes do not overflow.
const MAX_BYTES: u64 = 1 << 40;

/// A memory, with the values that Ascend910B1 has where the module gives none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Memory {
    pub name: &'static str,
    /// How its entries in the description of the target start.
    key: &'static str,
    capacity: Option<u64>,
    alignment: u64,
}

impl Memory {
    pub const UB: Self = Self::local("ub", "UB", 192, 32);
    pub const WORKSPACE: Self = Self { name: "workspace", key: "", capacity: None, alignment: 32 };
    const LOCAL: [Self; 5] = [
        Self::UB,
        Self::local("cbuf", "L1", 512, 32),
        Self::local("ca", "L0A", 64, 512),
        Self::local("cb", "L0B", 64, 512),
        Self::local("cc", "L0C", 128, 512),
    ];

    const fn local(name: &'static str, key: &'static str, kib: u64, alignment: u64) -> Self {
        Self { name, key, capacity: Some(kib << 10), alignment }
    }

    /// The local memory that a value's type names.
    pub fn of(value: Value) -> Option<Self> {
        let space = value.ty().shaped()?.address_space()?;
        Self::LOCAL.into_iter().find(|memory| memory.name == space)
    }

    /// The description of the target counts bits.
    fn entry(self, module: &Module, suffix: &str) -> Option<u64> {
        let bits = module.target_entry(&format!("{}_{suffix}", self.key))?;
        Some(u64::try_from(bits / 8).unwrap_or(0).min(MAX_BYTES))
    }

    pub fn capacity(self, module: &Module) -> Option<u64> {
        self.capacity.map(|default| self.entry(module, "SIZE").unwrap_or(default))
    }

    pub fn alignment(self, module: &Module) -> u64 {
        self.entry(module, "ALIGN_SIZE").filter(|&bytes| bytes > 0).unwrap_or(self.alignment)
    }
}

/// The operands that give an op's result its `?` sizes.
pub fn dynamic_sizes<'m>(op: Op<'m>) -> impl Iterator<Item = Value<'m>> {
    op.group("dynamicSizes").chain(op.group("dynamicSize"))
}

pub fn integer(value: Value) -> Option<i64> {
    value.constant()?.as_int()
}

/// The bytes from a buffer's address to the end of its last element, gaps included. `i1` is packed.
pub fn reach(shaped: &Shaped) -> Option<u64> {
    let layout = shaped.strided()?;
    let width = u64::from(shaped.element.width()?);
    let natural = |number: Option<i64>| u64::try_from(number?).ok();
    if shaped.element_count()? == 0 {
        return Some(0);
    }
    let mut last = natural(layout.offset)?;
    for (&size, &stride) in shaped.shape.iter().zip(&layout.strides) {
        last = last.checked_add((natural(size)? - 1).checked_mul(natural(stride)?)?)?;
    }
    let bits = if width == 1 { 1 } else { width.next_multiple_of(8) };
    Some(last.checked_add(1)?.checked_mul(bits)?.div_ceil(8)).filter(|&bytes| bytes <= MAX_BYTES)
}

/// The integer in each `annotation.mark` of this name on a value.
pub fn marks<'m>(
    ir: &'m Editor,
    value: Value,
    name: &'m str,
) -> impl Iterator<Item = i64> + use<'m> {
    let id = value.id();
    let is_mark = move |user: &Op| {
        user.name() == "annotation.mark" && user.operand("src").map(Value::id) == Some(id)
    };
    ir.users(id).filter(is_mark).filter_map(move |mark| mark.int(name))
}

/// The bytes of the buffer that an op makes: by its type and constant sizes, or else by its mark.
pub fn bytes(ir: &Editor, op: Op) -> Option<u64> {
    let result = op.result()?;
    let mut shaped = result.ty().shaped()?.clone();
    let mut sizes = dynamic_sizes(op);
    for size in shaped.shape.iter_mut().filter(|size| size.is_none()) {
        *size = sizes.next().and_then(integer).filter(|&size| size >= 0);
    }
    if shaped.shape.iter().all(Option::is_some) {
        return reach(&shaped);
    }
    let marked = marks(ir, result, "buffer_size_in_byte").max()?;
    u64::try_from(marked).ok().filter(|&bytes| bytes <= MAX_BYTES)
}
