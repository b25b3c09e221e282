// Spreads the positions of a box over threads, so that neighbours in a warp are neighbours in the
// box.
#pragma once

#include "codegen/iteration.h"
#include "ir/dialect/ops.h"

namespace braze::codegen::cuda {

/// Axes that a box covers in one piece, seen as one axis: `size` positions from `origin`, of which
/// those from 0 up to `extent` exist.
struct Run {
  /// The axes' variables, outermost first, and their extents.
  llvm::SmallVector<unsigned, 4> variables;
  ir::Extents shape;
  ir::IndexExpr origin;
  ir::Size size = 1;
  ir::Size extent = 1;
  /// `extent` as the code knows it: that size, or a variable.
  ir::IndexExpr limit = 1;
  /// Whether these are the positions after the last whole item, of which there may be fewer.
  bool is_tail = false;

  /// The code is the same for every `limit` that is a multiple of this.
  ir::Size grain() const {
    return limit.has_variables() ? ir::element_count(ir::Sizes(shape).drop_front()) : extent;
  }
};
/// A box as runs, outermost first. There is always at least one.
using Runs = llvm::SmallVector<Run, 4>;

/// The runs of the box of `stage`, in the tile whose position is `grid`.
Runs runs_of(ir::StageOp stage, llvm::ArrayRef<ir::IndexExpr> grid, const ir::Domain& domain);

/// An item is `lanes` positions side by side in the last run. A remainder is in no item.
ir::Size item_count(llvm::ArrayRef<Run> runs, std::int64_t lanes);

/// Places `iteration` at an item, given its coordinate along each run. Any values will do
/// for asking about indices without emitting any.
void enter_item(Iteration& iteration, llvm::ArrayRef<Run> runs, std::int64_t lanes,
                llvm::ArrayRef<mlir::Value> coordinates);

/// In each round, each of `workers` takes `depth` items, which are `workers` apart.
struct Sweep {
  Runs runs;
  std::int64_t lanes = 1;
  std::int64_t workers = 1;
  /// Which worker this thread belongs to.
  ir::IndexExpr worker;
  std::int64_t depth = 1;
  /// The number of items, which is at most `item_count`.
  ir::IndexExpr items;

  /// Spreads the items over the fewest rounds, and as evenly as it can if it knows their number.
  void choose_depth(std::int64_t most);
  ir::IndexExpr rounds() const { return ceil_div(items, workers * depth); }
  /// The most items that a worker takes.
  ir::Size most_steps(const Iteration& outside) const;
  mlir::Value count_rounds(LaneBuilder& builder, const Iteration& outside) const;

  /// This thread's place for the item of a round that `step` picks. An item that does not exist is
  /// replaced by one that does, and masked, so loads need no guard and no thread misses a barrier.
  Iteration enter(LaneBuilder& builder, Iteration outside, mlir::Value round,
                  std::int64_t step) const;
};

}  // namespace braze::codegen::cuda
