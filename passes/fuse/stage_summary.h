// What tiling needs to know of a stage, gathered once.
#pragma once

#include "ir/dialect/ops.h"
#include "ir/index/domain.h"

namespace braze::passes {

struct StageSummary {
  /// A stage's reads of one tensor, or its writes to it.
  struct Access {
    mlir::Value tensor;
    /// For each axis of the tensor, the distinct coordinates used.
    llvm::SmallVector<ir::Coordinates, 6> coordinates;
    /// Of the first load or store, in elements: (stride, variable), ascending and without zeros.
    llvm::SmallVector<std::pair<double, unsigned>, 6> strides;
    /// Touched by the whole stage, each counted once.
    double bytes = 0;
  };

  /// Also chooses the stage's loop order, which follows the layout of what it writes or else of
  /// the most that it reads. So its producers must have been summarised.
  explicit StageSummary(ir::StageOp stage);

  ir::StageOp op;
  llvm::ArrayRef<std::int64_t> shape;
  llvm::ArrayRef<std::int64_t> order;
  ir::Domain domain;
  /// The stage's own tensor, if it has one, is the last.
  llvm::SmallVector<Access, 4> accesses;
  /// Of memory whose address is data. `tensor` is the element read, and there are no coordinates.
  llvm::SmallVector<Access, 0> fetches;
  /// Instructions run for each position.
  double work = 0;
  /// Instructions in the body.
  double size = 0;
};

}  // namespace braze::passes
