// Padding, pooling and resizing.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

// The words that an attribute may be, and what each means.
template <class T>
struct Words {
  std::string_view name;
  std::string_view fallback;
  std::map<std::string_view, T> meanings;

  T of(const Call& c) const { return meanings.at(c.word(name, fallback)); }
  AttributeRule rule() const {
    AttributeRule rule{name, Holds::word};
    for (const auto& [word, meaning] : meanings) rule.choices.push_back(word);
    return rule;
  }
};

Words<PadMode> pad_modes() {
  using enum PadMode;
  return {"mode",
          "constant",
          {{"constant", constant}, {"edge", edge}, {"reflect", reflect}, {"wrap", wrap}}};
}

Expr pad_axes(const Call& c) {
  const Shape shape = c[0].shape();
  const Integers pads = c.integers("pads", 1);
  const Integers axes = c.has(3) ? resolve_axes(c.integers(3), shape) : sequence(0, shape.rank());
  if (pads.size() != 2 * axes.size())
    refuse("pads is {}; expected two amounts for each of {} axes", pads, axes.size());
  Integers begin(shape.rank());
  Integers end(shape.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    begin[axes[i]] = pads[i];
    end[axes[i]] = pads[axes.size() + i];
  }
  const Operand value = c.has(2) ? Operand(c[2]) : Operand(c.real("value", 0));
  return pad(c[0], begin, end, {.mode = pad_modes().of(c), .value = value});
}

PoolOptions pool_options(const Call& c) {
  const PerAxis kernel = c.list("kernel_shape");
  if (kernel.size() != c[0].rank() - 2) {
    refuse("kernel_shape {} does not match the spatial axes of shape {}", to_string(kernel),
           to_string(c[0].shape()));
  }
  const Integers pads = c.list("pads", Integers(2 * kernel.size()));
  if (std::ssize(pads) != 2 * kernel.size())
    refuse("pads is {}; expected two amounts for each of {} axes", pads, kernel.size());

  Padding padding = parse_auto_pad(c.word("auto_pad", "NOTSET"));
  if (padding.automatic == AutoPad::notset) {
    padding = {std::span(pads).first(kernel.size()), std::span(pads).last(kernel.size())};
  } else if (pads != Integers(pads.size())) {
    refuse("has both auto_pad and pads {}", pads);
  }
  return {.kernel = kernel,
          .strides = c.list("strides", Integers()),
          .dilations = c.list("dilations", Integers()),
          .padding = padding,
          .ceil_mode = c.flag("ceil_mode"),
          .count_include_pad = c.flag("count_include_pad")};
}

// Renumbers row-major positions so that, within each plane, the first axis varies fastest.
Expr column_major(Expr position, const Shape& shape) {
  Expr in_plane = position.graph().constant(0, DType::i64);
  std::int64_t plane_size = 1;
  for (int axis = shape.rank() - 1; axis >= 2; --axis) {
    in_plane = (in_plane * shape[axis]) + (position % shape[axis]);
    position /= shape[axis];
    plane_size *= shape[axis];
  }
  return (position * plane_size) + in_plane;
}

std::vector<Expr> max_pool_and_indices(const Call& c) {
  if (!c.wants_output(1)) return {max_pool(c[0], pool_options(c))};
  const auto [values, indices] = max_pool_with_indices(c[0], pool_options(c));
  return {values, c.flag("storage_order") ? column_major(indices, c[0].shape()) : indices};
}

double order_of_norm(const Call& c) { return static_cast<double>(c.integer("p", 2)); }

Expr global_lp_pool(const Call& c) {
  const Expr planes = flatten(c[0], 2);
  const Expr norms = lp_pool(planes, order_of_norm(c), {.kernel = planes.shape()[2]});
  return unsqueeze(norms, sequence(3, c[0].rank()));
}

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
Shape scaled_shape(const Shape& shape, const std::vector<double>& scales) {
  PerAxis lengths;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const double exact = static_cast<double>(shape[axis]) * scales[axis];
    lengths.push_back(whole_length(std::abs(exact) < 0x1p24 ? static_cast<float>(exact) : exact));
  }
  return lengths;
}

std::vector<double> scales_by_axis(const Tensor& given, const Integers& axes, const Shape& shape) {
  if (given.shape() != Shape{axes.size()})
    refuse("scales has shape {}, for {} axes", to_string(given.shape()), axes.size());
  std::vector<double> scales(shape.rank(), 1);
  for (std::int64_t i = 0; i < std::ssize(axes); ++i)
    scales[axes[i]] = element(given, i).as<double>();
  return scales;
}

Expr resample(const Expr& x, const Shape& shape, const ResizeOptions& options) {
  if (options.mode == Interpolation::nearest || is_float(x.dtype()))
    return resize(x, shape, options);
  return through_floats(x, [&](const Expr& real) { return round(resize(real, shape, options)); });
}

