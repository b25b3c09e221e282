// Scans or sorts the rows of a tile. Where those of a scan lie side by side, each lane takes one.
#pragma once

#include "codegen/cpu/emit_stage.h"

namespace braze::codegen::cpu {

/// If `stage` is a scan whose body only loads from contiguous memory, returns that load. The scan
/// can then read its terms in place, without filling its tile first. Otherwise null.
ir::LoadOp terms_in_memory(ir::StageOp stage, const ir::Accesses& accesses);

/// `terms` comes from `terms_in_memory`. If it is null, the stage must have filled its rows
/// already.
void emit_row_passes(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                     const Iteration& iteration, llvm::SmallVector<Loop> loops,
                     ir::LoadOp terms = {});

}  // namespace braze::codegen::cpu
