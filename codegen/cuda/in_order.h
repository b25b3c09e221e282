// Updates, scans and sorts. A thread runs along a row of a scan, or through the positions that may
// meet in an update; passes have made those short. The threads of a block share its sorts.
#pragma once

#include "codegen/cuda/emit_stage.h"

namespace braze::codegen::cuda {

/// Emits one thread's share of a tile of `stage`, which ends in a `put`.
void emit_update(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                 const Iteration& iteration, llvm::SmallVector<Loop> loops);

/// Waits until the block has filled its tile of `stage`, and then scans or sorts the rows.
void emit_row_passes(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                     const Iteration& iteration, llvm::SmallVector<Loop> loops);

}  // namespace braze::codegen::cuda
