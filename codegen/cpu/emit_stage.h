#pragma once

#include "codegen/cpu/memory_access.h"
#include "codegen/cpu/stage_indices.h"

namespace braze::codegen::cpu {

/// What a stage needs of the kernel around it.
struct StageContext {
  llvm::function_ref<Memory(mlir::Value tensor)> memory_of;
  /// Emits the code that makes the call fail with `message`.
  llvm::function_ref<void(llvm::StringRef message)> report_fault;
};

/// Emits the loops of one tile of `stage`.
void emit_stage(VectorBuilder& builder, const StageContext& context, ir::StageOp stage,
                const StageIndices& indices, const Iteration& iteration,
                llvm::ArrayRef<Loop> loops);

}  // namespace braze::codegen::cpu
