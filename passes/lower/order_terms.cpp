// Permutes the reduced axes of each reduction among themselves, so that its terms come in the order
// of memory. A long reduction is then split into blocks that are runs of memory.
//
//   %t = braze.reindex %x [d1, d0]             %t = braze.reindex %x [d1, d0]
//   braze.reduce max %t over [0, 1]       =>   %u = braze.reindex %t [d1, d0]
//                                              braze.reduce max %u over [0, 1]
//
// Where terms lie in short runs that are far apart, the far axes are reduced first, down columns.
//
//   braze.reduce sum %x over [0, 2]       =>   %0 = braze.reduce sum %x over [0] : 32x512x9
//                                              braze.reduce sum %0 over [1]

#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/lower/load_costs.h"
#include "passes/passes.h"
#include "passes/reductions.h"

namespace braze::passes {
namespace {

/// Lanes can run along this many terms that lie side by side. Sums of 49 gained up to 1.7 times
/// from a step of their own, and those of 64 or more gained nothing.
constexpr std::int64_t long_run = 56;

bool has_a_choice(ir::ReduceOp op) {
  return op.getAxes().size() > 1 && !ir::finds_position(op.getCombiner()) && !is_unrolled(op);
}

void permute(ir::ReduceOp op, llvm::ArrayRef<std::int64_t> sorted) {
  const auto shape = ir::shape_of(op.getSource());
  ir::Extents permuted(shape);
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  for (const auto [place, axis] : llvm::zip_equal(op.getAxes(), sorted)) {
    permuted[place] = shape[axis];
    map[axis] = ir::IndexExpr::variable(place);
  }
  op.getSourceMutable().assign(
      ir::TensorBuilder(op.getLoc(), op).reindex(op.getSource(), permuted, map));
}

/// If the terms of `op` lie in short runs with kept axes between them, the number of its axes that
/// step from run to run. Otherwise 0.
std::size_t far_axes_of(ir::ReduceOp op, const LoadCosts& costs) {
  const ir::Sizes shape = ir::shape_of(op.getSource());
  const llvm::ArrayRef<std::int64_t> axes = op.getAxes();
  std::size_t far = axes.size() - 1;
  const auto kept_before = [&](std::size_t i) {
    return ir::element_count(shape.take_front(axes[i]).drop_front(axes[i - 1] + 1));
  };
  while (far > 0 && kept_before(far) == 1) --far;
  const ir::Extents extents = reduced_extents(op);
  const bool gains =
      far > 0 && columns_of(op) == 1 &&
      costs.sorted(llvm::to_vector(llvm::seq(std::ssize(shape))), shape).back() >= axes[far] &&
      ir::element_count(ir::Sizes(extents).drop_front(far)) < long_run &&
      ir::element_count(ir::Sizes(extents).take_front(far)) > 1;
  return gains ? far : 0;
}

void reduce_in_two_steps(ir::ReduceOp op, std::size_t far) {
  ir::TensorBuilder builder(op.getLoc(), op);
  const mlir::Value columns =
      builder.reduce(op.getCombiner(), op.getSource(), op.getAxes().take_front(far));
  const auto near = llvm::map_to_vector(op.getAxes().drop_front(far), [&](std::int64_t axis) {
    return axis - static_cast<std::int64_t>(far);
  });
  op.replaceAllUsesWith(builder.reduce(op.getCombiner(), columns, near));
  op.erase();
}

void order_terms(ir::GraphOp graph) {
  llvm::SmallVector<std::pair<ir::ReduceOp, ir::Axes>> changes;
  llvm::SmallVector<std::pair<ir::ReduceOp, std::size_t>> splits;
  survey_reductions(graph, has_a_choice, [&](ir::ReduceOp op, const LoadCosts& costs) {
    const auto sorted = costs.sorted(llvm::to_vector(op.getAxes()), ir::shape_of(op.getSource()));
    if (sorted.back() != op.getAxes().back()) {
      changes.emplace_back(op, sorted);
    } else if (const std::size_t far = far_axes_of(op, costs)) {
      splits.emplace_back(op, far);
    }
  });
  for (const auto& [op, sorted] : changes) permute(op, sorted);
  for (const auto& [op, far] : splits) reduce_in_two_steps(op, far);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_order_terms() {
  return make_graph_pass("braze-order-terms", "Reduce several axes in the order of memory",
                         order_terms);
}

}  // namespace braze::passes
