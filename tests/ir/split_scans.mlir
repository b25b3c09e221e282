// RUN: braze-opt %s --split-input-file --braze-split-scans | FileCheck %s

// CHECK-LABEL: braze.input "long"
// CHECK:       %[[BLOCKS:.*]] = braze.reindex %{{.*}} [d0 * 64 + d1] else {{.*}} -> tensor<16x64xf64>
// CHECK:       %[[TOTALS:.*]] = braze.reduce sum %[[BLOCKS]] over [1]
// CHECK:       braze.scan sum %[[TOTALS]]
// CHECK:       braze.scan sum %[[BLOCKS]]
// CHECK:       braze.add
// CHECK:       braze.cast
braze.graph version 1 {
  %x = braze.input "long" : tensor<1000xf32>
  %y = braze.scan sum %x : tensor<1000xf32>
  braze.output "y" %y : tensor<1000xf32>
}

// -----

// CHECK-LABEL: braze.input "factors"
// CHECK-NEXT:  braze.scan product
// CHECK-NEXT:  braze.output
braze.graph version 1 {
  %x = braze.input "factors" : tensor<1000xf32>
  %y = braze.scan product %x : tensor<1000xf32>
  braze.output "y" %y : tensor<1000xf32>
}
