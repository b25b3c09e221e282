#pragma once

#include "codegen/cpu/memory_access.h"
#include "codegen/stage_indices.h"

namespace braze::codegen::cpu {

/// Emits the loops of one tile of `stage`.
void emit_stage(VectorBuilder& builder, const StageContext& context, ir::StageOp stage,
                const StageIndices& indices, const Iteration& iteration,
                llvm::ArrayRef<Loop> loops);

}  // namespace braze::codegen::cpu
