// Operations on each element.
//
// Operands broadcast as in NumPy, and tensors must have the same type. At least one operand must be
// an `Expr`. "Numbers" are all types but `bool`. Integers wrap, and nothing traps.
#pragma once

#include <braze/graph.h>

namespace braze {

/// Converts, rounding to nearest even. A float becomes an integer by truncating and saturating,
/// with NaN as 0; an integer becomes a narrower one by wrapping; anything but zero is true. A cast
/// to `f16` or `bf16` rounds even if `x` has that type, and one from them starts from the carried
/// `f32`.
BRAZE_API Expr cast(const Operand& x, DType dtype);
/// The same bits as another type of the same size. A half float is rounded first, and any byte but
/// 0 becomes true.
BRAZE_API Expr bitcast(const Operand& x, DType dtype);

/// `a` where `condition`, a `bool`, holds, and `b` elsewhere. Between two C++ numbers, a tensor
/// condition gives `f32`, `i64` or `bool`.
BRAZE_API Expr where(const Operand& condition, const Operand& a, const Operand& b);

// Arithmetic on numbers.

/// `-x` and `|x|`. The lowest value of a signed type stays as it is.
BRAZE_API Expr negate(const Operand& x);
BRAZE_API Expr abs(const Operand& x);
/// -1, 0 or 1. NaN stays NaN.
BRAZE_API Expr sign(const Operand& x);
/// Floats are correctly rounded, though a product and the sum that alone uses it may round once.
BRAZE_API Expr add(const Operand& a, const Operand& b);
BRAZE_API Expr subtract(const Operand& a, const Operand& b);
BRAZE_API Expr multiply(const Operand& a, const Operand& b);
/// Integers truncate, and give 0 when divided by 0.
BRAZE_API Expr divide(const Operand& a, const Operand& b);
/// The exact remainder, with the sign of `a`, as C's `%` and `fmod`.
BRAZE_API Expr rem(const Operand& a, const Operand& b);
/// The remainder with the sign of `b`, as Python's `%`.
BRAZE_API Expr mod(const Operand& a, const Operand& b);
/// Exact for integers, for which a negative power truncates as `/` does.
BRAZE_API Expr pow(const Operand& base, const Operand& exponent);

// Rounding, of numbers. Integers are left as they are.

/// Down, up, and towards zero.
BRAZE_API Expr floor(const Operand& x);
BRAZE_API Expr ceil(const Operand& x);
BRAZE_API Expr trunc(const Operand& x);
/// To nearest, and ties to even.
BRAZE_API Expr round(const Operand& x);

// Maxima and minima, for every type. NaN in any operand gives NaN.

/// The greater and the lesser of each pair.
BRAZE_API Expr maximum(const Operand& a, const Operand& b);
BRAZE_API Expr minimum(const Operand& a, const Operand& b);
/// `minimum(maximum(x, low), high)`.
BRAZE_API Expr clip(const Operand& x, const Operand& low, const Operand& high);

// Functions of floats. `sqrt` is correctly rounded, and the rest are within 4 ULP.

/// NaN for a negative `x`.
BRAZE_API Expr sqrt(const Operand& x);
/// `1 / sqrt(x)`.
BRAZE_API Expr rsqrt(const Operand& x);
/// `e` to the power `x`.
BRAZE_API Expr exp(const Operand& x);
/// `exp(x) - 1`.
BRAZE_API Expr expm1(const Operand& x);
/// The natural logarithm: minus infinity at 0, and NaN below.
BRAZE_API Expr log(const Operand& x);
/// `log(1 + x)`.
BRAZE_API Expr log1p(const Operand& x);
/// As C's functions of the same names. Angles are in radians, and may be of any size.
BRAZE_API Expr tanh(const Operand& x);
BRAZE_API Expr erf(const Operand& x);
BRAZE_API Expr sin(const Operand& x);
BRAZE_API Expr cos(const Operand& x);
BRAZE_API Expr tan(const Operand& x);
BRAZE_API Expr asin(const Operand& x);
BRAZE_API Expr acos(const Operand& x);
BRAZE_API Expr atan(const Operand& x);
BRAZE_API Expr sinh(const Operand& x);
BRAZE_API Expr cosh(const Operand& x);
BRAZE_API Expr asinh(const Operand& x);
BRAZE_API Expr acosh(const Operand& x);
BRAZE_API Expr atanh(const Operand& x);
BRAZE_API Expr exp2(const Operand& x);
BRAZE_API Expr log2(const Operand& x);
BRAZE_API Expr log10(const Operand& x);
BRAZE_API Expr atan2(const Operand& y, const Operand& x);
BRAZE_API Expr hypot(const Operand& a, const Operand& b);

// Comparisons, which take every type and give `bool`. With NaN, only `not_equal` is true.

/// `a == b` and so on. The two zeros are equal.
BRAZE_API Expr equal(const Operand& a, const Operand& b);
BRAZE_API Expr not_equal(const Operand& a, const Operand& b);
BRAZE_API Expr less(const Operand& a, const Operand& b);
BRAZE_API Expr less_equal(const Operand& a, const Operand& b);
BRAZE_API Expr greater(const Operand& a, const Operand& b);
BRAZE_API Expr greater_equal(const Operand& a, const Operand& b);
/// False for integers.
BRAZE_API Expr is_nan(const Operand& x);
/// Of either sign.
BRAZE_API Expr is_inf(const Operand& x);

// Logic, on `bool` alone. Both operands are always computed.

BRAZE_API Expr logical_not(const Operand& x);
BRAZE_API Expr logical_and(const Operand& a, const Operand& b);
BRAZE_API Expr logical_or(const Operand& a, const Operand& b);
BRAZE_API Expr logical_xor(const Operand& a, const Operand& b);

// Bitwise operations on integers. All but the shifts also take `bool`.

BRAZE_API Expr bitwise_not(const Operand& x);
BRAZE_API Expr bitwise_and(const Operand& a, const Operand& b);
BRAZE_API Expr bitwise_or(const Operand& a, const Operand& b);
BRAZE_API Expr bitwise_xor(const Operand& a, const Operand& b);
/// An amount that is negative, or the type's width or more, shifts every bit out.
BRAZE_API Expr shift_left(const Operand& x, const Operand& amount);
/// Keeps the sign of a signed type. Amounts are as for `shift_left`.
BRAZE_API Expr shift_right(const Operand& x, const Operand& amount);

// The operators are other names for the functions above.

inline Expr operator-(const Operand& x) { return negate(x); }
inline Expr operator!(const Operand& x) { return logical_not(x); }
inline Expr operator~(const Operand& x) { return bitwise_not(x); }
inline Expr operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Expr operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Expr operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Expr operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Expr operator%(const Operand& a, const Operand& b) { return rem(a, b); }
inline Expr operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Expr operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Expr operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Expr operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Expr operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Expr operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
inline Expr operator&&(const Operand& a, const Operand& b) { return logical_and(a, b); }
inline Expr operator||(const Operand& a, const Operand& b) { return logical_or(a, b); }
inline Expr operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Expr operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Expr operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Expr operator<<(const Operand& a, const Operand& b) { return shift_left(a, b); }
inline Expr operator>>(const Operand& a, const Operand& b) { return shift_right(a, b); }

// These make `a` refer to a new value. Copies of `a` keep the old one.

inline Expr& operator+=(Expr& a, const Operand& b) { return a = add(a, b); }
inline Expr& operator-=(Expr& a, const Operand& b) { return a = subtract(a, b); }
inline Expr& operator*=(Expr& a, const Operand& b) { return a = multiply(a, b); }
inline Expr& operator/=(Expr& a, const Operand& b) { return a = divide(a, b); }

}  // namespace braze
