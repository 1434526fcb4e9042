//! Rewrites a module in place, and knows who uses each value.
//!
//! An erased op stays in the arenas with no parent, so ids are never reused. Nothing is verified here:
//! call [`Module::verify`] when done. A name that the op table lacks is the caller's mistake, and panics.

use std::collections::HashMap;
use std::ops::Deref;

use super::{
    Attribute, BlockData, BlockId, Dictionary, Identity, Location, Module, Op, OpData, OpId, Owner,
    RegionData, Type, ValueData, ValueId,
};
use crate::ops::{self, Fallback, OpSpec};

/// A position among the ops of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Place {
    Before(OpId),
    After(OpId),
    Start(BlockId),
    End(BlockId),
}

/// An op to be inserted. Operand groups that are not named are empty.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewOp {
    spec: &'static OpSpec,
    groups: Vec<Vec<ValueId>>,
    results: Vec<Type>,
    attributes: Vec<(String, Attribute)>,
}

impl NewOp {
    /// An op of the table, by its full name.
    pub fn new(name: &str) -> Self {
        let spec = ops::lookup(name).unwrap_or_else(|| panic!("the op table has no {name}"));
        let groups = vec![Vec::new(); spec.operands.len()];
        Self { spec, groups, results: Vec::new(), attributes: Vec::new() }
    }

    /// Sets the operands of a group.
    pub fn with(mut self, group: &str, values: impl IntoIterator<Item = ValueId>) -> Self {
        self.groups[group_position(self.spec, group)] = values.into_iter().collect();
        self
    }

    /// Adds results.
    pub fn giving(mut self, types: impl IntoIterator<Item = Type>) -> Self {
        self.results.extend(types);
        self
    }

    /// Sets a property or an attribute.
    pub fn attr(mut self, name: &str, value: Attribute) -> Self {
        self.attributes.push((name.to_owned(), value));
        self
    }
}

fn group_position(spec: &OpSpec, name: &str) -> usize {
    let position = spec.operands.iter().position(|group| group.name == name);
    position.unwrap_or_else(|| panic!("{} has no operand group {name}", spec.name))
}

/// A module that is being rewritten. It can be read as a [`Module`].
#[derive(Clone, Debug)]
pub struct Editor {
    module: Module,
    /// For each value, one entry for each operand that it is.
    users: Vec<Vec<OpId>>,
}

impl Deref for Editor {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl Editor {
    /// Takes a module.
    pub fn new(module: Module) -> Self {
        let mut users = vec![Vec::new(); module.value_count()];
        for op in module.top().walk() {
            op.operands().for_each(|operand| users[operand.id().index()].push(op.id()));
        }
        Self { module, users }
    }

    /// Gives the module back.
    pub fn finish(self) -> Module {
        self.module
    }

    /// The op of each use of a value, in no particular order.
    pub fn users(&self, value: ValueId) -> impl ExactSizeIterator<Item = Op<'_>> + Clone {
        self.users[value.index()].iter().map(|&user| self.op(user))
    }

    /// Whether an op has been erased, alone or with one that held it.
    pub fn is_erased(&self, op: OpId) -> bool {
        op != self.module.top && self.module.arenas[op].parent.is_none()
    }

    /// Inserts an op, with empty regions. It takes the location of its neighbour.
    pub fn insert(&mut self, place: Place, new: NewOp) -> OpId {
        let NewOp { spec, groups, results, attributes } = new;
        let data = OpData {
            identity: Identity::Known(spec),
            location: self.location_at(place),
            operands: groups.concat(),
            segments: groups.iter().map(Vec::len).collect(),
            results: Vec::new(),
            properties: Dictionary::default(),
            attributes: Dictionary::default(),
            regions: Vec::new(),
            successors: Vec::new(),
            parent: None,
        };
        let op = self.adopt(place, data, spec.regions.len());
        for ty in results {
            self.add_result(op, ty);
        }
        for attribute in &spec.attributes {
            if let Fallback::Filled(default) = &attribute.fallback {
                self.set_attr(op, attribute.name, default.clone());
            }
        }
        attributes.into_iter().for_each(|(name, value)| self.set_attr(op, &name, value));
        op
    }

    /// Inserts an op that has a result, and returns that.
    pub fn compute(&mut self, place: Place, new: NewOp) -> ValueId {
        let op = self.insert(place, new);
        self.module.arenas[op].results[0]
    }

