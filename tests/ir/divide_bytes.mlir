// RUN: braze-opt %s --split-input-file --braze-divide-bytes | FileCheck %s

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

// Shorts have too many values to check.
// CHECK-LABEL: braze.input "samples"
// CHECK:       braze.div
braze.graph version 1 {
  %shorts = braze.input "samples" : tensor<8xi16>
  %x = braze.cast %shorts : (tensor<8xi16>) -> tensor<8xf32>
  %loudest = braze.constant dense<32767.0> : tensor<f32>
  %y = braze.div %x, %loudest : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}
