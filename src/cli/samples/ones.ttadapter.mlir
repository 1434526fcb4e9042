// Stores eight ones.
module {
  func.func @ones(%arg0: memref<?xi8>, %arg1: memref<?xi8>, %arg2: memref<?xf32> {tt.tensor_kind = 1 : i32}, %arg3: i32, %arg4: i32, %arg5: i32, %arg6: i32, %arg7: i32, %arg8: i32) attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, global_kernel = "local", parallel_mode = "simd"} {
    %one = arith.constant 1.000000e+00 : f32
    %empty = tensor.empty() : tensor<8xf32>
    %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
    %result = memref.reinterpret_cast %arg2 to offset: [0], sizes: [8], strides: [1] : memref<?xf32> to memref<8xf32, strided<[1]>>
    bufferization.materialize_in_destination %ones in writable %result : (tensor<8xf32>, memref<8xf32, strided<[1]>>) -> ()
    return
  }
}
