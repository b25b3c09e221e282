// Fixes the order in which each sum or product of floats joins its terms. Every schedule keeps that
// order, so no later decision can change a bit of a result: not fusion, not tiles, and not which
// sizes are symbols.
//
//   braze.reduce sum %rows over [1]        =>   braze.reduce sum %rows over [1] ways 32
//   braze.reduce sum %columns over [0]     =>   braze.reduce sum %columns over [0] ways 1
//
// The terms go in turn to `ways` partial results. Many ways suit lanes that run along the terms,
// and one suits lanes that each have a result of their own. The pass chooses by how the terms lie
// in memory.

#include "ir/dialect/combiners.h"
#include "passes/cost_model.h"
#include "passes/graph_pass.h"
#include "passes/lower/load_costs.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::Size;

/// A reduction of up to this many terms takes them one by one.
constexpr std::int64_t longest_in_order = 8;
/// Joining the lanes at the end of a reduction costs as much as this much more for one term.
constexpr std::int64_t joining_cost = 384;

/// How many times the cost grows where an axis is too short to fill the lanes.
std::int64_t waste(const Size& extent) { return extent >= 8 ? 1 : extent >= 4 ? 2 : 4; }

/// Whether `op` is cheapest with lanes along `sorted`, its reduced axes, and not along a kept one.
bool is_along_terms(ir::ReduceOp op, const LoadCosts& costs, llvm::ArrayRef<std::int64_t> sorted) {
  const auto shape = ir::shape_of(op.getSource());
  const auto terms = ir::element_count(reduced_extents(op));
  std::int64_t along_terms = costs.along[sorted.back()];
  // Short runs of terms that are far from each other fill few lanes.
  if (sorted.size() > 1 && costs.along[sorted.end()[-2]] >= 8 * along_terms)
    along_terms *= waste(shape[sorted.back()]) * waste(shape[sorted.back()]);
  return llvm::all_of(llvm::seq(std::ssize(shape)), [&](std::int64_t axis) {
    // Along an axis that moves no load, all lanes would compute the same sum.
    if (llvm::is_contained(sorted, axis) || shape[axis] == 1 || !costs.is_loaded[axis]) return true;
    const auto loses_with = [&](std::int64_t waste) {
      return terms * ((costs.along[axis] * waste) - along_terms) > joining_cost;
    };
    return loses_with(1) || loses_with(waste(shape[axis]));
  });
}

void order(ir::ReduceOp op, const LoadCosts& costs, const ChooseWays& choose) {
  Sum sum{.terms = ir::element_count(reduced_extents(op)),
          .results = ir::element_count(ir::shape_of(op)),
          .element_bytes = ir::element_bytes(op.getType())};
  op.setWays(1);
  if (is_unrolled(op) || sum.terms <= longest_in_order) return;

  const auto sorted = costs.sorted(llvm::to_vector(op.getAxes()), ir::shape_of(op.getSource()));
  sum.is_along_terms = is_along_terms(op, costs, sorted);
  auto view = op.getSource().getDefiningOp<ir::ReindexOp>();
  sum.is_padded =
      view && view.getFill() &&
      ir::element_count(ir::shape_of(view)) != ir::element_count(ir::shape_of(view.getSource()));
  op.setWays(choose(sum));
}

bool depends_on_order(ir::ReduceOp op) {
  return ir::depends_on_order(op.getCombiner(), ir::element_of(op));
}

void order_sums(ir::GraphOp graph, const ChooseWays& choose) {
  for (auto op : graph.getOps<ir::ReduceOp>()) op.removeWaysAttr();
  survey_reductions(graph, depends_on_order,
                    [&](ir::ReduceOp op, const LoadCosts& costs) { order(op, costs, choose); });
}

}  // namespace

std::unique_ptr<mlir::Pass> create_order_sums(const ChooseWays& choose) {
  return make_graph_pass("braze-order-sums", "Fix the order of each sum of floats",
                         [=](ir::GraphOp graph) { order_sums(graph, choose); });
}

}  // namespace braze::passes
