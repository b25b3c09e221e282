// Lowers `pad` and the pools to primitives. A pool becomes, for each of its axes in turn, a
// pad, a window and a reduction, which fusion then composes or stores.
//
//                                         %p = braze.reindex %x [d0 - 1]
//   %y = braze.max_pool %x kernel [3]     %w = braze.reindex %p [d0 * 2 + d1]
//       strides [2] begin [1]       =>    %y = braze.reduce max %w over [1]
//
// Long windows that overlap are put together from shorter ones that they share, so their time grows
// with the logarithm of their length. Nothing is ever subtracted. A window that is far longer than
// the input costs no more than one that just covers it. Half floats must have been widened.

#include <llvm/ADT/TypeSwitch.h>

#include <numeric>

#include "ir/dialect/pool_geometry.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::Combiner;
using ir::IndexExpr;
using ir::PoolAxis;
using ir::shape_of;
using ir::Size;
using ir::TensorBuilder;
using mlir::Value;

/// Where position `e` falls on an axis of length `n` that is padded by up to `amount`. A remainder
/// is the last resort, since it does not simplify away in the interior.
IndexExpr padded_position(ir::PadMode mode, const IndexExpr& e, const Size& n, const Size& amount) {
  switch (mode) {
  case ir::PadMode::reflect:
    if (n == 1) return 0;
    return n - 1 - abs(n - 1 - (amount < n ? abs(e) : mod(e, 2 * (n - 1))));
  case ir::PadMode::symmetric: {
    const IndexExpr forward = amount <= n ? max(e, -1 - e) : mod(e, 2 * n);
    return min(forward, (2 * n) - 1 - forward);
  }
  case ir::PadMode::wrap: return mod(e, n);
  default: return e;
  }
}

Value lower(TensorBuilder& builder, ir::PadOp pad) {
  Value x = pad.getSource();
  ir::Extents kept(shape_of(x));
  ir::Coordinates crop = ir::identity_coordinates(kept.size());
  ir::Coordinates extend = crop;
  for (const auto [axis, before, after] : llvm::enumerate(pad.getBegin(), pad.getEnd())) {
    kept[axis] += std::min<Size>(before, 0) + std::min<Size>(after, 0);
    if (kept[axis] < 0) return builder.broadcast(pad.getFill(), shape_of(pad));
    crop[axis] = crop[axis] - std::min<Size>(before, 0);
    if (const Size amount = std::max(before, after); amount > 0) {
      extend[axis] = padded_position(pad.getMode(), extend[axis] - std::max<Size>(before, 0),
                                     kept[axis], amount);
    }
  }
  if (ir::Sizes(kept) != shape_of(x)) x = builder.reindex(x, kept, crop);
  return builder.reindex(x, shape_of(pad), extend, pad.getFill());
}

/// A window of up to this many taps is unrolled, and its padding is simplified away.
constexpr std::int64_t longest_read_in_full = 16;

/// The most taps of one window that can fall on the input.
Size most_real_taps(const PoolAxis& a) { return ceil_div(a.length, a.dilation); }

/// Whether windows hold so much padding that skipping it is worth a more intricate index.
bool is_mostly_padding(const PoolAxis& a) {
  return a.kernel > longest_read_in_full && a.kernel > 2 * most_real_taps(a);
}

/// Puts along a new last axis a run of each window's taps that includes all those on the input.
Value real_taps(TensorBuilder& builder, Value x, const PoolAxis& a, Value fill) {
  const Size count = most_real_taps(a);
  ir::Extents shape(shape_of(x));
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  const IndexExpr start = (map[a.axis] * a.stride) - a.begin;
  const IndexExpr skipped = ir::clamp(ceil_div(-start, a.dilation), 0, a.kernel - count);
  map[a.axis] = start + ((skipped + IndexExpr::variable(shape.size())) * a.dilation);
  shape[a.axis] = a.outputs;
  shape.push_back(count);
  return builder.reindex(x, shape, map, fill);
}

/// Puts the taps of each window along a new last axis. Without a `fill`, padding repeats the edge.
Value windows(TensorBuilder& builder, Value x, const PoolAxis& a, Value fill) {
  if (is_mostly_padding(a)) return real_taps(builder, x, a, fill);
  const IndexExpr i = IndexExpr::variable(a.axis);
  if (a.begin != 0 || a.reach() > a.length) {
    x = builder.reindex_axis(x, a.axis, a.reach(), i - a.begin, fill);
  }
  ir::Extents shape(shape_of(x));
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  map[a.axis] = (i * a.stride) + (IndexExpr::variable(shape.size()) * a.dilation);
  shape[a.axis] = a.outputs;
  shape.push_back(a.kernel);
  return builder.reindex(x, shape, map);
}

