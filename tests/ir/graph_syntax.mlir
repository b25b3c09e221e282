// Users save this text, so it must keep reading back as it is written here.
// RUN: braze-opt %s | braze-opt | FileCheck %s

// CHECK: braze.graph version 1
braze.graph version 1 {
  // CHECK-NEXT: braze.input "a \22b\22\0A" layout [d0 + d1 * 4] : tensor<4x6xf32>
  %x = braze.input "a \"b\"\n" layout [d0 + d1 * 4] : tensor<4x6xf32>
  // CHECK-NEXT: braze.constant dense<-1.000000e+00> : tensor<f32>
  %c = braze.constant dense<-1.0> : tensor<f32>
  // CHECK-NEXT: braze.activation "selu" %0 with {alpha = 1.500000e+00 : f64, gamma = 2.000000e+00 : f64} : tensor<4x6xf32>
  %a = braze.activation "selu" %x with {alpha = 1.5, gamma = 2.0} : tensor<4x6xf32>
  // CHECK-NEXT: braze.pad constant %2 begin [0, -1] end [1, 2] with %1 : tensor<f32> : tensor<4x6xf32> -> tensor<5x7xf32>
  %p = braze.pad constant %a begin [0, -1] end [1, 2] with %c : tensor<f32> : tensor<4x6xf32> -> tensor<5x7xf32>
  // CHECK-NEXT: braze.max_pool %3 kernel [2, 2] strides [2, 2] padding SAME_LOWER : tensor<5x7xf32> -> tensor<3x4xf32>
  %m = braze.max_pool %p kernel [2, 2] strides [2, 2] padding SAME_LOWER : tensor<5x7xf32> -> tensor<3x4xf32>
  // CHECK-NEXT: braze.avg_pool %3 kernel [2] strides [2] dilations [2] padding NOTSET begin [1] end [0] ceil_mode channels_last {count_include_pad} : tensor<5x7xf32> -> tensor<3x7xf32>
  %v = braze.avg_pool %p kernel [2] strides [2] dilations [2] padding NOTSET begin [1] end [0] ceil_mode channels_last {count_include_pad} : tensor<5x7xf32> -> tensor<3x7xf32>
  // CHECK-NEXT: braze.concat %4, %5 along 1
  %j = braze.concat %m, %v along 1 : (tensor<3x4xf32>, tensor<3x7xf32>) -> tensor<3x11xf32>
  // CHECK-NEXT: braze.reduce min %6 over [1] : tensor<3x11xf32> -> tensor<3xf32>
  %r = braze.reduce min %j over [1] : tensor<3x11xf32> -> tensor<3xf32>
  // CHECK-NEXT: braze.iota [-d0 + 2] : tensor<3xi64>
  %i = braze.iota [2 - d0] : tensor<3xi64>
  // CHECK-NEXT: braze.gather %7 [d1] by %8 below 3 else "out of range"
  %g = braze.gather %r [d1] by %i below 3 else "out of range" : (tensor<3xf32>, tensor<3xi64>) -> tensor<3xf32>
  // CHECK-NEXT: braze.scatter %9 to [d0 floordiv 2, d0 mod 2] : tensor<3xf32> -> tensor<2x2xf32>
  %s = braze.scatter %g to [d0 floordiv 2, d0 mod 2] : tensor<3xf32> -> tensor<2x2xf32>
  // CHECK-NEXT: braze.output "y" %10 : tensor<2x2xf32>
  braze.output "y" %s : tensor<2x2xf32>
}
