// RUN: braze-opt %s --split-input-file --braze-form-stages --braze-choose-layouts | FileCheck %s

// A temporary takes the layout of what it is computed from, and an output keeps its own.
// CHECK-LABEL: braze.input "columns"
// CHECK:       braze.stage over [64, 32] order [1, 0]
// CHECK:       braze.stage over [4, 64, 32] order [0, 1, 2]
braze.graph version 1 {
  %x = braze.input "columns" layout [d0 + d1 * 64] : tensor<64x32xf32>
  %e = braze.exp %x : (tensor<64x32xf32>) -> tensor<64x32xf32>
  %y = braze.reindex %e [d1, d2] : tensor<64x32xf32> -> tensor<4x64x32xf32>
  braze.output "y" %y : tensor<4x64x32xf32>
}
