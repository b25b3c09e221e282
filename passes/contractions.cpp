#include "passes/contractions.h"

#include "passes/graph_pass.h"
#include "passes/maps.h"

namespace braze::passes {

using ir::IndexExpr;

Product Product::of(ir::ContractOp op) {
  // A length of 1 leaves the maps only if it is a number, and a formula must add in the same order.
  ir::Extents extents = op.extents();
  for (ir::Size& extent : extents) {
    if (extent == 1) extent = 1;
  }
  const ir::Domain domain(extents);
  return {{op.getA(), domain.simplify(op.getAMap())},
          {op.getB(), domain.simplify(op.getBMap())},
          ir::Extents(ir::shape_of(op)),
          ir::Extents(ir::Sizes(extents).take_back(op.getSummed().size()))};
}

ir::Extents Product::extents() const {
  ir::Extents all = shape;
  all.append(summed);
  return all;
}

bool Product::slides(const Factor& factor, unsigned axis) const {
  const auto moves_with_both = [&](const IndexExpr& e) {
    return e.depends_on(axis) && !all_variables(e, [&](unsigned v) { return v < shape.size(); });
  };
  return llvm::any_of(factor.map, moves_with_both);
}

bool Product::has_windows(const Factor& factor) const {
  return llvm::any_of(llvm::seq(shape.size()), [&](unsigned axis) { return slides(factor, axis); });
}

ir::Size Product::reuse(const Factor& factor) const {
  ir::Size count = 1;
  for (const auto [axis, extent] : llvm::enumerate(shape)) {
    if (!uses(factor, axis)) count *= extent;
  }
  return count;
}

bool Product::can_cut_terms() const {
  const auto has_own_axis = [&](const Factor& factor) {
    return uses(factor, last_term()) && is_plain(factor, last_term());
  };
  return !summed.empty() && has_own_axis(a) && has_own_axis(b);
}

unsigned Product::term_axis(const Factor& factor) const {
  return llvm::find(factor.map, IndexExpr::variable(last_term())) - factor.map.begin();
}

bool uses(const Factor& factor, unsigned variable) {
  return llvm::any_of(factor.map, [&](const IndexExpr& e) { return e.depends_on(variable); });
}

bool is_plain(const Factor& factor, unsigned variable) {
  const auto count =
      llvm::count_if(factor.map, [&](const IndexExpr& e) { return e.depends_on(variable); });
  return count == 0 ||
         (count == 1 && llvm::is_contained(factor.map, IndexExpr::variable(variable)));
}

namespace {

std::optional<Factor> through_reshape(const Factor& factor, const ir::Domain& domain) {
  auto view = factor.tensor.getDefiningOp<ir::ReindexOp>();
  if (!view || view->hasAttr(barrier_attribute)) return std::nullopt;
  Factor source{view.getSource(), domain.simplify(ir::compose(view.getMap(), factor.map))};
  const auto stays_inside = [&](const Factor& read) {
    return inside(read.map, ir::shape_of(read.tensor), domain).empty();
  };
  if (!stays_inside(factor) || !stays_inside(source)) return std::nullopt;
  return source;
}

}  // namespace

std::optional<Factor> through_view(const Factor& factor, const ir::Domain& domain) {
  const auto is_linear = [](const IndexExpr& e) {
    return llvm::all_of(e.terms(), [](const IndexExpr::Term& term) {
      return term.atom.kind() == IndexExpr::Kind::variable;
    });
  };
  std::optional<Factor> source = through_reshape(factor, domain);
  return source && llvm::all_of(source->map, is_linear) ? source : std::nullopt;
}

Factor through_reshapes(Factor factor, const ir::Domain& domain) {
  while (const std::optional<Factor> source = through_reshape(factor, domain)) factor = *source;
  return factor;
}

Factor through_views(Factor factor, const ir::Domain& domain) {
  while (const std::optional<Factor> source = through_view(factor, domain)) factor = *source;
  return factor;
}

void Constants::add(mlir::Operation& op) {
  if (!llvm::isa<ir::InputOp>(op) &&
      llvm::all_of(op.getOperands(), [&](mlir::Value x) { return contains(x); }))
    tensors_.insert_range(op.getResults());
}

void Constants::replace(mlir::Value from, mlir::Value to) {
  if (tensors_.erase(from)) tensors_.insert(to);
  from.replaceAllUsesWith(to);
  from.getDefiningOp()->erase();
}

}  // namespace braze::passes
