// Graphs whose obvious code would go one lane at a time fill whole registers, and are right.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include <regex>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

BOOST_AUTO_TEST_SUITE(lanes)

BOOST_AUTO_TEST_CASE(booleans_stay_in_registers_through_loops_and_branches) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::boolean, {21, 512}));
  OUTPUT_OF_X(reduce_max(x, 0));
  OUTPUT_OF_X(reduce_min(x, 1));
  OUTPUT_OF_X(concat(std::vector{x, slice(x, 0, 0, 1)}, 0));
  BOOST_TEST(!inserts_lanes(trial));
}

BOOST_DATA_TEST_CASE(rows_of_padding_compute_nothing,
                     (std::array{DType::boolean, DType::f16, DType::f32}), dtype) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {3, 5, 301}, Fill::coarse));
  OUTPUT_OF_X(pad(cast(abs(x), dtype), {2, 1, 3}, {1, 2, 0}, {.value = 1}));
  BOOST_TEST(contains(checked(trial, Stage::loops), "schedule = \"padding\""));
}

BOOST_AUTO_TEST_CASE(the_last_strip_of_few_rows_overlaps_the_one_before) {
  for (const std::int64_t rows : {5, 7, 27}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {3, 64, rows}));
    OUTPUT_OF_X(permute(x, {0, 2, 1}));
    BOOST_TEST(!contains(checked(trial, Stage::loops), "gather"));
  }
}

BOOST_AUTO_TEST_CASE(costly_functions_run_through_ragged_rows_as_one) {
  for (const std::int64_t columns : {10, 17, 18, 32}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {101, columns}));
    const Twin y = trial.input(Random(2).array(DType::f32, {101, 1}));
    OUTPUT_OF_XY(sum(exp(x - y), 1));
    OUTPUT_OF_XY(tanh(x * y));
    BOOST_TEST(static_cast<bool>(contains(checked(trial, Stage::fused), "costly function")) ==
                   (columns != 32),
               columns);
  }
}

BOOST_AUTO_TEST_CASE(costly_functions_leave_narrow_columns_and_parts) {
  for (const bool concatenates : {false, true}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {20, 30, 10}));
    concatenates ? OUTPUT_OF_X(concat(std::vector{tanh(x), exp(x)}, 2))
                 : OUTPUT_OF_X(reduce_max(tanh(x), 1));
    BOOST_TEST(contains(checked(trial, Stage::fused), "costly function"));
  }
}

BOOST_AUTO_TEST_CASE(a_few_dozen_narrow_rows_are_reduced_several_at_once) {
  for (const std::int64_t rows : {36, 41, 95}) {
    for (const std::int64_t columns : {3, 5}) {
      Trial trial;
      const Twin x = trial.input(Random().array(DType::f32, {9, rows, columns}, Fill::special));
      const Twin y = trial.input(Random(2).array(DType::f32, {9, rows, columns}, Fill::coarse));
      OUTPUT_OF_XY(reduce_max(x, 1) + sum(y, 1));
      BOOST_TEST(contains(checked(trial, Stage::fused), "would cut its rows short"));
    }
  }
}

BOOST_AUTO_TEST_CASE(spare_lanes_are_cleared_without_an_expansion) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {500, 10}));
  OUTPUT_OF_X(softmax(x));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(!contains(dump_for("x86-64-v4", trial.graph(), Stage::assembly), "expand"));
}

BOOST_AUTO_TEST_CASE(three_registers_of_totals_stay_whole) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {100, 24}));
  OUTPUT_OF_X(reduce_max(x, 0));
  BOOST_TEST(!inserts_lanes(trial));
}

BOOST_AUTO_TEST_CASE(three_registers_pass_to_the_function_for_large_angles) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f64, {9, 12}, Fill::special));
  const Twin y = trial.input(Random(2).array(DType::f64, {9, 1}));
  OUTPUT_OF_XY(cos(x * y));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(repeated_rows_are_transposed_in_registers) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {40, 21}));
  OUTPUT_OF_X(transpose(pad(x, {0, 0}, {0, 63}, {.mode = PadMode::wrap})));
  BOOST_TEST(contains(checked(trial, Stage::loops), "transposed"));
}

