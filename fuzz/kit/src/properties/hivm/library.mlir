// Ops whose routines pad, wait or take another path when a view moves, and then an atomic under a lock.
#gm = #hivm.address_space<gm>
#ub = #hivm.address_space<ub>
!gm = memref<?xf32, #gm>
!locks = memref<?xi8, #gm>
!lock = memref<1xi64, #gm>
!ub = memref<512xf32, #ub>
!far = memref<?x?xf32, strided<[?, ?], offset: ?>, #gm>
!near = memref<?x?xf32, strided<[?, ?], offset: ?>, #ub>
!column = memref<?x1xf32, strided<[?, ?], offset: ?>, #ub>
func.func @library(%x: !gm, %y: !gm, %locks: !locks {hacc.arg_type = #hacc.arg_type<sync_block_lock>}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant 16 : index
  %columns = arith.constant 16 : index
  %loaded = arith.constant 13 : index
  %pitch = arith.constant 16 : index
  %step = arith.constant 1 : index
  %shift = arith.constant 0 : index
  %pad = arith.constant 0.5 : f32
  %at_tile = arith.constant 0 : i64
  %at_turned = arith.constant 2048 : i64
  %at_sums = arith.constant 4096 : i64
  %for_tile = hivm.hir.pointer_cast(%at_tile) : !ub
  %for_turned = hivm.hir.pointer_cast(%at_turned) : !ub
  %for_sums = hivm.hir.pointer_cast(%at_sums) : !ub
  %from = memref.reinterpret_cast %x to offset: [%c0], sizes: [%rows, %loaded], strides: [%pitch, %c1] : !gm to !far
  %to = memref.reinterpret_cast %y to offset: [%c0], sizes: [%rows, %columns], strides: [%pitch, %c1] : !gm to !far
  %part = memref.reinterpret_cast %for_tile to offset: [%shift], sizes: [%rows, %loaded], strides: [%pitch, %step] : !ub to !near
  %tile = memref.reinterpret_cast %for_tile to offset: [%shift], sizes: [%rows, %columns], strides: [%pitch, %step] : !ub to !near
  %turned = memref.reinterpret_cast %for_turned to offset: [%shift], sizes: [%columns, %rows], strides: [%pitch, %step] : !ub to !near
  %sums = memref.reinterpret_cast %for_sums to offset: [%shift], sizes: [%rows, 1], strides: [%c1, %c1] : !ub to !column
  hivm.hir.load ins(%from : !far) outs(%part : !near) pad_mode = <PadValue> pad_value = %pad : f32
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.vtranspose ins(%tile : !near) outs(%turned : !near) permutation = [1, 0]
  hivm.hir.vreduce <sum> ins(%turned : !near) outs(%sums : !column) reduce_dims = [1]
  hivm.hir.pipe_barrier[<PIPE_V>]
  hivm.hir.vbrc ins(%sums : !column) outs(%tile : !near) broadcast_dims = [1]
  hivm.hir.vadd ins(%tile, %turned : !near, !near) outs(%tile : !near)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  %lock = memref.view %locks[%c0][] : !locks to !lock
  hivm.hir.sync_block_lock lock_var(%lock : !lock)
  hivm.hir.store ins(%turned : !near) outs(%to : !far)
  hivm.hir.pipe_barrier[<PIPE_MTE3>]
  hivm.hir.set_ctrl true at ctrl[6]
  hivm.hir.store ins(%tile : !near) outs(%to : !far)
  hivm.hir.set_ctrl false at ctrl[6]
  hivm.hir.sync_block_unlock lock_var(%lock : !lock)
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  return
}
