//! The `linalg` ops that Triton's front end emits.

use super::{Declaration, OP};
use crate::ops::{Irregular, Trait};
use crate::verify::rules;

const STRUCTURED: Declaration = Declaration {
    results: "result*: tensor",
    regions: "body: linalg.yield",
    traits: &[Trait::ImpliedBody],
    rule: Some(rules::structured),
    ..OP
};

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "linalg.fill",
        operands: "inputs[1], outputs[1]: shaped",
        syntax: " @attrs ins(@typed(inputs)) outs(@typed(outputs)){ -> @type(result)}",
        ..STRUCTURED
    },
    Declaration {
        names: "linalg.matmul",
        operands: "inputs[2]: shaped, outputs[1]: shaped",
        attributes: "cast?: linalg.type_fn = cast_signed",
        syntax: " @attrs ins(@typed(inputs)) outs(@typed(outputs)){ -> @type(result)}",
        traits: &[Trait::ImpliedBody, Trait::Caches("linalg.memoized_indexing_maps")],
        ..STRUCTURED
    },
    Declaration {
        names: "linalg.batch_matmul",
        operands: "inputs[2]: shaped, outputs[1]: shaped",
        syntax: " @attrs ins(@typed(inputs)) outs(@typed(outputs)){ -> @type(result)}",
        traits: &[Trait::ImpliedBody, Trait::Caches("linalg.memoized_indexing_maps")],
        ..STRUCTURED
    },
    Declaration {
        names: "linalg.broadcast",
        operands: "input: shaped, init: shaped",
        results: "result?: same(init)",
        attributes: "dimensions: dims",
        syntax: " ins(@typed(input)) outs(@typed(init)) dimensions = $dimensions @attrs",
        ..STRUCTURED
    },
    Declaration {
        names: "linalg.transpose",
        operands: "input: shaped, init: shaped",
        results: "result?: same(init)",
        attributes: "permutation: dims",
        syntax: " ins(@typed(input)) outs(@typed(init)) permutation = $permutation @attrs",
        ..STRUCTURED
    },
    Declaration {
        names: "linalg.generic",
        operands: "inputs*, outputs*: shaped",
        attributes: "indexing_maps: array, iterator_types: [linalg.iterator_type], doc?: string, \
                     library_call?: string",
        irregular: Some(Irregular::LinalgGeneric),
        traits: &[],
        ..STRUCTURED
    },
    Declaration {
        names: "linalg.reduce",
        operands: "inputs+: shaped, inits+: shaped",
        attributes: "dimensions: dims",
        irregular: Some(Irregular::LinalgReduce),
        traits: &[Trait::EqualGroups],
        ..STRUCTURED
    },
    Declaration {
        names: "linalg.index",
        results: "result: index",
        attributes: "dim: i64",
        syntax: " $dim @attrs : @type(result)",
        ..OP
    },
];