BOOST_DATA_TEST_CASE(narrow_columns_are_reduced_side_by_side,
                     (std::array<std::int64_t, 4>{2, 3, 7, 15}), columns) {
  for (const std::int64_t rows : {512, 1003}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {2, rows, columns}, Fill::coarse));
    OUTPUT_OF_X(sum(x, 1));
    OUTPUT_OF_X(reduce_max(x, {0, 1}));
    OUTPUT_OF_X(reduce_min(cast(x, DType::boolean), 1));
    BOOST_TEST(contains(checked(trial, Stage::fused), "too long to nest"));
  }
}

BOOST_AUTO_TEST_CASE(a_long_reduction_follows_memory_through_a_transpose) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {85, 3, 365}));
  OUTPUT_OF_X(reduce_max(permute(x, {1, 2, 0})));
  BOOST_TEST(!contains(checked(trial, Stage::loops), "gather"));
}

BOOST_AUTO_TEST_CASE(the_rows_of_a_last_block_merge) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1024, 23}, Fill::coarse));
  OUTPUT_OF_X(reduce_min(x));
  OUTPUT_OF_X(sum(x));
  BOOST_TEST(!contains(checked(trial, Stage::loops), "\"shuffle\""));
}

BOOST_AUTO_TEST_CASE(short_rows_merge_between_their_borders_in_any_tile) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {9001, 22}));
  OUTPUT_OF_X(tril(x, 3));
  OUTPUT_OF_X(triu(x, -8000));
  OUTPUT_OF_X(pad(x, {2, 0}, {700, 0}));
  OUTPUT_OF_X(concat(std::vector{x, slice(x, 0, 5, 8)}, 0));
  OUTPUT_OF_X(
      concat(std::vector{slice(x, 0, 0, 2), x, slice(x, 0, 5, 8), -x, slice(x, 0, 7, 8)}, 0));
  BOOST_TEST(!contains(checked(trial, Stage::fused), "iota"));
}

// Most tiles lack the row at the border, whose place in scratch would be far outside theirs.
BOOST_AUTO_TEST_CASE(a_tile_without_a_border_reads_nothing_for_it) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 1, 2048, 16}));
  OUTPUT_OF_X(max_pool(
      tanh(x), {.kernel = {3, 1}, .strides = {1, 1}, .padding = {PerAxis{1, 0}, PerAxis{0, 0}}}));
  const std::string code = checked(trial, Stage::llvm);
  BOOST_TEST_REQUIRE(contains(code, "load <"));
  // No load comes before the test of whether its loop runs.
  for (std::size_t at = 0; (at = code.find("load <", at + 1)) != std::string::npos;)
    BOOST_TEST(code.find("store <", at) < code.find("  br i1", at));
}

BOOST_AUTO_TEST_CASE(a_triangle_of_bytes_compares_bytes) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {400, 333}));
  OUTPUT_OF_X(triu(x, 5));
  OUTPUT_OF_X(tril(x, -40));
  BOOST_TEST(!contains(checked(trial, Stage::assembly), "vpcmpgtd"));
}

BOOST_AUTO_TEST_CASE(no_shuffle_is_an_instruction_that_stalls_avx_code) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {500, 3}));
  OUTPUT_OF_X(cast(concat(std::vector{x, x + x, x * x}, 1), DType::f32));
  BOOST_TEST(trial.failure() == "");
  const std::string code = dump_for("znver3", trial.graph());
  BOOST_TEST((!contains(code, "\textrq") && !contains(code, "\tinsertq")));
}

