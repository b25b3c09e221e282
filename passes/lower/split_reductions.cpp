// Splits long reductions into blocks, and a reduction over the blocks. That bounds the growth of
// rounding error and gives threads something to share. The blocks follow from the shape alone, so
// the order of a sum never depends on the thread count.
//
//   reduce sum %x over [0] : 100000      %0 = reindex %x [d0 * 4096 + d1] else %zero : 25x4096
//                                   =>   %1 = reduce sum %0 over [1]
//                                        reduce sum %1 over [0]

#include "ir/dialect/tensor_builder.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using Axes = llvm::SmallVector<std::int64_t>;

class Splitter {
 public:
  Splitter(ir::ReduceOp op, SplitLimits limits)
      : builder_(op.getLoc(), op), combiner_(op.getCombiner()), limits_(limits) {}

  mlir::Value reduce(mlir::Value source, Axes axes) {
    for (;;) {
      // The innermost axes that fit in one block.
      const auto shape = ir::shape_of(source);
      std::size_t first = axes.size();
      std::int64_t length = 1;
      while (first > 0 && length * shape[axes[first - 1]] <= limits_.longest_reduction) {
        length *= shape[axes[--first]];
      }
      if (first == 0) return builder_.reduce(combiner_, source, axes);

      Axes block(axes.begin() + first, axes.end());
      axes.truncate(first);
      if (length * 4 <= limits_.block_size) {
        source = split_axis(source, axes.back(), limits_.block_size / length);
        for (std::int64_t& axis : block) ++axis;
        block.insert(block.begin(), axes.back() + 1);
      }
      source = builder_.reduce(combiner_, source, block);
    }
  }

 private:
  /// Makes `axis` two, the second of extent `block`, and fills the last block with the identity.
  mlir::Value split_axis(mlir::Value source, std::int64_t axis, std::int64_t block) {
    Axes shape(ir::shape_of(source));
    shape[axis] = llvm::divideCeilSigned(shape[axis], block);
    shape.insert(shape.begin() + axis + 1, block);
    ir::Coordinates map = ir::identity_coordinates(shape.size());
    map[axis] = map[axis] * block + map[axis + 1];
    map.erase(map.begin() + axis + 1);
    return builder_.reindex(source, shape, map, builder_.identity(combiner_, source));
  }

  ir::TensorBuilder builder_;
  ir::Combiner combiner_;
  SplitLimits limits_;
};

void split(ir::ReduceOp op, SplitLimits limits) {
  const std::int64_t results = op.getType().getNumElements();
  if (op.getSource().getType().getNumElements() <= results * limits.longest_reduction) return;
  op.replaceAllUsesWith(Splitter(op, limits).reduce(op.getSource(), Axes(op.getAxes())));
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
