// The operations that have one right answer but no instruction that gives it for every operand.
// None traps or gives poison.
#pragma once

#include "codegen/math/lanes.h"

namespace braze::codegen::math {

/// NaN if either operand is, and `a` in a tie.
Lanes maximum(const Lanes& a, const Lanes& b);
Lanes minimum(const Lanes& a, const Lanes& b);
/// As those, but the same whichever operand comes first, also for zeros of both signs.
Lanes commutative_maximum(const Lanes& a, const Lanes& b);
Lanes commutative_minimum(const Lanes& a, const Lanes& b);

/// -1 or 1; zeros and NaN stay as they are.
Lanes sign(const Lanes& x);

/// These leave integers as they are.
Lanes floor(const Lanes& x);
Lanes ceil(const Lanes& x);
Lanes trunc(const Lanes& x);
Lanes round_to_even(const Lanes& x);

/// An integer quotient truncates and wraps, and is 0 where `b` is.
Lanes divide(const Lanes& a, const Lanes& b);
/// Has the sign of `a`. For integers it is 0 where `b` is.
Lanes remainder(const Lanes& a, const Lanes& b);
/// Has the sign of `b`. For integers it is 0 where `b` is.
Lanes modulo(const Lanes& a, const Lanes& b);

/// Wraps. A negative exponent gives `divide(1, base^-exponent)`, as if nothing overflowed.
Lanes integer_power(const Lanes& base, const Lanes& exponent);

/// A negative count, or one of the width or more, shifts every bit out.
Lanes shift_left(const Lanes& x, const Lanes& count);
Lanes shift_right(const Lanes& x, const Lanes& count);

/// As `braze.dot_pairs`, and `braze.dot_quads` or, with `all_signed`, `braze.dot_signed_quads`.
Lanes dot_pairs(const Lanes& a, const Lanes& b);
Lanes dot_quads(const Lanes& a, const Lanes& b, bool all_signed);

}  // namespace braze::codegen::math
