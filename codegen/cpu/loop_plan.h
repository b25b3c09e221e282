// Chooses the loops of a nest: which axes merge or split, and which fill the lanes.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/iteration.h"
#include "codegen/shape_history.h"
#include "codegen/stage_indices.h"

namespace braze::codegen::cpu {

/// A vector is `group` steps of `loop`, each with all of the short loops `inner`. So three
/// interleaved channels fill whole registers.
struct LanePlan {
  Loop loop;
  llvm::SmallVector<Loop, 2> inner;
  /// Whether each position of `inner` has registers of its own, in place of neighbouring lanes.
  bool planar = false;
  std::int64_t group = 1;
  std::int64_t register_lanes = 1;

  std::int64_t inner_lanes() const;
  /// The fewest steps that fill whole registers.
  std::int64_t steps_to_fill() const;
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

/// Whether a nest's loops fill the lanes.
enum class Vectorize : std::uint8_t { never, if_cheaper, always };

LoopPlan plan_nest(const Target& target, const StageIndices& indices, mlir::Block& body,
                   const Iteration& iteration, llvm::ArrayRef<Loop> loops, Vectorize lanes);

/// One nest, or two if some rows are left over from strips or lie on a border.
llvm::SmallVector<LoopPlan, 1> plan_stage(const Target& target, const StageIndices& indices,
                                          ir::StageOp stage, const Variation& variation,
                                          const Iteration& iteration, llvm::ArrayRef<Loop> loops);

}  // namespace braze::codegen::cpu
