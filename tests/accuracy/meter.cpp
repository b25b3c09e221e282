#include "tests/accuracy/meter.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>

namespace braze::accuracy {
namespace {

constexpr double wrong = std::numeric_limits<double>::infinity();

template <class T>
using Limits = std::numeric_limits<T>;

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

Executable compile_subject(const Subject& subject, Math math, DType dtype, std::size_t size) {
  Graph graph;
  const Expr x = graph.input("x", dtype, {size});
  const Expr y = graph.input("y", dtype, {size});
  graph.output("result", subject.unary != nullptr ? subject.unary(x) : subject.binary(x, y));
  return compile(graph, {.threads = 1, .math = math});
}

template <class T>
std::vector<T> special_values(int neighbours) {
  const Real overflow = std::log(Real{Limits<T>::max()});
  std::vector<Real> points = {0, 0.5, 1, 2, 2.5, 3, 4, 4.25, 5.6, 6, 10, 58, 80, 1000, 1e10, 1e20};
  points.insert(points.end(), {Limits<T>::infinity(), Limits<T>::quiet_NaN(), Limits<T>::max(),
                               Limits<T>::min(), Limits<T>::denorm_min(), Limits<T>::epsilon()});
  points.insert(points.end(), {overflow, std::log(Real{Limits<T>::min()}),
                               std::log(Real{Limits<T>::denorm_min()}), 1 / Limits<T>::epsilon()});
  points.insert(points.end(), {std::numbers::sqrt2, std::numbers::pi / 2, std::numbers::pi});
  // Where sine's reduction changes method, and the floats nearest to a multiple of pi / 2.
  points.insert(points.end(), {0x1p9, 0x1p17, 0x1p20, 0x1p30, 16367173 * 0x1p72});
  if (sizeof(T) == 8) points.push_back(6381956970095103 * 0x1p797);

  std::vector<T> values;
  for (const Real point : points) {
    const auto bits = std::bit_cast<Bits<T>>(static_cast<T>(point));
    for (int step = -neighbours; step <= neighbours; ++step) {
      const T value = std::bit_cast<T>(static_cast<Bits<T>>(bits + step));
      values.insert(values.end(), {value, -value});
    }
  }
  return values;
}

template <class T>
class Sampler {
 public:
  T argument() {
    switch (engine_() % 6) {
    case 0: return std::bit_cast<T>(static_cast<Bits<T>>(engine_()));
    case 1: return within(1.5);
    case 2: return within(10);
    case 3: return within(range * 1.1);
    case 4: return (engine_() % 2) + std::ldexp(within(1), -static_cast<int>(engine_() % 60));
    default:
      return std::round(within(std::exp2(std::abs(within(34))))) * (std::numbers::pi_v<Real> / 2);
    }
  }

  /// Mostly such that the power is in range, or nearly.
  T exponent(T base) {
    const double in_range = within(range * 1.1) / std::log(std::abs(base));
    switch (engine_() % 4) {
    case 0: return argument();
    case 1: return std::round(in_range);
    default: return in_range;
    }
  }

 private:
  static constexpr double range = (Limits<T>::max_exponent + Limits<T>::digits) * std::numbers::ln2;

  double within(double limit) { return std::uniform_real_distribution(-limit, limit)(engine_); }

  std::mt19937_64 engine_;
};

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Worst& worst) {
  return stream << fmt::format("{:.2f}, where x = {} and y = {} gave {}", worst.error, worst.x,
                               worst.y, worst.result);
}

template <class T>
Meter<T>::Meter(const Subject& subject, Math math)
    : subject_(subject),
      math_(math),
      executable_(compile_subject(subject, math, dtype_of<T>, batch)) {}

template <class T>
double Meter<T>::unit(double exact) const {
  const double size = std::clamp<double>(std::abs(exact), Limits<T>::min(), Limits<T>::max());
  if (math_ == Math::fast) return 1e-4 * std::max(size, 1.0);
  const double ulp = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) >> 52U << 52U) *
                     Limits<T>::epsilon();
  return subject_.absolute ? std::max(ulp, Limits<T>::epsilon() / subject_.ulps) : ulp;
}

template <class T>
double Meter<T>::error_of(T result, T x, T y) const {
  const Real exact = subject_.exact(x, y);
  if (std::isnan(exact) || std::isnan(result)) {
    return std::isnan(exact) == std::isnan(result) ? 0 : wrong;
  }
  const bool is_c_function = subject_.ulps == 4 && math_ == Math::strict;
  if (is_c_function && exact == 0 && std::signbit(result) != std::signbit(exact)) return wrong;

  const Real past_greatest = std::ldexp(Real{1}, Limits<T>::max_exponent);
  if (std::abs(exact) > past_greatest * 1.001) {
    return result == std::copysign(wrong, exact) ? 0 : wrong;
  }
  const bool is_limit = std::isinf(x) || (is_c_function && x == 0);
  if (is_limit && exact == std::trunc(exact)) return result == exact ? 0 : wrong;

  const auto finite = [&](Real value) { return std::clamp(value, -past_greatest, past_greatest); };
  return std::abs(finite(result) - finite(exact)) / unit(static_cast<double>(exact));
}

