// RUN: braze-opt %s --split-input-file --braze-separate-operations --braze-fuse | FileCheck %s

!v = tensor<64xf32>
!s = tensor<f32>

// The factors differ, and the addend does not.
// CHECK-LABEL: braze.kernel
// CHECK-DAG:   braze.number 1048576000
// CHECK-DAG:   braze.constant 1.0
// CHECK-LABEL: braze.kernel
// CHECK-DAG:   braze.number 1056964608
// CHECK-DAG:   braze.constant 1.0
braze.graph version 1 {
  %a = braze.input "a" : !v
  %b = braze.input "b" : !v
  %one = braze.constant dense<1.0> : !s
  %quarter = braze.constant dense<0.25> : !s
  %half = braze.constant dense<0.5> : !s
  %x = braze.fma %a, %quarter, %one : (!v, !s, !s) -> !v
  %y = braze.fma %b, %half, %one : (!v, !s, !s) -> !v
  braze.output "x" %x : !v
  braze.output "y" %y : !v
}
