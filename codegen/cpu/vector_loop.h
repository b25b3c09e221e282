// Emits the innermost loop: whole vectors through its interior, and the least code that is right
// for its borders and its tail.
#pragma once

#include "codegen/cpu/borders.h"
#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Emits one vector's worth of work, and returns the next value of what the loop carries, if any.
using LoopBody = llvm::function_ref<mlir::Value(const Iteration&, mlir::Value carried)>;

/// `sites` are those of the body. Unless `can_mask`, the body cannot have lanes switched off at run
/// time, and a tail of unknown length takes one step at a time.
mlir::Value emit_vector_loop(VectorBuilder& builder, const Iteration& iteration,
                             const LanePlan& plan, Sites sites, bool can_mask, mlir::Value carried,
                             LoopBody body);

}  // namespace braze::codegen::cpu
