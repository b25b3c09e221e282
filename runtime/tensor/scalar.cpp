// Conversions between element types. They use integers alone, so that they round once, and in the
// same way whatever the caller's floating-point mode.
#include <braze/scalar.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <ostream>

#include "runtime/fail.h"

namespace braze {
namespace {

static_assert(std::endian::native == std::endian::little, "an element is the low end of its word");

constexpr std::uint64_t low_bits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

constexpr int width_of(DType dtype) { return static_cast<int>(size_of(dtype)) * 8; }

/// A value of any element type. A finite one is `significand * 2^exponent`.
struct Exact {
  enum class Kind : std::uint8_t { finite, infinite, nan };
  Kind kind = Kind::finite;
  bool negative = false;
  std::uint64_t significand = 0;
  int exponent = 0;
};

struct FloatFormat {
  explicit FloatFormat(DType dtype) : sign_bit(width_of(dtype) - 1) {
    switch (dtype) {
    case DType::f16: fraction_bits = 10; break;
    case DType::bf16: fraction_bits = 7; break;
    case DType::f32: fraction_bits = 23; break;
    default: break;
    }
  }

  std::uint64_t infinity() const { return low_bits(sign_bit) & ~low_bits(fraction_bits); }
  /// The exponent of the smallest subnormal.
  int least_exponent() const { return 2 - (1 << (sign_bit - fraction_bits - 1)) - fraction_bits; }

  int sign_bit;
  int fraction_bits = 52;
};

Exact decode(DType dtype, std::uint64_t bits) {
  const int width = width_of(dtype);
  const bool sign = (bits >> (width - 1)) != 0;
  if (is_signed_integer(dtype) && sign)
    return {.negative = true, .significand = -bits & low_bits(width)};
  if (!is_float(dtype)) return {.significand = bits};

  const FloatFormat format(dtype);
  const std::uint64_t magnitude = bits & low_bits(format.sign_bit);
  if (magnitude > format.infinity()) return {.kind = Exact::Kind::nan, .negative = sign};
  if (magnitude == format.infinity()) return {.kind = Exact::Kind::infinite, .negative = sign};
  // Subnormals and the first binade share an exponent.
  const std::uint64_t binades = std::max<std::uint64_t>(magnitude >> format.fraction_bits, 1) - 1;
  return {.negative = sign,
          .significand = magnitude - (binades << format.fraction_bits),
          .exponent = format.least_exponent() + static_cast<int>(binades)};
}

/// `value / 2^shift`, to nearest even.
std::uint64_t shift_and_round(std::uint64_t value, int shift) {
  if (shift <= 0) return value << -shift;
  if (shift > 64) return 0;
  const std::uint64_t whole = shift == 64 ? 0 : value >> shift;
  const std::uint64_t rest = value & low_bits(shift);
  const std::uint64_t half = std::uint64_t{1} << (shift - 1);
  return whole + (rest > half || (rest == half && whole % 2 == 1) ? 1 : 0);
}

std::uint64_t encode_float(DType dtype, const Exact& value) {
  const FloatFormat format(dtype);
  const std::uint64_t sign = value.negative ? std::uint64_t{1} << format.sign_bit : 0;
  if (value.kind == Exact::Kind::nan)
    return sign | format.infinity() | (std::uint64_t{1} << (format.fraction_bits - 1));
  if (value.kind == Exact::Kind::infinite) return sign | format.infinity();
  if (value.significand == 0) return sign;

  const int leading = value.exponent + static_cast<int>(std::bit_width(value.significand)) - 1;
  const int last_place = std::max(leading - format.fraction_bits, format.least_exponent());
  const std::uint64_t binades = last_place - format.least_exponent();
  // The leading bit, and any carry out of it, add to the exponent field.
  const std::uint64_t magnitude = (binades << format.fraction_bits) +
                                  shift_and_round(value.significand, last_place - value.exponent);
  return sign | std::min(magnitude, format.infinity());
}

std::uint64_t greatest(DType integer) {
  if (integer == DType::boolean) return 1;
  return low_bits(width_of(integer) - (is_signed_integer(integer) ? 1 : 0));
}

/// The magnitude of the least value.
std::uint64_t least(DType integer) {
  return is_signed_integer(integer) ? greatest(integer) + 1 : 0;
}

std::optional<std::uint64_t> encode_integer(DType dtype, const Exact& value) {
  if (value.kind != Exact::Kind::finite) return std::nullopt;
  if (value.significand == 0) return 0;
  const bool whole = value.exponent >= -std::countr_zero(value.significand);
  if (!whole || value.exponent > std::countl_zero(value.significand)) return std::nullopt;
  const std::uint64_t magnitude = shift_and_round(value.significand, -value.exponent);
  if (magnitude > (value.negative ? least(dtype) : greatest(dtype))) return std::nullopt;
  return value.negative ? -magnitude : magnitude;
}

/// The fewest digits that identify a 16-bit float, of which fmt knows nothing.
std::string format_half(const Scalar& half) {
  const auto exact = half.as<double>();
  for (int digits = 1; digits <= 5; ++digits) {
    const std::string text = fmt::format("{:.{}g}", exact, digits);
    double shortened = 0;
    std::from_chars(text.data(), text.data() + text.size(), shortened);
    if (Scalar(shortened).to(half.dtype()).as<double>() == exact)
      return fmt::format("{}", shortened);
  }
  return fmt::format("{}", exact);
}

}  // namespace

Float16::Float16(double value) : bits(Scalar(value).as<Float16>().bits) {}
Float16::operator float() const { return Scalar(*this).as<float>(); }
BFloat16::BFloat16(double value) : bits(Scalar(value).as<BFloat16>().bits) {}
BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

Scalar Scalar::load(DType dtype, const void* element) {
  Scalar scalar;
  scalar.dtype_ = dtype;
  std::memcpy(&scalar.bits_, element, size_of(dtype));
  if (dtype == DType::boolean) scalar.bits_ = std::min<std::uint64_t>(scalar.bits_, 1);
  return scalar;
}

bool Scalar::fits(DType dtype) const {
  return is_float(dtype) || encode_integer(dtype, decode(dtype_, bits_)).has_value();
}

Scalar Scalar::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  const Exact value = decode(dtype_, bits_);
  const std::optional<std::uint64_t> bits =
      is_float(dtype) ? encode_float(dtype, value) : encode_integer(dtype, value);
  if (!bits) {
    fail("{} cannot hold {}; expected a whole number from {}{} to {}", dtype, *this,
         is_signed_integer(dtype) ? "-" : "", least(dtype), greatest(dtype));
  }
  return load(dtype, &*bits);
}

std::string to_string(const Scalar& scalar) {
  switch (scalar.dtype()) {
  case DType::f16:
  case DType::bf16: return format_half(scalar);
  case DType::f32: return fmt::format("{}", scalar.as<float>());
  case DType::f64: return fmt::format("{}", scalar.as<double>());
  case DType::u64: return fmt::format("{}", scalar.as<std::uint64_t>());
  case DType::boolean: return fmt::format("{}", scalar.as<bool>());
  default: return fmt::format("{}", scalar.as<std::int64_t>());
  }
}

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar) {
  return stream << to_string(scalar);
}

}  // namespace braze
