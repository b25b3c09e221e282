// Reductions follow the memory of their terms, whatever the order of their axes.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

BOOST_AUTO_TEST_SUITE(reductions)

BOOST_DATA_TEST_CASE(far_axes_are_reduced_before_short_runs,
                     (std::array<std::int64_t, 3>{5, 49, 70}), run) {
  for (const std::int64_t samples : {6, 40}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {samples, 37, 1, run}, Fill::coarse));
    OUTPUT_OF_X(sum(x, {0, 2, 3}));
    OUTPUT_OF_X(reduce_min(x, {0, 3}));
    const std::string columns = "stage over [37, " + std::to_string(run) + "]";
    const std::string padded = "stage over [37, 1, " + std::to_string(run) + "]";
    const std::string fused = checked(trial, Stage::fused);
    BOOST_TEST((contains(fused, columns) || contains(fused, padded)) == (run < 70));
  }
}

BOOST_AUTO_TEST_CASE(only_the_results_of_a_reduction_are_transposed) {
  for (const std::int64_t terms : {2, 9}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {terms, 70, 37}, Fill::coarse));
    OUTPUT_OF_X(sum(permute(x, {2, 0, 1}), 1));
    BOOST_TEST(contains(checked(trial, Stage::fused), "its terms would be transposed"));
  }
}

BOOST_AUTO_TEST_CASE(a_pool_between_two_transposes_is_not_stored) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 12, 14, 48}));
  OUTPUT_OF_X(permute(max_pool(permute(x, {0, 3, 1, 2}), {.kernel = {2, 2}, .strides = {2, 2}}),
                      {0, 2, 3, 1}));
  BOOST_TEST(!contains(checked(trial, Stage::fused), "because"));
}

BOOST_DATA_TEST_CASE(channels_that_are_last_only_in_memory_lie_side_by_side,
                     (std::array<std::int64_t, 2>{3, 4}), channels) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 9, 67, channels}, Fill::coarse));
  OUTPUT_OF_X(sum(permute(x, {0, 3, 1, 2}), {2, 3}));
  OUTPUT_OF_X(reduce_max(permute(x, {0, 3, 1, 2}), 3));
  BOOST_TEST(contains(checked(trial, Stage::fused), "too long to nest"));
}

BOOST_AUTO_TEST_CASE(padding_does_not_cut_the_columns_of_a_reduction_short) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {16, 30, 17}));
  OUTPUT_OF_X(pad(reduce_max(x, 0), {0, 1}, {0, 1}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "would cut its rows short"));
}

BOOST_AUTO_TEST_CASE(rows_and_columns_are_reduced_in_stages_of_their_own) {
  for (const DType dtype : {DType::i32, DType::f32}) {
    Trial trial;
    const Twin x = trial.input(Random().array(dtype, {3, 56, 56}, Fill::coarse));
    OUTPUT_OF_X(sum(x, 1) + sum(x, 2));
    BOOST_TEST(contains(checked(trial, Stage::fused), "run across its terms"));
  }
}

BOOST_AUTO_TEST_CASE(narrow_rows_with_borders_need_no_gather) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 301, 3}));
  OUTPUT_OF_X(reduce_max(pad(x, {0, 3, 0}, {0, 3, 0}), 1));
  OUTPUT_OF_X(reduce_min(concat(std::vector{x, x}, 1), 1));
  BOOST_TEST(!contains(checked(trial, Stage::loops), "gather"));
}

BOOST_AUTO_TEST_CASE(the_maxima_of_short_rows_are_found_before_a_fold_goes_through_them) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {455, 3, 12}));
  OUTPUT_OF_X(argmin(reduce_max(x, 2), 0));
  BOOST_TEST(contains(checked(trial, Stage::fused), "would take the lanes"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
