// RUN: braze-opt %s --split-input-file --braze-separate-operations --braze-fuse | FileCheck %s

// Each of three kernels gets its own row.
// CHECK-LABEL: braze.input "rows"
// CHECK:       braze.subview %{{.*}} [d0, d1] : tensor<3x64xf32> -> tensor<1x64xf32>
// CHECK:       braze.subview %{{.*}} [d0 + 1, d1]
// CHECK:       %[[ROW:.*]] = braze.subview %{{.*}} [d0 + 2, d1]
// CHECK:       braze.load %[[ROW]] [0, d0]
braze.graph version 1 {
  %x = braze.input "rows" : tensor<3x64xf32>
  %a = braze.reindex %x [0, d0] : tensor<3x64xf32> -> tensor<64xf32>
  %b = braze.reindex %x [1, d0] : tensor<3x64xf32> -> tensor<64xf32>
  %c = braze.reindex %x [2, d0] : tensor<3x64xf32> -> tensor<64xf32>
  braze.output "a" %a : tensor<64xf32>
  braze.output "b" %b : tensor<64xf32>
  braze.output "c" %c : tensor<64xf32>
}

// -----

// One kernel has no code to share.
// CHECK-LABEL: braze.input "alone"
// CHECK-NOT:   braze.subview
braze.graph version 1 {
  %x = braze.input "alone" : tensor<3x64xf32>
  %c = braze.reindex %x [2, d0] : tensor<3x64xf32> -> tensor<64xf32>
  braze.output "c" %c : tensor<64xf32>
}