/// Repeating the edge cannot change a maximum, and needs no test. But the padding of a dilated
/// window may be nearest to an element that it skips.
Value fill_for(TensorBuilder& builder, Combiner combiner, Value x, const PoolAxis& a) {
  return combiner == Combiner::sum || a.dilation != 1 ? builder.identity(combiner, x) : nullptr;
}

Value reduce_taps(TensorBuilder& builder, Combiner combiner, Value taps) {
  return builder.reduce(combiner, taps, std::ssize(shape_of(taps)) - 1);
}

/// The loop over a long window skips what is filled with the identity.
Value taps_for(TensorBuilder& builder, Combiner combiner, Value x, const PoolAxis& a) {
  return windows(builder, x, a,
                 a.kernel > longest_read_in_full ? builder.identity(combiner, x)
                                                 : fill_for(builder, combiner, x, a));
}

/// The axes along which the pool does anything.
template <class PoolOp>
llvm::SmallVector<PoolAxis, 3> axes_of(PoolOp pool) {
  auto axes =
      llvm::cantFail(ir::pool_geometry(shape_of(pool.getSource()), ir::windows_of(pool))).axes;
  for (PoolAxis& a : axes) {
    // Loops are split at the borders, so the padding is kept a number.
    a.begin = a.begin.fixed();
    a.end = a.end.fixed();
    a.outputs = shape_of(pool.getResult())[a.axis];
  }
  llvm::erase_if(axes, [](const PoolAxis& a) { return a.kernel == 1 && a.stride == 1; });
  return axes;
}

Value combine_taps(TensorBuilder& builder, Combiner combiner, Value x, const PoolAxis& a) {
  return reduce_taps(builder, combiner, taps_for(builder, combiner, x, a));
}

/// The most windows that an element is in, before they share partial results.
constexpr std::int64_t most_overlap = 12;

/// Where windows start and end on multiples of a block, combines each block, and leaves `a` as the
/// windows over those.
Value combine_blocks(TensorBuilder& builder, Combiner combiner, Value x, PoolAxis& a) {
  const std::int64_t block = std::gcd(a.kernel.fixed(), a.stride);
  if (a.dilation > 1 || block == 1 || a.kernel <= std::max(a.stride, most_overlap)) return x;
  PoolAxis blocks = a;
  blocks.kernel = blocks.stride = block;
  blocks.begin = mod(a.begin, block);
  blocks.outputs = ceil_div(a.length + blocks.begin, block);
  a.length = blocks.outputs;
  a.kernel = floor_div(a.kernel, block);
  a.stride /= block;
  a.begin = floor_div(a.begin, block);
  return combine_taps(builder, combiner, x, blocks);
}

/// Drops the taps at either end that fall on padding in every window.
PoolAxis without_idle_taps(PoolAxis a) {
  const Size last_start = ((a.outputs - 1) * a.stride) - a.begin;
  const Size first = std::max<Size>(ceil_div(-last_start, a.dilation), 0);
  a.kernel = std::min(a.kernel, ceil_div(a.begin + a.length, a.dilation)) - first;
  a.begin -= first * a.dilation;
  return a;
}

/// A long window is every fourth of the windows of four taps, and the few taps left over.
Value combine_windows(TensorBuilder& builder, Combiner combiner, Value x, PoolAxis a) {
  constexpr std::int64_t radix = 4;
  if (a.kernel <= most_overlap * a.stride ||
      floor_div(a.length, a.dilation) <= most_overlap * a.stride) {
    return combine_taps(builder, combiner, x, a);
  }
  if (a.begin != 0 || a.reach() > a.length) {
    x = builder.reindex_axis(x, a.axis, a.reach(), IndexExpr::variable(a.axis) - a.begin,
                             fill_for(builder, combiner, x, a));
    a.length = a.reach();
    a.begin = 0;
  }
  PoolAxis whole = a;
  whole.kernel = floor_div(a.kernel, radix);
  whole.dilation = a.dilation * radix;
  whole.length = whole.reach();
  PoolAxis fours = a;
  fours.kernel = radix;
  fours.stride = 1;
  fours.outputs = whole.length;
  const Value most =
      combine_windows(builder, combiner, combine_taps(builder, combiner, x, fours), whole);
  if (mod(a.kernel, radix) == 0) return most;

  a.begin = -whole.kernel * whole.dilation;
  a.kernel = mod(a.kernel, radix);
  const Value rest = combine_taps(builder, combiner, x, a);
  if (combiner == Combiner::sum) return builder.apply<ir::AddOp>(most, rest);
  return builder.apply<ir::MaximumOp>(most, rest);
}

