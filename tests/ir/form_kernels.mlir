// RUN: braze-opt %s --split-input-file --braze-fuse | FileCheck %s

// A window's producer lives in scratch of one tile and its halo.
// CHECK-LABEL: braze.input "halo"
// CHECK:       braze.kernel grid [{{[0-9]+}}]
// CHECK-NEXT:    braze.stage over [1000000] order [0] tile [[[#SIZE:]]] at [d0 * [[#STEP:]] - 1]
// CHECK:         braze.stage over [1000000] order [0] tile [[[#SIZE - 2]]] at [d0 * [[#STEP]]]
// CHECK-NOT:   braze.kernel
braze.graph version 1 {
  %x = braze.input "halo" : tensor<1000000xf32>
  %e = braze.exp %x : (tensor<1000000xf32>) -> tensor<1000000xf32>
  %w = braze.reindex %e [d0 + d1 - 1] : tensor<1000000xf32> -> tensor<1000000x3xf32>
  %y = braze.reduce max %w over [1] : tensor<1000000x3xf32> -> tensor<1000000xf32>
  braze.output "y" %y : tensor<1000000xf32>
}

// -----

// A row's statistic stays with its row, and loops follow the layout.
// CHECK-LABEL: braze.input "columns"
// CHECK:       braze.kernel
// CHECK-NEXT:    braze.stage over [4096] order [0] tile [[[#ROWS:]]]
// CHECK:         braze.stage over [512, 4096] order [1, 0] tile [512, [[#ROWS]]]
// CHECK-NOT:   braze.kernel
braze.graph version 1 {
  %x = braze.input "columns" layout [d0 + d1 * 512] : tensor<512x4096xf32>
  %m = braze.reduce max %x over [0] : tensor<512x4096xf32> -> tensor<4096xf32>
  %y = braze.sub %x, %m : (tensor<512x4096xf32>, tensor<4096xf32>) -> tensor<512x4096xf32>
  braze.output "y" %y layout [d0 + d1 * 512] : tensor<512x4096xf32>
}

// -----

// What every tile needs all of, and is too large for scratch, goes to memory.
// CHECK-LABEL: braze.input "everywhere"
// CHECK:       braze.kernel
// CHECK-NEXT:    because "recomputing would cost 8.0x; it is in memory since a tile would need too much of it"
// CHECK:       braze.kernel
braze.graph version 1 {
  %x = braze.input "everywhere" : tensor<1000000xf32>
  %ids = braze.input "ids" : tensor<8000000xi64>
  %e = braze.exp %x : (tensor<1000000xf32>) -> tensor<1000000xf32>
  %y = braze.gather %e [d1] by %ids below 1000000
      : (tensor<1000000xf32>, tensor<8000000xi64>) -> tensor<8000000xf32>
  braze.output "y" %y : tensor<8000000xf32>
}

// -----

// A value that a later kernel needs too is a second result of the first kernel that uses it.
// CHECK-LABEL: braze.input "twice"
// CHECK:       %{{.*}}:2 = braze.kernel {{.*}} -> tensor<2048xf32>, tensor<2048x2048xf32>
// CHECK:       braze.kernel
// CHECK-NOT:   braze.kernel
braze.graph version 1 {
  %x = braze.input "twice" : tensor<2048x2048xf32>
  %e = braze.exp %x : (tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  %rows = braze.reduce max %e over [1] : tensor<2048x2048xf32> -> tensor<2048xf32>
  %peak = braze.reduce max %rows over [0] : tensor<2048xf32> -> tensor<f32>
  %y = braze.sub %e, %peak : (tensor<2048x2048xf32>, tensor<f32>) -> tensor<2048x2048xf32>
  braze.output "y" %y : tensor<2048x2048xf32>
}
