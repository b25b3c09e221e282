// Reductions, and the normalisations that are made of them.
#include <algorithm>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

using Terms = std::span<const Value>;

constexpr ReduceOptions keep{.keep_dims = true};

// Gives `rule` the terms of each result in row-major order, without those that `mask` excludes.
Array reduce(DType dtype, const Array& x, const Axes& axes, bool keep_dims,
             const std::function<Value(Terms)>& rule, const std::optional<Array>& mask = {}) {
  const std::vector<bool> reduced = selected(x, axes);
  PerAxis outer;
  PerAxis inner;
  for (int axis = 0; axis < x.rank(); ++axis) {
    outer.push_back(reduced[axis] ? 1 : x.extent(axis));
    inner.push_back(reduced[axis] ? x.extent(axis) : 1);
  }
  const Shape window(inner);
  std::vector<Value> terms;
  Array result(dtype, outer, [&](const Position& origin) {
    terms.clear();
    bool varies = false;
    bool certain = true;
    for_each_position(window, [&](Position at) {
      for (int axis = 0; axis < x.rank(); ++axis) at[axis] += origin[axis];
      if (mask) {
        certain = certain && mask->at(at).is_point();
        varies |= mask->at(at).varies;
        if (mask->at(at).high == 0) return;
      }
      terms.push_back(x.at(at));
      varies |= terms.back().varies;
    });
    Value value = certain ? rule(terms) : Value::anything(dtype);
    value.varies |= varies || (!certain && is_float(dtype));
    return value;
  });
  if (keep_dims) return result;
  PerAxis kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis]) kept.push_back(x.extent(axis));
  }
  return reshape(result, kept);
}

Value product_of(DType dtype, Terms terms) {
  Value result = Value::exactly(1);
  // The largest and the smallest that a partial product can be, in any order.
  Real largest = 1;
  Real smallest = 1;
  for (const Value& term : terms) {
    if (!term.has_numbers()) return term;
    result = multiply(dtype, result, term);
    const Real least = std::min(std::fabs(term.low), std::fabs(term.high));
    largest *= std::max(term.magnitude(), 1.0L);
    if (least != 0) smallest *= std::min(least, 1.0L);
  }
  if (!is_float(dtype) || terms.size() < 2) return result;
  const Real room = highest(carried(dtype)) / 8;
  result = largest < room && smallest > 1 / room
               ? within_ulps(dtype, result, 2 * static_cast<Real>(terms.size()))
               : Value::anything(dtype);
  result.varies = true;
  return result;
}

Array negated(const Array& x) {
  return map(DType::f64, x, [](const Value& value) { return negate(value); });
}

// A quotient that may be computed through a reciprocal, or in another order with other factors.
Array roughly(const Array& x, Real ulps) {
  const Real least_step = ulp(carried(x.dtype()), 0);
  return map(x.dtype(), x, [&](const Value& value) {
    return within(x.dtype(), within_ulps(x.dtype(), value, ulps), ulps * least_step);
  });
}

// Never negative, however uncertain `x` is.
Array square(const Array& x) { return abs(x) * abs(x); }

Array standardize(const Array& centred, const Array& spread, const NormOptions& options) {
  Array result = roughly(centred / sqrt(spread + options.epsilon), 8);
  if (options.scale) result = roughly(result * *options.scale, 1);
  return options.bias ? result + *options.bias : result;
}

Array along_channels(const Array& vector, const Array& x, bool channels_last) {
  return along_axis(vector, x, channels_last ? -1 : 1);
}

NormOptions per_channel(NormOptions options, const Array& x) {
  if (options.scale) options.scale = along_channels(*options.scale, x, options.channels_last);
  if (options.bias) options.bias = along_channels(*options.bias, x, options.channels_last);
  return options;
}

}  // namespace

Axes spatial_axes(const Array& x, bool channels_last) {
  std::vector<int> axes;
  for (int axis = 2; axis < x.rank(); ++axis) axes.push_back(channels_last ? axis - 1 : axis);
  return axes;
}

Array sum(const Array& x, const Axes& axes, ReduceOptions options) {
  return reduce(x.dtype(), x, axes, options.keep_dims,
                [&](Terms terms) { return sum(x.dtype(), terms); });
}

Array product(const Array& x, const Axes& axes, ReduceOptions options) {
  return reduce(x.dtype(), x, axes, options.keep_dims,
                [&](Terms terms) { return product_of(x.dtype(), terms); });
}

Array reduce_max(const Array& x, const Axes& axes, ReduceOptions options) {
  const Value start = Value::exactly(is_float(x.dtype()) ? -infinity : lowest(x.dtype()));
  return reduce(x.dtype(), x, axes, options.keep_dims, [&](Terms terms) {
    Value result = terms.size() == 1 ? terms[0] : start;
    for (const Value& term : terms.subspan(terms.size() == 1 ? 1 : 0)) {
      result = maximum(result, term);
    }
    return result;
  });
}

Array reduce_min(const Array& x, const Axes& axes, ReduceOptions options) {
  if (is_float(x.dtype())) return -reduce_max(-x, axes, options);
  return reduce(x.dtype(), x, axes, options.keep_dims, [&](Terms terms) {
    Value result = Value::exactly(highest(x.dtype()));
    for (const Value& term : terms) result = minimum(result, term);
    return result;
  });
}

