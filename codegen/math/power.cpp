// x^y as 2^(y log2 |x|). Signs, infinities and results near the ends of the range take a branch
// that other inputs skip.

#include <cmath>
#include <limits>
#include <numbers>

#include "codegen/math/exact.h"
#include "codegen/math/numerics.h"
#include "codegen/math/transcendental.h"

namespace braze::codegen::math {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// `2^r` for `r` up to a half. Only the last addition rounds by much, so a power that the type can
/// hold comes out exactly.
Lanes reduced_exp2(const Lanes& r) {
  const Lanes rest = evaluate(ir::coefficients::exp2_rest, r);
  if (r.arithmetic().fast) return fma(r, fma(r, rest, std::numbers::ln2), 1);
  const Pair linear = ordered_fma(r, splat(std::numbers::ln2, r), 1);
  return linear.head + fma(r * r, rest, linear.tail);
}

/// `fraction * 2^n` for any whole or infinite `n`.
Lanes scale(const Lanes& fraction, const Lanes& n) {
  const int reach = n.max_exponent() + n.fraction_bits() + 2;
  const Whole half = Whole::nearest(n, 0.5);
  const Whole other_half{.sum = (n - half.value()) + half.shifter, .shifter = half.shifter};
  const Lanes product = fraction * half.exp2() * other_half.exp2();
  return select(n > reach, infinity, select(n < -reach, 0, product));
}

/// C's `pow(x, y)`, given `2^(y log2 |x|)`.
Lanes with_special_cases(const Lanes& x, const Lanes& y, const Lanes& power) {
  const Lanes is_whole = round_to_even(y) == y;
  const Lanes half = y * 0.5;
  const Lanes is_odd = is_whole & (round_to_even(half) != half);
  const Lanes is_complex = ~is_whole & (x < 0) & (x > -infinity);
  const Lanes magnitude = select((abs(x) == 1) | (y == 0), 1, power);
  return select(is_odd, copysign(magnitude, x),
                select(is_complex, std::numeric_limits<double>::quiet_NaN(), magnitude));
}

}  // namespace

Lanes pow(const Lanes& x, const Lanes& y) {
  // The logarithm's absolute error becomes a relative one, so even fast math needs a strict one.
  const Lanes base = abs(x).with_fast(false);
  const Pair logarithm = x.arithmetic().fast
                             ? Pair{.head = log(base) * std::numbers::log2e, .tail = splat(0, x)}
                             : fine_log2(base);
  const Whole n = Whole::nearest(y, logarithm.head);
  const Lanes r = fma(y, logarithm.tail, fine_fma(y, logarithm.head, -n.value()));
  const Lanes fraction = reduced_exp2(r.with_fast(x.arithmetic().fast));
  const Lanes is_unusual = ~(abs(n.value()) < x.max_exponent() - 1) | (x < 0);
  const auto in_general = [&] {
    return LanesList{with_special_cases(x, y, scale(fraction, n.value()))};
  };
  return patch(fraction * n.exp2(), is_unusual, in_general).front();
}

}  // namespace braze::codegen::math
