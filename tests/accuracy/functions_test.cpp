#include <boost/test/data/monomorphic.hpp>
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>

#include "tests/accuracy/meter.h"

namespace braze::accuracy {
namespace {

std::vector<Subject> all_subjects() { return {subjects().begin(), subjects().end()}; }

const Subject& subject_named(std::string_view name) {
  return *std::ranges::find(subjects(), name, &Subject::name);
}

template <class T>
void check_bound(const Subject& subject, Math math, std::int64_t samples) {
  Meter<T> meter(subject, math);
  meter.measure_special_values();
  meter.measure_sample(samples);
  BOOST_TEST(meter.worst().error <= meter.bound(), dtype_of<T> << " error " << meter.worst());
}

template <class T>
void check_small_powers() {
  std::vector<T> bases;
  std::vector<T> exponents;
  std::vector<T> powers;
  for (int base = -100; base <= 100; ++base) {
    Real power = 1;
    for (int exponent = 0; exponent < 60; ++exponent) {
      if (std::abs(power) >= 1 / std::numeric_limits<T>::epsilon()) break;
      bases.push_back(static_cast<T>(base));
      exponents.push_back(static_cast<T>(exponent));
      powers.push_back(static_cast<T>(power));
      power *= base;
    }
  }
  for (int base = 101; base < 4096; ++base) {
    for (const T scale : {T{1}, T{0x1p-40}}) {
      const T x = static_cast<T>(base) * scale;
      bases.insert(bases.end(), {x, x, x * x});
      exponents.insert(exponents.end(), {1, 2, 0.5});
      powers.insert(powers.end(), {x, x * x, x});
    }
  }
  const Shape shape = {bases.size()};
  const Tensor result = jit([](const Expr& x, const Expr& y) { return pow(x, y); })(
      View(bases, shape), View(exponents, shape));
  BOOST_TEST(std::ranges::equal(result.values<T>(), powers));
}

BOOST_AUTO_TEST_SUITE(functions)

BOOST_DATA_TEST_CASE(strict_math_is_within_its_ulps, all_subjects(), subject) {
  check_bound<float>(subject, Math::strict, 40'000);
  check_bound<double>(subject, Math::strict, 40'000);
}

BOOST_DATA_TEST_CASE(fast_math_is_within_1e_4, all_subjects(), subject) {
  check_bound<float>(subject, Math::fast, 10'000);
  check_bound<double>(subject, Math::fast, 10'000);
}

BOOST_AUTO_TEST_CASE(fast_and_strict_kernels_are_never_confused) {
  const std::vector<double> x = {0.3};
  const auto error = [&](Math math) {
    const Tensor y = jit([](const Expr& e) { return exp(e); }, {.math = math})(View(x, {1}));
    return std::abs(y.values<double>()[0] - std::exp(x[0]));
  };
  BOOST_TEST(error(Math::strict) < 1e-15);
  BOOST_TEST(error(Math::fast) > 1e-9);
  BOOST_TEST(error(Math::strict) < 1e-15);
}

BOOST_AUTO_TEST_CASE(small_whole_powers_are_exact) {
  check_small_powers<float>();
  check_small_powers<double>();
}

BOOST_AUTO_TEST_CASE(a_huge_angle_does_not_change_its_neighbours) {
  const Function sine = jit([](const Expr& x) { return sin(x); });
  std::vector<float> angles(256);
  for (std::size_t i = 0; i < angles.size(); ++i) angles[i] = 1.7F * static_cast<float>(i);
  const Tensor alone = sine(View(angles, {angles.size()}));
  for (std::size_t i = 0; i < angles.size(); i += 2) angles[i] = 1e30F;
  const Tensor beside = sine(View(angles, {angles.size()}));
  for (std::size_t i = 1; i < angles.size(); i += 2) {
    BOOST_TEST(alone.values<float>()[i] == beside.values<float>()[i]);
  }
}

BOOST_AUTO_TEST_CASE(the_meter_sees_wrong_results) {
  const Meter<float> meter(subject_named("expm1"), Math::strict);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  BOOST_TEST(meter.error_of(-1 + 0x5p-24F, -100, 0) >= 2.5);
  BOOST_TEST(meter.error_of(0x6p-149F, 0x1p-149F, 0) == 5);
  BOOST_TEST(meter.error_of(0, -0.0F, 0) == infinity);
  BOOST_TEST(meter.error_of(std::numeric_limits<float>::max(), 100, 0) == infinity);
  BOOST_TEST(meter.error_of(std::nanf(""), 1, 0) == infinity);
  BOOST_TEST(meter.error_of(1, std::nanf(""), 0) == infinity);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::accuracy
