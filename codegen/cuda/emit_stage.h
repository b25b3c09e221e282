#pragma once

#include "codegen/body_emitter.h"
#include "codegen/cuda/schedule.h"

namespace braze::codegen::cuda {

/// What a stage needs of the kernel around it.
struct StageContext {
  LaneBuilder& builder;
  const Arithmetic& arithmetic;
  KernelFrame& frame;
  Block& block;
};

/// Emits one thread's share of one tile of `stage`, which covers `runs`.
void emit_stage(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                const Schedule& schedule, const Iteration& iteration, const Runs& runs);

}  // namespace braze::codegen::cuda
