// RUN: braze-opt %s --split-input-file --braze-widen-columns | FileCheck %s

// CHECK-LABEL: braze.input "pixels"
// CHECK:       %[[ROWS:.*]] = braze.reindex %{{.*}} [d0 * 16 + d1, d2] {{.*}} -> tensor<62x16x3xf32>
// CHECK:       %[[WIDE:.*]] = braze.reduce sum %[[ROWS]] over [0]
// CHECK:       %[[MOST:.*]] = braze.reduce sum %[[WIDE]] over [0]
// CHECK:       %[[LAST:.*]] = braze.reindex %{{.*}} [d0 + 992, d1] else
// CHECK:       %[[REST:.*]] = braze.reduce sum %[[LAST]] over [0]
// CHECK:       braze.add %[[MOST]], %[[REST]]
braze.graph version 1 {
  %x = braze.input "pixels" : tensor<1000x3xf32>
  %y = braze.reduce sum %x over [0] : tensor<1000x3xf32> -> tensor<3xf32>
  braze.output "y" %y : tensor<3xf32>
}

// -----

// These columns are rows in memory.
// CHECK-LABEL: braze.input "planes"
// CHECK-NEXT:  braze.reindex
// CHECK-NEXT:  braze.reduce
// CHECK-NEXT:  braze.output
braze.graph version 1 {
  %x = braze.input "planes" : tensor<3x1000xf32>
  %t = braze.reindex %x [d1, d0] : tensor<3x1000xf32> -> tensor<1000x3xf32>
  %y = braze.reduce sum %t over [0] : tensor<1000x3xf32> -> tensor<3xf32>
  braze.output "y" %y : tensor<3xf32>
}
