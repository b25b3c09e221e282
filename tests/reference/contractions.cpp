// Matrix products and convolutions, each result as the sum of its own list of products.
#include <algorithm>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

using Factors = std::pair<Value, Value>;

/// `factors` gives the two of a result at each position of `summed`.
Array sum_of_products(
    DType dtype, const PerAxis& shape, const Shape& summed,
    const std::function<Factors(const Position& result, const Position& term)>& factors) {
  std::vector<Value> left;
  std::vector<Value> right;
  for_each_position(shape, [&](const Position& result) {
    for_each_position(summed, [&](const Position& term) {
      const auto [a, b] = factors(result, term);
      left.push_back(a);
      right.push_back(b);
    });
  });
  const Shape terms = {Shape(shape).elements(), summed.elements()};
  return reshape(
      sum(multiply(Array(dtype, terms, std::move(left)), Array(dtype, terms, std::move(right))), 1),
      shape);
}

/// Rounds a half float that is still carried.
Array rounded(const Array& x) { return cast(x, x.dtype()); }

std::int64_t entry(const PerAxis& list, int axis, std::int64_t otherwise) {
  return list.empty() ? otherwise : list[axis];
}

struct Window {
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t begin;
  std::int64_t outputs;
};

Window window_of(const ConvOptions& options, int axis, std::int64_t length, std::int64_t taps,
                 bool is_transposed) {
  Window w{entry(options.strides, axis, 1), entry(options.dilations, axis, 1),
           entry(options.padding.begin, axis, 0), 0};
  const std::int64_t span = (w.dilation * (taps - 1)) + 1;
  const std::int64_t padding = w.begin + entry(options.padding.end, axis, 0);
  const std::int64_t whole =
      ((length - 1) * w.stride) + span + entry(options.output_padding, axis, 0);
  w.outputs = is_transposed ? whole - padding : (length + padding - span + w.stride) / w.stride;
  const AutoPad mode = options.padding.automatic;
  if (mode != AutoPad::same_upper && mode != AutoPad::same_lower) return w;
  w.outputs = is_transposed ? length * w.stride : (length + w.stride - 1) / w.stride;
  const std::int64_t total =
      is_transposed ? whole - w.outputs : ((w.outputs - 1) * w.stride) + span - length;
  w.begin = (std::max<std::int64_t>(total, 0) + (mode == AutoPad::same_lower ? 1 : 0)) / 2;
  return w;
}

Array convolve(const Array& given, const Array& kernel, const ConvOptions& options,
               bool is_transposed) {
  const int spatial = given.rank() - 2;
  PerAxis to_second = {0, spatial + 1};
  PerAxis to_last = {0};
  for (int axis = 1; axis <= spatial; ++axis) {
    to_second.push_back(axis);
    to_last.push_back(axis + 1);
  }
  to_last.push_back(1);
  const Array x = rounded(options.channels_last ? permute(given, to_second) : given);
  const Array weights = rounded(kernel);

  const std::int64_t inputs = x.extent(1) / options.groups;
  const std::int64_t outputs =
      is_transposed ? weights.extent(1) : weights.extent(0) / options.groups;
  PerAxis shape = {x.extent(0), outputs * options.groups};
  PerAxis summed = {inputs};
  std::vector<Window> windows;
  for (int axis = 0; axis < spatial; ++axis) {
    summed.push_back(weights.extent(axis + 2));
    shape.push_back(windows
                        .emplace_back(window_of(options, axis, x.extent(axis + 2),
                                                weights.extent(axis + 2), is_transposed))
                        .outputs);
  }
  const Array y =
      sum_of_products(x.dtype(), shape, summed, [&](const Position& at, const Position& term) {
        const std::int64_t channel = (at[1] / outputs * inputs) + term[0];
        Position source = {at[0], channel};
        Position tap =
            is_transposed ? Position{channel, at[1] % outputs} : Position{at[1], term[0]};
        for (int axis = 0; axis < spatial; ++axis) {
          const Window& w = windows[axis];
          const std::int64_t shift = (term[axis + 1] * w.dilation) - w.begin;
          const std::int64_t spread = at[axis + 2] - shift;
          tap.push_back(term[axis + 1]);
          if (is_transposed) {
            source.push_back(spread % w.stride == 0 ? spread / w.stride : -1);
          } else {
            source.push_back((at[axis + 2] * w.stride) + shift);
          }
        }
        if (x.contains(source)) return Factors(x.at(source), weights.at(tap));
        // Whether the padding meets the weights is not specified.
        const Value weight = weights.at(tap);
        return Factors(Value::exactly(0), weight.is_finite() ? weight : Value::anything(x.dtype()));
      });
  return options.channels_last ? permute(y, to_last) : y;
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), b.rank() == 1 ? -1 : -2);
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), -1);
  const Array left = rounded(a);
  const Array right = rounded(b);
  const Shape shape = broadcast_shapes(with_extent(a.shape(), a.rank() - 1, 1),
                                       with_extent(b.shape(), b.rank() - 2, 1));
  return sum_of_products(a.dtype(), shape, {a.extent(-1)},
                         [&](const Position& at, const Position& term) {
                           Position in_left = at;
                           Position in_right = at;
                           in_left[at.size() - 1] = in_right[at.size() - 2] = term[0];
                           return Factors(left.at(in_left), right.at(in_right));
                         });
}

Array conv(const Array& x, const Array& weights, const ConvOptions& options) {
  return convolve(x, weights, options, /*is_transposed=*/false);
}

Array conv_transpose(const Array& x, const Array& weights, const ConvOptions& options) {
  return convolve(x, weights, options, /*is_transposed=*/true);
}

}  // namespace braze::reference
