// RUN: braze-opt %s --split-input-file --braze-group-updates | FileCheck %s

// The columns share one sort.
// CHECK-LABEL: braze.input "table"
// CHECK:       braze.sort %{{.*}} : tensor<1x500xui64>
// CHECK:       braze.update {{.*}} follows %{{.*}} combiner sum
braze.graph version 1 {
  %x = braze.input "table" : tensor<100x8xf32>
  %ids = braze.input "ids" : tensor<500x1xi64>
  %rows = braze.input "rows" : tensor<500x8xf32>
  %all = braze.constant dense<true> : tensor<i1>
  %y = braze.update %x [d2, d1] by %ids below 100 to %rows if %all combiner sum
      : (tensor<100x8xf32>, tensor<500x1xi64>, tensor<500x8xf32>, tensor<i1>) -> tensor<100x8xf32>
  braze.output "y" %y : tensor<100x8xf32>
}

// -----

// Windows that start at different indices may still meet.
// CHECK-LABEL: braze.input "signal"
// CHECK-NOT:   braze.sort
// CHECK:       braze.output
braze.graph version 1 {
  %x = braze.input "signal" : tensor<107xf32>
  %ids = braze.input "ids" : tensor<500x1xi64>
  %rows = braze.input "rows" : tensor<500x8xf32>
  %all = braze.constant dense<true> : tensor<i1>
  %y = braze.update %x [d2 + d1] by %ids below 100 to %rows if %all combiner sum
      : (tensor<107xf32>, tensor<500x1xi64>, tensor<500x8xf32>, tensor<i1>) -> tensor<107xf32>
  braze.output "y" %y : tensor<107xf32>
}
