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
#include "passes/maps.h"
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
std::int64_t rows_for(ir::ReduceOp op, const Size& columns) {
  if (columns >= 8 || ir::element_count(reduced_extents(op)) < many_terms) return 4;
  return columns < 4 ? 16 : 8;
}

/// Whether the rows of `op` are padded or come from several parts. Those borders would lie among
/// the lanes, which then take a gather.
bool has_borders(ir::ReduceOp op) {
  const ir::Sizes shape = ir::shape_of(op.getSource());
  const auto [tensor, at] =
      origin_of(op.getSource(), ir::identity_coordinates(shape.size()), Past::arithmetic);
  const auto moves = [&](const ir::IndexExpr& e) { return e.depends_on(op.getAxes().back()); };
  auto concat = tensor.getDefiningOp<ir::ConcatOp>();
  return (concat && moves(at[concat.getAxis()])) ||
         llvm::any_of(inside(at, ir::shape_of(tensor), ir::Domain(shape)), moves);
}

bool may_be_narrow(ir::ReduceOp op) {
  return !op.getAxes().empty() && !ir::finds_position(op.getCombiner()) &&
         columns_of(op) < enough_columns && ir::element_count(reduced_extents(op)) >= least_terms &&
         !has_borders(op);
}

/// The elements that lie in memory between neighbouring terms of `op`, or 1 if it is not known.
Size columns_in_memory(ir::ReduceOp op, const LoadCosts& costs) {
  const ir::Sizes shape = ir::shape_of(op.getSource());
  const std::int64_t along = op.getAxes().back();
  if (columns_of(op) > 1) {
    const auto inner = llvm::to_vector(llvm::seq(along, std::ssize(shape)));
    return costs.sorted(inner, shape).back() == along ? 1 : columns_of(op);
  }
  // An earlier axis may be innermost, as the channels of a transposed image are.
  const auto axes = costs.sorted(llvm::to_vector(llvm::seq(along + 1)), shape);
  const bool is_inside = axes.size() > 1 && axes.end()[-2] == along &&
                         !llvm::is_contained(op.getAxes(), axes.back()) && costs.is_loaded[along] &&
                         costs.is_loaded[axes.back()];
  if (!is_inside) return 1;
  // The columns of a product's weights do not count, since its other operand has none.
  const auto [tensor, at] =
      origin_of(op.getSource(), ir::identity_coordinates(shape.size()), Past::arithmetic);
  const bool is_argument =
      tensor.getDefiningOp<ir::InputOp>() &&
      llvm::any_of(at, [&](const ir::IndexExpr& e) { return e.depends_on(axes.back()); });
  return is_argument ? shape[axes.back()] : 1;
}

bool is_narrow(ir::ReduceOp op, const Size& columns) {
  return columns > 1 && columns < enough_columns &&
         (columns > 2 || ir::element_count(reduced_extents(op)) >= many_terms) &&
         reduced_extents(op).back() >= 2 * rows_for(op, columns);
}

void widen(ir::ReduceOp op, std::int64_t rows) {
  ir::TensorBuilder builder(op.getLoc(), op);
  const mlir::Value x = op.getSource();
  const std::int64_t axis = op.getAxes().back();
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
  llvm::SmallVector<std::pair<ir::ReduceOp, std::int64_t>> narrow;
  survey_reductions(graph, may_be_narrow, [&](ir::ReduceOp op, const LoadCosts& costs) {
    const Size columns = columns_in_memory(op, costs);
    if (is_narrow(op, columns)) narrow.emplace_back(op, rows_for(op, columns));
  });
  for (const auto& [op, rows] : narrow) widen(op, rows);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_widen_columns() {
  return make_graph_pass("braze-widen-columns", "Reduce several narrow rows side by side",
                         widen_columns);
}

}  // namespace braze::passes
