// y = fast_gelu((x · weight + bias) · scale · pertoken_scale), for k = 64, n = 32 and ragged groups.
// It is one mixed function on tensors, as the Cube-Vector passes take it. Blocks take turns at tiles of 16 rows.
!sums = tensor<16x32xi32>
!tile = tensor<16x32xf32>
!x_rows = memref<?x64xi8, strided<[64, 1], offset: ?>>
!x_part = memref<?x64xi8, strided<[64, 1]>>
!weight = memref<64x32xi8, strided<[32, 1], offset: ?>>
!bias = memref<1x32xi32, strided<[32, 1], offset: ?>>
!scale = memref<1x32xf32, strided<[32, 1], offset: ?>>
!token_rows = memref<?x1xf32, strided<[1, 1], offset: ?>>
!token_part = memref<?x1xf32, strided<[1, 1]>>
!y_rows = memref<?x32xf16, strided<[32, 1], offset: ?>>

func.func @grouped_matmul(
    %ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>},
    %workspace: memref<?xi8> {hacc.arg_type = #hacc.arg_type<workspace>},
    %x: memref<?xi8>, %weight: memref<?xi8>, %group_list: memref<?xi64>, %bias: memref<?xi32>,
    %scale: memref<?xf32>, %pertoken_scale: memref<?xf32>, %y: memref<?xf16>, %groups: index)
    attributes {hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %n = arith.constant 32 : index
  %k = arith.constant 64 : index
  %false = arith.constant false
  %one = arith.constant 1.0 : f32
  %slope = arith.constant -1.702 : f32
  %block_number = hivm.hir.get_block_idx -> i64
  %block_count = hivm.hir.get_block_num -> i64
  %block = arith.index_cast %block_number : i64 to index
  %blocks = arith.index_cast %block_count : i64 to index
  %first_tile = arith.muli %block, %c16 : index
  %tile_step = arith.muli %blocks, %c16 : index
  %fresh = tensor.empty() : !tile

  %total = scf.for %group = %c0 to %groups step %c1 iter_args(%start = %c0) -> index {
    %listed = memref.load %group_list[%group] : memref<?xi64>
    %count = arith.index_cast %listed : i64 to index
    %columns_at = arith.muli %group, %n : index
    %weight_at = arith.muli %columns_at, %k : index

    %weight_gm = memref.reinterpret_cast %weight to offset: [%weight_at], sizes: [64, 32], strides: [32, 1] : memref<?xi8> to !weight
    %weight_local = memref.alloc() : memref<64x32xi8>
    hivm.hir.load ins(%weight_gm : !weight) outs(%weight_local : memref<64x32xi8>)
    %b = bufferization.to_tensor %weight_local restrict writable : memref<64x32xi8>

    %bias_gm = memref.reinterpret_cast %bias to offset: [%columns_at], sizes: [1, 32], strides: [32, 1] : memref<?xi32> to !bias
    %bias_local = memref.alloc() : memref<1x32xi32>
    hivm.hir.load ins(%bias_gm : !bias) outs(%bias_local : memref<1x32xi32>)
    %bias_row = bufferization.to_tensor %bias_local restrict writable : memref<1x32xi32>

    %scale_gm = memref.reinterpret_cast %scale to offset: [%columns_at], sizes: [1, 32], strides: [32, 1] : memref<?xf32> to !scale
    %scale_local = memref.alloc() : memref<1x32xf32>
    hivm.hir.load ins(%scale_gm : !scale) outs(%scale_local : memref<1x32xf32>)
    %scale_row = bufferization.to_tensor %scale_local restrict writable : memref<1x32xf32>
    %scales = hivm.hir.vbrc ins(%scale_row : tensor<1x32xf32>) outs(%fresh : !tile) broadcast_dims = [0] -> !tile

    scf.for %within = %first_tile to %count step %tile_step {
      %left = arith.subi %count, %within : index
      %rows = arith.minsi %left, %c16 : index
      %row = arith.addi %start, %within : index

      %x_at = arith.muli %row, %k : index
      %x_gm = memref.reinterpret_cast %x to offset: [%x_at], sizes: [%rows, 64], strides: [64, 1] : memref<?xi8> to !x_rows
      %x_local = memref.alloc() : memref<16x64xi8>
      %x_part = memref.subview %x_local[0, 0] [%rows, 64] [1, 1] : memref<16x64xi8> to !x_part
      hivm.hir.load ins(%x_gm : !x_rows) outs(%x_part : !x_part)
      %a = bufferization.to_tensor %x_local restrict writable : memref<16x64xi8>

      %no_sums = tensor.empty() : !sums
      %biases = hivm.hir.vbrc ins(%bias_row : tensor<1x32xi32>) outs(%no_sums : !sums) broadcast_dims = [0] -> !sums
      %sums = hivm.hir.mmadL1 ins(%a, %b, %false, %c0, %c0, %c0 : tensor<16x64xi8>, tensor<64x32xi8>, i1, index, index, index) outs(%biases : !sums) -> !sums

      %token_gm = memref.reinterpret_cast %pertoken_scale to offset: [%row], sizes: [%rows, 1], strides: [1, 1] : memref<?xf32> to !token_rows
      %token_local = memref.alloc() : memref<16x1xf32>
      %token_part = memref.subview %token_local[0, 0] [%rows, 1] [1, 1] : memref<16x1xf32> to !token_part
      hivm.hir.load ins(%token_gm : !token_rows) outs(%token_part : !token_part)
      %token_column = bufferization.to_tensor %token_local restrict writable : memref<16x1xf32>
      %tokens = hivm.hir.vbrc ins(%token_column : tensor<16x1xf32>) outs(%fresh : !tile) broadcast_dims = [1] -> !tile

      %wide = hivm.hir.vcast ins(%sums : !sums) outs(%fresh : !tile) -> !tile
      %scaled = hivm.hir.vmul ins(%wide, %scales : !tile, !tile) outs(%fresh : !tile) -> !tile
      %z = hivm.hir.vmul ins(%scaled, %tokens : !tile, !tile) outs(%fresh : !tile) -> !tile
      %exponent = hivm.hir.vmul ins(%z, %slope : !tile, f32) outs(%fresh : !tile) -> !tile
      %power = hivm.hir.vexp ins(%exponent : !tile) outs(%fresh : !tile) -> !tile
      %divisor = hivm.hir.vadd ins(%power, %one : !tile, f32) outs(%fresh : !tile) -> !tile
      %gelu = hivm.hir.vdiv ins(%z, %divisor : !tile, !tile) outs(%fresh : !tile) -> !tile
      %no_halves = tensor.empty() : tensor<16x32xf16>
      %halves = hivm.hir.vcast ins(%gelu : !tile) outs(%no_halves : tensor<16x32xf16>) -> tensor<16x32xf16>

      %y_at = arith.muli %row, %n : index
      %y_gm = memref.reinterpret_cast %y to offset: [%y_at], sizes: [%rows, 32], strides: [32, 1] : memref<?xf16> to !y_rows
      %y_part = tensor.extract_slice %halves[0, 0] [%rows, 32] [1, 1] : tensor<16x32xf16> to tensor<?x32xf16>
      hivm.hir.store ins(%y_part : tensor<?x32xf16>) outs(%y_gm : !y_rows)
    }
    %next = arith.addi %start, %count : index
    scf.yield %next : index
  }
  return
}
