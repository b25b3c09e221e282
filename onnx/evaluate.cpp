#include "evaluate.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using Evaluated = std::optional<Tensor>;
using Number = std::optional<Scalar>;
using Numbers = std::vector<Scalar>;

template <class F>
Evaluated generate(const TensorType& result, const F& number_at) {
  Tensor tensor(result.dtype, result.shape);
  const std::size_t size = size_of(tensor.dtype());
  for (std::int64_t i = 0; i < tensor.shape().elements(); ++i) {
    const Number number = number_at(i);
    if (!number || !number->fits(tensor.dtype())) return std::nullopt;
    std::memcpy(static_cast<std::byte*>(tensor.data()) + (i * size),
                number->to(tensor.dtype()).data(), size);
  }
  return tensor;
}

// Also right for a cast, which `generate` declines unless it keeps the value or only rounds it.
Evaluated same_elements(const NodeContext& context, const TensorType& result) {
  return generate(result, [&](std::int64_t i) { return element(context.known(0), i); });
}

Evaluated expand(const NodeContext& context, const TensorType& result) {
  return Tensor::copy_of(context.known(0).view().broadcast(result.shape));
}

Evaluated constant_of_shape(const NodeContext& context, const TensorType& result) {
  const auto* value = context.find<Tensor>("value");
  return generate(result, [&](std::int64_t) { return value ? only_element(*value) : Scalar(0); });
}

Evaluated transposed(const NodeContext& context, const TensorType& /*result*/) {
  return Tensor::copy_of(context.known(0).view().permute(permutation_of(context)));
}

Evaluated sliced(const NodeContext& context, const TensorType& /*result*/) {
  View view = context.known(0);
  for (const auto& [axis, start, stop, step] : slices_of(context))
    view = view.slice(axis, start.value(), stop.value(), step);
  return Tensor::copy_of(view);
}

Evaluated concatenated(const NodeContext& context, const TensorType& result) {
  if (result.shape.rank() != 1) return std::nullopt;
  Numbers numbers;
  for (std::size_t part = 0; part < context.input_count(); ++part) {
    for (std::int64_t i = 0; i < context.known(part).shape().elements(); ++i)
      numbers.push_back(element(context.known(part), i));
  }
  return generate(result, [&](std::int64_t i) { return numbers[i]; });
}

Evaluated gathered(const NodeContext& context, const TensorType& result) {
  const Tensor& list = context.known(0);
  if (list.rank() != 1) return std::nullopt;
  const std::int64_t length = list.shape()[0];
  return generate(result, [&](std::int64_t i) {
    const auto index = element(context.known(1), i).as<std::int64_t>();
    if (index < -length || index >= length)
      refuse("index {} is out of range for {} elements", index, length);
    return element(list, index < 0 ? index + length : index);
  });
}

template <class F>
Evaluated map_elements(const NodeContext& context, const TensorType& result, const F& function) {
  // Old opsets align operands by this attribute.
  if (context.find<std::int64_t>("axis") != nullptr) return std::nullopt;
  std::vector<Tensor> operands(context.input_count());
  for (std::size_t k = 0; k < operands.size(); ++k)
    operands[k] = Tensor::copy_of(context.known(k).view().broadcast(result.shape));
  return generate(result, [&](std::int64_t i) {
    Numbers numbers(operands.size());
    for (std::size_t k = 0; k < operands.size(); ++k) numbers[k] = element(operands[k], i);
    return function(numbers);
  });
}

Evaluated chosen(const NodeContext& context, const TensorType& result) {
  return map_elements(context, result,
                      [](const Numbers& x) { return x[0].as<bool>() ? x[1] : x[2]; });
}

// Declines the operands that could overflow, so that no rule about wrapping is written twice.
template <auto function>
Evaluated on_integers(const NodeContext& context, const TensorType& result) {
  if (context.input_count() != 2 || !is_integer(context.input(0).dtype())) return std::nullopt;
  return map_elements(context, result, [](const Numbers& x) -> Number {
    if (!x[0].fits(DType::i32) || !x[1].fits(DType::i32)) return std::nullopt;
    return function(x[0].as<std::int64_t>(), x[1].as<std::int64_t>());
  });
}

using Rule = Evaluated (*)(const NodeContext&, const TensorType&);

std::map<std::string_view, Rule> make_rules() {
  using I = std::int64_t;
  return {
      {"Cast", same_elements},
      {"Flatten", same_elements},
      {"Identity", same_elements},
      {"Reshape", same_elements},
      {"Squeeze", same_elements},
      {"Unsqueeze", same_elements},
      {"Concat", concatenated},
      {"ConstantOfShape", constant_of_shape},
      {"Expand", expand},
      {"Gather", gathered},
      {"Slice", sliced},
      {"Transpose", transposed},
      {"Where", chosen},
      {"Add", on_integers<[](I a, I b) { return a + b; }>},
      {"Sub", on_integers<[](I a, I b) { return a - b; }>},
      {"Mul", on_integers<[](I a, I b) { return a * b; }>},
      {"Div", on_integers<[](I a, I b) { return b == 0 ? Number() : a / b; }>},
      {"Mod", on_integers<[](I a, I b) { return a < 0 || b <= 0 ? Number() : a % b; }>},
      {"Max", on_integers<[](I a, I b) { return std::max(a, b); }>},
      {"Min", on_integers<[](I a, I b) { return std::min(a, b); }>},
      {"Equal", on_integers<[](I a, I b) { return a == b; }>},
  };
}

}  // namespace

std::optional<Tensor> evaluate_on_host(std::string_view op, const NodeContext& context,
                                       const TensorType& result) {
  static const std::map<std::string_view, Rule> rules = make_rules();
  const auto found = rules.find(op);
  return found == rules.end() ? std::nullopt : found->second(context, result);
}

}  // namespace braze::importer
