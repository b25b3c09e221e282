#pragma once

#include <braze/export.h>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

namespace braze {

/// The type of a tensor's elements. A `boolean` is one byte, true unless it is zero.
enum class DType : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  boolean
};

/// The size of one element, in bytes.
constexpr std::size_t size_of(DType dtype) {
  switch (dtype) {
  case DType::i8:
  case DType::u8:
  case DType::boolean: return 1;
  case DType::f16:
  case DType::bf16:
  case DType::i16:
  case DType::u16: return 2;
  case DType::f32:
  case DType::i32:
  case DType::u32: return 4;
  default: return 8;
  }
}

/// Each type is exactly one of float, signed, unsigned and `boolean`.
constexpr bool is_float(DType dtype) { return dtype <= DType::f64; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr bool is_unsigned_integer(DType dtype) {
  return dtype >= DType::u8 && dtype <= DType::u64;
}
/// Whether the type is a signed or an unsigned integer. `boolean` is neither.
constexpr bool is_integer(DType dtype) {
  return is_signed_integer(dtype) || is_unsigned_integer(dtype);
}

/// "f32", "u8", "bool" and so on.
BRAZE_API std::string_view to_string(DType dtype);
BRAZE_API std::ostream& operator<<(std::ostream& stream, DType dtype);

/// Storage for an IEEE 754 half-precision number. Do arithmetic on it as a `float`.
struct BRAZE_API Float16 {
  Float16() = default;
  /// Rounds once, to nearest even.
  explicit Float16(double value);
  /// Exact.
  operator float() const;

  std::uint16_t bits = 0;
};

/// Storage for a bfloat16 number: the upper half of a `float`.
struct BRAZE_API BFloat16 {
  BFloat16() = default;
  /// Rounds once, to nearest even.
  explicit BFloat16(double value);
  /// Exact.
  operator float() const;

  std::uint16_t bits = 0;
};

/// A C++ type that has a `DType`.
template <class T>
concept Element =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_same_v<std::remove_cv_t<T>, Float16> ||
    std::is_same_v<std::remove_cv_t<T>, BFloat16>;

/// The `DType` that `T` stores.
template <Element T>
inline constexpr DType dtype_of = [] {
  using Plain = std::remove_cv_t<T>;
  if (std::is_same_v<Plain, bool>) return DType::boolean;
  if (std::is_same_v<Plain, Float16>) return DType::f16;
  if (std::is_same_v<Plain, BFloat16>) return DType::bf16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
  switch (sizeof(T)) {
  case 1: return std::is_signed_v<T> ? DType::i8 : DType::u8;
  case 2: return std::is_signed_v<T> ? DType::i16 : DType::u16;
  case 4: return std::is_signed_v<T> ? DType::i32 : DType::u32;
  default: return std::is_signed_v<T> ? DType::i64 : DType::u64;
  }
}();

}  // namespace braze
