// Rewrites each activation as elementwise primitives, within 8 ULP. Half types must have been
// widened. Nothing contracts the result, so the formulas say `fma` where they mean it.
//
//   %y = braze.elu %x {alpha = 1.0}   =>   %0 = braze.greater %x, %zero
//                                          %1 = braze.expm1 %x
//                                          %y = braze.where %0, %x, %1

#include <llvm/ADT/TypeSwitch.h>

#include <cmath>
#include <numbers>

#include "ir/coefficients.h"
#include "ir/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

namespace coefficients = ir::coefficients;

/// A tensor, with operators that append primitives.
struct Term {
  ir::TensorBuilder* builder = nullptr;
  mlir::Value value;

  [[nodiscard]] bool is_f32() const { return ir::element_of(value).isF32(); }
  [[nodiscard]] mlir::Value operand(double number) const { return builder->number(number, value); }
  [[nodiscard]] static mlir::Value operand(const Term& term) { return term.value; }

  /// `Op` of this term and the `others`, which are terms or numbers.
  template <class Op>
  [[nodiscard]] Term apply(const auto&... others) const {
    return {.builder = builder, .value = builder->apply<Op>(value, operand(others)...)};
  }

  Term operator-() const { return apply<ir::NegOp>(); }
  Term operator+(const auto& other) const { return apply<ir::AddOp>(other); }
  Term operator-(const auto& other) const { return apply<ir::SubOp>(other); }
  Term operator*(const auto& other) const { return apply<ir::MulOp>(other); }
  Term operator/(const auto& other) const { return apply<ir::DivOp>(other); }
  Term operator<(double bound) const { return apply<ir::LessOp>(bound); }
  Term operator>(double bound) const { return apply<ir::GreaterOp>(bound); }
};

Term fma(const Term& a, const auto& b, const auto& c) { return a.apply<ir::FmaOp>(b, c); }
Term where(const Term& test, const Term& a, const Term& b) { return test.apply<ir::WhereOp>(a, b); }
Term at_least(const Term& x, double low) { return x.apply<ir::MaximumOp>(low); }
Term at_most(const Term& x, double high) { return x.apply<ir::MinimumOp>(high); }
Term abs(const Term& x) { return x.apply<ir::AbsOp>(); }
Term exp(const Term& x) { return x.apply<ir::ExpOp>(); }
Term expm1(const Term& x) { return x.apply<ir::Expm1Op>(); }
Term logistic(const Term& x) { return x.apply<ir::LogisticOp>(); }
Term scale(const Term& x, double factor) { return factor == 1 ? x : x * factor; }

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
  const Term whole = quotient.apply<ir::RoundOp>();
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
  const Term small = exp(-abs(x));
  return fma(small, evaluate(fast ? ratio.fast : strict, small), relu(x));
}

/// `tanh(softplus(x))`, which is a rational function of `exp(x)`.
Term mish_gate(const Term& x) {
  const Term power = exp(at_most(x, 21));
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
  const Term magnitude = abs(x);
  Term half_tail = evaluate(tail_root, magnitude);
  if (root == 4) half_tail = half_tail * half_tail;
  const Term ramp = relu(x);
  return where(magnitude < end, fma(-(magnitude * half_tail), half_tail, ramp), ramp);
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

double number(const llvm::APFloat& attribute) { return attribute.convertToDouble(); }

/// The primitives for `op` of `x`, or nothing if it is no activation.
std::optional<Term> lower(mlir::Operation* op, const Term& x, bool fast) {
  return llvm::TypeSwitch<mlir::Operation*, std::optional<Term>>(op)
      .Case([&](ir::ReluOp) { return relu(x); })
      .Case([&](ir::LeakyReluOp leaky) { return prelu(x, number(leaky.getSlope())); })
      .Case([&](ir::PreluOp leaky) {
        return prelu(x, Term{.builder = x.builder, .value = leaky.getSlope()});
      })
      .Case([&](ir::EluOp elu) { return selu(x, number(elu.getAlpha()), 1); })
      .Case([&](ir::SeluOp elu) { return selu(x, number(elu.getAlpha()), number(elu.getGamma())); })
      .Case([&](ir::CeluOp elu) { return celu(x, number(elu.getAlpha())); })
      .Case([&](ir::SigmoidOp) { return logistic(x); })
      .Case([&](ir::HardSigmoidOp line) {
        return hard_sigmoid(x, number(line.getAlpha()), number(line.getBeta()));
      })
      .Case([&](ir::GeluOp) { return gelu(x, fast); })
      .Case([&](ir::GeluTanhOp) { return gelu_tanh(x, fast); })
      .Case([&](ir::SiluOp) { return gated(x, logistic, fast); })
      .Case([&](ir::HardSwishOp) { return hard_swish(x); })
      .Case([&](ir::MishOp) { return gated(x, mish_gate, fast); })
      .Case([&](ir::SoftplusOp) { return softplus(x, fast); })
      .Case([&](ir::SoftsignOp) { return softsign(x); })
      .Default(std::nullopt);
}

template <bool fast>
void lower_activations(ir::GraphOp graph) {
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    if (op.getNumOperands() == 0) continue;
    ir::TensorBuilder builder(op.getLoc(), &op);
    if (const auto result = lower(&op, {.builder = &builder, .value = op.getOperand(0)}, fast)) {
      op.getResult(0).replaceAllUsesWith(result->value);
      op.erase();
    }
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_lower_activations() {
  return make_graph_pass("braze-lower-activations", "Rewrite activations as primitives",
                         lower_activations<false>);
}

std::unique_ptr<mlir::Pass> create_lower_activations_fast() {
  return make_graph_pass("braze-lower-activations-fast",
                         "Rewrite activations as primitives, within 1e-4", lower_activations<true>);
}

}  // namespace braze::passes
