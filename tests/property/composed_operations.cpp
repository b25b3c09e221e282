// Random transforms, quantisation, sampling, recurrent layers and selections: operations that braze
// composes of others, and that the reference computes from their definitions.
#include "tests/property/operations.h"

namespace braze::test {
namespace {

using Result = std::optional<Named>;

bool is_wide_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }
bool is_byte(DType dtype) { return dtype == DType::i8 || dtype == DType::u8; }
bool is_short_integer(DType dtype) { return is_integer(dtype) && size_of(dtype) <= 2; }
bool has_plain_bits(DType dtype) { return is_integer(dtype) || is_wide_float(dtype); }

/// An input of multiples of `unit`, from `low` to `high` of them.
Named multiples(Builder& builder, DType dtype, const Shape& shape, std::int64_t low,
                std::int64_t high, Real unit = 1) {
  Random own(builder.random().bits());
  std::vector<Real> numbers(shape.elements());
  for (Real& number : numbers) number = unit * own.between(low, high);
  return builder.input(Array::of(dtype, shape, numbers));
}

/// `x` with `rank` axes, by adding leading ones or merging them.
Named with_rank(Builder& builder, const Named& x, int rank) {
  PerAxis shape = -1;
  for (int axis = 1 - rank; axis < 0; ++axis)
    shape.push_back(x.rank() + axis < 0 ? 1 : x.shape()[axis]);
  return builder.define(both([&](const auto& y) { return reshape(y, shape); }, x),
                        fmt::format("reshape({}, {})", x.name, to_string(shape)));
}

bool is_small(const Named& x, std::int64_t work_for_each) {
  return x.rank() > 0 && x.shape().elements() > 0 &&
         Builder::affordable(x.shape().elements() * work_for_each);
}

// The bits of a NaN are not specified.
Result random_bitcast(Builder& builder, const Named& x) {
  DType dtype = DType::boolean;
  while (dtype == DType::boolean || size_of(dtype) != size_of(x.dtype()))
    dtype = builder.random().pick(all_types);
  return builder.apply(
      std::string(to_string(dtype)),
      [&](const auto& y) { return bitcast(where(is_nan(y), 1, y), dtype); }, x);
}

template <bool IsInverse>
Result random_quantization(Builder& builder, const Named& x) {
  if (x.rank() == 0) return {};
  Random& random = builder.random();
  const int axis = random_axis(random, x);
  const Shape shape = {random.one_in(2) ? 1 : x.array.extent(axis)};
  const DType narrow = IsInverse ? x.dtype() : random.pick({DType::i8, DType::u8, DType::i16});
  const Named scale = multiples(builder, IsInverse ? DType::f32 : x.dtype(), shape, 1, 40, 0.01L);
  return builder.apply(
      fmt::format("{}, axis {}", to_string(narrow), axis),
      [&](const auto& y, const auto& step, const auto& zero) {
        if constexpr (IsInverse)
          return dequantize(y, step, {.zero_point = zero, .axis = axis});
        else
          return quantize(y, step, narrow, {.zero_point = zero, .axis = axis});
      },
      x, scale, builder.tensor(narrow, shape));
}

Result random_unpack(Builder& builder, const Named& x) {
  if (!is_small(x, 2)) return {};
  return builder.apply("", [](const auto& y) { return unpack_int4(y); }, x);
}

template <bool IsNormal>
Result random_noise(Builder& builder, const Named& x) {
  const Named seed = multiples(builder, DType::i64, {}, -1'000'000, 1'000'000, 0x1000001);
  const symbolic::Dims dims = symbolic::shape(x.expr);
  const Twin noise = IsNormal ? Twin{random_normal(seed.expr, dims, x.dtype()),
                                     random_normal(seed.array, x.shape(), x.dtype())}
                              : Twin{random_uniform(seed.expr, dims, x.dtype()),
                                     random_uniform(seed.array, x.shape(), x.dtype())};
  return builder.define({x.expr + noise.expr, x.array + noise.array},
                        fmt::format("{} + {}({})", x.name, builder.step().operation, seed.name));
}

/// `f(x, z, window, n)` transforms the real `x`, or the complex `z` that has it for its real part.
/// The window has `n` elements, which is no more than a row has.
template <typename F>
Operation transform(std::string_view name, F f) {
  const auto make = [f](Builder& builder, const Named& x) -> Result {
    if (x.rank() == 0 || x.rank() > 6 || !is_small(x, x.array.extent(-1))) return {};
    const std::int64_t n = builder.random().between(1, x.array.extent(-1));
    return builder.apply(
        fmt::format("n {}", n),
        [&]<typename T>(const T& real, const T& imaginary, const T& window) {
          const T both_parts = stack(std::vector{real, imaginary}, x.rank());
          return f(real, both_parts, window, n);
        },
        x, builder.tensor(x.dtype(), x.shape()), builder.tensor(x.dtype(), {n}));
  };
  return {name, Family::reduction, is_wide_float, make};
}

Result random_grid_sample(Builder& builder, const Named& x) {
  if (!is_small(x, 16)) return {};
  Random& random = builder.random();
  const int axes = random.pick({1, 2, 2, 3});
  const Named image = with_rank(builder, x, 2 + axes);
  const GridSampleOptions options{
      .mode = random.pick({Interpolation::nearest, Interpolation::linear, Interpolation::cubic}),
      .padding_mode =
          random.pick({GridPadding::zeros, GridPadding::border, GridPadding::reflection}),
      .align_corners = random.one_in(2)};
  const Shape points = {image.shape()[0], random.pick({1, 5, 19}), axes};
  if (!Builder::affordable(points.elements() * image.shape()[1] * 16)) return {};
  return builder.apply(
      fmt::format("mode {}, outside {}, corners {}", static_cast<int>(options.mode),
                  static_cast<int>(options.padding_mode), options.align_corners),
      [&](const auto& y, const auto& grid) { return grid_sample(y, grid, options); }, image,
      multiples(builder, x.dtype(), points, -20, 20, 0.125L));
}

Result random_roi_align(Builder& builder, const Named& x) {
  if (!is_small(x, 16)) return {};
  Random& random = builder.random();
  const Named image = with_rank(builder, x, 4);
  const RoiAlignOptions options{.spatial_scale = random.pick({0.5, 1.0}),
                                .sampling_ratio = random.pick({1, 2}),
                                .aligned = random.one_in(2)};
  const int side = random.pick({1, 2, 4});
  const Named regions = multiples(builder, x.dtype(), {3, 4}, -3, 4 * image.shape()[2], 0.25L);
  return builder.apply(
      fmt::format("2 by {}, scale {}, samples {}, aligned {}", side, options.spatial_scale,
                  options.sampling_ratio, options.aligned),
      [&](const auto& y, const auto& boxes, const auto& owners) {
        return roi_align(y, boxes, owners, 2, side, options);
      },
      image, regions, multiples(builder, DType::i64, {3}, 0, image.shape()[0] - 1));
}

/// `f(x, w, r, options)` is the layer.
template <typename F>
Operation recurrent(std::string_view name, int gates, F f) {
  const auto make = [=](Builder& builder, const Named& x) -> Result {
    Random& random = builder.random();
    const int width = random.pick({1, 3, 8, 17});
    if (!is_small(x, std::int64_t{gates} * width) || x.shape()[-1] > 64) return {};
    const RecurrentOptions options{.reverse = random.one_in(3),
                                   .linear_before_reset = random.one_in(2)};
    const Named steps = with_rank(builder, x, 3);
    if (!Builder::affordable(steps.shape()[1] * width * width * gates * 4)) return {};
    const Named w = multiples(builder, x.dtype(), {gates * width, x.shape()[-1]}, -4, 4, 0.0625L);
    const Named r = multiples(builder, x.dtype(), {gates * width, width}, -4, 4, 0.0625L);
    return builder.apply(
        fmt::format("the first 4 steps, reverse {}, linear_before_reset {}", options.reverse,
                    options.linear_before_reset),
        [&](const auto& y, const auto& a, const auto& b) {
          return f(slice(y, 0, 0, std::min<std::int64_t>(steps.shape()[0], 4)), a, b, options)
              .outputs;
        },
        steps, w, r);
  };
  return {name, Family::reduction, is_wide_float, make};
}

// A trial's results have sizes that are known beforehand, so the three below sum what they select.

Result random_compress(Builder& builder, const Named& x) {
  if (x.rank() == 0) return {};
  const int axis = random_axis(builder.random(), x);
  return builder.apply(
      fmt::format("summed along {}", axis),
      [&](const auto& y, const auto& keep) { return sum(compress(y, keep, axis), axis); }, x,
      multiples(builder, DType::boolean, {x.array.extent(axis)}, 0, 1));
}

Result random_nonzero(Builder& builder, const Named& x) {
  if (!is_small(x, x.rank()) || x.shape().elements() > 500) return {};
  return builder.apply(
      "as a sum of running sums", [](const auto& mask) { return sum(cumsum(nonzero(mask), 1), 1); },
      multiples(builder, x.dtype(), x.shape(), 0, 1));
}

Result random_suppression(Builder& builder, const Named& x) {
  Random& random = builder.random();
  const Shape shape = {random.pick({1, 2}), random.pick({1, 3}), random.pick({1, 7, 40})};
  const Named boxes = multiples(builder, x.dtype(), {shape[0], shape[2], 4}, 0, 5);
  return builder.apply(
      "as a sum of running sums",
      [](const auto& corners, const auto& scores) {
        return sum(cumsum(non_max_suppression(corners, scores), 0), 0);
      },
      boxes, multiples(builder, x.dtype(), shape, 0, 15, 0.0625L));
}

}  // namespace

