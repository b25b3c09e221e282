// Sine and cosine. With x = n pi / 2 + r, each is the sine or cosine of r, or its negative.

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <cmath>
#include <numbers>

#include "codegen/scalar/exact.h"
#include "codegen/scalar/numerics.h"
#include "codegen/scalar/transcendental.h"

namespace braze::codegen::scalar {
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

/// `digits[place]` in every lane. `place` is a scalar.
Lanes digit_at(llvm::ArrayRef<double> digits, const Lanes& place, const Lanes& model) {
  mlir::ImplicitLocOpBuilder& builder = model.builder();
  const auto type = mlir::VectorType::get({std::ssize(digits)}, builder.getF64Type());
  const mlir::Value all =
      mlir::arith::ConstantOp::create(builder, mlir::DenseElementsAttr::get(type, digits));
  const mlir::Value index =
      mlir::arith::IndexCastOp::create(builder, builder.getIndexType(), place.value());
  const mlir::Value digit = mlir::vector::ExtractOp::create(builder, all, index);
  if (digit.getType() == model.value().getType()) return model.with(digit);
  return model.with(mlir::vector::BroadcastOp::create(builder, model.value().getType(), digit));
}

/// An angle of `quarters / 4 + rest` turns.
struct Angle {
  Lanes quarters;
  Pair rest;

  /// Adds any exact number of turns, and leaves `rest` within an eighth.
  void add(const Lanes& turns) {
    const Pair sum = exact_sum(rest.head, turns - round_to_even(turns));
    const Lanes carry = round_to_even(sum.head * 4);
    quarters = quarters + carry;
    rest = {.head = fma(carry, -0.25, sum.head), .tail = rest.tail + sum.tail};
  }
};

/// n and r for an argument of any size, after Payne and Hanek: a long multiplication by 1 / (2 pi)
/// in `f64`, whose partial products are exact and lose their whole turns at once.
std::pair<Lanes, Lanes> reduce_large(const Lanes& x) {
  mlir::ImplicitLocOpBuilder& builder = x.builder();
  const bool narrow = x.width() == 32;
  const llvm::ArrayRef<double> digits =
      llvm::ArrayRef(coefficients::turns_per_radian).take_front(narrow ? 9 : 50);
  const Lanes wide = x.to(builder.getF64Type());
  const Lanes zero = splat(0, wide);
  const Lanes first =
      x.with(mlir::arith::ConstantIntOp::create(builder, 0, 32), builder.getI32Type());

  const auto total = iterate({zero, zero, zero, wide, first}, [&](llvm::ArrayRef<Lanes> state) {
    Angle angle{.quarters = state[0], .rest = {.head = state[1], .tail = state[2]}};
    const Lanes scaled = state[3] * 0x1p-24;
    const Lanes digit = digit_at(digits, state[4], wide);
    if (narrow) {
      angle.add(scaled * digit);
    } else {
      const Lanes head = clear_low_bits(scaled, 27);
      angle.add(head * digit);
      angle.add((scaled - head) * digit);
    }
    const Lanes next = state[4] + 1;
    return Iteration{.state = {angle.quarters, angle.rest.head, angle.rest.tail, scaled, next},
                     .unfinished = next < digits.size()};
  });
  const double turn = 4 * coefficients::half_pi_f64[0];
  const Lanes r =
      fma(total[1], turn, fma(total[1], 4 * coefficients::half_pi_f64[1], total[2] * turn));
  return {total[0].to(x.element()), r.to(x.element())};
}

/// `sin(x + phase * pi / 2)`.
Lanes sine(const Lanes& x, int phase) {
  // The bias is 3 modulo 4, so one more leaves the quadrant in the two lowest bits.
  const Whole n = Whole::nearest(x, 2 * std::numbers::inv_pi, phase + 1);
  const QuarterTurn turn = quarter_turn(x);
  const Lanes quarters = n.value();
  Lanes rest = x;
  for (const double piece : turn.pieces) rest = fma(quarters, -piece, rest);

  const auto reduced = patch({n.sum, rest}, abs(x) > turn.limit, [&] {
    const auto [count, angle] = reduce_large(x);
    return LanesList{count + n.shifter, angle};
  });
  const Lanes quadrant = reduced[0].bits();
  const Lanes& r = reduced[1];
  const Lanes z = r * r;
  const Lanes value = select((quadrant & 1) == 0, r * evaluate(coefficients::sin_ratio, z),
                             evaluate(coefficients::cos, z));
  return (value.bits() ^ ((quadrant & 2) << (x.width() - 2))).as_float();
}

}  // namespace

Lanes sin(const Lanes& x) { return sine(x, 0); }
Lanes cos(const Lanes& x) { return sine(x, 1); }

}  // namespace braze::codegen::scalar
