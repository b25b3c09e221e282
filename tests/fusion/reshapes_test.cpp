// What follows a reshape still finds the rows under it, or reads them from memory.
#include <boost/test/unit_test.hpp>

#include <regex>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

BOOST_AUTO_TEST_SUITE(reshapes)

BOOST_AUTO_TEST_CASE(short_rows_that_are_flattened_and_padded_are_stored_first) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {3001, 5}));
  const Twin y = trial.input(Random(2).array(DType::u8, {3001, 5}));
  OUTPUT_OF_XY(pad(reshape(concat(std::vector{x, y}, 1), {30'010}), {3}, {3}));
  BOOST_TEST(!inserts_lanes(trial));
}

BOOST_AUTO_TEST_CASE(rows_whose_border_moves_share_no_vector) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {696, 63}));
  const Twin y = trial.input(Random(2).array(DType::f32, {100, 1, 67}));
  OUTPUT_OF_XY(concat(
      std::vector{reshape(pad(x, {2, 2}, {2, 2}, {.mode = PadMode::edge}), {100, 7, 67}), y}, 1));
  BOOST_TEST(!contains(checked(trial, Stage::loops), "gather"));
}

BOOST_AUTO_TEST_CASE(a_last_axis_of_one_position_hides_no_transpose) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {6, 65, 29, 1}, Fill::coarse));
  OUTPUT_OF_X(cumsum(reshape(permute(x, {0, 2, 1, 3}), {6, 65 * 29, 1}), 0));
  BOOST_TEST(contains(checked(trial, Stage::loops), "transposed"));
}

BOOST_AUTO_TEST_CASE(a_reduction_under_short_wrapped_rows_is_stored_first) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {140, 64, 15}));
  OUTPUT_OF_X(pad(reshape(reduce_max(x, 2), {160, 56}), {2, 1}, {2, 1}, {.mode = PadMode::wrap}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "it is read in short runs"));
}

BOOST_AUTO_TEST_CASE(a_reshape_across_a_transpose_reads_it_from_memory) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {44, 17, 23}, Fill::coarse));
  OUTPUT_OF_X(sum(reshape(permute(x, {0, 2, 1}), {17, 23, 44}), 0));
  BOOST_TEST(contains(checked(trial, Stage::fused), "a reshape cuts across its axes"));
}

BOOST_AUTO_TEST_CASE(a_transpose_whose_rows_a_reshape_merges_is_stored_first) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 6 * 21, 19 * 19}));
  OUTPUT_OF_X(softmax(reshape(permute(x, {0, 2, 1}), {2, 19 * 19 * 6, 21}), 2));
  BOOST_TEST(contains(checked(trial, Stage::fused), "a reshape cuts across its axes"));
}

BOOST_AUTO_TEST_CASE(a_transpose_whose_rows_stay_innermost_in_a_merged_axis_is_not) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {6, 21, 19 * 19}));
  OUTPUT_OF_X(softmax(reshape(permute(x, {0, 2, 1}), {6 * 19 * 19, 21}), 1));
  BOOST_TEST(!contains(checked(trial, Stage::fused), "a reshape cuts across its axes"));
}

BOOST_AUTO_TEST_CASE(a_sum_follows_the_copy_of_a_flattened_transpose) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {300, 70}, Fill::coarse));
  OUTPUT_OF_X(sum(reshape(permute(x, {1, 0}), {100, 210}), 1));
  BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::fused), "ways 32"));
}

BOOST_AUTO_TEST_CASE(a_short_period_of_long_rows_is_a_long_one) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {5, 11, 127}));
  OUTPUT_OF_X(pad(reshape(tile(x, {1, 1, 4}), {5, 5588}), {1, 1}, {1, 1}, {.mode = PadMode::wrap}));
  BOOST_TEST(contains(checked(trial, Stage::loops), "schedule = \"periods\""));
}

BOOST_AUTO_TEST_CASE(a_scan_down_columns_is_flattened_without_a_copy) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {18, 1001}, Fill::coarse));
  OUTPUT_OF_X(reduce_max(reshape(cumsum(x, 0), {18'018}), 0));
  BOOST_TEST(!contains(checked(trial, Stage::fused), "cuts across"));
}

BOOST_AUTO_TEST_CASE(each_of_five_flattened_planes_has_a_vector_loop) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::i32, {5, 40, 1000}));
  const Twin y = trial.input(Random(2).array(DType::i32, {5, 1, 1000}));
  OUTPUT_OF_XY(pad(reshape(minimum(x, y), {200'000}), {0}, {1}));
  const std::string loops = checked(trial, Stage::loops);
  const std::regex periods("schedule = \"periods\"");
  BOOST_TEST(std::distance(std::sregex_iterator(loops.begin(), loops.end(), periods), {}) == 5);
}

BOOST_AUTO_TEST_CASE(narrow_columns_are_reduced_before_they_are_flattened) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {400, 32, 15}));
  OUTPUT_OF_X(reshape(reduce_max(x, 1), {6000}) + 1);
  BOOST_TEST(contains(checked(trial, Stage::fused), "over [400, 15]"));
}

BOOST_AUTO_TEST_CASE(a_last_axis_of_one_position_hides_no_short_row) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {28, 425, 22}));
  OUTPUT_OF_X(reduce_max(reshape(permute(x, {2, 1, 0}), {22, 11'900}), 1, {.keep_dims = true}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "tile [22, 1]"));
}

BOOST_AUTO_TEST_CASE(flattened_columns_are_reduced_in_whole_vectors) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {2, 2048, 128}));
  const Twin y = trial.input(Random(2).array(DType::u8, {256}));
  OUTPUT_OF_XY(reshape(reduce_max(x, 1), {256}) + y);
  BOOST_TEST(contains(checked(trial, Stage::loops), "vector<128xi8>"));
}

BOOST_AUTO_TEST_CASE(a_broadcast_in_short_runs_is_done_before_a_reshape_hides_them) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {300, 7, 7}));
  const Twin y = trial.input(Random(2).array(DType::f32, {7, 1}));
  OUTPUT_OF_XY(softmax(reshape(x + y, {147, 100})));
  BOOST_TEST(contains(checked(trial, Stage::fused), "cuts across"));
}

BOOST_AUTO_TEST_CASE(windows_are_reduced_before_a_reshape_cuts_across_them) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {261, 2, 25, 2}));
  OUTPUT_OF_X(mean(reshape(reduce_max(x, 1), {25, 261, 2}), 1));
  BOOST_TEST(contains(checked(trial, Stage::fused), "cuts across"));
}

BOOST_AUTO_TEST_CASE(a_flat_concatenation_is_stored_before_it_is_transposed) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1003}));
  const Twin y = trial.input(Random(2).array(DType::f32, {897}));
  OUTPUT_OF_XY(transpose(reshape(concat(std::vector{x, y}, 0), {100, 19})));
  BOOST_TEST(contains(checked(trial, Stage::fused), "its user transposes it"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