BOOST_DATA_TEST_CASE(short_rows_of_a_polynomial_waste_no_lanes,
                     (std::array<std::int64_t, 3>{10, 14, 20}), columns) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {203, columns}));
  const Twin y = trial.input(Random(2).array(DType::f32, {203, 1}));
  OUTPUT_OF_XY(exp(x - y));
  BOOST_TEST(contains(checked(trial, Stage::loops), "interleaved"));
}

BOOST_DATA_TEST_CASE(the_lanes_of_short_rows_are_joined_for_many_rows_at_once,
                     (std::array{DType::f32, DType::f64, DType::i32}), dtype) {
  for (const std::int64_t rows : {5, 19, 3001}) {
    Trial trial;
    const Twin x = trial.input(Random().array(dtype, {rows, 27}, Fill::special));
    const Twin y = trial.input(Random(2).array(dtype, {rows, 40}, Fill::coarse));
    OUTPUT_OF_XY(reduce_max(x, 1) - sum(y, 1));
    BOOST_TEST(contains(checked(trial, Stage::loops), "joined_together"));
  }
}

BOOST_AUTO_TEST_CASE(long_integers_are_exact_on_both_sides_of_the_short_way) {
  std::vector<Real> values;
  for (const Real limit : {0x1p31L, 0x1p51L, 0x1p52L, 0x1p53L, 0x1p62L}) {
    // Each has a vector to itself, since one large lane would take all the long way.
    for (const Real value : {limit - 1, limit, limit + 1, 1 - limit, -limit, -limit - 1})
      values.insert(values.end(), 64, value);
  }
  const Shape shape{std::ssize(values)};
  Trial trial;
  const Twin x = trial.input(Array::of(DType::i64, shape, values));
  const Twin y = trial.input(Random().array(DType::i64, shape, Fill::coarse));
  OUTPUT_OF_XY(x / y);
  OUTPUT_OF_XY(x / (x + y));
  OUTPUT_OF_XY(cast(x, DType::u64) / cast(abs(y), DType::u64));
  OUTPUT_OF_X(cast(cast(x, DType::f64) - 0.5, DType::i64));
  OUTPUT_OF_X(cast(cast(x, DType::f32), DType::i64));
  OUTPUT_OF_X(cast(cast(x, DType::f64) - 0.5, DType::u64));
  OUTPUT_OF_X(cast(cast(x, DType::f32), DType::u64));
  BOOST_TEST(contains(checked(trial, Stage::assembly), "vdivpd"));
}

BOOST_AUTO_TEST_CASE(a_scan_of_one_element_has_no_stage) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {50, 1}));
  OUTPUT_OF_X(cumsum(x, 1));
  OUTPUT_OF_X(cumsum(x, 1, {.exclusive = true}));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(!contains(dump(trial.graph(), Stage::fused), " scans "));
}

BOOST_AUTO_TEST_CASE(a_scan_down_wide_columns_takes_any_number_of_steps) {
  for (const std::int64_t steps : {5, 6, 7, 8, 13}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {steps, 2051}, Fill::coarse));
    OUTPUT_OF_X(cumsum(x, 0));
    OUTPUT_OF_X(cumsum(abs(x), 0));
    BOOST_TEST(trial.failure() == "", steps << " steps");
  }
}

BOOST_AUTO_TEST_CASE(a_period_that_no_vector_repeats_gets_a_loop) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {50, 6, 6}));
  OUTPUT_OF_X(tile(x, {1, 4, 1}));
  BOOST_TEST(!contains(checked(trial, Stage::loops), "gather"));
}

BOOST_AUTO_TEST_CASE(reflected_rows_of_a_transpose_share_no_vector) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::boolean, {1024, 16}));
  const Twin y = trial.input(Random(2).array(DType::boolean, {1024, 16}));
  OUTPUT_OF_XY(pad(permute(minimum(x, y), {1, 0}), {2, 1}, {2, 1}, {.mode = PadMode::reflect}));
  BOOST_TEST(std::ranges::count(checked(trial, Stage::assembly), '\n') < 3'000);
}

