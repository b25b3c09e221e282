// The views of one tensor. Those of several, such as `concat`, are in parts.cpp.

#include <braze/ops/views.h>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

/// The product of two extents, or a number past every limit.
Size times(const Size& a, const Size& b) {
  std::int64_t product = 0;
  return llvm::MulOverflow(a.example(), b.example(), product) ? INT64_MAX : a * b;
}

/// An extent as a divisor. Nothing is read through a map that would divide by 0.
Size divisor(GraphBuilder& builder, const Size& extent) { return builder.most(extent, 1); }

/// A number that `extent` does not exceed.
std::int64_t bound_of(const Size& extent) {
  return extent.as_constant().value_or(ir::element_limit);
}

Value reorder(GraphBuilder& builder, Value x, llvm::ArrayRef<std::int64_t> order) {
  Extents shape;
  ir::Coordinates map(order.size());
  for (const auto [position, axis] : llvm::enumerate(order)) {
    shape.push_back(shape_of(x)[axis]);
    map[axis] = IndexExpr::variable(position);
  }
  return builder.reindex(x, shape, map);
}

/// The axis of the channels, which the rows and columns follow.
unsigned channel_axis(GraphBuilder& builder, Value x, std::int64_t block) {
  if (rank_of(x) < 3) {
    builder.fail("shape {} has no channels, rows and columns; expected a rank of at least 3",
                 ir::describe(shape_of(x)));
  }
  if (block < 1) builder.fail("the block size is {}; expected a positive one", block);
  if (times(block, block) > ir::element_limit) {
    builder.fail("a block of {0} by {0} is past the limit of 2^46 elements", block);
  }
  return rank_of(x) - 3;
}

template <class Comparison>
Expr triangle(const char* name, const Operand& x, std::int64_t diagonal) {
  GraphBuilder builder(name, x);
  const Value value = builder.tensor(x);
  const auto shape = shape_of(value);
  if (shape.size() < 2) {
    builder.fail("shape {} has no rows and columns; expected a rank of at least 2",
                 ir::describe(shape));
  }
  const ir::Coordinates at = ir::identity_coordinates(2);
  const Size offset =
      builder.size(std::clamp(diagonal, -bound_of(shape.end()[-2]), bound_of(shape.back())));
  const Value distance = builder.compact_iota(shape.take_back(2), at[1] - at[0] - offset);
  const Value kept = builder.apply<Comparison>(distance, builder.number(0, distance));
  return builder.finish(builder.apply<ir::WhereOp>(kept, value, builder.number(0, value)));
}

}  // namespace

Expr reshape(const Operand& x, const PerAxis& shape) {
  return symbolic::reshape(x, Dims(shape.begin(), shape.end()));
}

Expr symbolic::reshape(const Operand& x, const Dims& shape) {
  GraphBuilder builder("reshape", x);
  const Extents wanted = builder.sizes(shape);
  const Value value = builder.tensor(x);
  const Size count = ir::element_count(value);
  Extents result(wanted);
  auto* const inferred =
      llvm::find_if(result, [](const Size& extent) { return ir::assume_equal(extent, -1); });
  if (inferred != result.end()) *inferred = 1;
  if (llvm::any_of(result, [](const Size& extent) { return extent < 0; })) {
    builder.fail("shape {} has a negative extent; only one may be -1", ir::describe(wanted));
  }
  builder.check(ir::check_size(result));
  if (inferred != result.end()) {
    if (is_empty(result))
      builder.fail("the -1 in shape {} could be any extent; give it", ir::describe(wanted));
    *inferred = floor_div(count, ir::element_count(result));
  }
  if (ir::element_count(result) != count) {
    builder.fail("shape {} has {} elements, which cannot take shape {}",
                 ir::describe(shape_of(value)), count.example(), ir::describe(wanted));
  }
  return builder.finish(builder.reshape(value, result));
}

Expr flatten(const Operand& x, std::int64_t first, std::int64_t last) {
  GraphBuilder builder("flatten", x);
  const Value value = builder.tensor(x);
  const Extents from = rank_of(value) == 0 ? Extents{1} : Extents(shape_of(value));
  const std::int64_t begin = builder.check(ir::resolve_axis(first, std::ssize(from), from));
  const std::int64_t end = builder.check(ir::resolve_axis(last, std::ssize(from), from)) + 1;
  if (begin >= end) {
    builder.fail("axis {} comes after axis {} in shape {}; expected them in order", first, last,
                 ir::describe(from));
  }
  Extents shape(from.begin(), from.begin() + begin);
  shape.push_back(ir::element_count(llvm::ArrayRef(from).slice(begin, end - begin)));
  shape.append(from.begin() + end, from.end());
  return builder.finish(builder.reshape(value, shape));
}

