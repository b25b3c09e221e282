// Each activation in elementwise primitives, within 8 ULP. Nothing contracts the result, so the
// formulas say `fma` where they mean it.

#include "ir/dialect/activations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>

#include <cmath>
#include <numbers>

#include "ir/dialect/coefficients.h"

namespace braze::ir {
namespace {

/// Of degree 1 or more.
Term polynomial(llvm::ArrayRef<double> factors, const Term& x) {
  Term sum = fma(x, factors.back(), factors.drop_back().back());
  for (const double factor : llvm::reverse(factors.drop_back(2))) sum = fma(sum, x, factor);
  return sum;
}

Term evaluate(const coefficients::Rational& rational, const Term& x) {
  const Term top = polynomial(rational.numerator, x);
  return std::empty(rational.denominator) ? top : top / polynomial(rational.denominator, x);
}

/// A floor below which `x * exp(x)` is zero, so that -infinity does not make it NaN.
constexpr double vanished = -1000;

Term relu(const Term& x) { return at_least(x, 0); }

Term prelu(const Term& x, const auto& slope) { return where(x < 0, x * slope, x); }

Term selu(const Term& x, double alpha, double gamma) {
  return where(x > 0, scale(x, gamma), scale(expm1(x), alpha * gamma));
}

/// `expm1(x / divisor)` where it grows, and so would magnify the rounding of the quotient.
Term expm1_of_quotient(const Term& x, double divisor) {
  const Term quotient = at_most(x / divisor, -vanished);
  // The head has 12 bits, so that its product with `whole` is exact.
  const double unit = std::ldexp(1, std::ilogb(divisor) - 11);
  const double head = std::trunc(divisor / unit) * unit;
  const Term whole = quotient.apply<RoundOp>();
  const Term fraction = fma(whole, head - divisor, fma(whole, -head, x)) / divisor;
  // Past the clamp, the difference is no longer a rounding error.
  const Term lost = at_most((whole - quotient) + fraction, 1);
  return fma(expm1(quotient), lost + 1, lost);
}

Term celu(const Term& x, double alpha) {
  if (alpha == 1) return selu(x, 1, 1);
  const Term curve = alpha > 0 ? expm1(x / alpha) : expm1_of_quotient(x, alpha);
  // The curve starts as x itself, which the division could cut short by underflowing.
  return where(x > -0x1p-60 * std::abs(alpha), x, curve * alpha);
}

Term hard_sigmoid(const Term& x, double alpha, double beta) {
  // Measured from its root, the line does not cancel there.
  const double root = -beta / alpha;
  const auto line = [&] {
    if (!(std::abs(root) < 0x1p100)) return fma(x, alpha, beta);
    const double origin = x.is_f32() ? static_cast<float>(root) : root;
    return fma(x - origin, alpha, std::fma(alpha, origin, beta));
  };
  return at_most(relu(line()), 1);
}

Term hard_swish(const Term& x) {
  const Term clamped = at_least(x, -3);
  return clamped * at_most((clamped + 3) * (1.0 / 6), 1);
}

Term softsign(const Term& x) {
  const Term finite = at_most(at_least(x, -0x1p60), 0x1p60);
  return finite / (abs(finite) + 1);
}

Term softplus(const Term& x, bool fast) {
  const coefficients::Approximation& ratio = coefficients::log1p_ratio;
  const coefficients::Rational& strict = x.is_f32() ? ratio.f32 : ratio.f64;
  const Term small = bounded_exp(-abs(x));
  return fma(small, evaluate(fast ? ratio.fast : strict, small), relu(x));
}

/// `tanh(softplus(x))`, which is a rational function of `exp(x)`.
Term mish_gate(const Term& x) {
  const Term power = bounded_exp(at_most(x, 21));
  const Term numerator = fma(power, power, power + power);
  return numerator / (numerator + 2);
}

/// `x * gate(x)`, for a gate that tends to `exp(x)` on the left. There the gate would be subnormal,
/// and short of digits, before the product is, so it is read further right and scaled back.
Term gated(const Term& x, Term (*gate)(const Term&), bool fast) {
  const Term finite = at_least(x, vanished);
  if (fast) return finite * gate(x);
  constexpr double shift = 40;
  const double purely_exponential = x.is_f32() ? -18 : -40;
  const Term far = x < purely_exponential - shift;
  const Term product = finite * gate(where(far, x + shift, x));
  return where(far, product * std::exp(-shift), product);
}

// GELU's error may be absolute, so none of its forms needs to follow the left tail far.

/// `relu(x) - |x| tail(|x|)`, given a square or a fourth root of the tail, up to `end`.
Term gelu_from_tail(const Term& x, const coefficients::Rational& tail_root, int root, double end) {
  const Term whole = abs(x);
  const Term magnitude = where(whole < end, whole, {x.builder, x.operand(0)});
  Term half_tail = evaluate(tail_root, magnitude);
  if (root == 4) half_tail = half_tail * half_tail;
  return fma(-(magnitude * half_tail), half_tail, relu(x));
}

/// The slope at 0 of the logit of `gelu(x) / x`, for either formula: sqrt(8 / pi).
constexpr double logit_slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

Term gelu(const Term& x, bool fast) {
  if (fast) return gelu_from_tail(x, coefficients::gelu_tail_root.fast, 4, 4.25);
  if (x.is_f32()) return gelu_from_tail(x, coefficients::gelu_tail_root.f32, 2, 5.6);
  const Term square = at_most(x * x, 74);
  const Term slope =
      fma(square, evaluate(coefficients::normal_logit_rest.f64, square), logit_slope);
  return at_least(x, vanished) * logistic(x * slope);
}

Term gelu_tanh(const Term& x, bool fast) {
  if (fast) return gelu_from_tail(x, coefficients::tanh_gelu_tail_root.fast, 4, 4.25);
  return at_least(x, vanished) * logistic(x * fma(x * x, 0.044715 * logit_slope, logit_slope));
}

llvm::ArrayRef<Activation> all_activations() {
  // Never destroyed, since other threads may build graphs while the process exits.
  static const auto* const all = new std::vector<Activation>{
      {.name = "relu", .formula = [](auto& a) { return relu(a.x); }, .accepted = Elements::numbers},
      {"leaky_relu", [](auto& a) { return prelu(a.x, a.parameters[0]); }, {"slope"}},
      {"elu", [](auto& a) { return selu(a.x, a.parameters[0], 1); }, {"alpha"}},
      {"selu",
       [](auto& a) { return selu(a.x, a.parameters[0], a.parameters[1]); },
       {"alpha", "gamma"}},
      {.name = "celu",
       .formula = [](auto& a) { return celu(a.x, a.parameters[0]); },
       .parameters = {"alpha"},
       .divides = true},
      {"sigmoid", [](auto& a) { return logistic(a.x); }},
      {"hard_sigmoid",
       [](auto& a) { return hard_sigmoid(a.x, a.parameters[0], a.parameters[1]); },
       {"alpha", "beta"}},
      {"gelu", [](auto& a) { return gelu(a.x, a.fast); }},
      {"gelu_tanh", [](auto& a) { return gelu_tanh(a.x, a.fast); }},
      {"silu", [](auto& a) { return gated(a.x, logistic, a.fast); }},
      {"hard_swish", [](auto& a) { return hard_swish(a.x); }},
      {"mish", [](auto& a) { return gated(a.x, mish_gate, a.fast); }},
      {"softplus", [](auto& a) { return softplus(a.x, a.fast); }},
      {"softsign", [](auto& a) { return softsign(a.x); }},
  };
  return *all;
}

}  // namespace

llvm::Expected<const Activation*> find_activation(llvm::StringRef name) {
  for (const Activation& function : all_activations()) {
    if (function.name == name) return &function;
  }
  return refuse(
      "names no function that braze knows; expected one of {0}",
      llvm::join(llvm::map_range(all_activations(), std::mem_fn(&Activation::name)), ", "));
}

llvm::Error check_activation(ActivationOp op) {
  llvm::Expected<const Activation*> found = find_activation(op.getFunction());
  if (!found) return found.takeError();
  const Activation& function = **found;
  if (op.getParameters().size() > function.parameters.size()) {
    return refuse("has {0} parameters; expected {1}", op.getParameters().size(),
                  function.parameters.size());
  }
  for (const auto [position, name] : llvm::enumerate(function.parameters)) {
    const auto value = op.getParameters().getAs<mlir::FloatAttr>(name);
    if (!value || !value.getType().isF64()) return refuse("needs an f64 for {0}", name);
    const double number = value.getValueAsDouble();
    const bool is_normal = element_of(op.getX()).isF64()
                               ? std::isnormal(number)
                               : std::isnormal(static_cast<float>(number));
    if (function.divides && position == 0 && !is_normal) {
      return refuse(
          "{0} is {1}; it is a divisor, so expected a finite number that is not 0 or subnormal",
          name, llvm::format("%g", number));
    }
  }
  return check_element(element_of(op.getX()), function.accepted);
}

mlir::Value expand(TensorBuilder& builder, ActivationOp op, bool fast) {
  const Activation& function = *llvm::cantFail(find_activation(op.getFunction()));
  const auto parameters = llvm::map_to_vector(function.parameters, [&](llvm::StringRef name) {
    return op.getParameters().getAs<mlir::FloatAttr>(name).getValueAsDouble();
  });
  return function.formula({{&builder, op.getX()}, parameters, fast}).value;
}

mlir::Value expand(TensorBuilder& builder, ClipOp op) {
  return builder.apply<MinimumOp>(builder.apply<MaximumOp>(op.getX(), op.getLow()), op.getHigh());
}

mlir::Value expand(TensorBuilder& builder, PreluOp op) {
  return prelu({&builder, op.getX()}, Term{&builder, op.getSlope()}).value;
}

}  // namespace braze::ir
