// What tiling needs to know of a stage, gathered once.
#pragma once

#include "ir/analysis/accesses.h"
#include "ir/analysis/stages.h"

namespace braze::passes {

using TensorUse = ir::Accesses::TensorUse;

/// An axis of up to this many positions can run all of them together.
inline constexpr std::int64_t most_sharing_planes = 4;
/// Less work than this in common is not worth that.
inline constexpr double least_shared_work = 12;

struct StageSummary {
  /// The stage and its producers must have their loop orders.
  explicit StageSummary(ir::StageOp stage);

  ir::StageOp op;
  std::optional<ir::Contraction> contraction;
  llvm::SmallVector<std::int64_t, 2> whole_axes;
  std::optional<unsigned> run_axis;
  ir::Sizes shape;
  llvm::ArrayRef<std::int64_t> order;
  ir::Domain domain;
  llvm::SmallVector<TensorUse, 4> uses;
  /// The instructions that run for each position.
  double work = 0;
  /// The instructions in the body.
  double size = 0;
  /// A short axis, such as that of colours, whose positions have `shared_work` in common.
  std::optional<unsigned> planes;
  double shared_work = 0;
};

}  // namespace braze::passes
