// Scans or sorts the rows of a tile. Where those of a scan lie side by side, each lane takes one.
#pragma once

#include "codegen/cpu/emit_stage.h"

namespace braze::codegen::cpu {

/// The load that is all the body of a scan, if it reads rows as they lie. Otherwise null.
ir::LoadOp terms_in_memory(ir::StageOp stage, const ir::Accesses& accesses);

/// Without `terms`, the stage has filled its rows.
void emit_row_passes(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                     const Iteration& iteration, llvm::SmallVector<Loop> loops,
                     ir::LoadOp terms = {});

}  // namespace braze::codegen::cpu
