module {
  func.func @matmul(%arg0: memref<?xi8>, %arg1: memref<?xi8>, %arg2: memref<?xf16> {tt.tensor_kind = 0 : i32}, %arg3: memref<?xf16> {tt.tensor_kind = 0 : i32}, %arg4: memref<?xf32> {tt.tensor_kind = 1 : i32}, %arg5: i32, %arg6: i32, %arg7: i32, %arg8: i32, %arg9: i32, %arg10: i32, %arg11: i32, %arg12: i32) attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, global_kernel = "local", parallel_mode = "simd"} {
    %c128_i32 = arith.constant 128 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<128x128xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<128x128xf32>) -> tensor<128x128xf32>
    %2 = arith.muli %arg10, %c128_i32 : i32
    %3 = arith.muli %arg11, %c128_i32 : i32
    %4 = arith.index_cast %2 : i32 to index
    %5 = arith.index_cast %arg5 : i32 to index
    %6 = arith.muli %4, %5 : index
    %7 = scf.for %arg13 = %c0_i32 to %arg5 step %c128_i32 iter_args(%arg14 = %1) -> (tensor<128x128xf32>)  : i32 {
      %12 = arith.index_cast %arg13 : i32 to index
      %13 = arith.addi %6, %12 : index
      %reinterpret_cast_0 = memref.reinterpret_cast %arg2 to offset: [%13], sizes: [128, 128], strides: [%5, 1] : memref<?xf16> to memref<128x128xf16, strided<[?, 1], offset: ?>>
      %alloc = memref.alloc() : memref<128x128xf16>
      memref.copy %reinterpret_cast_0, %alloc : memref<128x128xf16, strided<[?, 1], offset: ?>> to memref<128x128xf16>
      %14 = bufferization.to_tensor %alloc restrict writable : memref<128x128xf16>
      %15 = arith.index_cast %arg6 : i32 to index
      %16 = arith.muli %12, %15 : index
      %17 = arith.index_cast %3 : i32 to index
      %18 = arith.addi %16, %17 : index
      %reinterpret_cast_1 = memref.reinterpret_cast %arg3 to offset: [%18], sizes: [128, 128], strides: [%15, 1] : memref<?xf16> to memref<128x128xf16, strided<[?, 1], offset: ?>>
      %alloc_2 = memref.alloc() : memref<128x128xf16>
      memref.copy %reinterpret_cast_1, %alloc_2 : memref<128x128xf16, strided<[?, 1], offset: ?>> to memref<128x128xf16>
      %19 = bufferization.to_tensor %alloc_2 restrict writable : memref<128x128xf16>
      %20 = linalg.matmul {input_precison = "ieee"} ins(%14, %19 : tensor<128x128xf16>, tensor<128x128xf16>) outs(%arg14 : tensor<128x128xf32>) -> tensor<128x128xf32>
      scf.yield %20 : tensor<128x128xf32>
    }
    %8 = arith.index_cast %arg6 : i32 to index
    %9 = arith.muli %4, %8 : index
    %10 = arith.index_cast %3 : i32 to index
    %11 = arith.addi %9, %10 : index
    %reinterpret_cast = memref.reinterpret_cast %arg4 to offset: [%11], sizes: [128, 128], strides: [%8, 1] : memref<?xf32> to memref<128x128xf32, strided<[?, 1], offset: ?>>
    bufferization.materialize_in_destination %7 in writable %reinterpret_cast : (tensor<128x128xf32>, memref<128x128xf32, strided<[?, 1], offset: ?>>) -> ()
    return
  }
}
