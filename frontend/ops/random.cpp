// The generator is from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2,
// 3".

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "frontend/composition.h"

namespace braze {

using namespace frontend;

namespace {

using Words = std::array<Expr, 2>;

Words halves_of(const Expr& wide) { return {cast(wide, DType::u32), cast(wide >> 32, DType::u32)}; }

Words threefry(const Words& key, Words x) {
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::uint32_t parity = 0x1BD11BDA;
  const std::array keys = {key[0], key[1], key[0] ^ key[1] ^ parity};
  for (int round = 0;; ++round) {
    if (const int injection = round / 4; round % 4 == 0)
      x = {x[0] + keys.at(injection % 3), x[1] + (keys.at((injection + 1) % 3) + injection)};
    if (round == 20) return x;
    const int rotation = rotations.at(round % rotations.size());
    x[0] = x[0] + x[1];
    x[1] = ((x[1] << rotation) | (x[1] >> (32 - rotation))) ^ x[0];
  }
}

class Source {
 public:
  Source(const char* name, const Operand& seed, const Dims& shape, DType dtype) : c_(name, seed) {
    const Expr given = c_.tensor(seed, ir::Elements::integers);
    if (!is_float(dtype)) c_.fail("the type is {}; expected a float type", to_string(dtype));
    if (!std::ranges::all_of(symbolic::shape(given), [](const Dim& length) { return length == 1; }))
      c_.fail("the seed has shape {}; expected one element", describe(given));
    key_ = halves_of(cast(reshape(given, {}), DType::u64));
    // This refuses a bad shape before its product can overflow.
    const Dims checked = symbolic::shape(c_.filled(0, DType::u8, shape));
    counters_ = symbolic::reshape(
        c_.range(std::accumulate(checked.begin(), checked.end(), Dim(1), std::multiplies()),
                 DType::u64),
        checked);
  }

  /// Each `stream` is independent of the other.
  Words bits(int stream = 0) const {
    return threefry(key_, halves_of(counters_ | (std::uint64_t(stream) << 63)));
  }

 private:
  Composition c_;
  Words key_;
  Expr counters_;
};

/// The leading `digits` of `word`, as an `f32` fraction.
Expr fraction(const Expr& word, int digits = 24) {
  return cast(cast(word >> (32 - digits), DType::i32), DType::f32) * std::ldexp(1, -digits);
}

Expr long_fraction(const Words& words) {
  return (cast(words[0], DType::f64) * 0x1p-32) + (cast(words[1] >> 11, DType::f64) * 0x1p-53);
}

}  // namespace

Expr random_uniform(const Operand& seed, const Dims& shape, DType dtype) {
  const Source source("random_uniform", seed, shape, dtype);
  const Words words = source.bits();
  if (dtype == DType::f64) return long_fraction(words);
  return as_type(fraction(words[0], dtype == DType::f32   ? 24
                                    : dtype == DType::f16 ? 11
                                                          : 8),
                 dtype);
}

/// By the method of Box and Muller.
Expr random_normal(const Operand& seed, const Dims& shape, DType dtype) {
  const Source source("random_normal", seed, shape, dtype);
  const Words words = source.bits();
  const Expr u = dtype == DType::f64 ? long_fraction(words) : fraction(words[0]);
  const Expr v = dtype == DType::f64 ? long_fraction(source.bits(1)) : fraction(words[1]);
  return as_type(sqrt(log(1 - u) * -2) * cos(v * (2 * std::numbers::pi)), dtype);
}

}  // namespace braze
