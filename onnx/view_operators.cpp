// Operators that make, measure or rearrange tensors.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  return Tensor::copy_of(View(values, Shape{values.size()}));
}

template <class T>
Tensor scalar_of(T value) {
  return Tensor::copy_of(View(&value, dtype_of<T>, Layout()));
}

Tensor constant(const NodeContext& c) {
  std::vector<Tensor> given;
  if (const auto* value = c.find<Tensor>("value")) given.push_back(*value);
  if (const auto* value = c.find<float>("value_float")) given.push_back(scalar_of(*value));
  if (const auto* value = c.find<std::int64_t>("value_int")) given.push_back(scalar_of(*value));
  if (const auto* list = c.find<std::vector<float>>("value_floats"))
    given.push_back(vector_of(*list));
  if (const auto* list = c.find<Integers>("value_ints")) given.push_back(vector_of(*list));
  if (given.size() != 1) refuse("has {} values; it takes one", given.size());
  return given.front();
}

Expr constant_of_shape(const NodeContext& c) {
  const auto* tensor = c.find<Tensor>("value");
  const Scalar value = tensor != nullptr ? only_element(*tensor) : Scalar(0.0F);
  return c.graph().constant(value, value.dtype(), c.integers(0));
}

// Exact for integers, whose difference may not fit in their own type.
double range_length(const Scalar& start, const Scalar& limit, const Scalar& delta) {
  if (delta.as<double>() == 0) refuse("delta is 0");
  if (is_float(start.dtype()))
    return std::ceil((limit.as<double>() - start.as<double>()) / delta.as<double>());
  const auto first = start.as<std::int64_t>();
  const auto end = limit.as<std::int64_t>();
  const auto step = delta.as<std::int64_t>();
  if (step > 0 ? end <= first : end >= first) return 0;
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t steps = (distance(first, end) - 1) / distance(step, 0);
  return static_cast<double>(steps) + 1;
}

Expr range(const NodeContext& c) {
  const Scalar start = only_element(c.known(0));
  const Scalar limit = only_element(c.known(1));
  const Scalar delta = only_element(c.known(2));
  const DType dtype = start.dtype();
  if (limit.dtype() != dtype || delta.dtype() != dtype) refuse("its inputs differ in type");
  const double length = range_length(start, limit, delta);
  if (std::isnan(length) || length > static_cast<double>(max_elements))
    refuse("would have {} elements; the limit is 2^46", length);

  const bool is_half = dtype == DType::f16 || dtype == DType::bf16;
  const DType working = is_half ? to_dtype(c.integer("stash_type", 1)) : dtype;
  const Shape shape{static_cast<std::int64_t>(std::max(length, 0.0))};
  return convert((c.graph().iota(shape, 0, working) * delta) + start, dtype);
}

