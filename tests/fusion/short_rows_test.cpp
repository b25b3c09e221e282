// The columns of short rows fill the lanes and are right.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

bool deinterleaves(Trial& trial) {
  return contains(dump_for("x86-64-v3", trial.graph(), Stage::loops), "\"deinterleaved\"");
}

BOOST_AUTO_TEST_SUITE(short_rows)

BOOST_DATA_TEST_CASE(columns_share_the_loads_of_their_rows,
                     (std::array{DType::u8, DType::i16, DType::f32, DType::f64}), dtype) {
  for (const std::int64_t length : {2, 3, 4, 5, 6, 7, 8, 10, 11}) {
    Trial trial;
    const Twin x = trial.input(Random().array(dtype, {203, length}));
    OUTPUT_OF_X(argmax(x, 1));
    OUTPUT_OF_X(maximum(slice(x, 1, 0, 1), slice(x, 1, length - 1, length)));
    BOOST_TEST(trial.failure() == "", "rows of " << length);
    BOOST_TEST(deinterleaves(trial), "rows of " << length);
  }
}

BOOST_AUTO_TEST_CASE(pairs_of_columns_are_taken_together) {
  for (const std::int64_t pairs : {2, 3, 4}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {101, pairs, 2}));
    OUTPUT_OF_X(reduce_max(x, 1));
    OUTPUT_OF_X(permute(x, {1, 0, 2}));
    BOOST_TEST(trial.failure() == "", pairs << " pairs");
  }
}

// A whole row from the last element on would pass the end of the memory.
BOOST_AUTO_TEST_CASE(rows_that_the_memory_cuts_short_are_not_loaded_whole) {
  for (const std::int64_t step : {2, 3, 4}) {
    Trial trial;
    const std::int64_t length = (127 * step) + 1;
    const Twin x = trial.input(Random().array(DType::f32, {length}));
    OUTPUT_OF_X(abs(slice(x, 0, 0, length, step)));
    BOOST_TEST(trial.failure() == "");
    BOOST_TEST(!deinterleaves(trial));
  }
}

BOOST_AUTO_TEST_CASE(rows_of_any_layout_are_right) {
  for (const LayoutKind kind : {LayoutKind::pitched, LayoutKind::stepped, LayoutKind::reversed}) {
    Trial trial;
    Random random;
    const Shape shape = {2, 96, 3};
    const Twin x = trial.input(random.array(DType::u8, shape), random.layout(shape, kind));
    OUTPUT_OF_X(permute(x, {0, 2, 1}));
    BOOST_TEST(trial.failure() == "");
  }
}

BOOST_AUTO_TEST_CASE(pixels_of_four_bytes_are_widened_by_one_shuffle_for_each_channel) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {40, 960, 4}));
  const Twin y = trial.input(Random(2).array(DType::u8, {40, 960, 1}));
  OUTPUT_OF_XY(cast(round(cast(x, DType::f32) * (cast(y, DType::f32) * 0.004)), DType::u8));
  BOOST_TEST(!contains(checked_for_8_lanes(trial, Stage::assembly), "vpinsrd"));
}

BOOST_AUTO_TEST_CASE(several_reductions_of_the_same_short_rows_share_a_loop) {
  for (const std::int64_t length : {9, 16, 48, 100}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {203, length}, Fill::coarse));
    OUTPUT_OF_X(sum(x * x, 1) + sum(x, 1) + reduce_max(x, 1));
    BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::loops), "joined_together"),
               "rows of " << length);
  }
}

BOOST_DATA_TEST_CASE(neighbouring_rows_are_reduced_together_however_many_are_left,
                     (std::array{DType::f32, DType::f64, DType::i32}), dtype) {
  for (const std::int64_t rows : {4, 7, 1026}) {
    for (const std::int64_t length : {9, 16, 21}) {
      Trial trial;
      const Twin x = trial.input(Random().array(dtype, {rows, length}, Fill::special));
      OUTPUT_OF_X(sum(x, 1));
      OUTPUT_OF_X(reduce_min(x, 1));
      BOOST_TEST(trial.failure() == "", rows << " rows of " << length);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_costly_function_runs_across_small_planes) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {2, 64, 3, 3}, Fill::coarse));
  OUTPUT_OF_X(sum(sigmoid(x), {2, 3}));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(contains(dump_for("x86-64-v3", trial.graph(), Stage::fused), "leave lanes"));
}

