// RUN: braze-opt %s --split-input-file --braze-lower-activations \
// RUN:   | FileCheck %s --check-prefixes=CHECK,STRICT
// RUN: braze-opt %s --split-input-file --braze-lower-activations-fast \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FAST

// CHECK-LABEL: braze.input "integers"
// CHECK-NEXT:  %[[ZERO:.*]] = braze.constant dense<0> : tensor<i8>
// CHECK-NEXT:  %[[Y:.*]] = braze.maximum %{{.*}}, %[[ZERO]]
// CHECK-NEXT:  braze.output "y" %[[Y]]
braze.graph version 1 {
  %x = braze.input "integers" : tensor<8xi8>
  %y = braze.activation "relu" %x : tensor<8xi8>
  braze.output "y" %y : tensor<8xi8>
}

// -----

// The slope may have the larger shape.
// CHECK-LABEL: braze.input "prelu"
// CHECK:       braze.where {{.*}} -> tensor<4x8xf32>
braze.graph version 1 {
  %x = braze.input "prelu" : tensor<8xf32>
  %slope = braze.input "slope" : tensor<4x1xf32>
  %y = braze.prelu %x, %slope : (tensor<8xf32>, tensor<4x1xf32>) -> tensor<4x8xf32>
  braze.output "y" %y : tensor<4x8xf32>
}

// -----

// A factor of 1 costs nothing.
// CHECK-LABEL: braze.input "elu"
// CHECK-NOT:   braze.mul
// CHECK:       %[[CURVE:.*]] = braze.expm1 %[[X:[^ ]*]]
// CHECK-NOT:   braze.mul
// CHECK:       braze.where %{{.*}}, %[[X]], %[[CURVE]]
braze.graph version 1 {
  %x = braze.input "elu" : tensor<8xf64>
  %y = braze.activation "elu" %x with {alpha = 1.0} : tensor<8xf64>
  braze.output "y" %y : tensor<8xf64>
}

// -----

// Only strict math follows the subnormal tail.
// CHECK-LABEL: braze.input "silu"
// FAST-NOT:    braze.where
// STRICT:      braze.where
// CHECK:       braze.logistic
// FAST-NOT:    braze.where
// STRICT:      braze.where
// CHECK:       braze.output
braze.graph version 1 {
  %x = braze.input "silu" : tensor<8xf32>
  %y = braze.activation "silu" %x : tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}

// -----

// In f32, GELU is one fraction; if fast, one polynomial.
// CHECK-LABEL: braze.input "gelu"
// CHECK-NOT:   braze.{{activation|erf|exp|logistic|div}}
// STRICT:      braze.div
// CHECK-NOT:   braze.{{activation|erf|exp|logistic|div}}
// CHECK:       braze.output
braze.graph version 1 {
  %x = braze.input "gelu" : tensor<8xf32>
  %y = braze.activation "gelu" %x : tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}

// -----

// tanh is a primitive already.
// CHECK-LABEL: braze.input "tanh"
// CHECK-NEXT:  braze.tanh
// CHECK-NEXT:  braze.output
braze.graph version 1 {
  %x = braze.input "tanh" : tensor<8xf32>
  %y = braze.tanh %x : (tensor<8xf32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}

// -----

// CHECK: %[[X:.*]] = braze.input "high_wins"
// CHECK-NEXT: %[[LOW:.*]] = braze.input "low"
// CHECK-NEXT: %[[HIGH:.*]] = braze.input "high"
// CHECK-NEXT: %[[RAISED:.*]] = braze.maximum %[[X]], %[[LOW]]
// CHECK-NEXT: braze.minimum %[[RAISED]], %[[HIGH]]
braze.graph version 1 {
  %x = braze.input "high_wins" : tensor<4xf32>
  %low = braze.input "low" : tensor<f32>
  %high = braze.input "high" : tensor<f32>
  %y = braze.clip %x, %low, %high : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  braze.output "y" %y : tensor<4xf32>
}