Tensor shape_of(const NodeContext& c) {
  const Shape shape = c.input(0).shape();
  const std::int64_t rank = shape.rank();
  const auto bound = [&](std::int64_t axis) {
    return shape.begin() + std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto* start = bound(c.integer("start", 0));
  return vector_of(Integers(start, std::max(start, bound(c.integer("end", rank)))));
}

Expr reshape_keeping_zeros(const NodeContext& c) {
  PerAxis shape = c.integers(1);
  for (int axis = 0; axis < shape.size() && !c.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = c[0].shape()[axis];
  }
  return reshape(c[0], shape);
}

Expr flatten_to_matrix(const NodeContext& c) {
  const Shape shape = c[0].shape();
  const std::int64_t axis = c.integer("axis", 1);
  const auto* cut =
      axis == shape.rank() ? shape.end() : shape.begin() + shape.resolve_axis(axis, "flatten");
  const auto elements = [](const std::int64_t* first, const std::int64_t* end) {
    return std::accumulate(first, end, std::int64_t{1}, std::multiplies());
  };
  return reshape(c[0], {elements(shape.begin(), cut), elements(cut, shape.end())});
}

Expr squeeze_axes(const NodeContext& c) {
  const std::optional<Integers> axes = c.find_integers("axes", 1);
  return squeeze(c[0], axes ? Axes(*axes) : Axes::all());
}

Expr unsqueeze_axes(const NodeContext& c) { return unsqueeze(c[0], c.integers("axes", 1)); }

// Broadcasts both ways: a 1 in the target keeps the input's length.
Expr expand(const NodeContext& c) {
  const Shape own = c[0].shape();
  Integers shape = c.integers(1);
  if (std::ssize(shape) < own.rank()) shape.insert(shape.begin(), own.rank() - shape.size(), 1);
  for (int back = 1; back <= own.rank(); ++back) {
    std::int64_t& length = shape[shape.size() - back];
    if (length == 1) length = own[-back];
  }
  return broadcast(c[0], shape);
}

Expr slice_axes(const NodeContext& c) {
  Expr y = c[0];
  for (const auto& [axis, start, stop, step] : slices_of(c)) y = slice(y, axis, start, stop, step);
  return y;
}

std::vector<Expr> split_axis(const NodeContext& c) {
  const int axis = c[0].shape().resolve_axis(c.integer("axis", 0), "split");
  const auto parts = static_cast<std::int64_t>(c.output_count());
  const auto* count = c.find<std::int64_t>("num_outputs");
  if (count != nullptr && *count != parts)
    refuse("num_outputs is {}, but there are {} outputs", *count, parts);
  if (const std::optional<Integers> lengths = c.find_integers("split", 1)) {
    if (std::ssize(*lengths) != parts) refuse("split is {}, for {} outputs", *lengths, parts);
    return split(c[0], axis, *lengths);
  }

  std::int64_t left = c[0].shape()[axis];
  if (count == nullptr && left % parts != 0)
    refuse("an axis of length {} has no {} equal parts", left, parts);
  Integers lengths(parts, (left + parts - 1) / parts);
  for (std::int64_t& length : lengths) {
    length = std::min(length, left);
    left -= length;
  }
  return split(c[0], axis, lengths);
}

// The indices may be shorter than the data along every axis.
Expr gather_elements(const NodeContext& c) {
  Expr x = c[0];
  const Expr& indices = c[1];
  const int along = x.shape().resolve_axis(c.integer("axis", 0), "gather");
  for (int axis = 0; axis < std::min(x.rank(), indices.rank()); ++axis) {
    if (axis != along && indices.shape()[axis] < x.shape()[axis])
      x = slice(x, axis, 0, indices.shape()[axis]);
  }
  return take_along_axis(x, indices, along);
}

Expr triangle(const NodeContext& c) {
  const Expr& x = c[0];
  const bool upper = c.flag("upper", true);
  if (!c.has(1)) return upper ? triu(x) : tril(x);
  // The diagonal decides no shape, so a new one compiles nothing.
  Graph graph = c.graph();
  const Shape matrix{x.shape()[-2], x.shape()[-1]};
  const Expr diagonal = graph.iota(matrix, 1) - graph.iota(matrix, 0);
  const Expr k = reshape(c[1], {});
  return where(upper ? diagonal >= k : diagonal <= k, x, 0);
}

BlockOrder block_order(const NodeContext& c) {
  return c.word("mode", "DCR") == "CRD" ? BlockOrder::channels_outer : BlockOrder::channels_inner;
}

Expr blocks_to_space(const NodeContext& c) {
  return depth_to_space(c[0], c.integer("blocksize"), block_order(c));
}

Expr space_to_blocks(const NodeContext& c) {
  return space_to_depth(c[0], c.integer("blocksize"), block_order(c));
}

}  // namespace

