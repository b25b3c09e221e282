// RUN: braze-opt %s --split-input-file --braze-form-stages | FileCheck %s

// Views compose into the load, and a reshape there and back leaves nothing.
// CHECK-LABEL: braze.input "views"
// CHECK:       braze.stage over [6, 4] {
// CHECK-NEXT:    %[[X:.*]] = braze.load %{{.*}} [d1, d0]
// CHECK-NEXT:    %[[E:.*]] = braze.exp %[[X]]
// CHECK-NEXT:    braze.store %[[E]], %{{.*}} [d0, d1] if []
braze.graph version 1 {
  %x = braze.input "views" : tensor<4x6xf32>
  %e = braze.exp %x : (tensor<4x6xf32>) -> tensor<4x6xf32>
  %flat = braze.reindex %e [d0 floordiv 6, d0 mod 6] : tensor<4x6xf32> -> tensor<24xf32>
  %t = braze.reindex %flat [d1 * 6 + d0] : tensor<24xf32> -> tensor<6x4xf32>
  braze.output "y" %t : tensor<6x4xf32>
}

// -----

// A pad clamps its load, and selects the fill.
// CHECK-LABEL: braze.input "pad"
// CHECK:       %[[X:.*]] = braze.load %{{.*}} [max(d0 - 2, 0)]
// CHECK:       %[[INSIDE:.*]] = braze.holds [d0 - 2]
// CHECK:       braze.where %[[INSIDE]], %[[X]]
braze.graph version 1 {
  %x = braze.input "pad" : tensor<8xf32>
  %zero = braze.constant dense<0.0> : tensor<f32>
  %p = braze.reindex %x [d0 - 2] else %zero : tensor<f32> : tensor<8xf32> -> tensor<10xf32>
  braze.output "y" %p : tensor<10xf32>
}

// -----

// Outputs of one shape share a stage, and a value that both need is computed once.
// CHECK-LABEL: braze.input "shared"
// CHECK:       braze.stage
// CHECK:       braze.exp
// CHECK-NOT:   braze.exp
// CHECK-NOT:   braze.stage
// CHECK-COUNT-2: braze.store
braze.graph version 1 {
  %x = braze.input "shared" : tensor<64xf32>
  %e = braze.exp %x : (tensor<64xf32>) -> tensor<64xf32>
  %s = braze.add %e, %e : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  braze.output "e" %e : tensor<64xf32>
  braze.output "s" %s : tensor<64xf32>
}

// -----

// An expensive producer is stored, not recomputed for each tap of a window.
// CHECK-LABEL: braze.input "expensive"
// CHECK:       %[[E:.*]] = braze.stage over [1002] because "recomputing would cost 3.0x"
// CHECK:         braze.exp
// CHECK:       braze.stage over [1000]
// CHECK:         braze.load %[[E]] [d0]
// CHECK:         braze.load %[[E]] [d0 + 1]
// CHECK:         braze.load %[[E]] [d0 + 2]
braze.graph version 1 {
  %x = braze.input "expensive" : tensor<1002xf32>
  %e = braze.exp %x : (tensor<1002xf32>) -> tensor<1002xf32>
  %w = braze.reindex %e [d0 + d1] : tensor<1002xf32> -> tensor<1000x3xf32>
  %y = braze.reduce sum %w over [1] : tensor<1000x3xf32> -> tensor<1000xf32>
  braze.output "y" %y : tensor<1000xf32>
}

// -----

// A view that is stored for its arithmetic is left to follow the layout of its source.
// CHECK-LABEL: braze.input "interleaved"
// CHECK:       braze.stage over [1002] because "recomputing would cost 3.0x"
braze.graph version 1 {
  %x = braze.input "interleaved" : tensor<2x501xf32>
  %e = braze.exp %x : (tensor<2x501xf32>) -> tensor<2x501xf32>
  %v = braze.reindex %e [d0 mod 2, d0 floordiv 2] : tensor<2x501xf32> -> tensor<1002xf32>
  %w = braze.reindex %v [d0 + d1] : tensor<1002xf32> -> tensor<1000x3xf32>
  %y = braze.reduce sum %w over [1] : tensor<1000x3xf32> -> tensor<1000xf32>
  braze.output "y" %y : tensor<1000xf32>
}

// -----

// A view that a reshape cuts across is stored in its own order.
// CHECK-LABEL: braze.input "cut"
// CHECK:       braze.stage over [23, 17] order [0, 1] because "a reshape cuts across its axes"
braze.graph version 1 {
  %x = braze.input "cut" : tensor<17x23xf32>
  %t = braze.reindex %x [d1, d0] : tensor<17x23xf32> -> tensor<23x17xf32>
  %r = braze.reindex %t [(d0 * 23 + d1) floordiv 17, (d0 * 23 + d1) mod 17]
    : tensor<23x17xf32> -> tensor<17x23xf32>
  %y = braze.reduce sum %r over [0] : tensor<17x23xf32> -> tensor<23xf32>
  braze.output "y" %y : tensor<23xf32>
}

