// RUN: braze-opt %s --split-input-file --braze-split-searches | FileCheck %s

// CHECK-LABEL: braze.input "rows"
// CHECK:       braze.reduce max
// CHECK:       %[[PLACES:.*]] = braze.where
// CHECK:       braze.reduce min %[[PLACES]] over [1]
// CHECK-NOT:   argmax
braze.graph version 1 {
  %x = braze.input "rows" : tensor<64x20xf32>
  %y = braze.reduce argmax %x over [1] : tensor<64x20xf32> -> tensor<64xi64>
  braze.output "y" %y : tensor<64xi64>
}

// -----

// Each lane searches a column of its own.
// CHECK-LABEL: braze.input "columns"
// CHECK-NEXT:  braze.reduce argmax
braze.graph version 1 {
  %x = braze.input "columns" : tensor<20x64xf32>
  %y = braze.reduce argmax %x over [0] : tensor<20x64xf32> -> tensor<64xi64>
  braze.output "y" %y : tensor<64xi64>
}
