//! The HIVM ops that multiply matrices.

use super::{Declaration, OP};
use crate::verify::rules;

const GLOBAL_MATMUL: Declaration = Declaration {
    results: "result*: tensor",
    attributes: "aTranspose?: unit, bTranspose?: unit, descaleMode?: hivm.descale_mode",
    ..OP
};

pub(super) const OPS: &[Declaration] = &[
    Declaration {
        names: "hivm.hir.mmadL1 hivm.hir.batchMmadL1",
        operands: "a: shaped, b: shaped, init_condition: i1, real_m: index, real_k: index, \
                   real_n: index, c: shaped, sync_related_args*: i64, unit_flag_cond*: i1, \
                   per_channel_bias?: shaped",
        results: "result?: tensor",
        attributes: "a_transpose?: unit, b_transpose?: unit, enable_HF32?: unit, enable_I4?: \
                     unit, unit_flag_mode?: [hivm.unit_flag]",
        syntax: " @attrs ins($a, $b, $init_condition, $real_m, $real_k, $real_n{, \
                 $per_channel_bias} : @type(a), @type(b), @type(init_condition), @type(real_m), \
                 @type(real_k), @type(real_n){, @type(per_channel_bias)}) outs(@typed(c)){ \
                 sync_related_args(@typed(sync_related_args))}{ unit_flag_mode($unit_flag_mode)}{ \
                 unit_flag_cond($unit_flag_cond)}{ -> @type(result)}",
        rule: Some(rules::mmad),
        ..OP
    },
    Declaration {
        names: "hivm.hir.Conv1dL1 hivm.hir.Conv2dL1",
        operands: "input: shaped, weight: shaped, bias?: shaped, init: shaped, init_condition: \
                   i1, sync_related_args*: i64",
        results: "result?: tensor",
        attributes: "groups: i32, padding: any",
        syntax: " @attrs ins($input, $weight, $init_condition{, $bias} : @type(input), \
                 @type(weight), @type(init_condition){, @type(bias)}) outs(@typed(init)){ \
                 sync_related_args(@typed(sync_related_args))}{ -> @type(result)}",
        ..OP
    },
    Declaration {
        names: "hivm.hir.matmul",
        operands: "a: shaped, b: shaped, tilingParams?: shaped, bias?: shaped, descale?: shaped, \
                   blockSizes*: i64, processSizes*: i64, swizzleOffset?: i64, swizzleDirection?: \
                   i64, epiloguePTiles?: i64, c: shaped",
        syntax: " @attrs ins($a, $b : @type(a), @type(b)) outs(@typed(c)){ tiling_params = \
                 @typed(tilingParams)}{ bias = @typed(bias)}{ descale = @typed(descale)}{ \
                 a_transpose$aTranspose}{ b_transpose$bTranspose}{ descale_mode = $descaleMode}{ \
                 block_sizes(@typed(blockSizes))}{ process_sizes(@typed(processSizes))}{ \
                 swizzle_offset = @typed(swizzleOffset)}{ swizzle_direction = \
                 @typed(swizzleDirection)}{ epilogue_p_tiles = @typed(epiloguePTiles)}{ -> \
                 @type(result)}",
        ..GLOBAL_MATMUL
    },
    Declaration {
        names: "hivm.hir.mix_matmul",
        operands: "a: shaped, b: shaped, postVecFuncIns*: shaped, workspaceIns*: shaped, \
                   tilingParams?: shaped, commParams?: shaped, bias?: shaped, descale?: shaped, \
                   blockSizes*: i64, processSizes*: i64, swizzleOffset?: i64, swizzleDirection?: \
                   i64, epiloguePTiles?: i64, c: shaped",
        syntax: " @attrs ins($a, $b : @type(a), @type(b)){ \
                 post_vector_func_ins(@typed(postVecFuncIns))}{ \
                 workspace_ins(@typed(workspaceIns))} outs(@typed(c)){ tiling_params = \
                 @typed(tilingParams)}{ comm_params = @typed(commParams)}{ bias = @typed(bias)}{ \
                 descale = @typed(descale)}{ a_transpose$aTranspose}{ b_transpose$bTranspose}{ \
                 descale_mode = $descaleMode}{ block_sizes(@typed(blockSizes))}{ \
                 process_sizes(@typed(processSizes))}{ swizzle_offset = @typed(swizzleOffset)}{ \
                 swizzle_direction = @typed(swizzleDirection)}{ epilogue_p_tiles = \
                 @typed(epiloguePTiles)}{ -> @type(result)}",
        ..GLOBAL_MATMUL
    },
    Declaration {
        names: "hivm.hir.mix_group_matmul",
        operands: "a: shaped, b: shaped, tokens_per_expert: shaped, postVecFuncIns*: shaped, \
                   postVecFuncOuts*: shaped, workspaceIns*: shaped, tilingParams?: shaped, \
                   commParams?: shaped, bias?: shaped, descale?: shaped, blockSizes*: i64, \
                   processSizes*: i64, swizzleOffset?: i64, swizzleDirection?: i64, \
                   epiloguePTiles?: i64, c: shaped",
        syntax: " @attrs ins($a, $b, $tokens_per_expert : @type(a), @type(b), \
                 @type(tokens_per_expert)){ post_vector_func_ins(@typed(postVecFuncIns))}{ \
                 post_vector_func_outs(@typed(postVecFuncOuts))}{ \
                 workspace_ins(@typed(workspaceIns))} outs(@typed(c)){ tiling_params = \
                 @typed(tilingParams)}{ comm_params = @typed(commParams)}{ bias = @typed(bias)}{ \
                 descale = @typed(descale)}{ a_transpose$aTranspose}{ b_transpose$bTranspose}{ \
                 descale_mode = $descaleMode}{ block_sizes(@typed(blockSizes))}{ \
                 process_sizes(@typed(processSizes))}{ swizzle_offset = @typed(swizzleOffset)}{ \
                 swizzle_direction = @typed(swizzleDirection)}{ epilogue_p_tiles = \
                 @typed(epiloguePTiles)}{ -> @type(result)}",
        ..GLOBAL_MATMUL
    },
];
