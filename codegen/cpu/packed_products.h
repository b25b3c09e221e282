// The instructions that multiply short integers and add neighbouring products. LLVM does not
// reliably find them by itself.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/math/lanes.h"

namespace braze::codegen::cpu {

/// `sum` plus the `dot_pairs` or `dot_quads` of `a` and `b`, whose lanes hold `packed` terms each.
mlir::Value add_packed_products(VectorBuilder& builder, int packed, const math::Lanes& a,
                                const math::Lanes& b, const math::Lanes& sum);

}  // namespace braze::codegen::cpu
