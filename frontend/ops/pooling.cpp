#include <braze/ops/pooling.h>

#include "frontend/graph_builder.h"
#include "ir/dialect/pool_geometry.h"

namespace braze {

using namespace frontend;

namespace {

ir::AutoPad to_ir(AutoPad mode) {
  static_assert(static_cast<int>(AutoPad::same_lower) == static_cast<int>(ir::AutoPad::same_lower));
  return static_cast<ir::AutoPad>(mode);
}

/// `parameters` are the operation's own, after those that all pools have.
template <class Op, class... Parameters>
Value pool(GraphBuilder& builder, Value x, mlir::Type element, const PoolOptions& options,
           const Parameters&... parameters) {
  const ir::PoolWindows windows = {.kernel = as_array(options.kernel),
                                   .strides = as_array(options.strides),
                                   .dilations = as_array(options.dilations),
                                   .padding = to_ir(options.padding.automatic),
                                   .begin = as_array(options.padding.begin),
                                   .end = as_array(options.padding.end),
                                   .ceil_mode = options.ceil_mode,
                                   .channels_last = options.channels_last};
  const Extents shape = builder.check(ir::pool_geometry(shape_of(x), windows)).result;
  const auto list = [&](llvm::ArrayRef<std::int64_t> values) {
    return values.empty() ? nullptr : builder.getDenseI64ArrayAttr(values);
  };
  return Op::create(builder, ir::tensor_type(shape, element), x, windows.kernel,
                    list(windows.strides), list(windows.dilations), windows.padding,
                    list(windows.begin), list(windows.end), windows.ceil_mode,
                    windows.channels_last, parameters...);
}

ir::Axes spatial_axes(GraphBuilder& builder, Value x, const ChannelOptions& options) {
  if (rank_of(x) < 2) {
    builder.fail("shape {} has no batch and channel axes; expected a rank of at least 2",
                 ir::describe(shape_of(x)));
  }
  const std::int64_t first = options.channels_last ? 1 : 2;
  return llvm::to_vector(llvm::seq(first, first + rank_of(x) - 2));
}

/// Windows repeat: `inputs` to every `outputs`. The longest window has `taps`.
struct Period {
  Size inputs = 1;
  Size outputs = 1;
  Size taps = 1;
};

Period period_of(GraphBuilder& builder, const Size& length, const Size& outputs) {
  if (outputs == 0) return {};
  if (builder.is_retraced() && mod(length, outputs) == 0)
    return {floor_div(length, outputs), 1, floor_div(length, outputs)};
  const Size common = gcd(length, outputs);
  const Size unit = common.is_constant() ? common : 1;
  return {floor_div(length, unit), floor_div(outputs, unit),
          ceil_div(length + outputs - common, outputs)};
}

/// Combines the windows along each axis in turn, and appends their lengths to `counts`.
Value combine_adaptive(GraphBuilder& builder, ir::Combiner combiner, Value x, const PerAxis& size,
                       const ChannelOptions& options, ir::Coordinates& counts) {
  const unsigned first =
      builder.check(ir::first_pooled_axis(shape_of(x), size.size(), options.channels_last));
  const Extents sizes = builder.sizes(size);
  builder.check(ir::check_size(sizes));
  const std::int64_t rank = rank_of(x);
  for (const auto [i, outputs] : llvm::enumerate(sizes)) {
    const unsigned axis = first + i;
    const Size length = shape_of(x)[axis];
    if (length == 0 && outputs > 0) {
      builder.fail("axis {} of shape {} is empty, so its windows would be", axis,
                   ir::describe(shape_of(x)));
    }
    const auto [n, m, taps] = period_of(builder, length, outputs);
    const IndexExpr window = IndexExpr::variable(axis);
    const IndexExpr start = floor_div(window * n, m);
    const IndexExpr stop = ceil_div((window + 1) * n, m);
    const IndexExpr tap = start + IndexExpr::variable(rank);
    counts.push_back(stop - start);

    Extents shape(shape_of(x));
    shape[axis] = outputs;
    shape.push_back(taps);
    // The taps past the end of a shorter window repeat its last element, or leave the tensor.
    ir::Coordinates map = ir::identity_coordinates(rank);
    Value fill;
    if (m.is(1) || n.is(1)) {
      map[axis] = tap;
    } else if (combiner == ir::Combiner::max) {
      map[axis] = min(tap, stop - 1);
    } else {
      map[axis] = tap + (max(tap - stop + 1, 0) * length);
      fill = builder.identity(combiner, x);
    }
    x = builder.reduce(combiner, builder.view(x, shape, map, fill), rank);
  }
  return x;
}

}  // namespace

AutoPad parse_auto_pad(std::string_view word) {
  if (const auto mode = ir::symbolizeAutoPad(word)) return static_cast<AutoPad>(*mode);
  fail("parse_auto_pad: unknown word {}; expected NOTSET, VALID, SAME_UPPER or SAME_LOWER",
       quote(word));
}

std::string_view to_string(AutoPad mode) { return ir::stringifyAutoPad(to_ir(mode)); }

Expr max_pool(const Operand& x, const PoolOptions& options) {
  GraphBuilder builder("max_pool", x);
  const Value value = builder.tensor(x);
  return builder.finish(pool<ir::MaxPoolOp>(builder, value, element_of(value), options));
}

PoolResult max_pool_with_indices(const Operand& x, const PoolOptions& options) {
  GraphBuilder builder("max_pool_with_indices", x);
  const Value value = builder.tensor(x);
  return {
      builder.finish(pool<ir::MaxPoolOp>(builder, value, element_of(value), options)),
      builder.finish(pool<ir::MaxPoolIndicesOp>(builder, value, builder.getI64Type(), options))};
}

Expr avg_pool(const Operand& x, const PoolOptions& options) {
  GraphBuilder builder("avg_pool", x);
  const Value value = builder.tensor(x, Elements::numbers);
  return builder.finish(
      pool<ir::AvgPoolOp>(builder, value, element_of(value), options, options.count_include_pad));
}

Expr lp_pool(const Operand& x, double p, const PoolOptions& options) {
  GraphBuilder builder("lp_pool", x);
  const Value value = builder.tensor(x, Elements::floats);
  builder.check(ir::check_power(p));
  return builder.finish(
      pool<ir::LpPoolOp>(builder, value, element_of(value), options, llvm::APFloat(p)));
}

Expr global_max_pool(const Operand& x, const ChannelOptions& options) {
  GraphBuilder builder("global_max_pool", x);
  const Value value = builder.tensor(x);
  const ir::Axes axes = spatial_axes(builder, value, options);
  return builder.finish(builder.reduce_in_place(ir::Combiner::max, value, axes));
}

Expr global_avg_pool(const Operand& x, const ChannelOptions& options) {
  GraphBuilder builder("global_avg_pool", x);
  const Value value = builder.tensor(x, Elements::numbers);
  const Value mean =
      builder.mean(builder.widen_for_mean(value), spatial_axes(builder, value, options));
  return builder.finish(builder.narrow_mean(mean, element_of(value)));
}

Expr adaptive_max_pool(const Operand& x, const PerAxis& size, const ChannelOptions& options) {
  GraphBuilder builder("adaptive_max_pool", x);
  ir::Coordinates counts;
  return builder.finish(
      combine_adaptive(builder, ir::Combiner::max, builder.tensor(x), size, options, counts));
}

Expr adaptive_avg_pool(const Operand& x, const PerAxis& size, const ChannelOptions& options) {
  GraphBuilder builder("adaptive_avg_pool", x);
  const Value value = builder.tensor(x, Elements::numbers);
  ir::Coordinates counts;
  const Value sum = combine_adaptive(builder, ir::Combiner::sum, builder.widen_for_mean(value),
                                     size, options, counts);
  return builder.finish(builder.narrow_mean(builder.average(sum, counts), element_of(value)));
}

}  // namespace braze
