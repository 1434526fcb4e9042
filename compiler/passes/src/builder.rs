//! Writes short runs of new ops.

use std::sync::Arc;

use tileproof_hivm::ir::{
    Attribute, DYNAMIC, Editor, Mixed, NewOp, OpId, Place, Shaped, Type, Value, ValueId,
};

use crate::analysis::roles::{destination, made_by};
use crate::analysis::sides::Core;

/// A size or an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Static(i64),
    Dynamic(ValueId),
}

impl Extent {
    pub fn list(entries: Option<Vec<Mixed>>) -> Vec<Self> {
        let of = |entry| match entry {
            Mixed::Static(number) => Self::Static(number),
            Mixed::Dynamic(value) => Self::Dynamic(value.id()),
        };
        entries.into_iter().flatten().map(of).collect()
    }

    pub fn known(self) -> Option<i64> {
        if let Self::Static(number) = self { Some(number) } else { None }
    }

    fn operand(self) -> Option<ValueId> {
        if let Self::Dynamic(value) = self { Some(value) } else { None }
    }
}

pub fn shape_of(value: Value<'_>) -> &[Option<i64>] {
    value.ty().shaped().map_or(&[], |shaped| &shaped.shape)
}

pub fn tensor_type(shape: Vec<Option<i64>>, element: Type) -> Type {
    Type::Tensor(Arc::new(Shaped::new(shape, element)))
}

pub fn integer(value: i64, ty: Type) -> Attribute {
    Attribute::Integer { value, ty }
}

/// Gives a slicing op its offsets and sizes, with strides of one.
pub fn sliced(op: NewOp, offsets: &[Extent], sizes: &[Extent]) -> NewOp {
    let strides = vec![Extent::Static(1); sizes.len()];
    [("offsets", offsets), ("sizes", sizes), ("strides", &strides)].into_iter().fold(
        op,
        |op, (name, list)| {
            let numbers = list.iter().map(|entry| entry.known().unwrap_or(DYNAMIC)).collect();
            op.with(name, list.iter().filter_map(|entry| entry.operand()))
                .attr(&format!("static_{name}"), Attribute::dims(numbers))
        },
    )
}

/// Inserts ops one after another.
pub struct Builder<'e> {
    pub ir: &'e mut Editor,
    place: Place,
}

impl<'e> Builder<'e> {
    pub fn new(ir: &'e mut Editor, place: Place) -> Self {
        Self { ir, place }
    }

    /// At the first place that can use `value`.
    pub fn after_definition(ir: &'e mut Editor, value: ValueId) -> Self {
        let value = ir.value(value);
        let start = || Place::Start(value.block().expect("a value in use has a block").id());
        let place = value.defining_op().map_or_else(start, |op| Place::After(op.id()));
        Self { ir, place }
    }

    pub fn op(&mut self, new: NewOp) -> OpId {
        let op = self.ir.insert(self.place, new);
        self.place = Place::After(op);
        op
    }

    /// Copies an op, and gives it other operands.
    pub fn copy(&mut self, op: OpId, groups: &[(&str, ValueId)]) -> OpId {
        let copy = self.ir.copy(self.place, op, &mut Default::default());
        groups.iter().for_each(|&(group, value)| self.ir.set_group(copy, group, [value]));
        self.place = Place::After(copy);
        copy
    }

    pub fn value(&mut self, new: NewOp, ty: Type) -> ValueId {
        let op = self.op(new);
        self.ir.add_result(op, ty)
    }

    pub fn type_of(&self, value: ValueId) -> Type {
        self.ir.value(value).ty().clone()
    }

    pub fn constant(&mut self, value: i64, ty: Type) -> ValueId {
        self.value(NewOp::new("arith.constant").attr("value", integer(value, ty.clone())), ty)
    }

    pub fn index(&mut self, extent: Extent) -> ValueId {
        match extent {
            Extent::Static(number) => self.constant(number, Type::Index),
            Extent::Dynamic(value) => value,
        }
    }

