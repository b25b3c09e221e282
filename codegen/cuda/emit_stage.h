#pragma once

#include "codegen/body_emitter.h"
#include "codegen/cuda/dynamic_schedule.h"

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
/// Emits one thread's share of one tile in a dynamic kernel, where the tile covers `loops`.
void emit_dynamic_stage(const StageContext& context, ir::StageOp stage,
                        const ir::Accesses& accesses, const Schedule& schedule,
                        const Iteration& iteration, llvm::ArrayRef<Loop> loops);

}  // namespace braze::codegen::cuda
