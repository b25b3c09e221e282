// RUN: braze-opt %s --split-input-file --braze-lower --braze-fuse \
// RUN:   --braze-emit-loops=cpu=x86-64-v3 | FileCheck %s --implicit-check-not=gather
// REQUIRES: x86

// A reflected border is one vector of shuffled dense loads, and the interior has no clamp.
// CHECK-LABEL: llvm.func
// CHECK:       vector.shuffle {{.*}} [2, 1, 0, 1, 2, 3, 4, 5]
// CHECK:       scf.for
// CHECK-NOT:     arith.maxsi
// CHECK:         llvm.load {{.*}} -> vector<16xf32>
// CHECK-NOT:     arith.maxsi
// CHECK:       braze.schedule = "interior"
braze.graph version 1 {
  %x = braze.input "x" : tensor<126xf32>
  %y = braze.reindex %x [abs(d0 - 2)] : tensor<126xf32> -> tensor<128xf32>
  braze.output "y" %y : tensor<128xf32>
}

// -----

// Three interleaved channels fill three whole registers.
// CHECK-LABEL: llvm.func
// CHECK:       arith.mulf {{.*}} : vector<24xf32>
// CHECK:       braze.schedule = "interleaved"
braze.graph version 1 {
  %x = braze.input "x" : tensor<64x3xf32>
  %scale = braze.input "scale" : tensor<3xf32>
  %y = braze.mul %x, %scale : (tensor<64x3xf32>, tensor<3xf32>) -> tensor<64x3xf32>
  braze.output "y" %y : tensor<64x3xf32>
}

// -----

// A sum of rows spreads each row over the lanes.
// CHECK-LABEL: llvm.func
// CHECK:       braze.schedule = "fold_across_lanes"
braze.graph version 1 {
  %x = braze.input "x" : tensor<64x256xf32>
  %y = braze.reduce sum %x over [1] : tensor<64x256xf32> -> tensor<64xf32>
  braze.output "y" %y : tensor<64xf32>
}

// -----

// A sum of columns gives each lane a column.
// CHECK-LABEL: llvm.func
// CHECK-NOT:   vector.extract
// CHECK:       braze.schedule = "fold_in_lanes"
braze.graph version 1 {
  %x = braze.input "x" : tensor<64x256xf32>
  %y = braze.reduce sum %x over [0] : tensor<64x256xf32> -> tensor<256xf32>
  braze.output "y" %y : tensor<256xf32>
}
