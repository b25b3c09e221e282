// Logarithms and powers. With x = 2^n (1 + f), where 1 + f is within a factor of sqrt 2 of 1,
//
//   log x = n ln 2 + 2 atanh s,  s = f / (2 + f).

#include <cmath>
#include <limits>
#include <numbers>

#include "codegen/math/exact.h"
#include "codegen/math/numerics.h"
#include "codegen/math/transcendental.h"

namespace braze::codegen::math {
namespace {

namespace coefficients = ir::coefficients;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A positive number, as `mantissa / 2^doublings`. The exponent is negated so that `doublings *
/// -ln2` is -0 where it is zero, and keeps the sign of a zero that it is added to.
struct Decomposed {
  Lanes mantissa;
  Lanes doublings;
};

/// `x` as a normal number, and `origin` raised by as many doublings as that took. If the logarithm
/// is an infinity or NaN, the second is its negative.
LanesList normalise(const Lanes& x, double origin) {
  const int digits = x.fraction_bits();
  // One more in the exponent carries an infinity or a NaN into the sign, or out of it.
  const std::int64_t least_normal = std::int64_t{1} << digits;
  const Lanes is_unusual = x.bits() + least_normal < 2 * least_normal;
  return patch({x, splat(origin, x)}, is_unusual, [&] {
    const Lanes not_positive = select(x == 0, splat(infinity, x), not_a_number);
    return LanesList{x * std::ldexp(1, digits),
                     select(x <= 0, not_positive, select(x < 1, origin + digits, -x))};
  });
}

/// The mantissa is always finite, so the doublings alone carry the special cases.
Decomposed decompose(const Lanes& x) {
  const int digits = x.fraction_bits();
  const LanesList normal = normalise(x, std::ldexp(1, digits) + x.max_exponent());
  const auto lift = static_cast<std::int64_t>(std::ldexp(2 - std::numbers::sqrt2, digits));
  const std::int64_t one = std::int64_t{x.max_exponent()} << digits;
  // Mantissas from sqrt 2 up carry into the exponent.
  const Lanes lifted = normal[0].unsigned_bits() + lift;
  const Lanes mantissa = (lifted & llvm::maxUIntN(digits)) + (one - lift);
  // As the low bits of 2^digits, the exponent becomes a float without a conversion.
  const Lanes exponent = (lifted >> digits) | (one + (std::int64_t{digits} << digits));
  return {.mantissa = mantissa.as_float(), .doublings = normal[1] - exponent.as_float()};
}

/// `log(1 + f) - doublings * ln 2`. As 2 s is f - s f, the error of `s` only reaches a small term.
Lanes assemble(const Lanes& f, const Lanes& doublings) {
  const Lanes s = f / (f + 2);
  const Lanes z = s * s;
  const Lanes reduced = fma(s, fma(z, evaluate(coefficients::atanh_rest, z), -f), f);
  return fma(doublings, -std::numbers::ln2, reduced);
}

/// 2 atanh(s) - 2 s.
Pair atanh_beyond_linear(const Lanes& s) {
  const Pair z = exact_product(s, s);
  const Pair cube = exact_product(z.head, s);
  // What rounding takes from two thirds.
  const double lost = s.width() == 32 ? -0x1p-24 / 3 : 0x1p-53 / 3;
  const Pair factor =
      ordered_sum(2.0 / 3, fma(z.head, evaluate(coefficients::atanh_fine_rest, z.head), lost));
  const Pair product = exact_product(cube.head, factor.head);
  const Lanes cube_tail = fma(z.tail, s, cube.tail);
  return {.head = product.head,
          .tail = fma(cube.head, factor.tail, fma(cube_tail, factor.head, product.tail))};
}

/// log(x), with as many extra bits as exp's greatest argument has before the point.
Pair fine_log(const Lanes& x) {
  const auto [mantissa, doublings] = decompose(x);
  const Lanes f = mantissa - 1;
  const Lanes divisor = f + 2;
  const Lanes s = f / divisor;
  const Lanes twice = s + s;
  // What the division left over, times the derivative of 2 atanh(s).
  const Pair product = exact_product(s, f);
  const Lanes correction = (((f - twice) - product.head) - product.tail) * divisor / (mantissa * 2);

  const auto [ln2_head, ln2_tail] = coefficients::ln2;
  const Pair rest = atanh_beyond_linear(s);
  const Pair reduced = ordered_sum(twice, rest.head);
  const Pair sum = ordered_sum(doublings * -ln2_head, reduced.head);
  const Lanes tail = (correction + rest.tail) + (reduced.tail + sum.tail);
  return {.head = sum.head, .tail = fma(doublings, -ln2_tail, tail)};
}

/// For `x` not negative.
Lanes positive_power(const Lanes& x, const Lanes& y) {
  if (x.arithmetic().fast) {
    // exp turns the logarithm's absolute error into a relative one, so that must stay accurate.
    return exp(y * log(x.with_fast(false)));
  }
  const Pair logarithm = fine_log(x);
  const Pair product = exact_product(y, logarithm.head);
  return exp(Pair{.head = product.head, .tail = fma(y, logarithm.tail, product.tail)});
}

}  // namespace

Lanes log(const Lanes& x) {
  const auto [mantissa, doublings] = decompose(x);
  return assemble(mantissa - 1, doublings);
}

// Rounding 1 + x matters only where its logarithm is small, and there f is x itself.
Lanes log1p(const Lanes& x) {
  const Lanes sum = x + 1;
  const auto [mantissa, doublings] = decompose(sum);
  return assemble(select(mantissa == sum, x, mantissa - 1), doublings);
}

Lanes pow(const Lanes& x, const Lanes& y) {
  // Past this, infinities included, every exponent is even and saturates every base but 1 and -1.
  constexpr double huge = 0x1p70;
  const Lanes exponent = at_most(at_least(y, -huge), huge);
  const Lanes magnitude = positive_power(abs(x), exponent);

  const Lanes whole = round_to_even(exponent) == exponent;
  const Lanes half = exponent * 0.5;
  const Lanes odd = whole & (round_to_even(half) != half);
  const Lanes complex = ~whole & (x < 0) & (x > -infinity);
  const Lanes power = select(odd, copysign(magnitude, x), select(complex, not_a_number, magnitude));
  return select((x == 1) | (y == 0), 1, power);
}

}  // namespace braze::codegen::math
