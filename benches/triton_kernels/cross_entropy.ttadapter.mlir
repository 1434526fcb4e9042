#map = affine_map<(d0) -> (d0)>
module {
  func.func @cross_entropy(%arg0: memref<?xi8>, %arg1: memref<?xi8>, %arg2: memref<?xf32> {tt.tensor_kind = 2 : i32}, %arg3: memref<?xi32> {tt.tensor_kind = 0 : i32}, %arg4: memref<?xf32> {tt.tensor_kind = 1 : i32}, %arg5: i32, %arg6: i32, %arg7: i32, %arg8: i32, %arg9: i32, %arg10: i32, %arg11: i32) attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, global_kernel = "local", parallel_mode = "simd"} {
    %c4096 = arith.constant 4096 : index
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %c0 = arith.constant 0 : index
    %c4096_i32 = arith.constant 4096 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_1 = arith.constant 1.000000e+00 : f32
    %0 = tensor.empty() : tensor<4096xf32>
    %1 = linalg.fill ins(%cst_1 : f32) outs(%0 : tensor<4096xf32>) -> tensor<4096xf32>
    %2 = linalg.fill ins(%cst_0 : f32) outs(%0 : tensor<4096xf32>) -> tensor<4096xf32>
    %3 = arith.extsi %arg9 : i32 to i64
    %4 = arith.extsi %arg5 : i32 to i64
    %5 = arith.muli %3, %4 : i64
    %6 = arith.index_cast %5 : i64 to index
    %7 = arith.index_cast %arg9 : i32 to index
    %reinterpret_cast = memref.reinterpret_cast %arg3 to offset: [%7], sizes: [1], strides: [1] : memref<?xi32> to memref<1xi32, strided<[1], offset: ?>>
    %8 = memref.load %reinterpret_cast[%c0] : memref<1xi32, strided<[1], offset: ?>>
    %9 = tensor.empty() : tensor<4096xi32>
    %10 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%9 : tensor<4096xi32>) {
    ^bb0(%out: i32):
      %19 = linalg.index 0 : index
      %20 = arith.index_cast %19 : index to i32
      linalg.yield %20 : i32
    } -> tensor<4096xi32>
    %11 = linalg.fill ins(%8 : i32) outs(%9 : tensor<4096xi32>) -> tensor<4096xi32>
    %12:3 = scf.for %arg12 = %c0_i32 to %arg5 step %c4096_i32 iter_args(%arg13 = %cst_0, %arg14 = %cst_0, %arg15 = %cst) -> (f32, f32, f32)  : i32 {
      %19 = linalg.fill ins(%arg12 : i32) outs(%9 : tensor<4096xi32>) -> tensor<4096xi32>
      %20 = arith.addi %19, %10 : tensor<4096xi32>
      %21 = arith.index_cast %arg12 : i32 to index
      %22 = arith.addi %6, %21 : index
      %reinterpret_cast_10 = memref.reinterpret_cast %arg2 to offset: [%22], sizes: [4096], strides: [1] : memref<?xf32> to memref<4096xf32, strided<[1], offset: ?>>
      %alloc = memref.alloc() : memref<4096xf32>
      %23 = arith.addi %21, %c4096 : index
      %24 = arith.index_cast %arg5 : i32 to index
      %25 = arith.maxsi %21, %24 : index
      %26 = arith.minsi %23, %25 : index
      %27 = arith.subi %26, %21 : index
      %28 = arith.cmpi slt, %27, %c4096 : index
      scf.if %28 {
        linalg.fill ins(%cst : f32) outs(%alloc : memref<4096xf32>)
      } {hivm.unlikely_condition}
      %subview = memref.subview %reinterpret_cast_10[0] [%27] [1] : memref<4096xf32, strided<[1], offset: ?>> to memref<?xf32, strided<[1], offset: ?>>
      %subview_11 = memref.subview %alloc[0] [%27] [1] : memref<4096xf32> to memref<?xf32, strided<[1]>>
      memref.copy %subview, %subview_11 : memref<?xf32, strided<[1], offset: ?>> to memref<?xf32, strided<[1]>>
      %29 = bufferization.to_tensor %alloc restrict writable : memref<4096xf32>
      %30 = bufferization.alloc_tensor() : tensor<f32>
      %31 = linalg.fill ins(%cst : f32) outs(%30 : tensor<f32>) -> tensor<f32>
      %reduced = linalg.reduce ins(%29 : tensor<4096xf32>) outs(%31 : tensor<f32>) dimensions = [0] 
        (%in: f32, %init: f32) {
          %48 = arith.maxnumf %in, %init : f32
          linalg.yield %48 : f32
        }
      %extracted_12 = tensor.extract %reduced[] : tensor<f32>
      %32 = tensor.empty() : tensor<1xf32>
      %inserted_13 = tensor.insert %arg15 into %32[%c0] : tensor<1xf32>
      %inserted_14 = tensor.insert %extracted_12 into %32[%c0] : tensor<1xf32>
      %33 = arith.maxnumf %inserted_13, %inserted_14 : tensor<1xf32>
      %extracted_15 = tensor.extract %33[%c0] : tensor<1xf32>
      %inserted_16 = tensor.insert %extracted_15 into %32[%c0] : tensor<1xf32>
      %34 = arith.subf %inserted_13, %inserted_16 : tensor<1xf32>
      %extracted_17 = tensor.extract %34[%c0] : tensor<1xf32>
      %inserted_18 = tensor.insert %extracted_17 into %32[%c0] : tensor<1xf32>
      %35 = math.exp %inserted_18 : tensor<1xf32>
      %extracted_19 = tensor.extract %35[%c0] : tensor<1xf32>
      %inserted_20 = tensor.insert %arg13 into %32[%c0] : tensor<1xf32>
      %inserted_21 = tensor.insert %extracted_19 into %32[%c0] : tensor<1xf32>
      %36 = arith.mulf %inserted_20, %inserted_21 : tensor<1xf32>
      %extracted_22 = tensor.extract %36[%c0] : tensor<1xf32>
      %37 = linalg.fill ins(%extracted_15 : f32) outs(%0 : tensor<4096xf32>) -> tensor<4096xf32>
      %38 = arith.subf %29, %37 : tensor<4096xf32>
      %39 = math.exp %38 : tensor<4096xf32>
      %40 = bufferization.alloc_tensor() : tensor<f32>
      %41 = linalg.fill ins(%cst_0 : f32) outs(%40 : tensor<f32>) -> tensor<f32>
      %reduced_23 = linalg.reduce ins(%39 : tensor<4096xf32>) outs(%41 : tensor<f32>) dimensions = [0] 
        (%in: f32, %init: f32) {
          %48 = arith.addf %in, %init : f32
          linalg.yield %48 : f32
        }
      %extracted_24 = tensor.extract %reduced_23[] : tensor<f32>
      %inserted_25 = tensor.insert %extracted_22 into %32[%c0] : tensor<1xf32>
      %inserted_26 = tensor.insert %extracted_24 into %32[%c0] : tensor<1xf32>
      %42 = arith.addf %inserted_25, %inserted_26 : tensor<1xf32>
      %extracted_27 = tensor.extract %42[%c0] : tensor<1xf32>
      %43 = arith.cmpi eq, %20, %11 : tensor<4096xi32>
      %44 = arith.select %43, %29, %2 : tensor<4096xi1>, tensor<4096xf32>
      %45 = bufferization.alloc_tensor() : tensor<f32>
      %46 = linalg.fill ins(%cst_0 : f32) outs(%45 : tensor<f32>) -> tensor<f32>
      %reduced_28 = linalg.reduce ins(%44 : tensor<4096xf32>) outs(%46 : tensor<f32>) dimensions = [0] 
        (%in: f32, %init: f32) {
          %48 = arith.addf %in, %init : f32
          linalg.yield %48 : f32
        }
      %extracted_29 = tensor.extract %reduced_28[] : tensor<f32>
      %inserted_30 = tensor.insert %arg14 into %32[%c0] : tensor<1xf32>
      %inserted_31 = tensor.insert %extracted_29 into %32[%c0] : tensor<1xf32>
      %47 = arith.addf %inserted_30, %inserted_31 : tensor<1xf32>
      %extracted_32 = tensor.extract %47[%c0] : tensor<1xf32>
      scf.yield %extracted_27, %extracted_32, %extracted_15 : f32, f32, f32
    }
    %13 = linalg.fill ins(%12#2 : f32) outs(%0 : tensor<4096xf32>) -> tensor<4096xf32>
    %14 = linalg.fill ins(%12#0 : f32) outs(%0 : tensor<4096xf32>) -> tensor<4096xf32>
    scf.for %arg12 = %c0_i32 to %arg5 step %c4096_i32  : i32 {
      %19 = linalg.fill ins(%arg12 : i32) outs(%9 : tensor<4096xi32>) -> tensor<4096xi32>
      %20 = arith.addi %19, %10 : tensor<4096xi32>
      %21 = arith.index_cast %arg12 : i32 to index
      %22 = arith.addi %6, %21 : index
      %reinterpret_cast_10 = memref.reinterpret_cast %arg2 to offset: [%22], sizes: [4096], strides: [1] : memref<?xf32> to memref<4096xf32, strided<[1], offset: ?>>
      %alloc = memref.alloc() : memref<4096xf32>
      %23 = arith.addi %21, %c4096 : index
      %24 = arith.index_cast %arg5 : i32 to index
      %25 = arith.maxsi %21, %24 : index
      %26 = arith.minsi %23, %25 : index
      %27 = arith.subi %26, %21 : index
      %28 = arith.cmpi slt, %27, %c4096 : index
      scf.if %28 {
        linalg.fill ins(%cst : f32) outs(%alloc : memref<4096xf32>)
      } {hivm.unlikely_condition}
      %subview = memref.subview %reinterpret_cast_10[0] [%27] [1] : memref<4096xf32, strided<[1], offset: ?>> to memref<?xf32, strided<[1], offset: ?>>
      %subview_11 = memref.subview %alloc[0] [%27] [1] : memref<4096xf32> to memref<?xf32, strided<[1]>>
      memref.copy %subview, %subview_11 : memref<?xf32, strided<[1], offset: ?>> to memref<?xf32, strided<[1]>>
      %29 = bufferization.to_tensor %alloc restrict writable : memref<4096xf32>
      %30 = arith.subf %29, %13 : tensor<4096xf32>
      %31 = math.exp %30 : tensor<4096xf32>
      %32 = arith.divf %31, %14 : tensor<4096xf32>
      %33 = arith.cmpi eq, %20, %11 : tensor<4096xi32>
      %34 = arith.select %33, %1, %2 : tensor<4096xi1>, tensor<4096xf32>
      %35 = arith.subf %32, %34 : tensor<4096xf32>
      %extracted_slice = tensor.extract_slice %35[0] [%27] [1] : tensor<4096xf32> to tensor<?xf32>
      bufferization.materialize_in_destination %extracted_slice in writable %subview : (tensor<?xf32>, memref<?xf32, strided<[1], offset: ?>>) -> ()
    }
    %15 = tensor.empty() : tensor<1xf32>
    %inserted = tensor.insert %12#0 into %15[%c0] : tensor<1xf32>
    %16 = math.log %inserted : tensor<1xf32>
    %extracted = tensor.extract %16[%c0] : tensor<1xf32>
    %inserted_2 = tensor.insert %12#2 into %15[%c0] : tensor<1xf32>
    %inserted_3 = tensor.insert %extracted into %15[%c0] : tensor<1xf32>
    %17 = arith.addf %inserted_2, %inserted_3 : tensor<1xf32>
    %extracted_4 = tensor.extract %17[%c0] : tensor<1xf32>
    %inserted_5 = tensor.insert %extracted_4 into %15[%c0] : tensor<1xf32>
    %inserted_6 = tensor.insert %12#1 into %15[%c0] : tensor<1xf32>
    %18 = arith.subf %inserted_5, %inserted_6 : tensor<1xf32>
    %extracted_7 = tensor.extract %18[%c0] : tensor<1xf32>
    %inserted_8 = tensor.insert %extracted_7 into %15[%c0] : tensor<1xf32>
    %reinterpret_cast_9 = memref.reinterpret_cast %arg4 to offset: [%7], sizes: [1], strides: [1] : memref<?xf32> to memref<1xf32, strided<[1], offset: ?>>
    bufferization.materialize_in_destination %inserted_8 in writable %reinterpret_cast_9 : (tensor<1xf32>, memref<1xf32, strided<[1], offset: ?>>) -> ()
    return
  }
}
