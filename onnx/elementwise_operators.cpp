// Arithmetic, logic, casts and activations.

#include <limits>
#include <numeric>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using Unary = Expr (*)(const Operand&);
using Binary = Expr (*)(const Operand&, const Operand&);

Operator unary(std::string_view name, int since, Unary function) {
  return {name, since, {data}, {}, [=](const NodeContext& c) { return function(c[0]); }};
}

Operator binary(std::string_view name, int since, Binary function) {
  return {
      name, since, {data, data}, {}, [=](const NodeContext& c) { return function(c[0], c[1]); }};
}

Expr combine(const NodeContext& c, Binary function) {
  const std::vector<Expr> operands = c.exprs();
  return std::accumulate(operands.begin() + 1, operands.end(), operands.front(), function);
}

Operator variadic(std::string_view name, Binary function) {
  return {name, 1, {repeated_data}, {}, [=](const NodeContext& c) { return combine(c, function); }};
}

// Makes the first axis of `b` meet `axis` of `a` when they broadcast.
Expr align(const Expr& b, const Expr& a, int axis) {
  return unsqueeze(b, sequence(b.rank(), a.rank() - axis));
}

// Before opset 7 only the second operand broadcasts, on request, and from any axis.
Operator legacy_binary(std::string_view name, Binary function) {
  const auto translate = [=](const NodeContext& c) {
    const Expr& a = c[0];
    Expr b = c[1];
    if (!c.flag("broadcast")) {
      if (symbolic::shape(a) != symbolic::shape(b))
        refuse("shapes {} and {} differ, and broadcast is not set", to_string(a.shape()),
               to_string(b.shape()));
    } else if (const auto* axis = c.find<std::int64_t>("axis")) {
      b = align(b, a, example_shape(a).resolve_axis(*axis, "broadcast"));
    }
    return function(a, symbolic::broadcast(b, symbolic::shape(a)));
  };
  return {name, 1, {data, data}, {{"broadcast"}, {"axis"}}, translate};
}

// The result has the type of the base, whatever that of the exponent.
Expr mixed_pow(const NodeContext& c) {
  const Expr& x = c[0];
  const Expr& y = c[1];
  if (x.dtype() == y.dtype()) return pow(x, y);
  const auto power_in = [&](DType dtype) { return pow(convert(x, dtype), convert(y, dtype)); };
  if (is_float(x.dtype())) {
    const bool is_narrow = x.dtype() != DType::f64 && size_of(y.dtype()) <= size_of(DType::f32) &&
                           y.dtype() != DType::i32 && y.dtype() != DType::u32;
    return convert(power_in(is_narrow ? DType::f32 : DType::f64), x.dtype());
  }
  Expr exact =
      convert(power_in(is_unsigned_integer(y.dtype()) ? DType::u64 : DType::i64), x.dtype());
  if (!is_float(y.dtype())) return exact;
  // A root that is whole must not be truncated from a few ULP below.
  const Expr root = power_in(DType::f64) * (1 + 0x1p-50);
  return where(y == trunc(y), exact, cast(root, x.dtype()));
}

Expr legacy_clip(const NodeContext& c) {
  constexpr float highest = std::numeric_limits<float>::max();
  return clip(c[0], c.real("min", -highest), c.real("max", highest));
}

Expr clip_by_inputs(const NodeContext& c) {
  Expr y = c[0];
  if (c.has(1)) y = maximum(y, reshape(c[1], {}));
  if (c.has(2)) y = minimum(y, reshape(c[2], {}));
  return y;
}

Expr detect_infinity(const NodeContext& c) {
  const bool positive = c.flag("detect_positive", true);
  const bool negative = c.flag("detect_negative", true);
  if (positive && negative) return is_inf(c[0]);
  return is_inf(c[0]) && where(c[0] > 0, positive, negative);
}

// Before opset 7 a vector of slopes runs along the channels.
Expr legacy_prelu(const NodeContext& c) {
  return prelu(c[0], c[1].rank() == 1 ? align(c[1], c[0], 1) : c[1]);
}

Expr shrink(const NodeContext& c) {
  const double bias = c.real("bias", 0);
  const double limit = c.real("lambd", 0.5F);
  return through_floats(c[0], [&](const Expr& x) {
    return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
  });
}

