// The first half of the cost model: whether a tensor's users should recompute it.
#pragma once

#include <string>

#include "passes/fuse/elements.h"

namespace braze::passes {

/// A stage takes no further operations once it has this many instructions, because LLVM's time
/// grows faster than linearly with the size of a loop.
inline constexpr double max_stage_size = 1200;
/// The same limit for all the stages of a kernel together.
inline constexpr double max_kernel_size = 2 * max_stage_size;

/// What forming stages needs to know of a target. Costs are counted in instructions.
struct StagingPolicy {
  /// A reduction of more terms is never put inside a fold or a switch.
  std::int64_t longest_nested_fold;
  /// What storing a tensor costs: once, for each of its elements, and for each read of one.
  double stage_cost;
  double store_cost;
  double reload_cost;
  /// Takes the place of `store_cost` for a tensor that cannot be in scratch.
  double buffer_cost;
  /// Of a load whose lanes are all far apart.
  double gather_cost;
  /// What a small stride adds to a load.
  double shuffle_cost = 0;
  /// Recomputation that adds no more than this to each of the user's elements is not worth a stage.
  double negligible_cost;
  /// A stage with fewer positions cannot keep the target's threads busy.
  double least_parallel_positions;
  /// Less work than this is not worth sharing among threads.
  double work_worth_threads;
  /// Whether a scan may run in the memory of an output, and not only in scratch.
  bool scans_in_outputs = true;
  /// The size of a CPU's vector registers, or 0.
  std::int64_t register_bytes = 0;
};

class RecomputationModel {
 public:
  RecomputationModel(ir::GraphOp graph, const StagingPolicy& policy);

  /// Why the result of `op` should be stored, given all that its users demand of it. Empty if they
  /// should recompute it.
  std::string reason_to_store(mlir::Operation* op, llvm::ArrayRef<Element*> demands) const;

  /// Whether `tensor` takes any arithmetic, and so is more than a view of inputs and constants.
  bool computes(mlir::Value tensor) const { return work_.lookup(tensor).computes; }
  /// The instructions that one element of `tensor` would take if nothing were stored.
  double instructions(mlir::Value tensor) const { return work_.lookup(tensor).instructions; }
  /// The most reductions on any path from an input to `tensor`.
  int depth(mlir::Value tensor) const { return work_.lookup(tensor).depth; }

 private:
  struct Work {
    double instructions = 0;
    /// Those of the instructions that load from a place which moves along a row.
    double loads = 0;
    bool computes = false;
    bool reads_memory = false;
    /// Whether it rounds a quotient, which no split of a loop makes constant.
    bool rounds = false;
    /// Whether its rows are not those of the memory that it reads.
    bool is_permuted = false;
    /// Whether it skips elements along those rows, as a strided window does.
    bool skips = false;
    /// Whether it comes from a contraction, and so lies in panels that fill whole registers.
    bool is_in_panels = false;
    int depth = 0;
    /// The most instructions that lead only to it, each waiting for the one before.
    double chain = 0;
  };

  Work work_of(mlir::Operation* op) const;
  /// Whether `op` ends one long chain of arithmetic, and starts another in the scope of `element`.
  bool should_cut_a_chain(mlir::Operation* op, const Element* element) const;
  /// Why `op` must not be expanded at `element`, whatever storing it would cost. Empty if it may.
  llvm::StringRef obstacle(mlir::Operation* op, const Element* element) const;

  StagingPolicy policy_;
  llvm::DenseMap<mlir::Value, Work> work_;
};

}  // namespace braze::passes
