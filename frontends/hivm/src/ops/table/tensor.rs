//! The `tensor`, `bufferization` and `annotation` ops.

use super::{Declaration, OP};
use crate::verify::rules;

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "tensor.empty",
        operands: "dynamicSizes*: index",
        results: "result: tensor",
        syntax: "($dynamicSizes) @attrs : @type(result)",
        rule: Some(rules::dynamic_sizes),
        ..OP
    },
    Declaration {
        names: "tensor.splat",
        operands: "input: element(result), dynamicSizes*: index",
        results: "result: tensor",
        syntax: " $input{[$dynamicSizes]} @attrs : @type(result)",
        rule: Some(rules::dynamic_sizes),
        ..OP
    },
    Declaration {
        names: "tensor.from_elements",
        operands: "elements*: element(result)",
        results: "result: tensor",
        syntax: " $elements @attrs : @type(result)",
        rule: Some(rules::elements),
        ..OP
    },
    Declaration {
        names: "tensor.extract",
        operands: "tensor: tensor, indices*: index",
        results: "result: element(tensor)",
        syntax: " $tensor[$indices] @attrs : @type(tensor)",
        rule: Some(rules::indices),
        ..OP
    },
    Declaration {
        names: "tensor.insert",
        operands: "scalar: element(dest), dest: tensor, indices*: index",
        results: "result: same(dest)",
        syntax: " $scalar into $dest[$indices] @attrs : @type(dest)",
        rule: Some(rules::indices),
        ..OP
    },
    Declaration {
        names: "tensor.extract_slice",
        operands: "source: tensor, offsets*: index, sizes*: index, strides*: index",
        results: "result: tensor",
        attributes: "static_offsets: dims, static_sizes: dims, static_strides: dims",
        syntax: " $source@mixed(offsets) @mixed(sizes) @mixed(strides) @attrs : @type(source) to \
                 @type(result)",
        rule: Some(rules::slice),
        ..OP
    },
    Declaration {
        names: "tensor.insert_slice",
        operands: "source: tensor, dest: tensor, offsets*: index, sizes*: index, strides*: index",
        results: "result: same(dest)",
        attributes: "static_offsets: dims, static_sizes: dims, static_strides: dims",
        syntax: " $source into $dest@mixed(offsets) @mixed(sizes) @mixed(strides) @attrs : \
                 @type(source) into @type(dest)",
        rule: Some(rules::slice),
        ..OP
    },
    Declaration {
        names: "tensor.bitcast tensor.cast",
        operands: "source: tensor",
        results: "result: tensor",
        syntax: " $source @attrs : @type(source) to @type(result)",
        ..OP
    },
    Declaration {
        names: "tensor.concat",
        operands: "inputs+: tensor",
        results: "result: tensor",
        attributes: "dim: i64",
        syntax: " dim($dim) $inputs @attrs : @signature",
        ..OP
    },
    Declaration {
        names: "tensor.collapse_shape",
        operands: "src: tensor",
        results: "result: tensor",
        attributes: "reassociation: int_lists",
        syntax: " $src $reassociation @attrs : @type(src) into @type(result)",
        rule: Some(rules::collapse),
        ..OP
    },
    Declaration {
        names: "tensor.expand_shape",
        operands: "src: tensor, output_shape*: index",
        results: "result: tensor",
        attributes: "reassociation: int_lists, static_output_shape: dims",
        syntax: " $src $reassociation output_shape @mixed(output_shape) @attrs : @type(src) into \
                 @type(result)",
        rule: Some(rules::expand),
        ..OP
    },
    Declaration {
        names: "tensor.reshape",
        operands: "source: tensor, shape: tensor",
        results: "result: tensor",
        syntax: " $source($shape) @attrs : @signature",
        ..OP
    },
    Declaration {
        names: "tensor.dim",
        operands: "source: tensor, index: index",
        results: "result: index",
        syntax: " @attrs $source, $index : @type(source)",
        ..OP
    },
    Declaration {
        names: "tensor.rank",
        operands: "source: tensor",
        results: "result: index",
        syntax: " $source @attrs : @type(source)",
        ..OP
    },
    Declaration {
        names: "bufferization.alloc_tensor",
        operands: "dynamicSizes*: index, copy?: same(result), size_hint?: index",
        results: "result: tensor",
        attributes: "memory_space?: any",
        syntax: "($dynamicSizes){ copy($copy)}{ size_hint=$size_hint} @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "bufferization.to_tensor",
        operands: "memref: memref",
        results: "result: tensor(memref)",
        attributes: "restrict?: unit, writable?: unit",
        syntax: " $memref{ restrict$restrict}{ writable$writable} @attrs : @type(memref)",
        ..OP
    },
    Declaration {
        names: "bufferization.to_memref",
        operands: "tensor: tensor(result)",
        results: "result: memref",
        attributes: "read_only?: unit",
        syntax: " $tensor{ read_only$read_only} @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "bufferization.materialize_in_destination",
        operands: "source: tensor, dest: shaped",
        results: "result?: tensor",
        attributes: "restrict?: unit, writable?: unit",
        syntax: " $source in{ restrict$restrict}{ writable$writable} $dest @attrs : @signature",
        ..OP
    },
    Declaration {
        names: "bufferization.clone",
        operands: "source: memref",
        results: "result: memref",
        syntax: " $source @attrs : @type(source) to @type(result)",
        ..OP
    },
    Declaration {
        names: "annotation.mark",
        operands: "src, values*",
        attributes: "keys?: array",
        syntax: " $src @attrs{ keys = $keys}{ values = [@typed(values)]} : @type(src)",
        ..OP
    },
];
