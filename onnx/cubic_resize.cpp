#include "cubic_resize.h"

#include <algorithm>

namespace braze::importer {
namespace {

/// Where each of `outputs` lies among `inputs`, in `f64`. `scale` is 0 if the lengths give it.
Expr positions(Graph graph, const Dim& inputs, const Dim& outputs, double scale,
               ResizeCoordinates coordinates) {
  using enum ResizeCoordinates;
  const auto real = [&](const Dim& length) {
    return cast(symbolic::number(graph, length), DType::f64);
  };
  Expr i = symbolic::iota(graph, {outputs}, 0, DType::f64);
  if (outputs == 1 && (coordinates == align_corners || coordinates == pytorch_half_pixel)) return i;
  if (coordinates == align_corners) return i * real(inputs - 1) / real(outputs - 1);
  const double shift = coordinates == asymmetric ? 0 : 0.5;
  return (scale == 0 ? (i + shift) * real(inputs) / real(outputs) : (i + shift) / scale) - shift;
}

/// Keys's kernel, at a `distance` of at most 1 or, if it `is_far`, from 1 to 2.
Expr weight_at(const Expr& distance, bool is_far, double a) {
  if (is_far) return (((distance - 5) * distance + 8) * distance - 4) * a;
  return ((distance * (a + 2)) - (a + 3)) * distance * distance + 1;
}

Expr resize_axis(const Expr& x, int axis, const Expr& at, const Cubic& cubic) {
  Graph graph = x.graph();
  const Expr last = symbolic::number(graph, symbolic::shape(x)[axis] - 1);
  const Expr below = floor(at);
  std::vector<Expr> weights;
  std::vector<Expr> taps;
  for (const int step : {-1, 0, 1, 2}) {
    const Expr wanted = cast(below, DType::i64) + step;
    const Expr source = clip(wanted, 0, last);
    const Expr weight = weight_at(abs(at - below - step), step < 0 || step > 1, cubic.coefficient);
    weights.push_back(cubic.excludes_outside ? where(equal(source, wanted), weight, 0) : weight);
    taps.push_back(gather(x, source, axis, {.out_of_range = OutOfRange::clamp}));
  }
  const Expr total = weights[0] + weights[1] + weights[2] + weights[3];
  const auto term = [&](std::size_t tap) {
    const Expr weight = cubic.excludes_outside ? weights[tap] / total : weights[tap];
    return taps[tap] * unsqueeze(cast(weight, x.dtype()), sequence(1, x.rank() - axis));
  };
  Expr y = term(0);
  for (std::size_t tap = 1; tap < taps.size(); ++tap) y = term(tap) + y;
  return y;
}

}  // namespace

Expr resize_cubically(const Expr& x, const Dims& shape, const ResizeOptions& options,
                      const Cubic& cubic) {
  const Dims from = symbolic::shape(x);
  // With nothing to read or to write, every mode gives the same result or error.
  if (from.empty() || product_of(from) == 0 || std::ranges::min(shape) <= 0)
    return symbolic::resize(x, shape, options);
  Expr y = convert(x, x.dtype() == DType::f64 ? DType::f64 : DType::f32);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const double scale = options.scales.empty() ? 0 : options.scales[axis];
    if (from[axis] == shape[axis] && (scale == 0 || scale == 1)) continue;
    y = resize_axis(
        y, axis, positions(x.graph(), from[axis], shape[axis], scale, options.coordinates), cubic);
  }
  return convert(y, x.dtype());
}

}  // namespace braze::importer
