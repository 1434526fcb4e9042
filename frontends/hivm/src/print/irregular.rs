//! The custom forms that no template describes.

use super::values::{entries, identifier, quoted, result_types, untyped};
use super::{Commas, Elide, Printer, types};
use crate::ir::{Attribute, Block, Dictionary, Op, Type, Value};
use crate::ops::Irregular;
use crate::ops::linalg::implied_body;

/// Whether the custom form can say all that the op holds.
pub(super) fn suits(op: Op<'_>, form: Irregular) -> bool {
    let says_something = |name| {
        let list = op.attr(name).and_then(Attribute::as_array);
        list.is_none_or(|list| (0..list.len()).any(|i| parameter_attributes(op, name, i).is_some()))
    };
    match form {
        Irregular::Function => says_something("arg_attrs") && says_something("res_attrs"),
        Irregular::Global => !matches!(op.attr("initial_value"), Some(Attribute::Opaque { .. })),
        _ => true,
    }
}

pub(super) fn has_implied_body(op: Op<'_>) -> bool {
    let elements: Vec<_> = op.operands().map(|value| value.ty().element().clone()).collect();
    let (Some(steps), Some(block)) = (implied_body(op.name(), &elements), op.body("body")) else {
        return false;
    };
    let values: Vec<_> = block.arguments().chain(block.ops().flat_map(Op::results)).collect();
    let is_plain = |op: Op<'_>| {
        let declared = |name| op.spec().and_then(|spec| spec.attribute(name));
        op.attributes().is_empty()
            && op.properties().iter().all(|(n, v)| declared(n).is_some_and(|a| a.is_filled_with(v)))
    };
    op.case("cast").is_none_or(|cast| cast == "cast_signed")
        && types(block.arguments()).eq(&elements)
        && block.ops().len() == steps.len()
        && block.ops().zip(&steps).all(|(op, step)| {
            op.name() == step.name
                && is_plain(op)
                && types(op.results()).eq(&step.result)
                && op.operands().map(Some).eq(step.operands.iter().map(|&n| values.get(n).copied()))
        })
}

/// The entry of `arg_attrs` or `res_attrs` at a position, unless it is empty.
fn parameter_attributes<'m>(op: Op<'m>, list: &str, position: usize) -> Option<&'m Dictionary> {
    op.attr(list)?.as_array()?.get(position)?.as_dictionary().filter(|entries| !entries.is_empty())
}

impl Printer {
    pub(super) fn irregular(&mut self, op: Op<'_>, form: Irregular) {
        // Headers name the arguments of the first region.
        if let Some(first) = op.regions().next() {
            self.names.enter(first);
        }
        match form {
            Irregular::Module => {
                self.symbol(op);
                self.other_attributes(op, " attributes ", &["sym_name"]);
                self.named_region(op, "body", Elide::Arguments);
            }
            Irregular::Function => self.function(op),
            Irregular::For => self.for_loop(op),
            Irregular::If => {
                self.text += " ";
                self.values(op.operands());
                self.arrow_results(op);
                self.named_region(op, "then", Elide::ArgumentsAndEmptyYield);
                if op.body("else").is_some() {
                    self.text += " else";
                    self.named_region(op, "else", Elide::ArgumentsAndEmptyYield);
                }
                self.other_attributes(op, " ", &[]);
            }
            Irregular::While => {
                if op.operands().len() > 0 {
                    self.text += " ";
                    self.assignments(arguments(op, "before"), op.operands());
                }
                self.text += " : ";
                self.signature(op);
                self.named_region(op, "before", Elide::Arguments);
                self.text += " do";
                self.named_region(op, "after", Elide::Nothing);
                self.other_attributes(op, " attributes ", &[]);
            }
            Irregular::ExecuteRegion => {
                self.arrow_results(op);
                self.named_region(op, "body", Elide::Nothing);
                self.other_attributes(op, " ", &[]);
            }
            Irregular::Scope => {
                self.text += " : ";
                self.signature(op);
                self.named_region(op, "body", Elide::Nothing);
                self.other_attributes(op, " ", &[]);
            }
            Irregular::Select => {
                self.text += " ";
                self.values(op.operands());
                self.other_attributes(op, " ", &[]);
                let mask = op.group("condition").filter(|condition| *condition.ty() != Type::I1);
                write!(self, " : {}", Commas(types(mask.chain(op.results()))));
            }
            Irregular::Global => self.global(op),
            Irregular::LinalgGeneric => self.linalg_generic(op),
            Irregular::LinalgReduce => {
                self.structured_operands(op, "inits");
                let dimensions = Commas(op.ints("dimensions").unwrap_or_default().iter());
                write!(self, " dimensions = [{dimensions}]");
                self.other_attributes(op, " ", &["dimensions"]);
                self.text += " ";
                op.body("body").into_iter().for_each(|body| self.arguments(body));
                self.named_region(op, "body", Elide::Arguments);
            }
        }
    }

