// RUN: braze-opt %s --split-input-file --braze-divide-by-constants | FileCheck %s

// CHECK-LABEL: braze.input "pixels"
// CHECK:       %[[X:.*]] = braze.cast
// CHECK:       %[[REST:.*]] = braze.mul %[[X]]
// CHECK:       %[[Y:.*]] = braze.fma %[[X]], %{{.*}}, %[[REST]]
// CHECK-NEXT:  braze.output "y" %[[Y]]
braze.graph version 1 {
  %bytes = braze.input "pixels" : tensor<8xui8>
  %x = braze.cast %bytes : (tensor<8xui8>) -> tensor<8xf32>
  %white = braze.constant dense<255.0> : tensor<f32>
  %y = braze.div %x, %white : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: braze.input "rounded"
// CHECK:       %[[Q:.*]] = braze.fma
// CHECK-NEXT:  braze.round %[[Q]]
braze.graph version 1 {
  %x = braze.input "rounded" : tensor<8xf32>
  %step = braze.constant dense<0.05> : tensor<f32>
  %q = braze.div %x, %step : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = braze.round %q : (tensor<8xf32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}

// -----

// A tiny quotient would show in the second output.
// CHECK-LABEL: braze.input "kept"
// CHECK:       braze.div
braze.graph version 1 {
  %x = braze.input "kept" : tensor<8xf32>
  %step = braze.constant dense<0.05> : tensor<f32>
  %q = braze.div %x, %step : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = braze.round %q : (tensor<8xf32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
  braze.output "q" %q : tensor<8xf32>
}
