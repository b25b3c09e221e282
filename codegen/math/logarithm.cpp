// Logarithms. With x = 2^n (1 + f), where 1 + f is within a factor of sqrt 2 of 1,
//
//   log x = n ln 2 + 2 atanh s,  s = f / (2 + f).

#include <cmath>
#include <limits>
#include <numbers>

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

/// `log2((1 + s) / (1 - s)) / s`.
Pair log2_over_s(const Lanes& s) {
  const auto [linear_head, linear_tail] = coefficients::log2_linear;
  const auto [cubic_head, cubic_tail] = coefficients::log2_cubic;
  const Pair z = exact_product(s, s);
  const Lanes rest = evaluate(coefficients::atanh_fine_rest, z.head, std::numbers::log2e);
  // An `f32` has fewer bits before the point of its logarithm, and so needs no tail of this term.
  const bool is_single = s.width() == 32;
  const Pair cubic = ordered_fma(z.head, rest, is_single ? cubic_head + cubic_tail : cubic_head);
  const Pair sum = ordered_fma(z.head, cubic.head, linear_head);
  const Lanes tail = sum.tail + linear_tail;
  if (is_single) return {.head = sum.head, .tail = tail};
  return {.head = sum.head,
          .tail = fma(z.head, cubic.tail + cubic_tail, fma(z.tail, cubic.head, tail))};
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

Pair fine_log2(const Lanes& x) {
  const auto [mantissa, doublings] = decompose(x);
  const Lanes f = mantissa - 1;
  const Lanes s = f / (f + 2);
  const Pair ratio = log2_over_s(s);
  const Pair sum = ordered_fma(s, ratio.head, -doublings);
  // What the division left over counts log2(e) / (1 + s) times, or nearly (1 - s) (1 + s^2) times
  // log2(e).
  const Lanes left = fine_fma(-s, f, fma(s, -2, f));
  const Lanes slope = fma(s * s, std::numbers::log2e, std::numbers::log2e);
  return {.head = sum.head, .tail = fma(fma(-s, left, left), slope, fma(s, ratio.tail, sum.tail))};
}

}  // namespace braze::codegen::math
