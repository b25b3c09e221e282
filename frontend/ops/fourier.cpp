// Cooley and Tukey's transform, with radices of up to 32. Each radix is a product with a small
// constant matrix. A length without such a factor becomes a convolution, by Bluestein's method.

#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "frontend/composition.h"

namespace braze {

using namespace frontend;

namespace {

using Complex = std::complex<double>;

constexpr std::int64_t longest = 1 << 24;
constexpr std::int64_t largest_radix = 32;
/// A matrix this large is still quicker than Bluestein's three transforms.
constexpr std::int64_t largest_matrix = 128;

/// In here, tensors are `[rows, n, 2]` in `f64`, or `[rows, n, 1]` if they are real.
class Transform {
 public:
  /// The exponent's `sign` is -1 for the forward transform.
  Transform(const Composition& c, int sign) : c_(c), sign_(sign) {}

  /// The first `count` frequencies.
  Expr of(const Expr& x, std::int64_t n, std::int64_t count) const {
    // Radices that are alike do the least work.
    std::int64_t radix = std::min<std::int64_t>(largest_radix, std::llround(std::sqrt(n)));
    while (radix > 1 && n % radix != 0) --radix;
    if (n <= largest_radix || (radix == 1 && n <= largest_matrix)) return by_matrix(x, n, count);
    return radix == 1 ? by_convolution(x, n, count) : in_two_steps(x, radix, n / radix, count);
  }

 private:
  Complex root(std::int64_t k, std::int64_t n) const {
    const long double angle =
        2 * std::numbers::pi_v<long double> * static_cast<long double>(k % n) / n;
    return {static_cast<double>(std::cos(angle)), static_cast<double>(sign_ * std::sin(angle))};
  }

  Expr table(const PerAxis& shape, const std::function<Complex(std::int64_t)>& entry) const {
    std::vector<Complex> entries(Shape(shape).elements() / 2);
    for (std::int64_t i = 0; i < std::ssize(entries); ++i) entries[i] = entry(i);
    return c_.graph.constant(View(entries.data(), DType::f64, Layout::dense(shape)));
  }

  /// `b` is complex.
  static Expr times(const Expr& a, const Expr& b) {
    Expr real = slice(a, -1, 0, 1) * b;
    if (length_of(a, -1) == 1) return real;
    return real + (slice(a, -1, 1, 2) * concat({-slice(b, -1, 1, 2), slice(b, -1, 0, 1)}, -1));
  }

  Expr by_matrix(const Expr& x, std::int64_t n, std::int64_t count) const {
    const std::int64_t parts = length_of(x, -1).value();
    const Expr matrix = table({n * parts, count * 2}, [&](std::int64_t i) {
      const std::int64_t row = i / count;
      return root(row / parts * (i % count), n) * (row % parts == 0 ? Complex(1) : Complex(0, 1));
    });
    return reshape_last(matmul(flatten(x, 1), matrix), 1, {count, 2});
  }

  /// Each of `x`'s rows is a matrix, of `across` columns of `down` elements. The columns are
  /// transformed.
  Expr along_columns(const Expr& x, std::int64_t down, std::int64_t across,
                     std::int64_t count) const {
    const Expr columns = transpose(reshape_last(x, 2, {down, across, length_of(x, -1)}), 1, 2);
    return symbolic::reshape(of(flatten(columns, 0, 1), down, count),
                             {length_of(x, 0), across, count, 2});
  }

  Expr in_two_steps(const Expr& x, std::int64_t radix, std::int64_t rest,
                    std::int64_t count) const {
    const Expr twiddles = table({rest, radix, 2}, [&](std::int64_t i) {
      return root(i / radix * (i % radix), radix * rest);
    });
    const Expr halfway = flatten(times(along_columns(x, radix, rest, radix), twiddles), 1, 2);
    const Expr whole = along_columns(halfway, rest, radix, (count + radix - 1) / radix);
    return slice(flatten(transpose(whole, 1, 2), 1, 2), 1, 0, count);
  }

