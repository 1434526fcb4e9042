//! The custom forms that no template describes. Operand groups are in the table's order.

use std::sync::Arc;

use super::draft::{Draft, check_type_count};
use super::region::Argument;
use super::scope::Mention;
use super::{Parser, Result, fail};
use crate::ir::{Attribute, FunctionType, Shaped, Type};
use crate::ops::Irregular;

impl<'s> Parser<'s> {
    pub(super) fn irregular(&mut self, form: Irregular, draft: &mut Draft<'s>) -> Result<()> {
        match form {
            Irregular::Module => self.module_op(draft),
            Irregular::Function => self.function(draft),
            Irregular::For => self.for_loop(draft),
            Irregular::If => self.if_else(draft),
            Irregular::While => self.while_loop(draft),
            Irregular::ExecuteRegion => {
                draft.result_types[0] = self.optional_result_types()?;
                self.plain_region(Vec::new(), draft)?;
                self.trailing_attributes(draft)
            }
            Irregular::Scope => {
                self.expect_in_op(":")?;
                self.typed_by_signature(draft)?;
                self.plain_region(Vec::new(), draft)?;
                self.trailing_attributes(draft)
            }
            Irregular::Select => self.select(draft),
            Irregular::Global => self.global(draft),
            Irregular::LinalgGeneric => self.linalg_generic(draft),
            Irregular::LinalgReduce => self.linalg_reduce(draft),
        }
    }

