// The product of the Ascend case study, 1024 x 1024 x 8192 in int8, as one instruction on tensors.
func.func @product(%x: memref<1024x1024xi8>, %weight: memref<1024x8192xi8>, %y: memref<1024x8192xi32>) attributes {hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>} {
  %true = arith.constant true
  %m = arith.constant 1024 : index
  %n = arith.constant 8192 : index
  %left = bufferization.to_tensor %x restrict : memref<1024x1024xi8>
  %right = bufferization.to_tensor %weight restrict : memref<1024x8192xi8>
  %empty = tensor.empty() : tensor<1024x8192xi32>
  %sums = hivm.hir.mmadL1 ins(%left, %right, %true, %m, %m, %n : tensor<1024x1024xi8>, tensor<1024x8192xi8>, i1, index, index, index) outs(%empty : tensor<1024x8192xi32>) -> tensor<1024x8192xi32>
  hivm.hir.store ins(%sums : tensor<1024x8192xi32>) outs(%y : memref<1024x8192xi32>)
  return
}
