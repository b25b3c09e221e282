// Splits long reductions into blocks, and a reduction over the blocks. That bounds the growth of
// rounding error and gives threads something to share. The blocks follow from the shape alone, so
// the order of a sum never depends on the thread count.
//
//   reduce sum %x over [0] : 100000      %0 = reindex %x [d0 * 4096 + d1] else %zero : 25x4096
//                                   =>   %1 = reduce sum %0 over [1]
//                                        reduce sum %1 over [0]
//
// `argmax` finds the winner of each block, and then the best of those. It reads each winner a
// second time, which is cheaper than storing a second tensor.

#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::Axes;
using ir::Size;

/// Whole inner axes are a block of their own unless this many of them fit in one.
constexpr std::int64_t least_runs_in_a_block = 4;

class Splitter {
 public:
  Splitter(ir::ReduceOp op, SplitLimits limits)
      : builder_(op.getLoc(), op),
        combiner_(op.getCombiner()),
        limits_(limits),
        terms_(op.getSource()),
        axes_(op.getAxes()) {
    if (!ir::finds_position(combiner_)) return;
    const auto shape = ir::shape_of(terms_);
    ir::IndexExpr position;
    for (const std::int64_t axis : axes_)
      position = (position * shape[axis]) + ir::IndexExpr::variable(axis);
    positions_ = builder_.iota(shape, position);
  }

  mlir::Value reduce() {
    while (!axes_.empty()) reduce_block(take_block());
    return positions_ ? positions_ : terms_;
  }

 private:
  /// Takes the innermost axes that fit in one block, and splits the next if they are too short.
  Axes take_block() {
    const auto shape = ir::shape_of(terms_);
    std::size_t first = axes_.size();
    Size length = 1;
    while (first > 0 && length * shape[axes_[first - 1]] <= limits_.longest) {
      length *= shape[axes_[--first]];
    }
    Axes block(axes_.begin() + first, axes_.end());
    axes_.truncate(first);
    if (first > 0 && length * least_runs_in_a_block <= limits_.block_size) {
      split_axis(axes_.back(), floor_div(Size(limits_.block_size), length));
      for (std::int64_t& axis : block) ++axis;
      block.insert(block.begin(), axes_.back() + 1);
    }
    return block;
  }

  /// Makes `axis` two, the second of extent `block`. The last block is filled with the identity,
  /// which comes after every real term and so never wins a tie.
  void split_axis(std::int64_t axis, const Size& block) {
    const ir::Sizes whole = ir::shape_of(terms_);
    const Blocks cut(whole, axis, ceil_div(whole[axis], block), block);
    terms_ = builder_.reindex(terms_, cut.shape, cut.map, builder_.identity(combiner_, terms_));
    if (positions_) positions_ = builder_.reindex(positions_, cut.shape, cut.map);
  }

  void reduce_block(const Axes& block) {
    const mlir::Value result = builder_.reduce(combiner_, terms_, block);
    if (positions_) positions_ = take_winners(positions_, block, result);
    terms_ = positions_ ? take_winners(terms_, block, result) : result;
  }

  /// The elements of `tensor` at `winners`, which count row-major over the axes `block`.
  mlir::Value take_winners(mlir::Value tensor, const Axes& block, mlir::Value winners) {
    const auto shape = ir::shape_of(winners);
    const auto extents =
        llvm::map_to_vector(block, [&](std::int64_t axis) { return ir::shape_of(tensor)[axis]; });
    ir::Coordinates map = ir::identity_coordinates(shape.size());
    const ir::Coordinates inside = ir::delinearize(ir::IndexExpr::variable(shape.size()), extents);
    for (const auto& [axis, at] : llvm::zip_equal(block, inside))
      map.insert(map.begin() + axis, at);
    return builder_.gather(tensor, shape, map, winners, ir::element_count(extents));
  }

  ir::TensorBuilder builder_;
  ir::Combiner combiner_;
  SplitLimits limits_;
  /// What is left to reduce, and along which axes.
  mlir::Value terms_;
  Axes axes_;
  /// The original position of each term. Null unless the combiner finds positions.
  mlir::Value positions_;
};

void split(ir::ReduceOp op, SplitLimits limits) {
  if (ir::element_count(reduced_extents(op)) <= limits.longest) return;
  op.replaceAllUsesWith(Splitter(op, limits).reduce());
  op.erase();
}

void split_reductions(ir::GraphOp graph, SplitLimits limits) {
  for (auto op : llvm::make_early_inc_range(graph.getOps<ir::ReduceOp>())) split(op, limits);
}

/// Splits only the reductions that keep an axis inside those that they reduce.
void split_column_reductions(ir::GraphOp graph, SplitLimits limits) {
  for (auto op : llvm::make_early_inc_range(graph.getOps<ir::ReduceOp>())) {
    if (op.getAxes().empty()) continue;
    const auto inner = ir::shape_of(op.getSource()).drop_front(op.getAxes().back() + 1);
    if (ir::element_count(inner) > 1) split(op, limits);
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_split_reductions(const SplitLimits& limits) {
  return make_graph_pass("braze-split-reductions", "Reduce long axes in blocks",
                         [=](ir::GraphOp graph) { split_reductions(graph, limits); });
}

std::unique_ptr<mlir::Pass> create_split_column_reductions(const SplitLimits& limits) {
  return make_graph_pass("braze-split-column-reductions", "Reduce outer axes in short blocks",
                         [=](ir::GraphOp graph) { split_column_reductions(graph, limits); });
}

}  // namespace braze::passes
