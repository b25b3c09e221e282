// What the reductions and the normalisations share. They widen floats on the way in and carry them
// on the way out, so that counts and epsilons are never held in a half type.
#pragma once

#include <cmath>
#include <limits>

#include "frontend/graph_builder.h"

namespace braze::frontend {

/// Builds an operation along some axes of one tensor. Statistics keep those axes, with length 1.
class Reduction : public GraphBuilder {
 public:
  Reduction(const char* name, const Operand& operand, Elements accepted, const Axes& over)
      : GraphBuilder(name, operand),
        x(tensor(operand, accepted)),
        axes(GraphBuilder::axes(over, x)) {}

  Value combine(ir::Combiner combiner, Value values) {
    return reduce_in_place(combiner, values, axes);
  }
  Value sum(Value values) { return combine(ir::Combiner::sum, values); }
  Value lp_norm(Value values, double p) { return root(sum(power_of_magnitude(values, p)), p); }

  Size count() const {
    Size count = 1;
    for (const std::int64_t axis : axes) count *= shape_of(x)[axis];
    return count;
  }

  /// The checked value of the `given` mask, or null if there is none.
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
    if (!mask) return GraphBuilder::count(count(), like);
    Extents shape(rank_of(x) - rank_of(mask), 1);
    llvm::append_range(shape, shape_of(mask));
    ir::Axes own_axes;
    Size repeats = 1;
    for (const std::int64_t axis : axes) {
      if (is(shape[axis], 1) || !assume_equal(shape[axis], shape_of(x)[axis])) {
        repeats *= shape_of(x)[axis];
      } else {
        own_axes.push_back(axis);
      }
    }
    const Value ones = cast(reshape(mask, shape), element_of(like));
    const Value kept = reduce_in_place(ir::Combiner::sum, ones, own_axes);
    return is(repeats, 1) ? kept : apply<ir::MulOp>(kept, GraphBuilder::count(repeats, like));
  }

  Value mean(Value values, Value mask) {
    if (!mask) return GraphBuilder::mean(values, axes);
    const Value divisor = apply<ir::MaximumOp>(count(mask, values), number(1, values));
    return apply<ir::DivOp>(sum(masked(mask, values, 0)), divisor);
  }

  Expr finish_statistic(Value statistic, bool keep_dims) {
    if (keep_dims) return finish(statistic);
    return finish(reshape(statistic, check(ir::reduced_shape(shape_of(x), axes))));
  }

  const Value x;
  const ir::Axes axes;
};

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A number in the type of `x`, for a parameter that must be finite and not negative.
inline Value parameter(GraphBuilder& builder, const char* name, double value, Value x) {
  if (!(value >= 0 && std::isfinite(value))) {
    builder.fail("{} is {}; expected a finite number that is not negative", name, value);
  }
  return builder.number(value, x);
}

}  // namespace braze::frontend
