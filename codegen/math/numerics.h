// The parts that the transcendental functions are made of.
#pragma once

#include "codegen/math/lanes.h"
#include "ir/dialect/coefficients.h"

namespace braze::codegen::math {

/// The approximation that suits the type of `x` and the accuracy asked for, by Horner's rule.
/// It is multiplied by `factor`, which goes into the coefficients and so costs nothing.
Lanes evaluate(const ir::coefficients::Approximation& approximation, const Lanes& x,
               double factor = 1);

/// A whole number that is a float and an integer at once, with no conversion: it is added to a
/// constant so large that the sum's last place is 1.
struct Whole {
  /// The whole number nearest to `x * factor`, which must be far below `2^fraction_bits`.
  /// `offset` is added to the number in `exp2`, but not in `value`.
  static Whole nearest(const Lanes& x, const Operand& factor, int offset = 0);

  [[nodiscard]] Lanes value() const { return sum - shifter; }
  /// Two to the power of the number, which must be in the normal range.
  [[nodiscard]] Lanes exp2() const { return (sum.bits() << sum.fraction_bits()).as_float(); }

  /// Its low bits are those of the number, plus `offset`, plus the exponent's bias.
  Lanes sum;
  double shifter = 0;
};

/// An unevaluated sum, with about twice the precision of its parts.
struct Pair {
  Lanes head;
  Lanes tail;
};

/// `a + b` exactly.
Pair exact_sum(const Lanes& a, const Lanes& b);
/// `a * b`, to twice the precision if nothing underflows.
Pair exact_product(const Lanes& a, const Lanes& b);
/// `a * b + c`, with no rounding of the product on any target, for a `c` that nearly cancels it.
Lanes fine_fma(const Lanes& a, const Lanes& b, const Lanes& c);
/// `a * b + c` to twice the precision, where `c` is zero or at least twice the product.
Pair ordered_fma(const Lanes& a, const Lanes& b, const Operand& c);

/// `log2(x)`, with about as many extra bits as it can have before the point. The head alone carries
/// an infinity or a NaN.
Pair fine_log2(const Lanes& x);

}  // namespace braze::codegen::math
