// Functions of one byte are looked up in tables, and have the bits that computing them gives.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

constexpr std::array bytes = {DType::u8, DType::i8};

/// Holds each value of `dtype` many times.
Twin every_byte(Trial& trial, DType dtype, const Shape& shape = {3, 7, 211}) {
  std::vector<Real> values;
  values.reserve(shape.elements());
  for (std::int64_t i = 0; i < shape.elements(); ++i)
    values.push_back(static_cast<Real>((i * 37 % 256) - (dtype == DType::i8 ? 128 : 0)));
  return trial.input(Array::of(dtype, shape, values));
}

/// A scale and a zero point, as constants.
struct Steps {
  Steps(Trial& trial, DType dtype, Real step, Real point)
      : scale(trial.constant(Array::of(DType::f32, {1}, {step}))),
        zero(trial.constant(Array::of(dtype, {1}, {point}))) {}

  Twin to_real(const Twin& q) const {
    return both([](auto& x, auto& s, auto& z) { return dequantize(x, s, {.zero_point = z}); }, q,
                scale, zero);
  }
  Twin to_bytes(const Twin& real) const {
    return both(
        [](auto& x, auto& s, auto& z) { return quantize(x, s, z.dtype(), {.zero_point = z}); },
        real, scale, zero);
  }

  Twin scale;
  Twin zero;
};

/// Checks the results, and that they are those of each operation by itself.
std::string checked_lowered(Trial& trial) {
  const std::string primitives = checked_for_8_lanes(trial, Stage::lowered);
  BOOST_CHECK_NO_THROW(
      trial.compare(trial.run(), trial.run({.fuse = false}), Trial::Agree::but_for_which_nan));
  return primitives;
}

BOOST_AUTO_TEST_SUITE(tables)

BOOST_DATA_TEST_CASE(a_costly_function_is_looked_up, bytes, dtype) {
  for (const DType result : {DType::f32, DType::f16, DType::f64, DType::u8}) {
    Trial trial;
    const Twin x = every_byte(trial, dtype);
    // A negative base gives NaN.
    OUTPUT_OF_X(cast(pow(cast(x, DType::f32) / 64, 2.2), result));
    BOOST_TEST(contains(checked_lowered(trial), "braze.gather"));
  }
}

BOOST_AUTO_TEST_CASE(a_table_may_depend_on_a_number_that_the_call_gives) {
  Trial trial;
  const Twin x = every_byte(trial, DType::u8);
  const Twin y = trial.input(Array::of(DType::f32, {1, 1}, {0.75}));
  OUTPUT_OF_XY(pow(cast(permute(x, {1, 0, 2}), DType::f32), y));
  BOOST_TEST(contains(checked_lowered(trial), "braze.gather"));
}

BOOST_AUTO_TEST_CASE(a_cheap_function_and_one_of_more_than_a_byte_are_computed) {
  Trial trial;
  const Twin x = every_byte(trial, DType::u8);
  const Twin y = trial.input(Random().array(DType::f32, {211}));
  OUTPUT_OF_X(cast(x, DType::f32) / 255);
  OUTPUT_OF_XY(pow(cast(x, DType::f32), y));
  OUTPUT_OF_X(pow(cast(x, DType::f32), cast(flip(x, {2}), DType::f32) / 256));
  BOOST_TEST(!contains(checked_lowered(trial), "braze.gather"));
}

BOOST_DATA_TEST_CASE(an_activation_between_quantisations_is_a_few_shuffles, bytes, dtype) {
  Trial trial;
  const Twin x = Steps(trial, dtype, 0.046875, 100).to_real(every_byte(trial, dtype));
  trial.output("y", Steps(trial, dtype, 0.0390625, 3).to_bytes(OF_X(sigmoid(x))));
  checked_lowered(trial);
  const std::string loops = checked_for_8_lanes(trial, Stage::loops);
  BOOST_TEST((contains(loops, "\"byte_table\"") && !contains(loops, "\"gather\"")));
}

BOOST_DATA_TEST_CASE(quantising_back_only_moves_the_bytes, bytes, dtype) {
  Trial trial;
  const Steps steps(trial, dtype, 0.1F, 17);
  const Twin x = steps.to_real(every_byte(trial, dtype));
  const Twin y = Steps(trial, dtype, 0.1F, 17).to_real(every_byte(trial, dtype, {3, 2, 211}));
  trial.output("same", steps.to_bytes(x));
  trial.output("joined", steps.to_bytes(OF_XY(permute(concat(std::vector{x, y}, 1), {2, 0, 1}))));
  BOOST_TEST(!contains(checked_lowered(trial), "f32"));
}

BOOST_AUTO_TEST_CASE(a_round_trip_that_changes_any_byte_is_kept) {
  // The first overflows for the greatest bytes alone.
  for (const auto [first, second] :
       {std::pair{0x1.08p120L, 0x1.08p120L}, {0.125, 0.125 * 1.002F}}) {
    Trial trial;
    const Twin x = Steps(trial, DType::u8, first, 0).to_real(every_byte(trial, DType::u8));
    trial.output("y", Steps(trial, DType::u8, static_cast<float>(second), 0).to_bytes(x));
    BOOST_TEST(contains(checked_lowered(trial), "f32"));
  }
}

BOOST_AUTO_TEST_CASE(parts_with_other_scales_and_padding_are_not_moved_as_bytes) {
  Trial trial;
  const Steps steps(trial, DType::u8, 0.25, 9);
  const Twin x = steps.to_real(every_byte(trial, DType::u8));
  const Twin y = Steps(trial, DType::u8, 0.25, 10).to_real(every_byte(trial, DType::u8));
  trial.output("joined", steps.to_bytes(OF_XY(concat(std::vector{x, y}, 0))));
  trial.output("padded", steps.to_bytes(OF_X(pad(x, {0, 1, 2}, {0, 1, 2}))));
  BOOST_TEST(contains(checked_lowered(trial), "f32"));
}

BOOST_AUTO_TEST_CASE(a_users_table_of_bytes_is_read_no_further_than_its_end) {
  for (const std::int64_t extent : {16, 48, 100, 128, 144, 256}) {
    for (const DType index : {DType::u8, DType::i32, DType::i64}) {
      Trial trial;
      const Twin x = trial.input(Random().array(DType::i8, {2, extent}));
      const Twin y = every_byte(trial, DType::u8, {3, 101});
      OUTPUT_OF_XY(gather(x, cast(y, index), 1, {.out_of_range = OutOfRange::clamp}));
      const std::string loops = checked_for_8_lanes(trial, Stage::loops);
      BOOST_TEST((loops.find("\"byte_table\"") != std::string::npos) == (extent % 16 == 0),
                 extent << " by " << to_string(index));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
