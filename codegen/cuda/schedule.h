// Chooses how a block's threads share a stage, by what a sample warp's accesses would cost.
// A formula counts as its nominal size, so that one schedule serves all its values.
#pragma once

#include <map>

#include "codegen/cuda/block.h"
#include "codegen/cuda/memory_access.h"
#include "codegen/cuda/sweep.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen::cuda {

/// The terms of a shared fold go in turn to `team.size` times its lanes partial results, which must
/// be its ways if it has any. Neighbours among those are then joined in pairs, and pairs of pairs.
struct Schedule {
  /// The threads that share a position, and split the folds at the top of its body.
  Team team;
  /// The positions side by side that a thread takes at once.
  std::int64_t lanes = 1;
  /// The terms side by side that a thread takes at once. This and `lanes` are never both over 1.
  std::int64_t fold_lanes = 1;
  /// Each fold's variables, in the order of the memory that it reads.
  std::map<mlir::Operation*, Run> fold_runs;

  std::int64_t lanes_of(ir::FoldOp fold) const {
    return lanes_in(fold_runs.at(fold).size, fold_lanes);
  }
};

/// Whether a team splits `fold`. Each thread runs the others by itself.
bool is_shared(ir::FoldOp fold);

/// The size of a block for `kernel`, whose scratch takes `shared_bytes`.
std::int64_t choose_thread_count(ir::KernelOp kernel, const ir::Size& shared_bytes);

Schedule choose_schedule(ir::StageOp stage, const ir::Accesses& accesses,
                         const Iteration& iteration, llvm::ArrayRef<Run> runs,
                         std::int64_t threads);

/// How many items of `body` a thread should have in flight.
std::int64_t max_depth(mlir::Block& body, std::int64_t lanes);

}  // namespace braze::codegen::cuda
