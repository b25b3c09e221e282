// Operators that make, measure or rearrange tensors.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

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
  Graph graph = c.graph();
  return symbolic::constant(graph, value, value.dtype(), c.dims(0));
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

// A range of whole numbers whose ends are formulas.
Expr range_between(Graph graph, const Dim& start, const Dim& limit, std::int64_t delta,
                   DType dtype) {
  const Dim distance = delta > 0 ? limit - start : start - limit;
  const Dim length = distance > 0 ? ((distance - 1) / std::abs(delta)) + 1 : 0;
  return convert((symbolic::iota(graph, {length}, 0) * delta) + symbolic::number(graph, start),
                 dtype);
}

bool is_moderate(const Value& number) {
  if (number.known && is_float(number.dtype())) {
    const auto real = only_element(*number.known).as<double>();
    if (real != std::trunc(real) || std::abs(real) > 0x1p24) return false;
  }
  const Dims elements = number.elements();
  return elements.size() == 1 && elements[0] >= -max_elements && elements[0] <= max_elements;
}

Expr range_from_data(const NodeContext& c) {
  const DType dtype = c.input(0).dtype();
  const auto operand = [&](std::size_t i) {
    if (c.input(i).dtype() != dtype) refuse("its inputs differ in type");
    return reshape(c.input(i).in(c.graph()), {});
  };
  const auto real = [&](std::size_t i) { return cast(operand(i), DType::f64); };
  const Dim count = symbolic::measure(cast(relu(ceil((real(1) - real(0)) / real(2))), DType::i64));
  Graph graph = c.graph();
  const DType working = is_float(dtype) && size_of(dtype) == 2 ? DType::f32 : dtype;
  return convert((symbolic::iota(graph, {count}, 0, working) * convert(operand(2), working)) +
                     convert(operand(0), working),
                 dtype);
}

