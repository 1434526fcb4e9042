//! The `hivm.hir.v*` ops. Each reads `src` and writes `dst`, or gives new tensors in its place.

use super::{Declaration, OP};

const ELEMENTWISE: Declaration = Declaration {
    results: "result?: tensor",
    attributes: "broadcast: dims = [], transpose: dims = []",
    syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ temp_buffer(@typed(temp_buffer))}{ \
             broadcast = $broadcast}{ transpose = $transpose}{ -> @type(result)}",
    ..OP
};

const WITHOUT_TEMP_BUFFER: Declaration = Declaration {
    syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ broadcast = $broadcast}{ transpose = \
             $transpose}{ -> @type(result)}",
    ..ELEMENTWISE
};

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "hivm.hir.vabs hivm.hir.vexp hivm.hir.vln hivm.hir.vnot hivm.hir.vrec \
                hivm.hir.vrelu hivm.hir.vrsqrt hivm.hir.vsqrt",
        operands: "src[1], dst[1]: shaped, temp_buffer?: memref",
        ..ELEMENTWISE
    },
    Declaration {
        names: "hivm.hir.vadd hivm.hir.vand hivm.hir.vdiv hivm.hir.vmax hivm.hir.vmin \
                hivm.hir.vmul hivm.hir.vor hivm.hir.vpow hivm.hir.vshl hivm.hir.vsub \
                hivm.hir.vxor",
        operands: "src[2], dst[1]: shaped, temp_buffer?: memref",
        ..ELEMENTWISE
    },
    Declaration {
        names: "hivm.hir.vsel",
        operands: "src[3], dst[1]: shaped, temp_buffer?: memref",
        ..ELEMENTWISE
    },
    Declaration {
        names: "hivm.hir.vcos hivm.hir.verf hivm.hir.vsin hivm.hir.vtanh",
        operands: "src[1], dst[1]: shaped",
        ..WITHOUT_TEMP_BUFFER
    },
    Declaration {
        names: "hivm.hir.vmod",
        operands: "src[2], dst[1]: shaped",
        ..WITHOUT_TEMP_BUFFER
    },
    Declaration {
        names: "hivm.hir.vmulext hivm.hir.vmulextui",
        operands: "src[2], dst+: shaped",
        results: "result*: tensor",
        ..WITHOUT_TEMP_BUFFER
    },
    Declaration {
        names: "hivm.hir.vshr",
        operands: "src[2], dst[1]: shaped, temp_buffer?: memref",
        attributes: "round?: bool, broadcast: dims = [], transpose: dims = []",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ temp_buffer(@typed(temp_buffer))}{ \
                 round : $round}{ broadcast = $broadcast}{ transpose = $transpose}{ -> \
                 @type(result)}",
        ..ELEMENTWISE
    },
    Declaration {
        names: "hivm.hir.vcast",
        operands: "src[1], dst[1]: shaped, temp_buffer?: memref",
        attributes: "round_mode: hivm.round_mode = rint, cast: hivm.cast = cast_signed, \
                     broadcast: dims = [], transpose: dims = []",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ temp_buffer(@typed(temp_buffer))}{ \
                 round_mode = $round_mode}{ cast = $cast}{ broadcast = $broadcast}{ transpose = \
                 $transpose}{ -> @type(result)}",
        ..ELEMENTWISE
    },
    Declaration {
        names: "hivm.hir.vcmp",
        operands: "src[2], dst[1]: shaped",
        attributes: "compare_mode: hivm.compare_mode = eq, broadcast: dims = [], transpose: dims \
                     = []",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ compare_mode = $compare_mode}{ \
                 broadcast = $broadcast}{ transpose = $transpose}{ -> @type(result)}",
        ..ELEMENTWISE
    },
    Declaration {
        names: "hivm.hir.vmulextended",
        operands: "src[2]: shaped, dst+: shaped, temp_buffer?: memref",
        results: "result*: tensor",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ temp_buffer(@typed(temp_buffer))}{ \
                 -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vbrc",
        operands: "src, dst: shaped, temp_buffer?: memref",
        results: "result?: tensor",
        attributes: "broadcast_dims: dims = []",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ temp_buffer(@typed(temp_buffer))}{ \
                 broadcast_dims = $broadcast_dims}{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vreduce",
        operands: "src: shaped, dst+: shaped, temp_buffer?: memref, indices?: shaped",
        results: "result*: tensor",
        attributes: "arith: hivm.reduce_op, reduce_dims: dims",
        syntax: " @attrs $arith ins(@typed(src)){ indices(@typed(indices))} outs(@typed(dst)){ \
                 temp_buffer(@typed(temp_buffer))} reduce_dims = $reduce_dims{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vtranspose",
        operands: "src: shaped, dst: shaped, temp_buffer?: memref",
        results: "result?: tensor",
        attributes: "permutation: dims = [], disable_align: bool = false",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ temp_buffer(@typed(temp_buffer))}{ \
                 permutation = $permutation}{ disable_align = $disable_align}{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.varange",
        operands: "dst: shaped, offset?: index, strides*: index",
        results: "result?: tensor",
        syntax: " @attrs{ offset[$offset]} strides[$strides] outs(@typed(dst)){ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vcumprod hivm.hir.vcumsum",
        operands: "src: shaped, dst: shaped",
        results: "result?: tensor",
        attributes: "cum_dims: dims, reverse: bool",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)) cum_dims = $cum_dims reverse = \
                 $reverse{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vconcat",
        operands: "src+, dst: shaped",
        results: "result?: tensor",
        attributes: "dim: i64",
        syntax: " dim($dim) @attrs ins(@typed(src)) outs(@typed(dst)){ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vflip",
        operands: "src: shaped, dst: shaped",
        results: "result?: tensor",
        attributes: "flip_axis: i64",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)) flip_axis = $flip_axis{ -> \
                 @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vgather",
        operands: "src: shaped, indices: shaped, dst: shaped, temp_buffer?: memref",
        results: "result?: tensor",
        syntax: " @attrs ins(@typed(src)) indices(@typed(indices)) outs(@typed(dst)){ \
                 temp_buffer(@typed(temp_buffer))}{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vgathermask",
        operands: "src: shaped, mask: shaped, dst+: shaped",
        results: "result*: tensor",
        syntax: " @attrs ins(@typed(src)) mask(@typed(mask)) outs(@typed(dst)){ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vinterleave",
        operands: "src+, dst: shaped, temp_buffer?: memref",
        results: "result?: tensor",
        attributes: "interleave_channel_nums: i64 = 2",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)) interleave_channel_nums = \
                 $interleave_channel_nums{ temp_buffer(@typed(temp_buffer))}{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vdeinterleave",
        operands: "src: shaped, dst+: shaped",
        results: "result*: tensor",
        attributes: "channel_num?: i64 = 2, index_mode?: hivm.deinterleave_mode = ALL_CHANNELS",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)){ channel_num = $channel_num}{ \
                 index_mode = $index_mode}{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vpad",
        operands: "src: shaped, dst: shaped, pad_value, low*: index, high*: index",
        results: "result?: tensor",
        attributes: "static_low: dims, static_high: dims",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)) low@mixed(low) high@mixed(high) \
                 pad_value @typed(pad_value){ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.vsort",
        operands: "src: shaped, dst+: shaped, temp_buffer?: memref",
        results: "result*: tensor",
        attributes: "descending: bool, sort_axis: i64 = -1",
        syntax: " @attrs ins(@typed(src)) outs(@typed(dst)) descending = $descending sort_axis = \
                 $sort_axis{ temp_buffer(@typed(temp_buffer))}{ -> @type(result)}",
        ..OP
    },
];
