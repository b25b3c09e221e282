// Sine, cosine and tangent. With x = n pi / 2 + r, each follows from the sine and cosine of r.

#include <cmath>
#include <numbers>

#include "codegen/math/large_angles.h"
#include "codegen/math/numerics.h"
#include "codegen/math/transcendental.h"

namespace braze::codegen::math {
namespace {

namespace coefficients = ir::coefficients;

/// Pieces of pi / 2 whose multiples can be taken in turn from any argument below `limit`, with no
/// loss. Without a fused multiply-add they must be short, for the products to be exact.
struct QuarterTurn {
  llvm::ArrayRef<double> pieces;
  double limit = 0;
};

QuarterTurn quarter_turn(const Lanes& x) {
  if (x.width() == 32) {
    if (x.arithmetic().fma) return {.pieces = coefficients::half_pi_f32, .limit = 0x1p17};
    return {.pieces = coefficients::short_half_pi_f32, .limit = 0x1p9};
  }
  if (x.arithmetic().fma) return {.pieces = coefficients::half_pi_f64, .limit = 0x1p30};
  return {.pieces = coefficients::short_half_pi_f64, .limit = 0x1p20};
}

/// The quadrant of `x + phase * pi / 2`, in the two lowest bits, and its r.
std::pair<Lanes, Lanes> reduce(const Lanes& x, int phase) {
  // The bias is 3 modulo 4, so one more leaves the quadrant in the two lowest bits.
  const Whole n = Whole::nearest(x, 2 * std::numbers::inv_pi, phase + 1);
  const QuarterTurn turn = quarter_turn(x);
  const Lanes quarters = n.value();
  Lanes rest = x;
  for (const double piece : turn.pieces) rest = fma(quarters, -piece, rest);

  const auto reduced = patch({n.sum, rest}, abs(x) > turn.limit, [&] {
    const auto [count, angle] = reduce_large_angle(x);
    return LanesList{count + n.shifter, angle};
  });
  return {reduced[0].bits(), reduced[1]};
}

/// `sin(x + phase * pi / 2)`.
Lanes sine(const Lanes& x, int phase) {
  const auto [quadrant, r] = reduce(x, phase);
  const Lanes z = r * r;
  const Lanes value = select((quadrant & 1) == 0, r * evaluate(coefficients::sin_ratio, z),
                             evaluate(coefficients::cos, z));
  return (value.bits() ^ ((quadrant & 2) << (x.width() - 2))).as_float();
}

}  // namespace

Lanes sin(const Lanes& x) { return sine(x, 0); }
Lanes cos(const Lanes& x) { return sine(x, 1); }

Lanes tan(const Lanes& x) {
  const auto [quadrant, r] = reduce(x, 0);
  const Lanes z = r * r;
  // The series of sin(r) / r - cos(r), so that only a small part of the result is a quotient.
  Lanes excess = splat(0, z);
  for (int k = x.width() == 32 ? 5 : 9; k > 0; --k)
    excess = (excess + ((k % 2 == 0 ? -2 : 2) * k / std::tgamma((2 * k) + 2))) * z;
  const Lanes tangent = fma(r, excess / evaluate(coefficients::cos, z), r);
  return select((quadrant & 1) == 0, tangent, -1 / tangent);
}

}  // namespace braze::codegen::math
