#include <braze/ops/reductions.h>

#include "frontend/ops/reduction.h"

namespace braze {

using namespace frontend;
using ir::Combiner;

namespace {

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
  if (!options.last) return r.finish_statistic(r.combine(combiner, r.x), options.keep_dims);

  // The last of equal elements is the first one, read backward.
  const auto shape = shape_of(r.x);
  ir::Coordinates backward = ir::identity_coordinates(shape.size());
  for (const std::int64_t axis : r.axes) backward[axis] = shape[axis] - 1 - backward[axis];
  const Value from_end = r.combine(combiner, r.reindex(r.x, shape, backward));
  return r.finish_statistic(r.apply<ir::SubOp>(r.integer(r.count() - 1), from_end),
                            options.keep_dims);
}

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
  const Value peak = r.combine(Combiner::max, r.x);
  const Value total = r.sum(r.apply<ir::BoundedExpOp>(r.apply<ir::SubOp>(r.x, peak)));
  // A peak that is not finite makes NaN of the total, and is itself the result.
  const Value is_finite = r.apply<ir::LessOp>(r.apply<ir::AbsOp>(peak), r.number(infinity, peak));
  const Value excess = r.masked(is_finite, r.apply<ir::LogOp>(total), 0);
  return r.finish_statistic(r.apply<ir::AddOp>(excess, peak), options.keep_dims);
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
  return position_of("argmax", Combiner::argmax, x, axes, options);
}

Expr argmin(const Operand& x, const Axes& axes, const ArgOptions& options) {
  return position_of("argmin", Combiner::argmin, x, axes, options);
}

}  // namespace braze
