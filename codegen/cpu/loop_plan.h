// Chooses the loops for a stage or a fold: which axes merge or split, and which fill the lanes.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/iteration.h"
#include "codegen/stage_indices.h"

namespace braze::codegen::cpu {

/// A vector is `group` steps of `loop`, each with all of the short loops `inner`. So three
/// interleaved channels fill whole registers.
struct LanePlan {
  Loop loop;
  llvm::SmallVector<Loop, 2> inner;
  std::int64_t group = 1;
  std::int64_t register_lanes = 1;

  std::int64_t inner_lanes() const;
};

struct LoopPlan {
  /// Has the merged and split axes in place of the originals.
  Iteration iteration;
  /// Scalar loops, outermost first.
  llvm::SmallVector<Loop, 4> outer;
  /// Absent where the lanes are taken already, or better spent on the folds in the body.
  std::optional<LanePlan> lanes;
  /// Instructions for each position.
  double cost = 0;
};

LoopPlan plan_loops(const Target& target, const StageIndices& indices, mlir::Block& body,
                    Iteration iteration, llvm::ArrayRef<Loop> loops);

llvm::SmallVector<Loop> loops_of(ir::FoldOp fold);

/// The divisors of the quotients and remainders in `e` that `variable` appears in.
llvm::SmallVector<std::int64_t> periods(const ir::IndexExpr& e, unsigned variable);

}  // namespace braze::codegen::cpu
