// RUN: braze-opt %s --split-input-file --braze-fold-scales | FileCheck %s

// CHECK-LABEL: braze.input "folded"
// CHECK:       %[[W:.*]] = braze.mul {{.*}} -> tensor<2x2xf32>
// CHECK-NEXT:  %[[C:.*]] = braze.contract %{{.*}} [d0, d2], %[[W]] [d2, d1]
// CHECK:       %[[Y:.*]] = braze.add %[[C]]
// CHECK-NEXT:  braze.output "y" %[[Y]]
braze.graph version 1 {
  %x = braze.input "folded" : tensor<7x2xf32>
  %w = braze.constant dense<[[1.5, 2.1], [3.1, 4.1]]> : tensor<2x2xf32>
  %mean = braze.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %scale = braze.constant dense<[3.0, 5.0]> : tensor<2xf32>
  %c = braze.contract %x [d0, d2], %w [d2, d1] over [2]
      : (tensor<7x2xf32>, tensor<2x2xf32>) -> tensor<7x2xf32>
  %0 = braze.sub %c, %mean : (tensor<7x2xf32>, tensor<2xf32>) -> tensor<7x2xf32>
  %y = braze.mul %0, %scale : (tensor<7x2xf32>, tensor<2xf32>) -> tensor<7x2xf32>
  braze.output "y" %y : tensor<7x2xf32>
}

// -----

// A weight times this scale would overflow.
// CHECK-LABEL: braze.input "large"
// CHECK:       braze.contract
// CHECK-NEXT:  braze.sub
// CHECK-NEXT:  braze.mul
braze.graph version 1 {
  %x = braze.input "large" : tensor<7x2xf32>
  %w = braze.constant dense<[[1.5, 2.1], [3.1, 4.1]]> : tensor<2x2xf32>
  %mean = braze.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %scale = braze.constant dense<[3.0, 1.0e38]> : tensor<2xf32>
  %c = braze.contract %x [d0, d2], %w [d2, d1] over [2]
      : (tensor<7x2xf32>, tensor<2x2xf32>) -> tensor<7x2xf32>
  %0 = braze.sub %c, %mean : (tensor<7x2xf32>, tensor<2xf32>) -> tensor<7x2xf32>
  %y = braze.mul %0, %scale : (tensor<7x2xf32>, tensor<2xf32>) -> tensor<7x2xf32>
  braze.output "y" %y : tensor<7x2xf32>
}
