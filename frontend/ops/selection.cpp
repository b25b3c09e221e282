// Operations that keep as many elements as their data says.

#include <algorithm>
#include <cmath>

#include "frontend/composition.h"

namespace braze {

using namespace frontend;

namespace {

/// The positions at which each row of `keep` is true, and then its length until there are `most`.
Expr positions_of(const Composition& c, const Expr& keep, const Dim& most) {
  const Dim length = length_of(keep, -1);
  Dims shape = symbolic::shape(keep);
  shape.back() = most;
  const Expr places = where(keep, cumsum(cast(keep, DType::i64)) - 1, c.number(most));
  return scatter_elements(symbolic::broadcast(c.number(length), shape), places, c.range(length), -1,
                          {.drop_out_of_range = true});
}

/// The positions at which the vector `keep` is true.
Expr positions_of(const Composition& c, const Expr& keep) {
  const Expr count = sum(cast(keep, DType::i64));
  return positions_of(c, keep, symbolic::measure(count, length_of(keep, 0).example()));
}

/// A number, or a float of one element, to compare with a tensor of `dtype`.
Operand threshold(const Composition& c, const Operand& given, DType dtype, const char* role) {
  if (Composition::is_weak(given)) return given;
  const Expr x = c.tensor(given, ir::Elements::floats);
  if (!std::ranges::all_of(symbolic::shape(x), [](const Dim& length) { return length == 1; }))
    c.fail("{} has shape {}; expected one element", role, describe(x));
  return as_type(x.rank() == 0 ? x : reshape(x, {}), dtype);
}

/// The boxes that may be kept, by falling score. Each member is `[batch, classes, count]`.
struct Candidates {
  Candidates(const Expr& boxes, const Expr& order) : order(order) {
    for (const int axis : {0, 1}) {
      const Expr a = take(unsqueeze(pick(boxes, -1, axis), {1}), order);
      const Expr b = take(unsqueeze(pick(boxes, -1, axis + 2), {1}), order);
      low.at(axis) = minimum(a, b);
      high.at(axis) = maximum(a, b);
    }
    area = (high[0] - low[0]) * (high[1] - low[1]);
  }

  static Expr take(const Expr& rows, const Expr& positions) {
    return take_along_axis(rows, positions, -1, {.out_of_range = OutOfRange::clamp});
  }

  /// The intersection over union of each with the `chosen` one of its row.
  Expr overlap_with(const Expr& chosen) const {
    const auto side = [&](int axis) {
      return relu(minimum(high.at(axis), take(high.at(axis), chosen)) -
                  maximum(low.at(axis), take(low.at(axis), chosen)));
    };
    const Expr common = side(0) * side(1);
    return common / (area + take(area, chosen) - common);
  }

  Expr order;
  std::array<Expr, 2> low;
  std::array<Expr, 2> high;
  Expr area;
};

}  // namespace

Expr nonzero(const Operand& x) {
  const Composition c("nonzero", x);
  const Expr values = c.tensor(x);
  Expr rest = positions_of(c, reshape(as_type(values, DType::boolean), {-1}));
  if (values.rank() == 0) return c.filled(0, DType::i64, {0, length_of(rest, 0)});
  std::vector<Expr> coordinates(values.rank());
  for (int axis = values.rank() - 1; axis > 0; --axis) {
    const Expr length = c.number(length_of(values, axis));
    const Expr outer = rest / length;
    coordinates[axis] = rest - (outer * length);
    rest = outer;
  }
  coordinates[0] = rest;
  return stack(coordinates);
}

Expr compress(const Operand& x, const Operand& keep, std::int64_t axis) {
  const Composition c("compress", x);
  const Expr values = c.tensor(x);
  const Expr mask = c.tensor(keep, ir::Elements::booleans);
  const int along = c.axis(axis, values);
  if (mask.rank() != 1 || length_of(mask, 0) > length_of(values, along))
    c.fail(
        "a mask of shape {} does not suit axis {} of shape {}; expected a vector that is no longer",
        describe(mask), along, describe(values));
  return gather(values, positions_of(c, mask), along, {.out_of_range = OutOfRange::clamp});
}

Expr non_max_suppression(const Operand& boxes, const Operand& scores, const NmsOptions& options) {
  const Composition c("non_max_suppression", boxes);
  const Expr corners = widened(c.tensor(boxes, ir::Elements::floats));
  const Expr merits = c.tensor(scores, ir::Elements::floats);
  if (corners.rank() != 3 || merits.rank() != 3 || length_of(corners, 2) != 4 ||
      length_of(corners, 0) != length_of(merits, 0) ||
      length_of(corners, 1) != length_of(merits, 2)) {
    c.fail("shapes {} and {} do not match; expected [batch, count, 4] and [batch, classes, count]",
           describe(corners), describe(merits));
  }
  const Operand most_overlap =
      threshold(c, options.iou_threshold, corners.dtype(), "iou_threshold");
  const Dim count = length_of(merits, 2);
  if (count == 0) return c.filled(0, DType::i64, {0, 3});
  const Expr counts =
      options.score_threshold
          ? merits > threshold(c, *options.score_threshold, merits.dtype(), "score_threshold")
          : !is_nan(merits);
  const Dim longest =
      symbolic::measure(maximum(reduce_max(sum(cast(counts, DType::i64), -1)), 1), count.example());
  const Expr counted = positions_of(c, counts, longest);
  // The padding of a row is NaN, which comes last.
  const Expr demerits =
      take_along_axis(-merits, counted, -1, {.out_of_range = OutOfRange::fill, .fill = NAN});
  const Candidates all(corners, Candidates::take(counted, argsort(demerits)));

  // Each step keeps the best box that is left in each row, and drops those that it overlaps.
  const Expr ranks = c.range(longest, DType::u32);
  const auto state_of = [&](const Expr& left, const Expr& taken) {
    const Expr best = reduce_min(where(left, ranks, UINT32_MAX), -1, {.keep_dims = true});
    return std::vector{any(best != UINT32_MAX), taken, left, best};
  };
  const auto step = [&](const std::vector<Expr>& state, const Expr& /*number*/) {
    const Expr is_best = ranks == state[3];
    const Expr is_dropped = is_best || all.overlap_with(state[3]) > most_overlap;
    return LoopStep{state_of(state[2] && !is_dropped, state[1] || is_best)};
  };
  const Expr none = c.filled(false, DType::boolean, symbolic::shape(counted));
  const LoopStep last =
      loop_while(step, state_of(counted < c.number(count), none), options.max_boxes);
  const Expr kept = transpose(nonzero(last.state[1]));
  const Expr box = gather_nd(all.order, kept, 0, {.out_of_range = OutOfRange::clamp});
  return concat({slice(kept, 1, 0, 2), with_trailing_axes(box, 1)}, 1);
}

}  // namespace braze
