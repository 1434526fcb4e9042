// y[block] = exp(a · a), for one matrix of 16 × 16. Each vector core takes half of the rows.
!bytes = memref<?xi8, #hivm.address_space<gm>>
!a = memref<16x16xf16, #hivm.address_space<gm>>
!y = memref<?xf32, #hivm.address_space<gm>>
!l1 = memref<1x1x16x16xf16, #hivm.address_space<cbuf>>
!l0c = memref<1x1x16x16xf32, #hivm.address_space<cc>>
!slot = memref<16x16xf32, #hivm.address_space<gm>>
!half = memref<128xf32, #hivm.address_space<gm>>
!out = memref<128xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!ub = memref<128xf32, #hivm.address_space<ub>>
func.func @matmul_exp_infer_workspace_shape_function() -> index attributes {hacc.function_kind = #hacc.function_kind<HOST>} {
  %size = arith.constant 1024 : index
  return %size : index
}
func.func @matmul_exp_mix_aic(%workspace: !bytes {hacc.arg_type = #hacc.arg_type<workspace>}, %a: !a, %y: !y) {
  %at = arith.constant 0 : i64
  %side = arith.constant 16 : index
  %true = arith.constant true
  %id = hivm.hir.get_block_idx -> i64
  %block = arith.index_cast %id : i64 to index
  %factor = hivm.hir.pointer_cast(%at) : !l1
  hivm.hir.nd2nz {dst_continuous} ins(%a : !a) outs(%factor : !l1)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID0>]
  %sums = hivm.hir.pointer_cast(%at) : !l0c
  hivm.hir.mmadL1 ins(%factor, %factor, %true, %side, %side, %side : !l1, !l1, i1, index, index, index) outs(%sums : !l0c) unit_flag_mode([#hivm.unit_flag<ENABLED_WITH_UPDATE>])
  %shift = affine.apply affine_map<()[s0] -> (s0 * 1024)>()[%block]
  %slot = memref.view %workspace[%shift][] : !bytes to !slot
  hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>} ins(%sums : !l0c) outs(%slot : !slot) unit_flag_mode([#hivm.unit_flag<ENABLED_WITH_UPDATE>])
  hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_S>] flag = 0
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  return
}
func.func @matmul_exp_mix_aiv(%workspace: !bytes {hacc.arg_type = #hacc.arg_type<workspace>}, %a: !a, %y: !y) {
  %at = arith.constant 0 : i64
  %id = hivm.hir.get_block_idx -> i64
  %block = arith.index_cast %id : i64 to index
  %sub = hivm.hir.get_sub_block_idx -> i64
  %half = arith.index_cast %sub : i64 to index
  %shift = affine.apply affine_map<()[s0, s1] -> (s0 * 1024 + s1 * 512)>()[%block, %half]
  %from = memref.view %workspace[%shift][] : !bytes to !half
  %tile = hivm.hir.pointer_cast(%at) : !ub
  hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_S>] flag = 0
  hivm.hir.load ins(%from : !half) outs(%tile : !ub)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  %powers = hivm.hir.pointer_cast(%at) : !ub
  hivm.hir.vexp ins(%tile : !ub) outs(%powers : !ub)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  %place = affine.apply affine_map<()[s0, s1] -> (s0 * 256 + s1 * 128)>()[%block, %half]
  %to = memref.reinterpret_cast %y to offset: [%place], sizes: [128], strides: [1] : !y to !out
  hivm.hir.store ins(%powers : !ub) outs(%to : !out)
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  return
}