Expr squeeze(const Operand& x, const Axes& axes) {
  GraphBuilder builder("squeeze", x);
  const Value value = builder.tensor(x);
  ir::Axes dropped;
  for (const std::int64_t axis : builder.axes(axes, value)) {
    if (shape_of(value)[axis] == 1) {
      dropped.push_back(axis);
    } else if (!axes.is_all()) {
      builder.fail("axis {} of shape {} has length {}; expected 1", axis,
                   ir::describe(shape_of(value)), shape_of(value)[axis].example());
    }
  }
  return builder.finish(
      builder.reshape(value, builder.check(ir::reduced_shape(shape_of(value), dropped))));
}

Expr unsqueeze(const Operand& x, const PerAxis& axes) {
  GraphBuilder builder("unsqueeze", x);
  const Value value = builder.tensor(x);
  Extents shape(shape_of(value));
  for (const std::int64_t axis : builder.axes(axes, value, rank_of(value) + axes.size()))
    shape.insert(shape.begin() + axis, 1);
  return builder.finish(builder.reshape(value, shape));
}

Expr permute(const Operand& x, const PerAxis& order) {
  GraphBuilder builder("permute", x);
  const Value value = builder.tensor(x);
  if (std::ssize(builder.axes(order, value)) != rank_of(value)) {
    builder.fail("order {} does not match shape {}; expected each of its {} axes once", order,
                 ir::describe(shape_of(value)), rank_of(value));
  }
  ir::Axes axes;
  for (const std::int64_t axis : order) axes.push_back(builder.axis(axis, value));
  return builder.finish(reorder(builder, value, axes));
}

Expr transpose(const Operand& x, std::int64_t a, std::int64_t b) {
  GraphBuilder builder("transpose", x);
  const Value value = builder.tensor(x);
  ir::Axes order = builder.axes(Axes::all(), value);
  const std::int64_t first = builder.axis(a, value);
  std::swap(order[first], order[builder.axis(b, value)]);
  return builder.finish(reorder(builder, value, order));
}

Expr slice(const Operand& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
           std::int64_t step) {
  return symbolic::slice(x, axis, start, stop, step);
}

Expr symbolic::slice(const Operand& x, std::int64_t axis, const Dim& start, const Dim& stop,
                     std::int64_t step) {
  GraphBuilder builder("slice", x);
  const Value value = builder.tensor(x);
  axis = builder.axis(axis, value);
  if (step == 0) builder.fail("the step is 0; expected a positive or a negative one");
  const Size n = shape_of(value)[axis];
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto place = [&](const Size& i) -> Size {
    if (i.is_constant() && i > bound_of(n)) return lowest + n;
    if (i.is(lowest) ? step > 0 : i.is_constant() && i < -bound_of(n)) return lowest;
    return i < 0 ? builder.most(i + n, lowest) : builder.least(i, lowest + n);
  };
  const Size first = place(builder.size(start));
  const Size distance = place(builder.size(stop)) - first;
  const std::int64_t longest = std::max<std::int64_t>(bound_of(n), 1);
  step = std::clamp(step, -longest, longest);
  const Size length = ceil_div(builder.most(step > 0 ? distance : -distance, 0), std::abs(step));
  return builder.finish(
      builder.reindex_axis(value, axis, length, (IndexExpr::variable(axis) * step) + first));
}

Expr flip(const Operand& x, const Axes& axes) {
  GraphBuilder builder("flip", x);
  const Value value = builder.tensor(x);
  ir::Coordinates map = ir::identity_coordinates(rank_of(value));
  for (const std::int64_t axis : builder.axes(axes, value)) {
    map[axis] = shape_of(value)[axis] - 1 - map[axis];
  }
  return builder.finish(builder.reindex(value, shape_of(value), map));
}

Expr broadcast(const Operand& x, const Shape& shape) {
  return symbolic::broadcast(x, Dims(shape.begin(), shape.end()));
}

Expr symbolic::broadcast(const Operand& x, const Dims& shape) {
  GraphBuilder builder("broadcast", x);
  const Extents to = builder.sizes(shape);
  const Value value = builder.tensor(x);
  builder.check(ir::check_size(to));
  builder.check(ir::check_broadcast(shape_of(value), to));
  // The result is a value of its own even where no axis stretches, so that whether a product joins
  // the sum after it does not depend on the sizes.
  return builder.finish(builder.reindex(value, to, ir::broadcast_map(shape_of(value), to)));
}

