// Transposes go through registers, whatever surrounds them.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

BOOST_AUTO_TEST_SUITE(transposes)

BOOST_DATA_TEST_CASE(a_quarter_turn_is_a_transpose, (std::array{DType::u8, DType::f32}), dtype) {
  for (const std::int64_t columns : {22, 131}) {
    Trial trial;
    const Twin x = trial.input(Random().array(dtype, {2, 64, columns}));
    OUTPUT_OF_X(flip(permute(x, {0, 2, 1}), {1}));
    BOOST_TEST(contains(checked(trial, Stage::loops), "\"transposed\""));
  }
}

BOOST_AUTO_TEST_CASE(the_heads_of_a_detector_are_transposed_before_they_are_joined) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 24, 16, 16}));
  const Twin y = trial.input(Random(2).array(DType::f32, {2, 24, 11, 11}));
  const auto boxes = [](const auto& head) {
    return reshape(permute(head, {0, 2, 3, 1}), {2, -1, 4});
  };
  OUTPUT_OF_XY(abs(concat(std::vector{boxes(x), boxes(y)}, 1)));
  BOOST_TEST(contains(checked(trial, Stage::fused), "its rows would be cut into parts"));
}

BOOST_AUTO_TEST_CASE(transposed_parts_go_straight_to_an_output) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 24, 256}));
  const Twin y = trial.input(Random(2).array(DType::f32, {2, 24, 121}));
  OUTPUT_OF_XY(concat(std::vector{permute(x, {0, 2, 1}), permute(y, {0, 2, 1})}, 1));
  const std::string fused = checked(trial, Stage::fused);
  BOOST_TEST(!contains(fused, "because"));
  BOOST_TEST(!contains(fused, "braze.switch"));
}

BOOST_AUTO_TEST_CASE(a_view_that_a_broadcast_reads_often_is_shuffled_once) {
  for (const std::int64_t samples : {2, 9}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {samples, 33, 40}));
    const Twin y = trial.input(Random(2).array(DType::f32, {40, 33}));
    OUTPUT_OF_XY(x + transpose(y));
    BOOST_TEST(static_cast<bool>(contains(checked(trial, Stage::fused), "each time")) ==
               (samples == 9));
  }
}

BOOST_AUTO_TEST_CASE(a_few_gathered_rows_are_stored_before_they_are_transposed) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {5, 6, 70}));
  const Twin y = trial.input(Array::of(DType::i32, {6}, {5, 0, 2, 2, 1, 4}));
  OUTPUT_OF_XY(permute(gather(x, y, 1), {2, 0, 1}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "its user transposes it"));
}

BOOST_AUTO_TEST_CASE(the_rows_of_a_resize_keep_the_layout_of_its_pixels) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 47, 101, 3}, Fill::coarse));
  OUTPUT_OF_X(resize(permute(x, {0, 3, 1, 2}), {1, 3, 20, 40}, {.mode = Interpolation::linear}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "[1, 3, 20, 101] order [0, 2, 3, 1]"));
}

BOOST_AUTO_TEST_CASE(interleaved_parts_need_no_gather) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {7, 58}));
  const Twin y = trial.input(Random(2).array(DType::f32, {7, 116}));
  OUTPUT_OF_XY(permute(reshape(concat(std::vector{x, y}, 1), {7, 3, 58}), {0, 2, 1}));
  BOOST_TEST(!contains(checked(trial, Stage::loops), "gather"));
}

BOOST_AUTO_TEST_CASE(convolutions_are_joined_in_their_own_layout) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 3, 18, 18}));
  const Twin y = trial.constant(Random(2).array(DType::f32, {16, 3, 3, 3}));
  OUTPUT_OF_XY(abs(concat(std::vector{conv(x, y), relu(conv(abs(x), y))}, 1)));
  BOOST_TEST(!contains(checked(trial, Stage::fused), "cut into parts"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
