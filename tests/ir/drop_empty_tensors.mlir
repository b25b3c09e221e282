// RUN: braze-opt %s --split-input-file --braze-drop-empty-tensors | FileCheck %s

// CHECK-LABEL: braze.input "reductions_give_their_identity"
// CHECK-NEXT: braze.constant dense<1.000000e+00> : tensor<3xf32>
// CHECK-NEXT: braze.constant dense<0xFF800000> : tensor<3xf32>
// CHECK-NEXT: braze.output
braze.graph version 1 {
  %x = braze.input "reductions_give_their_identity" : tensor<3x0xf32>
  %e = braze.exp %x : (tensor<3x0xf32>) -> tensor<3x0xf32>
  %p = braze.reduce product %e over [1] : tensor<3x0xf32> -> tensor<3xf32>
  %m = braze.reduce max %e over [1] : tensor<3x0xf32> -> tensor<3xf32>
  braze.output "p" %p : tensor<3xf32>
  braze.output "m" %m : tensor<3xf32>
}

// -----

// CHECK-LABEL: braze.input "pad_gives_its_fill"
// CHECK-NEXT: %[[FILL:.*]] = braze.input "fill"
// CHECK-NEXT: %[[PADDED:.*]] = braze.reindex %[[FILL]] [] : tensor<f32> -> tensor<2xf32>
// CHECK-NEXT: braze.concat %[[PADDED]], %[[PADDED]] along 0
// CHECK-NEXT: braze.output "y"
// CHECK-NEXT: braze.output "z" %[[PADDED]]
braze.graph version 1 {
  %x = braze.input "pad_gives_its_fill" : tensor<0xf32>
  %fill = braze.input "fill" : tensor<f32>
  %p = braze.reindex %x [d0 - 1] else %fill : tensor<f32> : tensor<0xf32> -> tensor<2xf32>
  %y = braze.concat %p, %x, %p along 0 : (tensor<2xf32>, tensor<0xf32>, tensor<2xf32>) -> tensor<4xf32>
  %z = braze.concat %x, %p along 0 : (tensor<0xf32>, tensor<2xf32>) -> tensor<2xf32>
  braze.output "y" %y : tensor<4xf32>
  braze.output "z" %z : tensor<2xf32>
}

// -----

// CHECK-LABEL: braze.input "empty_output_needs_no_work"
// CHECK-NEXT: %[[Y:.*]] = braze.constant {{.*}} : tensor<0xf32>
// CHECK-NEXT: braze.output "y" %[[Y]]
braze.graph version 1 {
  %x = braze.input "empty_output_needs_no_work" : tensor<4xf32>
  %e = braze.exp %x : (tensor<4xf32>) -> tensor<4xf32>
  %y = braze.reindex %e [d0] : tensor<4xf32> -> tensor<0xf32>
  braze.output "y" %y : tensor<0xf32>
}
