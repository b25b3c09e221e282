// RUN: braze-opt %s --split-input-file --braze-split-sorts | FileCheck %s

// CHECK-LABEL:   braze.input "long"
// CHECK:         braze.sort %{{.*}} : tensor<3x2048xui64>
// CHECK-COUNT-2: "a merge searches it"
// CHECK-NOT:     "a merge searches it"
// CHECK:         braze.output
braze.graph version 1 {
  %x = braze.input "long" : tensor<5000xui64>
  %y = braze.sort %x : tensor<5000xui64>
  braze.output "y" %y : tensor<5000xui64>
}

// -----

// CHECK-LABEL: braze.input "short"
// CHECK-NEXT:  braze.sort
// CHECK-NEXT:  braze.output
braze.graph version 1 {
  %x = braze.input "short" : tensor<9x2048xui64>
  %y = braze.sort %x : tensor<9x2048xui64>
  braze.output "y" %y : tensor<9x2048xui64>
}
