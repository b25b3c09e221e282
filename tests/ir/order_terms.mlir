// RUN: braze-opt %s --split-input-file --braze-order-terms | FileCheck %s

// CHECK-LABEL: braze.input "transposed"
// CHECK:       %[[T:.*]] = braze.reindex %{{.*}} [d1, d0] {{.*}} -> tensor<50x40xi32>
// CHECK:       %[[U:.*]] = braze.reindex %[[T]] [d1, d0] {{.*}} -> tensor<40x50xi32>
// CHECK:       braze.reduce max %[[U]] over [0, 1]
braze.graph version 1 {
  %x = braze.input "transposed" : tensor<40x50xi32>
  %t = braze.reindex %x [d1, d0] : tensor<40x50xi32> -> tensor<50x40xi32>
  %y = braze.reduce max %t over [0, 1] : tensor<50x40xi32> -> tensor<i32>
  braze.output "y" %y : tensor<i32>
}

// -----

// The first of equal terms wins, so their order stays.
// CHECK-LABEL: braze.input "position"
// CHECK-NEXT:  braze.reindex
// CHECK-NEXT:  braze.reduce argmax
braze.graph version 1 {
  %x = braze.input "position" : tensor<40x50xi32>
  %t = braze.reindex %x [d1, d0] : tensor<40x50xi32> -> tensor<50x40xi32>
  %y = braze.reduce argmax %t over [0, 1] : tensor<50x40xi32> -> tensor<i64>
  braze.output "y" %y : tensor<i64>
}
