// RUN: braze-opt %s --braze-separate-operations --braze-fuse \
// RUN:   | FileCheck %s

// Two operations are two kernels. The view between them is not a third.
// CHECK:      braze.kernel
// CHECK-NEXT:   because "fusion is off"
// CHECK:        braze.exp
// CHECK:      braze.kernel
// CHECK:        braze.load %{{.*}} [-d0 + 7]
// CHECK-NEXT:   braze.log
// CHECK-NOT:  braze.kernel
braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %e = braze.exp %x : (tensor<8xf32>) -> tensor<8xf32>
  %flipped = braze.reindex %e [7 - d0] : tensor<8xf32> -> tensor<8xf32>
  %y = braze.log %flipped : (tensor<8xf32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}
