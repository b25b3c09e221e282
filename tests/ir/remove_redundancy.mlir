// RUN: braze-opt %s --braze-remove-redundancy | FileCheck %s

// An unused input stays, since callers still pass it.
// CHECK:       braze.input "x"
// CHECK-NEXT:  braze.input "unused"
// CHECK-NEXT:  %[[E:.*]] = braze.exp
// CHECK-NEXT:  braze.sub %[[E]], %[[E]]
// CHECK-NEXT:  braze.output
braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %unused = braze.input "unused" : tensor<8xf32>
  %a = braze.exp %x : (tensor<8xf32>) -> tensor<8xf32>
  %b = braze.exp %x : (tensor<8xf32>) -> tensor<8xf32>
  %dead = braze.log %a : (tensor<8xf32>) -> tensor<8xf32>
  %also_dead = braze.log %dead : (tensor<8xf32>) -> tensor<8xf32>
  %y = braze.sub %a, %b : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  braze.output "y" %y : tensor<8xf32>
}
