// A `Sweep` for a dynamic kernel: the box and the number of workers are arguments. Its values
// are `i32`, so no extent may pass `max_narrow_extent`.
#pragma once

#include "codegen/cuda/sweep.h"

namespace braze::codegen::cuda {

/// The positions of `run` from `begin` up to `end`: at least one, and at most its size.
struct DynamicRun {
  Run run;
  mlir::Value begin;
  mlir::Value end;
};

/// Gives a run for each loop whose bounds vary, and one for all the loops inside those. There is
/// always at least one.
llvm::SmallVector<DynamicRun, 4> dynamic_runs_of(LaneBuilder& builder, ir::StageOp stage,
                                                 const Iteration& iteration,
                                                 llvm::ArrayRef<Loop> loops);

/// One of `count` threads or teams, which is a power of two.
struct Worker {
  mlir::Value number;
  std::int64_t count = 1;

  /// The place of this worker in a group of `size`, and that group's place among all of them.
  std::pair<Worker, Worker> split(LaneBuilder& builder, std::int64_t size) const;
};

class DynamicSweep {
 public:
  /// The bounds of the last run are multiples of `lanes`.
  DynamicSweep(LaneBuilder& builder, llvm::ArrayRef<DynamicRun> runs, Worker worker,
               std::int64_t lanes, std::int64_t depth);

  /// These three do what those of `Sweep` do.
  std::int64_t most_steps(const Iteration& /*outside*/) const { return steps_; }
  mlir::Value count_rounds(LaneBuilder& /*builder*/, const Iteration& /*outside*/) const {
    return rounds_;
  }
  Iteration enter(LaneBuilder& builder, Iteration outside, mlir::Value round,
                  std::int64_t step) const;

  std::int64_t lanes;
  std::int64_t depth;

 private:
  /// One run's bounds and size, counted in items.
  struct Axis {
    mlir::Value first;
    mlir::Value last;
    /// For each axis but the outermost, `n / size` is computed as `n * multiplier >> shift`.
    mlir::Value size;
    mlir::Value multiplier;
    mlir::Value shift;
  };

  Runs runs_;
  llvm::SmallVector<Axis, 4> axes_;
  mlir::Value worker_;
  mlir::Value workers_;
  std::int64_t steps_;
  mlir::Value rounds_;
};

}  // namespace braze::codegen::cuda
