// Random matrix products and convolutions.
#include "tests/property/operations.h"

namespace braze::test {
namespace {

using Result = std::optional<Named>;

/// The other operand, which is a weight as often as not.
Named partner(Builder& builder, DType dtype, const Shape& shape) {
  if (builder.random().one_in(2)) return builder.tensor(dtype, shape);
  return builder.define(builder.trial().constant(builder.data(dtype, shape)),
                        fmt::format("constant {}{}", to_string(dtype), to_string(shape)));
}

Result random_product(Builder& builder, const Named& x) {
  Random& random = builder.random();
  const int columns = random.pick({1, 2, 5, 8, 16, 19, 40});
  if (x.rank() == 0 || !Builder::affordable(x.shape().elements() * columns)) return std::nullopt;
  const bool is_left = random.one_in(2) || x.rank() == 1;
  PerAxis shape;
  for (int axis = random.one_in(3) ? 0 : x.rank(); axis < x.rank() - 2; ++axis)
    shape.push_back(random.one_in(3) ? 1 : x.shape()[axis]);
  shape.push_back(is_left ? x.array.extent(-1) : columns);
  shape.push_back(is_left ? columns : x.array.extent(-2));
  if (!Builder::affordable(Shape(shape).elements())) return std::nullopt;
  const Named other = partner(builder, x.dtype(), shape);
  const auto product = [](const auto& a, const auto& b) { return matmul(a, b); };
  return builder.apply("", product, is_left ? x : other, is_left ? other : x);
}

template <bool IsTransposed>
Result random_convolution(Builder& builder, const Named& x) {
  if (x.rank() < 3 || x.rank() > 5 || x.shape().elements() == 0) return std::nullopt;
  Random& random = builder.random();
  ConvOptions options{.channels_last = random.one_in(2)};
  const std::int64_t channels = x.array.extent(options.channels_last ? -1 : 1);
  options.groups = random.pick<std::int64_t>({1, 1, channels, channels % 2 == 0 ? 2 : 1});
  const std::int64_t outputs = random.pick({1, 1, 2, 9, 17});
  PerAxis shape = IsTransposed ? PerAxis{channels, outputs}
                               : PerAxis{outputs * options.groups, channels / options.groups};
  std::int64_t work = x.shape().elements() * outputs;
  const auto automatic = static_cast<AutoPad>(random.one_in(3) ? 2 + random.below(2) : 0);
  options.padding = automatic;
  for (int axis = 2; axis < x.rank(); ++axis) {
    const int taps = random.pick({1, 2, 3, 3, 4});
    const int dilation = random.pick({1, 1, 1, 2});
    const int span = dilation * (taps - 1);
    shape.push_back(taps);
    options.strides.push_back(random.pick({1, 1, 2, 3}));
    options.dilations.push_back(dilation);
    work *= (span + 1) * (IsTransposed ? options.strides[axis - 2] : 1);
    if (automatic != AutoPad::notset) continue;
    options.padding.begin.push_back(random.pick({0, span / 2}));
    options.padding.end.push_back(span - options.padding.begin[axis - 2]);
  }
  if (!Builder::affordable(work) || !Builder::affordable(Shape(shape).elements()))
    return std::nullopt;
  const auto convolve = [&](const auto& input, const auto& weights) {
    return IsTransposed ? conv_transpose(input, weights, options) : conv(input, weights, options);
  };
  return builder.apply(
      fmt::format("strides {}, dilations {}, padding {} {} {}, groups {}{}",
                  to_string(options.strides), to_string(options.dilations), to_string(automatic),
                  to_string(options.padding.begin), to_string(options.padding.end), options.groups,
                  options.channels_last ? ", channels_last" : ""),
      convolve, x, partner(builder, x.dtype(), shape));
}

}  // namespace

std::vector<Operation> contracting_operations() {
  return {{"matmul", Family::reduction, is_number, random_product, 6},
          {"conv", Family::window, is_float, random_convolution<false>, 8},
          {"conv_transpose", Family::window, is_float, random_convolution<true>, 5}};
}

}  // namespace braze::test
