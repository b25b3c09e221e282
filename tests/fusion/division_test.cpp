// A division by a constant may become products, and then has the same bits.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include <bit>
#include <cmath>
#include <numeric>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

/// The last three need a tail above the nearest, need one below it, and have no reciprocal.
constexpr std::array divisors = {255.0F, -255.0F,       127.5F,        3.0F,         58.395F,
                                 0.05F,  32767.0F,      1e-38F,        3e38F,        1e-12F,
                                 1e12F,  0x1.6ad47cp0F, 0x1.f5383ep0F, 0x1.e0cc4cp0F};

/// How many of the results of `function` differ in any bit from those of `expected`.
template <typename T>
std::int64_t wrong_results(const Function& function, const std::vector<T>& values,
                           const std::function<float(T)>& expected) {
  std::vector<float> actual(values.size());
  function.run({View(values, {std::ssize(values)})}, {MutableView(actual, {std::ssize(values)})});
  std::int64_t wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float right = expected(values[i]);
    if (std::isnan(right)
            ? !std::isnan(actual[i])
            : std::bit_cast<std::uint32_t>(actual[i]) != std::bit_cast<std::uint32_t>(right))
      ++wrong;
  }
  return wrong;
}

BOOST_AUTO_TEST_SUITE(division)

BOOST_DATA_TEST_CASE(every_significand_of_an_integer_keeps_its_quotient, divisors, divisor) {
  std::vector<std::int32_t> values(1 << 23);
  std::iota(values.begin(), values.end(), 1 << 23);
  const Function scaled = jit([=](const Expr& x) { return cast(x, DType::f32) / divisor; });
  BOOST_TEST(wrong_results<std::int32_t>(scaled, values, [&](std::int32_t x) {
               return static_cast<float>(x) / divisor;
             }) == 0);
}

BOOST_DATA_TEST_CASE(shifted_bytes_keep_their_quotients, divisors, divisor) {
  std::vector<std::uint8_t> values(256);
  std::iota(values.begin(), values.end(), 0);
  for (const float shift : {0.0F, 127.5F, 123.675F, 3e-38F}) {
    const Function scaled =
        jit([=](const Expr& x) { return (cast(x, DType::f32) - shift) / divisor; });
    const auto expected = [&](std::uint8_t x) { return (static_cast<float>(x) - shift) / divisor; };
    BOOST_TEST(wrong_results<std::uint8_t>(scaled, values, expected) == 0, "less " << shift);
  }
}

BOOST_DATA_TEST_CASE(a_rounded_quotient_is_right_at_ties_and_edges, divisors, divisor) {
  std::vector<float> values = {0, 1e-45F, 1e-38F, 1e-30F, 3.4e38F, INFINITY, NAN};
  for (int whole = 0; whole < 300; ++whole) {
    const float tie = (static_cast<float>(whole) + 0.5F) * divisor;
    values.insert(values.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 2 * tie)});
  }
  for (const float value : std::vector(values)) values.push_back(-value);
  const Function steps = jit([=](const Expr& x) { return round(x / divisor); });
  BOOST_TEST(wrong_results<float>(steps, values, [&](float x) { return std::rint(x / divisor); }) ==
             0);
}

BOOST_AUTO_TEST_CASE(only_a_cpu_that_rounds_an_fma_once_does_without_the_division) {
  Trial trial;
  const Twin x = trial.input(Array::of(DType::u8, {4}, {0, 1, 77, 255}));
  OUTPUT_OF_X(cast(x, DType::f32) / 255);
  BOOST_TEST(!contains(checked(trial, Stage::lowered), "braze.div"));
  BOOST_TEST(contains(dump_for("x86-64-v2", trial.graph(), Stage::lowered), "braze.div"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
