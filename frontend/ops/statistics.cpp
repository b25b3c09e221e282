// The reductions, and the normalisations that are made of them. Floats are widened on the way in
// and carried on the way out, so that counts and epsilons are never held in a half type.

#include <braze/ops/normalization.h>
#include <braze/ops/reductions.h>

#include <cmath>
#include <limits>

#include "frontend/call.h"

namespace braze {

using namespace frontend;
using ir::Combiner;

namespace {

/// A call that works along some axes of one tensor. Its statistics keep those axes, with length 1.
class Reduction : public Call {
 public:
  Reduction(const char* name, const Operand& operand, Elements accepted, const Axes& over)
      : Call(name, operand), x(tensor(operand, accepted)), axes(Call::axes(over, x)) {}

  Value combine(Combiner combiner, Value values) { return reduce_in_place(combiner, values, axes); }
  Value sum(Value values) { return combine(Combiner::sum, values); }
  Value lp_norm(Value values, double p) { return root(sum(power_of_magnitude(values, p)), p); }

  std::int64_t count() const {
    std::int64_t count = 1;
    for (const std::int64_t axis : axes) count *= shape_of(x)[axis];
    return count;
  }

  /// Null if there is no mask.
  Value mask(const std::optional<Expr>& given) {
    if (!given) return {};
    const Value value = tensor(*given, Elements::booleans);
    check(ir::check_broadcast(shape_of(value), shape_of(x)));
    return value;
  }

  Value masked(Value mask, Value values, double otherwise) {
    return mask ? apply<ir::WhereOp>(mask, values, number(otherwise, values)) : values;
  }

  /// How many elements `mask` keeps, in the type of `like`.
  Value count(Value mask, Value like) {
    if (!mask) return number(static_cast<double>(count()), like);
    Extents shape(rank_of(x) - rank_of(mask), 1);
    llvm::append_range(shape, shape_of(mask));
    Extents own_axes;
    std::int64_t repeats = 1;
    for (const std::int64_t axis : axes) {
      if (shape[axis] == 1) {
        repeats *= shape_of(x)[axis];
      } else {
        own_axes.push_back(axis);
      }
    }
    const Value ones = cast(reshape(mask, shape), element_of(like));
    const Value kept = reduce_in_place(Combiner::sum, ones, own_axes);
    return repeats == 1 ? kept : apply<ir::MulOp>(kept, number(static_cast<double>(repeats), like));
  }

  Value mean(Value values, Value mask) {
    if (!mask) return Call::mean(values, axes);
    const Value divisor = apply<ir::MaximumOp>(count(mask, values), number(1, values));
    return apply<ir::DivOp>(sum(masked(mask, values, 0)), divisor);
  }

  Expr finish_statistic(Value statistic, bool keep_dims) {
    if (keep_dims) return finish(statistic);
    return finish(reshape(statistic, check(ir::reduced_shape(shape_of(x), axes))));
  }

  const Value x;
  const Extents axes;
};

constexpr double infinity = std::numeric_limits<double>::infinity();

Expr combine(const char* name, Combiner combiner, Elements accepted, const Operand& x,
             const Axes& axes, const ReduceOptions& options) {
  Reduction r(name, x, accepted, axes);
  return r.finish(options.keep_dims ? r.combine(combiner, r.x) : r.reduce(combiner, r.x, r.axes));
}

Expr position_of(const char* name, Combiner combiner, const Operand& x, const Axes& axes,
                 const ArgOptions& options) {
  Reduction r(name, x, Elements::any, axes);
  if (r.count() == 0) {
    r.fail("axes {} of shape {} hold no element to choose", ir::describe(r.axes),
           ir::describe(shape_of(r.x)));
  }
  IndexExpr position;
  for (const std::int64_t axis : r.axes) {
    position = (position * shape_of(r.x)[axis]) + IndexExpr::variable(axis);
  }
  const Combiner tie_break = options.last ? Combiner::max : Combiner::min;
  const Value positions = r.compact_iota(shape_of(r.x), position);
  const Value candidates = r.apply<ir::WhereOp>(r.attains(r.x, r.combine(combiner, r.x)), positions,
                                                r.identity(tie_break, positions));
  return r.finish_statistic(r.cast(r.combine(tie_break, candidates), r.getI64Type()),
                            options.keep_dims);
}

/// A number in the type of `x`, for a parameter that must be finite and not negative.
Value parameter(Call& call, const char* name, double value, Value x) {
  if (!(value >= 0 && std::isfinite(value))) {
    call.fail("{} is {}; expected a finite number that is not negative", name, value);
  }
  return call.number(value, x);
}

/// `1 / sqrt(variance + epsilon)`.
Value inverse_deviation(Call& call, Value variance, const NormOptions& options) {
  const Value epsilon = parameter(call, "epsilon", options.epsilon, variance);
  return call.apply<ir::RsqrtOp>(call.apply<ir::AddOp>(variance, epsilon));
}

Value divide_by_rms(Call& call, Value x, llvm::ArrayRef<std::int64_t> axes,
                    const NormOptions& options) {
  const Value mean_square = call.mean(call.apply<ir::MulOp>(x, x), axes);
  return call.apply<ir::MulOp>(x, inverse_deviation(call, mean_square, options));
}

Value standardize(Call& call, Value x, llvm::ArrayRef<std::int64_t> axes,
                  const NormOptions& options) {
  return divide_by_rms(call, call.apply<ir::SubOp>(x, call.mean(x, axes)), axes, options);
}

/// Applies the scale and bias to `y`, the normalised `x`. `place` makes each broadcast against it.
Expr finish_norm(Call& call, Value x, Value y, const NormOptions& options,
                 const std::function<Value(const Expr&, const char*)>& place) {
  if (options.scale) y = call.apply<ir::MulOp>(y, place(*options.scale, "the scale"));
  if (options.bias) y = call.apply<ir::AddOp>(y, place(*options.bias, "the bias"));
  return call.finish(call.carry(y, element_of(x)));
}

Expr finish_layer_norm(Call& call, Value x, Value y, const NormOptions& options) {
  return finish_norm(call, x, y, options, [&](const Expr& given, const char* /*role*/) {
    const Value value = call.convert(given, element_of(x));
    call.check(ir::check_broadcast(shape_of(value), shape_of(x)));
    return call.widen(value);
  });
}

/// A normalisation of `[N, C, ...]` or `[N, ..., C]`, whose parameters are for each channel.
class ChannelNorm : public Call {
 public:
  ChannelNorm(const char* name, const Operand& operand, const NormOptions& options)
      : Call(name, operand),
        x(tensor(operand, Elements::floats)),
        channel_axis(options.channels_last ? rank_of(x) - 1 : 1) {
    if (rank_of(x) < 2) {
      fail("shape {} has no batch and channel axes; expected a rank of at least 2",
           ir::describe(shape_of(x)));
    }
  }