Value combine(TensorBuilder& builder, Combiner combiner, Value x,
              llvm::SmallVector<PoolAxis, 3> axes) {
  // Blocks come first, since they leave less for the other axes.
  for (PoolAxis& a : axes) x = combine_blocks(builder, combiner, x, a);
  for (const PoolAxis& a : axes) {
    x = combine_windows(builder, combiner, x, is_mostly_padding(a) ? without_idle_taps(a) : a);
  }
  return x;
}

Value lower(TensorBuilder& builder, ir::MaxPoolOp pool) {
  return combine(builder, Combiner::max, pool.getSource(), axes_of(pool));
}

/// Each partial maximum travels with the least position that attains it.
Value lower(TensorBuilder& builder, ir::MaxPoolIndicesOp pool) {
  Value x = pool.getSource();
  const auto shape = shape_of(x);
  Value positions =
      builder.compact_iota(shape, ir::linearize(ir::identity_coordinates(shape.size()), shape));
  const Value nowhere = builder.identity(Combiner::min, positions);
  for (const PoolAxis& a : axes_of(pool)) {
    const Value taps = taps_for(builder, Combiner::max, x, a);
    x = reduce_taps(builder, Combiner::max, taps);
    const Value peaks =
        builder.reindex(x, shape_of(taps), ir::identity_coordinates(shape_of(x).size()));
    const Value candidates = builder.apply<ir::WhereOp>(
        builder.attains(taps, peaks), taps_for(builder, Combiner::min, positions, a), nowhere);
    positions = reduce_taps(builder, Combiner::min, candidates);
  }
  return builder.cast(positions, builder.getI64Type());
}

/// How many taps of each window fall on the input or, if it `counts_padding`, on that.
IndexExpr tap_count(const PoolAxis& a, bool counts_padding) {
  const IndexExpr start = (IndexExpr::variable(a.axis) * a.stride) - a.begin;
  const auto taps_below = [&](const Size& limit) { return ceil_div(limit - start, a.dilation); };
  if (counts_padding) return min(taps_below(a.length + a.end), a.kernel);
  return min(taps_below(a.length), a.kernel) - max(taps_below(0), 0);
}

Value lower(TensorBuilder& builder, ir::AvgPoolOp pool) {
  const auto axes = axes_of(pool);
  const Value sum = combine(builder, Combiner::sum, builder.widen_for_mean(pool.getSource()), axes);
  ir::Coordinates counts;
  for (const PoolAxis& a : axes) counts.push_back(tap_count(a, pool.getCountIncludePad()));
  return builder.narrow_mean(builder.average(sum, counts), ir::element_of(pool));
}

Value lower(TensorBuilder& builder, ir::LpPoolOp pool) {
  const double p = pool.getP().convertToDouble();
  const Value powers = builder.power_of_magnitude(pool.getSource(), p);
  return builder.root(combine(builder, Combiner::sum, powers, axes_of(pool)), p);
}

void lower_padding_and_pools(ir::GraphOp graph) {
  for (mlir::Operation& each : llvm::make_early_inc_range(*graph.getBody())) {
    llvm::TypeSwitch<mlir::Operation*>(&each)
        .Case<ir::PadOp, ir::MaxPoolOp, ir::MaxPoolIndicesOp, ir::AvgPoolOp, ir::LpPoolOp>(
            [](auto op) {
              TensorBuilder builder(op.getLoc(), op);
              op.getResult().replaceAllUsesWith(
                  ir::is_empty(op.getResult())
                      ? builder.splat(builder.getZeroAttr(ir::element_of(op)), shape_of(op))
                      : lower(builder, op));
              op.erase();
            });
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_lower_padding_and_pools() {
  return make_graph_pass("braze-lower-padding-and-pools", "Lower pad and the pools",
                         lower_padding_and_pools);
}

}  // namespace braze::passes
