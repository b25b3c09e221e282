// Where a long reduction goes down columns that are too few to fill a vector, lays several rows
// side by side. Each of those wider columns is reduced, and then the rows that they came from.
//
//   reduce sum %x over [0] : 1000x3      %0 = reindex %x [d0 * 16 + d1, d2] : 62x16x3
//                                        %1 = reduce sum %0 over [0]
//                                   =>   %2 = reduce sum %1 over [0]
//                                        %3 = reindex %x [d0 + 992, d1] else %zero : 16x3
//                                        add %2, (reduce sum %3 over [0])

#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/lower/load_costs.h"
#include "passes/passes.h"
#include "passes/reductions.h"

namespace braze::passes {
namespace {

using ir::Size;

/// This many columns keep enough totals in flight.
constexpr std::int64_t enough_columns = 16;
/// With fewer terms, joining the rows takes as long as is saved.
constexpr std::int64_t least_terms = 36;
/// Only this many repay joining more than four rows. Two columns need no fewer, since one shuffle
/// parts them.
constexpr std::int64_t many_terms = 256;

/// How many rows to lay side by side.
std::int64_t rows_for(ir::ReduceOp op) {
  const Size columns = columns_of(op);
  if (columns >= 8 || ir::element_count(reduced_extents(op)) < many_terms) return 4;
  return columns < 4 ? 16 : 8;
}

bool is_narrow(ir::ReduceOp op) {
  return !op.getAxes().empty() && !ir::finds_position(op.getCombiner()) && columns_of(op) > 1 &&
         columns_of(op) < enough_columns &&
         ir::element_count(reduced_extents(op)) >=
             (columns_of(op) == 2 ? many_terms : least_terms) &&
         reduced_extents(op).back() >= 2 * rows_for(op);
}

void widen(ir::ReduceOp op) {
  ir::TensorBuilder builder(op.getLoc(), op);
  const mlir::Value x = op.getSource();
  const std::int64_t axis = op.getAxes().back();
  const std::int64_t rows = rows_for(op);
  const Size length = ir::shape_of(x)[axis];

  const auto [shape, map] = Blocks(ir::shape_of(x), axis, floor_div(length, rows), rows);
  const mlir::Value wide =
      builder.reduce(op.getCombiner(), builder.reindex(x, shape, map), op.getAxes());
  mlir::Value total = builder.reduce(op.getCombiner(), wide, axis + 1 - std::ssize(op.getAxes()));

  if (!always_divides(rows, length)) {
    const mlir::Value rest =
        builder.reindex_axis(x, axis, rows, ir::IndexExpr::variable(axis) + (shape[axis] * rows),
                             builder.identity(op.getCombiner(), x));
    total = combine(builder, op.getLoc(), op.getCombiner(), total,
                    builder.reduce(op.getCombiner(), rest, op.getAxes()));
  }
  op.replaceAllUsesWith(total);
  op.erase();
}

void widen_columns(ir::GraphOp graph) {
  llvm::SmallVector<ir::ReduceOp> narrow;
  survey_reductions(graph, is_narrow, [&](ir::ReduceOp op, const LoadCosts& costs) {
    const ir::Sizes shape = ir::shape_of(op.getSource());
    const auto inner = llvm::to_vector(llvm::seq(op.getAxes().back(), std::ssize(shape)));
    if (costs.sorted(inner, shape).back() != inner.front()) narrow.push_back(op);
  });
  for (const ir::ReduceOp op : narrow) widen(op);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_widen_columns() {
  return make_graph_pass("braze-widen-columns", "Reduce several narrow rows side by side",
                         widen_columns);
}

}  // namespace braze::passes
