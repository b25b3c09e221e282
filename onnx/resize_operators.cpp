// Resize, and Upsample, which it replaced.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

Words<Interpolation> interpolations() {
  using enum Interpolation;
  return {"mode", "nearest", {{"nearest", nearest}, {"linear", linear}}};
}

Words<ResizeCoordinates> coordinate_modes() {
  using enum ResizeCoordinates;
  return {"coordinate_transformation_mode",
          "half_pixel",
          {{"half_pixel", half_pixel},
           {"pytorch_half_pixel", pytorch_half_pixel},
           {"align_corners", align_corners},
           {"asymmetric", asymmetric}}};
}

Words<NearestRounding> roundings() {
  return {"nearest_mode",
          "round_prefer_floor",
          {{"round_prefer_floor", NearestRounding::half_down},
           {"round_prefer_ceil", NearestRounding::half_up},
           {"floor", NearestRounding::floor},
           {"ceil", NearestRounding::ceil}}};
}

std::int64_t whole_length(double length) {
  if (std::isnan(length) || length < 0 || length > static_cast<double>(max_elements))
    refuse("an axis would have length {}; expected 0 to 2^46", length);
  return static_cast<std::int64_t>(length);
}

// ONNX multiplies in `f32`, where 10 * 0.7 is 7. Past 2^24 that would lose whole elements.
std::int64_t scaled_length(std::int64_t length, double scale) {
  const double exact = static_cast<double>(length) * scale;
  return whole_length(std::abs(exact) < 0x1p24 ? static_cast<float>(exact) : exact);
}

// The same as a formula. Rounding to `f32` adds up to half a unit in the last place, which is the
// same for all the products between two powers of two.
Dim scaled_length(const Dim& length, double scale) {
  constexpr std::int64_t precise = 1 << 23;
  if (length.is_constant() || !(scale >= 0x1p-8 && scale <= 0x1p8) ||
      scale != static_cast<float>(scale) || length >= precise) {
    return scale == 1 ? length : scaled_length(length.value(), scale);
  }
  const auto numerator = static_cast<std::int64_t>(std::ldexp(scale, 31));
  const std::int64_t common = std::gcd(numerator, std::int64_t{1} << 31);
  const std::int64_t denominator = (std::int64_t{1} << 31) / common;
  const Dim product = length * (numerator / common);
  if (product <= 2 * precise) return product / denominator;
  if (product < denominator || product >= precise * denominator)
    return scaled_length(length.value(), scale);
  std::int64_t halves = 2 * precise;
  for (std::int64_t end = 2 * denominator; product >= end; end *= 2) halves /= 2;
  return ((product * halves) + denominator) / (denominator * halves);
}

Dims scaled_shape(const Expr& x, const std::vector<double>& scales) {
  Dims shape = symbolic::shape(x);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = scaled_length(shape[axis], scales[axis]);
  return shape;
}

std::vector<double> scales_by_axis(const Tensor& given, const Integers& axes, const Shape& shape) {
  if (given.shape() != Shape{axes.size()})
    refuse("scales has shape {}, for {} axes", to_string(given.shape()), axes.size());
  std::vector<double> scales(shape.rank(), 1);
  for (std::int64_t i = 0; i < std::ssize(axes); ++i)
    scales[axes[i]] = element(given, i).as<double>();
  if (std::ranges::any_of(scales, [](double scale) { return scale <= 0; }))
    refuse("scales is {}; each must be positive", scales);
  return scales;
}

Expr resized(const Expr& x, const Dims& shape, ResizeOptions options) {
  // The corners that are aligned are those of the whole result, whichever scale gave its length.
  if (options.coordinates == ResizeCoordinates::align_corners) options.scales.clear();
  return symbolic::resize(x, shape, options);
}

