// The elementary functions that are formulas of primitives, each within 4 ULP. They sum Taylor
// series of their own where `exp` or `log1p` would use up too much of that.

#include <cmath>
#include <numbers>

#include "frontend/graph_builder.h"
#include "ir/dialect/term.h"

namespace braze {

using namespace frontend;
using ir::Term;

namespace {

namespace numbers = std::numbers;

constexpr double infinity = std::numeric_limits<double>::infinity();

int fraction_bits(const Term& x) { return x.is_f32() ? 23 : 52; }
int exponent_bias(const Term& x) { return x.is_f32() ? 127 : 1023; }

Term constant(double number, const Term& like) { return {like.builder, like.operand(number)}; }
Term choose(const Term& test, double a, const Term& b) { return where(test, constant(a, b), b); }
Term equals(const Term& x, const auto& other) { return x.apply<ir::EqualOp>(other); }
Term root(const Term& x) { return x.apply<ir::SqrtOp>(); }
Term logarithm(const Term& x) { return x.apply<ir::LogOp>(); }
Term nearest(const Term& x) { return x.apply<ir::RoundOp>(); }

Term reinterpreted(const Term& x, mlir::Type element) {
  return {x.builder,
          ir::BitcastOp::create(*x.builder, ir::tensor_type(shape_of(x.value), element), x.value)};
}
Term bits_of(const Term& x) {
  return reinterpreted(x, x.builder->getIntegerType(x.is_f32() ? 32 : 64));
}
Term converted(const Term& x, mlir::Type element) {
  return {x.builder, x.builder->cast(x.value, element)};
}

Term is_negative(const Term& x) { return bits_of(x) < 0; }
Term with_sign_of(const Term& x, const Term& magnitude) {
  return where(is_negative(x), -magnitude, magnitude);
}

/// The sum of `coefficient(k) * z^k`, for k from 1 to `count`.
Term series(const Term& z, int count, double (*coefficient)(int)) {
  Term sum = constant(coefficient(count), z);
  while (--count > 0) sum = fma(sum, z, coefficient(count));
  return sum * z;
}

/// `2^n`, for a whole `n` in the range of normal exponents.
Term power_of_two(const Term& n) {
  // The sum has the biased exponent in its lowest bits.
  const Term biased = bits_of(n + (std::ldexp(1, fraction_bits(n)) + exponent_bias(n)));
  return reinterpreted(biased.apply<ir::ShiftLeftOp>(fraction_bits(n)), element_of(n.value));
}

/// `x * 2^n`, where `n` may be up to twice as large.
Term scaled(const Term& x, const Term& n) {
  const Term half = nearest(n * 0.5);
  // An infinite result comes from an overflow here. A plain product could become one instruction
  // with the user's next sum, which would then see a finite value.
  return fma(x * power_of_two(half), power_of_two(n - half), -0.0);
}

/// `sinh(r)` and `cosh(r) - 1`, for `r` within `log(2) / 2`.
std::pair<Term, Term> small_hyperbolics(const Term& r) {
  const int count = r.is_f32() ? 3 : 6;
  const Term z = r * r;
  return {fma(r, series(z, count, [](int k) { return 1 / std::tgamma((2 * k) + 2); }), r),
          series(z, count, [](int k) { return 1 / std::tgamma((2 * k) + 1); })};
}

Term power_of_2(const Term& x) {
  const double limit = exponent_bias(x) + (2 * fraction_bits(x));
  const Term bounded = at_most(at_least(x, -limit), limit);
  const Term n = nearest(bounded);
  const auto [odd, even] = small_hyperbolics((bounded - n) * numbers::ln2);
  return scaled((odd + even) + 1, n);
}

/// `(exp(|x|) + sign * exp(-|x|)) / 2`, by the addition formulas around a multiple of `log(2)`.
Term hyperbolic(const Term& x, double sign) {
  // The head has 11 bits, so that its product with `n` is exact.
  constexpr double head = 0x1.63p-1;
  constexpr double tail = -0x1.bd0105c610ca8p-13;
  const Term magnitude = at_most(abs(x), exponent_bias(x));
  const Term n = nearest(magnitude * numbers::log2e);
  const auto [odd, even] = small_hyperbolics(fma(n, -tail, fma(n, -head, magnitude)));
  const Term small = power_of_two(at_least(n * -2, -100)) * sign;
  const Term of_even = small + 1;
  return scaled(fma(-small + 1, odd, fma(of_even, even, of_even)), n - 1);
}

/// `log(1 + t)` for `t` from 0 up, with what the sum loses put back.
Term log_of_one_plus(const Term& t) {
  const Term sum = t + 1;
  return where(equals(t, infinity), t, logarithm(sum) + ((t - (sum - 1)) / sum));
}

/// Past this, `x + sqrt(x * x + 1)` is `2 x`.
constexpr double huge = 0x1p30;

Term area_sine(const Term& x) {
  const Term a = abs(x);
  const Term near = a + (a * a / (root(fma(a, a, 1)) + 1));
  return with_sign_of(x, log_of_one_plus(where(a > huge, a - 1, near)) +
                             choose(a > huge, numbers::ln2, constant(0, x)));
}

Term area_cosine(const Term& x) {
  const Term t = x - 1;
  const Term near = t + root(fma(t, t, t + t));
  return choose(
      x < 1, NAN,
      log_of_one_plus(where(x > huge, t, near)) + choose(x > huge, numbers::ln2, constant(0, x)));
}

Term area_tangent(const Term& x) {
  const Term a = abs(x);
  const Term twice = a + a;
  const Term t = fma(twice, a / (-a + 1), twice);
  return choose(a > 1, NAN, with_sign_of(x, log_of_one_plus(t) * 0.5));
}

/// The angle of a point above the x axis, whose coordinates have the magnitudes `low` and `high`.
/// Their quotient must be defined, and twice `low` must be finite.
Term angle_above(const Term& low, const Term& high, const Term& is_steep, const Term& is_left) {
  // From a half up, the difference is exact, and the series is about pi / 4.
  const Term is_far = (low + low).apply<ir::GreaterOp>(high);
  const Term t = where(is_far, low - high, low) / where(is_far, low + high, high);
  const Term rest = series(t * t, t.is_f32() ? 10 : 24,
                           [](int k) { return (k % 2 == 0 ? 1.0 : -1.0) / ((2 * k) + 1); });
  const Term part = fma(t, rest, t);

  // The result is a whole number of eighths of a turn, plus or minus that part.
  Term eighths = choose(is_far, 1, constant(0, t));
  eighths = where(is_steep, -eighths + 2, eighths);
  eighths = where(is_left, -eighths + 4, eighths);
  const Term offset = where(is_steep.apply<ir::XorOp>(is_left), -part, part);
  constexpr double head = 0x1.921fp-1;
  constexpr auto tail = static_cast<double>((numbers::pi_v<long double> / 4) - head);
  return fma(eighths, head, fma(eighths, tail, offset));
}

/// The angle of the point `(x, y)`, where one of the two is at most 1, and not both are 0.
Term plain_angle(const Term& y, const Term& x) {
  const Term is_steep = abs(y).apply<ir::GreaterOp>(abs(x));
  return with_sign_of(y, angle_above(where(is_steep, abs(x), abs(y)),
                                     where(is_steep, abs(y), abs(x)), is_steep, is_negative(x)));
}

/// The angle of any point.
Term angle(const Term& y, const Term& x) {
  const Term is_steep = abs(y).apply<ir::GreaterOp>(abs(x));
  // A quarter of each keeps their sum finite. Two zeros, or two infinities, stand for their limits.
  const Term factor = choose(where(is_steep, abs(y), abs(x)) > huge, 0.25, constant(1, x));
  const Term least = where(is_steep, abs(x), abs(y)) * factor;
  const Term low = choose(equals(least, infinity), 1, least);
  const Term greatest = where(is_steep, abs(y), abs(x)) * factor;
  const Term is_special = equals(least, infinity).apply<ir::AndOp>(equals(greatest, infinity));
  const Term high = choose(is_special.apply<ir::OrOp>(equals(greatest, 0)), 1, greatest);
  return with_sign_of(y, angle_above(low, high, is_steep, is_negative(x)));
}

Term other_leg(const Term& x) { return root((-x + 1) * (x + 1)); }

/// `log(x) * per_e`, where `head + tail` is `log(2) * per_e`. The exponent's part is exact, so
/// whole powers of the base give whole numbers.
Term logarithm_in_base(const Term& x, double per_e, double head, double tail) {
  constexpr int lift = 64;
  const Term is_tiny = x < 0x1p-100;
  const Term lifted = where(is_tiny, x * std::ldexp(1, lift), x);
  const Term biased = bits_of(at_most(lifted, x.is_f32() ? 0x1p126 : 0x1p1022) * numbers::sqrt2)
                          .apply<ir::ShiftRightOp>(fraction_bits(x));
  const Term exponent =
      converted(converted(biased, x.builder->getI32Type()), element_of(x.value)) - exponent_bias(x);
  const Term n = where(x > 0, exponent, constant(0, x));
  const Term whole = where(is_tiny, n - lift, n);
  return fma(whole, head, fma(logarithm(lifted * power_of_two(-n)), per_e, whole * tail));
}

Term length(const Term& a, const Term& b) {
  const double far = a.is_f32() ? 0x1p50 : 0x1p400;
  const double shift = a.is_f32() ? 0x1p90 : 0x1p700;
  const Term greater = abs(a).apply<ir::MaximumOp>(abs(b));
  const Term factor =
      choose(greater > far, 1 / shift, choose(greater < 1 / far, shift, constant(1, a)));
  const Term x = a * factor;
  const Term y = b * factor;
  return choose(equals(abs(a), infinity).apply<ir::OrOp>(equals(abs(b), infinity)), infinity,
                root(fma(x, x, y * y)) / factor);
}

template <class Formula, class... Operands>
Expr apply(const char* name, Formula formula, const Operands&... operands) {
  GraphBuilder builder(name, operands...);
  const auto [values, weak] = builder.unify({&operands...}, Elements::floats);
  const auto terms =
      llvm::map_to_vector<2>(values, [&](Value x) { return Term{&builder, builder.widen(x)}; });
  Term result;
  if constexpr (sizeof...(operands) == 1) {
    result = formula(terms[0]);
  } else {
    result = formula(terms[0], terms[1]);
  }
  return builder.finish(builder.carry(result.value, element_of(values[0])), weak);
}

using X = const Term&;

}  // namespace

Expr exp2(const Operand& x) { return apply("exp2", power_of_2, x); }
Expr sinh(const Operand& x) {
  return apply("sinh", [](X t) { return with_sign_of(t, hyperbolic(t, -1)); }, x);
}
Expr cosh(const Operand& x) {
  return apply("cosh", [](X t) { return hyperbolic(t, 1); }, x);
}
Expr asinh(const Operand& x) { return apply("asinh", area_sine, x); }
Expr acosh(const Operand& x) { return apply("acosh", area_cosine, x); }
Expr atanh(const Operand& x) { return apply("atanh", area_tangent, x); }
Expr asin(const Operand& x) {
  return apply("asin", [](X t) { return plain_angle(t, other_leg(t)); }, x);
}
Expr acos(const Operand& x) {
  return apply("acos", [](X t) { return plain_angle(other_leg(t), t); }, x);
}
Expr atan(const Operand& x) {
  return apply("atan", [](X t) { return plain_angle(t, constant(1, t)); }, x);
}
Expr atan2(const Operand& y, const Operand& x) { return apply("atan2", angle, y, x); }
Expr hypot(const Operand& a, const Operand& b) { return apply("hypot", length, a, b); }

Expr log2(const Operand& x) {
  return apply("log2", [](X t) { return logarithm_in_base(t, numbers::log2e, 1, 0); }, x);
}

Expr log10(const Operand& x) {
  constexpr double head = 0x1.344p-2;
  constexpr auto tail =
      static_cast<double>((numbers::ln2_v<long double> * numbers::log10e_v<long double>)-head);
  return apply("log10", [](X t) { return logarithm_in_base(t, numbers::log10e, head, tail); }, x);
}

}  // namespace braze
