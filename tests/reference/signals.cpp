// Fourier transforms as plain sums, random numbers, and the bits and steps of quantisation.
#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "tests/reference/ops.h"

namespace braze::reference {
namespace {

/// `x` is `[..., n, 2]`. The exponent has this `sign`, and the sums are divided by `divisor`.
Array transform(const Array& x, int sign, Real divisor) {
  const std::int64_t n = x.extent(-2);
  const int along = x.axis(-2);
  std::vector<std::complex<Real>> roots;
  roots.reserve(n);
  for (std::int64_t i = 0; i < n; ++i)
    roots.push_back(std::polar(1 / divisor, sign * 2 * std::numbers::pi_v<Real> * i / n));
  return {x.dtype(), x.shape(), [&](const Position& to) {
            Real total = 0;
            Real error = 0;
            Position at = to;
            for (at[along] = 0; at[along] < n; ++at[along]) {
              for (const int part : {0, 1}) {
                at[along + 1] = part;
                const Value& term = x.at(at);
                // The sums on the way to a result may be larger than it is.
                if (!term.is_finite() || term.magnitude() > 1e290)
                  return Value::anything(x.dtype());
                const std::complex<Real> unit(1 - part, part);
                const std::complex<Real> factor = unit * roots[at[along] * to[along] % n];
                total += term.low * (to[along + 1] == 0 ? factor.real() : factor.imag());
                error +=
                    ((term.high - term.low) + (16 * ulp(DType::f64, term.magnitude()))) / divisor;
              }
            }
            Value result = within(x.dtype(), Value::exactly(total), error);
            result.varies = true;
            return result;
          }};
}

/// Threefry-2x32 with 20 rounds, in five groups of four. The first word is the low half.
std::uint64_t threefry(std::uint64_t seed, std::uint64_t counter) {
  constexpr std::array<std::array<int, 4>, 2> turns = {{{13, 15, 26, 6}, {17, 29, 16, 24}}};
  std::array<std::uint32_t, 3> keys = {static_cast<std::uint32_t>(seed),
                                       static_cast<std::uint32_t>(seed >> 32)};
  keys[2] = keys[0] ^ keys[1] ^ 0x1BD11BDA;
  std::uint32_t low = static_cast<std::uint32_t>(counter) + keys[0];
  std::uint32_t high = static_cast<std::uint32_t>(counter >> 32) + keys[1];
  for (std::uint32_t group = 1; group <= 5; ++group) {
    for (const int turn : turns.at((group - 1) % 2)) {
      low += high;
      high = std::rotl(high, turn) ^ low;
    }
    std::ranges::rotate(keys, keys.begin() + 1);
    low += keys[0];
    high += keys[1] + group;
  }
  return (std::uint64_t{high} << 32) | low;
}

/// The leading bits of each element's words, from the word `first`, in one of two streams.
Array fractions(const Array& seed, const Shape& shape, DType dtype, int first, int stream) {
  const int digits = 1 - std::ilogb(ulp(dtype, 1));
  std::vector<Real> numbers;
  for (std::int64_t i = 0; i < shape.elements(); ++i) {
    const std::uint64_t words =
        threefry(to_bits(seed.elements()[0].low), to_bits(i) | (to_bits(stream) << 63));
    numbers.push_back(
        std::ldexp(Real(std::rotl(words, 32 * (1 - first)) >> (64 - digits)), -digits));
  }
  return Array::of(dtype, shape, numbers);
}

}  // namespace

Array fft(const Array& x) { return transform(x, -1, 1); }
Array ifft(const Array& x) { return transform(x, 1, static_cast<Real>(x.extent(-2))); }

Array rfft(const Array& x) {
  const Array zeros = broadcast(Array::of(x.dtype(), {}, {0}), x.shape());
  return slice(fft(stack({x, zeros}, x.rank())), -2, 0, (x.extent(-1) / 2) + 1);
}

Array irfft(const Array& x, std::int64_t n) {
  const int along = x.axis(-2);
  const Array whole(x.dtype(), with_extent(x.shape(), along, n), [&](Position at) {
    const bool is_mirrored = at[along] > n / 2;
    if (is_mirrored) at[along] = n - at[along];
    if (!x.contains(at)) return Value::exactly(0);
    return is_mirrored && at[along + 1] == 1 ? negate(x.at(at)) : x.at(at);
  });
  return squeeze(slice(ifft(whole), -1, 0, 1), -1);
}

Array stft(const Array& signal, const Array& window, std::int64_t step) {
  const Array frames = sliding_window(cast(signal, DType::f64), -1, window.extent(0), step);
  return cast(rfft(frames * cast(window, DType::f64)), signal.dtype());
}

Array random_uniform(const Array& seed, const Shape& shape, DType dtype) {
  return fractions(seed, shape, dtype, 0, 0);
}

Array random_normal(const Array& seed, const Shape& shape, DType dtype) {
  const int stream = dtype == DType::f64 ? 1 : 0;
  const Array radius = sqrt(log(1 - fractions(seed, shape, dtype, 0, 0)) * -2);
  return radius * cos(fractions(seed, shape, dtype, 1 - stream, stream) * (2 * std::numbers::pi));
}

Array bitcast(const Array& x, DType dtype) {
  return map(dtype, x, [&](const Value& value) {
    if (!value.is_point() || value.nan) return Value::anything(dtype);
    std::uint64_t bits = 0;
    store(x.dtype(), value.low, &bits);
    return Value::exactly(load(dtype, &bits));
  });
}

Array quantize(const Array& x, const Array& scale, DType dtype,
               const QuantizationOptions& options) {
  const Array steps = round(x / along_axis(scale, x, options.axis));
  const Array zero = cast(along_axis(options.zero_point, x, options.axis), x.dtype());
  return cast(where(is_nan(steps), 0, steps) + zero, dtype);
}

Array dequantize(const Array& q, const Array& scale, const QuantizationOptions& options) {
  const Array zero = cast(along_axis(options.zero_point, q, options.axis), DType::i64);
  return cast(cast(q, DType::i64) - zero, scale.dtype()) * along_axis(scale, q, options.axis);
}

Array unpack_int4(const Array& bytes) {
  const Array halves = stack({shift_left(bytes, 4), bytes}, bytes.rank());
  return reshape(shift_right(halves, 4),
                 with_extent(bytes.shape(), bytes.axis(-1), 2 * bytes.extent(-1)));
}

}  // namespace braze::reference
