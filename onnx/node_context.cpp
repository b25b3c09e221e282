#include "node_context.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "errors.h"

namespace braze::importer {
namespace {

// For what the operator's signature, or the schedule, promises to be there.
template <class T>
const T& promised(const std::optional<T>& value) {
  if (!value) throw InternalError("an ONNX operator reads an input that it does not declare");
  return *value;
}

template <class T, class Stored>
T attribute_or(const Stored* stored, std::optional<T> fallback, std::string_view name) {
  if (stored != nullptr) return *stored;
  if (!fallback) refuse("the attribute {} is missing", name);
  return *std::move(fallback);
}

}  // namespace

DType Value::dtype() const { return known ? known->dtype() : promised(expr).dtype(); }

Dims Value::shape() const {
  return known ? Dims(known->shape().begin(), known->shape().end())
               : symbolic::shape(promised(expr));
}

Value Value::of(DType dtype, const Shape& shape, Dims elements) {
  Tensor tensor(dtype, shape);
  auto* next = static_cast<std::byte*>(tensor.data());
  for (const Dim& dim : elements) {
    std::memcpy(next, Scalar(dim.example()).to(dtype).data(), size_of(dtype));
    next += size_of(dtype);
  }
  if (std::ranges::all_of(elements, &Dim::is_constant)) elements.clear();
  return {.known = tensor, .formulas = std::move(elements)};
}

Dims Value::elements() const {
  if (!formulas.empty()) return formulas;
  const Tensor& tensor = promised(known);
  Dims values(tensor.shape().elements());
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = element(tensor, i).as<std::int64_t>();
  return values;
}

void Value::pin() {
  for (const Dim& formula : std::exchange(formulas, {})) formula.value();
}

// Static arguments and evaluated shapes are new tensors for each signature, which only their
// contents can match. Larger tensors belong to the network, which never writes to them.
Expr Value::in(Graph graph) const {
  if (expr || !known) return expr.value_or(Expr());
  if (!formulas.empty()) {
    std::vector<Expr> numbers;
    numbers.reserve(formulas.size());
    for (const Dim& formula : formulas) numbers.push_back(symbolic::number(graph, formula));
    return convert(known->rank() == 0 ? numbers[0] : symbolic::reshape(stack(numbers), shape()),
                   dtype());
  }
  const bool is_small = known->shape().elements() <= Function::max_static_elements;
  return is_small ? graph.constant(*known) : graph.weight(*known);
}

void Value::measure() {
  if (known) return;
  const Expr x = promised(expr);
  if (!is_float(x.dtype())) {
    *this = of(x.dtype(), x.shape(), symbolic::measure_each(x));
  } else {
    // A float is no size, so each of its values has a graph of its own.
    const std::vector<Dim> measured = symbolic::measure_each(
        bitcast(cast(x, DType::f64), DType::i64), std::bit_cast<std::int64_t>(1.0));
    Tensor values(x.dtype(), x.shape());
    auto* next = static_cast<std::byte*>(values.data());
    for (const Dim& bits : measured) {
      std::memcpy(next, Scalar(std::bit_cast<double>(bits.value())).to(x.dtype()).data(),
                  size_of(x.dtype()));
      next += size_of(x.dtype());
    }
    known = values;
  }
  expr = x;
}

Outputs::Outputs(const std::vector<Expr>& exprs) {
  for (const Expr& expr : exprs) values.push_back({.expr = expr});
}

bool NodeContext::wants_output(std::size_t position) const {
  return position < output_count() && node_.outputs[position].has_value();
}

bool NodeContext::has(std::size_t position) const {
  return position < input_count() && inputs_[position].has_value();
}

const Value& NodeContext::input(std::size_t position) const {
  return promised(inputs_.at(position));
}

const Expr& NodeContext::operator[](std::size_t position) const {
  return promised(input(position).expr);
}

std::optional<Expr> NodeContext::optional(std::size_t position) const {
  return has(position) ? std::optional((*this)[position]) : std::nullopt;
}

std::vector<Expr> NodeContext::exprs(std::size_t first) const {
  std::vector<Expr> all;
  for (std::size_t i = first; i < input_count(); ++i) all.push_back((*this)[i]);
  return all;
}

const Body& NodeContext::body(std::string_view name) const {
  const auto found = node_.bodies.find(name);
  if (found == node_.bodies.end()) refuse("the attribute {} is missing", name);
  return found->second;
}

std::vector<Value> NodeContext::build(std::string_view name,
                                      const std::vector<Value>& inputs) const {
  const Body& graph = body(name);
  if (graph.inputs.size() != inputs.size())
    refuse("its {} has {} inputs; expected {}", name, graph.inputs.size(), inputs.size());
  return build_body_(graph, inputs);
}

Dim NodeContext::dim(std::size_t position) const {
  const Tensor& tensor = promised(input(position).known);
  if (is_float(tensor.dtype()) || tensor.shape().elements() != 1)
    refuse("input {} is {} {}; expected one integer", position, to_string(tensor.dtype()),
           to_string(tensor.shape()));
  return input(position).elements().front();
}

const Tensor& NodeContext::known(std::size_t position) const {
  for (const Dim& formula : input(position).formulas) formula.value();
  return promised(input(position).known);
}

Dims NodeContext::dims(std::size_t position) const {
  const Tensor& tensor = promised(input(position).known);
  if (!is_integer(tensor.dtype()) || tensor.rank() > 1) {
    refuse("input {} is {} {}; expected a list of integers", position, to_string(tensor.dtype()),
           to_string(tensor.shape()));
  }
  return input(position).elements();
}

Dims NodeContext::dims(std::string_view name, std::size_t position) const {
  if (has(position)) return dims(position);
  const Integers values = list(name);
  return {values.begin(), values.end()};
}

Integers NodeContext::integers(std::size_t position) const {
  Integers values;
  std::ranges::transform(dims(position), std::back_inserter(values), &Dim::value);
  return values;
}

std::optional<Integers> NodeContext::find_integers(std::string_view name,
                                                   std::size_t position) const {
  if (has(position)) return integers(position);
  if (const auto* values = find<Integers>(name)) return *values;
  return std::nullopt;
}

Integers NodeContext::integers(std::string_view name, std::size_t position) const {
  return has(position) ? integers(position) : list(name);
}

std::int64_t NodeContext::integer(std::string_view name,
                                  std::optional<std::int64_t> fallback) const {
  return attribute_or(find<std::int64_t>(name), fallback, name);
}

bool NodeContext::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

double NodeContext::real(std::string_view name, std::optional<float> fallback) const {
  return attribute_or(find<float>(name), fallback, name);
}

std::string_view NodeContext::word(std::string_view name,
                                   std::optional<std::string_view> fallback) const {
  return attribute_or(find<std::string>(name), fallback, name);
}

Integers NodeContext::list(std::string_view name, std::optional<Integers> fallback) const {
  return attribute_or(find<Integers>(name), std::move(fallback), name);
}

Scalar element(const Tensor& tensor, std::int64_t position) {
  const auto* bytes = static_cast<const std::byte*>(tensor.data());
  return Scalar::load(tensor.dtype(), bytes + (position * size_of(tensor.dtype())));
}

Scalar only_element(const Tensor& tensor) {
  if (tensor.shape().elements() != 1)
    refuse("a tensor of shape {} is given for one number", to_string(tensor.shape()));
  return element(tensor, 0);
}

Integers examples_of(const Dims& dims) {
  Integers values;
  std::ranges::transform(dims, std::back_inserter(values), &Dim::example);
  return values;
}

Shape example_shape(const Expr& x) { return examples_of(symbolic::shape(x)); }

int axis_of(const Expr& x, std::int64_t axis) {
  return example_shape(x).resolve_axis(axis, "axis");
}

Dim length(const Expr& x, std::int64_t axis) { return symbolic::shape(x)[axis_of(x, axis)]; }

Expr pick(const Expr& x, std::int64_t axis, std::int64_t index) {
  return squeeze(slice(x, axis, index, index + 1), axis);
}

Expr move_axis(const Expr& x, std::int64_t from, std::int64_t to) {
  Integers order = sequence(0, x.rank());
  order.erase(order.begin() + axis_of(x, from));
  order.insert(order.begin() + axis_of(x, to), axis_of(x, from));
  return permute(x, order);
}

Dim product_of(std::span<const Dim> dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies());
}

Integers sequence(std::int64_t first, std::int64_t end) {
  Integers numbers(std::max<std::int64_t>(end - first, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Integers resolve_axes(const Integers& axes, const Shape& shape) {
  Integers resolved;
  for (const std::int64_t given : axes) {
    const int axis = shape.resolve_axis(given, "axes");
    if (std::ranges::count(resolved, axis) != 0) refuse("axes {} repeat axis {}", axes, axis);
    resolved.push_back(axis);
  }
  return resolved;
}

Expr convert(const Expr& x, DType dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

}  // namespace braze::importer
