// RUN: braze-opt %s --split-input-file --braze-split-reductions | FileCheck %s

// CHECK-LABEL: braze.input "long"
// CHECK:       %[[LOW:.*]] = braze.constant dense<0xFF800000>
// CHECK:       %[[BLOCKS:.*]] = braze.reindex %{{.*}} [d0 * 4096 + d1] else %[[LOW]]
// CHECK:       %[[PARTS:.*]] = braze.reduce max %[[BLOCKS]] over [1] {{.*}} -> tensor<25xf32>
// CHECK:       braze.reduce max %[[PARTS]] over [0]
braze.graph version 1 {
  %x = braze.input "long" : tensor<100000xf32>
  %y = braze.reduce max %x over [0] : tensor<100000xf32> -> tensor<f32>
  braze.output "y" %y : tensor<f32>
}

// -----

// Inner axes that make a block by themselves need no reindex.
// CHECK-LABEL: braze.input "rows"
// CHECK-NEXT:  %[[PARTS:.*]] = braze.reduce sum %{{.*}} over [1]
// CHECK-NEXT:  braze.reduce sum %[[PARTS]] over [0]
braze.graph version 1 {
  %x = braze.input "rows" : tensor<100x2000xf32>
  %y = braze.reduce sum %x over [0, 1] : tensor<100x2000xf32> -> tensor<f32>
  braze.output "y" %y : tensor<f32>
}

// -----

// CHECK-LABEL: braze.input "short"
// CHECK-NEXT:  braze.reduce
// CHECK-NEXT:  braze.output
braze.graph version 1 {
  %x = braze.input "short" : tensor<100000x100xf32>
  %y = braze.reduce sum %x over [1] : tensor<100000x100xf32> -> tensor<100000xf32>
  braze.output "y" %y : tensor<100000xf32>
}

// -----

// The winner of each block is read again, and the best of those chooses among their positions.
// CHECK-LABEL: braze.input "vocabulary"
// CHECK:       %[[WINNERS:.*]] = braze.reduce argmax %[[BLOCKS:.*]] over [1] : tensor<13x4096xf32>
// CHECK:       %[[PEAKS:.*]] = braze.gather %[[BLOCKS]] [d0, {{.*}}] by %[[WINNERS]]
// CHECK:       braze.reduce argmax %[[PEAKS]] over [0]
braze.graph version 1 {
  %x = braze.input "vocabulary" : tensor<50257xf32>
  %y = braze.reduce argmax %x over [0] : tensor<50257xf32> -> tensor<i64>
  braze.output "y" %y : tensor<i64>
}
