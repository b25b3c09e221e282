#include "codegen/math/numerics.h"

#include <cmath>

namespace braze::codegen::math {
namespace {

Lanes polynomial(llvm::ArrayRef<double> coefficients, const Lanes& x, double factor = 1) {
  Lanes sum = splat(coefficients.back() * factor, x);
  for (const double coefficient : llvm::reverse(coefficients.drop_back())) {
    sum = fma(sum, x, coefficient * factor);
  }
  return sum;
}

/// Halves whose products with each other are exact, but for the two tails of an `f64`.
Pair split(const Lanes& x) {
  const Lanes head = clear_low_bits(x, (x.fraction_bits() / 2) + 1);
  return {.head = head, .tail = x - head};
}

}  // namespace

Lanes evaluate(const ir::coefficients::Approximation& approximation, const Lanes& x,
               double factor) {
  const ir::coefficients::Rational& strict =
      x.width() == 32 ? approximation.f32 : approximation.f64;
  const auto& [numerator, denominator] = x.arithmetic().fast ? approximation.fast : strict;
  const Lanes top = polynomial(numerator, x, factor);
  return std::empty(denominator) ? top : top / polynomial(denominator, x);
}

Whole Whole::nearest(const Lanes& x, const Operand& factor, int offset) {
  const double shifter = std::ldexp(1.5, x.fraction_bits()) + x.max_exponent() + offset;
  return {.sum = fma(x, factor, shifter), .shifter = shifter};
}

Pair exact_sum(const Lanes& a, const Lanes& b) {
  const Lanes sum = a + b;
  const Lanes from_b = sum - a;
  return {.head = sum, .tail = (a - (sum - from_b)) + (b - from_b)};
}

Pair exact_product(const Lanes& a, const Lanes& b) {
  const Lanes product = a * b;
  if (a.arithmetic().fma) return {.head = product, .tail = fma(a, b, -product)};
  const Pair left = split(a);
  const Pair right = split(b);
  Lanes error = fma(left.head, right.head, -product);
  error = fma(left.head, right.tail, error);
  error = fma(left.tail, right.head, error);
  return {.head = product, .tail = fma(left.tail, right.tail, error)};
}

Lanes fine_fma(const Lanes& a, const Lanes& b, const Lanes& c) {
  if (a.arithmetic().fma) return fma(a, b, c);
  const Pair product = exact_product(a, b);
  return (product.head + c) + product.tail;
}

Pair ordered_fma(const Lanes& a, const Lanes& b, const Operand& c) {
  const Lanes sum = fma(a, b, c);
  return {.head = sum, .tail = fine_fma(a, b, c - sum)};
}

}  // namespace braze::codegen::math
