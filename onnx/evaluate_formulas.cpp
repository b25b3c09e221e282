// Shape arithmetic on formulas. Each is given a number, its position in a list. An operator that
// only moves elements then moves those numbers, by its usual rule.

#include <algorithm>
#include <map>
#include <set>

#include "evaluate.h"
#include "operator.h"

namespace braze::importer {
namespace {

using Formula = std::optional<Dim>;
using Arithmetic = Formula (*)(const Dim&, const Dim&);

/// Operands within this cannot overflow, so no rule about wrapping is needed.
bool is_small(const Dim& x) { return x >= INT32_MIN && x <= INT32_MAX; }
bool fits_f32(const Dim& x) { return x >= -(1 << 24) && x <= 1 << 24; }

std::map<std::string_view, Arithmetic> make_arithmetic() {
  using D = const Dim&;
  return {
      {"Add", [](D a, D b) -> Formula { return a + b; }},
      {"Sub", [](D a, D b) -> Formula { return a - b; }},
      {"Mul", [](D a, D b) -> Formula { return a * b; }},
      {"Div", [](D a, D b) { return b <= 0  ? Formula()
                                    : a < 0 ? -(-a / b)
                                            : a / b; }},
      {"Mod", [](D a, D b) { return b <= 0 || a < 0 ? Formula() : a % b; }},
      {"Max", [](D a, D b) -> Formula { return std::max(a, b); }},
      {"Min", [](D a, D b) -> Formula { return std::min(a, b); }},
      {"Equal", [](D a, D b) -> Formula { return a == b; }},
      {"Less", [](D a, D b) -> Formula { return a < b; }},
      {"Greater", [](D a, D b) -> Formula { return a > b; }},
  };
}

/// Appends the elements of `value` to `list`, and returns a tensor of their positions there.
Tensor enlist(const Value& value, Dims& list) {
  const Dims elements = value.elements();
  const Integers positions = sequence(std::ssize(list), std::ssize(list) + std::ssize(elements));
  list.insert(list.end(), elements.begin(), elements.end());
  return Tensor::copy_of(View(positions, Shape(examples_of(value.shape()))));
}

Dims look_up(const View& positions, const Dims& list) {
  Dims elements;
  for (Tensor dense = Tensor::copy_of(positions);
       const std::int64_t position : dense.values<std::int64_t>())
    elements.push_back(list[position]);
  return elements;
}

std::optional<Dims> move_elements(std::string_view op, const NodeContext& context,
                                  const Shape& shape) {
  Dims list;
  std::vector<std::optional<Value>> inputs(context.input_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!context.has(i)) continue;
    const bool is_moved = op == "Concat" || (op == "Where" ? i > 0 : i == 0);
    inputs[i] = is_moved ? Value{.known = enlist(context.input(i), list)} : context.input(i);
  }
  const auto positions =
      evaluate_on_host(op, context.with_inputs(std::move(inputs)), {DType::i64, shape});
  if (!positions) return std::nullopt;
  return look_up(*positions, list);
}

std::optional<Dims> combine_elements(Arithmetic function, const NodeContext& context,
                                     const Shape& shape) {
  // Old opsets align operands by this attribute.
  if (context.input_count() != 2 || context.find<std::int64_t>("axis") != nullptr)
    return std::nullopt;
  const auto operand = [&](std::size_t i) {
    Dims list;
    const Tensor positions = enlist(context.input(i), list);
    return look_up(positions.view().broadcast(shape), list);
  };
  Dims elements = operand(0);
  const Dims others = operand(1);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (!is_small(elements[i]) || !is_small(others[i])) return std::nullopt;
    const Formula result = function(elements[i], others[i]);
    if (!result) return std::nullopt;
    elements[i] = *result;
  }
  return elements;
}

}  // namespace

std::optional<Value> evaluate_formulas(std::string_view op, const NodeContext& context,
                                       const TensorType& result) {
  static const std::map<std::string_view, Arithmetic> arithmetic = make_arithmetic();
  static const std::set<std::string_view> moves = {"Cast",    "Concat",    "Expand",    "Flatten",
                                                   "Gather",  "Identity",  "Reshape",   "Slice",
                                                   "Squeeze", "Transpose", "Unsqueeze", "Where"};
  bool has_formulas = false;
  for (std::size_t i = 0; i < context.input_count(); ++i)
    has_formulas = has_formulas || (context.has(i) && !context.input(i).formulas.empty());
  if (!has_formulas) return std::nullopt;

  // A float holds a formula only on its way from a Cast, as to a Range. Its arithmetic differs.
  const bool is_index = result.dtype == DType::i64 || result.dtype == DType::i32;
  const bool is_whole_float = (result.dtype == DType::f32 || result.dtype == DType::f64) &&
                              op != "Concat" && op != "Where" && !context.input(0).formulas.empty();
  std::optional<Dims> elements;
  if (const auto found = arithmetic.find(op); found != arithmetic.end()) {
    if (is_float(context.input(0).dtype())) return std::nullopt;
    elements = combine_elements(found->second, context, result.shape);
  } else if (moves.contains(op) && (is_index || is_whole_float)) {
    elements = move_elements(op, context, result.shape);
  }
  if (!elements || (result.dtype == DType::i32 && !std::ranges::all_of(*elements, is_small)))
    return std::nullopt;
  if (is_whole_float && !std::ranges::all_of(*elements, fits_f32)) return std::nullopt;
  return Value::of(result.dtype, result.shape, *std::move(elements));
}

}  // namespace braze::importer