    /// Inserts a copy of an op and of all inside it. `values` says what stands for each operand that is
    /// not kept, and learns what stands for each value that the op defines.
    pub fn copy(&mut self, place: Place, op: OpId, values: &mut HashMap<ValueId, ValueId>) -> OpId {
        let mut blocks = HashMap::new();
        let copy = self.copy_outline(place, op, values, &mut blocks);
        // A block may use a value of one that follows it in the text.
        for inner in self.op(copy).walk().map(Op::id).collect::<Vec<_>>() {
            self.map_operands(inner, |_, old| values.get(&old).copied().unwrap_or(old));
            for target in &mut self.module.arenas[inner].successors {
                *target = blocks.get(target).copied().unwrap_or(*target);
            }
        }
        copy
    }

    fn copy_outline(
        &mut self,
        place: Place,
        op: OpId,
        values: &mut HashMap<ValueId, ValueId>,
        blocks: &mut HashMap<BlockId, BlockId>,
    ) -> OpId {
        let mut data = self.module.arenas[op].clone();
        let results = std::mem::take(&mut data.results);
        let regions = std::mem::take(&mut data.regions);
        let copy = self.adopt(place, data, regions.len());
        let mut pairs = Vec::new();
        for old in results {
            pairs.push((old, self.add_result(copy, self.value(old).ty().clone())));
        }
        for (position, region) in regions.into_iter().enumerate() {
            for old in self.module.arenas[region].blocks.clone() {
                let BlockData { arguments, ops, .. } = self.module.arenas[old].clone();
                let new = self.add_block(copy, position);
                blocks.insert(old, new);
                for old in arguments {
                    pairs.push((old, self.add_argument(new, self.value(old).ty().clone())));
                }
                for inner in ops {
                    self.copy_outline(Place::End(new), inner, values, blocks);
                }
            }
        }
        for (old, new) in pairs {
            self.module.arenas[new].name = self.module.arenas[old].name.clone();
            values.insert(old, new);
        }
        copy
    }

    fn adopt(&mut self, place: Place, data: OpData, regions: usize) -> OpId {
        let op = self.module.arenas.add_op(data);
        self.list_symbol(op);
        for _ in 0..regions {
            let region =
                self.module.arenas.add_region(RegionData { blocks: Vec::new(), parent: Some(op) });
            self.module.arenas[op].regions.push(region);
        }
        self.module.arenas[op].operands.iter().for_each(|value| self.users[value.index()].push(op));
        self.attach(place, op);
        op
    }

    /// Appends an empty block to the region at this position in an op.
    pub fn add_block(&mut self, op: OpId, region: usize) -> BlockId {
        let region = self.module.arenas[op].regions[region];
        let block = self
            .module
            .arenas
            .add_block(BlockData { parent: Some(region), ..BlockData::default() });
        self.module.arenas[region].blocks.push(block);
        block
    }

    /// Appends an argument to a block.
    pub fn add_argument(&mut self, block: BlockId, ty: Type) -> ValueId {
        let value = self.add_value(ty, Owner::Block(block));
        self.module.arenas[block].arguments.push(value);
        value
    }

    /// Appends a result to an op.
    pub fn add_result(&mut self, op: OpId, ty: Type) -> ValueId {
        let value = self.add_value(ty, Owner::Op(op));
        self.module.arenas[op].results.push(value);
        value
    }

    fn add_value(&mut self, ty: Type, owner: Owner) -> ValueId {
        self.users.push(Vec::new());
        self.module.arenas.add_value(ValueData { ty, name: String::new(), owner: Some(owner) })
    }

    /// Takes a result from its op, or an argument from its block.
    pub fn remove_value(&mut self, value: ValueId) {
        let list = match self.module.arenas[value].owner.take() {
            Some(Owner::Op(op)) => &mut self.module.arenas[op].results,
            Some(Owner::Block(block)) => &mut self.module.arenas[block].arguments,
            None => return,
        };
        list.retain(|&other| other != value);
    }

    /// Changes the type of a value.
    pub fn set_type(&mut self, value: ValueId, ty: Type) {
        self.module.arenas[value].ty = ty;
    }

    /// Moves an op, with all inside it.
    pub fn move_op(&mut self, op: OpId, place: Place) {
        if place != Place::Before(op) && place != Place::After(op) {
            self.detach(op);
            self.attach(place, op);
        }
    }

    /// Erases an op and all inside it. The caller sees to the uses of its results.
    pub fn erase(&mut self, op: OpId) {
        let all: Vec<_> = self.op(op).walk().map(Op::id).collect();
        self.detach(op);
        for inner in all {
            self.set_operands(inner, Vec::new());
            self.module.arenas[inner].parent = None;
        }
    }

