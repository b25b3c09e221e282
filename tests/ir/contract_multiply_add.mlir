// RUN: braze-opt %s --split-input-file --braze-contract-multiply-add | FileCheck %s

!v = tensor<4xf32>
!s = tensor<f32>

// CHECK: %[[A:.*]] = braze.input "a"
// CHECK-NEXT: %[[B:.*]] = braze.input "b"
// CHECK-NEXT: %[[SUM:.*]] = braze.fma %[[A]], %[[B]], %[[A]]
// CHECK-NEXT: %[[MINUS_SUM:.*]] = braze.neg %[[SUM]]
// CHECK-NEXT: %[[DIFFERENCE:.*]] = braze.fma %[[A]], %[[A]], %[[MINUS_SUM]]
// CHECK-NEXT: %[[MINUS_B:.*]] = braze.neg %[[B]]
// CHECK-NEXT: %[[Y:.*]] = braze.fma %[[SUM]], %[[MINUS_B]], %[[DIFFERENCE]]
// CHECK-NEXT: braze.output "y" %[[Y]]
braze.graph version 1 {
  %a = braze.input "a" : !v
  %b = braze.input "b" : !s
  %p = braze.mul %a, %b : (!v, !s) -> !v
  %sum = braze.add %a, %p : (!v, !v) -> !v
  %q = braze.mul %a, %a : (!v, !v) -> !v
  %difference = braze.sub %q, %sum : (!v, !v) -> !v
  %r = braze.mul %sum, %b : (!v, !s) -> !v
  %y = braze.sub %difference, %r : (!v, !v) -> !v
  braze.output "y" %y : !v
}

// -----

!v = tensor<4xf32>
!s = tensor<f32>
!i = tensor<4xi32>

// CHECK-LABEL: braze.input "shared_broadcast_and_integer_products_stay"
// CHECK-NOT: braze.fma
braze.graph version 1 {
  %a = braze.input "shared_broadcast_and_integer_products_stay" : !v
  %b = braze.input "b" : !s
  %n = braze.input "n" : !i
  %shared = braze.mul %a, %a : (!v, !v) -> !v
  %zero = braze.sub %shared, %shared : (!v, !v) -> !v
  %small = braze.mul %b, %b : (!s, !s) -> !s
  %y = braze.add %small, %zero : (!s, !v) -> !v
  %square = braze.mul %n, %n : (!i, !i) -> !i
  %z = braze.add %square, %n : (!i, !i) -> !i
  braze.output "y" %y : !v
  braze.output "z" %z : !i
}
