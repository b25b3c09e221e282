// RUN: braze-opt %s --split-input-file --braze-hoist-weights | FileCheck %s

// CHECK:       braze.graph
// CHECK-NEXT:    braze.graph
// CHECK-NEXT:      braze.constant dense_resource<w>
// CHECK-NEXT:      braze.reindex
// CHECK-NEXT:      braze.output "[[NAME:from_[0-9a-f_]+]]"
// CHECK:         %[[T:.*]] = braze.constant dense_resource<[[NAME]]>
// CHECK:         braze.add %{{.*}}, %[[T]]
braze.graph version 1 {
  %x = braze.input "x" : tensor<8x4xf32>
  %w = braze.constant dense_resource<w> : tensor<4x8xf32>
  %t = braze.reindex %w [d1, d0] : tensor<4x8xf32> -> tensor<8x4xf32>
  %y = braze.add %x, %t : (tensor<8x4xf32>, tensor<8x4xf32>) -> tensor<8x4xf32>
  braze.output "y" %y : tensor<8x4xf32>
}

// -----

// A broadcast would grow, and a slice would differ from one signature to the next.
// CHECK:       braze.graph
// CHECK-NEXT:    braze.constant dense_resource<v>
braze.graph version 1 {
  %v = braze.constant dense_resource<v> : tensor<32xf32>
  %wide = braze.reindex %v [d1] : tensor<32xf32> -> tensor<100x32xf32>
  %part = braze.reindex %v [d0] : tensor<32xf32> -> tensor<20xf32>
  braze.output "wide" %wide : tensor<100x32xf32>
  braze.output "part" %part : tensor<20xf32>
}

// -----

// A large table is not transposed for the sake of a few rows.
// CHECK:       braze.graph
// CHECK-NEXT:    braze.input "ids"
braze.graph version 1 {
  %ids = braze.input "ids" : tensor<4x1xi64>
  %w = braze.constant dense_resource<table> : tensor<512x512xf32>
  %t = braze.reindex %w [d1, d0] : tensor<512x512xf32> -> tensor<512x512xf32>
  %y = braze.gather %t [d2, d1] by %ids below 512
      : (tensor<512x512xf32>, tensor<4x1xi64>) -> tensor<4x512xf32>
  braze.output "y" %y : tensor<4x512xf32>
}

// -----

// The divisor may differ between signatures, so the stored value stops short of it.
// CHECK:       braze.graph
// CHECK-NEXT:    braze.graph
// CHECK-NOT:       braze.div
// CHECK:           braze.output "from_
// CHECK:         braze.div
braze.graph version 1 {
  %w = braze.constant dense_resource<large> : tensor<512x512xf32>
  %n = braze.constant dense<37.0> : tensor<f32>
  %t = braze.reindex %w [d1, d0] : tensor<512x512xf32> -> tensor<512x512xf32>
  %y = braze.div %t, %n : (tensor<512x512xf32>, tensor<f32>) -> tensor<512x512xf32>
  braze.output "y" %y : tensor<512x512xf32>
}
