// Emits a contraction in tiles of registers: a few rows, by the lanes of one panel.
#pragma once

#include "codegen/cpu/emit_stage.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {

/// A tile of registers has up to this many rows. With two registers for each, that leaves four of
/// AVX2's sixteen for the operands, and each row has a general register for its address.
inline constexpr std::int64_t most_rows = 6;

/// As `emit_stage`.
void emit_contraction(const StageContext& context, ir::StageOp stage, ir::Contraction contraction,
                      const ir::Accesses& accesses, const Iteration& iteration,
                      llvm::ArrayRef<Loop> loops);

}  // namespace braze::codegen::cpu
