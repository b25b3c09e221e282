// Operators that order elements, pick some, or mark them.

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

std::vector<Expr> largest(C c) {
  const auto [values, indices] =
      top_k(c[0], c.has(1) ? c.dim(1) : c.integer("k"), c.integer("axis", -1),
            c.flag("largest", true) ? SortOrder::descending : SortOrder::ascending);
  return {values, indices};
}

// The condition may be longer than the axis, and the rest of it then means nothing.
Expr keep_some(C c) {
  const Expr x = c.find<std::int64_t>("axis") != nullptr ? c[0] : reshape(c[0], {-1});
  const std::int64_t axis = c.integer("axis", 0);
  return compress(x, symbolic::slice(c[1], 0, 0, length(x, axis)), axis);
}

Expr suppress(C c) {
  Expr boxes = c[0];
  if (c.flag("center_point_box")) {
    const Expr centres = slice(boxes, -1, 0, 2);
    const Expr halves = slice(boxes, -1, 2, 4) / 2;
    boxes = concat({centres - halves, centres + halves}, -1);
  }
  NmsOptions options{.iou_threshold = c.has(3) ? Operand(reshape(c[3], {})) : 0,
                     .max_boxes = c.has(2) ? c.dim(2) : 0};
  if (c.has(4)) options.score_threshold = reshape(c[4], {});
  return non_max_suppression(boxes, c[1], options);
}

Expr mark_greatest(const Expr& x, std::int64_t axis) {
  if (length(x, axis) == 0) return x;
  Graph graph = x.graph();
  return cast(
      symbolic::iota(graph, symbolic::shape(x), axis) == argmax(x, axis, {.keep_dims = true}),
      x.dtype());
}

// Before opset 13 all the axes from `axis` on count as one.
Expr mark_greatest_of_rows(C c) {
  return symbolic::reshape(mark_greatest(flatten(c[0], axis_of(c[0], c.integer("axis", 1))), -1),
                           symbolic::shape(c[0]));
}

Expr one_hot(C c) {
  Graph graph = c.graph();
  const Dim depth = is_float(c.input(1).dtype())
                        ? Dim(static_cast<std::int64_t>(
                              std::clamp(only_element(c.known(1)).as<double>(), -1.0, 0x1p62)))
                        : c.dim(1);
  const std::int64_t axis = c.integer("axis", -1);
  const Expr indices = unsqueeze(cast(c[0], DType::i64), {axis});
  Dims shape(indices.rank(), 1);
  shape[axis_of(indices, axis)] = depth;
  const Expr positions = where(indices < 0, indices + symbolic::number(graph, depth), indices);
  return where(positions == symbolic::iota(graph, shape, axis), pick(c[2], 0, 1), pick(c[2], 0, 0));
}

Expr eye_like(C c) {
  Graph graph = c.graph();
  const Dims shape = c.input(0).shape();
  if (shape.size() != 2) refuse("has an input of rank {}; expected a matrix", shape.size());
  const auto* code = c.find<std::int64_t>("dtype");
  return cast(
      symbolic::iota(graph, shape, 1) - symbolic::iota(graph, shape, 0) == c.integer("k", 0),
      code != nullptr ? to_dtype(*code) : c.input(0).dtype());
}

Expr reverse_beginnings(C c) {
  Graph graph = c.graph();
  const int time = axis_of(c[0], c.integer("time_axis", 0));
  const int batch = axis_of(c[0], c.integer("batch_axis", 1));
  if (time == batch) refuse("time_axis and batch_axis are the same");
  const auto along = [&](const Expr& list, int axis) {
    Dims shape(c[0].rank(), 1);
    shape[axis] = length(c[0], axis);
    return symbolic::reshape(list, shape);
  };
  const Expr step = along(symbolic::iota(graph, {length(c[0], time)}, 0), time);
  const Expr ends = along(c[1], batch);
  return take_along_axis(c[0], where(step < ends, ends - 1 - step, step), time);
}

}  // namespace

std::vector<Operator> selection_operators() {
  // clang-format off
  return {
      {"TopK", 1, {data}, {{"axis"}, {"k"}}, largest, 2},
      {"TopK", 10, {data, fixed}, {{"axis"}, {"largest"}, {"sorted"}}, largest, 2},
      {"NonZero", 9, {data}, {}, [](C c) { return nonzero(c[0]); }},
      {"Compress", 9, {data, data}, {{"axis"}}, keep_some},
      {"NonMaxSuppression", 10, {data, data, optional_measured, optional_data, optional_data},
       {{"center_point_box"}}, suppress},
      {"Hardmax", 1, {data}, {{"axis"}}, mark_greatest_of_rows},
      {"Hardmax", 13, {data}, {{"axis"}},
       [](C c) { return mark_greatest(c[0], c.integer("axis", -1)); }},
      {"OneHot", 9, {data, fixed, data}, {{"axis"}}, one_hot},
      {"EyeLike", 9, {type_only}, {{"dtype", Holds::element_type}, {"k"}}, eye_like},
      {"ReverseSequence", 10, {data, data}, {{"batch_axis"}, {"time_axis"}}, reverse_beginnings},
  };
  // clang-format on
}

}  // namespace braze::importer