// Gives `resample` the positions where `resize` cannot express them.
Expr resized_by_mode(const NodeContext& c, const Integers& axes, const Dims& shape,
                     const ResizeOptions& options) {
  const std::string_view mode = c.word("coordinate_transformation_mode", "half_pixel");
  // The lengths then place the samples, while the scales widen the blend.
  const bool widens_apart = mode == "align_corners" && options.antialias && !options.scales.empty();
  if (coordinate_modes().meanings.contains(mode) && !widens_apart)
    return resized(c[0], shape, options);
  const bool crops = mode == "tf_crop_and_resize";
  if (crops && (!c.has(1) || c.input(1).shape() != Dims{2 * axes.size()}))
    refuse("tf_crop_and_resize needs a roi of {} numbers", 2 * axes.size());
  if (std::ranges::min(shape) == 0) return resized(c[0], shape, options);

  Graph graph = c.graph();
  Expr y = options.mode == Interpolation::nearest || is_float(c[0].dtype())
               ? c[0]
               : cast(c[0], DType::f64);
  std::optional<Expr> inside;
  for (std::int64_t k = 0; k < std::ssize(axes); ++k) {
    const std::int64_t axis = axes[k];
    const double n = static_cast<double>(length(y, axis).value());
    const double m = static_cast<double>(shape[axis].value());
    const double scale = options.scales.empty() ? m / n : options.scales[axis];
    const Expr i = symbolic::iota(graph, {shape[axis]}, 0, DType::f64);
    Expr at = (i + 0.5) / scale;
    if (mode == "half_pixel_symmetric") at = at + ((n / 2 * (1 - (m / (scale * n)))) - 0.5);
    if (widens_apart) at = i * (n - 1) / std::max(m - 1, 1.0);
    if (crops) {
      const Expr roi = cast(c.input(1).in(graph), DType::f64) * (n - 1);
      const Expr start = pick(roi, 0, k);
      const Expr span = pick(roi, 0, k + std::ssize(axes)) - start;
      at = start + (m > 1 ? i * span / (m - 1) : (i + 0.5) * span);
      const Expr is_inside = unsqueeze(at >= 0 && at <= n - 1, sequence(1, y.rank() - axis));
      inside = inside ? *inside && is_inside : is_inside;
    } else if (scale == 1) {
      continue;
    }
    y = resample(y, axis, at, options, 1 / scale);
  }
  if (y.dtype() != c[0].dtype()) y = cast(round(y), c[0].dtype());
  return inside
             ? where(*inside, y,
                     cast(graph.constant(c.real("extrapolation_value", 0), DType::f32), y.dtype()))
             : y;
}

// Opset 10 rounds a position up along the axes that shrink, and down along those that grow.
Expr legacy_resize(const NodeContext& c) {
  const Shape shape = example_shape(c[0]);
  const std::vector<double> scales = scales_by_axis(c.known(1), sequence(0, shape.rank()), shape);
  Expr y = c[0];
  for (const bool shrinking : {true, false}) {
    ResizeOptions options{.mode = interpolations().of(c),
                          .coordinates = ResizeCoordinates::asymmetric,
                          .rounding = shrinking ? NearestRounding::ceil : NearestRounding::floor};
    for (const double scale : scales)
      options.scales.push_back((scale < 1) == shrinking ? scale : 1);
    y = resized(y, scaled_shape(y, options.scales), options);
  }
  return y;
}

Expr upsample(const NodeContext& c, const std::vector<double>& scales) {
  const Shape shape = example_shape(c[0]);
  if (std::ssize(scales) != shape.rank() ||
      std::ranges::any_of(scales, [](double scale) { return scale < 1; })) {
    refuse("scales is {}; expected 1 or more for each axis of shape {}", scales, to_string(shape));
  }
  // The other mode is named "bilinear" before opset 7, and "linear" from then on.
  const bool is_nearest = c.word("mode", "nearest") == "nearest";
  return resized(c[0], scaled_shape(c[0], scales),
                 {.mode = is_nearest ? Interpolation::nearest : Interpolation::linear,
                  .coordinates = ResizeCoordinates::asymmetric,
                  .rounding = NearestRounding::floor,
                  .scales = scales});
}

Expr upsample_image(const NodeContext& c) {
  return upsample(c, {1, 1, c.real("height_scale"), c.real("width_scale")});
}

