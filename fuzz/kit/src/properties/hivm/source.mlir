// As Triton leaves a kernel: y[block] is each row's sum of the square of a masked tile, plus its index.
!tile = tensor<8x8xf32>
!line = tensor<8xf32>
!far = memref<8x8xf32, strided<[8, 1]>>
!out = memref<8xf32, strided<[1], offset: ?>>
func.func @source(%locks: memref<?xi8>, %workspace: memref<?xi8>, %x: memref<?xf32> {tt.tensor_kind = 0 : i32}, %y: memref<?xf32> {tt.tensor_kind = 1 : i32}, %n: i32, %gx: i32, %gy: i32, %gz: i32, %px: i32, %py: i32, %pz: i32) attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, global_kernel = "local", parallel_mode = "simd"} {
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0.0 : f32
  %rows = arith.index_cast %n : i32 to index
  %whole = memref.reinterpret_cast %x to offset: [0], sizes: [8, 8], strides: [8, 1] : memref<?xf32> to !far
  %held = memref.alloc() : memref<8x8xf32>
  linalg.fill ins(%zero : f32) outs(%held : memref<8x8xf32>)
  %from = memref.subview %whole[0, 0] [%rows, 8] [1, 1] : !far to memref<?x8xf32, strided<[8, 1]>>
  %into = memref.subview %held[0, 0] [%rows, 8] [1, 1] : memref<8x8xf32> to memref<?x8xf32, strided<[8, 1]>>
  memref.copy %from, %into : memref<?x8xf32, strided<[8, 1]>> to memref<?x8xf32, strided<[8, 1]>>
  %tile = bufferization.to_tensor %held restrict writable : memref<8x8xf32>
  %empty = tensor.empty() : !tile
  %turned = linalg.transpose ins(%tile : !tile) outs(%empty : !tile) permutation = [1, 0]
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !tile) -> !tile
  %square = linalg.matmul ins(%tile, %turned : !tile, !tile) outs(%zeros : !tile) -> !tile
  %empty_line = tensor.empty() : !line
  %indices = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%empty_line : !line) {
  ^bb0(%out: f32):
    %index = linalg.index 0 : index
    %integer = arith.index_cast %index : index to i32
    %real = arith.sitofp %integer : i32 to f32
    linalg.yield %real : f32
  } -> !line
  %sums = linalg.reduce ins(%square : !tile) outs(%indices : !line) dimensions = [1]
    (%term: f32, %sum: f32) {
      %next = arith.addf %term, %sum : f32
      linalg.yield %next : f32
    }
  %block = arith.index_cast %px : i32 to index
  %place = arith.muli %block, %c8 : index
  %to = memref.reinterpret_cast %y to offset: [%place], sizes: [8], strides: [1] : memref<?xf32> to !out
  bufferization.materialize_in_destination %sums in writable %to : (!line, !out) -> ()
  return
}
