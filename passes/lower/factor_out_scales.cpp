// Where both operands of a contraction are short integers times constant scales, as dequantised
// values are, contracts the integers. That is exact, and faster. The scales follow.
//
//   %0 = braze.mul (braze.cast %p), %s        %c = braze.contract %p, %q : i32
//   %1 = braze.mul (braze.cast %q), %t   =>   %0 = braze.cast %c : f32
//   %y = braze.contract %0, %1                %y = braze.mul %0, (braze.mul %s, %t)
//
// The scales must be the same for all of a result's terms. Expects only primitives.

#include "ir/dialect/tensors.h"
#include "passes/graph_pass.h"
#include "passes/lower/short_integers.h"
#include "passes/maps.h"
#include "passes/passes.h"
#include "passes/weights/weight_facts.h"

namespace braze::passes {
namespace {

using mlir::Value;

/// The search for an operand's integers looks through this many views.
constexpr std::size_t most_views = 8;
/// Between these, no product of two scales and two short integers overflows or is subnormal.
constexpr double least_scale = 0x1p-60;
constexpr double greatest_scale = 0x1p40;

/// An operand that is `views` of `integers` times a scale. The last view is of the product.
struct Scaled {
  llvm::SmallVector<ir::ReindexOp> views;
  Value integers;
  std::int64_t magnitude = 0;
  Factor scale;
};

bool is_zero(Value fill) {
  auto constant = fill.getDefiningOp<ir::ConstantOp>();
  return constant && llvm::cast<mlir::DenseElementsAttr>(constant.getValue())
                         .getSplatValue<llvm::APFloat>()
                         .isZero();
}

std::optional<Scaled> as_scaled(const Product& p, Factor factor, WeightFacts& facts) {
  Scaled scaled;
  while (auto view = factor.tensor.getDefiningOp<ir::ReindexOp>()) {
    if (scaled.views.size() == most_views || (view.getFill() && !is_zero(view.getFill())))
      return std::nullopt;
    scaled.views.push_back(view);
    // A view without a fill repeats its source's edge, and so must repeat the scales there too.
    ir::Coordinates map(view.getMap());
    if (!view.getFill())
      map = clamped(map, ir::shape_of(view.getSource()), ir::Domain(ir::shape_of(view)));
    factor = {view.getSource(), ir::compose(map, factor.map)};
  }
  auto product = factor.tensor.getDefiningOp<ir::MulOp>();
  auto cast = product ? product.getA().getDefiningOp<ir::CastOp>() : nullptr;
  if (!cast || cast.getType() != product.getType()) return std::nullopt;
  const auto magnitude = short_magnitude(cast.getX());
  const auto bounds = magnitude ? facts.bounds(product.getB()) : std::nullopt;
  if (!bounds || bounds->low < least_scale || bounds->high > greatest_scale) return std::nullopt;

  const ir::Coordinates at =
      ir::Domain(p.extents())
          .simplify(ir::compose(
              ir::broadcast_map(ir::shape_of(product.getB()), ir::shape_of(product)), factor.map));
  const auto is_kept = [&](unsigned variable) { return variable < p.shape.size(); };
  if (!llvm::all_of(at, [&](const ir::IndexExpr& e) { return all_variables(e, is_kept); }))
    return std::nullopt;
  scaled.integers = cast.getX();
  scaled.magnitude = *magnitude;
  scaled.scale = {product.getB(), at};
  return scaled;
}

Value integers_of(ir::TensorBuilder& builder, const Scaled& scaled) {
  Value x = scaled.integers;
  for (ir::ReindexOp view : llvm::reverse(scaled.views))
    x = builder.reindex(x, ir::shape_of(view), view.getMap(),
                        view.getFill() ? builder.number(0, x) : nullptr);
  return x;
}

/// The scale of each result. It has extent 1 along the axes of `shape` that it does not vary along.
Value scale_of(ir::TensorBuilder& builder, const Scaled& scaled, ir::Extents shape) {
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    if (!uses(scaled.scale, axis)) extent = 1;
  }
  return builder.reindex(scaled.scale.tensor, shape, scaled.scale.map);
}

void factor_out_scales(ir::GraphOp graph, WeightFacts& facts) {
  for (auto op : llvm::make_early_inc_range(graph.getOps<ir::ContractOp>())) {
    const Product p = Product::of(op);
    const auto a =
        ir::element_of(op).isF32() && p.can_cut_terms() ? as_scaled(p, p.a, facts) : std::nullopt;
    const auto b = a ? as_scaled(p, p.b, facts) : std::nullopt;
    if (!b || ir::element_count(p.summed) >
                  INT32_MAX / std::max<std::int64_t>(a->magnitude * b->magnitude, 1))
      continue;
    ir::TensorBuilder builder(op.getLoc(), op);
    const Factor left{integers_of(builder, *a), p.a.map};
    const Value sums =
        builder.contract(left, {integers_of(builder, *b), p.b.map}, p.shape, p.summed);
    const Value first = scale_of(builder, *a, p.shape);
    const Value scale = builder.apply<ir::MulOp>(first, scale_of(builder, *b, p.shape));
    op.replaceAllUsesWith(
        builder.apply<ir::MulOp>(builder.cast(sums, builder.getF32Type()), scale));
    op.erase();
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_factor_out_scales(std::shared_ptr<WeightFacts> facts) {
  return make_graph_pass(
      "braze-factor-out-scales", "Contract the integers of dequantised operands",
      [facts = std::move(facts)](ir::GraphOp graph) { factor_out_scales(graph, *facts); });
}

}  // namespace braze::passes
