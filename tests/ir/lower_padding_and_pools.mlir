// RUN: braze-opt %s --split-input-file --braze-lower-padding-and-pools --braze-remove-redundancy | FileCheck %s

// CHECK: %[[X:.*]] = braze.input "crop_comes_first"
// CHECK-NEXT: %[[CROP:.*]] = braze.reindex %[[X]] [d0 + 2] : tensor<5xf32> -> tensor<3xf32>
// CHECK-NEXT: braze.reindex %[[CROP]] [d0 mod 3] : tensor<3xf32> -> tensor<7xf32>
braze.graph version 1 {
  %x = braze.input "crop_comes_first" : tensor<5xf32>
  %y = braze.pad wrap %x begin [-2] end [4] : tensor<5xf32> -> tensor<7xf32>
  braze.output "y" %y : tensor<7xf32>
}

// -----

// CHECK-LABEL: braze.input "remainder_only_past_one_period"
// CHECK-NEXT: [-abs(-abs(d0 - 3) + 3) + 3]
// CHECK-NEXT: mod 6
// CHECK-NEXT: [min(max(d0 - 4, -d0 + 3), -max(d0 - 4, -d0 + 3) + 7)]
// CHECK-NEXT: [d0 - 9] : tensor<4xf32>
braze.graph version 1 {
  %x = braze.input "remainder_only_past_one_period" : tensor<4xf32>
  %a = braze.pad reflect %x begin [3] end [3] : tensor<4xf32> -> tensor<10xf32>
  %b = braze.pad reflect %x begin [4] end [0] : tensor<4xf32> -> tensor<8xf32>
  %c = braze.pad symmetric %x begin [4] end [0] : tensor<4xf32> -> tensor<8xf32>
  %d = braze.pad edge %x begin [9] end [0] : tensor<4xf32> -> tensor<13xf32>
  braze.output "a" %a : tensor<10xf32>
  braze.output "b" %b : tensor<8xf32>
  braze.output "c" %c : tensor<8xf32>
  braze.output "d" %d : tensor<13xf32>
}

// -----

// CHECK: %[[X:.*]] = braze.input "one_axis_at_a_time"
// CHECK-NEXT: %[[P0:.*]] = braze.reindex %[[X]] [d0, d1] : tensor<8x7xf32> -> tensor<9x7xf32>
// CHECK-NEXT: %[[W0:.*]] = braze.reindex %[[P0]] [d0 * 2 + d2, d1] : {{.*}} -> tensor<4x7x3xf32>
// CHECK-NEXT: %[[R0:.*]] = braze.reduce max %[[W0]] over [2]
// CHECK-NEXT: %[[P1:.*]] = braze.reindex %[[R0]] [d0, d1 - 1] : {{.*}} -> tensor<4x9xf32>
// CHECK-NEXT: %[[W1:.*]] = braze.reindex %[[P1]] [d0, d1 * 2 + d2] : {{.*}} -> tensor<4x4x3xf32>
// CHECK-NEXT: braze.reduce max %[[W1]] over [2]
braze.graph version 1 {
  %x = braze.input "one_axis_at_a_time" : tensor<8x7xf32>
  %y = braze.max_pool %x kernel [3, 3] strides [2, 2] padding SAME_UPPER : tensor<8x7xf32> -> tensor<4x4xf32>
  braze.output "y" %y : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: braze.input "dilated_max_fills"
// CHECK-NEXT: %[[LOWEST:.*]] = braze.constant dense<-128> : tensor<i8>
// CHECK-NEXT: braze.reindex %{{.*}} [d0, d1 - 1, d2] else %[[LOWEST]]
// CHECK-NEXT: braze.reindex %{{.*}} [d0, d1 + d3 * 2, d2]
// CHECK-NEXT: braze.reduce max
// CHECK-NEXT: braze.output
braze.graph version 1 {
  %x = braze.input "dilated_max_fills" : tensor<5x6x3xi8>
  %y = braze.max_pool %x kernel [1, 2] dilations [1, 2] padding NOTSET begin [0, 1] channels_last : tensor<5x6x3xi8> -> tensor<5x5x3xi8>
  braze.output "y" %y : tensor<5x5x3xi8>
}

// -----

// CHECK-LABEL: braze.input "count_is_a_constant"
// CHECK-NOT: braze.iota
// CHECK: braze.constant dense<9.000000e+00>
// CHECK-NOT: braze.iota
// CHECK-LABEL: braze.input "count_varies_along_one_axis"
// CHECK: braze.iota {{.*}} : tensor<1x8xi64>
// CHECK-NOT: braze.iota
braze.graph version 1 {
  %x = braze.input "count_is_a_constant" : tensor<8x8xf32>
  %a = braze.avg_pool %x kernel [3, 3] padding SAME_LOWER {count_include_pad} : tensor<8x8xf32> -> tensor<8x8xf32>
  %y = braze.input "count_varies_along_one_axis" : tensor<8x8xf32>
  %b = braze.avg_pool %y kernel [3, 3] padding NOTSET begin [0, 1] end [0, 1] : tensor<8x8xf32> -> tensor<6x8xf32>
  braze.output "a" %a : tensor<8x8xf32>
  braze.output "b" %b : tensor<6x8xf32>
}

// -----

// CHECK-LABEL: braze.input "bytes_are_summed_in_64_bits"
// CHECK: braze.reduce sum {{.*}} -> tensor<3xui64>
// CHECK: braze.div
// CHECK-NEXT: braze.cast {{.*}} -> tensor<3xui8>
braze.graph version 1 {
  %x = braze.input "bytes_are_summed_in_64_bits" : tensor<4xui8>
  %y = braze.avg_pool %x kernel [2] padding VALID : tensor<4xui8> -> tensor<3xui8>
  braze.output "y" %y : tensor<3xui8>
}

// -----

// CHECK-LABEL: braze.input "l2_needs_no_pow"
// CHECK-NEXT: braze.mul
// CHECK-NEXT: braze.reindex
// CHECK-NEXT: braze.reduce sum
// CHECK-NEXT: braze.sqrt
braze.graph version 1 {
  %x = braze.input "l2_needs_no_pow" : tensor<4xf32>
  %y = braze.lp_pool %x kernel [2] padding VALID {p = 2.0} : tensor<4xf32> -> tensor<3xf32>
  braze.output "y" %y : tensor<3xf32>
}

// -----

// CHECK-LABEL: braze.input "indices_share_the_maxima"
// CHECK: braze.reduce max
// CHECK-NOT: braze.reduce max
// CHECK: braze.reduce min {{.*}} -> tensor<3xi32>
braze.graph version 1 {
  %x = braze.input "indices_share_the_maxima" : tensor<4xf32>
  %y = braze.max_pool %x kernel [2] padding VALID : tensor<4xf32> -> tensor<3xf32>
  %i = braze.max_pool_indices %x kernel [2] padding VALID : tensor<4xf32> -> tensor<3xi64>
  braze.output "y" %y : tensor<3xf32>
  braze.output "i" %i : tensor<3xi64>
}
