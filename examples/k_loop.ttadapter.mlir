module {
  func.func @k_loop(%arg0: memref<?xi8>, %arg1: memref<?xi8>, %arg2: memref<?xf16> {tt.tensor_kind = 0 : i32}, %arg3: memref<?xf16> {tt.tensor_kind = 0 : i32}, %arg4: memref<?xf32> {tt.tensor_kind = 1 : i32}, %arg5: i32, %arg6: i32, %arg7: i32, %arg8: i32, %arg9: i32, %arg10: i32, %arg11: i32) attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, global_kernel = "local", parallel_mode = "simd"} {
    %c256_i32 = arith.constant 256 : i32
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<16x16xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<16x16xf32>) -> tensor<16x16xf32>
    %2 = scf.for %arg12 = %c0_i32 to %arg5 step %c1_i32 iter_args(%arg13 = %1) -> (tensor<16x16xf32>)  : i32 {
      %3 = arith.muli %arg12, %c256_i32 : i32
      %4 = arith.index_cast %3 : i32 to index
      %reinterpret_cast_0 = memref.reinterpret_cast %arg2 to offset: [%4], sizes: [16, 16], strides: [16, 1] : memref<?xf16> to memref<16x16xf16, strided<[16, 1], offset: ?>>
      %alloc = memref.alloc() : memref<16x16xf16>
      memref.copy %reinterpret_cast_0, %alloc : memref<16x16xf16, strided<[16, 1], offset: ?>> to memref<16x16xf16>
      %5 = bufferization.to_tensor %alloc restrict writable : memref<16x16xf16>
      %reinterpret_cast_1 = memref.reinterpret_cast %arg3 to offset: [%4], sizes: [16, 16], strides: [16, 1] : memref<?xf16> to memref<16x16xf16, strided<[16, 1], offset: ?>>
      %alloc_2 = memref.alloc() : memref<16x16xf16>
      memref.copy %reinterpret_cast_1, %alloc_2 : memref<16x16xf16, strided<[16, 1], offset: ?>> to memref<16x16xf16>
      %6 = bufferization.to_tensor %alloc_2 restrict writable : memref<16x16xf16>
      %7 = linalg.matmul {input_precison = "ieee"} ins(%5, %6 : tensor<16x16xf16>, tensor<16x16xf16>) outs(%arg13 : tensor<16x16xf32>) -> tensor<16x16xf32>
      scf.yield %7 : tensor<16x16xf32>
    }
    %reinterpret_cast = memref.reinterpret_cast %arg4 to offset: [0], sizes: [16, 16], strides: [16, 1] : memref<?xf32> to memref<16x16xf32, strided<[16, 1]>>
    bufferization.materialize_in_destination %2 in writable %reinterpret_cast : (tensor<16x16xf32>, memref<16x16xf32, strided<[16, 1]>>) -> ()
    return
  }
}
