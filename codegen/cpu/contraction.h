// Emits a contraction in tiles of registers: a few rows, by the lanes of one panel.
#pragma once

#include "codegen/cpu/epilogue.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {

/// Where this many rows share a panel, it is widened for them once, and the next is prefetched.
inline constexpr std::int64_t many_rows = 24;
/// With many rows and more terms than this, the sums are kept in memory from block to block.
inline constexpr std::int64_t many_terms = 1024;

/// Whether the rows of `contraction` are long, and are read from far memory only once. It is then
/// left to each step to prefetch the rows of the next, where those follow its own.
bool prefetches_its_rows(ir::Contraction contraction);

/// As `emit_stage`. With an `epilogue`, the sums go to that and are not stored.
void emit_contraction(const StageContext& context, ir::StageOp stage, ir::Contraction contraction,
                      const ir::Accesses& accesses, const Iteration& iteration,
                      llvm::ArrayRef<Loop> loops, Epilogue* epilogue);

}  // namespace braze::codegen::cpu
