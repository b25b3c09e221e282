#include "node_context.h"

#include <fmt/ranges.h>

#include <algorithm>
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

std::vector<Expr> NodeContext::exprs() const {
  std::vector<Expr> all(input_count());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = (*this)[i];
  return all;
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
