// The elementwise operations whose results are exact or correctly rounded, and `pow`.
#include <algorithm>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

DType common_type(const Array& a, const Array& b) { return a.is_number() ? b.dtype() : a.dtype(); }

using BinaryRule = std::function<Value(DType, const Value&, const Value&)>;

Array zip(DType result, const Array& a, const Array& b, const BinaryRule& rule) {
  const DType dtype = common_type(a, b);
  const Array left = a.beside(dtype);
  const Array right = b.beside(dtype);
  return {result, broadcast_shapes(a.shape(), b.shape()), [&](const Position& at) {
            const Value& x = left.at(at);
            const Value& y = right.at(at);
            Value value = rule(dtype, x, y);
            value.varies |= x.varies || y.varies;
            return value;
          }};
}

Array zip(const Array& a, const Array& b, const BinaryRule& rule) {
  return zip(common_type(a, b), a, b, rule);
}

Array on_integers(const Array& a, const Array& b, Real (*f)(DType, Real, Real)) {
  return zip(a, b, [&](DType dtype, const Value& x, const Value& y) {
    return for_all_integers(dtype, x, y, [&](Real i, Real j) { return f(dtype, i, j); });
  });
}

// For a function with jumps, which is followed only where its operands are certain.
Value at_points(DType dtype, const Value& a, const Value& b,
                const std::function<Real(Real, Real)>& f) {
  const auto is_certain = [](const Value& x) { return x.is_point() || !x.has_numbers(); };
  if (!is_certain(a) || !is_certain(b)) return Value::anything(dtype);
  Value result;
  for (const Real x : {a.has_numbers() ? a.low : NAN, a.nan ? NAN : a.low}) {
    for (const Real y : {b.has_numbers() ? b.low : NAN, b.nan ? NAN : b.low}) {
      result.include(f(x, y));
      if (!b.nan) break;
    }
    if (!a.nan) break;
  }
  return result;
}

Value increasing(const Value& x, const std::function<Real(Real)>& f) {
  Value result{.nan = x.nan};
  if (x.has_numbers()) {
    result.include(f(x.low));
    result.include(f(x.high));
  }
  return result;
}

Array rounding(const Array& x, Real (*f)(Real)) {
  return map(x.dtype(), x, [&](const Value& value) { return increasing(value, f); });
}

Value truth(bool can_hold, bool can_fail) {
  return {.low = can_fail ? 0.0L : 1.0L, .high = can_hold ? 1.0L : 0.0L};
}

Value convert(const Value& x, DType from, DType to) {
  if (to == DType::boolean) return truth(x.nan || x.magnitude() != 0, x.spans(0));
  if (is_float(to)) {
    Value result = increasing(x, [&](Real number) { return round_to(to, number); });
    result.contractible = x.contractible && to == carried(from);
    return result;
  }
  if (is_float(from)) {
    Value result = increasing(
        x, [&](Real number) { return std::clamp(std::trunc(number), lowest(to), highest(to)); });
    if (result.nan) result.include(0);
    result.nan = false;
    return result;
  }
  if (x.low >= lowest(to) && x.high <= highest(to)) return x;
  return x.is_point() ? Value::exactly(wrap(to, to_bits(x.low))) : Value::anything(to);
}

Real integer_power(DType dtype, Real base, Real exponent) {
  // 1 / base^n truncates to 0, unless the base is 1 or -1; and 1 / 0 is 0.
  if (exponent < 0 && std::fabs(base) != 1) return 0;
  std::uint64_t power = 1;
  std::uint64_t square = to_bits(base);
  for (std::uint64_t n = to_bits(std::fabs(exponent)); n != 0; n >>= 1, square *= square) {
    if ((n & 1) != 0) power *= square;
  }
  return wrap(dtype, power);
}

Value float_power(DType dtype, const Value& base, const Value& exponent) {
  // glibc's long double `pow` gives infinity for -infinity to the power of -2^63.
  const auto power = [](Real x, Real y) -> Real {
    return std::isinf(x) ? std::pow(static_cast<double>(x), static_cast<double>(y))
                         : std::pow(x, y);
  };
  const bool is_monotonic = !base.nan && !exponent.nan && !base.is_point() && base.low >= 0 &&
                            (exponent.low > 0 || base.low > 0);
  if (is_monotonic) return within_ulps(dtype, at_corners(dtype, base, exponent, power), 4);
  const Value result = at_points(dtype, base, exponent, power);
  const auto is_special = [](const Value& x) { return !x.is_finite() || x.magnitude() == 0; };
  return is_special(base) || is_special(exponent) ? result : within_ulps(dtype, result, 4);
}

