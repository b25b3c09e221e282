#pragma once

#include "codegen/in_order.h"

namespace braze::codegen::cpu {

/// Sorts one row of `stage`, in scalar code. All but its last two axes are bound in `row`. No
/// branch depends on a key, so the time depends on the length alone.
void emit_merge_sort(LaneBuilder& builder, const Arithmetic& arithmetic, ir::StageOp stage,
                     const Iteration& row, const OwnElements& elements);

}  // namespace braze::codegen::cpu
