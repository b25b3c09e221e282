#include <braze/ops/resize.h>

#include <cmath>

#include "frontend/ops/filters.h"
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
  return builder.gather(x, shape, map, positions.sources(rounding), positions.inputs());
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

bool is_kept(GraphBuilder& builder, const Size& n, const Size& m, const ResizeOptions& options,
             std::size_t axis) {
  return (builder.is_retraced() ? n == m : same(n, m)) &&
         (options.scales.empty() || options.scales[axis] == 1);
}

/// Returns whether the result is empty.
bool check_resize(GraphBuilder& builder, Sizes from, Sizes shape, const ResizeOptions& options) {
  if (from.size() != shape.size()) {
    builder.fail("cannot resize shape {} to {}; expected the same rank", ir::describe(from),
                 ir::describe(shape));
  }
  check_scales(builder, options.scales, shape.size());
  builder.check(ir::check_size(shape));
  if (llvm::is_contained(ir::examples_of(shape), 0) && is_empty(shape)) return true;
  for (const auto [axis, n, m] : llvm::enumerate(from, shape)) {
    if (is_kept(builder, n, m, options, axis)) continue;
    if (n < min(ir::element_count(shape), 1))
      builder.fail("cannot resize shape {}, which is empty, to {}", ir::describe(from),
                   ir::describe(shape));
    if (m > max_resized_length) {
      builder.fail("axis {} of shape {} is past the limit of 2^24 for a resized axis", axis,
                   ir::describe(shape));
    }
  }
  return false;
}

/// By the nearest element, or the two nearest floats.
Value resize_closely(GraphBuilder& builder, Value source, Sizes shape,
                     const ResizeOptions& options) {
  const bool is_linear = options.mode == Interpolation::linear;
  const Sizes from = shape_of(source);
  const std::size_t rank = shape.size();
  Value result = is_linear ? builder.widen(source) : source;
  for (const auto [axis, n, m] : llvm::enumerate(from, shape)) {
    const double scale = options.scales.empty() ? 0 : options.scales[axis];
    if (is_kept(builder, n, m, options, axis)) continue;
    Extents step(shape_of(result));
    step[axis] = m;
    builder.check(ir::check_size(step));
    const Positions positions(builder, n, m, rank - 1 - axis, scale, options.coordinates);
    result = is_linear ? blend(builder, result, axis, positions)
                       : sample(builder, result, axis, positions, options.rounding);
  }
  return is_linear ? builder.carry(result, element_of(source)) : result;
}

}  // namespace

Expr resize(const Operand& x, const Shape& shape, const ResizeOptions& options) {
  return symbolic::resize(x, Dims(shape.begin(), shape.end()), options);
}

Expr symbolic::resize(const Operand& x, const Dims& shape, const ResizeOptions& options) {
  const bool blends = options.mode != Interpolation::nearest;
  Dims lengths;
  {
    GraphBuilder builder("resize", x);
    const Value source = builder.tensor(x, blends ? Elements::numbers : Elements::any);
    const Extents to = builder.sizes(shape);
    if (check_resize(builder, shape_of(source), to, options))
      return builder.finish(builder.reindex(source, to, ir::Coordinates(to.size())));
    if (!blends || (options.mode == Interpolation::linear && !options.antialias &&
                    element_of(source).isFloat()))
      return builder.finish(resize_closely(builder, source, to, options));
    for (const Size& length : to) lengths.push_back(builder.dim(length));
  }
  const Composition c("resize", x);
  const Expr source = c.tensor(x);
  if (options.mode == Interpolation::cubic || options.antialias)
    return resize_by_filter(c, source, lengths, options);
  return from_blend(resize(cast(source, blending_type(source.dtype())), lengths, options),
                    source.dtype());
}

}  // namespace braze
