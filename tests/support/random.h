// Seeded test data: the same on every machine and standard library.
#pragma once

#include <braze/layout.h>

#include <array>
#include <initializer_list>
#include <random>
#include <string_view>
#include <vector>

#include "tests/reference/array.h"

namespace braze::test {

using reference::Array;
using reference::Real;

inline constexpr std::array all_types = {
    DType::f16, DType::bf16, DType::f32, DType::f64, DType::i8,  DType::i16,    DType::i32,
    DType::i64, DType::u8,   DType::u16, DType::u32, DType::u64, DType::boolean};
inline constexpr std::array float_types = {DType::f16, DType::bf16, DType::f32, DType::f64};

/// What an array is filled with.
enum class Fill : std::uint8_t {
  /// Small quarters or whole numbers, which tie often and add exactly.
  coarse,
  /// Floats below 4 with every digit in use, and integers of every size.
  ordinary,
  /// The same, with a few `special_values`.
  special,
};

/// The families of `Random::layout`. Those from `broadcast` on cannot be written.
enum class LayoutKind : std::uint8_t {
  dense,
  permuted,
  pitched,
  stepped,
  reversed,
  tiled,
  broadcast,
  windowed,
};

inline constexpr std::array<std::string_view, 8> layout_names = {
    "dense", "permuted", "pitched", "stepped", "reversed", "tiled", "broadcast", "windowed"};
inline constexpr int writable_layouts = static_cast<int>(LayoutKind::broadcast);

/// Zeros, infinities, NaN, subnormals, limits, ties and the widths of shifts, as `dtype` has them.
std::vector<Real> special_values(DType dtype);

class Random {
 public:
  explicit Random(std::uint64_t seed = 1) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  int below(std::int64_t count) { return static_cast<int>(between(0, count - 1)); }
  bool one_in(int count) { return below(count) == 0; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return pick(std::span(choices));
  }
  template <typename Range>
  std::ranges::range_value_t<Range> pick(const Range& choices) {
    return choices[below(std::ssize(choices))];
  }

  /// The numbers from 0 up to `count`, in any order.
  PerAxis permutation(int count);
  Array array(DType dtype, const Shape& shape, Fill fill = Fill::ordinary);
  Layout layout(const Shape& shape, LayoutKind kind);

 private:
  Real number(DType dtype, Fill fill);

  std::mt19937_64 engine_;
};

}  // namespace braze::test
