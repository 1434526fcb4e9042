//! Modules, functions and control flow.

use super::{Declaration, OP};
use crate::ops::{Irregular, Trait};
use crate::verify::rules;

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "builtin.module",
        attributes: "sym_name?: string, sym_visibility?: string",
        regions: "body",
        irregular: Some(Irregular::Module),
        traits: &[Trait::Isolated],
        rule: Some(rules::module),
        ..OP
    },
    Declaration {
        names: "func.func",
        attributes: "sym_name: string, function_type: type, sym_visibility?: string, arg_attrs?: \
                     array, res_attrs?: array",
        regions: "body*: func.return",
        irregular: Some(Irregular::Function),
        traits: &[Trait::Isolated],
        rule: Some(rules::function),
        ..OP
    },
    Declaration {
        names: "func.call",
        operands: "operands*",
        results: "results*",
        attributes: "callee: symbol",
        syntax: " $callee($operands) @attrs : @signature",
        ..OP
    },
    Declaration {
        names: "func.return scf.yield scope.return linalg.yield",
        operands: "operands*",
        syntax: " @attrs{ @typed(operands)}",
        traits: &[Trait::Terminator],
        ..OP
    },
    Declaration {
        names: "scf.for",
        operands: "lowerBound: int, upperBound: same(lowerBound), step: same(lowerBound), \
                   initArgs*",
        results: "results*",
        regions: "body: scf.yield",
        irregular: Some(Irregular::For),
        rule: Some(rules::for_loop),
        ..OP
    },
    Declaration {
        names: "scf.if",
        operands: "condition: i1",
        results: "results*",
        regions: "then: scf.yield, else?: scf.yield",
        irregular: Some(Irregular::If),
        rule: Some(rules::yields_results),
        ..OP
    },
    Declaration {
        names: "scf.while",
        operands: "inits*",
        results: "results*",
        regions: "before: scf.condition, after: scf.yield",
        irregular: Some(Irregular::While),
        rule: Some(rules::while_loop),
        ..OP
    },
    Declaration {
        names: "scf.condition",
        operands: "condition: i1, args*",
        syntax: "($condition) @attrs{ @typed(args)}",
        traits: &[Trait::Terminator],
        ..OP
    },
    Declaration {
        names: "scf.execute_region",
        results: "results*",
        regions: "body+: scf.yield",
        irregular: Some(Irregular::ExecuteRegion),
        rule: Some(rules::yields_results),
        ..OP
    },
    Declaration {
        names: "scope.scope",
        results: "results*",
        attributes: "no_inline?: unit",
        regions: "body: scope.return",
        irregular: Some(Irregular::Scope),
        rule: Some(rules::yields_results),
        ..OP
    },
    Declaration {
        names: "cf.br",
        operands: "destOperands*",
        syntax: " @successor(destOperands) @attrs",
        traits: &[Trait::Terminator],
        ..OP
    },
    Declaration {
        names: "cf.cond_br",
        operands: "condition: i1, trueDestOperands*, falseDestOperands*",
        syntax: " $condition, @successor(trueDestOperands), @successor(falseDestOperands) @attrs",
        traits: &[Trait::Terminator],
        ..OP
    },
    Declaration {
        names: "cf.assert",
        operands: "arg: i1",
        attributes: "msg: string",
        syntax: " $arg, $msg @attrs",
        ..OP
    },
];
