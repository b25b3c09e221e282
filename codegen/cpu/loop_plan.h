// The loops that a stage or a fold runs as: those that stay scalar, and the one that is vectorised.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/iteration.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen::cpu {

/// A vector is `group` steps of `loop`, each with all of the short loops `inner`. So three
/// interleaved channels fill whole registers.
struct LanePlan {
  Loop loop;
  llvm::SmallVector<Loop, 2> inner;
  /// Each position of this many of `inner`, from the first, has registers of its own. Those of the
  /// rest are neighbouring lanes.
  std::size_t planar = 0;
  std::int64_t group = 1;
  std::int64_t register_lanes = 1;
  /// The lanes of a vector that go through the body together, before the next ones start.
  std::int64_t at_once = INT64_MAX;
  /// The instructions in the code for each register.
  double size = 0;

  std::int64_t inner_lanes() const;
  /// The positions of the planar loops.
  std::int64_t planes() const;
  std::int64_t registers() const;
  /// The fewest steps that fill whole registers.
  std::int64_t steps_to_fill() const;
};

struct LoopPlan {
  /// In this iteration, the merged and split axes stand for the original ones.
  Iteration iteration;
  /// The loops that are not vectorised, outermost first.
  llvm::SmallVector<Loop, 4> outer;
  /// The vectorised loop. There is none if an enclosing loop is vectorised, or the body's folds
  /// are.
  std::optional<LanePlan> lanes;
  /// Whether `lanes` are those of `Vectorize::after_folds`.
  bool is_after_folds = false;
  /// The variable that counts the strips of a transpose, if the nest has them.
  std::optional<unsigned> strip;
  /// A loop over those strips, or over a few rows, that runs inside each vector and so is not among
  /// `outer`.
  std::optional<Loop> rows_inside;
  /// The estimated instructions for each position.
  double cost = 0;
};

/// Whether to vectorise one of a nest's loops.
enum class Vectorize : std::uint8_t {
  never,
  if_cheaper,
  always,
  /// The long folds take the lanes, one position after another. The innermost loop is vectorised
  /// for joining those lanes, and for the rest of the body.
  after_folds,
};

LoopPlan plan_nest(const Target& target, const ir::Accesses& accesses, mlir::Block& body,
                   const Iteration& iteration, llvm::ArrayRef<Loop> loops, Vectorize lanes);

using LoopPlans = llvm::SmallVector<LoopPlan, 1>;

/// Plans a stage as one nest, or as several if some rows are left over from strips or lie on a
/// border.
LoopPlans plan_stage(const Target& target, const ir::Accesses& accesses, ir::StageOp stage,
                     const Iteration& iteration, llvm::ArrayRef<Loop> loops);

/// Whether running a position of `stage` twice does no harm.
bool is_repeatable(ir::StageOp stage);

}  // namespace braze::codegen::cpu