Expr swish(const NodeContext& c) {
  const double alpha = c.real("alpha", 1);
  return alpha == 1 ? silu(c[0]) : c[0] * sigmoid(alpha * c[0]);
}

Expr gelu_by_formula(const NodeContext& c) {
  return gelu(c[0], c.word("approximate", "none") == "tanh" ? Gelu::tanh : Gelu::exact);
}

Expr shift(const NodeContext& c) {
  return c.word("direction") == "LEFT" ? c[0] << c[1] : c[0] >> c[1];
}

// At inference nothing is dropped, so the mask is all ones.
std::vector<Expr> dropout(const NodeContext& c, bool training, DType mask_type) {
  if (training) refuse("uses what braze lacks: training mode");
  if (!c.wants_output(1)) return {c[0]};
  Graph graph = c.graph();
  return {c[0], symbolic::constant(graph, 1, mask_type, symbolic::shape(c[0]))};
}

std::vector<Expr> legacy_dropout(const NodeContext& c) {
  return dropout(c, !c.flag("is_test") && c.real("ratio", 0.5F) != 0, c[0].dtype());
}

// A ratio of 0 drops nothing in training either. Only a constant ratio is looked at, since making
// it a static argument would compile the model again for each value.
std::vector<Expr> dropout_by_inputs(const NodeContext& c) {
  const bool training = c.has(2) && only_element(c.known(2)).as<double>() != 0;
  const bool keeps_all = c.has(1) && c.input(1).known && only_element(c.known(1)).as<double>() == 0;
  return dropout(c, training && !keeps_all, DType::boolean);
}

}  // namespace

