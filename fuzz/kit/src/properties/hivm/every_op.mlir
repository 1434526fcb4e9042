// Each row of y is one op on the 2 × 4 integers of x, at the tensor stage.
!t = tensor<2x4xi32>
!h = tensor<2x2xi32>
!c = tensor<2x1xi32>
!m = tensor<2x4xi1>
!f = tensor<2x4xf32>
func.func @every_op(%input: memref<2x4xi32>, %y: memref<?xi32>, %n: index) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %seven = arith.constant 7 : i32
  %half = arith.constant 0.5 : f32
  %picks = arith.constant dense<[[3, 3, 0, 1], [2, 0, 0, 3]]> : !t
  %x = bufferization.to_tensor %input : memref<2x4xi32>
  %e = tensor.empty() : !t
  %e42 = tensor.empty() : tensor<4x2xi32>
  %eh = tensor.empty() : !h
  %ec = tensor.empty() : !c
  %em = tensor.empty() : !m
  %ef = tensor.empty() : !f
  %even = hivm.hir.vdeinterleave ins(%x : !t) outs(%eh : !h) index_mode = <CHANNEL_0> -> !h
  %odd = tensor.extract_slice %x[0, 1] [2, 2] [1, 2] : !t to !h
  %is_high = hivm.hir.vcmp ins(%x, %one : !t, i32) outs(%em : !m) compare_mode = <gt> -> !m
  %best:2 = hivm.hir.vreduce <max_with_index_right> ins(%x : !t) outs(%ec, %ec : !c, !c) reduce_dims = [1] -> !c, !c
  %real = hivm.hir.vcast ins(%x : !t) outs(%ef : !f) -> !f
  %halved = hivm.hir.vmul ins(%real, %half : !f, f32) outs(%ef : !f) -> !f
  %r0 = hivm.hir.vtranspose ins(%x : !t) outs(%e42 : tensor<4x2xi32>) permutation = [1, 0] -> tensor<4x2xi32>
  %y0 = memref.reinterpret_cast %y to offset: [0], sizes: [4, 2], strides: [2, 1] : memref<?xi32> to memref<4x2xi32, strided<[2, 1], offset: 0>>
  hivm.hir.store ins(%r0 : tensor<4x2xi32>) outs(%y0 : memref<4x2xi32, strided<[2, 1], offset: 0>>)
  %r1 = hivm.hir.vflip ins(%x : !t) outs(%e : !t) flip_axis = 1 -> !t
  %y1 = memref.reinterpret_cast %y to offset: [8], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 8>>
  hivm.hir.store ins(%r1 : !t) outs(%y1 : memref<2x4xi32, strided<[4, 1], offset: 8>>)
  %r2 = hivm.hir.vcumsum ins(%x : !t) outs(%e : !t) cum_dims = [1] reverse = true -> !t
  %y2 = memref.reinterpret_cast %y to offset: [16], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 16>>
  hivm.hir.store ins(%r2 : !t) outs(%y2 : memref<2x4xi32, strided<[4, 1], offset: 16>>)
  %r3 = hivm.hir.vcumprod ins(%x : !t) outs(%e : !t) cum_dims = [0] reverse = false -> !t
  %y3 = memref.reinterpret_cast %y to offset: [24], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 24>>
  hivm.hir.store ins(%r3 : !t) outs(%y3 : memref<2x4xi32, strided<[4, 1], offset: 24>>)
  %r4 = hivm.hir.vsort ins(%x : !t) outs(%e : !t) descending = true sort_axis = 1 -> !t
  %y4 = memref.reinterpret_cast %y to offset: [32], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 32>>
  hivm.hir.store ins(%r4 : !t) outs(%y4 : memref<2x4xi32, strided<[4, 1], offset: 32>>)
  %r5 = hivm.hir.varange offset[%n] strides[%n, %c1] outs(%e : !t) -> !t
  %y5 = memref.reinterpret_cast %y to offset: [40], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 40>>
  hivm.hir.store ins(%r5 : !t) outs(%y5 : memref<2x4xi32, strided<[4, 1], offset: 40>>)
  %r6 = hivm.hir.vgather ins(%x : !t) indices(%picks : !t) outs(%e : !t) -> !t
  %y6 = memref.reinterpret_cast %y to offset: [48], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 48>>
  hivm.hir.store ins(%r6 : !t) outs(%y6 : memref<2x4xi32, strided<[4, 1], offset: 48>>)
  %r7 = hivm.hir.vconcat dim(1) ins(%odd, %even : !h, !h) outs(%e : !t) -> !t
  %y7 = memref.reinterpret_cast %y to offset: [56], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 56>>
  hivm.hir.store ins(%r7 : !t) outs(%y7 : memref<2x4xi32, strided<[4, 1], offset: 56>>)
  %r8 = hivm.hir.vinterleave ins(%odd, %even : !h, !h) outs(%e : !t) interleave_channel_nums = 2 -> !t
  %y8 = memref.reinterpret_cast %y to offset: [64], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 64>>
  hivm.hir.store ins(%r8 : !t) outs(%y8 : memref<2x4xi32, strided<[4, 1], offset: 64>>)
  %r9 = hivm.hir.vpad ins(%odd : !h) outs(%e : !t) low[0, 1] high[0, 1] pad_value %seven : i32 -> !t
  %y9 = memref.reinterpret_cast %y to offset: [72], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 72>>
  hivm.hir.store ins(%r9 : !t) outs(%y9 : memref<2x4xi32, strided<[4, 1], offset: 72>>)
  %r10 = hivm.hir.vsel ins(%is_high, %x, %seven : !m, !t, i32) outs(%e : !t) -> !t
  %y10 = memref.reinterpret_cast %y to offset: [80], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 80>>
  hivm.hir.store ins(%r10 : !t) outs(%y10 : memref<2x4xi32, strided<[4, 1], offset: 80>>)
  %r11 = hivm.hir.vsub ins(%x, %best#0 : !t, !c) outs(%e : !t) broadcast = [1] -> !t
  %y11 = memref.reinterpret_cast %y to offset: [88], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 88>>
  hivm.hir.store ins(%r11 : !t) outs(%y11 : memref<2x4xi32, strided<[4, 1], offset: 88>>)
  %r12 = hivm.hir.vbrc ins(%best#1 : !c) outs(%e : !t) broadcast_dims = [1] -> !t
  %y12 = memref.reinterpret_cast %y to offset: [96], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 96>>
  hivm.hir.store ins(%r12 : !t) outs(%y12 : memref<2x4xi32, strided<[4, 1], offset: 96>>)
  %r13 = tensor.insert_slice %odd into %x[0, 2] [2, 2] [1, 1] : !h into !t
  %y13 = memref.reinterpret_cast %y to offset: [104], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 104>>
  hivm.hir.store ins(%r13 : !t) outs(%y13 : memref<2x4xi32, strided<[4, 1], offset: 104>>)
  %r14 = hivm.hir.vshr ins(%x, %one : !t, i32) outs(%e : !t) -> !t
  %y14 = memref.reinterpret_cast %y to offset: [112], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 112>>
  hivm.hir.store ins(%r14 : !t) outs(%y14 : memref<2x4xi32, strided<[4, 1], offset: 112>>)
  %r15 = hivm.hir.vcast ins(%halved : !f) outs(%e : !t) round_mode = <round> -> !t
  %y15 = memref.reinterpret_cast %y to offset: [120], sizes: [2, 4], strides: [4, 1] : memref<?xi32> to memref<2x4xi32, strided<[4, 1], offset: 120>>
  hivm.hir.store ins(%r15 : !t) outs(%y15 : memref<2x4xi32, strided<[4, 1], offset: 120>>)
  return
}
