// How the terms of reductions lie in memory. It is measured by following a few positions back to
// the inputs, so the answer does not depend on how an index map happens to be written.
#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include "ir/dialect/ops.h"

namespace braze::passes {

/// What it costs to load a vector of a tensor's elements along each of its axes, in quarters of an
/// instruction.
struct LoadCosts {
  llvm::SmallVector<std::int64_t> along;
  /// The axes that memory moves along.
  llvm::SmallBitVector is_loaded;

  /// `axes` of a tensor of `shape`, with the cheapest of those that memory moves along last.
  llvm::SmallVector<std::int64_t> sorted(llvm::SmallVector<std::int64_t> axes,
                                         ir::Sizes shape) const;
};

/// Calls `visit` for each reduction that `is_wanted`, in order, with the costs of its source.
void survey_reductions(ir::GraphOp graph, llvm::function_ref<bool(ir::ReduceOp)> is_wanted,
                       llvm::function_ref<void(ir::ReduceOp, const LoadCosts&)> visit);

}  // namespace braze::passes