BOOST_AUTO_TEST_CASE(parts_are_joined_before_they_are_transposed) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::u8, {3, 50, 200}));
  const Twin y = trial.input(Random(2).array(DType::u8, {3, 33, 200}));
  OUTPUT_OF_XY(permute(concat(std::vector{x, y}, 1), {0, 2, 1}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "its user transposes it"));
}

BOOST_AUTO_TEST_CASE(a_sum_along_rows_leaves_the_lanes_to_the_other_parts) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 300, 16}));
  const Twin y = trial.input(Random(2).array(DType::f32, {5, 300}));
  OUTPUT_OF_XY(concat(std::vector{sum(x, 2), y}, 0));
  BOOST_TEST(contains(checked(trial, Stage::fused), "would take the lanes"));
}

BOOST_AUTO_TEST_CASE(tall_columns_of_a_concatenation_are_reduced_by_rows) {
  for (const bool is_transposed : {false, true}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {900, 301}, Fill::coarse));
    const Shape shape = is_transposed ? Shape{3, 900} : Shape{900, 3};
    const Twin y = trial.input(Random(2).array(DType::f32, shape, Fill::coarse));
    OUTPUT_OF_XY(argmin(concat(std::vector{x, is_transposed ? transpose(y) : y}, 1), 0));
    BOOST_TEST(contains(checked(trial, Stage::loops), "fold_by_rows"));
  }
}

BOOST_AUTO_TEST_CASE(a_broadcast_does_not_cut_the_columns_of_a_sum_short) {
  for (const std::int64_t rows : {1, 40}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {50, rows, 17}, Fill::coarse));
    const Twin y = trial.input(Random(2).array(DType::f32, {17}));
    OUTPUT_OF_XY(sum(x, 0) + y);
    BOOST_TEST(static_cast<bool>(contains(checked(trial, Stage::fused), "rows short")) ==
               (rows > 1));
  }
}

BOOST_AUTO_TEST_CASE(positions_are_compared_in_32_bits_with_any_bound) {
  const std::vector<Real> bounds = {
      -0x1p63L, -0x1p32L, -0x1p32L + 5, -0x1p31L - 1, -0x1p31L,    -1,
      0,        5,        0x1p31L - 1,  0x1p31L,      0x1p32L + 5, 0x1p63L - 1};
  std::vector<Real> positions(200, 5);
  std::ranges::copy(std::array<Real, 4>{-0x1p31L, 0x1p31L - 1, 0, -1}, positions.begin());
  Trial trial;
  const Twin x = trial.input(Array::of(DType::i32, {std::ssize(positions)}, positions));
  const Twin y = trial.input(Array::of(DType::i64, {std::ssize(bounds), 1}, bounds));
  OUTPUT_OF_XY(equal(cast(x, DType::i64), y));
  OUTPUT_OF_XY(not_equal(y, cast(x, DType::i64)));
  OUTPUT_OF_XY(less(cast(x, DType::i64), y));
  OUTPUT_OF_XY(less_equal(y, cast(x, DType::i64)));
  OUTPUT_OF_XY(greater(y, cast(x, DType::i64)));
  OUTPUT_OF_XY(greater_equal(cast(x, DType::i64), y));
  BOOST_TEST(!std::regex_search(checked(trial, Stage::assembly), std::regex("vpcmp(eq|gt)q")));
}

BOOST_AUTO_TEST_CASE(a_short_fold_around_a_large_window_stays_a_loop) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {9, 24, 128, 18}, Fill::coarse));
  OUTPUT_OF_X(argmin(argmin(max_pool(x, {.kernel = {7, 7}, .strides = {7, 7}}), 0), 0));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(std::ranges::count(dump_for("x86-64-v4", trial.graph(), Stage::loops), '\n') < 4'000);
}

BOOST_AUTO_TEST_CASE(a_rare_branch_is_tested_without_packing_its_masks) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {512}));
  OUTPUT_OF_X(exp(x));
  BOOST_TEST(!contains(checked_for_8_lanes(trial, Stage::assembly), "vpackss"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