std::vector<AxisSlice> slices_of(const NodeContext& context) {
  const Shape shape = context.input(0).shape();
  const Integers starts = context.integers("starts", 1);
  const Integers ends = context.integers("ends", 2);
  const Integers axes = resolve_axes(
      context.find_integers("axes", 3).value_or(sequence(0, std::ssize(starts))), shape);
  const Integers steps = context.has(4) ? context.integers(4) : Integers(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    refuse("starts {}, ends {}, axes {} and steps {} differ in length", starts, ends, axes, steps);

  std::vector<AxisSlice> slices;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    // Backwards from before the first element, ONNX takes that element and Python takes none.
    slices.push_back({axis, std::max(starts[i], -shape[axis]), ends[i], steps[i]});
  }
  return slices;
}

Integers permutation_of(const NodeContext& context) {
  Integers reversed = sequence(0, context.input(0).shape().rank());
  std::ranges::reverse(reversed);
  return context.list("perm", reversed);
}

std::vector<Operator> view_operators() {
  using C = const NodeContext&;
  const AttributeRule axis{"axis"};
  const AttributeRule axes{"axes", Holds::integers};
  const AttributeRule block_mode{"mode", Holds::word, {"DCR", "CRD"}};
  const AttributeRule value{"value", Holds::tensor};

  // clang-format off
  return {
      {"Constant", 1, {},
       {value, {"value_float", Holds::real}, {"value_floats", Holds::reals}, {"value_int"},
        {"value_ints", Holds::integers}},
       constant},
      {"ConstantOfShape", 9, {fixed}, {value}, constant_of_shape},
      {"Range", 11, {fixed, fixed, fixed}, {{"stash_type", Holds::integer, {"1", "11"}}}, range},
      {"Shape", 1, {type_only}, {{"start"}, {"end"}}, shape_of},
      {"Size", 1, {type_only}, {}, [](C c) { return scalar_of(c.input(0).shape().elements()); }},

      {"Identity", 1, {data}, {}, [](C c) { return c[0]; }},
      {"Reshape", 5, {data, fixed}, {{"allowzero"}}, reshape_keeping_zeros},
      {"Flatten", 1, {data}, {axis}, flatten_to_matrix},
      {"Squeeze", 1, {data}, {axes}, squeeze_axes},
      {"Squeeze", 13, {data, optional_fixed}, {}, squeeze_axes},
      {"Unsqueeze", 1, {data}, {axes}, unsqueeze_axes},
      {"Unsqueeze", 13, {data, fixed}, {}, unsqueeze_axes},
      {"Transpose", 1, {data}, {{"perm", Holds::integers}},
       [](C c) { return permute(c[0], permutation_of(c)); }},
      {"Expand", 8, {data, fixed}, {}, expand},
      {"Tile", 6, {data, fixed}, {}, [](C c) { return tile(c[0], c.integers(1)); }},
      {"DepthToSpace", 1, {data}, {{"blocksize"}, block_mode}, blocks_to_space},
      {"SpaceToDepth", 1, {data}, {{"blocksize"}}, space_to_blocks},
      {"SpaceToDepth", 28, {data}, {{"blocksize"}, block_mode}, space_to_blocks},

      {"Slice", 1, {data}, {{"starts", Holds::integers}, {"ends", Holds::integers}, axes},
       slice_axes},
      {"Slice", 10, {data, fixed, fixed, optional_fixed, optional_fixed}, {}, slice_axes},
      {"Split", 2, {data}, {axis, {"split", Holds::integers}}, split_axis, Operator::any_number},
      {"Split", 13, {data, optional_fixed}, {axis, {"num_outputs"}}, split_axis,
       Operator::any_number},
      {"Concat", 4, {repeated_data}, {axis},
       [](C c) { return concat(c.exprs(), c.integer("axis")); }},
      {"Gather", 1, {data, data}, {axis},
       [](C c) { return gather(c[0], c[1], c.integer("axis", 0)); }},
      {"GatherElements", 11, {data, data}, {axis}, gather_elements},
      {"Trilu", 14, {data, optional_data}, {{"upper"}}, triangle},
  };
  // clang-format on
}

}  // namespace braze::importer
