// Functions that grow or settle exponentially. Most write x as n ln 2 + r, with n whole and r
// small, and put a polynomial in r together with 2^n.
//
// NaN passes every clamp and reaches the result through r, whatever it makes of n.

#include <cmath>
#include <numbers>

#include "codegen/math/numerics.h"
#include "codegen/math/transcendental.h"

namespace braze::codegen::math {
namespace {

namespace coefficients = ir::coefficients;
using std::numbers::ln2;
using std::numbers::log2e;

/// From here up, exp(x) is infinite.
double overflow_point(const Lanes& x) { return (x.max_exponent() + 1.25) * ln2; }

/// From here down, exp(x) is zero.
double underflow_point(const Lanes& x) { return -(x.max_exponent() + x.fraction_bits() + 1) * ln2; }

/// From here up, 1 + exp(-x) and 1 - exp(-x) are 1.
double saturation_point(const Lanes& x) { return (x.fraction_bits() + 4) * ln2; }

Lanes clamp(const Lanes& x, double low, double high) { return at_most(at_least(x, low), high); }

/// `x + n * step * ln 2`, where `step` is a power of two or its negative. The first product and
/// sum are exact.
Lanes reduce(const Lanes& x, const Lanes& n, double step) {
  if (x.arithmetic().fast) return fma(n, step * ln2, x);
  const auto [head, tail] = coefficients::ln2;
  return fma(n, step * tail, fma(n, step * head, x));
}

/// The same for an activation. ln 2 happens to be so near an `f32` that their bound leaves room for
/// the difference.
Lanes reduce_roughly(const Lanes& x, const Lanes& n, double step) {
  return x.width() == 32 && x.arithmetic().fma ? fma(n, step * ln2, x) : reduce(x, n, step);
}

/// `x - 1`, but -0 for 1, so that adding it keeps the sign of any zero.
Lanes minus_one(const Lanes& x) { return -(1 - x); }

/// exp(x) as `fraction * n.exp2()`. That power of two is raised until the least one is normal, and
/// the fraction is lowered to match, so their product rounds subnormals as it should.
struct Factors {
  Lanes fraction;
  Whole n;
};

/// Underflow is slow, and a masked softmax is full of it. So the clamp is where the power of two is
/// exactly zero.
Factors factor_exp(const Lanes& x, decltype(&reduce) reduction) {
  const int raised = x.fraction_bits() + 1;
  const Lanes clamped = at_least(x, underflow_point(x));
  const Whole n = Whole::nearest(clamped, log2e, raised);
  const Lanes r = reduction(clamped, n.value(), -1);
  return {.fraction = evaluate(coefficients::exp, r, std::ldexp(1, -raised)), .n = n};
}

}  // namespace

// The greatest powers of two cannot be raised, and are applied in two steps.
Lanes exp(const Lanes& x) {
  const Factors factors = factor_exp(x, reduce);
  const Whole& n = factors.n;
  const int step = x.fraction_bits() + 3;
  const double overflow = n.shifter + x.max_exponent() + 2;
  const auto in_two_steps = [&] {
    const Whole rest{.sum = n.sum - step, .shifter = n.shifter};
    const Lanes result = factors.fraction * rest.exp2() * std::ldexp(1, step);
    return LanesList{select(n.sum >= overflow, HUGE_VAL, result)};
  };
  return patch(factors.fraction * n.exp2(), n.sum > overflow - step, in_two_steps).front();
}

Lanes bounded_exp(const Lanes& x) {
  const auto [fraction, n] = factor_exp(x, reduce_roughly);
  return fraction * n.exp2();
}

Lanes expm1(const Lanes& x) {
  const Lanes clamped = clamp(x, -saturation_point(x), overflow_point(x));
  const Whole n = Whole::nearest(clamped, log2e);
  const Lanes r = reduce(clamped, n.value(), -1);
  const Lanes reduced = r * fma(r, evaluate(coefficients::exp_rest, r), 1);
  // The greatest n is one too many for 2^n, so it is lowered, and the result doubled.
  const Whole lowered{.sum = at_most(n.sum, n.shifter + x.max_exponent()), .shifter = n.shifter};
  const Lanes scale = lowered.exp2();
  const Lanes result = fma(scale, reduced, minus_one(scale));
  return fma(result, n.sum - lowered.sum, result);
}

// Both sides of the fraction are scaled down, so that the denominator stays finite for as long as
// the quotient is not zero.
Lanes logistic(const Lanes& x) {
  const int scale = -(x.fraction_bits() + 9);
  const Lanes clamped = clamp(x, underflow_point(x), saturation_point(x));
  const Whole n = Whole::nearest(clamped, -log2e, scale);
  const Lanes r = reduce_roughly(clamped, n.value(), 1);
  const double one = std::ldexp(1, scale);
  return one / fma(evaluate(coefficients::exp_of_negative, r), n.exp2(), one);
}

// tanh(a + r) = (tanh a + tanh r) / (1 + tanh a tanh r), where tanh a = (2^n - 1) / (2^n + 1). The
// error of the reduction grows with n far more slowly than tanh flattens, so one step will do.
Lanes tanh(const Lanes& x) {
  const double limit = saturation_point(x) / 2;
  const Lanes clamped = clamp(x, -limit, limit);
  const auto near_zero = [](const Lanes& r) {
    return r * evaluate(coefficients::tanh_ratio, r * r);
  };
  if (x.arithmetic().fast) return clamp(near_zero(clamped), -1, 1);

  const Whole n = Whole::nearest(clamped, 2 * log2e);
  const Lanes reduced = near_zero(fma(n.value(), -ln2 / 2, clamped));
  const Lanes power = n.exp2();
  const Lanes below = minus_one(power);
  const Lanes above = power + 1;
  return fma(reduced, above, below) / fma(reduced, below, above);
}

// erfc falls too steeply for a short polynomial, but its eighth root does not.
Lanes erf(const Lanes& x) {
  const bool fast = x.arithmetic().fast;
  const Lanes magnitude = at_most(abs(x), x.width() == 32 || fast ? 4 : 6);
  Lanes root = evaluate(coefficients::erfc_root, magnitude);
  root = root * root;
  root = root * root;
  const Lanes far = copysign(fma(-root, root, 1), x);
  // Only an `f32` rounds the short polynomial's last value to 1.
  if (fast) return x.width() == 32 ? far : select(magnitude >= 4, copysign(1, x), far);
  return select(magnitude < 1, fma(x, evaluate(coefficients::erf_rest, x * x), x), far);
}

}  // namespace braze::codegen::math
