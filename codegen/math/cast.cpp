#include "codegen/math/cast.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>
#include <cmath>

#include "codegen/math/exact.h"

namespace braze::codegen::math {
namespace {

namespace arith = mlir::arith;

/// A small integer that is added to this lies in its low bits.
constexpr double long_shifter = 0x1.8p52;

/// `x`'s type with real `f16` elements, which only the conversion instructions see.
mlir::Type native_f16(const Lanes& x) {
  const mlir::Type f16 = x.builder().getF16Type();
  auto vector = mlir::dyn_cast<mlir::VectorType>(x.value().getType());
  return vector ? vector.clone(f16) : f16;
}

Lanes f16_to_f32(const Lanes& x) {
  mlir::ImplicitLocOpBuilder& builder = x.builder();
  const mlir::Type f32 = builder.getF32Type();
  if (x.arithmetic().f16_conversion) {
    const mlir::Value half = arith::BitcastOp::create(builder, native_f16(x), x.value());
    return x.with(arith::ExtFOp::create(builder, x.type_of(f32), half), f32);
  }
  const Lanes bits = x.bits().to(builder.getI32Type());
  const Lanes magnitude = bits & 0x7fff;
  const Lanes rebiased = (magnitude << 13) + select(magnitude >= 0x7c00, splat(224 << 23, bits),
                                                    splat(112 << 23, bits));
  const Lanes subnormal = magnitude.to(f32) * 0x1p-24;
  return copysign(select(magnitude < 0x400, subnormal, rebiased.as_float()), bits.as_float());
}

Lanes f32_to_f16(const Lanes& x) {
  mlir::ImplicitLocOpBuilder& builder = x.builder();
  const mlir::Type f16 = builder.getF16Type();
  if (x.arithmetic().f16_conversion) {
    const mlir::Value half = arith::TruncFOp::create(builder, native_f16(x), x.value());
    return x.with(arith::BitcastOp::create(builder, x.type_of(f16), half), f16);
  }
  // Adding a power of two whose last place is that of the result makes the adder do the rounding.
  const Lanes magnitude = at_most(abs(x), 0x1p16);
  const Lanes shifter = at_least(clear_low_bits(magnitude, 23), 0x1p-14) * 0x1p13;
  const Lanes significand = (magnitude + shifter).bits() - shifter.bits();
  const Lanes finite = significand + (shifter.bits() >> 13) - (126 << 10);
  const Lanes bits = select(is_nan(x), 0x7e00, finite) | ((x.bits() >> 16) & 0x8000);
  return bits.to(builder.getI16Type()).as(f16);
}

Lanes bf16_to_f32(const Lanes& x) {
  return (x.unsigned_bits().to(x.builder().getI32Type()) << 16).as_float();
}

Lanes f32_to_bf16(const Lanes& x) {
  const Lanes bits = x.unsigned_bits();
  const Lanes rounded = select(is_nan(x), -1, bits + 0x7fff + ((bits >> 16) & 1));
  return (rounded >> 16).to(x.builder().getI16Type()).as(x.builder().getBF16Type());
}

/// Clears the low `count` bits, and sets the next one if any was set. Rounding the result to two or
/// more places fewer is the same as rounding the original.
Lanes round_to_odd(const Lanes& bits, int count) {
  const std::int64_t low = (std::int64_t{1} << count) - 1;
  return (bits | ((bits & low) + low)) & ~low;
}

/// An `f32` that rounds to the same `f16` or `bf16` as `x` does.
Lanes narrow_for(const Lanes& x, mlir::Type half) {
  const mlir::Type f32 = x.builder().getF32Type();
  // An integer that `f32` would round is infinite in `f16` anyway.
  const bool harmless = x.is_float() ? x.width() == 32 : x.width() <= 16 || half.isF16();
  if (harmless) return cast(x, f32);

  Lanes exact = x;
  if (!x.is_float() && x.width() == 64) {
    exact = select(abs(x).unsigned_bits() >= std::int64_t{1} << 53, round_to_odd(x, 11), x);
  }
  // Thirteen bits are two more than `f16` has, and fit `f32` wherever `bf16` is not zero.
  return round_to_odd(exact.to(x.builder().getF64Type()).bits(), 53 - 13).as_float().to(f32);
}

Lanes saturate(const Lanes& x, mlir::Type integer) {
  const bool is_signed = integer.isSignlessInteger();
  const int digits = static_cast<int>(integer.getIntOrFloatBitWidth()) - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1, digits);
  const Lanes above_lowest =
      is_signed ? select(is_nan(x), 0, at_least(x, -limit)) : positive_part(x);
  if (digits <= x.fraction_bits()) return at_most(above_lowest, limit - 1).to(integer);
  return select(x >= limit, llvm::maxUIntN(digits), above_lowest.to(integer));
}

/// As `saturate`, for a target that converts to 64 bits one lane at a time. Small values take a
/// route that converts all lanes at once.
Lanes saturate_to_long(const Lanes& x, mlir::Type element) {
  const bool is_single = x.width() == 32;
  const Lanes bounded = element.isUnsignedInteger() ? positive_part(x) : x;
  const Lanes is_small =
      abs(bounded) < (is_single ? 0x1p31 : static_cast<double>(small_long_limit));
  const Lanes usual = is_single ? bounded.to(x.builder().getI32Type()).to(element)
                                : small_double_to_long(bounded).as(element);
  return patch(usual, ~is_small, [&] { return LanesList{saturate(x, element)}; }).front();
}

}  // namespace

Lanes small_long_to_double(const Lanes& x) {
  return (x + std::bit_cast<std::int64_t>(long_shifter)).as_float() - long_shifter;
}

Lanes small_double_to_long(const Lanes& x) {
  return (trunc(x) + long_shifter).bits() - std::bit_cast<std::int64_t>(long_shifter);
}

Lanes cast(const Lanes& x, mlir::Type element) {
  if (x.element() == element) return x;
  if (x.element().isF16()) return cast(f16_to_f32(x), element);
  if (x.element().isBF16()) return cast(bf16_to_f32(x), element);
  if (element.isF16()) return f32_to_f16(narrow_for(x, element));
  if (element.isBF16()) return f32_to_bf16(narrow_for(x, element));
  if (element.isInteger(1)) return x != 0;
  if (x.is_float() && element.isInteger(64) && x.arithmetic().converts_longs_one_by_one)
    return saturate_to_long(x, element);
  if (x.is_float() && !element.isFloat()) return saturate(x, element);
  return x.to(element);
}

}  // namespace braze::codegen::math
