// RUN: env BRAZE_LANES=8 braze-opt %s --split-input-file --braze-order-sums | FileCheck %s

// Terms that are neighbours in memory go to many ways, and terms down a column to one.
// CHECK-LABEL: braze.input "dense"
// CHECK:       braze.reduce sum %{{.*}} over [1] ways 32
// CHECK:       braze.reduce sum %{{.*}} over [0] ways 1 :
braze.graph version 1 {
  %x = braze.input "dense" : tensor<200x300xf32>
  %rows = braze.reduce sum %x over [1] : tensor<200x300xf32> -> tensor<200xf32>
  %columns = braze.reduce sum %x over [0] : tensor<200x300xf32> -> tensor<300xf32>
  braze.output "rows" %rows : tensor<200xf32>
  braze.output "columns" %columns : tensor<300xf32>
}

// -----

// The memory behind a view decides, and not the axis.
// CHECK-LABEL: braze.input "transposed"
// CHECK:       braze.reduce sum %{{.*}} over [0] ways 32
braze.graph version 1 {
  %x = braze.input "transposed" : tensor<200x300xf32>
  %t = braze.reindex %x [d1, d0] : tensor<200x300xf32> -> tensor<300x200xf32>
  %y = braze.reduce sum %t over [0] : tensor<300x200xf32> -> tensor<200xf32>
  braze.output "y" %y : tensor<200xf32>
}

// -----

// Any order gives the same maximum, and the same sum of integers.
// CHECK-LABEL: braze.input "floats"
// CHECK-NOT:   ways
braze.graph version 1 {
  %x = braze.input "floats" : tensor<300xf32>
  %i = braze.input "integers" : tensor<300xi32>
  %most = braze.reduce max %x over [0] : tensor<300xf32> -> tensor<f32>
  %total = braze.reduce sum %i over [0] : tensor<300xi32> -> tensor<i32>
  braze.output "most" %most : tensor<f32>
  braze.output "total" %total : tensor<i32>
}

// -----

// Lanes along an axis that only repeats would all hold the same sum.
// CHECK-LABEL: braze.input "repeated"
// CHECK:       braze.reduce sum %{{.*}} over [1] ways 32
braze.graph version 1 {
  %x = braze.input "repeated" : tensor<300xf32>
  %rows = braze.reindex %x [d1] : tensor<300xf32> -> tensor<8x300xf32>
  %y = braze.reduce sum %rows over [1] : tensor<8x300xf32> -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}