BOOST_AUTO_TEST_CASE(small_planes_share_the_divisors_of_an_average) {
  for (const std::int64_t side : {13, 40}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {1, 24, side, side}, Fill::coarse));
    OUTPUT_OF_X(avg_pool(x, {.kernel = {5, 5}, .padding = {2, 2}}));
    BOOST_TEST(trial.failure() == "");
    const std::string stages = dump_for("x86-64-v3", trial.graph(), Stage::fused);
    BOOST_TEST((stages.find("would cost 24.0x") != std::string::npos) == (side == 13));
  }
}

BOOST_AUTO_TEST_CASE(a_row_shorter_than_a_register_is_masked_where_that_is_free) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 5, 14, 14}, Fill::special));
  OUTPUT_OF_X(max_pool(x, {.kernel = {2, 2}}));
  BOOST_TEST(trial.failure() == "");
  const Setting lanes("BRAZE_LANES", "16");
  const std::string loops = dump_for("skylake-avx512", trial.graph(), Stage::loops);
  BOOST_TEST((contains(loops, "\"masked\"") && !contains(loops, "\"overlapped\"")));
}

BOOST_AUTO_TEST_CASE(repeated_columns_are_loaded_with_their_whole_rows) {
  for (const std::int64_t length : {2, 3}) {
    for (const std::int64_t rows : {4, 64, 67}) {
      Trial trial;
      const Twin x = trial.input(Random().array(DType::u8, {rows, length}));
      const Twin y = trial.input(Random(2).array(DType::f32, {3, 1, 1}));
      for (const std::int64_t column : {std::int64_t{0}, length - 1}) {
        OUTPUT_OF_XY(cast(resize(slice(x, 1, column, column + 1), {2 * rows, 1}), DType::f32) * y);
      }
      BOOST_TEST(trial.failure() == "");
    }
  }
}

BOOST_DATA_TEST_CASE(one_shuffle_picks_and_widens_the_channels_of_pixels,
                     (std::array{DType::u8, DType::i8, DType::u16, DType::i16}), dtype) {
  for (const std::int64_t channels : {2, 3, 4, 5}) {
    Trial trial;
    const Twin x = trial.input(Random().array(dtype, {3, 67, channels}));
    OUTPUT_OF_X(cast(permute(x, {2, 0, 1}), DType::f32));
    OUTPUT_OF_X(cast(slice(x, 2, channels - 1, channels), DType::i32));
    OUTPUT_OF_X(cast(flip(x, {1}), DType::u32));
    const std::string loops = checked_for_8_lanes(trial, Stage::loops);
    if (channels * size_of(dtype) <= 4) BOOST_TEST(contains(loops, "\"widened\""));
  }
}

// The guard page follows the last element, which is not the last of a whole pixel.
BOOST_AUTO_TEST_CASE(widening_reads_nothing_past_the_last_element) {
  for (const std::int64_t step : {2, 3, 4, 5}) {
    Trial trial;
    const std::int64_t length = (63 * step) + 1;
    const Twin x = trial.input(Random().array(DType::u8, {length}));
    OUTPUT_OF_X(cast(slice(x, 0, 0, length, step), DType::f32));
    BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::loops), "\"widened\""));
  }
}

BOOST_DATA_TEST_CASE(planes_and_pixels_turn_into_each_other,
                     (std::array{DType::u8, DType::i16, DType::f32, DType::f64}), dtype) {
  for (const std::int64_t channels : {2, 3, 4, 5, 6, 7, 8}) {
    Trial trial;
    const Twin x = trial.input(Random().array(dtype, {channels, 331}));
    const Twin y = trial.input(Random().array(dtype, {267, channels}));
    OUTPUT_OF_X(permute(x, {1, 0}));
    trial.output("planes", both([](const auto& pixels) { return permute(pixels, {1, 0}); }, y));
    const std::string loops = checked_for_8_lanes(trial, Stage::loops);
    if (channels <= 3) BOOST_TEST(contains(loops, "\"zipped\""), channels << " channels");
  }
}

BOOST_AUTO_TEST_CASE(a_value_for_each_row_is_spread_within_the_halves_of_a_register) {
  for (const std::int64_t length : {2, 3, 4, 5, 7, 8, 9}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {200, length}));
    const Twin y = trial.input(Random(2).array(DType::f32, {200, 1}));
    OUTPUT_OF_XY(tanh(x - y));
    BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::loops), "\"interleaved\""),
               "rows of " << length);
    if (length == 4) BOOST_TEST(!contains(checked_for_8_lanes(trial, Stage::assembly), "vpermps"));
  }
}

BOOST_AUTO_TEST_CASE(a_costly_function_runs_before_short_rows_are_taken_apart) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {300, 8}, Fill::coarse));
  OUTPUT_OF_X(sum(sigmoid(x), 1));
  BOOST_TEST(contains(checked(trial, Stage::fused), "leave lanes"));
}

