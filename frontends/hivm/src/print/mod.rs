//! Prints a module in either form, with the source's names for values and with no aliases.

mod irregular;
mod names;
mod template;
mod values;

use std::fmt::{self, Display, Write};

pub(crate) use values::Commas;
use values::{entries, quoted, result_types};

use crate::ir::{Attribute, Block, DenseArray, Module, Op, Region, Type, Value};
use crate::ops::{OpSpec, SEGMENT_SIZES, Syntax, Trait};

/// One of MLIR's two spellings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Each op's own syntax, except where that would lose something.
    Custom,
    /// The uniform syntax. An opaque op has none, and keeps its text.
    Generic,
}

impl Module {
    /// Its text.
    pub fn print(&self, form: Form) -> String {
        let names = names::Names::new(self);
        let mut printer = Printer { text: String::new(), form, names, depth: 0 };
        printer.op(self.top());
        printer.text + "\n"
    }
}

/// Custom form.
impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(Form::Custom))
    }
}

/// What of a region the op's own syntax has said, or implies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Elide {
    Nothing,
    Arguments,
    ArgumentsAndEmptyYield,
}

struct Printer {
    text: String,
    form: Form,
    names: names::Names,
    depth: usize,
}

fn types<'m>(
    values: impl Iterator<Item = Value<'m>> + Clone,
) -> impl Iterator<Item = &'m Type> + Clone {
    values.map(Value::ty)
}

impl Printer {
    /// Lets `write!` work without a result, since writing to a string cannot fail.
    fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        let _ = self.text.write_fmt(arguments);
    }

    fn separated<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (position, item) in items.enumerate() {
            self.text += if position > 0 { ", " } else { "" };
            print(self, item);
        }
    }

    fn value(&mut self, value: Value<'_>) {
        self.text += self.names.value(value);
    }

    fn values<'m>(&mut self, values: impl Iterator<Item = Value<'m>>) {
        self.separated(values, Self::value);
    }

    /// `%a, %b : i32, i32`.
    fn typed_values<'m>(&mut self, values: impl Iterator<Item = Value<'m>> + Clone) {
        self.values(values.clone());
        write!(self, " : {}", Commas(types(values)));
    }

    /// `(%a: i32, %b: i32)`.
    fn arguments(&mut self, block: Block<'_>) {
        self.text += "(";
        self.separated(block.arguments(), |printer, argument| {
            printer.value(argument);
            write!(printer, ": {}", argument.ty());
        });
        self.text += ")";
    }

    fn label(&mut self, block: Block<'_>) {
        let number = self.names.block(block);
        write!(self, "^bb{number}");
    }

    fn signature(&mut self, op: Op<'_>) {
        let results = result_types(types(op.results()));
        write!(self, "({}) -> {results}", Commas(types(op.operands())));
    }

    fn new_line(&mut self) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n("  ", self.depth));
    }

    fn op(&mut self, op: Op<'_>) {
        if let Some(first) = op.result() {
            match self.names.value(first).strip_suffix("#0").map(str::to_owned) {
                Some(stem) => write!(self, "{stem}:{}", op.results().len()),
                None => self.values(op.results()),
            }
            self.text += " = ";
        }
        match (op.spec(), op.unknown()) {
            (_, Some(unknown)) if unknown.is_opaque() => {
                self.text += &unknown.name;
                let mut operands = op.operands();
                for piece in &unknown.pieces {
                    self.text += piece;
                    self.values(operands.next().into_iter());
                }
            }
            (Some(spec), _) if self.form == Form::Custom && suits_custom_form(op, spec) => {
                let in_function = op.parent().is_some_and(|parent| parent.name() == "func.func");
                self.text += match spec.name {
                    "builtin.module" if op.parent().is_none() => "module",
                    "func.return" if in_function => "return",
                    name => name,
                };
                match &spec.syntax {
                    Syntax::Template(pieces) => self.template(op, spec, pieces),
                    Syntax::Irregular(form) => self.irregular(op, *form),
                }
            }
            _ => self.generic(op),
        }
    }

    fn generic(&mut self, op: Op<'_>) {
        write!(self, "{}(", quoted(op.unknown().map_or(op.name(), |unknown| &unknown.name)));
        self.values(op.operands());
        self.text += ")";
        if op.successors().len() > 0 {
            self.text += "[";
            self.separated(op.successors(), Self::label);
            self.text += "]";
        }
        let sizes = op.spec().filter(|spec| spec.is_segmented()).map(|_| {
            let words = op.data().segments.iter().map(|&size| size as i64).collect();
            Attribute::DenseArray(DenseArray { element: Type::I32, words }.into())
        });
        let mut properties: Vec<_> = op.properties().iter().collect();
        properties.extend(sizes.iter().map(|sizes| (SEGMENT_SIZES, sizes)));
        properties.sort_by_key(|(name, _)| *name);
        if !properties.is_empty() {
            write!(self, " <{}>", entries(properties.into_iter()));
        }
        if op.regions().len() > 0 {
            self.text += " (";
            self.separated(op.regions(), |printer, region| printer.region(region, Elide::Nothing));
            self.text += ")";
        }
        if !op.attributes().is_empty() {
            write!(self, " {}", op.attributes());
        }
        self.text += " : ";
        self.signature(op);
    }

    /// After `lead`, the attributes that are neither `spelled` elsewhere nor supplied by the
    /// parser. Nothing if there are none.
    fn other_attributes(&mut self, op: Op<'_>, lead: &str, spelled: &[&str]) {
        let is_filled = |name, value| {
            op.spec().and_then(|spec| spec.attribute(name)).is_some_and(|a| a.is_filled_with(value))
        };
        let properties = op.properties().iter();
        let mut others: Vec<_> = (properties.chain(op.attributes().iter()))
            .filter(|&(name, value)| !spelled.contains(&name) && !is_filled(name, value))
            .collect();
        others.sort_by_key(|(name, _)| *name);
        if !others.is_empty() {
            write!(self, "{lead}{}", entries(others.into_iter()));
        }
    }

    fn region(&mut self, region: Region<'_>, elide: Elide) {
        self.names.enter(region);
        self.text += "{";
        for (position, block) in region.blocks().enumerate() {
            let has_arguments = block.arguments().len() > 0;
            if position > 0 || elide == Elide::Nothing && (has_arguments || block.ops().len() == 0)
            {
                self.new_line();
                self.label(block);
                if has_arguments {
                    self.arguments(block);
                }
                self.text += ":";
            }
            let is_implied = |op: &Op<'_>| {
                elide == Elide::ArgumentsAndEmptyYield
                    && op.name() == "scf.yield"
                    && op.operands().len() == 0
                    && op.attributes().is_empty()
            };
            self.depth += 1;
            for op in block.ops().filter(|op| !is_implied(op)) {
                self.new_line();
                self.op(op);
            }
            self.depth -= 1;
        }
        self.new_line();
        self.text += "}";
        self.names.leave();
    }
}

/// Whether custom form would parse back to this very op.
fn suits_custom_form(op: Op<'_>, spec: &OpSpec) -> bool {
    let traits_allow = spec.traits.iter().all(|quirk| match quirk {
        Trait::Renames { old, .. } => op.attributes().get(old).is_none(),
        Trait::ImpliedBody => irregular::has_implied_body(op),
        _ => true,
    });
    traits_allow
        && match &spec.syntax {
            Syntax::Template(pieces) => template::spells_every_operand(op, pieces),
            Syntax::Irregular(form) => irregular::suits(op, *form),
        }
}
