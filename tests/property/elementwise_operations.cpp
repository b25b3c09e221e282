// Random elementwise operations and activations.
#include "tests/property/operations.h"

namespace braze::test {
namespace {

using Types = bool (*)(DType);

bool has_bits(DType dtype) { return !is_float(dtype); }

// Taking the two overloads of a name as pointers keeps this file quick to compile.
Operation unary(std::string_view name, Types types, Expr (*on_graph)(const Operand&),
                Array (*on_array)(const Array&), int weight = 1) {
  const auto make = [=](Builder& builder, const Named& x) {
    return builder.define({.expr = on_graph(x.expr), .array = on_array(x.array)},
                          fmt::format("{}({})", name, x.name));
  };
  return {name, Family::elementwise, types, make, weight};
}

Operation binary(std::string_view name, Types types,
                 Expr (*on_graph)(const Operand&, const Operand&),
                 Array (*on_array)(const Array&, const Array&), int weight = 1) {
  const auto make = [=](Builder& builder, const Named& x) {
    Random& random = builder.random();
    const bool swapped = random.one_in(3);
    Scalar number = random.pick({0, 1, 2, 3, 7});
    if (is_float(x.dtype()) && random.one_in(2)) number = random.pick({-1.0, 0.5, 0.1, -2.0});
    Operand operand = number;
    Named y{{.array = number}, to_string(number)};
    if (is_boolean(x.dtype()) || !random.one_in(5)) {
      y = builder.partner(x.dtype(), x.shape());
      operand = y.expr;
    }
    if (swapped) {
      return builder.define({on_graph(operand, x.expr), on_array(y.array, x.array)},
                            fmt::format("{}({}, {})", name, y.name, x.name));
    }
    return builder.define({on_graph(x.expr, operand), on_array(x.array, y.array)},
                          fmt::format("{}({}, {})", name, x.name, y.name));
  };
  return {name, Family::elementwise, types, make, weight};
}

template <typename F>
Operation with_parameter(std::string_view name, F f) {
  const auto make = [f](Builder& builder, const Named& x) {
    const double alpha = builder.random().pick({0.01, 0.2, 1.0, 2.5});
    return builder.apply(fmt::format("{}", alpha), [&](const auto& y) { return f(y, alpha); }, x);
  };
  return {name, Family::elementwise, is_float, make};
}

Named random_cast(Builder& builder, const Named& x) {
  const DType dtype = builder.random().pick(all_types);
  return builder.apply(
      std::string(to_string(dtype)), [&](const auto& y) { return cast(y, dtype); }, x);
}

Named random_where(Builder& builder, const Named& x) {
  const Named condition = builder.broadcastable(DType::boolean, x.shape());
  const Named y = builder.partner(x.dtype(), x.shape());
  const auto choose = [](const auto& c, const auto& a, const auto& b) { return where(c, a, b); };
  return builder.random().one_in(2) ? builder.apply("", choose, condition, x, y)
                                    : builder.apply("", choose, condition, y, x);
}

Named random_clip(Builder& builder, const Named& x) {
  const Named low = builder.broadcastable(x.dtype(), x.shape());
  const Named high = builder.scalar(x.dtype());
  return builder.apply(
      "", [](const auto& y, const auto& a, const auto& b) { return clip(y, a, b); }, x, low, high);
}

Named random_prelu(Builder& builder, const Named& x) {
  const Named slope = builder.broadcastable(x.dtype(), x.shape());
  return builder.apply("", [](const auto& y, const auto& a) { return prelu(y, a); }, x, slope);
}

Named random_gelu(Builder& builder, const Named& x) {
  const Gelu formula = builder.random().pick({Gelu::exact, Gelu::tanh});
  return builder.apply(
      formula == Gelu::tanh ? "tanh" : "exact", [&](const auto& y) { return gelu(y, formula); }, x);
}

}  // namespace

#define OVERLOADS(name, types) #name, types, braze::name, reference::name

std::vector<Operation> elementwise_operations() {
  return {
      {"cast", Family::elementwise, any_type, random_cast, 5},
      {"where", Family::elementwise, any_type, random_where, 3},
      {"clip", Family::elementwise, any_type, random_clip},
      {"prelu", Family::elementwise, is_number, random_prelu},
      {"gelu", Family::elementwise, is_float, random_gelu},
      with_parameter("leaky_relu",
                     [](const auto& x, double alpha) { return leaky_relu(x, alpha); }),
      with_parameter("elu", [](const auto& x, double alpha) { return elu(x, alpha); }),
      with_parameter("selu", [](const auto& x, double alpha) { return selu(x, alpha); }),
      with_parameter("celu", [](const auto& x, double alpha) { return celu(x, alpha); }),
      with_parameter("hard_sigmoid",
                     [](const auto& x, double alpha) { return hard_sigmoid(x, alpha); }),
      unary(OVERLOADS(relu, is_number), 2),
      unary(OVERLOADS(sigmoid, is_float)),
      unary(OVERLOADS(silu, is_float)),
      unary(OVERLOADS(hard_swish, is_float)),
      unary(OVERLOADS(mish, is_float)),
      unary(OVERLOADS(softplus, is_float)),
      unary(OVERLOADS(softsign, is_float)),
      unary(OVERLOADS(negate, is_number)),
      unary(OVERLOADS(abs, is_number)),
      unary(OVERLOADS(sign, is_number)),
      unary(OVERLOADS(floor, is_number)),
      unary(OVERLOADS(ceil, is_number)),
      unary(OVERLOADS(trunc, is_number)),
      unary(OVERLOADS(round, is_number)),
      unary(OVERLOADS(sqrt, is_float)),
      unary(OVERLOADS(rsqrt, is_float)),
      unary(OVERLOADS(exp, is_float)),
      unary(OVERLOADS(expm1, is_float)),
      unary(OVERLOADS(log, is_float)),
      unary(OVERLOADS(log1p, is_float)),
      unary(OVERLOADS(tanh, is_float)),
      unary(OVERLOADS(erf, is_float)),
      unary(OVERLOADS(sin, is_float)),
      unary(OVERLOADS(cos, is_float)),
      unary(OVERLOADS(tan, is_float)),
      unary(OVERLOADS(asin, is_float)),
      unary(OVERLOADS(acos, is_float)),
      unary(OVERLOADS(atan, is_float)),
      unary(OVERLOADS(sinh, is_float)),
      unary(OVERLOADS(cosh, is_float)),
      unary(OVERLOADS(asinh, is_float)),
      unary(OVERLOADS(acosh, is_float)),
      unary(OVERLOADS(atanh, is_float)),
      unary(OVERLOADS(exp2, is_float)),
      unary(OVERLOADS(log2, is_float)),
      unary(OVERLOADS(log10, is_float)),
      unary(OVERLOADS(is_nan, any_type)),
      unary(OVERLOADS(is_inf, any_type)),
      unary(OVERLOADS(logical_not, is_boolean)),
      unary(OVERLOADS(bitwise_not, has_bits)),
      binary(OVERLOADS(add, is_number), 8),
      binary(OVERLOADS(subtract, is_number), 5),
      binary(OVERLOADS(multiply, is_number), 6),
      binary(OVERLOADS(divide, is_number), 2),
      binary(OVERLOADS(rem, is_number)),
      binary(OVERLOADS(mod, is_number)),
      binary(OVERLOADS(pow, is_number)),
      binary(OVERLOADS(atan2, is_float)),
      binary(OVERLOADS(hypot, is_float)),
      binary(OVERLOADS(maximum, any_type), 2),
      binary(OVERLOADS(minimum, any_type)),
      binary(OVERLOADS(equal, any_type)),
      binary(OVERLOADS(not_equal, any_type)),
      binary(OVERLOADS(less, any_type)),
      binary(OVERLOADS(less_equal, any_type)),
      binary(OVERLOADS(greater, any_type)),
      binary(OVERLOADS(greater_equal, any_type)),
      binary(OVERLOADS(logical_and, is_boolean)),
      binary(OVERLOADS(logical_or, is_boolean)),
      binary(OVERLOADS(logical_xor, is_boolean)),
      binary(OVERLOADS(bitwise_and, has_bits)),
      binary(OVERLOADS(bitwise_or, has_bits)),
      binary(OVERLOADS(bitwise_xor, has_bits)),
      binary(OVERLOADS(shift_left, is_integer)),
      binary(OVERLOADS(shift_right, is_integer)),
  };
}

}  // namespace braze::test