// -----

// Cheap arithmetic is not stored where windows do not overlap.
// CHECK-LABEL: braze.input "disjoint"
// CHECK-NOT:   because
// CHECK-COUNT-2: braze.mul
braze.graph version 1 {
  %x = braze.input "disjoint" : tensor<1000xf32>
  %e = braze.mul %x, %x : (tensor<1000xf32>, tensor<1000xf32>) -> tensor<1000xf32>
  %w = braze.reindex %e [d0 * 2 + d1] : tensor<1000xf32> -> tensor<500x2xf32>
  %y = braze.reduce sum %w over [1] : tensor<500x2xf32> -> tensor<500xf32>
  braze.output "y" %y : tensor<500xf32>
}

// -----

// A costly function is, so that it runs through whole rows and not tap by tap.
// CHECK-LABEL: braze.input "costly"
// CHECK:       a costly function runs best through whole rows
// CHECK:       braze.exp
// CHECK-NOT:   braze.exp
braze.graph version 1 {
  %x = braze.input "costly" : tensor<1000xf32>
  %e = braze.exp %x : (tensor<1000xf32>) -> tensor<1000xf32>
  %w = braze.reindex %e [d0 * 2 + d1] : tensor<1000xf32> -> tensor<500x2xf32>
  %y = braze.reduce sum %w over [1] : tensor<500x2xf32> -> tensor<500xf32>
  braze.output "y" %y : tensor<500xf32>
}

// -----

// A long window is a loop, which may skip the padding.
// CHECK-LABEL: braze.input "long"
// CHECK:       braze.fold sum d 1 over [100] if [d0 * 5 + d1 - 50, -d0 * 5 - d1 + 109]
braze.graph version 1 {
  %x = braze.input "long" : tensor<60xf32>
  %zero = braze.constant dense<0.0> : tensor<f32>
  %w = braze.reindex %x [d0 * 5 + d1 - 50] else %zero : tensor<f32>
      : tensor<60xf32> -> tensor<13x100xf32>
  %y = braze.reduce sum %w over [1] : tensor<13x100xf32> -> tensor<13xf32>
  braze.output "y" %y : tensor<13xf32>
}

// -----

// A gather declares a variable, and a concat chooses an arm.
// CHECK-LABEL: braze.input "table"
// CHECK:       braze.switch [d0] from [0, 5]
// CHECK:         braze.bind d 2 = %{{.*}} below 100
// CHECK-NEXT:    braze.load %{{.*}} [d2, d1]
// CHECK:       }, {
// CHECK-NEXT:    braze.load %{{.*}} [max(d0 - 5, 0), d1]
braze.graph version 1 {
  %table = braze.input "table" : tensor<100x8xf32>
  %ids = braze.input "ids" : tensor<5x1xi64>
  %rows = braze.gather %table [d2, d1] by %ids below 100
      : (tensor<100x8xf32>, tensor<5x1xi64>) -> tensor<5x8xf32>
  %y = braze.concat %rows, %table along 0
      : (tensor<5x8xf32>, tensor<100x8xf32>) -> tensor<105x8xf32>
  braze.output "y" %y : tensor<105x8xf32>
}

// -----

// An output that is used again is written into its destination, and read from there.
// CHECK-LABEL: braze.input "again"
// CHECK:       %[[Y:.*]] = braze.destination "y"
// CHECK:       %[[E:.*]] = braze.stage over [8, 64] into %[[Y]]
// CHECK:       braze.fold max
// CHECK-NEXT:    braze.load %[[E]]
// CHECK-NOT:   braze.store %{{.*}}, %[[Y]] [
braze.graph version 1 {
  %x = braze.input "again" : tensor<8x64xf32>
  %e = braze.exp %x : (tensor<8x64xf32>) -> tensor<8x64xf32>
  %m = braze.reduce max %e over [1] : tensor<8x64xf32> -> tensor<8xf32>
  braze.output "y" %e : tensor<8x64xf32>
  braze.output "m" %m : tensor<8xf32>
}

// -----

// One fold finds a maximum and its position.
// CHECK-LABEL: braze.input "position"
// CHECK:       braze.fold argmax d 1 over [64] if [] : f32, i32
// CHECK-NOT:   braze.fold
braze.graph version 1 {
  %x = braze.input "position" : tensor<8x64xf32>
  %at = braze.reduce argmax %x over [1] : tensor<8x64xf32> -> tensor<8xi64>
  braze.output "at" %at : tensor<8xi64>
}
