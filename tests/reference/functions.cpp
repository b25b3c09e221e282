// Functions of floats and activations: their formulas in extended precision, and the error allowed.
#include <algorithm>
#include <numbers>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

using Formula = std::function<Real(Real)>;

constexpr Real function_ulps = 4;
constexpr Real activation_ulps = 8;

// The exact image of `x`. `f` is monotonic on each side of `turn`, and NaN below `least`.
Value image(const Value& x, const Formula& f, Real turn = NAN, Real least = -infinity) {
  Value result{.nan = x.nan};
  if (!x.has_numbers()) return result;
  result.include(f(x.low));
  if (x.is_point()) return result;
  result.include(f(x.high));
  if (x.spans(turn)) result.include(f(turn));
  if (x.low < least && x.spans(least)) result.include(f(least));
  return result;
}

// C's results at zeros and infinities are exact.
Value with_error(DType dtype, const Value& x, const Value& exact) {
  const bool is_special = x.low == x.high && (x.low == 0 || std::isinf(x.low));
  return is_special ? exact : within_ulps(dtype, exact, function_ulps);
}

Array monotonic(const Array& x, const Formula& f, Real least = -infinity) {
  return map(x.dtype(), x, [&](const Value& value) {
    return with_error(x.dtype(), value, image(value, f, NAN, least));
  });
}

// For a function that is monotonic from -1 to 1, and NaN elsewhere.
Array on_unit_interval(const Array& x, const Formula& f) {
  return map(x.dtype(), x, [&](const Value& value) {
    return with_error(x.dtype(), value, image(value, f, 1, -1));
  });
}

// For a function of two floats, which is known where both operands are.
Array of_points(const Array& a, const Array& b, Real (*f)(Real, Real)) {
  const DType dtype = a.is_number() ? b.dtype() : a.dtype();
  const Array left = a.beside(dtype);
  const Array right = b.beside(dtype);
  const auto is_known = [](const Value& x) { return x.nan ? !x.has_numbers() : x.is_point(); };
  return {dtype, broadcast_shapes(a.shape(), b.shape()), [&](const Position& at) {
            const Value& x = left.at(at);
            const Value& y = right.at(at);
            if (!is_known(x) || !is_known(y)) return Value::anything(dtype);
            const Real exact = f(x.nan ? NAN : x.low, y.nan ? NAN : y.low);
            return within_ulps(dtype, Value::exactly(exact), function_ulps);
          }};
}

// For a sine or a cosine, whose slope is at most 1.
Array periodic(const Array& x, const Formula& f) {
  return map(x.dtype(), x, [&](const Value& value) {
    Value result = image(value, f);
    if (value.low < value.high) {
      const Real reach = value.high - value.low;
      result.low = std::isfinite(reach) ? std::max(result.low - reach, -1.0L) : -1;
      result.high = std::isfinite(reach) ? std::min(result.high + reach, 1.0L) : 1;
    }
    return with_error(x.dtype(), value, result);
  });
}

// Where `f`, which falls and then rises, is least.
Real lowest_point(const Formula& f) {
  Real left = -3;
  Real right = 0;
  for (int step = 0; step < 200; ++step) {
    const Real third = (right - left) / 3;
    if (f(left + third) < f(right - third)) {
      right -= third;
    } else {
      left += third;
    }
  }
  return left;
}

// Where the formula is 0 times infinity, both its limit and NaN will do. A zero may have any sign.
Array activation(const Array& x, const Formula& f, Real turn = NAN, Real absolute_error = 0) {
  const Real huge = highest(DType::f64) * 2;
  const Formula limit = [&](Real number) {
    return std::isnan(f(number)) ? f(std::clamp(number, -huge, huge)) : f(number);
  };
  return map(x.dtype(), x, [&](const Value& value) {
    const Value exact = image(value, limit, turn);
    Value result = within(x.dtype(), within_ulps(x.dtype(), exact, activation_ulps), 0);
    if (absolute_error > 0) result.include(within(x.dtype(), exact, absolute_error));
    for (const Real end : {-infinity, infinity}) {
      result.nan |= value.allows(end) && std::isnan(f(end));
    }
    return result;
  });
}

// `x` where it is positive, and `other` elsewhere. The two meet at 0.
Array rectified(const Array& x, const Array& other) { return where(greater(x, 0), x, other); }

Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }
Real smooth_ramp(Real x) { return std::max(x, 0.0L) + std::log1p(std::exp(-std::fabs(x))); }

}  // namespace

Array sqrt(const Array& x) {
  const Formula root = [&](Real number) -> Real {
    if (x.dtype() == DType::f64) return std::sqrt(static_cast<double>(number));
    return std::sqrt(static_cast<float>(number));
  };
  return map(x.dtype(), x, [&](const Value& value) { return image(value, root, NAN, -0.0L); });
}

