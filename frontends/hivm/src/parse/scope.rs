//! The names of values. A use may come before its definition; the verifier judges dominance.

use std::collections::HashMap;

use super::cursor::{is_name_byte, prefix};
use super::{Parser, Result, fail};
use crate::ir::{Owner, Type, ValueData, ValueId};
use crate::limits;

/// A name without its `%`, and the number after its `#`.
type Key<'s> = (&'s str, usize);

/// The values that are visible inside the nearest isolated op.
#[derive(Default)]
pub(super) struct Scope<'s> {
    defined: HashMap<Key<'s>, ValueId>,
    /// The keys of `defined`, oldest first.
    order: Vec<Key<'s>>,
    /// Values that were used but are not yet defined, each with the offset of its first use.
    awaited: HashMap<Key<'s>, (ValueId, usize)>,
}

impl<'s> Scope<'s> {
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    /// Forgets the values defined since `mark`.
    pub fn rewind(&mut self, mark: usize) {
        for key in self.order.drain(mark..) {
            self.defined.remove(&key);
        }
    }

    pub fn is_defined(&self, mention: Mention<'s>) -> bool {
        self.defined.contains_key(&mention.key)
    }
}

/// A value's name in the text.
#[derive(Clone, Copy)]
pub(super) struct Mention<'s> {
    pub key: Key<'s>,
    pub offset: usize,
}

impl Mention<'_> {
    pub fn spelling(self) -> String {
        match self.key {
            (name, 0) => format!("%{name}"),
            (name, number) => format!("%{name}#{number}"),
        }
    }
}

impl<'s> Parser<'s> {
    /// `%name`, where it is being defined.
    pub(super) fn new_name(&mut self) -> Result<Mention<'s>> {
        let offset = self.offset;
        if !self.at("%") {
            return self.expected("a value");
        }
        Ok(Mention { key: (&self.sigil_name()?[1..], 0), offset })
    }

    /// `%name` or `%name#1`.
    pub(super) fn mention(&mut self) -> Result<Mention<'s>> {
        let mut mention = self.new_name()?;
        if let Some(after) = self.rest().strip_prefix('#').filter(|_| self.offset == self.consumed)
        {
            let digits = prefix(after, is_name_byte);
            let number = digits.parse().or_else(|_| self.expected("the number of a result"))?;
            mention.key.1 = number;
            self.advance(1 + digits.len());
        }
        Ok(mention)
    }

    /// Any number of values. A comma that no value follows is left alone.
    pub(super) fn mentions(&mut self) -> Result<Vec<Mention<'s>>> {
        let mut mentions = Vec::new();
        while self.at("%") {
            mentions.push(self.mention()?);
            if !(self.look_ahead(|parser| parser.eat(",") && parser.at("%")) && self.eat(",")) {
                break;
            }
        }
        Ok(mentions)
    }

    pub(super) fn add_value(&mut self, data: ValueData) -> Result<ValueId> {
        if self.arenas.values.len() >= limits::VALUES {
            return fail(self.consumed, format!("the module has over {} values", limits::VALUES));
        }
        Ok(self.arenas.add_value(data))
    }

    /// The value that `mention` names, which is used here as a `ty`.
    pub(super) fn resolve(&mut self, mention: Mention<'s>, ty: &Type) -> Result<ValueId> {
        let awaited = || self.scope.awaited.get(&mention.key).map(|(id, _)| id);
        if let Some(&id) = self.scope.defined.get(&mention.key).or_else(awaited) {
            return self.unify(id, ty, mention.offset, mention).map(|()| id);
        }
        let id = self.add_value(ValueData { ty: ty.clone(), name: String::new(), owner: None })?;
        self.scope.awaited.insert(mention.key, (id, mention.offset));
        Ok(id)
    }

    /// An unknown type agrees with every other, and takes the first that it meets.
    fn unify(&mut self, id: ValueId, ty: &Type, offset: usize, name: Mention<'s>) -> Result<()> {
        let known = &mut self.arenas[id].ty;
        if *known == Type::Unknown {
            *known = ty.clone();
        } else if known != ty && *ty != Type::Unknown {
            let name = name.spelling();
            return fail(offset, format!("`{name}` is taken as {ty} here, but as {known} earlier"));
        }
        Ok(())
    }

    /// Defines a value, which is one of several that share a name if `numbered`.
    pub(super) fn define(
        &mut self,
        mention: Mention<'s>,
        numbered: bool,
        ty: Type,
        owner: Owner,
    ) -> Result<ValueId> {
        let Mention { key, offset } = mention;
        if self.scope.is_defined(mention) {
            return fail(offset, format!("`%{}` is already defined", key.0));
        }
        let id = match self.scope.awaited.remove(&key) {
            Some((id, _)) => self.unify(id, &ty, offset, mention).map(|()| id)?,
            None => self.add_value(ValueData { ty, name: String::new(), owner: None })?,
        };
        let value = &mut self.arenas[id];
        value.owner = Some(owner);
        value.name = if numbered { format!("{}#{}", key.0, key.1) } else { key.0.to_owned() };
        self.scope.defined.insert(key, id);
        self.scope.order.push(key);
        Ok(id)
    }

    pub(super) fn check_values_defined(&self) -> Result<()> {
        let awaited = self.scope.awaited.iter().map(|(&key, &(_, offset))| Mention { key, offset });
        match awaited.min_by_key(|mention| mention.offset) {
            Some(first) => {
                fail(first.offset, format!("`{}` is not defined here", first.spelling()))
            }
            None => Ok(()),
        }
    }
}
