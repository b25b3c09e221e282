// The operations with one right answer that braze spells out, on the inputs that are hard for them.

#include <braze/braze.h>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

namespace braze::accuracy {
namespace {

using Floats = std::tuple<float, double>;
using Halves = std::tuple<Float16, BFloat16>;
using Integers = std::tuple<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                            std::uint16_t, std::uint32_t, std::uint64_t>;

template <class T>
using Limits = std::numeric_limits<T>;

template <class T>
long double widened(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return static_cast<float>(value);
  }
}

/// Checks `build(x, y)` against `expect` at every position, sign of zero included.
template <class T, class Expect>
void check(const std::vector<T>& x, const std::vector<T>& y,
           const std::function<Expr(const Expr&, const Expr&)>& build, Expect expect) {
  Graph graph;
  const Shape shape = {x.size()};
  const Expr first = graph.input("x", dtype_of<T>, shape);
  graph.output("result", build(first, graph.input("y", dtype_of<T>, shape)));
  const Tensor result = compile(graph)(View(x, shape), View(y, shape));
  const auto values = result.values<decltype(expect(x[0], y[0]))>();
  for (std::size_t i = 0; i < x.size(); ++i) {
    const long double got = widened(values[i]);
    const long double wanted = widened(expect(x[i], y[i]));
    if (std::isnan(got) && std::isnan(wanted)) continue;
    if (got == wanted && std::signbit(got) == std::signbit(wanted)) continue;
    BOOST_FAIL(std::hexfloat << widened(x[i]) << " and " << widened(y[i]) << " gave " << got
                             << ", not " << wanted);
  }
  BOOST_TEST(!values.empty());
}

template <class To, class From, class Expect>
void check_cast(const std::vector<From>& x, Expect expect) {
  check(
      x, x, [](const Expr& e, const Expr&) { return cast(e, dtype_of<To>); },
      [&](From value, From) -> To { return expect(value); });
}

template <class T>
std::vector<T> landmarks() {
  std::vector<T> values = {0, 1, 2, 3, 7, Limits<T>::max(), Limits<T>::min(), Limits<T>::lowest()};
  if constexpr (std::is_floating_point_v<T>) {
    values.insert(values.end(), {0.5, 1.5, 2.5, Limits<T>::infinity(), Limits<T>::quiet_NaN(),
                                 Limits<T>::denorm_min(), 3 * Limits<T>::denorm_min()});
  }
  for (const T value : std::vector(values)) {
    if (value != Limits<T>::lowest()) values.push_back(static_cast<T>(-value));
  }
  return values;
}

/// Every pair of landmarks, then random pairs of all sizes, some near a multiple of each other.
template <class T>
std::pair<std::vector<T>, std::vector<T>> operands() {
  std::vector<T> x;
  std::vector<T> y;
  for (const T a : landmarks<T>()) {
    for (const T b : landmarks<T>()) {
      x.push_back(a);
      y.push_back(b);
    }
  }
  std::mt19937_64 engine;
  const auto any = [&] {
    const std::int64_t bits = static_cast<std::int64_t>(engine()) >> (engine() % 64);
    if (engine() % 2 == 0) return static_cast<T>(bits);
    const std::uint64_t pattern = engine();
    T value = 0;
    std::memcpy(&value, &pattern, sizeof value);
    return value;
  };
  for (int i = 0; i < 30'000; ++i) {
    x.push_back(any());
    y.push_back(any());
    if constexpr (std::is_floating_point_v<T>) {
      if (i % 2 == 0) x.back() = y.back() * static_cast<T>(engine() >> (engine() % 64));
    }
  }
  return {x, y};
}

/// The finite values of `Half` that are not negative, and the power of two past them, ascending.
template <class Half>
std::vector<long double> ladder() {
  std::vector<long double> rungs;
  for (std::uint16_t bits = 0; std::isfinite(widened(std::bit_cast<Half>(bits))); ++bits) {
    rungs.push_back(widened(std::bit_cast<Half>(bits)));
  }
  rungs.push_back(std::exp2(std::ceil(std::log2(rungs.back()))));
  return rungs;
}

template <class Half>
Half nearest(const std::vector<long double>& rungs, long double value) {
  if (std::isnan(value)) return std::bit_cast<Half>(std::uint16_t{0x7fff});
  const long double size = std::min(std::abs(value), rungs.back());
  auto index = std::ranges::lower_bound(rungs, size) - rungs.begin();
  if (index > 0) {
    const long double middle = (rungs[index - 1] + rungs[index]) / 2;
    if (size < middle || (size == middle && index % 2 != 0)) --index;
  }
  return std::bit_cast<Half>(
      static_cast<std::uint16_t>(index + (std::signbit(value) ? 0x8000 : 0)));
}

/// Casts every tie between neighbouring halves, and the values of `From` on each side of it.
template <class Half, class From>
void check_ties() {
  const std::vector<long double> rungs = ladder<Half>();
  std::vector<From> x = landmarks<From>();
  for (std::size_t i = 1; i < rungs.size() && rungs[i] < Limits<From>::max(); ++i) {
    const auto tie = static_cast<From>((rungs[i - 1] + rungs[i]) / 2);
    if constexpr (std::is_floating_point_v<From>) {
      x.insert(x.end(), {tie, std::nextafter(tie, From{0}), std::nextafter(tie, 2 * tie)});
    } else {
      x.insert(x.end(), {tie, static_cast<From>(tie - 1), static_cast<From>(tie + 1)});
    }
    x.insert(x.end(), {static_cast<From>(-x.end()[-1]), static_cast<From>(-x.end()[-2]),
                       static_cast<From>(-tie)});
  }
  check_cast<Half>(x, [&](From value) { return nearest<Half>(rungs, value); });
}

template <class Integer, class Float>
void check_saturation() {
  std::vector<Float> x = landmarks<Float>();
  for (int exponent = 0; exponent <= 65; ++exponent) {
    for (const Float power : {std::ldexp(Float{1}, exponent), std::ldexp(Float{-1}, exponent)}) {
      x.insert(x.end(), {power, std::nextafter(power, Float{0}), std::nextafter(power, 2 * power)});
    }
  }
  check_cast<Integer>(x, [](long double value) {
    if (std::isnan(value)) return Integer{0};
    return static_cast<Integer>(
        std::clamp<long double>(value, Limits<Integer>::lowest(), Limits<Integer>::max()));
  });
}

using X = const Expr&;

BOOST_AUTO_TEST_SUITE(exact)

BOOST_AUTO_TEST_CASE_TEMPLATE(float_remainders_are_exact, T, Floats) {
  const auto [x, y] = operands<T>();
  check(x, y, [](X a, X b) { return rem(a, b); }, [](T a, T b) { return std::fmod(a, b); });
  check(
      x, y, [](X a, X b) { return mod(a, b); },
      [](T a, T b) {
        const T rest = std::fmod(a, b);
        return std::copysign(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest, b);
      });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(rounding_is_that_of_c, T, Floats) {
  const auto [x, y] = operands<T>();
  check(x, y, [](X a, X) { return floor(a); }, [](T a, T) { return std::floor(a); });
  check(x, y, [](X a, X) { return ceil(a); }, [](T a, T) { return std::ceil(a); });
  check(x, y, [](X a, X) { return trunc(a); }, [](T a, T) { return std::trunc(a); });
  check(x, y, [](X a, X) { return round(a); }, [](T a, T) { return std::nearbyint(a); });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(integer_division_truncates_and_never_traps, T, Integers) {
  const auto [x, y] = operands<T>();
  const auto quotient = [](T a, T b) { return static_cast<T>(b == 0 ? 0 : __int128_t{a} / b); };
  check(x, y, [](X a, X b) { return a / b; }, quotient);
  check(
      x, y, [](X a, X b) { return rem(a, b); },
      [](T a, T b) { return static_cast<T>(b == 0 ? 0 : __int128_t{a} % b); });
  for (const T divisor : {T{0}, T{7}, static_cast<T>(-1)}) {
    check(x, y, [&](X a, X) { return a / divisor; }, [&](T a, T) { return quotient(a, divisor); });
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(floats_saturate_as_integers, T, Integers) {
  check_saturation<T, float>();
  check_saturation<T, double>();
}

BOOST_AUTO_TEST_CASE_TEMPLATE(casts_to_halves_round_once, Half, Halves) {
  check_ties<Half, float>();
  check_ties<Half, double>();
  check_ties<Half, std::int32_t>();
  check_ties<Half, std::uint32_t>();
  check_ties<Half, std::int64_t>();
  check_ties<Half, std::uint64_t>();
}

BOOST_AUTO_TEST_CASE_TEMPLATE(every_half_widens_exactly, Half, Halves) {
  std::vector<Half> x(1U << 16U);
  for (std::size_t i = 0; i < x.size(); ++i) x[i].bits = i;
  check_cast<float>(x, [](Half value) { return static_cast<float>(value); });
  check_cast<double>(x, [](Half value) { return static_cast<float>(value); });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::accuracy
