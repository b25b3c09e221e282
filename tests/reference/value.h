// What one element may be.
//
// braze's rules fix most results to the bit, and leave some room in the rest: a few ULP in `exp`,
// the order of a sum, a fused multiply-add. So the reference computes, for each element, the set of
// results that the rules allow. Errors then grow exactly as far as they may, through any chain of
// operations, and no test has a tolerance of its own.
#pragma once

#include <braze/dtype.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>

namespace braze::reference {

/// Holds every value of every type exactly, with bits to spare over `f64`.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

inline constexpr Real infinity = std::numeric_limits<Real>::infinity();

/// The type in which arithmetic on `dtype` is done.
constexpr DType carried(DType dtype) {
  return dtype == DType::f16 || dtype == DType::bf16 ? DType::f32 : dtype;
}

/// The finite range of any type.
Real lowest(DType dtype);
Real highest(DType dtype);
/// The spacing of a floating type at `x`.
Real ulp(DType dtype, Real x);
/// To the nearest value of a floating type, and ties to even.
Real round_to(DType dtype, Real x);

/// An integer in two's complement, and the integer of `dtype` that has the same low bits.
std::uint64_t to_bits(Real integer);
Real wrap(DType dtype, std::uint64_t bits);

/// Between a value of `dtype` and its bytes.
Real load(DType dtype, const void* element);
void store(DType dtype, Real x, void* element);

/// The numbers from `low` to `high`, where -0 comes before +0, and perhaps NaN. Empty by default.
struct Value {
  Real low = infinity;
  Real high = -infinity;
  bool nan = false;
  /// Whether fused and unfused runs may choose differently.
  bool varies = false;
  /// Whether this is an inexact product, which an addition may take before it is rounded.
  bool contractible = false;

  static Value exactly(Real x);
  static Value either_zero() { return {.low = -0.0L, .high = 0.0L, .varies = true}; }
  static Value anything(DType dtype);

  bool has_numbers() const { return low <= high; }
  /// An element of a result that is not written.
  bool empty() const { return !has_numbers() && !nan; }
  /// Whether there is one number at most, counting the two zeros as two.
  bool is_point() const { return low == high && std::signbit(low) == std::signbit(high); }
  bool is_finite() const { return !nan && std::isfinite(low) && std::isfinite(high); }
  bool spans(Real x) const { return low <= x && x <= high; }
  Real magnitude() const { return std::fmax(std::fabs(low), std::fabs(high)); }

  bool allows(Real x) const;
  void include(Real x);
  void include(const Value& other);
};

std::string to_string(const Value& value);

/// Allows an error of `ulps` in arithmetic on `dtype`, but no change of sign.
Value within_ulps(DType dtype, Value value, Real ulps);
/// Allows an absolute error.
Value within(DType dtype, Value value, Real error);

// The rules that reductions share with elementwise operations. Operands are of `dtype`.

Value add(DType dtype, const Value& a, const Value& b);
Value multiply(DType dtype, const Value& a, const Value& b);
Value divide(DType dtype, const Value& a, const Value& b);
Value maximum(const Value& a, const Value& b);
Value minimum(const Value& a, const Value& b);
Value negate(Value x);

/// The sum of `terms` in any order, with the error of a blocked sum.
Value sum(DType dtype, std::span<const Value> terms);
/// That sum, divided by `count` or multiplied by its reciprocal.
Value average(DType dtype, std::span<const Value> terms, Real count);
/// The position of the first NaN, or else of the first greatest term; or of the last.
Value position_of_max(std::span<const Value> terms, bool last);

/// Applies `f` to every pair of integers that `a` and `b` allow, or gives up if there are many.
template <typename F>
Value for_all_integers(DType dtype, const Value& a, const Value& b, F f) {
  if (a.high - a.low > 2 || b.high - b.low > 2) return Value::anything(dtype);
  Value result;
  for (int i = 0; a.low + i <= a.high; ++i) {
    for (int j = 0; b.low + j <= b.high; ++j) result.include(f(a.low + i, b.low + j));
  }
  return result;
}

/// Applies `f`, which is monotonic in each operand wherever it is not NaN.
template <typename F>
Value at_corners(DType dtype, const Value& a, const Value& b, F f) {
  Value result;
  if (a.has_numbers() && b.has_numbers()) {
    result.include(f(a.low, b.low));
    if (!a.is_point() || !b.is_point()) {
      result.include(f(a.low, b.high));
      result.include(f(a.high, b.low));
      result.include(f(a.high, b.high));
      if (result.nan) return Value::anything(dtype);
    }
  }
  result.nan |= a.nan || b.nan;
  return result;
}

}  // namespace braze::reference
