#include "tests/reference/value.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <sstream>

namespace braze::reference {
namespace {

struct FloatFormat {
  int fraction_bits;
  int min_exponent;
};

FloatFormat format_of(DType dtype) {
  switch (dtype) {
  case DType::f16: return {.fraction_bits = 10, .min_exponent = -14};
  case DType::bf16: return {.fraction_bits = 7, .min_exponent = -126};
  case DType::f32: return {.fraction_bits = 23, .min_exponent = -126};
  default: return {.fraction_bits = 52, .min_exponent = -1022};
  }
}

int width(DType dtype) { return 8 * static_cast<int>(size_of(dtype)); }

bool before(Real a, Real b) { return a < b || (a == b && std::signbit(a) && !std::signbit(b)); }

Real decode_f16(std::uint64_t bits) {
  const int exponent = static_cast<int>((bits >> 10) & 31);
  const auto fraction = static_cast<Real>(bits & 1023);
  Real magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? infinity : NAN;
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

std::uint64_t encode_f16(Real x) {
  const std::uint64_t sign = std::signbit(x) ? 0x8000 : 0;
  if (!std::isfinite(x)) return sign | (std::isnan(x) ? 0x7e00 : 0x7c00);
  const int exponent = x == 0 ? -14 : std::max(std::ilogb(x), -14);
  // The leading bit of a normal number carries into the exponent.
  return sign | ((to_bits(exponent + 14) << 10) + to_bits(std::ldexp(std::fabs(x), 10 - exponent)));
}

// The host's own arithmetic, since rounding a `Real` result would round twice.
template <typename Operation>
Value correctly_rounded(DType dtype, const Value& a, const Value& b, Operation operation) {
  return at_corners(dtype, a, b, [&](Real x, Real y) -> Real {
    if (dtype == DType::f64) return operation(static_cast<double>(x), static_cast<double>(y));
    return operation(static_cast<float>(x), static_cast<float>(y));
  });
}

template <typename Operation>
Value wrapping(DType dtype, const Value& a, const Value& b, Operation operation) {
  return for_all_integers(
      dtype, a, b, [&](Real x, Real y) { return wrap(dtype, operation(to_bits(x), to_bits(y))); });
}

// What an addition may see of `x`.
Value before_rounding(DType dtype, Value x) {
  if (!x.contractible || !x.has_numbers()) return x;
  const DType type = carried(dtype);
  const Real low = std::min(x.low, highest(type));
  const Real high = std::max(x.high, lowest(type));
  x.low = round_to(type, low - ulp(type, low));
  x.high = round_to(type, high + ulp(type, high));
  return x;
}

bool is_exact_product(const Value& a, const Value& b, const Value& product) {
  if (!a.is_point() || !b.is_point()) return false;
  // `Real` has room for the product of two numbers that each fit a float.
  const auto is_short = [](Real x) { return static_cast<float>(x) == x; };
  return is_short(a.low) && is_short(b.low) && a.low * b.low == product.low;
}

}  // namespace

Real highest(DType dtype) {
  if (dtype == DType::boolean) return 1;
  if (is_integer(dtype))
    return std::ldexp(1.0L, width(dtype) - (is_signed_integer(dtype) ? 1 : 0)) - 1;
  const FloatFormat format = format_of(dtype);
  return std::ldexp(2 - std::ldexp(1.0L, -format.fraction_bits), 1 - format.min_exponent);
}

Real lowest(DType dtype) {
  if (is_float(dtype)) return -highest(dtype);
  return is_signed_integer(dtype) ? -highest(dtype) - 1 : 0;
}

Real ulp(DType dtype, Real x) {
  const FloatFormat format = format_of(dtype);
  const int exponent = x == 0 || !std::isfinite(x) ? format.min_exponent : std::ilogb(x);
  return std::ldexp(1.0L, std::max(exponent, format.min_exponent) - format.fraction_bits);
}

Real round_to(DType dtype, Real x) {
  if (dtype == DType::f64) return static_cast<double>(x);
  if (dtype == DType::f32) return static_cast<float>(x);
  const Real step = ulp(dtype, x);
  const Real rounded = std::rint(x / step) * step;
  return std::fabs(rounded) > highest(dtype) ? std::copysign(infinity, x) : rounded;
}

std::uint64_t to_bits(Real integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

Real wrap(DType dtype, std::uint64_t bits) {
  if (dtype == DType::boolean) return static_cast<Real>(bits & 1);
  const int spare = 64 - width(dtype);
  if (is_signed_integer(dtype))
    return static_cast<Real>(static_cast<std::int64_t>(bits << spare) >> spare);
  return static_cast<Real>(bits << spare >> spare);
}

Real load(DType dtype, const void* element) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  switch (dtype) {
  case DType::f16: return decode_f16(bits);
  case DType::bf16: return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  case DType::f32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  case DType::f64: return std::bit_cast<double>(bits);
  case DType::boolean: return bits != 0 ? 1 : 0;
  default: return wrap(dtype, bits);
  }
}

void store(DType dtype, Real x, void* element) {
  std::uint64_t bits = 0;
  switch (dtype) {
  case DType::f16: bits = encode_f16(x); break;
  case DType::bf16: bits = std::bit_cast<std::uint32_t>(static_cast<float>(x)) >> 16; break;
  case DType::f32: bits = std::bit_cast<std::uint32_t>(static_cast<float>(x)); break;
  case DType::f64: bits = std::bit_cast<std::uint64_t>(static_cast<double>(x)); break;
  default: bits = to_bits(x);
  }
  std::memcpy(element, &bits, size_of(dtype));
}

Value Value::exactly(Real x) {
  return std::isnan(x) ? Value{.nan = true} : Value{.low = x, .high = x};
}

Value Value::anything(DType dtype) {
  if (is_float(dtype)) return {.low = -infinity, .high = infinity, .nan = true};
  return {.low = lowest(dtype), .high = highest(dtype)};
}

bool Value::allows(Real x) const {
  return std::isnan(x) ? nan : has_numbers() && !before(x, low) && !before(high, x);
}

void Value::include(Real x) {
  nan |= std::isnan(x);
  if (before(x, low)) low = x;
  if (before(high, x)) high = x;
}

void Value::include(const Value& other) {
  if (other.has_numbers()) {
    include(other.low);
    include(other.high);
  }
  nan |= other.nan;
  varies |= other.varies;
  contractible |= other.contractible;
}

std::string to_string(const Value& value) {
  if (!value.has_numbers()) return value.nan ? "NaN" : "nothing";
  std::ostringstream text;
  text.precision(20);
  text << value.low;
  if (!value.is_point()) text << " to " << value.high;
  if (value.nan) text << " or NaN";
  return text.str();
}

Value within_ulps(DType dtype, Value value, Real ulps) {
  if (!value.has_numbers()) return value;
  const DType type = carried(dtype);
  const auto moved = [&](Real x, Real steps) {
    if (x == 0) return x;
    const Real y = x + (steps * ulp(type, x));
    return std::signbit(y) == std::signbit(x) ? round_to(type, y) : std::copysign(0.0L, x);
  };
  value.low = moved(value.low, -ulps);
  value.high = moved(value.high, ulps);
  return value;
}

Value within(DType dtype, Value value, Real error) {
  if (!value.has_numbers()) return value;
  value.low = round_to(carried(dtype), value.low - error);
  value.high = round_to(carried(dtype), value.high + error);
  if (value.spans(0)) {
    value.include(-0.0L);
    value.include(0.0L);
  }
  return value;
}

Value add(DType dtype, const Value& a, const Value& b) {
  if (!is_float(dtype)) return wrapping(dtype, a, b, std::plus<>());
  return correctly_rounded(dtype, before_rounding(dtype, a), before_rounding(dtype, b),
                           std::plus<>());
}

Value multiply(DType dtype, const Value& a, const Value& b) {
  if (!is_float(dtype)) return wrapping(dtype, a, b, std::multiplies<>());
  Value result = correctly_rounded(dtype, a, b, std::multiplies<>());
  if (!result.has_numbers()) return result;
  result.nan |=
      (a.spans(0) && std::isinf(b.magnitude())) || (b.spans(0) && std::isinf(a.magnitude()));
  result.contractible = !is_exact_product(a, b, result);
  return result;
}

Value divide(DType dtype, const Value& a, const Value& b) {
  if (!is_float(dtype)) {
    return for_all_integers(dtype, a, b, [&](Real x, Real y) {
      const std::uint64_t size = y == 0 ? 0 : to_bits(std::fabs(x)) / to_bits(std::fabs(y));
      return wrap(dtype, (x < 0) == (y < 0) ? size : 0 - size);
    });
  }
  if (a.has_numbers() && b.spans(0) && !b.is_point()) return Value::anything(dtype);
  Value result = correctly_rounded(dtype, a, b, std::divides<>());
  result.nan |= a.spans(0) && b.spans(0);
  return result;
}

Value negate(Value x) {
  const Real low = -x.high;
  x.high = -x.low;
  x.low = low;
  return x;
}

Value maximum(const Value& a, const Value& b) {
  Value result{.nan = a.nan || b.nan, .varies = a.varies || b.varies};
  if (!a.has_numbers() || !b.has_numbers()) return result;
  result.low = before(a.low, b.low) ? b.low : a.low;
  result.high = before(a.high, b.high) ? b.high : a.high;
  if ((a.allows(-0.0L) && b.allows(0.0L)) || (a.allows(0.0L) && b.allows(-0.0L))) {
    result.include(Value::either_zero());
  }
  return result;
}

Value minimum(const Value& a, const Value& b) { return negate(maximum(negate(a), negate(b))); }

Value sum(DType dtype, std::span<const Value> terms) {
  Value total = Value::exactly(0);
  if (!is_float(dtype)) {
    for (const Value& term : terms) total = add(dtype, total, term);
    return total;
  }

  const DType type = carried(dtype);
  Real size = 0;
  bool sixteenths = true;
  for (const Value& given : terms) {
    if (!given.has_numbers()) return Value::exactly(NAN);
    const Value term = before_rounding(dtype, given);
    total.low += term.low;
    total.high += term.high;
    total.nan |= term.nan;
    for (const Real end : {term.low, term.high}) size += std::isinf(end) ? 0 : std::fabs(end) / 2;
    sixteenths = sixteenths && term.is_point() && std::rint(16 * term.low) == 16 * term.low;
  }
  const auto can_be = [&](Real x) {
    return std::ranges::any_of(
        terms, [&](const Value& term) { return before_rounding(dtype, term).allows(x); });
  };
  if (std::isnan(total.low) && std::isnan(total.high)) return Value::exactly(NAN);
  if (2 * size > highest(type) || (!total.is_finite() && can_be(infinity) && can_be(-infinity))) {
    total = Value::anything(dtype);
  }

  // Sixteenths add exactly, in any order, while the type can still tell them apart. Otherwise each
  // addition on a term's way to the total costs half an epsilon of the terms' size.
  const auto count = static_cast<Real>(terms.size());
  const bool exact = count <= 1 || (sixteenths && ulp(type, size) <= 1.0L / 16);
  const Real additions = std::min(count, 128 + std::sqrt(count));
  const bool never_negative =
      std::ranges::all_of(terms, [](const Value& term) { return term.low >= 0; });
  size = std::max(size, std::isfinite(total.magnitude()) ? total.magnitude() : 0);
  total = within(dtype, total, exact ? 0 : additions * ulp(type, 1) * 0.51L * size);
  if (never_negative && total.low < 0) total.low = -0.0L;
  total.varies = true;
  return total;
}

Value average(DType dtype, std::span<const Value> terms, Real count) {
  if (!is_float(dtype)) {
    const DType wide = is_signed_integer(dtype) ? DType::i64 : DType::u64;
    const Value mean = divide(wide, sum(wide, terms), Value::exactly(count));
    return mean.is_point() ? Value::exactly(wrap(dtype, to_bits(mean.low)))
                           : Value::anything(dtype);
  }
  if (terms.empty() && count == 0) return Value::exactly(NAN);
  const Value quotient =
      at_corners(dtype, sum(dtype, terms), Value::exactly(count), std::divides());
  Value mean = within_ulps(dtype, quotient, 2);
  mean.nan |= count == 0 && mean.spans(0);
  mean.varies = true;
  return mean;
}

Value position_of_max(std::span<const Value> terms, bool last) {
  const auto position = [&](std::size_t k) { return last ? terms.size() - 1 - k : k; };
  Value result;
  // The term with the greatest lower bound beats every later one that cannot exceed that bound.
  std::size_t leader = 0;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const Value& term = terms[position(k)];
    if (term.nan) result.include(static_cast<Real>(position(k)));
    if (!term.has_numbers()) return result;
    if (term.low > terms[position(leader)].low) leader = k;
  }
  const Real bar = terms[position(leader)].low;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const Real high = terms[position(k)].high;
    if (k <= leader ? high >= bar : high > bar) result.include(static_cast<Real>(position(k)));
  }
  return result;
}

}  // namespace braze::reference