std::vector<Operator> elementwise_operators() {
  using C = const NodeContext&;
  const AttributeRule alpha{"alpha", Holds::real};
  const AttributeRule ratio{"ratio", Holds::real};
  // These two concern only the 8-bit floats, which are refused.
  const AttributeRule saturate{"saturate"};
  const AttributeRule round_mode{"round_mode", Holds::word};

  // clang-format off
  return {
      unary("Abs", 1, abs),
      unary("Acos", 7, acos),
      unary("Acosh", 9, acosh),
      unary("Asin", 7, asin),
      unary("Asinh", 9, asinh),
      unary("Atan", 7, atan),
      unary("Atanh", 9, atanh),
      unary("BitwiseNot", 18, bitwise_not),
      unary("Ceil", 1, ceil),
      unary("Cos", 7, cos),
      unary("Cosh", 9, cosh),
      unary("Exp", 1, exp),
      unary("Expm1", 29, expm1),
      unary("Floor", 1, floor),
      unary("IsNaN", 9, is_nan),
      unary("Log", 1, log),
      unary("Log1p", 29, log1p),
      unary("Neg", 1, negate),
      unary("Not", 1, logical_not),
      unary("Round", 11, round),
      unary("Sign", 9, sign),
      unary("Sin", 7, sin),
      unary("Sinh", 9, sinh),
      unary("Sqrt", 1, sqrt),
      unary("Tan", 7, tan),
      {"Erf", 9, {data}, {}, [](C c) { return through_floats(c[0], Unary{erf}); }},
      {"IsInf", 10, {data}, {{"detect_negative"}, {"detect_positive"}}, detect_infinity},
      {"Reciprocal", 1, {data}, {}, [](C c) { return 1 / c[0]; }},

      legacy_binary("Add", add),         binary("Add", 7, add),
      legacy_binary("Sub", subtract),    binary("Sub", 7, subtract),
      legacy_binary("Mul", multiply),    binary("Mul", 7, multiply),
      legacy_binary("Div", divide),      binary("Div", 7, divide),
      legacy_binary("And", logical_and), binary("And", 7, logical_and),
      legacy_binary("Or", logical_or),   binary("Or", 7, logical_or),
      legacy_binary("Xor", logical_xor), binary("Xor", 7, logical_xor),
      legacy_binary("Equal", equal),     binary("Equal", 7, equal),
      legacy_binary("Greater", greater), binary("Greater", 7, greater),
      legacy_binary("Less", less),       binary("Less", 7, less),
      legacy_binary("Pow", pow),         {"Pow", 7, {data, data}, {}, mixed_pow},
      binary("GreaterOrEqual", 12, greater_equal),
      binary("LessOrEqual", 12, less_equal),
      binary("BitwiseAnd", 18, bitwise_and),
      binary("BitwiseOr", 18, bitwise_or),
      binary("BitwiseXor", 18, bitwise_xor),
      {"BitShift", 11, {data, data}, {{"direction", Holds::word, {"LEFT", "RIGHT"}}}, shift},
      {"Mod", 10, {data, data}, {{"fmod"}},
       [](C c) { return c.flag("fmod") ? rem(c[0], c[1]) : mod(c[0], c[1]); }},

      variadic("Max", maximum),
      variadic("Min", minimum),
      variadic("Sum", add),
      {"Mean", 1, {repeated_data}, {}, [](C c) { return combine(c, add) / c.input_count(); }},
      {"Where", 9, {data, data, data}, {}, [](C c) { return where(c[0], c[1], c[2]); }},
      {"Clip", 6, {data}, {{"min", Holds::real}, {"max", Holds::real}}, legacy_clip},
      {"Clip", 11, {data, optional_data, optional_data}, {}, clip_by_inputs},

      {"Cast", 6, {data}, {{"to", Holds::element_type}, saturate, round_mode},
       [](C c) { return cast(c[0], to_dtype(c.integer("to"))); }},
      {"BitCast", 26, {data}, {{"to", Holds::element_type}},
       [](C c) { return bitcast(c[0], to_dtype(c.integer("to"))); }},
      {"CastLike", 15, {data, type_only}, {saturate, round_mode},
       [](C c) { return cast(c[0], c.input(1).dtype()); }},

      unary("HardSwish", 14, hard_swish),
      unary("Mish", 18, mish),
      unary("Relu", 1, relu),
      unary("Sigmoid", 1, sigmoid),
      unary("Softplus", 1, softplus),
      unary("Softsign", 1, softsign),
      unary("Tanh", 1, tanh),
      {"Celu", 12, {data}, {alpha}, [](C c) { return celu(c[0], c.real("alpha", 1)); }},
      {"Elu", 1, {data}, {alpha}, [](C c) { return elu(c[0], c.real("alpha", 1)); }},
      {"Gelu", 20, {data}, {{"approximate", Holds::word, {"none", "tanh"}}}, gelu_by_formula},
      {"GeGLU", 29, {data, data}, {{"approximate", Holds::word, {"none", "tanh"}}},
       [](C c) { return gelu_by_formula(c) * c[1]; }},
      {"HardSigmoid", 1, {data}, {alpha, {"beta", Holds::real}},
       [](C c) { return hard_sigmoid(c[0], c.real("alpha", 0.2F), c.real("beta", 0.5F)); }},
      {"LeakyRelu", 1, {data}, {alpha},
       [](C c) { return leaky_relu(c[0], c.real("alpha", 0.01F)); }},
      {"PRelu", 1, {data, data}, {}, legacy_prelu},
      binary("PRelu", 7, prelu),
      {"Selu", 6, {data}, {alpha, {"gamma", Holds::real}},
       [](C c) { return selu(c[0], c.real("alpha", 1.67326319F), c.real("gamma", 1.05070102F)); }},
      {"Shrink", 9, {data}, {{"bias", Holds::real}, {"lambd", Holds::real}}, shrink},
      {"SwiGLU", 28, {data, data}, {alpha}, [](C c) { return swish(c) * c[1]; }},
      {"Swish", 24, {data}, {alpha}, swish},
      {"ThresholdedRelu", 10, {data}, {alpha},
       [](C c) { return where(c[0] > c.real("alpha", 1), c[0], 0); }},

      {"Dropout", 6, {data}, {ratio, {"is_test"}}, legacy_dropout, 2},
      {"Dropout", 7, {data}, {ratio}, [](C c) { return dropout(c, false, c[0].dtype()); }, 2},
      {"Dropout", 10, {data}, {ratio}, [](C c) { return dropout(c, false, DType::boolean); }, 2},
      {"Dropout", 12, {data, unused, optional_fixed}, {{"seed"}}, dropout_by_inputs, 2},
  };
  // clang-format on
}

}  // namespace braze::importer
