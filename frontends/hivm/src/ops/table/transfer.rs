//! The HIVM ops that make buffers and move data between them.

use super::{Declaration, OP};
use crate::ops::Trait;
use crate::verify::rules;

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "hivm.hir.load",
        operands: "src: shaped, dst: shaped, pad_value?, left_padding_num?: index, \
                   right_padding_num?, init_condition?",
        results: "result?: tensor",
        attributes: "pad_mode?: hivm.padmode, init_out_buffer?: bool = false, \
                     may_implicit_transpose_with_last_axis?: bool = false, tcoretype?: \
                     hivm.tcore_type",
        syntax: " ins(@typed(src)) outs(@typed(dst)) @attrs{ pad_mode = $pad_mode}{ pad_value = \
                 @typed(pad_value)}{ left_padding_num = @typed(left_padding_num)}{ \
                 init_out_buffer = $init_out_buffer}{ right_padding_num = \
                 @typed(right_padding_num)}{ init_condition = @typed(init_condition)}{ \
                 may_implicit_transpose_with_last_axis = $may_implicit_transpose_with_last_axis}{ \
                 core_type = $tcoretype}{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.store",
        operands: "src: shaped, dst: shaped",
        results: "result?: tensor",
        attributes: "atomic_kind?: hivm.atomic_kind = none, \
                     may_implicit_transpose_with_last_axis?: bool = false",
        syntax: " ins(@typed(src)) outs(@typed(dst)) @attrs{ atomic = $atomic_kind}{ -> \
                 @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.copy",
        operands: "src: shaped, dst: shaped, pad_value?",
        results: "result?: tensor",
        attributes: "pad_mode?: hivm.padmode, collapse_reassociation?: int_lists",
        syntax: " ins(@typed(src)) outs(@typed(dst)) @attrs{ pad_mode = $pad_mode}{ pad_value = \
                 @typed(pad_value)}{ collapse_reassociation = $collapse_reassociation}{ -> \
                 @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.nd2nz",
        operands: "src: shaped, dst: shaped, pad_value?, init_condition?",
        results: "result?: tensor",
        attributes: "dst_continuous?: unit, init_out_buffer?: bool = false",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ init_out_buffer = $init_out_buffer}{ \
                 pad_value = @typed(pad_value)}{ init_condition = @typed(init_condition)}{ -> \
                 @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.nz2nd",
        operands: "src: shaped, dst: shaped",
        results: "result?: tensor",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ -> @type(result)}",
        ..OP
    },
    // The vendor's custom form loses `quant_scale`, so an op that has one prints in generic form.
    Declaration {
        names: "hivm.hir.fixpipe",
        operands: "src: shaped, dst: shaped, unit_flag_cond*: i1, quant_scale?",
        results: "result?: tensor",
        attributes: "dma_mode: hivm.dma_mode = normal, dual_dst_mode?: hivm.fixpipe_dual_dst_mode \
                     = NO_DUAL, pre_quant?: hivm.fixpipe_pre_quant_mode = NO_QUANT, pre_relu?: \
                     hivm.fixpipe_pre_relu_mode = NO_RELU, channel_split?: bool = false, \
                     unit_flag_mode?: [hivm.unit_flag]",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ dual_dst_mode = $dual_dst_mode}{ \
                 unit_flag_mode($unit_flag_mode)}{ unit_flag_cond($unit_flag_cond)}{ -> \
                 @type(result)}",
        traits: &[Trait::Renames {
            old: "enable_nz2nd",
            name: "dma_mode",
            value: "#hivm.dma_mode<nz2nd>",
        }],
        rule: Some(rules::unit_flags),
        ..OP
    },
    Declaration {
        names: "hivm.hir.atomic_cas",
        operands: "src[2], dst: shaped",
        results: "result?: shaped",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.atomic_rmw",
        operands: "src, dst: shaped",
        results: "result?: shaped",
        attributes: "atomic_kind: hivm.atomic_kind",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)) atomic_kind = $atomic_kind{ -> \
                 @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.atomic_xchg",
        operands: "src, dst: shaped, mask?: shaped",
        results: "result?: shaped",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ mask(@typed(mask))}{ -> \
                 @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.set_atomic",
        attributes: "kind: hivm.atomic_kind, type: type",
        syntax: " @attrs kind = $kind[type = $type]",
        ..OP
    },
    Declaration {
        names: "hivm.hir.pointer_cast",
        operands: "addrs+: i64, dynamicSizes*: index",
        results: "result: memref",
        syntax: "($addrs){ [$dynamicSizes]} @attrs : @type(result)",
        ..OP
    },
    Declaration {
        names: "hivm.hir.bitcast",
        operands: "src",
        results: "result",
        syntax: " @typed(src) -> @type(result) @attrs",
        ..OP
    },
    Declaration {
        names: "hivm.hir.convert_layout",
        operands: "source: shaped, output_shape*: index",
        results: "result: shaped",
        attributes: "srcLayout: any, dstLayout: any, static_output_shape: dims",
        syntax: " $source output_shape @mixed(output_shape) @attrs : @signature",
        ..OP
    },
    Declaration {
        names: "hivm.hir.dcci",
        operands: "ptr?: memref",
        attributes: "mode: hivm.DCCIMode, dataCacheKind: hivm.DataCacheKind",
        syntax: " @attrs($mode, $dataCacheKind{, @typed(ptr)})",
        ..OP
    },
    Declaration {
        names: "memref_ext.alloc_workspace",
        operands: "workspaceArg?: memref, dynamicSize*: index, offset*: index",
        results: "result: memref",
        syntax: "($dynamicSize){ from $workspaceArg}{ offset = [$offset]} @attrs :{ from \
                 @type(workspaceArg) to} @type(result)",
        ..OP
    },
];
