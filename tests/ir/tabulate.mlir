// RUN: braze-opt %s --split-input-file --braze-tabulate | FileCheck %s

// A view inside the function moves the bytes instead.
// CHECK-LABEL: braze.input "costly"
// CHECK:       %[[TABLE:.*]] = braze.pow {{.*}} -> tensor<256xf32>
// CHECK:       braze.gather %[[TABLE]] [d2] by {{.*}} below 256 {{.*}} -> tensor<128x64xf32>
// CHECK-NOT:   braze.pow
braze.graph version 1 {
  %x = braze.input "costly" : tensor<64x128xi8>
  %gamma = braze.input "gamma" : tensor<f32>
  %0 = braze.cast %x : (tensor<64x128xi8>) -> tensor<64x128xf32>
  %1 = braze.reindex %0 [d1, d0] : tensor<64x128xf32> -> tensor<128x64xf32>
  %y = braze.pow %1, %gamma : (tensor<128x64xf32>, tensor<f32>) -> tensor<128x64xf32>
  braze.output "y" %y : tensor<128x64xf32>
}

// -----

// CHECK-LABEL: braze.input "few"
// CHECK-NOT:   braze.gather
braze.graph version 1 {
  %x = braze.input "few" : tensor<300xui8>
  %0 = braze.cast %x : (tensor<300xui8>) -> tensor<300xf32>
  %y = braze.pow %0, %0 : (tensor<300xf32>, tensor<300xf32>) -> tensor<300xf32>
  braze.output "y" %y : tensor<300xf32>
}

// -----

// CHECK:      %[[X:.*]] = braze.input "back"
// CHECK-NEXT: braze.output "y" %[[X]]
braze.graph version 1 {
  %x = braze.input "back" : tensor<8xi8>
  %step = braze.constant dense<0.3> : tensor<f32>
  %0 = braze.cast %x : (tensor<8xi8>) -> tensor<8xf32>
  %1 = braze.mul %0, %step : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %2 = braze.div %1, %step : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %3 = braze.round %2 : (tensor<8xf32>) -> tensor<8xf32>
  %y = braze.cast %3 : (tensor<8xf32>) -> tensor<8xi8>
  braze.output "y" %y : tensor<8xi8>
}
