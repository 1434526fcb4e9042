//! The `arith`, `math` and `affine` ops. The first two also work on whole tensors.

use super::{Declaration, OP};
use crate::ops::Irregular;
use crate::verify::rules;

const CAST: Declaration = Declaration { syntax: " $in @attrs : @type(in) to @type(result)", ..OP };

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "arith.constant",
        results: "result: same(value)",
        attributes: "value: typed",
        syntax: " @attrs $value",
        ..OP
    },
    Declaration {
        names: "arith.addi arith.muli arith.shli arith.subi",
        operands: "lhs: same(result), rhs: same(result)",
        results: "result: int",
        attributes: "overflowFlags: arith.overflow = none",
        syntax: " $lhs, $rhs{ overflow$overflowFlags} @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "arith.andi arith.ceildivsi arith.ceildivui arith.divsi arith.divui \
                arith.floordivsi arith.maxsi arith.maxui arith.minsi arith.minui arith.ori \
                arith.remsi arith.remui arith.shrsi arith.shrui arith.xori math.ipowi",
        operands: "lhs: same(result), rhs: same(result)",
        results: "result: int",
        syntax: " $lhs, $rhs @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "arith.addf arith.divf arith.maximumf arith.maxnumf arith.minimumf arith.minnumf \
                arith.mulf arith.remf arith.subf math.atan2 math.copysign math.powf mathExt.ldexp",
        operands: "lhs: same(result), rhs: same(result)",
        results: "result: float",
        attributes: "fastmath: arith.fastmath = none",
        syntax: " $lhs, $rhs{ fastmath$fastmath} @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "arith.negf math.absf math.acos math.acosh math.asin math.asinh math.atan \
                math.atanh math.cbrt math.ceil math.cos math.cosh math.erf math.exp math.exp2 \
                math.expm1 math.floor math.log math.log10 math.log1p math.log2 math.round \
                math.roundeven math.rsqrt math.sin math.sinh math.sqrt math.tan math.tanh \
                math.trunc mathExt.ilogb",
        operands: "operand: same(result)",
        results: "result: float",
        attributes: "fastmath: arith.fastmath = none",
        syntax: " $operand{ fastmath$fastmath} @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "math.absi math.ctlz math.ctpop math.cttz",
        operands: "operand: same(result)",
        results: "result: int",
        syntax: " $operand @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "math.fma",
        operands: "a: same(result), b: same(result), c: same(result)",
        results: "result: float",
        attributes: "fastmath: arith.fastmath = none",
        syntax: " $a, $b, $c{ fastmath$fastmath} @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "math.fpowi",
        operands: "lhs: float, rhs: int",
        results: "result: same(lhs)",
        attributes: "fastmath: arith.fastmath = none",
        syntax: " $lhs, $rhs{ fastmath$fastmath} @attrs : @type(lhs), @type(rhs)",
        ..OP
    },
    Declaration {
        names: "arith.mulsi_extended arith.mului_extended",
        operands: "lhs: int, rhs: same(lhs)",
        results: "low: same(lhs), high: same(lhs)",
        syntax: " $lhs, $rhs @attrs : @type(lhs)",
        ..OP
    },
    Declaration {
        names: "arith.addui_extended",
        operands: "lhs: same(sum), rhs: same(sum)",
        results: "sum: int, overflow: mask(sum)",
        syntax: " $lhs, $rhs @attrs : @type(sum), @type(overflow)",
        ..OP
    },
    Declaration {
        names: "arith.cmpi",
        operands: "lhs: int, rhs: same(lhs)",
        results: "result: mask(lhs)",
        attributes: "predicate: cmpi",
        syntax: " $predicate, $lhs, $rhs @attrs : @type(lhs)",
        ..OP
    },
    Declaration {
        names: "arith.cmpf",
        operands: "lhs: float, rhs: same(lhs)",
        results: "result: mask(lhs)",
        attributes: "predicate: cmpf, fastmath: arith.fastmath = none",
        syntax: " $predicate, $lhs, $rhs{ fastmath$fastmath} @attrs : @type(lhs)",
        ..OP
    },
    Declaration {
        names: "arith.select",
        operands: "condition, true_value: same(result), false_value: same(result)",
        results: "result",
        irregular: Some(Irregular::Select),
        rule: Some(rules::select),
        ..OP
    },
    Declaration {
        names: "arith.extsi arith.extui arith.trunci",
        operands: "in: int",
        results: "result: int",
        ..CAST
    },
    Declaration {
        names: "arith.sitofp arith.uitofp",
        operands: "in: int",
        results: "result: float",
        ..CAST
    },
    Declaration {
        names: "arith.fptosi arith.fptoui",
        operands: "in: float",
        results: "result: int",
        ..CAST
    },
    Declaration {
        names: "arith.bitcast arith.index_cast arith.index_castui",
        operands: "in",
        results: "result",
        ..CAST
    },
    Declaration {
        names: "arith.extf",
        operands: "in: float",
        results: "result: float",
        attributes: "fastmath?: arith.fastmath = none",
        syntax: " $in{ fastmath$fastmath} @attrs : @type(in) to @type(result)",
        ..OP
    },
    Declaration {
        names: "arith.truncf",
        operands: "in: float",
        results: "result: float",
        attributes: "roundingmode?: rounding, fastmath?: arith.fastmath = none",
        syntax: " $in{ $roundingmode}{ fastmath$fastmath} @attrs : @type(in) to @type(result)",
        ..OP
    },
    Declaration {
        names: "affine.apply affine.max affine.min",
        operands: "operands*: index",
        results: "result: index",
        attributes: "map: map",
        syntax: " $map@inputs(operands) @attrs",
        rule: Some(rules::affine),
        ..OP
    },
];
