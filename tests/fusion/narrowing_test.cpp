// Floats become bytes and shorts by instructions that saturate, and every edge is right.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

constexpr std::array narrow_types = {DType::u8, DType::i8, DType::u16, DType::i16};

/// Each bound of a narrow integer and its neighbours, and what no `i32` holds, in every lane.
Twin edges(Trial& trial, std::int64_t length) {
  std::vector<Real> cases = {NAN, INFINITY, -INFINITY, 0x1p31, -0x1p31, 0x1p32, 0x1p100, -0x1p100};
  for (const Real bound : {-32768, -128, 0, 127, 255, 32767, 65535}) {
    for (const Real step : {-1.5, -1.0, -0.5, -0.25, 0.0, 0.5, 0.75, 1.0, 1.5})
      cases.push_back(bound + step);
  }
  const Shape shape = {std::ssize(cases), length};
  std::vector<Real> values;
  values.reserve(shape.elements());
  for (std::int64_t i = 0; i < shape.elements(); ++i) values.push_back(cases[i % cases.size()]);
  // Gaps between the rows keep them from running as one.
  return trial.input(Array::of(DType::f32, shape, values),
                     Random().layout(shape, LayoutKind::pitched));
}

BOOST_AUTO_TEST_SUITE(narrowing)

BOOST_DATA_TEST_CASE(a_cast_saturates_in_vectors_of_any_width, narrow_types, dtype) {
  for (const std::int64_t length : {8, 16, 24, 32, 40, 48, 69}) {
    Trial trial;
    const Twin x = edges(trial, length);
    OUTPUT_OF_X(cast(x, dtype));
    OUTPUT_OF_X(cast(round(x), dtype));
    BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::loops), "\"packed\""),
               "rows of " << length);
  }
}

BOOST_DATA_TEST_CASE(only_clamps_that_change_nothing_are_left_out, narrow_types, dtype) {
  for (const auto& [low, high] :
       {std::pair(0.0, 255.0), {-128.0, 127.0}, {-1e6, 1e6}, {0.75, 126.25}, {-0.5, 255.5}}) {
    Trial trial;
    const Twin x = edges(trial, 32);
    OUTPUT_OF_X(cast(clip(x, low, high), dtype));
    OUTPUT_OF_X(cast(round(clip(x, low, high)), dtype));
    OUTPUT_OF_X(cast(clip(round(x), low, high), dtype));
    BOOST_TEST(trial.failure() == "", low << " to " << high);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
