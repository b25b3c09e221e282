// RUN: env BRAZE_LANES=8 braze-opt %s --split-input-file --braze-pack-contractions | FileCheck %s

// The columns are cut into panels. An argument whose single elements are loaded stays as it is.
// CHECK:      %[[X:.*]] = braze.input "x"
// CHECK:      %[[W:.*]] = braze.input "w"
// CHECK:      %[[PANELS:.*]] = braze.reindex %[[W]] [d1, d0 * 16 + d2] {{.*}} -> tensor<5x64x16xf32>
// CHECK-NEXT: %[[Y:.*]] = braze.contract %[[X]] [d0, d3], %[[PANELS]] [d1, d3, d2] over [64]
// CHECK-NEXT: braze.reindex %[[Y]] [d0, d1 floordiv 16, d1 mod 16]
braze.graph version 1 {
  %x = braze.input "x" : tensor<17x64xf32>
  %w = braze.input "w" : tensor<64x72xf32>
  %y = braze.contract %x [d0, d2], %w [d2, d1] over [64]
      : (tensor<17x64xf32>, tensor<64x72xf32>) -> tensor<17x72xf32>
  braze.output "y" %y : tensor<17x72xf32>
}

// -----

// Few rows read the panels where they lie, and so the last panel overlaps the one before.
// CHECK:      %[[X:.*]] = braze.input "few"
// CHECK-NEXT: %[[W:.*]] = braze.input "w"
// CHECK-NEXT: braze.contract %[[X]] [d0, d3], %[[W]] [d3, d2 + min(d1 * 16, 24)] over [64]
braze.graph version 1 {
  %x = braze.input "few" : tensor<7x64xf32>
  %w = braze.input "w" : tensor<64x40xf32>
  %y = braze.contract %x [d0, d2], %w [d2, d1] over [64]
      : (tensor<7x64xf32>, tensor<64x40xf32>) -> tensor<7x40xf32>
  braze.output "y" %y : tensor<7x40xf32>
}

// -----

// CHECK-LABEL: braze.input "integers"
// CHECK:       braze.mul
// CHECK-NEXT:  braze.reduce sum %{{.*}} over [1]
braze.graph version 1 {
  %x = braze.input "integers" : tensor<7x64xi32>
  %y = braze.contract %x [d0, d1], %x [0, d1] over [64]
      : (tensor<7x64xi32>, tensor<7x64xi32>) -> tensor<7xi32>
  braze.output "y" %y : tensor<7xi32>
}