// Opset 10 rounds a position up along the axes that shrink, and down along those that grow.
Expr legacy_resize(const Call& c) {
  const Shape shape = c[0].shape();
  const std::vector<double> scales = scales_by_axis(c.known(1), sequence(0, shape.rank()), shape);
  Expr y = c[0];
  for (const bool shrinking : {true, false}) {
    ResizeOptions options{.mode = interpolations().of(c),
                          .coordinates = ResizeCoordinates::asymmetric,
                          .rounding = shrinking ? NearestRounding::ceil : NearestRounding::floor};
    for (const double scale : scales)
      options.scales.push_back((scale < 1) == shrinking ? scale : 1);
    y = resample(y, scaled_shape(y.shape(), options.scales), options);
  }
  return y;
}

Expr resize_to_sizes(const Call& c, const Integers& axes, ResizeOptions options) {
  const Integers sizes = c.integers(3);
  if (sizes.size() != axes.size()) refuse("sizes is {}, for {} axes", sizes, axes.size());
  const Shape own = c[0].shape();
  Integers shape(own.begin(), own.end());
  const std::string_view policy = c.word("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") {
    for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
    return resample(c[0], shape, options);
  }

  std::vector<double> ratios(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i)
    ratios[i] = static_cast<double>(sizes[i]) / static_cast<double>(shape[axes[i]]);
  const double scale = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
  options.scales.assign(shape.size(), 1);
  for (const std::int64_t axis : axes) {
    options.scales[axis] = scale;
    shape[axis] = whole_length(std::round(scale * static_cast<double>(shape[axis])));
  }
  return resample(c[0], shape, options);
}

Expr resize_axes(const Call& c) {
  const Shape shape = c[0].shape();
  const Integers axes = resolve_axes(c.list("axes", sequence(0, shape.rank())), shape);
  // Opset 11 has an empty tensor in place of an omitted one.
  const auto given = [&](std::size_t i) { return c.has(i) && c.known(i).shape().elements() != 0; };
  if (given(2) == given(3)) refuse("takes exactly one of scales and sizes");

  ResizeOptions options{.mode = interpolations().of(c),
                        .coordinates = coordinate_modes().of(c),
                        .rounding = roundings().of(c)};
  if (given(3)) return resize_to_sizes(c, axes, options);
  options.scales = scales_by_axis(c.known(2), axes, shape);
  return resample(c[0], scaled_shape(shape, options.scales), options);
}

std::vector<AttributeRule> pool_attributes(const AttributeRule& own) {
  return {own,
          {"auto_pad", Holds::word, {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}},
          {"ceil_mode"},
          {"dilations", Holds::integers},
          {"kernel_shape", Holds::integers},
          {"pads", Holds::integers},
          {"strides", Holds::integers}};
}

std::vector<AttributeRule> resize_attributes() {
  return {interpolations().rule(),
          coordinate_modes().rule(),
          roundings().rule(),
          {"antialias", Holds::integer, {"0"}},
          {"axes", Holds::integers},
          {"keep_aspect_ratio_policy", Holds::word, {"stretch", "not_larger", "not_smaller"}},
          // These, like the input `roi`, change the result only in modes that are refused.
          {"cubic_coeff_a", Holds::real},
          {"exclude_outside"},
          {"extrapolation_value", Holds::real}};
}

}  // namespace

std::vector<Operator> spatial_operators() {
  using C = const Call&;
  const AttributeRule pad_mode = pad_modes().rule();

  // clang-format off
  return {
      {"Pad", 2, {data}, {pad_mode, {"pads", Holds::integers}, {"value", Holds::real}}, pad_axes},
      {"Pad", 11, {data, fixed, optional_data, optional_fixed}, {pad_mode}, pad_axes},

      {"MaxPool", 1, {data}, pool_attributes({"storage_order", Holds::integer, {"0", "1"}}),
       max_pool_and_indices, 2},
      {"AveragePool", 1, {data}, pool_attributes({"count_include_pad"}),
       [](C c) { return avg_pool(c[0], pool_options(c)); }},
      {"LpPool", 2, {data}, pool_attributes({"p"}),
       [](C c) { return lp_pool(c[0], order_of_norm(c), pool_options(c)); }},
      {"GlobalMaxPool", 1, {data}, {}, [](C c) { return global_max_pool(c[0]); }},
      {"GlobalAveragePool", 1, {data}, {}, [](C c) { return global_avg_pool(c[0]); }},
      {"GlobalLpPool", 2, {data}, {{"p"}}, global_lp_pool},

      {"Resize", 10, {data, fixed}, {interpolations().rule()}, legacy_resize},
      {"Resize", 11, {data, unused, optional_fixed, optional_fixed}, resize_attributes(),
       resize_axes},
  };
  // clang-format on
}

}  // namespace braze::importer
