// Chooses how a block's threads share a stage, by what a sample warp's accesses would cost.
#pragma once

#include <map>

#include "codegen/cuda/block.h"
#include "codegen/cuda/sweep.h"
#include "codegen/stage_indices.h"

namespace braze::codegen::cuda {

/// It never depends on addresses, since it decides the order of sums.
struct Schedule {
  /// The threads that share a position, and split the folds at the top of its body.
  Team team;
  /// The positions side by side that a thread takes at once.
  std::int64_t lanes = 1;
  /// The same for the terms of those folds. At most one of the two is over 1.
  std::int64_t fold_lanes = 1;
  /// Each fold's variables, in the order of the memory that it reads.
  std::map<mlir::Operation*, Run> fold_runs;
};

/// For the whole kernel, whose buffers take `shared_bytes`.
std::int64_t choose_thread_count(ir::KernelOp kernel, std::int64_t shared_bytes);

Schedule choose_schedule(ir::StageOp stage, const StageIndices& indices, const Iteration& iteration,
                         llvm::ArrayRef<Run> runs, std::int64_t threads);

/// How many items of `body` a thread should have in flight.
std::int64_t max_depth(mlir::Block& body, std::int64_t lanes);

/// Whether `tensor` is in shared memory, as seen from inside a kernel.
bool is_buffer(mlir::Value tensor);

}  // namespace braze::codegen::cuda
