#pragma once

#include "codegen/cpu/memory_access.h"
#include "codegen/cpu/prefetch.h"
#include "codegen/cpu/scratch.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen::cpu {

/// A line that is only partly streamed, as at the end of a row, costs as much as many whole ones.
/// So a shorter row than this is streamed only if it is whole lines.
inline constexpr std::int64_t least_ragged_stream_bytes = 4096;

/// What a stage needs of the kernel around it.
struct StageContext {
  VectorBuilder& builder;
  KernelFrame& frame;
  Scratch& scratch;
  Prefetcher& prefetcher;
};

/// Emits the loops of one tile of `stage`.
void emit_stage(const StageContext& context, ir::StageOp stage, ir::Accesses& accesses,
                const Iteration& iteration, llvm::ArrayRef<Loop> loops);

}  // namespace braze::codegen::cpu