  Expr by_convolution(const Expr& x, std::int64_t n, std::int64_t count) const {
    const auto m = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>((2 * n) - 1));
    const Expr chirp = table({n, 2}, [&](std::int64_t i) { return root(i * i, 2 * n); });
    const Expr kernel = table({1, m, 2}, [&](std::int64_t i) {
      const std::int64_t distance = std::min(i, m - i);
      return distance < n ? std::conj(root(distance * distance, 2 * n)) / static_cast<double>(m)
                          : 0;
    });
    const Expr spectrum =
        times(of(pad(times(x, chirp), {0, 0, 0}, {0, m - n, 0}), m, m), of(kernel, m, m));
    return times(Transform(c_, -sign_).of(spectrum, m, count), slice(chirp, 0, 0, count));
  }

  const Composition& c_;
  int sign_;
};

/// `x` is `[..., n, 2]` or `[..., n, 1]`. The result is in `f64`.
Expr transform(const Composition& c, const Expr& x, int sign, bool is_one_sided = false) {
  const std::int64_t n = length_of(x, -2).value();
  if (n < 1 || n > longest) c.fail("the length is {}; expected 1 to 2^24", n);
  const std::int64_t count = is_one_sided ? (n / 2) + 1 : n;
  const Expr rows = flatten(unsqueeze(as_type(x, DType::f64), {0}), 0, -3);
  Dims shape = symbolic::shape(x);
  shape.end()[-2] = count;
  shape.back() = 2;
  const Expr y = symbolic::reshape(Transform(c, sign).of(rows, n, count), shape);
  return sign > 0 ? y / n : y;
}

Expr complex_tensor(const Composition& c, const Operand& given) {
  Expr x = c.tensor(given, ir::Elements::floats);
  if (x.rank() < 2 || length_of(x, -1) != 2)
    c.fail("the shape is {}; expected [..., n, 2], for the real and the imaginary parts",
           describe(x));
  return x;
}

}  // namespace

Expr fft(const Operand& x) {
  const Composition c("fft", x);
  const Expr z = complex_tensor(c, x);
  return as_type(transform(c, z, -1), z.dtype());
}

Expr ifft(const Operand& x) {
  const Composition c("ifft", x);
  const Expr z = complex_tensor(c, x);
  return as_type(transform(c, z, 1), z.dtype());
}

Expr rfft(const Operand& x) {
  const Composition c("rfft", x);
  const Expr real = c.tensor(x, ir::Elements::floats);
  c.axis(-1, real);
  return as_type(transform(c, with_trailing_axes(real, 1), -1, /*is_one_sided=*/true),
                 real.dtype());
}

Expr irfft(const Operand& x, std::int64_t n) {
  const Composition c("irfft", x);
  const Expr given = complex_tensor(c, x);
  if (n < 1 || n > longest) c.fail("the length is {}; expected 1 to 2^24", n);
  Dims end(given.rank());
  end.end()[-2] = (n / 2) + 1 - length_of(given, -2);
  const Expr half = symbolic::pad(given, Dims(given.rank()), end);
  const Expr mirrored = flip(slice(half, -2, 1, (n + 1) / 2), -2);
  const Expr whole = concat({half, where(c.range(2) == 1, -mirrored, mirrored)}, -2);
  return as_type(pick(transform(c, whole, 1), -1, 0), given.dtype());
}

Expr stft(const Operand& signal, const Operand& window, std::int64_t hop_length) {
  const Composition c("stft", signal);
  const Expr samples = c.tensor(signal, ir::Elements::floats);
  const Expr weights = c.convert(window, samples.dtype());
  if (weights.rank() != 1) c.fail("the window has shape {}; expected a vector", describe(weights));
  const Expr frames =
      sliding_window(as_type(samples, DType::f64), -1, length_of(weights, 0).value(), hop_length);
  return as_type(rfft(frames * as_type(weights, DType::f64)), samples.dtype());
}

}  // namespace braze