Expr range(const NodeContext& c) {
  if (!c.input(0).known || !c.input(1).known || !c.input(2).known) return range_from_data(c);
  const std::array inputs = {c.input(0), c.input(1), c.input(2)};
  const auto is_alike = [&](const Value& x) {
    return x.dtype() == inputs[0].dtype() && is_moderate(x);
  };
  if ((!inputs[0].formulas.empty() || !inputs[1].formulas.empty()) &&
      std::ranges::all_of(inputs, is_alike)) {
    if (const std::int64_t step = inputs[2].elements()[0].value(); step != 0)
      return range_between(c.graph(), inputs[0].elements()[0], inputs[1].elements()[0], step,
                           inputs[0].dtype());
  }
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

Value shape_of(const NodeContext& c) {
  const Dims shape = c.input(0).shape();
  const std::int64_t rank = std::ssize(shape);
  const auto bound = [&](std::int64_t axis) {
    return shape.begin() + std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto start = bound(c.integer("start", 0));
  const Dims part(start, std::max(start, bound(c.integer("end", rank))));
  return Value::of(DType::i64, {part.size()}, part);
}

Expr reshape_keeping_zeros(const NodeContext& c) {
  Dims shape = c.dims(1);
  for (int axis = 0; axis < std::ssize(shape) && !c.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = length(c[0], axis);
  }
  return symbolic::reshape(c[0], shape);
}

Expr flatten_to_matrix(const NodeContext& c) {
  const Dims shape = symbolic::shape(c[0]);
  const std::int64_t axis = c.integer("axis", 1);
  const std::size_t cut =
      axis == c[0].rank() ? axis : example_shape(c[0]).resolve_axis(axis, "flatten");
  return symbolic::reshape(
      c[0], {product_of(std::span(shape).first(cut)), product_of(std::span(shape).subspan(cut))});
}

Expr squeeze_axes(const NodeContext& c) {
  const std::optional<Integers> axes = c.find_integers("axes", 1);
  return squeeze(c[0], axes ? Axes(*axes) : Axes::all());
}

Expr unsqueeze_axes(const NodeContext& c) { return unsqueeze(c[0], c.integers("axes", 1)); }

// Broadcasts both ways: a 1 in the target keeps the input's length.
Expr expand(const NodeContext& c) {
  const Dims own = symbolic::shape(c[0]);
  Dims shape = c.dims(1);
  if (shape.size() < own.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
  for (std::size_t back = 1; back <= own.size(); ++back) {
    Dim& length = shape[shape.size() - back];
    const Dim& given = own[own.size() - back];
    if (given != length && length == 1) length = given;
  }
  return symbolic::broadcast(c[0], shape);
}

Expr slice_axes(const NodeContext& c) {
  Expr y = c[0];
  for (const auto& [axis, start, stop, step] : slices_of(c))
    y = symbolic::slice(y, axis, start, stop, step);
  return y;
}

std::vector<Expr> split_axis(const NodeContext& c) {
  const int axis = example_shape(c[0]).resolve_axis(c.integer("axis", 0), "split");
  const auto parts = static_cast<std::int64_t>(c.output_count());
  const auto* count = c.find<std::int64_t>("num_outputs");
  if (count != nullptr && *count != parts)
    refuse("num_outputs is {}, but there are {} outputs", *count, parts);
  if (c.has(1) || c.find<Integers>("split") != nullptr) {
    const Dims lengths = c.dims("split", 1);
    if (std::ssize(lengths) != parts)
      refuse("split is {}, for {} outputs", examples_of(lengths), parts);
    return symbolic::split(c[0], axis, lengths);
  }

  Dim left = symbolic::shape(c[0])[axis];
  if (count == nullptr && left % parts != 0)
    refuse("an axis of length {} has no {} equal parts", left.example(), parts);
  Dims lengths(parts, (left + parts - 1) / parts);
  for (Dim& length : lengths) {
    length = std::min(length, left);
    left = left - length;
  }
  return symbolic::split(c[0], axis, lengths);
}

// The indices may be shorter than the data along every axis.
Expr gather_elements(const NodeContext& c) {
  Expr x = c[0];
  const Expr& indices = c[1];
  const int along = example_shape(x).resolve_axis(c.integer("axis", 0), "gather");
  const Dims needed = symbolic::shape(indices);
  for (int axis = 0; axis < std::min(x.rank(), indices.rank()); ++axis) {
    if (axis != along && needed[axis] < symbolic::shape(x)[axis])
      x = symbolic::slice(x, axis, 0, needed[axis]);
  }
  return take_along_axis(x, indices, along);
}

Expr triangle(const NodeContext& c) {
  const Expr& x = c[0];
  const bool upper = c.flag("upper", true);
  if (!c.has(1)) return upper ? triu(x) : tril(x);
  // The diagonal decides no shape, so a new one compiles nothing.
  Graph graph = c.graph();
  const Dims matrix = {length(x, -2), length(x, -1)};
  const Expr diagonal = symbolic::iota(graph, matrix, 1) - symbolic::iota(graph, matrix, 0);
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
  const Dims shape = context.input(0).shape();
  const Dims starts = context.dims("starts", 1);
  const Dims ends = context.dims("ends", 2);
  const Integers axes =
      resolve_axes(context.find_integers("axes", 3).value_or(sequence(0, std::ssize(starts))),
                   examples_of(shape));
  const Integers steps = context.has(4) ? context.integers(4) : Integers(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    refuse("starts {}, ends {}, axes {} and steps {} differ in length", examples_of(starts),
           examples_of(ends), axes, steps);

  std::vector<AxisSlice> slices;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<int>(axes[i]);
    // Backwards from before the first element, ONNX takes that element and Python takes none.
    slices.push_back(
        {axis, steps[i] < 0 ? std::max(starts[i], -shape[axis]) : starts[i], ends[i], steps[i]});
  }
  return slices;
}

Integers permutation_of(const NodeContext& context) {
  Integers reversed = sequence(0, std::ssize(context.input(0).shape()));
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
      {"Range", 11, {fixed_or_data, fixed_or_data, fixed_or_data}, {{"stash_type", Holds::integer, {"1", "11"}}}, range},
      {"Shape", 1, {type_only}, {{"start"}, {"end"}}, shape_of},
      {"Size", 1, {type_only}, {},
       [](C c) { return Value::of(DType::i64, {}, {product_of(c.input(0).shape())}); }},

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
      {"Tile", 6, {data, fixed}, {}, [](C c) { return symbolic::tile(c[0], c.dims(1)); }},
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
      {"GatherND", 11, {data, data}, {{"batch_dims"}},
       [](C c) { return gather_nd(c[0], c[1], c.integer("batch_dims", 0)); }},
      {"Trilu", 14, {data, optional_data}, {{"upper"}}, triangle},
  };
  // clang-format on
}

}  // namespace braze::importer
