// RUN: braze-opt %s --split-input-file --braze-widen-half-floats | FileCheck %s

// CHECK-LABEL: braze.input "chain"
// CHECK-NEXT: %[[X:.*]] = braze.cast %{{.*}} : (tensor<4xf16>) -> tensor<4xf32>
// CHECK-NEXT: %[[A:.*]] = braze.mul %[[X]], %[[X]] {{.*}} -> tensor<4xf32>
// CHECK-NEXT: %[[B:.*]] = braze.activation "relu" %[[A]] : tensor<4xf32>
// CHECK-NEXT: %[[Y:.*]] = braze.cast %[[B]] : (tensor<4xf32>) -> tensor<4xf16>
// CHECK-NEXT: braze.output "y" %[[Y]]
braze.graph version 1 {
  %x = braze.input "chain" : tensor<4xf16>
  %a = braze.mul %x, %x : (tensor<4xf16>, tensor<4xf16>) -> tensor<4xf16>
  %b = braze.activation "relu" %a : tensor<4xf16>
  braze.output "y" %b : tensor<4xf16>
}

// -----

// CHECK-LABEL: braze.input "output_is_rounded_for_earlier_users"
// CHECK: %[[A:.*]] = braze.exp
// CHECK-NEXT: %[[ROUNDED:.*]] = braze.cast %[[A]] : (tensor<4xf32>) -> tensor<4xbf16>
// CHECK-NEXT: %[[WIDE:.*]] = braze.cast %[[ROUNDED]] : (tensor<4xbf16>) -> tensor<4xf32>
// CHECK-NEXT: braze.less %[[WIDE]],
// CHECK-NEXT: braze.output "a" %[[ROUNDED]]
braze.graph version 1 {
  %x = braze.input "output_is_rounded_for_earlier_users" : tensor<4xbf16>
  %a = braze.exp %x : (tensor<4xbf16>) -> tensor<4xbf16>
  %b = braze.less %a, %x : (tensor<4xbf16>, tensor<4xbf16>) -> tensor<4xi1>
  braze.output "a" %a : tensor<4xbf16>
  braze.output "b" %b : tensor<4xi1>
}

// -----

// CHECK-LABEL: braze.input "casts_round_once"
// CHECK-NEXT: %[[HALF:.*]] = braze.cast %{{.*}} : (tensor<4xf64>) -> tensor<4xf16>
// CHECK-NEXT: %[[WIDE:.*]] = braze.cast %[[HALF]] : (tensor<4xf16>) -> tensor<4xf32>
// CHECK-NEXT: %[[A:.*]] = braze.exp %[[WIDE]]
// CHECK-NEXT: braze.cast %[[A]] : (tensor<4xf32>) -> tensor<4xbf16>
// CHECK-NEXT: braze.output "b"
// CHECK-NEXT: braze.output "c" %[[A]]
braze.graph version 1 {
  %x = braze.input "casts_round_once" : tensor<4xf64>
  %h = braze.cast %x : (tensor<4xf64>) -> tensor<4xf16>
  %a = braze.exp %h : (tensor<4xf16>) -> tensor<4xf16>
  %b = braze.cast %a : (tensor<4xf16>) -> tensor<4xbf16>
  %c = braze.cast %a : (tensor<4xf16>) -> tensor<4xf32>
  braze.output "b" %b : tensor<4xbf16>
  braze.output "c" %c : tensor<4xf32>
}

// -----

// CHECK-LABEL: braze.input "movement_stays_narrow"
// CHECK-NOT: braze.cast
// CHECK: %[[Y:.*]] = braze.pad {{.*}} : tensor<4xf16> -> tensor<6xf16>
// CHECK-NEXT: braze.output "y" %[[Y]]
braze.graph version 1 {
  %x = braze.input "movement_stays_narrow" : tensor<4xf16>
  %number = braze.constant dense<0.5> : tensor<f32>
  %fill = braze.carry %number : tensor<f32> -> tensor<f16>
  %y = braze.pad constant %x begin [1] end [1] with %fill : tensor<f16> : tensor<4xf16> -> tensor<6xf16>
  braze.output "y" %y : tensor<6xf16>
}

// -----

// CHECK-LABEL: braze.input "numbers_keep_their_precision"
// CHECK-NEXT: %[[NUMBER:.*]] = braze.constant dense<1.000000e-01> : tensor<f32>
// CHECK-NOT: braze.carry
// CHECK: %[[A:.*]] = braze.mul %{{.*}}, %[[NUMBER]]
// CHECK-NEXT: %[[ROUNDED:.*]] = braze.cast %[[A]] : (tensor<4xf32>) -> tensor<4xf16>
// CHECK-NEXT: %[[Y:.*]] = braze.scatter %[[ROUNDED]]
// CHECK-NEXT: braze.output "y" %[[Y]]
braze.graph version 1 {
  %x = braze.input "numbers_keep_their_precision" : tensor<4xf16>
  %number = braze.constant dense<0.1> : tensor<f32>
  %half = braze.carry %number : tensor<f32> -> tensor<f16>
  %a = braze.mul %x, %half : (tensor<4xf16>, tensor<f16>) -> tensor<4xf16>
  %y = braze.scatter %a to [d0 * 2] : tensor<4xf16> -> tensor<8xf16>
  braze.output "y" %y : tensor<8xf16>
}
