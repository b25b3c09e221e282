#pragma once

#include "codegen/cuda/emit_stage.h"
#include "codegen/cuda/product_plan.h"

namespace braze::codegen::cuda {

/// Emits one thread's share of one tile of `stage`, which is a contraction. The tile starts at
/// `origin`. See product_plan.h.
void emit_product(const StageContext& context, const Chip& chip, ir::StageOp stage,
                  const ir::Accesses& accesses, const Iteration& iteration,
                  const ir::Coordinates& origin);

}  // namespace braze::codegen::cuda