BOOST_AUTO_TEST_CASE(points_that_meet_many_others_are_taken_apart_once) {
  for (const std::int64_t others : {2, 50}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {others, 1, 3}, Fill::coarse));
    const Twin y = trial.input(Random(2).array(DType::f32, {1, 70, 3}, Fill::coarse));
    OUTPUT_OF_XY(sum(abs(x - y), 2));
    const std::string stages = checked(trial, Stage::fused);
    BOOST_TEST((stages.find("scattered or repeated") != std::string::npos) == (others == 50));
  }
}

BOOST_AUTO_TEST_CASE(each_lane_searches_for_the_neighbour_of_a_point) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {400, 1, 3}, Fill::coarse));
  const Twin y = trial.input(Random(2).array(DType::f32, {1, 1000, 3}, Fill::coarse));
  OUTPUT_OF_XY(argmin(sum(abs(x - y), 2), 1));
  const std::string loops = checked_for_8_lanes(trial, Stage::loops);
  BOOST_TEST((contains(loops, "\"deinterleaved\"") && !contains(loops, "fold_across_lanes")));
}

BOOST_AUTO_TEST_CASE(a_wide_result_does_not_narrow_the_lanes_of_its_fold) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {40, 128}, Fill::coarse));
  OUTPUT_OF_X(argmax(x / (x * x + 1) / (abs(x) + 2) / 4, 0));
  BOOST_TEST(!contains(checked_for_8_lanes(trial, Stage::loops), "\"gather\""));
}

BOOST_DATA_TEST_CASE(short_rows_are_searched_together,
                     (std::array{DType::boolean, DType::u8, DType::f16, DType::f32, DType::i64}),
                     dtype) {
  for (const Fill fill : {Fill::coarse, Fill::special}) {
    for (const std::int64_t length : {13, 32, 50}) {
      Trial trial;
      const Twin x = trial.input(Random().array(dtype, {67, length}, fill));
      OUTPUT_OF_X(argmax(x, 1));
      OUTPUT_OF_X(argmin(x, 1));
      BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::loops), "joined_together"),
                 "rows of " << length);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_costly_function_runs_through_whole_rows_before_a_pool) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 4, 28, 28}));
  OUTPUT_OF_X(max_pool(sigmoid(x), {.kernel = {2, 2}, .strides = {2, 2}}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "through whole rows"));
}

BOOST_AUTO_TEST_CASE(sums_run_ahead_of_a_gather_unless_they_use_its_index) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {67, 10}, Fill::coarse));
  const Twin y = trial.input(Random(2).array(DType::u8, {67, 1}, Fill::coarse));
  OUTPUT_OF_XY(sum(x, 1, {.keep_dims = true}) -
               take_along_axis(x, y, 1, {.out_of_range = OutOfRange::clamp}));
  BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::loops), "joined_together"));
  OUTPUT_OF_XY(gather(sum(x * x, 1), y, 0, {.out_of_range = OutOfRange::clamp}));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(single_columns_are_computed_where_they_are_joined) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {301, 2}, Fill::coarse));
  const Twin y = trial.input(Random(2).array(DType::f32, {301, 2}, Fill::coarse));
  const auto product = [](const auto& a, const auto& b) {
    const auto part = [](const auto& z, int i) { return slice(z, 1, i, i + 1); };
    return concat(std::vector{(part(a, 0) * part(b, 0)) - (part(a, 1) * part(b, 1)),
                              (part(a, 0) * part(b, 1)) + (part(a, 1) * part(b, 0))},
                  1);
  };
  trial.output("complex product", both(product, x, y));
  BOOST_TEST(!contains(checked(trial, Stage::fused), "recomputing"));
}

BOOST_AUTO_TEST_CASE(spilled_registers_are_aligned) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1000}));
  OUTPUT_OF_X(tanh(x) * sigmoid(x) + erf(x));
  BOOST_TEST(contains(checked_for_8_lanes(trial, Stage::assembly), "$-32, %rsp"));
}

BOOST_AUTO_TEST_CASE(a_constant_mask_is_made_before_any_loop) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {300, 21}));
  OUTPUT_OF_X(reduce_max(x, 1));
  BOOST_TEST(trial.failure() == "");
  const Setting lanes("BRAZE_LANES", "16");
  const std::string code = dump_for("x86-64-v4", trial.graph());
  BOOST_TEST_REQUIRE(testing::contains(code, "kmov"));
  BOOST_TEST(code.rfind("kmov") < code.find("\n.LBB"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
