// Random matrix products and convolutions, and the layers that the compiler merges with them.
#include "tests/property/operations.h"

namespace braze::test {
namespace {

using Result = std::optional<Named>;

Named constant(Builder& builder, const Array& values) {
  return builder.define(
      builder.trial().constant(values),
      fmt::format("constant {}{}", to_string(values.dtype()), to_string(values.shape())));
}

/// The other operand, which is a weight as often as not.
Named partner(Builder& builder, DType dtype, const Shape& shape) {
  if (builder.random().one_in(2)) return builder.tensor(dtype, shape);
  return constant(builder, builder.data(dtype, shape));
}

/// Scaling by these is exact, so it does not matter on which side of a sum the compiler does it.
Named powers_of_two(Builder& builder, DType dtype, const Shape& shape) {
  Random own(builder.random().bits());
  std::vector<Real> numbers(shape.elements());
  for (Real& number : numbers) number = own.pick({0x1p-6L, 0x1p-4L, 0x1p-3L, 0.5L});
  return constant(builder, Array::of(dtype, shape, numbers));
}

/// Applies `f` to `x`, a scale and a zero point. Those serve all of `x`, or vary along one axis.
template <typename F>
Named with_quantization(Builder& builder, const Named& x, DType narrow, DType wide, const F& f) {
  Random& random = builder.random();
  const int axis = random_axis(random, x);
  const Shape shape = {random.one_in(2) ? 1 : x.array.extent(axis)};
  const Named scale = powers_of_two(builder, wide, shape);
  const Array zeros = broadcast(Array::of(narrow, {}, {0}), shape);
  const Named zero = constant(builder, random.one_in(3) ? zeros : builder.data(narrow, shape));
  return builder.apply(
      fmt::format("{} along {}", to_string(narrow), axis),
      [&](const auto& y, const auto& step, const auto& origin) { return f(y, step, origin, axis); },
      x, scale, zero);
}

/// A constant, as models store them: plain, transposed, in half floats, or in 8 or 4 bits.
Named weights(Builder& builder, DType dtype, const Shape& shape) {
  Random& random = builder.random();
  const int kind = random.below(8);
  const DType byte = random.pick({DType::i8, DType::u8});
  const auto expand = [&](const Named& integers) {
    return with_quantization(builder, integers, byte, dtype,
                             [](const auto& q, const auto& step, const auto& zero, int axis) {
                               return dequantize(q, step, {.zero_point = zero, .axis = axis});
                             });
  };
  const auto stored = [&](DType type, const Shape& own) {
    return constant(builder, builder.data(type, own));
  };
  if (kind == 0)
    return builder.convert(stored(random.pick({DType::f16, DType::bf16}), shape), dtype);
  if (kind == 1 || kind == 2) return expand(stored(byte, shape));
  if (kind == 3 && shape[-1] % 2 == 0) {
    const Shape packed = reference::with_extent(shape, shape.rank() - 1, shape[-1] / 2);
    return expand(builder.apply(
        "unpacked", [](const auto& y) { return unpack_int4(y); }, stored(byte, packed)));
  }
  if (kind != 4) return stored(dtype, shape);
  PerAxis swapped(shape);
  std::swap(swapped[shape.rank() - 2], swapped[shape.rank() - 1]);
  return builder.apply(
      "transposed", [](const auto& y) { return transpose(y); }, stored(dtype, swapped));
}

/// A layer has weights, and may be twice the work of any other step.
enum class Role : bool { operation, layer };

bool is_affordable(std::int64_t work, Role role) {
  return Builder::affordable(role == Role::layer ? work / 2 : work);
}

Result random_linear(Builder& builder, const Named& x) {
  const int columns = builder.random().pick({1, 3, 8, 16, 24, 33, 64, 100, 600});
  if (x.rank() == 0 || !is_affordable(x.shape().elements() * columns, Role::layer) ||
      !Builder::affordable(x.array.extent(-1) * columns) || x.array.extent(-1) == 0 ||
      !Builder::affordable(x.shape().elements() / x.array.extent(-1) * columns))
    return std::nullopt;
  return builder.apply(
      "", [](const auto& a, const auto& b) { return matmul(a, b); }, x,
      weights(builder, x.dtype(), {x.array.extent(-1), columns}));
}

Result random_requantization(Builder& builder, const Named& x) {
  if (x.rank() == 0) return std::nullopt;
  const DType byte = builder.random().pick({DType::i8, DType::u8});
  return with_quantization(builder, x, byte, x.dtype(),
                           [&](const auto& y, const auto& step, const auto& zero, int axis) {
                             return dequantize(
                                 quantize(y, step, byte, {.zero_point = zero, .axis = axis}), step,
                                 {.zero_point = zero, .axis = axis});
                           });
}

/// What is left of a batch norm at inference.
Result random_scale_and_shift(Builder& builder, const Named& x) {
  if (x.rank() == 0) return std::nullopt;
  const int axis = builder.random().pick({x.rank() - 1, std::min(1, x.rank() - 1)});
  PerAxis shape = x.shape()[axis];
  while (axis + shape.size() < x.rank()) shape.push_back(1);
  const Named scale = powers_of_two(builder, x.dtype(), shape);
  const Named shift = constant(builder, builder.data(x.dtype(), shape));
  return builder.apply(
      "", [](const auto& y, const auto& a, const auto& b) { return (y * a) + b; }, x, scale, shift);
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

template <bool IsTransposed, Role Kind = Role::operation>
Result random_convolution(Builder& builder, const Named& x) {
  if (x.rank() < 3 || x.rank() > 5 || x.shape().elements() == 0) return std::nullopt;
  Random& random = builder.random();
  ConvOptions options{.channels_last = random.one_in(2)};
  const std::int64_t channels = x.array.extent(options.channels_last ? -1 : 1);
  options.groups = random.pick<std::int64_t>({1, 1, channels, channels % 2 == 0 ? 2 : 1});
  const std::int64_t outputs = Kind == Role::layer && options.groups <= 2
                                   ? random.pick({4, 8, 16, 24, 33})
                                   : random.pick({1, 1, 2, 9, 17});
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
  if (!is_affordable(work, Kind) || !Builder::affordable(Shape(shape).elements()))
    return std::nullopt;
  const auto convolve = [&](const auto& input, const auto& weights) {
    return IsTransposed ? conv_transpose(input, weights, options) : conv(input, weights, options);
  };
  return builder.apply(
      fmt::format("strides {}, dilations {}, padding {} {} {}, groups {}{}",
                  to_string(options.strides), to_string(options.dilations), to_string(automatic),
                  to_string(options.padding.begin), to_string(options.padding.end), options.groups,
                  options.channels_last ? ", channels_last" : ""),
      convolve, x, (Kind == Role::layer ? weights : partner)(builder, x.dtype(), shape));
}

}  // namespace

std::vector<Operation> contracting_operations() {
  return {{"matmul", Family::reduction, is_number, random_product, 6},
          {"conv", Family::window, is_float, random_convolution<false>, 8},
          {"conv_transpose", Family::window, is_float, random_convolution<true>, 5},
          {"linear", Family::reduction, is_float, random_linear},
          {"conv_layer", Family::window, is_float, random_convolution<false, Role::layer>},
          {"requantize", Family::elementwise, is_float, random_requantization},
          {"scale_and_shift", Family::elementwise, is_float, random_scale_and_shift}};
}

}  // namespace braze::test
