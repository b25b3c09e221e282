#include <braze/ops/normalization.h>

#include "frontend/ops/reduction.h"

namespace braze {

using namespace frontend;
using ir::Combiner;

namespace {

/// `1 / sqrt(variance + epsilon)`.
Value inverse_deviation(GraphBuilder& builder, Value variance, const NormOptions& options) {
  const Value epsilon = parameter(builder, "epsilon", options.epsilon, variance);
  return builder.apply<ir::RsqrtOp>(builder.apply<ir::AddOp>(variance, epsilon));
}

Value divide_by_rms(GraphBuilder& builder, Value x, llvm::ArrayRef<std::int64_t> axes,
                    const NormOptions& options) {
  const Value mean_square = builder.mean(builder.apply<ir::MulOp>(x, x), axes);
  return builder.apply<ir::MulOp>(x, inverse_deviation(builder, mean_square, options));
}

Value standardize(GraphBuilder& builder, Value x, llvm::ArrayRef<std::int64_t> axes,
                  const NormOptions& options) {
  return divide_by_rms(builder, builder.apply<ir::SubOp>(x, builder.mean(x, axes)), axes, options);
}

/// Applies the scale and bias to `y`, the normalised `x`. `place` makes each broadcast against it.
Expr finish_norm(GraphBuilder& builder, Value x, Value y, const NormOptions& options,
                 const std::function<Value(const Expr&, const char*)>& place) {
  if (options.scale) y = builder.apply<ir::MulOp>(y, place(*options.scale, "the scale"));
  if (options.bias) y = builder.apply<ir::AddOp>(y, place(*options.bias, "the bias"));
  return builder.finish(builder.carry(y, element_of(x)));
}

Expr finish_layer_norm(GraphBuilder& builder, Value x, Value y, const NormOptions& options) {
  return finish_norm(builder, x, y, options, [&](const Expr& given, const char* /*role*/) {
    const Value value = builder.convert(given, element_of(x));
    builder.check(ir::check_broadcast(shape_of(value), shape_of(x)));
    return builder.widen(value);
  });
}

/// A normalisation of `[N, C, ...]` or `[N, ..., C]`, whose parameters are for each channel.
class ChannelNorm : public GraphBuilder {
 public:
  ChannelNorm(const char* name, const Operand& operand, const NormOptions& options)
      : GraphBuilder(name, operand),
        x(tensor(operand, Elements::floats)),
        channel_axis(options.channels_last ? rank_of(x) - 1 : 1) {
    if (rank_of(x) < 2) {
      fail("shape {} has no batch and channel axes; expected a rank of at least 2",
           ir::describe(shape_of(x)));
    }
  }

  Size channels() const { return shape_of(x)[channel_axis]; }

  Value per_channel(const Operand& given, const char* role) {
    const Value value = convert(given, element_of(x));
    if (rank_of(value) != 1 || shape_of(value)[0] != channels()) {
      fail("{} has shape {}; expected [{}], for the channels of shape {}", role,
           ir::describe(shape_of(value)), channels().example(), ir::describe(shape_of(x)));
    }
    Extents shape(rank_of(x) - channel_axis, 1);
    shape[0] = channels();
    return reshape(widen(value), shape);
  }

  /// Over every axis of `values` but the batch and `channel_axis`.
  Value standardize_rest(Value values, const NormOptions& options) {
    ir::Axes rest = llvm::to_vector(llvm::seq<std::int64_t>(1, rank_of(values)));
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

Expr softmax(const Operand& x, const Axes& axes, const SoftmaxOptions& options) {
  Reduction r("softmax", x, Elements::floats, axes);
  const Value mask = r.mask(options.mask);
  const Value kept = r.masked(mask, r.x, -infinity);
  const Value weights =
      r.apply<ir::BoundedExpOp>(r.apply<ir::SubOp>(kept, r.combine(Combiner::loose_max, kept)));
  const Value scale = r.apply<ir::DivOp>(r.number(1, weights), r.sum(weights));
  return r.finish(r.masked(mask, r.apply<ir::MulOp>(weights, scale), 0));
}

Expr log_softmax(const Operand& x, const Axes& axes) {
  Reduction r("log_softmax", x, Elements::floats, axes);
  const Value shifted = r.apply<ir::SubOp>(r.x, r.combine(Combiner::loose_max, r.x));
  const Value total = r.sum(r.apply<ir::BoundedExpOp>(shifted));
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
  if (groups < 1 || mod(norm.channels(), groups) != 0) {
    norm.fail("{} groups do not divide the {} channels of shape {}; expected a positive divisor",
              groups, norm.channels().example(), ir::describe(shape_of(norm.x)));
  }
  Extents shape(shape_of(norm.x));
  shape[norm.channel_axis] = floor_div(norm.channels(), groups);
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
