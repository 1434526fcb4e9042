// y[block] is the sum of `rows` rows of 64 from x, each less its own maximum.
!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!ub = memref<64xf32, #hivm.address_space<ub>>
!one = memref<1xf32, #hivm.address_space<ub>>
func.func @running_sum(%x: !gm, %y: !gm, %rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %at_sum = arith.constant 0 : i64
  %at_tile = arith.constant 256 : i64
  %at_max = arith.constant 512 : i64
  %id = hivm.hir.get_block_idx -> i64
  %block = arith.index_cast %id : i64 to index
  %start = hivm.hir.pointer_cast(%at_sum) : !ub
  hivm.hir.vbrc ins(%zero : f32) outs(%start : !ub)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  %sum = scf.for %i = %c0 to %rows step %c1 iter_args(%old = %start) -> (!ub) {
    %first = affine.apply affine_map<()[s0, s1, s2] -> ((s0 * s1 + s2) * 64)>()[%block, %rows, %i]
    %from = memref.reinterpret_cast %x to offset: [%first], sizes: [64], strides: [1] : !gm to !row
    %tile = hivm.hir.pointer_cast(%at_tile) : !ub
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    hivm.hir.load ins(%from : !row) outs(%tile : !ub)
    hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
    %max = hivm.hir.pointer_cast(%at_max) : !one
    hivm.hir.vreduce <max> ins(%tile : !ub) outs(%max : !one) reduce_dims = [0]
    hivm.hir.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]
    %shift = memref.load %max[%c0] : !one
    %shifted = hivm.hir.pointer_cast(%at_tile) : !ub
    hivm.hir.vsub ins(%tile, %shift : !ub, f32) outs(%shifted : !ub)
    hivm.hir.pipe_barrier[<PIPE_V>]
    %new = hivm.hir.pointer_cast(%at_sum) : !ub
    hivm.hir.vadd ins(%old, %shifted : !ub, !ub) outs(%new : !ub)
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    scf.yield %new : !ub
  }
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  %place = affine.apply affine_map<()[s0] -> (s0 * 64)>()[%block]
  %to = memref.reinterpret_cast %y to offset: [%place], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%sum : !ub) outs(%to : !row)
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  return
}