bool shifts_out(DType dtype, Real amount) {
  return amount < 0 || amount >= 8 * static_cast<Real>(size_of(dtype));
}

}  // namespace

Array map(DType dtype, const Array& x, const std::function<Value(const Value&)>& f) {
  std::vector<Value> elements;
  elements.reserve(x.elements().size());
  for (const Value& element : x.elements()) {
    elements.push_back(f(element));
    elements.back().varies |= element.varies;
  }
  return {dtype, x.shape(), std::move(elements)};
}

Array cast(const Array& x, DType dtype) {
  return map(dtype, x, [&](const Value& value) { return convert(value, x.dtype(), dtype); });
}

Array where(const Array& condition, const Array& a, const Array& b) {
  const DType dtype = common_type(a, b);
  const Array yes = a.beside(dtype);
  const Array no = b.beside(dtype);
  const Shape shape = broadcast_shapes(condition.shape(), broadcast_shapes(a.shape(), b.shape()));
  return {dtype, shape, [&](const Position& at) {
            const Value& choice = condition.at(at);
            Value result{.varies = choice.varies};
            if (choice.spans(1)) result.include(yes.at(at));
            if (choice.spans(0)) result.include(no.at(at));
            return result;
          }};
}

Array negate(const Array& x) {
  if (!is_float(x.dtype())) return 0 - x;
  return map(x.dtype(), x, [](const Value& value) { return negate(value); });
}

Array abs(const Array& x) {
  if (!is_float(x.dtype())) return where(less(x, 0), -x, x);
  return map(x.dtype(), x, [](const Value& value) {
    Value result = increasing(value, [](Real number) { return std::fabs(number); });
    if (value.spans(0)) result.include(0);
    return result;
  });
}

Array sign(const Array& x) {
  return map(x.dtype(), x, [](const Value& value) {
    Value result =
        increasing(value, [](Real number) { return number == 0 ? 0 : std::copysign(1, number); });
    if (value.allows(-0.0L)) result.include(-0.0L);
    return result;
  });
}

Array add(const Array& a, const Array& b) {
  return zip(a, b, [](DType dtype, const Value& x, const Value& y) { return add(dtype, x, y); });
}

Array subtract(const Array& a, const Array& b) {
  const DType dtype = common_type(a, b);
  if (is_float(dtype)) return a + -b.beside(dtype);
  return on_integers(
      a, b, [](DType type, Real x, Real y) { return wrap(type, to_bits(x) - to_bits(y)); });
}

Array multiply(const Array& a, const Array& b) {
  return zip(a, b,
             [](DType dtype, const Value& x, const Value& y) { return multiply(dtype, x, y); });
}

Array divide(const Array& a, const Array& b) {
  return zip(a, b, [](DType dtype, const Value& x, const Value& y) { return divide(dtype, x, y); });
}

Array rem(const Array& a, const Array& b) {
  if (!is_float(common_type(a, b))) {
    return on_integers(a, b, [](DType, Real x, Real y) { return y == 0 ? 0 : std::fmod(x, y); });
  }
  return zip(a, b, [](DType dtype, const Value& x, const Value& y) {
    return at_points(dtype, x, y, [](Real i, Real j) { return std::fmod(i, j); });
  });
}

Array mod(const Array& a, const Array& b) {
  if (!is_float(common_type(a, b))) {
    return on_integers(a, b, [](DType, Real x, Real y) {
      const Real rest = y == 0 ? 0 : std::fmod(x, y);
      return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
    });
  }
  return zip(a, b, [](DType dtype, const Value& x, const Value& y) {
    return at_points(dtype, x, y, [&](Real i, Real j) {
      const Real rest = std::fmod(i, j);
      if (rest == 0) return std::copysign(rest, j);
      if (std::isnan(rest) || (rest < 0) == (j < 0)) return rest;
      return add(dtype, Value::exactly(rest), Value::exactly(j)).low;
    });
  });
}

