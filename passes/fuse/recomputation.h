// The first half of the cost model: whether a tensor's users should recompute it.
#pragma once

#include <string>

#include "passes/fuse/elements.h"

namespace braze::passes {

/// A stage is closed to further operations at this many instructions, and a kernel at twice that.
/// LLVM's time grows faster than linearly in the size of a loop.
inline constexpr double max_stage_size = 1200;

/// What forming stages needs to know of a target.
struct StagingPolicy {
  /// A reduction of more terms is never put inside a fold or a switch.
  std::int64_t longest_nested_fold;
  /// The cost of a repeated instruction, relative to the cost of storing its result.
  double recomputing_weight;
};

class RecomputationModel {
 public:
  RecomputationModel(ir::GraphOp graph, const StagingPolicy& policy);

  /// Why the result of `op` should be stored, given all that its users demand of it. Empty if they
  /// should recompute it.
  std::string reason_to_store(mlir::Operation* op, llvm::ArrayRef<Element*> demands) const;

 private:
  struct Work {
    /// For each element, from the inputs on.
    double instructions = 0;
    bool computes = false;
    bool reads_memory = false;
    bool reduces = false;
  };

  Work work_of(mlir::Operation* op) const;

  StagingPolicy policy_;
  llvm::DenseMap<mlir::Value, Work> work_;
};

}  // namespace braze::passes
