// RUN: braze-opt %s --split-input-file --braze-expand-powers | FileCheck %s

// The exponent is found behind a cast.
// CHECK-LABEL: braze.input "cube"
// CHECK:       %[[SQUARE:.*]] = braze.mul %[[X:.*]], %[[X]]
// CHECK-NEXT:  %[[CUBE:.*]] = braze.mul %[[SQUARE]], %[[X]]
// CHECK-NEXT:  braze.output "y" %[[CUBE]]
braze.graph version 1 {
  %x = braze.input "cube" : tensor<8xf32>
  %three = braze.constant dense<3> : tensor<i64>
  %exponent = braze.cast %three : (tensor<i64>) -> tensor<f32>
  %y = braze.pow %x, %exponent : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}

// -----

// The exponent's shape still reaches the result.
// CHECK-LABEL: braze.input "broadcast"
// CHECK:       %[[SQUARE:.*]] = braze.mul
// CHECK-NEXT:  braze.reindex %[[SQUARE]] [d1] : tensor<8xf32> -> tensor<4x8xf32>
braze.graph version 1 {
  %x = braze.input "broadcast" : tensor<8xf32>
  %two = braze.constant dense<2.0> : tensor<4x1xf32>
  %y = braze.pow %x, %two : (tensor<8xf32>, tensor<4x1xf32>) -> tensor<4x8xf32>
  braze.output "y" %y : tensor<4x8xf32>
}

// -----

// Five factors could be past the bound, and a cast through an integer changes the exponent.
// CHECK-LABEL:   braze.input "kept"
// CHECK-COUNT-2: braze.pow
braze.graph version 1 {
  %x = braze.input "kept" : tensor<8xf32>
  %five = braze.constant dense<5.0> : tensor<f32>
  %half = braze.constant dense<0.5> : tensor<f32>
  %whole = braze.cast %half : (tensor<f32>) -> tensor<i32>
  %zero = braze.cast %whole : (tensor<i32>) -> tensor<f32>
  %a = braze.pow %x, %five : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = braze.pow %a, %zero : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}
