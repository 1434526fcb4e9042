//! From what either form spelled to the one shape that the IR holds.

use super::attributes::{Entries, dictionary};
use super::scope::Mention;
use super::{Parser, Result, fail};
use crate::ir::{Attribute, BlockId, Dictionary, Identity, RegionId, Type, ValueId};
use crate::ops::{self, Constraint, Fallback, OpSpec, SEGMENT_SIZES, Slot, Trait};
use crate::parse::table_attribute;

/// A known op in custom form. No name in it is resolved, so it can be dropped without a trace.
pub(super) struct Draft<'s> {
    pub spec: &'static OpSpec,
    /// Where errors about the whole op point.
    pub offset: usize,
    /// This and the two lists of types have one entry for each declared group.
    pub operands: Vec<Vec<Mention<'s>>>,
    pub operand_types: Vec<Vec<Type>>,
    pub result_types: Vec<Vec<Type>>,
    pub attributes: Entries,
    pub regions: Vec<RegionId>,
    pub successors: Vec<BlockId>,
}

/// An op that lacks only its results.
pub(super) struct Resolved {
    pub identity: Identity,
    pub operands: Vec<ValueId>,
    pub segments: Vec<usize>,
    /// `None` for an opaque op, which has a result for each name.
    pub result_types: Option<Vec<Type>>,
    pub properties: Dictionary,
    pub attributes: Dictionary,
    pub regions: Vec<RegionId>,
    pub successors: Vec<BlockId>,
}

impl<'s> Draft<'s> {
    pub fn new(spec: &'static OpSpec, offset: usize) -> Self {
        Self {
            spec,
            offset,
            operands: vec![Vec::new(); spec.operands.len()],
            operand_types: vec![Vec::new(); spec.operands.len()],
            result_types: vec![Vec::new(); spec.results.len()],
            attributes: Vec::new(),
            regions: Vec::new(),
            successors: Vec::new(),
        }
    }

    pub fn set(&mut self, name: &str, value: Attribute) {
        self.attributes.push((name.to_owned(), value));
    }

    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Shares out the types of all the operands among the groups.
    pub fn type_operands(&mut self, types: Vec<Type>, offset: usize) -> Result<()> {
        check_type_count(self.operands.iter().map(Vec::len).sum(), types.len(), offset)?;
        let mut types = types.into_iter();
        for (group, operands) in self.operand_types.iter_mut().zip(&self.operands) {
            *group = types.by_ref().take(operands.len()).collect();
        }
        Ok(())
    }

    fn implied_type(&self, constraint: &Constraint) -> Option<Type> {
        match *constraint {
            Constraint::Exact(ref ty) => Some(ty.clone()),
            Constraint::Derived(derivation, source) => Some(derivation.apply(&match source {
                Slot::Operand(group) => self.operand_types[group].first()?.clone(),
                Slot::Result(group) => self.result_types[group].first()?.clone(),
                Slot::Attribute(position) => self.get(self.spec.attributes[position].name)?.ty()?,
            })),
            Constraint::Any | Constraint::Class { .. } => None,
        }
    }

    /// Supplies the types that the syntax leaves out.
    pub fn infer_types(&mut self) -> Result<()> {
        let spec = self.spec;
        let offset = self.offset;
        let missing = |name| fail(offset, format!("`{}` gives no type for `{name}`", spec.name));
        for (position, group) in spec.operands.iter().enumerate() {
            let count = self.operands[position].len();
            if self.operand_types[position].len() != count {
                let Some(ty) = self.implied_type(&group.constraint) else {
                    return missing(group.name);
                };
                self.operand_types[position] = vec![ty; count];
            }
        }
        for (position, group) in spec.results.iter().enumerate() {
            if self.result_types[position].is_empty() {
                // An optional result that follows an operand exists only if that is a tensor.
                match self.implied_type(&group.constraint) {
                    Some(ty) if !group.varies || matches!(ty, Type::Tensor(_)) => {
                        self.result_types[position].push(ty);
                    }
                    None if !group.varies => return missing(group.name),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

pub(super) fn check_type_count(operands: usize, types: usize, offset: usize) -> Result<()> {
    if operands != types {
        return fail(offset, format!("{types} types are given for {operands} operands"));
    }
    Ok(())
}

/// Sorts attributes into those that `spec` declares, with their defaults, and the others.
pub(super) fn properties_and_attributes(
    spec: &OpSpec,
    mut entries: Entries,
    offset: usize,
) -> Result<(Dictionary, Dictionary)> {
    let is_cache =
        |name: &str| spec.traits.iter().any(|t| matches!(t, Trait::Caches(c) if *c == name));
    entries.retain(|(name, _)| !is_cache(name));
    let (mut declared, others): (Entries, Entries) =
        entries.into_iter().partition(|(name, _)| spec.attribute(name).is_some());
    for attribute in &spec.attributes {
        if let Fallback::Filled(default) = &attribute.fallback
            && declared.iter().all(|(name, _)| name != attribute.name)
        {
            declared.push((attribute.name.to_owned(), default.clone()));
        }
    }
    Ok((dictionary(declared, offset)?, dictionary(others, offset)?))
}

impl<'s> Parser<'s> {
    /// An empty draft of an op that the text implies, which must be in the table.
    pub(super) fn draft_of(&self, name: &'static str) -> Draft<'s> {
        Draft::new(ops::lookup(name).expect("implied ops are in the table"), self.consumed)
    }

    pub(super) fn resolve_draft(&mut self, mut draft: Draft<'s>) -> Result<Resolved> {
        let Draft { spec, offset, .. } = draft;
        if spec.is_segmented() && draft.get(SEGMENT_SIZES).is_some() {
            return fail(offset, format!("custom form does not take `{SEGMENT_SIZES}`"));
        }
        for quirk in spec.traits {
            if let Trait::Renames { old, name, value } = *quirk {
                for entry in draft.attributes.iter_mut().filter(|(key, _)| key == old) {
                    *entry = (name.to_owned(), table_attribute(value));
                }
            }
        }
        draft.infer_types()?;
        let typed = draft.operands.iter().flatten().zip(draft.operand_types.iter().flatten());
        let operands = typed.map(|(&name, ty)| self.resolve(name, ty)).collect::<Result<_>>()?;
        let (properties, attributes) = properties_and_attributes(spec, draft.attributes, offset)?;
        Ok(Resolved {
            identity: Identity::Known(spec),
            operands,
            segments: draft.operands.iter().map(Vec::len).collect(),
            result_types: Some(draft.result_types.into_iter().flatten().collect()),
            properties,
            attributes,
            regions: draft.regions,
            successors: draft.successors,
        })
    }
}
