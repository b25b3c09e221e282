// Permutes the reduced axes of each reduction among themselves, so that its terms come in the order
// of memory. A long reduction is then split into blocks that are runs of memory.
//
//   %t = braze.reindex %x [d1, d0]             %t = braze.reindex %x [d1, d0]
//   braze.reduce max %t over [0, 1]       =>   %u = braze.reindex %t [d1, d0]
//                                              braze.reduce max %u over [0, 1]

#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/lower/load_costs.h"
#include "passes/passes.h"
#include "passes/reductions.h"

namespace braze::passes {
namespace {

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

void order_terms(ir::GraphOp graph) {
  llvm::SmallVector<std::pair<ir::ReduceOp, ir::Axes>> changes;
  survey_reductions(graph, has_a_choice, [&](ir::ReduceOp op, const LoadCosts& costs) {
    const auto sorted = costs.sorted(llvm::to_vector(op.getAxes()), ir::shape_of(op.getSource()));
    if (sorted.back() != op.getAxes().back()) changes.emplace_back(op, sorted);
  });
  for (const auto& [op, sorted] : changes) permute(op, sorted);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_order_terms() {
  return make_graph_pass("braze-order-terms", "Reduce several axes in the order of memory",
                         order_terms);
}

}  // namespace braze::passes
