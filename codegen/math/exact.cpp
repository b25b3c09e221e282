#include "codegen/math/exact.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <cmath>
#include <limits>
#include <optional>

#include "codegen/math/cast.h"

namespace braze::codegen::math {
namespace {

/// Marks a `select(is_nan(b), nan, clamp(a, b))`, so that the next step of a chain can share its
/// test.
constexpr llvm::StringLiteral one_nan_test = "braze.keeps_nan";

bool is_never_nan(const Lanes& x) {
  if (!x.is_float()) return true;
  auto constant = mlir::dyn_cast_if_present<mlir::FloatAttr>(x.constant());
  return constant && !constant.getValue().isNaN();
}

/// Makes `clamp`, which keeps only a NaN in its first operand, keep either.
Lanes propagate_nan(Lanes (*clamp)(const Lanes&, const Operand&), const Lanes& a, const Lanes& b) {
  if (is_never_nan(b) || has_nan_max(a)) return clamp(a, b);
  if (is_never_nan(a)) return clamp(b, a);
  // A NaN of all ones turns the select into an `or` with the comparison's mask.
  const Lanes nan = splat(-1, a.bits()).as_float();
  // One comparison tests two values, so every other step of a chain shares that of the step before.
  auto earlier = a.value().getDefiningOp<mlir::arith::SelectOp>();
  if (earlier && earlier->hasAttr(one_nan_test)) {
    const Lanes tested = a.with(earlier.getCondition().getDefiningOp()->getOperand(0));
    return select(is_either_nan(tested, b), nan, clamp(a.with(earlier.getFalseValue()), b));
  }
  const Lanes result = select(is_nan(b), nan, clamp(a, b));
  result.value().getDefiningOp()->setAttr(one_nan_test, a.builder().getUnitAttr());
  return result;
}

/// The two clamps differ only for a NaN and for zeros, and the union of their bits keeps a NaN.
Lanes clamp_both_ways(Lanes (*clamp)(const Lanes&, const Operand&), const Lanes& a,
                      const Lanes& b) {
  return (clamp(a, b).bits() | clamp(b, a).bits()).as_float();
}

template <typename Op>
Lanes instruction(const Lanes& x) {
  return x.with(Op::create(x.builder(), x.value()));
}

std::optional<llvm::APInt> integer_constant(const Lanes& x) {
  auto constant = mlir::dyn_cast_if_present<mlir::IntegerAttr>(x.constant());
  return constant ? std::optional(constant.getValue()) : std::nullopt;
}

/// Divides integers, where `b` is neither 0 nor -1. No vector unit divides integers, but a float
/// wide enough to hold both never rounds their quotient across a whole number.
Lanes plain_quotient(const Lanes& a, const Lanes& b) {
  if (a.width() == 64) {
    if (!mlir::isa<mlir::VectorType>(a.value().getType())) return a / b;
    const auto shifted = [](const Lanes& x) {
      return x.is_signed() ? (x + small_long_limit).unsigned_bits() >> 1 : x;
    };
    const Lanes usual =
        small_double_to_long(small_long_to_double(a.bits()) / small_long_to_double(b.bits()));
    const Lanes is_large = (shifted(a) | shifted(b)) >= small_long_limit;
    return patch(usual.as(a.element()), is_large, [&] { return LanesList{a / b}; }).front();
  }
  const mlir::Type real = a.width() == 32 ? a.builder().getF64Type() : a.builder().getF32Type();
  return (a.to(real) / b.to(real)).to(a.element());
}

/// `dividend mod divisor`, both positive, where the quotient is below `2^digits`.
Lanes reduce_once(const Lanes& dividend, const Lanes& divisor, int digits) {
  const Lanes quotient = floor(dividend / divisor);
  const auto subtract = [&] {
    if (dividend.arithmetic().fma) return fma(-quotient, divisor, dividend);
    const Lanes head = clear_low_bits(divisor, digits + 1);
    return (dividend - (quotient * head)) - (quotient * (divisor - head));
  };
  // The division may have rounded up to the next whole number.
  const Lanes rest = subtract();
  return select(rest < 0, rest + divisor, rest);
}

/// Long division, with as many digits in a step as keep every product exact. One step is usual.
Lanes float_remainder(const Lanes& a, const Lanes& b) {
  const int digits = a.arithmetic().fma ? a.fraction_bits() : a.fraction_bits() / 2;
  const double radix = std::ldexp(1, digits);
  const Lanes magnitude = abs(a);
  const Lanes divisor = abs(b);
  const Lanes defined = (magnitude < std::numeric_limits<double>::infinity()) & (divisor > 0);
  const Lanes dividend = select(defined, magnitude, std::numeric_limits<double>::quiet_NaN());

  const Lanes highest = iterate({divisor}, [&](llvm::ArrayRef<Lanes> state) {
    const Lanes raised = state[0] * radix;
    const Lanes fits = raised <= dividend;
    return LoopStep{.state = {select(fits, raised, state[0])}, .unfinished = fits};
  })[0];
  const Lanes rest = iterate({dividend, highest}, [&](llvm::ArrayRef<Lanes> state) {
    const Lanes& place = state[1];
    const Lanes more = place > divisor;
    return LoopStep{
        .state = {reduce_once(state[0], place, digits), select(more, place * (1 / radix), place)},
        .unfinished = more};
  })[0];
  return select(magnitude < divisor, a, copysign(rest, a));
}

Lanes constant_power(Lanes base, std::uint64_t exponent) {
  if (exponent == 0) return splat(1, base);
  for (; exponent % 2 == 0; exponent /= 2) base = base * base;
  Lanes power = base;
  while ((exponent /= 2) != 0) {
    base = base * base;
    if (exponent % 2 != 0) power = power * base;
  }
  return power;
}

Lanes natural_power(const Lanes& base, const Lanes& exponent) {
  return iterate({splat(1, base), base, exponent}, [](llvm::ArrayRef<Lanes> state) {
    const Lanes& power = state[0];
    const Lanes& square = state[1];
    const Lanes rest = state[2] >> 1;
    return LoopStep{
        .state = {select((state[2] & 1) != 0, power * square, power), square * square, rest},
        .unfinished = rest != 0};
  })[0];
}

}  // namespace

Lanes maximum(const Lanes& a, const Lanes& b) {
  return a.is_boolean() ? a | b : propagate_nan(at_least, a, b);
}

Lanes minimum(const Lanes& a, const Lanes& b) {
  return a.is_boolean() ? a & b : propagate_nan(at_most, a, b);
}

Lanes commutative_maximum(const Lanes& a, const Lanes& b) {
  return a.is_float() && !has_nan_max(a) ? clamp_both_ways(at_least, a, b) : maximum(a, b);
}

Lanes commutative_minimum(const Lanes& a, const Lanes& b) {
  return a.is_float() && !has_nan_max(a) ? clamp_both_ways(at_most, a, b) : minimum(a, b);
}

Lanes sign(const Lanes& x) {
  if (x.is_float()) return select(abs(x) > 0, copysign(1, x), x);
  return at_most(x.is_signed() ? at_least(x, -1) : x, 1);
}

Lanes round_to_even(const Lanes& x) {
  if (!x.is_float()) return x;
  if (x.arithmetic().rounding) return instruction<mlir::math::RoundEvenOp>(x);
  const double all_whole = std::ldexp(1, x.fraction_bits());
  const Lanes magnitude = abs(x);
  return select(magnitude < all_whole, copysign((magnitude + all_whole) - all_whole, x), x);
}

Lanes floor(const Lanes& x) {
  if (!x.is_float()) return x;
  if (x.arithmetic().rounding) return instruction<mlir::math::FloorOp>(x);
  const Lanes nearest = round_to_even(x);
  return select(nearest > x, nearest - 1, nearest);
}

Lanes ceil(const Lanes& x) {
  if (!x.is_float()) return x;
  return x.arithmetic().rounding ? instruction<mlir::math::CeilOp>(x) : -floor(-x);
}

Lanes trunc(const Lanes& x) {
  if (!x.is_float()) return x;
  return x.arithmetic().rounding ? instruction<mlir::math::TruncOp>(x) : copysign(floor(abs(x)), x);
}

Lanes divide(const Lanes& a, const Lanes& b) {
  if (a.is_float()) return a / b;
  if (const std::optional<llvm::APInt> constant = integer_constant(b)) {
    if (constant->isZero()) return b;
    return a.is_signed() && constant->isAllOnes() ? -a : a / b;
  }
  const Lanes by_zero = b == 0;
  if (!a.is_signed()) return select(by_zero, 0, plain_quotient(a, at_least(b, 1)));
  const Lanes negates = b == -1;
  const Lanes quotient = plain_quotient(a, select(by_zero | negates, 1, b));
  return select(by_zero, 0, select(negates, -a, quotient));
}

Lanes remainder(const Lanes& a, const Lanes& b) {
  if (a.is_float()) return float_remainder(a, b);
  return select(b == 0, 0, a - (divide(a, b) * b));
}

Lanes modulo(const Lanes& a, const Lanes& b) {
  const Lanes rest = remainder(a, b);
  if (!a.is_float() && !a.is_signed()) return rest;
  const Lanes opposed = (rest != 0) & ((rest.bits() ^ b.bits()) < 0);
  const Lanes result = select(opposed, rest + b, rest);
  return a.is_float() ? copysign(result, b) : result;
}

Lanes integer_power(const Lanes& base, const Lanes& exponent) {
  const std::optional<llvm::APInt> constant = integer_constant(exponent);
  if (constant && !(base.is_signed() && constant->isNegative())) {
    return constant_power(base, constant->getZExtValue());
  }
  if (!base.is_signed()) return natural_power(base, exponent);
  const Lanes inverse = exponent < 0;
  const Lanes power = natural_power(base, select(inverse, exponent & 1, exponent));
  return select(inverse & (abs(base) != 1), 0, power);
}

Lanes shift_left(const Lanes& x, const Lanes& count) {
  return select(count.unsigned_bits() < x.width(), x << count, 0);
}

Lanes shift_right(const Lanes& x, const Lanes& count) {
  if (x.is_signed()) return x >> at_most(count.unsigned_bits(), x.width() - 1);
  return select(count < x.width(), x >> count, 0);
}

Lanes dot_pairs(const Lanes& a, const Lanes& b) {
  const int half = a.width() / 2;
  const auto high = [&](const Lanes& x) { return x.bits() >> half; };
  return ((high(a << half) * high(b << half)) + (high(a) * high(b))).as(a.element());
}

Lanes dot_quads(const Lanes& a, const Lanes& b, bool all_signed) {
  const int quarter = a.width() / 4;
  Lanes sum = splat(0, a.bits());
  for (int shift = 0; shift < a.width(); shift += quarter) {
    const Lanes left =
        (all_signed ? (a << shift).bits() : (a << shift).unsigned_bits()) >> (3 * quarter);
    sum = sum + (left.bits() * ((b << shift).bits() >> (3 * quarter)));
  }
  return sum.as(a.element());
}

}  // namespace braze::codegen::math