Array any(const Array& x, const Axes& axes, ReduceOptions options) {
  return reduce_max(x, axes, options);
}

Array all(const Array& x, const Axes& axes, ReduceOptions options) {
  return reduce_min(x, axes, options);
}

Array l1_norm(const Array& x, const Axes& axes, ReduceOptions options) {
  return sum(abs(x), axes, options);
}

Array l2_norm(const Array& x, const Axes& axes, ReduceOptions options) {
  return sqrt(sum(square(x), axes, options));
}

Array logsumexp(const Array& x, const Axes& axes, ReduceOptions options) {
  const Array peak = reduce_max(x, axes, keep);
  const Array shift = where(is_inf(peak), 0, peak);
  const Array logarithm = log(sum(exp(x - shift), axes, options));
  return logarithm + reshape(shift, logarithm.shape());
}

Array mean(const Array& x, const Axes& axes, const MeanOptions& options) {
  const auto rule = [&](Terms terms) {
    if (options.mask && terms.empty()) return Value::either_zero();
    return average(x.dtype(), terms, static_cast<Real>(terms.size()));
  };
  return reduce(x.dtype(), x, axes, options.keep_dims, rule, options.mask);
}

Array variance(const Array& x, const Axes& axes, const VarianceOptions& options) {
  const auto rule = [&](Terms terms) {
    if (options.mask && terms.empty()) return Value::either_zero();
    return average(x.dtype(), terms,
                   std::max(static_cast<Real>(terms.size()) - options.correction, 0.0L));
  };
  const Array centred = x - mean(x, axes, {.keep_dims = true, .mask = options.mask});
  return reduce(x.dtype(), square(centred), axes, options.keep_dims, rule, options.mask);
}

Array argmax(const Array& x, const Axes& axes, ArgOptions options) {
  return reduce(DType::i64, x, axes, options.keep_dims,
                [&](Terms terms) { return position_of_max(terms, options.last); });
}

Array argmin(const Array& x, const Axes& axes, ArgOptions options) {
  return argmax(negated(x), axes, options);
}

Array softmax(const Array& x, const Axes& axes, const SoftmaxOptions& options) {
  const Array mask = options.mask.value_or(true);
  const Array scores = where(mask, x, -INFINITY);
  const Array weights = exp(scores - reduce_max(scores, axes, keep));
  return where(mask, roughly(weights / sum(weights, axes, keep), 2), 0);
}

Array log_softmax(const Array& x, const Axes& axes) {
  const Array shifted = x - reduce_max(x, axes, keep);
  return shifted - log(sum(exp(shifted), axes, keep));
}

Array lp_normalize(const Array& x, const Axes& axes, const LpNormalizeOptions& options) {
  const double p = options.p;
  const Array norm = pow(abs(sum(pow(abs(x), p), axes, keep)), 1 / p);
  return roughly(where(equal(norm, 0), 0, x / norm), 2);
}

Array layer_norm(const Array& x, const Axes& axes, const NormOptions& options) {
  return standardize(x - mean(x, axes, {.keep_dims = true}), variance(x, axes, {.keep_dims = true}),
                     options);
}

Array rms_norm(const Array& x, const Axes& axes, const NormOptions& options) {
  return standardize(x, mean(square(x), axes, {.keep_dims = true}), options);
}

Array instance_norm(const Array& x, const NormOptions& options) {
  return layer_norm(x, spatial_axes(x, options.channels_last), per_channel(options, x));
}

Array group_norm(const Array& x, std::int64_t groups, const NormOptions& options) {
  if (x.shape().elements() == 0) return x;
  const std::int64_t size = x.extent(options.channels_last ? -1 : 1) / groups;
  const Array grouped = reshape(x, options.channels_last ? PerAxis{x.extent(0), -1, groups, size}
                                                         : PerAxis{x.extent(0), groups, size, -1});
  const Axes axes = options.channels_last ? Axes{1, 3} : Axes{2, 3};
  const Array centred = grouped - mean(grouped, axes, {.keep_dims = true});
  const Array spread = broadcast(variance(grouped, axes, {.keep_dims = true}), grouped.shape());
  return standardize(reshape(centred, x.shape()), reshape(spread, x.shape()),
                     per_channel(options, x));
}

Array batch_norm(const Array& x, const Array& mean, const Array& variance,
                 const NormOptions& options) {
  const Array centred = x - along_channels(mean, x, options.channels_last);
  const Array spread = along_channels(variance, x, options.channels_last);
  const NormOptions placed = per_channel(options, x);
  Array as_written = standardize(centred, spread, placed);
  if (!placed.scale) return as_written;
  // The scale may join each channel's factor first, which overflows for other values.
  Array folded = roughly(centred * roughly(*placed.scale / sqrt(spread + options.epsilon), 8), 1);
  if (placed.bias) folded = folded + *placed.bias;
  return {x.dtype(), x.shape(), [&](const Position& at) {
            Value either = as_written.at(at);
            if (!either.is_finite() || !folded.at(at).is_finite()) either.include(folded.at(at));
            return either;
          }};
}

}  // namespace braze::reference
