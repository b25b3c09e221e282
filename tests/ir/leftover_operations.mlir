// RUN: braze-opt %s --braze-form-stages --verify-diagnostics

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{should have been lowered before braze-form-stages}}
  %y = braze.activation "relu" %x : tensor<4xf32>
  braze.output "y" %y : tensor<4xf32>
}
