#include "frontend/ops/filters.h"

#include <cmath>

namespace braze::frontend {
namespace {

constexpr double widest_spacing = 1 << 24;

int support_of(const ResizeOptions& options) {
  return options.mode == Interpolation::cubic ? 2 : 1;
}

/// Each output is a weighted sum of the `radius` inputs on either side of its position. The kernel
/// is wider by `stretch`.
Expr blend(const Composition& c, const Expr& x, int axis, const Expr& positions,
           const Expr& stretch, const Dim& radius, const ResizeOptions& options) {
  const Expr at = with_trailing_axes(positions, 1);
  const Expr taps =
      floor(at) + (c.range(2 * radius, DType::f64) - c.number(radius - 1, DType::f64));
  const Expr distance = abs(taps - at) / stretch;
  Expr weights =
      options.mode == Interpolation::cubic
          ? cubic_weight(distance,
                         options.cubic_coefficient.value_or(options.antialias ? -0.5 : -0.75))
          : relu(1 - distance);
  const Dim length = length_of(x, axis);
  const Expr last = c.number(length - 1, DType::f64);
  const bool excludes = options.exclude_outside.value_or(options.antialias);
  if (excludes) weights = where(taps >= 0 && taps <= last, weights, 0);
  if (excludes || options.antialias) weights = weights / sum(weights, 1, {.keep_dims = true});
  // A kernel clamps narrow, unsigned indices in one instruction.
  const bool is_short = c.may_compare(length) && length <= INT32_MAX;
  // A tap without weight reads the nearest element, so that an infinity further out does not count.
  const Expr sources =
      cast(clip(where(weights == 0, round(at), taps), 0, last), is_short ? DType::u32 : DType::i64);
  return sum(gather(x, sources, axis, {.out_of_range = OutOfRange::clamp}) *
                 with_trailing_axes(as_type(weights, x.dtype()), x.rank() - 1 - axis),
             axis + 1);
}

Expr blend(const Composition& c, const Expr& x, int axis, const Expr& positions, double spacing,
           const ResizeOptions& options) {
  const double stretch = options.antialias ? std::max(spacing, 1.0) : 1;
  if (!(stretch <= widest_spacing))
    c.fail("outputs are {} inputs apart; the limit for antialiasing is 2^24", spacing);
  return blend(c, x, axis, positions, c.filled(stretch, DType::f64),
               std::llround(std::ceil(stretch * support_of(options))), options);
}

/// `scale` is 0 if the lengths give it.
Expr resize_axis(const Composition& c, const Expr& x, int axis, const Dim& outputs, double scale,
                 const ResizeOptions& options) {
  using enum ResizeCoordinates;
  const Dim inputs = length_of(x, axis);
  const Expr n = c.number(inputs, DType::f64);
  const Expr m = scale == 0 ? c.number(outputs, DType::f64) : n * scale;
  const Expr i = c.range(outputs, DType::f64);
  const double shift = options.coordinates == asymmetric ? 0 : 0.5;
  Expr at = options.coordinates == align_corners
                ? i * (n - 1) / (m - 1)
                : (scale == 0 ? (i + shift) * n / m : (i + shift) / scale) - shift;
  if (options.coordinates == align_corners || options.coordinates == pytorch_half_pixel)
    at = where(c.number(outputs) > 1, at, 0);
  // A shape may be longer than its scale makes it, and a blend needs a neighbour inside.
  if (scale != 0) at = where(at >= n, n - 1, at);
  if (scale != 0 || !options.antialias) return blend(c, x, axis, at, 1 / scale, options);
  const bool shrinks = !c.may_compare(inputs - outputs) || inputs > outputs;
  const Dim radius =
      shrinks ? ((support_of(options) * inputs) + outputs - 1) / outputs : support_of(options);
  return blend(c, x, axis, at, maximum(n / m, 1),
               c.may_compare(inputs - outputs) ? radius : radius + support_of(options), options);
}

}  // namespace

Expr cubic_weight(const Expr& distance, double a) {
  const Expr near = (((distance * (a + 2)) - (a + 3)) * distance * distance) + 1;
  const Expr far = (((((distance - 5) * distance) + 8) * distance) - 4) * a;
  return where(distance < 1, near, where(distance >= 2, 0, far));
}

DType blending_type(DType dtype) {
  return dtype == DType::f32 || size_of(dtype) <= 2 ? DType::f32 : DType::f64;
}

Expr from_blend(const Expr& blend, DType dtype) {
  return as_type(is_float(dtype) ? blend : round(blend), dtype);
}

Expr resize_by_filter(const Composition& c, const Expr& x, const Dims& shape,
                      const ResizeOptions& options) {
  // PyTorch goes along the rows first, and saturates what a cubic overshoots before it goes down.
  const bool is_stepwise =
      size_of(x.dtype()) == 1 && options.antialias && options.mode == Interpolation::cubic;
  Expr y = as_type(x, blending_type(x.dtype()));
  for (int step = 0; step < x.rank(); ++step) {
    const int axis = is_stepwise ? x.rank() - 1 - step : step;
    const double scale = options.scales.empty() ? 0 : options.scales[axis];
    const Dim change = shape[axis] - length_of(x, axis);
    if (c.may_compare(change) && change == 0 && (scale == 0 || scale == 1)) continue;
    y = resize_axis(c, y, axis, shape[axis], scale, options);
    if (is_stepwise) y = cast(from_blend(y, x.dtype()), y.dtype());
  }
  return from_blend(y, x.dtype());
}

}  // namespace braze::frontend

braze::Expr braze::resample(const Operand& x, std::int64_t axis, const Operand& positions,
                            const ResizeOptions& options, double spacing) {
  using namespace frontend;
  const Composition c("resample", x);
  const bool is_nearest = options.mode == Interpolation::nearest;
  const Expr source = c.tensor(x, is_nearest ? ir::Elements::any : ir::Elements::numbers);
  const Expr at = as_type(c.tensor(positions, ir::Elements::floats), DType::f64);
  const int along = c.axis(axis, source);
  if (at.rank() != 1) c.fail("the positions have shape {}; expected a vector", describe(at));
  if (!is_nearest) {
    // Further out, a blend may have no neighbour inside, or too few bits to tell them apart.
    const Expr last = c.number(length_of(source, along) - 1, DType::f64);
    const Expr near = where(at <= -1, 0, where(at >= last + 1, last, at));
    const Expr wide = as_type(source, blending_type(source.dtype()));
    return from_blend(blend(c, wide, along, near, spacing, options), source.dtype());
  }
  const std::array rounded = {ceil(at - 0.5), floor(at + 0.5), floor(at), ceil(at)};
  return gather(source, cast(relu(rounded.at(static_cast<int>(options.rounding))), DType::i64),
                along, {.out_of_range = OutOfRange::clamp});
}