Expr tile(const Operand& x, const PerAxis& repeats) {
  return symbolic::tile(x, Dims(repeats.begin(), repeats.end()));
}

Expr symbolic::tile(const Operand& x, const Dims& repeats) {
  GraphBuilder builder("tile", x);
  const Extents counts = builder.sizes(repeats);
  const Value value = builder.tensor(x);
  if (std::ssize(counts) != rank_of(value) ||
      llvm::any_of(counts, [](const Size& count) { return count < 0; })) {
    builder.fail("repeats {} do not suit shape {}; expected {} counts, none negative",
                 ir::describe(counts), ir::describe(shape_of(value)), rank_of(value));
  }
  Extents shape(shape_of(value));
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  for (auto [extent, coordinate, count] : llvm::zip_equal(shape, map, counts)) {
    if (!count.is(0) && !count.is(1)) coordinate = mod(coordinate, divisor(builder, extent));
    extent = times(extent, count);
  }
  return builder.finish(builder.view(value, shape, map));
}

Expr sliding_window(const Operand& x, std::int64_t axis, std::int64_t size, std::int64_t step,
                    std::int64_t dilation) {
  GraphBuilder builder("sliding_window", x);
  const Value value = builder.tensor(x);
  axis = builder.axis(axis, value);
  if (std::min({size, step, dilation}) < 1) {
    builder.fail("the size is {}, the step {} and the dilation {}; each must be positive", size,
                 step, dilation);
  }
  Extents shape(shape_of(value));
  const Size n = shape[axis];
  const Size last_tap = times(size - 1, dilation);
  if (last_tap >= n) {
    builder.fail("a window of {} with dilation {} does not fit axis {} of shape {}; pad it first",
                 size, dilation, axis, ir::describe(shape));
  }
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  map[axis] = (map[axis] * std::min(step, bound_of(n))) +
              (IndexExpr::variable(shape.size()) * std::min(dilation, bound_of(n)));
  shape[axis] = floor_div(n - 1 - last_tap, step) + 1;
  shape.push_back(size);
  return builder.finish(builder.view(value, shape, map));
}

Expr depth_to_space(const Operand& x, std::int64_t block, BlockOrder order) {
  GraphBuilder builder("depth_to_space", x);
  const Value value = builder.tensor(x);
  const unsigned c = channel_axis(builder, value, block);
  const std::int64_t area = block * block;
  Extents shape(shape_of(value));
  if (mod(shape[c], area) != 0) {
    builder.fail("shape {} has {} channels; expected a multiple of {}", ir::describe(shape),
                 shape[c].example(), area);
  }
  shape[c] = floor_div(shape[c], area);
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  const IndexExpr pixel = (mod(map[c + 1], block) * block) + mod(map[c + 2], block);
  map[c] =
      order == BlockOrder::channels_inner ? (pixel * shape[c]) + map[c] : (map[c] * area) + pixel;
  for (const unsigned axis : {c + 1, c + 2}) {
    shape[axis] = times(shape[axis], block);
    map[axis] = floor_div(map[axis], block);
  }
  return builder.finish(builder.view(value, shape, map));
}

Expr space_to_depth(const Operand& x, std::int64_t block, BlockOrder order) {
  GraphBuilder builder("space_to_depth", x);
  const Value value = builder.tensor(x);
  const unsigned c = channel_axis(builder, value, block);
  const std::int64_t area = block * block;
  Extents shape(shape_of(value));
  if (mod(shape[c + 1], block) != 0 || mod(shape[c + 2], block) != 0) {
    builder.fail("shape {} has {} rows and {} columns; expected multiples of {}",
                 ir::describe(shape), shape[c + 1].example(), shape[c + 2].example(), block);
  }
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  const bool is_inner = order == BlockOrder::channels_inner;
  const IndexExpr pixel =
      is_inner ? floor_div(map[c], divisor(builder, shape[c])) : mod(map[c], area);
  map[c] = is_inner ? mod(map[c], divisor(builder, shape[c])) : floor_div(map[c], area);
  map[c + 1] = (map[c + 1] * block) + floor_div(pixel, block);
  map[c + 2] = (map[c + 2] * block) + mod(pixel, block);
  shape[c] = times(shape[c], area);
  for (const unsigned axis : {c + 1, c + 2}) shape[axis] = floor_div(shape[axis], block);
  return builder.finish(builder.view(value, shape, map));
}

Expr tril(const Operand& x, std::int64_t diagonal) {
  return triangle<ir::LessEqualOp>("tril", x, diagonal);
}

Expr triu(const Operand& x, std::int64_t diagonal) {
  return triangle<ir::GreaterEqualOp>("triu", x, diagonal);
}

}  // namespace braze
