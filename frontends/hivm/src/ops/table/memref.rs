//! The `memref` ops.

use super::{Declaration, OP};
use crate::ops::Irregular;
use crate::verify::rules;

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "memref.alloc memref.alloca",
        operands: "dynamicSizes*: index, symbolOperands*: index",
        results: "result: memref",
        attributes: "alignment?: i64",
        syntax: "($dynamicSizes){[$symbolOperands]} @attrs : @type(result)",
        rule: Some(rules::dynamic_sizes),
        ..OP
    },
    Declaration {
        names: "memref.dealloc",
        operands: "memref: memref",
        syntax: " $memref @attrs : @type(memref)",
        ..OP
    },
    Declaration {
        names: "memref.load",
        operands: "memref: memref, indices*: index",
        results: "result: element(memref)",
        attributes: "nontemporal?: bool = false",
        syntax: " $memref[$indices] @attrs : @type(memref)",
        rule: Some(rules::indices),
        ..OP
    },
    Declaration {
        names: "memref.store",
        operands: "value: element(memref), memref: memref, indices*: index",
        attributes: "nontemporal?: bool = false",
        syntax: " $value, $memref[$indices] @attrs : @type(memref)",
        rule: Some(rules::indices),
        ..OP
    },
    Declaration {
        names: "memref.atomic_rmw",
        operands: "value: element(memref), memref: memref, indices*: index",
        results: "result: element(memref)",
        attributes: "kind: rmw",
        syntax: " $kind $value, $memref[$indices] @attrs : (@type(value), @type(memref)) -> \
                 @type(result)",
        rule: Some(rules::indices),
        ..OP
    },
    Declaration {
        names: "memref.copy",
        operands: "source: memref, target: memref",
        syntax: " $source, $target @attrs : @type(source) to @type(target)",
        ..OP
    },
    Declaration {
        names: "memref.cast memref.memory_space_cast",
        operands: "source: memref",
        results: "result: memref",
        syntax: " $source @attrs : @type(source) to @type(result)",
        ..OP
    },
    Declaration {
        names: "memref.subview",
        operands: "source: memref, offsets*: index, sizes*: index, strides*: index",
        results: "result: memref",
        attributes: "static_offsets: dims, static_sizes: dims, static_strides: dims",
        syntax: " $source@mixed(offsets) @mixed(sizes) @mixed(strides) @attrs : @type(source) to \
                 @type(result)",
        rule: Some(rules::slice),
        ..OP
    },
    Declaration {
        names: "memref.reinterpret_cast",
        operands: "source: memref, offsets*: index, sizes*: index, strides*: index",
        results: "result: memref",
        attributes: "static_offsets: dims, static_sizes: dims, static_strides: dims",
        syntax: " $source to offset: @mixed(offsets), sizes: @mixed(sizes), strides: \
                 @mixed(strides) @attrs : @type(source) to @type(result)",
        rule: Some(rules::reinterpret),
        ..OP
    },
    Declaration {
        names: "memref.view",
        operands: "source: memref, byte_shift: index, dynamicSizes*: index",
        results: "result: memref",
        syntax: " $source[$byte_shift][$dynamicSizes] @attrs : @type(source) to @type(result)",
        rule: Some(rules::dynamic_sizes),
        ..OP
    },
    Declaration {
        names: "memref.transpose",
        operands: "source: memref",
        results: "result: memref",
        attributes: "permutation: bare_map",
        syntax: " $source $permutation @attrs : @type(source) to @type(result)",
        ..OP
    },
    Declaration {
        names: "memref.collapse_shape",
        operands: "src: memref",
        results: "result: memref",
        attributes: "reassociation: int_lists",
        syntax: " $src $reassociation @attrs : @type(src) into @type(result)",
        rule: Some(rules::collapse),
        ..OP
    },
    Declaration {
        names: "memref.expand_shape",
        operands: "src: memref, output_shape*: index",
        results: "result: memref",
        attributes: "reassociation: int_lists, static_output_shape: dims",
        syntax: " $src $reassociation output_shape @mixed(output_shape) @attrs : @type(src) into \
                 @type(result)",
        rule: Some(rules::expand),
        ..OP
    },
    Declaration {
        names: "memref.reshape",
        operands: "source: memref, shape: memref",
        results: "result: memref",
        syntax: " $source($shape) @attrs : @signature",
        ..OP
    },
    Declaration {
        names: "memref.dim",
        operands: "source: memref, index: index",
        results: "result: index",
        syntax: " @attrs $source, $index : @type(source)",
        ..OP
    },
    Declaration {
        names: "memref.rank",
        operands: "source: memref",
        results: "result: index",
        syntax: " $source @attrs : @type(source)",
        ..OP
    },
    Declaration {
        names: "memref.extract_strided_metadata",
        operands: "source: memref",
        results: "base_buffer: memref, offset: index, sizes_then_strides*: index",
        syntax: " @typed(source) -> @type(base_buffer), @type(offset){, \
                 @type(sizes_then_strides)} @attrs",
        rule: Some(rules::strided_metadata),
        ..OP
    },
    Declaration {
        names: "memref.extract_aligned_pointer_as_index",
        operands: "source: memref",
        results: "result: index",
        syntax: " @typed(source) -> @type(result) @attrs",
        ..OP
    },
    Declaration {
        names: "memref.assume_alignment",
        operands: "memref: memref",
        attributes: "alignment: i32",
        syntax: " $memref, $alignment @attrs : @type(memref)",
        ..OP
    },
    Declaration {
        names: "memref.global",
        attributes: "sym_name: string, sym_visibility?: string, type: type, initial_value?: any, \
                     constant?: unit, alignment?: i64",
        irregular: Some(Irregular::Global),
        rule: Some(rules::global),
        ..OP
    },
    Declaration {
        names: "memref.get_global",
        results: "result: memref",
        attributes: "name: symbol",
        syntax: " $name : @type(result) @attrs",
        ..OP
    },
];