    /// The sizes of a tensor or a memref, from the op that set them if that is near.
    pub fn sizes(&mut self, value: ValueId) -> Vec<Extent> {
        let shape = shape_of(self.ir.value(value)).to_vec();
        let first =
            std::iter::successors(Some(self.ir.value(value)), |&value| destination(value)).last();
        let stated = first.filter(|_| shape.contains(&None)).and_then(|first| {
            let slice = made_by(first, "tensor.extract_slice")
                .map(|slice| Extent::list(slice.mixed("sizes")));
            slice.filter(|sizes| sizes.iter().map(|size| size.known()).eq(shape.iter().copied()))
        });
        let dialect = if matches!(self.type_of(value), Type::Tensor(_)) {
            "tensor.dim"
        } else {
            "memref.dim"
        };
        let size = |(axis, size): (usize, Option<i64>)| {
            size.map(Extent::Static).unwrap_or_else(|| {
                let axis = self.constant(axis as i64, Type::Index);
                Extent::Dynamic(self.value(
                    NewOp::new(dialect).with("source", [value]).with("index", [axis]),
                    Type::Index,
                ))
            })
        };
        stated.unwrap_or_else(|| shape.into_iter().enumerate().map(size).collect())
    }

    pub fn empty(&mut self, sizes: &[Extent], element: Type) -> ValueId {
        let op = NewOp::new("tensor.empty")
            .with("dynamicSizes", sizes.iter().filter_map(|size| size.operand()));
        self.value(op, tensor_type(sizes.iter().map(|size| size.known()).collect(), element))
    }

    pub fn empty_like(&mut self, value: ValueId) -> ValueId {
        let sizes = self.sizes(value);
        let element = self.type_of(value).element().clone();
        self.empty(&sizes, element)
    }

    /// A tensor in the workspace, like `value`. If its size is dynamic, a mark says how large `within` gets.
    pub fn workspace_like(&mut self, value: ValueId, within: ValueId) -> ValueId {
        let sizes = self.sizes(value);
        let element = self.type_of(value).element().clone();
        let shaped =
            Arc::new(Shaped::new(sizes.iter().map(|size| size.known()).collect(), element));
        let op = NewOp::new("memref_ext.alloc_workspace")
            .with("dynamicSize", sizes.iter().filter_map(|size| size.operand()));
        let buffer = self.value(op, Type::MemRef(shaped.clone()));
        let bits = most_elements(self.ir.value(within))
            .zip(shaped.element.width())
            .and_then(|(count, width)| count.checked_mul(width.into()));
        if let Some(bits) = bits.filter(|_| shaped.element_count().is_none()) {
            let bytes = integer(bits / 8 + i64::from(bits % 8 > 0), Type::I64);
            self.op(NewOp::new("annotation.mark")
                .with("src", [buffer])
                .attr("buffer_size_in_byte", bytes));
        }
        let op = NewOp::new("bufferization.to_tensor").with("memref", [buffer]);
        self.value(
            op.attr("restrict", Attribute::Unit).attr("writable", Attribute::Unit),
            Type::Tensor(shaped),
        )
    }

    /// An HIVM op from `src` to a tensor `dst`.
    pub fn apply(&mut self, op: NewOp, src: &[ValueId], dst: ValueId) -> ValueId {
        self.value(op.with("src", src.iter().copied()).with("dst", [dst]), self.type_of(dst))
    }

    pub fn load(&mut self, value: ValueId, core: Core) -> ValueId {
        let op = NewOp::new("hivm.hir.load")
            .attr("inserted-load", Attribute::Unit)
            .attr("tcoretype", core_type(core));
        let local = self.empty_like(value);
        self.apply(op, &[value], local)
    }

    pub fn store(&mut self, value: ValueId) -> ValueId {
        let shared = self.workspace_like(value, value);
        self.apply(
            NewOp::new("hivm.hir.store").attr("inserted-store", Attribute::Unit),
            &[value],
            shared,
        )
    }
}

pub fn core_type(core: Core) -> Attribute {
    Attribute::case("hivm.tcore_type", core.case())
}

pub fn fixpipe() -> NewOp {
    NewOp::new("hivm.hir.fixpipe").attr("dma_mode", Attribute::case("hivm.dma_mode", "nz2nd"))
}

/// A slice has no more elements than what it is cut from.
fn most_elements(value: Value) -> Option<i64> {
    let mut chain =
        std::iter::successors(Some(value), |&value| match value.defining_op()?.name() {
            "hivm.hir.load" | "hivm.hir.store" | "hivm.hir.fixpipe" | "tensor.extract_slice" => {
                value.defining_op()?.operands().next()
            }
            _ => destination(value),
        });
    chain.find_map(|value| value.ty().shaped()?.element_count())
}