template <class T>
void Meter<T>::run() {
  executable_.run({View(x_, {batch}), View(y_, {batch})}, {MutableView(results_, {batch})});
}

template <class T>
void Meter<T>::judge(std::size_t index) {
  const double error = error_of(results_[index], x_[index], y_[index]);
  if (error > worst_.error) {
    worst_ = {.error = error, .x = x_[index], .y = y_[index], .result = results_[index]};
  }
}

template <class T>
void Meter<T>::measure(std::int64_t count, const std::function<void(T&, T&)>& next) {
  for (std::int64_t done = 0; done < count; done += batch) {
    const std::size_t size = std::min<std::size_t>(batch, count - done);
    for (std::size_t i = 0; i < size; ++i) next(x_[i], y_[i]);
    run();
    for (std::size_t i = 0; i < size; ++i) judge(i);
  }
}

template <class T>
void Meter<T>::measure_special_values() {
  const bool binary = subject_.binary != nullptr;
  const std::vector<T> xs = special_values<T>(binary ? 1 : 20);
  const std::vector<T> ys = binary ? xs : std::vector<T>{0};
  std::size_t index = 0;
  measure(std::ssize(xs) * std::ssize(ys), [&](T& x, T& y) {
    x = xs[index % xs.size()];
    y = ys[index++ / xs.size()];
  });
}

template <class T>
void Meter<T>::measure_sample(std::int64_t count) {
  Sampler<T> sampler;
  measure(count, [&](T& x, T& y) {
    x = sampler.argument();
    y = subject_.binary != nullptr ? sampler.exponent(x) : 0;
  });
}

// Over a few hundred neighbouring floats, a smooth function is a parabola to well within an ULP.
// Results that stay as near to that as the worst error so far need no closer look.
template <class T>
bool Meter<T>::follows_parabola(std::size_t first, std::size_t count) const {
  const std::span<const T> results = std::span(results_).subspan(first, count);
  const int last = static_cast<int>(count) - 1;
  const int half = last / 2;
  const auto exact = [&](int i) { return static_cast<double>(subject_.exact(x_[first + i], 0)); };
  const double start = exact(0);
  const double end = exact(last);
  const auto count_if = [&](auto test) {
    int matches = 0;
    for (int i = 0; i <= last; ++i) matches += test(i) ? 1 : 0;
    return matches;
  };
  if (std::isnan(start) && std::isnan(end)) {
    return count_if([&](int i) { return !std::isnan(results[i]); }) == 0;
  }
  if (const T huge = static_cast<T>(start); std::isinf(huge) && static_cast<T>(end) == huge) {
    return count_if([&](int i) { return results[i] != huge; }) == 0;
  }
  const double slope = (exact(half) - start) / half;
  const double bend = (((end - start) / last) - slope) / (last - half);
  const double least = (start < 0) == (end < 0) ? std::min(std::abs(start), std::abs(end)) : 0;
  const double tolerance = (worst_.error + 0.02) * unit(least);
  return count_if([&](int i) {
           const double parabola = start + (i * (slope + ((i - half) * bend)));
           return !(std::abs(results[i] - parabola) <= tolerance);
         }) == 0;
}

template <class T>
bool Meter<T>::matches_estimate(std::size_t index) const {
  if (subject_.estimate == nullptr) return false;
  const double estimate = subject_.estimate(static_cast<float>(x_[index]));
  const double lower = std::abs(estimate) * (1 - Limits<float>::epsilon());
  const double doubt = math_ == Math::fast ? 0 : 1;
  return std::abs(results_[index] - estimate) <= (worst_.error - doubt + 0.02) * unit(lower);
}

template <class T>
void Meter<T>::measure_every_value()
  requires std::same_as<T, float>
{
  constexpr std::size_t block = 512;
  for (std::uint64_t bits = 0; bits <= Limits<std::uint32_t>::max(); bits += batch) {
    for (std::uint32_t i = 0; i < batch; ++i) {
      x_[i] = std::bit_cast<float>(static_cast<std::uint32_t>(bits) + i);
    }
    run();
    for (std::size_t first = 0; first < batch; first += block) {
      const bool swings = subject_.estimate != nullptr && std::abs(x_[first]) > 0x1p10;
      if (!(swings && std::isfinite(x_[first])) && follows_parabola(first, block)) continue;
      for (std::size_t i = first; i < first + block; ++i) {
        if (!matches_estimate(i)) judge(i);
      }
    }
  }
}

template class Meter<float>;
template class Meter<double>;

}  // namespace braze::accuracy