Expr upsample_by_attribute(const NodeContext& c) {
  const auto* scales = c.find<std::vector<float>>("scales");
  if (scales == nullptr) refuse("the attribute scales is missing");
  return upsample(c, {scales->begin(), scales->end()});
}

Expr upsample_by_input(const NodeContext& c) {
  return upsample(c, scales_by_axis(c.known(1), sequence(0, c[0].rank()), example_shape(c[0])));
}

Expr resize_to_sizes(const NodeContext& c, const Integers& axes, ResizeOptions options) {
  const Dims sizes = c.dims(3);
  if (sizes.size() != axes.size())
    refuse("sizes is {}, for {} axes", examples_of(sizes), axes.size());
  Dims shape = symbolic::shape(c[0]);
  const std::string_view policy = c.word("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") {
    for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
    return resized_by_mode(c, axes, shape, options);
  }

  std::vector<double> ratios(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i)
    ratios[i] = static_cast<double>(sizes[i].value()) / static_cast<double>(shape[axes[i]].value());
  const double scale = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
  options.scales.assign(shape.size(), 1);
  for (const std::int64_t axis : axes) {
    options.scales[axis] = scale;
    shape[axis] = whole_length(std::round(scale * static_cast<double>(shape[axis].value())));
  }
  return resized_by_mode(c, axes, shape, options);
}

Expr resize_axes(const NodeContext& c) {
  const Shape shape = example_shape(c[0]);
  const Integers axes = resolve_axes(c.list("axes", sequence(0, shape.rank())), shape);
  // Opset 11 has an empty tensor in place of an omitted one.
  const auto given = [&](std::size_t i) { return c.has(i) && product_of(c.input(i).shape()) != 0; };
  if (given(2) == given(3)) refuse("takes exactly one of scales and sizes");

  const auto coordinates = coordinate_modes().meanings;
  const auto mode = coordinates.find(c.word("coordinate_transformation_mode", "half_pixel"));
  ResizeOptions options{
      .mode = c.word("mode", "") == "cubic" ? Interpolation::cubic : interpolations().of(c),
      .coordinates = mode != coordinates.end() ? mode->second : ResizeCoordinates::half_pixel,
      .rounding = roundings().of(c),
      .antialias = c.flag("antialias"),
      .cubic_coefficient = c.real("cubic_coeff_a", -0.75F),
      .exclude_outside = c.flag("exclude_outside")};
  if (given(3)) return resize_to_sizes(c, axes, options);
  options.scales = scales_by_axis(c.known(2), axes, shape);
  return resized_by_mode(c, axes, scaled_shape(c[0], options.scales), options);
}

std::vector<AttributeRule> resize_attributes() {
  AttributeRule coordinates = coordinate_modes().rule();
  coordinates.choices.insert(
      coordinates.choices.end(),
      {"half_pixel_symmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"});
  return {{"mode", Holds::word, {"cubic", "linear", "nearest"}},
          coordinates,
          roundings().rule(),
          {"antialias"},
          {"axes", Holds::integers},
          {"keep_aspect_ratio_policy", Holds::word, {"stretch", "not_larger", "not_smaller"}},
          {"cubic_coeff_a", Holds::real},
          {"exclude_outside"},
          {"extrapolation_value", Holds::real}};
}

}  // namespace

std::vector<Operator> resize_operators() {
  // clang-format off
  return {
      {"Resize", 10, {data, fixed}, {interpolations().rule()}, legacy_resize},
      {"Resize", 11, {data, unused, optional_fixed, optional_fixed}, resize_attributes(),
       resize_axes},
      {"Upsample", 1, {data},
       {{"mode", Holds::word, {"nearest", "bilinear"}}, {"height_scale", Holds::real},
        {"width_scale", Holds::real}},
       upsample_image},
      {"Upsample", 7, {data}, {interpolations().rule(), {"scales", Holds::reals}},
       upsample_by_attribute},
      {"Upsample", 9, {data, fixed}, {interpolations().rule()}, upsample_by_input},
  };
  // clang-format on
}

}  // namespace braze::importer