Array pow(const Array& base, const Array& exponent) {
  return is_float(common_type(base, exponent)) ? zip(base, exponent, float_power)
                                               : on_integers(base, exponent, integer_power);
}

Array floor(const Array& x) { return rounding(x, ::floorl); }
Array ceil(const Array& x) { return rounding(x, ::ceill); }
Array trunc(const Array& x) { return rounding(x, ::truncl); }
Array round(const Array& x) { return rounding(x, ::rintl); }

Array maximum(const Array& a, const Array& b) {
  return zip(a, b, [](DType, const Value& x, const Value& y) { return maximum(x, y); });
}

Array minimum(const Array& a, const Array& b) {
  return zip(a, b, [](DType, const Value& x, const Value& y) { return minimum(x, y); });
}

Array clip(const Array& x, const Array& low, const Array& high) {
  return minimum(maximum(x, low), high);
}

Array equal(const Array& a, const Array& b) {
  return zip(DType::boolean, a, b, [](DType, const Value& x, const Value& y) {
    return truth(x.has_numbers() && y.has_numbers() && x.low <= y.high && y.low <= x.high,
                 x.nan || y.nan || x.low != y.high || x.high != y.low);
  });
}

Array less(const Array& a, const Array& b) {
  return zip(DType::boolean, a, b, [](DType, const Value& x, const Value& y) {
    return truth(x.low < y.high, x.nan || y.nan || x.high >= y.low);
  });
}

Array less_equal(const Array& a, const Array& b) {
  return zip(DType::boolean, a, b, [](DType, const Value& x, const Value& y) {
    return truth(x.has_numbers() && y.has_numbers() && x.low <= y.high,
                 x.nan || y.nan || x.high > y.low);
  });
}

Array not_equal(const Array& a, const Array& b) { return logical_not(equal(a, b)); }
Array greater(const Array& a, const Array& b) { return less(b, a); }
Array greater_equal(const Array& a, const Array& b) { return less_equal(b, a); }

Array is_nan(const Array& x) {
  return map(DType::boolean, x,
             [](const Value& value) { return truth(value.nan, value.has_numbers()); });
}

Array is_inf(const Array& x) {
  return map(DType::boolean, x, [](const Value& value) {
    const bool can_hold = value.allows(infinity) || value.allows(-infinity);
    return truth(can_hold, !can_hold || value.nan || !value.is_point());
  });
}

Array bitwise_not(const Array& x) {
  return on_integers(x, 0, [](DType dtype, Real i, Real) { return wrap(dtype, ~to_bits(i)); });
}

Array bitwise_and(const Array& a, const Array& b) {
  return on_integers(
      a, b, [](DType dtype, Real x, Real y) { return wrap(dtype, to_bits(x) & to_bits(y)); });
}

Array bitwise_or(const Array& a, const Array& b) {
  return on_integers(
      a, b, [](DType dtype, Real x, Real y) { return wrap(dtype, to_bits(x) | to_bits(y)); });
}

Array bitwise_xor(const Array& a, const Array& b) {
  return on_integers(
      a, b, [](DType dtype, Real x, Real y) { return wrap(dtype, to_bits(x) ^ to_bits(y)); });
}

Array logical_not(const Array& x) { return bitwise_not(x); }
Array logical_and(const Array& a, const Array& b) { return bitwise_and(a, b); }
Array logical_or(const Array& a, const Array& b) { return bitwise_or(a, b); }
Array logical_xor(const Array& a, const Array& b) { return bitwise_xor(a, b); }

Array shift_left(const Array& x, const Array& amount) {
  return on_integers(x, amount, [](DType dtype, Real i, Real n) {
    return shifts_out(dtype, n) ? 0 : wrap(dtype, to_bits(i) << to_bits(n));
  });
}

Array shift_right(const Array& x, const Array& amount) {
  return on_integers(x, amount, [](DType dtype, Real i, Real n) {
    return std::floor(std::ldexp(i, shifts_out(dtype, n) ? -64 : -static_cast<int>(n)));
  });
}

}  // namespace braze::reference
