// RUN: braze-opt %s --split-input-file --braze-find-contractions | FileCheck %s

// CHECK-LABEL: braze.input "rows"
// CHECK:       braze.contract %{{.*}} [d0, 0, d2], %{{.*}} [d1, d2] over [64]
// CHECK-NOT:   braze.reduce
braze.graph version 1 {
  %a = braze.input "rows" : tensor<8x1x64xf32>
  %b = braze.input "columns" : tensor<16x64xf32>
  %p = braze.mul %a, %b : (tensor<8x1x64xf32>, tensor<16x64xf32>) -> tensor<8x16x64xf32>
  %y = braze.reduce sum %p over [2] : tensor<8x16x64xf32> -> tensor<8x16xf32>
  braze.output "y" %y : tensor<8x16xf32>
}

// -----

// Each element is read once, so the sum is bound by memory.
// CHECK-LABEL: braze.input "pairs"
// CHECK-NOT:   braze.contract
// CHECK:       braze.reduce sum
braze.graph version 1 {
  %a = braze.input "pairs" : tensor<8x64xf32>
  %b = braze.input "others" : tensor<8x64xf32>
  %p = braze.mul %a, %b : (tensor<8x64xf32>, tensor<8x64xf32>) -> tensor<8x64xf32>
  %y = braze.reduce sum %p over [1] : tensor<8x64xf32> -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}