    pub(super) fn optional_result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("->") { self.result_types() } else { Ok(Vec::new()) }
    }

    pub(super) fn trailing_attributes(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        draft.attributes.extend(self.optional_entries()?);
        Ok(())
    }

    fn keyword_attributes(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        if self.eat("attributes") {
            draft.attributes.extend(self.entries()?);
        }
        Ok(())
    }

    pub(super) fn plain_region(
        &mut self,
        arguments: Vec<Argument<'s>>,
        draft: &mut Draft<'s>,
    ) -> Result<()> {
        draft.regions.push(self.region(arguments, false)?);
        Ok(())
    }

    fn typed_by_signature(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        let start = self.offset;
        let signature = self.signature()?;
        draft.result_types[0] = signature.results;
        draft.type_operands(signature.inputs, start)
    }

    fn module_op(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        if self.at("@") {
            draft.set("sym_name", Attribute::String(self.symbol()?.into()));
        }
        self.keyword_attributes(draft)?;
        let body = self.region(Vec::new(), true)?;
        self.last_block(body);
        draft.regions.push(body);
        Ok(())
    }

    fn function(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        if let word @ ("public" | "private" | "nested") = self.peek_word() {
            draft.set("sym_visibility", Attribute::String(self.advance(word.len()).into()));
        }
        draft.set("sym_name", Attribute::String(self.symbol()?.into()));
        let start = self.offset;
        let mut names = Vec::new();
        let inputs = self.list(["(", ")"], |parser| {
            if parser.at("%") {
                names.push(parser.new_name()?);
                parser.expect(":")?;
            }
            parser.parameter()
        })?;
        if !names.is_empty() && names.len() != inputs.len() {
            return fail(start, "either every argument has a name, or none has");
        }
        let inputs = note_parameters("arg_attrs", inputs, draft);
        let results = match (self.eat("->"), self.at("(")) {
            (false, _) => Vec::new(),
            (true, false) => vec![self.nested(Self::ty)?],
            (true, true) => {
                note_parameters("res_attrs", self.list(["(", ")"], Self::parameter)?, draft)
            }
        };
        self.keyword_attributes(draft)?;
        let arguments = names.into_iter().zip(inputs.iter().cloned()).collect();
        let ty = Type::Function(Arc::new(FunctionType { inputs, results }));
        draft.set("function_type", Attribute::Type(ty));
        if self.at_clause() {
            return self.expected_in_op("the function's body");
        }
        let has_body = self.at("{") && !self.at("{-#");
        let body = if has_body { self.region(arguments, true)? } else { self.add_region(vec![]) };
        if has_body {
            self.last_block(body);
        }
        draft.regions.push(body);
        Ok(())
    }

    /// A type and its attributes, which count as deeply nested as they are in generic form.
    fn parameter(&mut self) -> Result<(Type, Attribute)> {
        let ty = self.nested(Self::ty)?;
        let attributes = self.nested(|parser| parser.nested(Self::dictionary_attribute))?;
        self.skip_location().map(|()| (ty, attributes))
    }

    /// `(%inner = %outer, ...)`, as the inner names and the outer ones.
    fn assignments(&mut self) -> Result<(Vec<Mention<'s>>, Vec<Mention<'s>>)> {
        let pairs = self.list(["(", ")"], |parser| {
            let inner = parser.new_name()?;
            parser.expect("=")?;
            Ok((inner, parser.mention()?))
        })?;
        Ok(pairs.into_iter().unzip())
    }

    fn for_loop(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        if self.at_clause() {
            return self.expected_in_op("the loop's counter");
        }
        let counter = self.new_name()?;
        for (group, token) in ["=", "to", "step"].into_iter().enumerate() {
            self.expect(token)?;
            draft.operands[group].push(self.mention()?);
        }
        let mut carried = Vec::new();
        let mut types = Vec::new();
        if self.eat("iter_args") {
            (carried, draft.operands[3]) = self.assignments()?;
            self.expect("->")?;
            let start = self.offset;
            types = self.result_types()?;
            check_type_count(carried.len(), types.len(), start)?;
        }
        let counter_type = if self.eat(":") { self.ty()? } else { Type::Index };
        draft.operand_types[0].push(counter_type.clone());
        draft.operand_types[3].clone_from(&types);
        draft.result_types[0].clone_from(&types);
        let arguments = [(counter, counter_type)].into_iter().chain(carried.into_iter().zip(types));
        draft.regions.push(self.yielding_region(arguments.collect())?);
        self.trailing_attributes(draft)
    }

    fn if_else(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        draft.operands[0].push(self.mention()?);
        draft.result_types[0] = self.optional_result_types()?;
        draft.regions.push(self.yielding_region(Vec::new())?);
        let has_else = self.eat("else");
        let otherwise =
            if has_else { self.yielding_region(vec![])? } else { self.add_region(vec![]) };
        draft.regions.push(otherwise);
        self.trailing_attributes(draft)
    }

    fn while_loop(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        let mut carried = Vec::new();
        if self.at("(") {
            (carried, draft.operands[0]) = self.assignments()?;
        }
        self.expect_in_op(":")?;
        self.typed_by_signature(draft)?;
        self.plain_region(
            carried.into_iter().zip(draft.operand_types[0].clone()).collect(),
            draft,
        )?;
        self.expect("do")?;
        self.plain_region(Vec::new(), draft)?;
        self.keyword_attributes(draft)
    }

    fn select(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        for group in 0..3 {
            if group > 0 {
                self.expect(",")?;
            }
            draft.operands[group].push(self.mention()?);
        }
        self.trailing_attributes(draft)?;
        self.expect_in_op(":")?;
        let first = self.ty()?;
        let (condition, result) =
            if self.eat(",") { (first, self.ty()?) } else { (Type::I1, first) };
        draft.operand_types[0].push(condition);
        draft.result_types[0].push(result);
        Ok(())
    }

    fn global(&mut self, draft: &mut Draft<'s>) -> Result<()> {
        if self.at("\"") {
            draft.set("sym_visibility", Attribute::String(self.string()?.into()));
        }
        if self.eat("constant") {
            draft.set("constant", Attribute::Unit);
        }
        draft.set("sym_name", Attribute::String(self.symbol()?.into()));
        self.expect_in_op(":")?;
        let ty = self.ty()?;
        if self.eat("=") {
            let shape = ty.shaped().map(|shaped| shaped.shape.clone()).unwrap_or_default();
            let tensor = Type::Tensor(Arc::new(Shaped::new(shape, ty.element().clone())));
            let initial = match self.peek_word() {
                "uninitialized" => self.word("a value").map(|_| Attribute::Unit)?,
                "dense" => self.dense_elements(Some(tensor))?,
                _ => return self.expected_in_op("`dense` or `uninitialized`"),
            };
            draft.set("initial_value", initial);
        }
        draft.set("type", Attribute::Type(ty));
        self.trailing_attributes(draft)
    }
}

/// Keeps the attributes of a function's arguments or results, if any has some.
fn note_parameters(name: &str, list: Vec<(Type, Attribute)>, draft: &mut Draft<'_>) -> Vec<Type> {
    let (types, attributes): (Vec<_>, Vec<_>) = list.into_iter().unzip();
    if attributes.iter().filter_map(Attribute::as_dictionary).any(|entries| !entries.is_empty()) {
        draft.set(name, Attribute::Array(attributes.into()));
    }
    types
}
