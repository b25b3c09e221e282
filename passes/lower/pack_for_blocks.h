// Arranges a contraction for a GPU, whose blocks of threads stage both operands in shared memory,
// 16 bytes at a time. So each operand gets its last summed axis innermost, filled up with zeros to
// whole chunks of that size. The result has its batch axes first, then its rows, then its columns.
//
//   %y = braze.contract                  %p = braze.reindex %w [d1, d0]
//       %x [d0, d2],               =>    %0 = braze.contract %x [d0, d3], %p [d1, d3] over [64]
//       %w [d2, d1] over [64]            %y = braze.reindex %0 [d0, d1, 0]
//
// A sum that is long, or has too few results to occupy the GPU, is cut into blocks. Those become a
// further batch axis, which a reduction then adds up in a fixed order.
#pragma once

#include "passes/contractions.h"
#include "passes/cost_model.h"

namespace braze::passes {

/// Returns null if the product is better off as a plain sum, as one of a single row is.
mlir::Value pack_for_blocks(ir::TensorBuilder& builder, Product product, const Constants& constants,
                            const TensorCores& cores);

}  // namespace braze::passes
