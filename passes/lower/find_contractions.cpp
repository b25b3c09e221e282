// Turns a sum of products into a contraction, where tiles of registers would use each load several
// times. Any other is bound by memory, and is better fused as it stands.
//
//   %p = braze.mul %a, %b : 8x1x64, 16x64          %y = braze.contract %a [d0, 0, d2],
//   %y = braze.reduce sum %p over [2]        =>             %b [d1, d2] over [64]
//
// Expects only primitives, and no empty tensors. Dead and repeated operations must be gone.

#include "passes/contractions.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;

/// A sum of fewer terms is a few instructions in its user's loop.
constexpr std::int64_t least_terms = 9;
/// Packing an operand pays once it is read this many times.
constexpr std::int64_t least_reuse = 4;

/// Moves the broadcasts and windows that `factor` reads through into its map.
Factor without_repeats(Factor factor, const ir::Domain& domain) {
  Factor view = factor;
  while (const std::optional<Factor> source = through_view(view, domain)) {
    if (ir::element_count(source->tensor) < ir::element_count(view.tensor)) factor = *source;
    view = *source;
  }
  return factor;
}

Product product_of(ir::ReduceOp sum, ir::MulOp terms) {
  const ir::Sizes shape = ir::shape_of(terms);
  Product product{.shape = ir::Extents(ir::shape_of(sum)), .summed = reduced_extents(sum)};
  ir::Coordinates at = ir::identity_coordinates(product.shape.size());
  for (const auto [position, axis] : llvm::enumerate(sum.getAxes()))
    at.insert(at.begin() + axis, IndexExpr::variable(product.shape.size() + position));
  const ir::Domain domain(product.extents());
  const auto factor = [&](mlir::Value x) {
    return without_repeats(
        {x, domain.simplify(ir::compose(ir::broadcast_map(ir::shape_of(x), shape), at))}, domain);
  };
  product.a = factor(terms.getA());
  product.b = factor(terms.getB());
  return product;
}

bool gains_from_tiles(const Product& p, const Constants& constants) {
  // Weights are packed for free. How many rows share them must not decide the order of the sum.
  const auto is_free = [&](const Factor& factor) { return constants.contains(factor.tensor); };
  if (is_free(p.a) && is_free(p.b)) return false;
  llvm::SmallVector<ir::Size, 2> reuses;
  for (const Factor& factor : {p.a, p.b}) {
    if (!is_free(factor) && !p.has_windows(factor)) reuses.push_back(p.reuse(factor));
  }
  return llvm::none_of(reuses, [](const ir::Size& reuse) { return reuse.is(1); }) &&
         ir::element_count(p.summed) >= least_terms &&
         llvm::all_of(reuses, [](const ir::Size& reuse) { return reuse >= least_reuse; });
}

void find_contractions(ir::GraphOp graph) {
  Constants constants;
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    constants.add(op);
    auto sum = llvm::dyn_cast<ir::ReduceOp>(op);
    if (!sum || sum.getCombiner() != ir::Combiner::sum || !ir::element_of(sum).isFloat()) continue;
    auto terms = sum.getSource().getDefiningOp<ir::MulOp>();
    if (!terms || !terms->hasOneUse() || terms.getA() == terms.getB()) continue;
    const Product p = product_of(sum, terms);
    if (!gains_from_tiles(p, constants)) continue;
    constants.replace(sum,
                      ir::TensorBuilder(op.getLoc(), &op).contract(p.a, p.b, p.shape, p.summed));
  }
  erase_unused(graph);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_find_contractions() {
  return make_graph_pass("braze-find-contractions", "Turn sums of products into contractions",
                         find_contractions);
}

}  // namespace braze::passes