Array rsqrt(const Array& x) {
  return map(x.dtype(), x, [&](const Value& value) {
    if (value.spans(0) && std::signbit(value.low) && !value.is_point()) {
      return Value::anything(x.dtype());
    }
    return with_error(x.dtype(), value, image(value, [](Real y) { return 1 / std::sqrt(y); }));
  });
}

Array exp(const Array& x) { return monotonic(x, ::expl); }
Array expm1(const Array& x) { return monotonic(x, ::expm1l); }
Array log(const Array& x) { return monotonic(x, ::logl, 0); }
Array log1p(const Array& x) { return monotonic(x, ::log1pl, -1); }
Array tanh(const Array& x) { return monotonic(x, ::tanhl); }
Array erf(const Array& x) { return monotonic(x, ::erfl); }
Array sin(const Array& x) { return periodic(x, ::sinl); }
Array cos(const Array& x) { return periodic(x, ::cosl); }
Array asin(const Array& x) { return on_unit_interval(x, ::asinl); }
Array atanh(const Array& x) { return on_unit_interval(x, ::atanhl); }
Array sinh(const Array& x) { return monotonic(x, ::sinhl); }
Array asinh(const Array& x) { return monotonic(x, ::asinhl); }
Array acosh(const Array& x) { return monotonic(x, ::acoshl, 1); }
Array exp2(const Array& x) { return monotonic(x, ::exp2l); }
Array log2(const Array& x) { return monotonic(x, ::log2l, 0); }
Array log10(const Array& x) { return monotonic(x, ::log10l, 0); }
Array atan2(const Array& y, const Array& x) { return of_points(y, x, ::atan2l); }
Array hypot(const Array& a, const Array& b) { return of_points(a, b, ::hypotl); }

Array tan(const Array& x) {
  return map(x.dtype(), x, [&](const Value& value) {
    const bool may_pass_a_pole =
        value.low < value.high &&
        !(value.high - value.low < 1 && std::tan(value.low) <= std::tan(value.high));
    if (may_pass_a_pole) return Value::anything(x.dtype());
    return with_error(x.dtype(), value, image(value, ::tanl));
  });
}

// These two give a rounded pi / 2 at a special value.
Array acos(const Array& x) {
  return map(x.dtype(), x, [&](const Value& value) {
    return within_ulps(x.dtype(), image(value, ::acosl, 1, -1), function_ulps);
  });
}

Array atan(const Array& x) {
  return map(x.dtype(), x, [&](const Value& value) {
    return within_ulps(x.dtype(), image(value, ::atanl), function_ulps);
  });
}

Array cosh(const Array& x) {
  return map(x.dtype(), x, [&](const Value& value) {
    return with_error(x.dtype(), value, image(value, ::coshl, 0));
  });
}

Array relu(const Array& x) { return maximum(x, 0); }
Array prelu(const Array& x, const Array& slope) { return where(less(x, 0), x * slope, x); }

Array leaky_relu(const Array& x, double slope) {
  return rectified(x, activation(x, [&](Real y) { return slope * y; }));
}

Array elu(const Array& x, double alpha) {
  return rectified(x, activation(x, [&](Real y) { return alpha * std::expm1(y); }));
}

Array selu(const Array& x, double alpha, double gamma) {
  return activation(x, [&](Real y) { return gamma * (y > 0 ? y : alpha * std::expm1(y)); }, 0);
}

Array celu(const Array& x, double alpha) {
  return rectified(x, activation(x, [&](Real y) { return alpha * std::expm1(y / alpha); }));
}

Array sigmoid(const Array& x) { return activation(x, logistic); }
Array softplus(const Array& x) { return activation(x, smooth_ramp); }

Array softsign(const Array& x) {
  return activation(x, [](Real y) { return y / (1 + std::fabs(y)); });
}

Array hard_sigmoid(const Array& x, double alpha, double beta) {
  // Where the sum cancels, rounding `alpha` alone moves it by an epsilon of `beta`.
  const Real error = ulp(carried(x.dtype()), 1) * std::fabs(beta);
  return clip(activation(x, [&](Real y) { return (alpha * y) + beta; }, NAN, error), 0, 1);
}

Array gelu(const Array& x, Gelu formula) {
  const Formula f = [&](Real y) {
    if (formula == Gelu::exact) return y / 2 * std::erfc(-y / std::numbers::sqrt2_v<Real>);
    return y * logistic(std::sqrt(8 / std::numbers::pi_v<Real>) * (y + (0.044715L * y * y * y)));
  };
  return activation(x, f, lowest_point(f), ulp(carried(x.dtype()), 1));
}

Array silu(const Array& x) {
  const Formula f = [](Real y) { return y * logistic(y); };
  return activation(x, f, lowest_point(f));
}

Array hard_swish(const Array& x) {
  return activation(x, [](Real y) { return y * std::clamp(y + 3, 0.0L, 6.0L) / 6; }, -1.5L);
}

Array mish(const Array& x) {
  const Formula f = [](Real y) { return y * std::tanh(smooth_ramp(y)); };
  return activation(x, f, lowest_point(f));
}

}  // namespace braze::reference