    fn named_region(&mut self, op: Op<'_>, name: &str, elide: Elide) {
        if let Some(region) = op.region(name) {
            self.text += " ";
            self.region(region, elide);
        }
    }

    fn symbol(&mut self, op: Op<'_>) {
        if let Some(name) = op.string("sym_name") {
            write!(self, " @{}", identifier(name));
        }
    }

    fn arrow_results(&mut self, op: Op<'_>) {
        if op.result().is_some() {
            write!(self, " -> ({})", Commas(types(op.results())));
        }
    }

    /// `(%inner = %outer, ...)`.
    fn assignments<'m>(
        &mut self,
        inner: impl Iterator<Item = Value<'m>>,
        outer: impl Iterator<Item = Value<'m>>,
    ) {
        self.text += "(";
        self.separated(inner.zip(outer), |printer, (inner, outer)| {
            printer.value(inner);
            printer.text += " = ";
            printer.value(outer);
        });
        self.text += ")";
    }

    fn function(&mut self, op: Op<'_>) {
        if let Some(visibility) = op.string("sym_visibility") {
            write!(self, " {visibility}");
        }
        self.symbol(op);
        if let Some(ty) = op.function_type() {
            self.parameters(op, "arg_attrs", &ty.inputs, arguments(op, "body"));
            if op.attr("res_attrs").is_some() {
                self.text += " -> ";
                self.parameters(op, "res_attrs", &ty.results, std::iter::empty());
            } else if !ty.results.is_empty() {
                write!(self, " -> {}", result_types(ty.results.iter()));
            }
        }
        let spelled = ["sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs"];
        self.other_attributes(op, " attributes ", &spelled);
        match op.body("body") {
            Some(_) => self.named_region(op, "body", Elide::Arguments),
            None => self.names.leave(),
        }
    }

    fn parameters<'m>(
        &mut self,
        op: Op<'m>,
        list: &str,
        types: &[Type],
        mut names: impl Iterator<Item = Value<'m>>,
    ) {
        self.text += "(";
        self.separated(types.iter().enumerate(), |printer, (position, ty)| {
            if let Some(name) = names.next() {
                printer.value(name);
                printer.text += ": ";
            }
            write!(printer, "{ty}");
            if let Some(attributes) = parameter_attributes(op, list, position) {
                write!(printer, " {attributes}");
            }
        });
        self.text += ")";
    }

    fn for_loop(&mut self, op: Op<'_>) {
        let heads = arguments(op, "body").take(1).chain(op.operands());
        for (token, value) in [" ", " = ", " to ", " step "].into_iter().zip(heads) {
            self.text += token;
            self.value(value);
        }
        if op.result().is_some() {
            self.text += " iter_args";
            self.assignments(arguments(op, "body").skip(1), op.group("initArgs"));
            self.arrow_results(op);
        }
        if let Some(ty) = op.operand("step").map(Value::ty).filter(|ty| **ty != Type::Index) {
            write!(self, " : {ty}");
        }
        self.named_region(op, "body", Elide::ArgumentsAndEmptyYield);
        self.other_attributes(op, " ", &[]);
    }

    fn global(&mut self, op: Op<'_>) {
        if let Some(visibility) = op.string("sym_visibility") {
            write!(self, " {}", quoted(visibility));
        }
        self.text += if op.flag("constant") { " constant" } else { "" };
        self.symbol(op);
        write!(self, " : {}", Commas(op.attr("type").into_iter()));
        match op.attr("initial_value") {
            Some(Attribute::Unit) => self.text += " = uninitialized",
            Some(value) => write!(self, " = {}", untyped(value)),
            None => {}
        }
        let spelled = ["sym_name", "sym_visibility", "constant", "type", "initial_value"];
        self.other_attributes(op, " ", &spelled);
    }

    fn structured_operands(&mut self, op: Op<'_>, outputs: &str) {
        for (keyword, group) in [("ins", "inputs"), ("outs", outputs)] {
            if op.operand(group).is_some() {
                write!(self, " {keyword}(");
                self.typed_values(op.group(group));
                self.text += ")";
            }
        }
    }

    fn linalg_generic(&mut self, op: Op<'_>) {
        let words = op.cases("iterator_types").map(|case| Attribute::String(case.into()));
        let words = Attribute::Array(words.collect());
        let properties = op.properties().iter();
        let respelled =
            properties.map(|(n, v)| (n, if n == "iterator_types" { &words } else { v }));
        write!(self, " {}", entries(respelled));
        self.structured_operands(op, "outputs");
        if !op.attributes().is_empty() {
            write!(self, " attrs = {}", op.attributes());
        }
        self.named_region(op, "body", Elide::Nothing);
        self.arrow_results(op);
    }
}

fn arguments<'m>(op: Op<'m>, region: &str) -> impl Iterator<Item = Value<'m>> + use<'m> {
    op.body(region).into_iter().flat_map(Block::arguments)
}
