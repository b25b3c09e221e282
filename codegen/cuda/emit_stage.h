#pragma once

#include "codegen/body_emitter.h"
#include "codegen/cuda/schedule.h"

namespace braze::codegen::cuda {

/// Emits one thread's share of one tile of `stage`, which covers `runs`.
void emit_stage(LaneBuilder& builder, const Arithmetic& arithmetic, Block& block,
                const StageContext& context, ir::StageOp stage, const StageIndices& indices,
                const Schedule& schedule, const Iteration& iteration, const Runs& runs);

}  // namespace braze::codegen::cuda
