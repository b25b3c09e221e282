#include <braze/ops/resize.h>

#include <cmath>

#include "frontend/ops/resize_positions.h"

namespace braze {

using namespace frontend;

namespace {

Value sample(GraphBuilder& builder, Value x, unsigned axis, const Positions& positions,
             NearestRounding rounding) {
  if (const auto at = positions.formula(IndexExpr::variable(axis), rounding)) {
    return builder.reindex_axis(x, axis, positions.outputs(), *at);
  }
  Extents shape(shape_of(x));
  shape[axis] = positions.outputs();
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  map[axis] = IndexExpr::variable(shape.size());
  return ir::GatherOp::create(builder, ir::tensor_type(shape, element_of(x)), x, map,
                              positions.sources(rounding), positions.inputs(), /*fault=*/nullptr,
                              /*details=*/nullptr);
}

Value blend(GraphBuilder& builder, Value x, unsigned axis, const Positions& positions) {
  const Value below = sample(builder, x, axis, positions, NearestRounding::floor);
  const auto weights = positions.weights(element_of(x));
  if (!weights) return below;
  const Value above = sample(builder, x, axis, positions, NearestRounding::ceil);
  const Value part = builder.apply<ir::MulOp>(below, weights->below);
  const Value blended = builder.apply<ir::FmaOp>(above, weights->above, part);
  // The two halves of a subnormal number do not add up to it.
  return weights->blends ? builder.apply<ir::WhereOp>(weights->blends, blended, below) : blended;
}

void check_scales(GraphBuilder& builder, const std::vector<double>& scales, std::size_t rank) {
  const auto is_valid = [](double scale) { return scale > 0 && std::isfinite(scale); };
  if (scales.empty() || (scales.size() == rank && std::ranges::all_of(scales, is_valid))) return;
  builder.fail("the scales are [{}]; expected none, or {} that are finite and positive",
               fmt::join(scales, ", "), rank);
}

Expr resized(GraphBuilder& builder, const Operand& x, Sizes shape, const ResizeOptions& options) {
  const bool is_linear = options.mode == Interpolation::linear;
  const Value source = builder.tensor(x, is_linear ? Elements::floats : Elements::any);
  const Sizes from = shape_of(source);
  const std::size_t rank = shape.size();
  if (from.size() != rank) {
    builder.fail("cannot resize shape {} to {}; expected the same rank", ir::describe(from),
                 ir::describe(shape));
  }
  check_scales(builder, options.scales, rank);
  builder.check(ir::check_size(shape));
  if (llvm::is_contained(ir::examples_of(shape), 0) && is_empty(shape))
    return builder.finish(builder.reindex(source, shape, ir::Coordinates(rank)));

  Value result = is_linear ? builder.widen(source) : source;
  for (const auto [axis, n, m] : llvm::enumerate(from, shape)) {
    const double scale = options.scales.empty() ? 0 : options.scales[axis];
    const bool is_kept = builder.is_retraced() ? n == m : same(n, m);
    if (is_kept && (scale == 0 || scale == 1)) continue;
    if (n < min(ir::element_count(shape), 1))
      builder.fail("cannot resize shape {}, which is empty, to {}", ir::describe(from),
                   ir::describe(shape));
    if (m > max_resized_length) {
      builder.fail("axis {} of shape {} is past the limit of 2^24 for a resized axis", axis,
                   ir::describe(shape));
    }
    Extents step(shape_of(result));
    step[axis] = m;
    builder.check(ir::check_size(step));
    const Positions positions(builder, n, m, rank - 1 - axis, scale, options.coordinates);
    result = is_linear ? blend(builder, result, axis, positions)
                       : sample(builder, result, axis, positions, options.rounding);
  }
  return builder.finish(is_linear ? builder.carry(result, element_of(source)) : result);
}

}  // namespace

Expr resize(const Operand& x, const Shape& shape, const ResizeOptions& options) {
  GraphBuilder builder("resize", x);
  return resized(builder, x, builder.sizes(shape), options);
}

Expr symbolic::resize(const Operand& x, const Dims& shape, const ResizeOptions& options) {
  GraphBuilder builder("resize", x);
  return resized(builder, x, builder.sizes(shape), options);
}

}  // namespace braze
