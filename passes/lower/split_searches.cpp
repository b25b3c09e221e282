// Searches each short row in two steps: for its extreme, and then for the first place that has it.
// One step would have to join pairs of lanes for each row, which takes longer than the row does.
// Plain totals are joined for many rows at once.
//
//   %i = braze.reduce argmax %x over [1]   =>   %m = braze.reduce max %x over [1]
//                                               %p = braze.where (%x == %m), %places, %length
//                                               %i = braze.reduce min %p over [1]

#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/lower/load_costs.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

/// In rows of up to this many, each lane searches a row of its own.
constexpr std::int64_t longest_in_a_lane = 12;
/// In a row of more bytes than this, the joining takes less time than a second pass.
constexpr std::int64_t longest_row_bytes = 400;
constexpr double least_rows = 16;

bool has_short_rows(ir::ReduceOp op) {
  if (!ir::finds_position(op.getCombiner()) || op.getAxes().size() != 1) return false;
  const std::int64_t terms = reduced_extents(op).front().as_constant().value_or(0);
  return terms > longest_in_a_lane &&
         terms * ir::element_bytes(op.getSource().getType()) <= longest_row_bytes &&
         ir::element_count(op.getResult()).estimate() >= least_rows;
}

/// Whether lanes along any other axis would cost far more.
bool goes_along_rows(ir::ReduceOp op, const LoadCosts& costs) {
  const ir::Sizes shape = ir::shape_of(op.getSource());
  const std::int64_t axis = op.getAxes().front();
  return llvm::all_of(llvm::seq(std::ssize(shape)), [&](std::int64_t other) {
    return other == axis || shape[other].is(1) || costs.along[other] > 2 * costs.along[axis];
  });
}

void split(ir::ReduceOp op) {
  ir::TensorBuilder builder(op.getLoc(), op);
  const mlir::Value x = op.getSource();
  const std::int64_t axis = op.getAxes().front();
  const mlir::Value extreme = builder.reduce_in_place(
      op.getCombiner() == ir::Combiner::argmax ? ir::Combiner::max : ir::Combiner::min, x, axis);
  const mlir::Value places = builder.compact_iota(ir::shape_of(x), ir::IndexExpr::variable(axis));
  const mlir::Value found = builder.apply<ir::WhereOp>(builder.attains(x, extreme), places,
                                                       builder.identity(ir::Combiner::min, places));
  op.replaceAllUsesWith(
      builder.cast(builder.reduce(ir::Combiner::min, found, axis), ir::element_of(op)));
  op.erase();
}

void split_searches(ir::GraphOp graph) {
  llvm::SmallVector<ir::ReduceOp> along_rows;
  survey_reductions(graph, has_short_rows, [&](ir::ReduceOp op, const LoadCosts& costs) {
    if (goes_along_rows(op, costs)) along_rows.push_back(op);
  });
  llvm::for_each(along_rows, split);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_split_searches() {
  return make_graph_pass("braze-split-searches", "Find a short row's extreme, and then its place",
                         split_searches);
}

}  // namespace braze::passes
