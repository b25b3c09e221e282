// The instructions that multiply short integers and add neighbouring products. LLVM does not
// reliably find them by itself.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/math/lanes.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {

/// `sum` plus the product of `a` and `b`, whose lanes hold several of the contraction's terms each.
mlir::Value add_packed_products(VectorBuilder& builder, const ir::Contraction& contraction,
                                const math::Lanes& a, const math::Lanes& b, const math::Lanes& sum);

}  // namespace braze::codegen::cpu