  std::int64_t channels() const { return shape_of(x)[channel_axis]; }

  Value per_channel(const Operand& given, const char* role) {
    const Value value = convert(given, element_of(x));
    if (shape_of(value) != llvm::ArrayRef(channels())) {
      fail("{} has shape {}; expected [{}], for the channels of shape {}", role,
           ir::describe(shape_of(value)), channels(), ir::describe(shape_of(x)));
    }
    Extents shape(rank_of(x) - channel_axis, 1);
    shape[0] = channels();
    return reshape(widen(value), shape);
  }

  /// Over every axis of `values` but the batch and `channel_axis`.
  Value standardize_rest(Value values, const NormOptions& options) {
    Extents rest = llvm::to_vector(llvm::seq<std::int64_t>(1, rank_of(values)));
    llvm::erase(rest, channel_axis);
    return standardize(*this, values, rest, options);
  }

  Expr finish_channels(Value y, const NormOptions& options) {
    return finish_norm(*this, x, y, options, [&](const Expr& given, const char* role) {
      return per_channel(given, role);
    });
  }

  const Value x;
  const std::int64_t channel_axis;
};

}  // namespace

Expr sum(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return combine("sum", Combiner::sum, Elements::numbers, x, axes, options);
}

Expr product(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return combine("product", Combiner::product, Elements::numbers, x, axes, options);
}

Expr reduce_max(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return combine("reduce_max", Combiner::max, Elements::any, x, axes, options);
}

Expr reduce_min(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return combine("reduce_min", Combiner::min, Elements::any, x, axes, options);
}

Expr any(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return combine("any", Combiner::max, Elements::booleans, x, axes, options);
}

Expr all(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return combine("all", Combiner::min, Elements::booleans, x, axes, options);
}

Expr l1_norm(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  Reduction r("l1_norm", x, Elements::numbers, axes);
  return r.finish_statistic(r.lp_norm(r.x, 1), options.keep_dims);
}

Expr l2_norm(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  Reduction r("l2_norm", x, Elements::floats, axes);
  return r.finish_statistic(r.lp_norm(r.x, 2), options.keep_dims);
}

Expr logsumexp(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  Reduction r("logsumexp", x, Elements::floats, axes);
  // Subtracting an infinite peak would make NaN of a result that is that infinity.
  const Value peak = r.combine(Combiner::max, r.x);
  const Value is_finite = r.apply<ir::LessOp>(r.apply<ir::AbsOp>(peak), r.number(infinity, peak));
  const Value shift = r.masked(is_finite, peak, 0);
  const Value total = r.sum(r.apply<ir::ExpOp>(r.apply<ir::SubOp>(r.x, shift)));
  return r.finish_statistic(r.apply<ir::AddOp>(r.apply<ir::LogOp>(total), shift),
                            options.keep_dims);
}

Expr mean(const Operand& x, const Axes& axes, const MeanOptions& options) {
  Reduction r("mean", x, Elements::numbers, axes);
  const Value mask = r.mask(options.mask);
  return r.finish_statistic(r.narrow_mean(r.mean(r.widen_for_mean(r.x), mask), element_of(r.x)),
                            options.keep_dims);
}

Expr variance(const Operand& x, const Axes& axes, const VarianceOptions& options) {
  Reduction r("variance", x, Elements::floats, axes);
  const Value mask = r.mask(options.mask);
  const Value wide = r.widen(r.x);
  const Value distance = r.masked(mask, r.apply<ir::SubOp>(wide, r.mean(wide, mask)), 0);
  const Value count = r.count(mask, wide);
  const Value zero = r.number(0, wide);
  const Value freedom = r.apply<ir::MaximumOp>(
      r.apply<ir::SubOp>(count, parameter(r, "the correction", options.correction, wide)), zero);
  Value result = r.apply<ir::DivOp>(r.sum(r.apply<ir::MulOp>(distance, distance)), freedom);
  if (mask) result = r.masked(r.apply<ir::GreaterOp>(count, zero), result, 0);
  return r.finish_statistic(r.carry(result, element_of(r.x)), options.keep_dims);
}

Expr argmax(const Operand& x, const Axes& axes, const ArgOptions& options) {
  return position_of("argmax", Combiner::max, x, axes, options);
}

Expr argmin(const Operand& x, const Axes& axes, const ArgOptions& options) {
  return position_of("argmin", Combiner::min, x, axes, options);
}

Expr softmax(const Operand& x, const Axes& axes, const SoftmaxOptions& options) {
  Reduction r("softmax", x, Elements::floats, axes);
  const Value mask = r.mask(options.mask);
  const Value kept = r.masked(mask, r.x, -infinity);
  const Value weights =
      r.apply<ir::ExpOp>(r.apply<ir::SubOp>(kept, r.combine(Combiner::max, kept)));
  const Value scale = r.apply<ir::DivOp>(r.number(1, weights), r.sum(weights));
  return r.finish(r.masked(mask, r.apply<ir::MulOp>(weights, scale), 0));
}

Expr log_softmax(const Operand& x, const Axes& axes) {
  Reduction r("log_softmax", x, Elements::floats, axes);
  const Value shifted = r.apply<ir::SubOp>(r.x, r.combine(Combiner::max, r.x));
  const Value total = r.sum(r.apply<ir::ExpOp>(shifted));
  return r.finish(r.apply<ir::SubOp>(shifted, r.apply<ir::LogOp>(total)));
}

Expr lp_normalize(const Operand& x, const Axes& axes, const LpNormalizeOptions& options) {
  Reduction r("lp_normalize", x, Elements::floats, axes);
  r.check(ir::check_power(options.p));
  const Value wide = r.widen(r.x);
  const Value norm = r.lp_norm(wide, options.p);
  const Value divisor = r.masked(r.apply<ir::NotEqualOp>(norm, r.number(0, norm)), norm, infinity);
  return r.finish(r.carry(r.apply<ir::DivOp>(wide, divisor), element_of(r.x)));
}

Expr layer_norm(const Operand& x, const Axes& axes, const NormOptions& options) {
  Reduction r("layer_norm", x, Elements::floats, axes);
  return finish_layer_norm(r, r.x, standardize(r, r.widen(r.x), r.axes, options), options);
}

Expr rms_norm(const Operand& x, const Axes& axes, const NormOptions& options) {
  Reduction r("rms_norm", x, Elements::floats, axes);
  return finish_layer_norm(r, r.x, divide_by_rms(r, r.widen(r.x), r.axes, options), options);
}

Expr instance_norm(const Operand& x, const NormOptions& options) {
  ChannelNorm norm("instance_norm", x, options);
  return norm.finish_channels(norm.standardize_rest(norm.widen(norm.x), options), options);
}

Expr group_norm(const Operand& x, std::int64_t groups, const NormOptions& options) {
  ChannelNorm norm("group_norm", x, options);
  if (groups < 1 || norm.channels() % groups != 0) {
    norm.fail("{} groups do not divide the {} channels of shape {}; expected a positive divisor",
              groups, norm.channels(), ir::describe(shape_of(norm.x)));
  }
  Extents shape(shape_of(norm.x));
  shape[norm.channel_axis] /= groups;
  shape.insert(shape.begin() + norm.channel_axis, groups);
  norm.check(ir::check_size(shape));
  const Value y = norm.standardize_rest(norm.reshape(norm.widen(norm.x), shape), options);
  return norm.finish_channels(norm.reshape(y, shape_of(norm.x)), options);
}

Expr batch_norm(const Operand& x, const Operand& mean, const Operand& variance,
                const NormOptions& options) {
  ChannelNorm norm("batch_norm", x, options);
  const Value centred =
      norm.apply<ir::SubOp>(norm.widen(norm.x), norm.per_channel(mean, "the mean"));
  Value factor = inverse_deviation(norm, norm.per_channel(variance, "the variance"), options);
  if (options.scale) {
    factor = norm.apply<ir::MulOp>(factor, norm.per_channel(*options.scale, "the scale"));
  }
  return norm.finish_channels(norm.apply<ir::MulOp>(centred, factor), {.bias = options.bias});
}

}  // namespace braze
