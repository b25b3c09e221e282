// Measures a compiled function against its definition.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <vector>

#include "tests/accuracy/subjects.h"

namespace braze::accuracy {

/// The input with the greatest error.
struct Worst {
  /// In ULP or, with `Math::fast`, in units of 1e-4. Infinite for a wrong special value.
  double error = 0;
  double x = 0;
  double y = 0;
  double result = 0;
};

std::ostream& operator<<(std::ostream& stream, const Worst& worst);

/// `T` is `float` or `double`.
template <class T>
class Meter {
 public:
  Meter(const Subject& subject, Math math);

  /// Infinities, zeros, NaN, and the neighbours of the points where an algorithm might turn.
  void measure_special_values();
  /// `count` inputs, the same on each run, from distributions that favour the hard cases.
  void measure_sample(std::int64_t count);
  /// All 2^32 inputs. The worst error found is within 0.05 of the true one.
  void measure_every_value()
    requires std::same_as<T, float>;

  [[nodiscard]] const Worst& worst() const { return worst_; }
  /// The greatest `worst().error` that braze promises.
  [[nodiscard]] double bound() const { return math_ == Math::fast ? 1 : subject_.ulps; }

  /// The error of `result`, had the function returned it.
  [[nodiscard]] double error_of(T result, T x, T y) const;

 private:
  static constexpr std::size_t batch = 1 << 13;

  /// The error that counts as 1, beside a true value of `exact`.
  [[nodiscard]] double unit(double exact) const;
  void run();
  void judge(std::size_t index);
  /// Runs and judges `count` inputs, which `next` writes.
  void measure(std::int64_t count, const std::function<void(T&, T&)>& next);
  [[nodiscard]] bool follows_parabola(std::size_t first, std::size_t count) const;
  [[nodiscard]] bool matches_estimate(std::size_t index) const;

  Subject subject_;
  Math math_;
  Executable executable_;
  std::vector<T> x_ = std::vector<T>(batch);
  std::vector<T> y_ = std::vector<T>(batch);
  std::vector<T> results_ = std::vector<T>(batch);
  Worst worst_;
};

}  // namespace braze::accuracy
