#pragma once

#include "codegen/cpu/memory_access.h"
#include "codegen/cpu/prefetch.h"
#include "codegen/stage_indices.h"

namespace braze::codegen::cpu {

/// Emits the loops of one tile of `stage`.
void emit_stage(VectorBuilder& builder, const StageContext& context, Prefetcher& prefetcher,
                ir::StageOp stage, StageIndices& indices, const Iteration& iteration,
                llvm::ArrayRef<Loop> loops);

}  // namespace braze::codegen::cpu
