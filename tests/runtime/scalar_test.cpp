#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <random>

#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The value of a positive 16-bit float, from its definition. Infinity reads as the next power
/// of 2.
double value_of(int bits, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = bits >> fraction_bits;
  const double fraction = std::ldexp(bits % (1 << fraction_bits), -fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
}

/// Tries every finite value, every tie, and the doubles on either side of each tie.
template <class Half>
int count_wrong_conversions(int fraction_bits) {
  int wrong = 0;
  const int infinity_bits = 0x7fff >> fraction_bits << fraction_bits;
  for (int bits = 0; bits < infinity_bits; ++bits) {
    const double value = value_of(bits, fraction_bits);
    const double tie = (value + value_of(bits + 1, fraction_bits)) / 2;
    wrong += Half(value).bits != bits;
    wrong += Half(-value).bits != (bits | 0x8000);
    wrong += static_cast<float>(Half(value)) != value;
    wrong += Half(tie).bits != bits + (bits % 2);
    wrong += Half(std::nextafter(tie, 0)).bits != bits;
    wrong += Half(std::nextafter(tie, infinity)).bits != bits + 1;
  }
  return wrong;
}

BOOST_AUTO_TEST_SUITE(scalars)

BOOST_AUTO_TEST_CASE(halves_round_once_to_nearest_even) {
  BOOST_TEST(count_wrong_conversions<Float16>(10) == 0);
  BOOST_TEST(count_wrong_conversions<BFloat16>(7) == 0);
}

BOOST_AUTO_TEST_CASE(halves_keep_special_values) {
  BOOST_TEST(Float16(1e300).bits == 0x7c00);
  BOOST_TEST(Float16(-infinity).bits == 0xfc00);
  BOOST_TEST(Float16(-1e-300).bits == 0x8000);
  BOOST_TEST(std::isnan(static_cast<float>(Float16(std::nan("1")))));
  BOOST_TEST(std::isnan(static_cast<float>(BFloat16(std::nan("1")))));
}

BOOST_AUTO_TEST_CASE(conversions_agree_with_the_hardware) {
  std::mt19937_64 random(1);
  int wrong = 0;
  for (int i = 0; i < 200'000; ++i) {
    const std::uint64_t whole = random() >> (i % 64);
    const double real = std::ldexp(static_cast<double>(whole), (i % 400) - 250);
    const auto negative = static_cast<std::int64_t>(-whole);
    wrong += Scalar(real).as<float>() != static_cast<float>(real);
    wrong += Scalar(whole).as<double>() != static_cast<double>(whole);
    wrong += Scalar(negative).as<float>() != static_cast<float>(negative);
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_large_integer_is_not_rounded_twice) {
  // Through a double, the final 1 would be lost, and the tie would go down to 2^62.
  const std::int64_t above_tie = (std::int64_t{1} << 62) + (std::int64_t{1} << 54) + 1;
  BOOST_TEST(static_cast<float>(Scalar(above_tie).as<BFloat16>()) == 0x1.02p62F);
}

BOOST_AUTO_TEST_CASE(conversions_ignore_the_rounding_mode) {
  const Scalar tenth = 0.1;
  std::fesetround(FE_DOWNWARD);
  const auto bits = std::bit_cast<std::uint32_t>(tenth.as<float>());
  std::fesetround(FE_TONEAREST);
  BOOST_TEST(bits == std::bit_cast<std::uint32_t>(0.1F));
}

BOOST_AUTO_TEST_CASE(integer_types_take_whole_numbers_in_range) {
  BOOST_TEST(Scalar(-128).as<std::int8_t>() == -128);
  BOOST_TEST(Scalar(255.0).as<std::uint8_t>() == 255);
  BOOST_TEST(Scalar(-0.0).as<unsigned>() == 0U);
  BOOST_TEST(Scalar(-0x1p63).as<std::int64_t>() == INT64_MIN);
  BOOST_TEST(Scalar(UINT64_MAX).as<std::uint64_t>() == UINT64_MAX);
  BOOST_TEST(Scalar(1.0).as<bool>());
  for (const Scalar number : {Scalar(0x1p63), Scalar(UINT64_MAX), Scalar(0.5), Scalar(1e-320),
                              Scalar(1e300), Scalar(infinity), Scalar(std::nan(""))})
    BOOST_TEST(!number.fits(DType::i64), number);
  BOOST_TEST(!Scalar(0x1p64).fits(DType::u64));
  BOOST_TEST(!Scalar(-1).fits(DType::u64));
  BOOST_TEST(!Scalar(2).fits(DType::boolean));
  CHECK_REFUSED(Scalar(128).to(DType::i8),
                "i8 cannot hold 128; expected a whole number from -128 to 127");
}

BOOST_AUTO_TEST_CASE(numbers_print_in_their_shortest_form) {
  BOOST_TEST(to_string(Scalar(0.1F)) == "0.1");
  BOOST_TEST(to_string(Scalar(Float16(0.1))) == "0.1");
  BOOST_TEST(to_string(Scalar(BFloat16(3.14159))) == "3.14");
  BOOST_TEST(to_string(Scalar(std::int8_t{-65})) == "-65");
  BOOST_TEST(to_string(Scalar(UINT64_MAX)) == "18446744073709551615");
  BOOST_TEST(to_string(Scalar(true)) == "true");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