std::vector<Operation> composed_operations() {
  return {
      {"bitcast", Family::elementwise, has_plain_bits, random_bitcast},
      {"quantize", Family::elementwise, is_wide_float, random_quantization<false>},
      {"dequantize", Family::elementwise, is_short_integer, random_quantization<true>},
      {"random_uniform", Family::elementwise, is_wide_float, random_noise<false>},
      {"random_normal", Family::elementwise, is_wide_float, random_noise<true>},
      {"unpack_int4", Family::view, is_byte, random_unpack},
      {"grid_sample", Family::view, is_wide_float, random_grid_sample},
      {"roi_align", Family::view, is_wide_float, random_roi_align},
      transform("fft", [](auto&, auto& z, auto&, auto) { return fft(z); }),
      transform("ifft", [](auto&, auto& z, auto&, auto) { return ifft(z); }),
      transform("rfft", [](auto& x, auto&, auto&, auto) { return rfft(x); }),
      transform("irfft", [](auto&, auto& z, auto&, auto n) { return irfft(z, n); }),
      transform("stft", [](auto& x, auto&, auto& window, auto n) { return stft(x, window, n); }),
      recurrent("rnn", 1, [](const auto&... all) { return rnn(all...); }),
      recurrent("gru", 3, [](const auto&... all) { return gru(all...); }),
      recurrent("lstm", 4, [](const auto&... all) { return lstm(all...); }),
      {"compress", Family::reduction, is_number, random_compress},
      {"nonzero", Family::reduction, any_type, random_nonzero},
      {"non_max_suppression", Family::reduction, is_wide_float, random_suppression},
  };
}

}  // namespace braze::test