    fn detach(&mut self, op: OpId) {
        if let Some(block) = self.module.arenas[op].parent.take() {
            self.module.arenas[block].ops.retain(|&other| other != op);
        }
    }

    fn attach(&mut self, place: Place, op: OpId) {
        let (block, position) = match place {
            Place::Start(block) => (block, 0),
            Place::End(block) => (block, self.module.arenas[block].ops.len()),
            Place::Before(anchor) | Place::After(anchor) => {
                let block = self.module.arenas[anchor].parent.expect("an anchor is in a block");
                let before =
                    self.module.arenas[block].ops.iter().take_while(|&&other| other != anchor);
                (block, before.count() + usize::from(place == Place::After(anchor)))
            }
        };
        self.module.arenas[block].ops.insert(position, op);
        self.module.arenas[op].parent = Some(block);
    }

    fn location_at(&self, place: Place) -> Location {
        let neighbour = match place {
            Place::Before(op) | Place::After(op) => Some(self.op(op)),
            Place::Start(block) | Place::End(block) => {
                self.block(block).region().and_then(|r| r.op())
            }
        };
        neighbour.unwrap_or(self.top()).location()
    }

    fn set_operands(&mut self, op: OpId, operands: Vec<ValueId>) {
        for old in std::mem::take(&mut self.module.arenas[op].operands) {
            let users = &mut self.users[old.index()];
            if let Some(position) = users.iter().rposition(|&user| user == op) {
                users.swap_remove(position);
            }
        }
        operands.iter().for_each(|new| self.users[new.index()].push(op));
        self.module.arenas[op].operands = operands;
    }

    /// Replaces each operand of an op by what `new` makes of its position and its value.
    pub fn map_operands(&mut self, op: OpId, mut new: impl FnMut(usize, ValueId) -> ValueId) {
        let old = self.module.arenas[op].operands.iter().enumerate();
        let operands = old.map(|(position, &value)| new(position, value)).collect();
        self.set_operands(op, operands);
    }

    /// Replaces the operands of a group, which may change its size.
    pub fn set_group(&mut self, op: OpId, group: &str, values: impl IntoIterator<Item = ValueId>) {
        let spec = self.op(op).spec().expect("only a known op has groups");
        let mut groups: Vec<_> =
            (0..spec.operands.len()).map(|at| self.op(op).operand_ids(at).to_vec()).collect();
        groups[group_position(spec, group)] = values.into_iter().collect();
        self.module.arenas[op].segments = groups.iter().map(Vec::len).collect();
        self.set_operands(op, groups.concat());
    }

    /// Takes the operand at a position from its group.
    pub fn remove_operand(&mut self, op: OpId, position: usize) {
        let mut end = 0;
        let holds = |size: &&mut usize| {
            end += **size;
            end > position
        };
        self.module.arenas[op]
            .segments
            .iter_mut()
            .find(holds)
            .into_iter()
            .for_each(|size| *size -= 1);
        let mut operands = self.module.arenas[op].operands.clone();
        operands.remove(position);
        self.set_operands(op, operands);
    }

    /// Has every user of `old` that `chosen` accepts use `new`.
    pub fn replace_uses_if(&mut self, old: ValueId, new: ValueId, chosen: impl Fn(Op) -> bool) {
        for user in self
            .users(old)
            .filter(|&user| chosen(user))
            .map(Op::id)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            self.map_operands(user, |_, value| if value == old { new } else { value });
        }
    }

    /// Has every user of `old` use `new`.
    pub fn replace_uses(&mut self, old: ValueId, new: ValueId) {
        self.replace_uses_if(old, new, |_| true);
    }

    /// Sets a property, if the op declares one of this name, or else an attribute.
    pub fn set_attr(&mut self, op: OpId, name: &str, value: Attribute) {
        self.dictionary(op, name).set(name, Some(value));
        if name == "sym_name" {
            self.list_symbol(op);
        }
    }

    fn list_symbol(&mut self, op: OpId) {
        let name = self.op(op).string("sym_name").map(str::to_owned);
        if let (Some(name), Some(symbols)) = (name, self.module.symbols.get_mut()) {
            symbols.entry(name).or_default().push(op);
        }
    }

    /// Removes a property or an attribute, if it is there.
    pub fn remove_attr(&mut self, op: OpId, name: &str) {
        self.dictionary(op, name).set(name, None);
    }

    fn dictionary(&mut self, op: OpId, name: &str) -> &mut Dictionary {
        let is_declared = self.op(op).spec().is_some_and(|spec| spec.attribute(name).is_some());
        let data = &mut self.module.arenas[op];
        if is_declared { &mut data.properties } else { &mut data.attributes }
    }
}
