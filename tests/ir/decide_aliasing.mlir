// RUN: braze-opt %s --split-input-file --braze-fuse | FileCheck %s

// The output may be the input that is read at its own position, but not the reversed one.
// CHECK-LABEL: braze.input "own"
// CHECK:       braze.destination "y" overwrites [0] :
// CHECK:       braze.stage {{.*}} in_place
braze.graph version 1 {
  %a = braze.input "own" : tensor<64xf32>
  %b = braze.input "reversed" : tensor<64xf32>
  %r = braze.reindex %b [63 - d0] : tensor<64xf32> -> tensor<64xf32>
  %y = braze.add %a, %r : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  braze.output "y" %y : tensor<64xf32>
}

// -----

// A later kernel still needs the input. The last output is free to overwrite what nothing reads.
// CHECK-LABEL: braze.input "later"
// CHECK:       braze.destination "y" :
// CHECK:       braze.destination "total" overwrites [1] :
// CHECK-NOT:   in_place
braze.graph version 1 {
  %x = braze.input "later" : tensor<64xf32>
  %unread = braze.input "unread" : tensor<f32>
  %y = braze.neg %x : (tensor<64xf32>) -> tensor<64xf32>
  %total = braze.reduce sum %x over [0] : tensor<64xf32> -> tensor<f32>
  braze.output "y" %y : tensor<64xf32>
  braze.output "total" %total : tensor<f32>
}
