#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/in_order.h"

namespace braze::codegen::cpu {

/// Sorts one row of `stage`. All but its last two axes are bound in `row`. No branch depends on a
/// key, so the time depends on the length alone.
void emit_merge_sort(VectorBuilder& builder, ir::StageOp stage, const Iteration& row,
                     const OwnElements& elements);

}  // namespace braze::codegen::cpu
