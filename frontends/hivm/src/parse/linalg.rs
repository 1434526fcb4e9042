//! The `linalg` ops, whose regions are implied or follow their own rules.

use super::draft::Draft;
use super::{Parser, Result, fail};
use crate::ir::{Attribute, BlockData, Owner, Type, ValueData};
use crate::ops::AttributeKind;
use crate::ops::linalg::implied_body;

impl<'s> Parser<'s> {
    pub(super) fn add_implied_body(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        let name = draft.spec.name;
        let start = draft.offset;
        let types = draft.operand_types.iter().flatten();
        let elements: Vec<_> = types.map(|ty| ty.element().clone()).collect();
        let signed = draft.get("cast").is_none_or(|cast| cast.as_case() == Some("cast_signed"));
        let Some(steps) = implied_body(name, &elements).filter(|_| signed) else {
            return fail(start, format!("with these operands, `{name}` needs generic form"));
        };
        let location = self.locate(start);
        let block = self.arenas.add_block(BlockData::default());
        let mut values = Vec::new();
        for ty in elements {
            let owner = Some(Owner::Block(block));
            values.push(self.add_value(ValueData { ty, name: String::new(), owner })?);
        }
        self.arenas[block].arguments.clone_from(&values);
        for step in steps {
            let mut op = self.draft_of(step.name);
            op.result_types.fill(step.result.into_iter().collect());
            let mut op = self.resolve_draft(op)?;
            op.segments.fill(1);
            op.operands = step.operands.iter().map(|&number| values[number]).collect();
            let op = self.add_op(op, &[], start, location)?;
            self.append(block, op);
            values.extend(&self.arenas[op].results);
        }
        draft.regions.push(self.add_region(vec![block]));
        Ok(())
    }

    /// `ins(...) outs(...)`.
    fn structured_operands(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        for (group, keyword) in ["ins", "outs"].into_iter().enumerate() {
            if self.eat(keyword) {
                self.expect("(")?;
                draft.operands[group] = self.mentions()?;
                self.expect(":")?;
                self.group_types(group, draft)?;
                self.expect(")")?;
            }
        }
        Ok(())
    }

    pub(super) fn linalg_generic(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        draft.attributes = self.entries()?;
        for (_, value) in draft.attributes.iter_mut().filter(|(name, _)| name == "iterator_types") {
            let to_enum = |item: &Attribute| match item {
                Attribute::String(case) => {
                    Attribute::Enum { kind: "linalg.iterator_type".into(), case: case.clone() }
                }
                _ => item.clone(),
            };
            if let Some(items) = value.as_array() {
                *value = Attribute::Array(items.iter().map(to_enum).collect());
            }
        }
        self.structured_operands(draft)?;
        if self.eat("attrs") {
            self.expect("=")?;
            draft.attributes.extend(self.entries()?);
        }
        self.plain_region(Vec::new(), draft)?;
        draft.result_types[0] = self.optional_result_types()?;
        Ok(())
    }

    pub(super) fn linalg_reduce(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        if self.eat("{") {
            // The short form names its body's one op. Taking that for a clause makes it opaque.
            return self.expected("`ins`").map_err(|mut failure| {
                failure.at_clause = !self.peek_word().is_empty();
                failure
            });
        }
        self.structured_operands(draft)?;
        self.expect_in_op("dimensions")?;
        self.expect("=")?;
        draft.set("dimensions", self.spelled_attribute(&AttributeKind::Dims)?);
        self.trailing_attributes(draft)?;
        let tensors = draft.operand_types[1].iter().filter(|ty| matches!(ty, Type::Tensor(_)));
        draft.result_types[0] = tensors.cloned().collect();
        let arguments = self.list(["(", ")"], Self::argument)?;
        self.plain_region(arguments, draft)
    }
}
