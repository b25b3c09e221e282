// Long parts of a concatenation, a padding or a flattened tensor are vectorised, wherever blocks
// and tiles cut them.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

/// Adds the concatenation of inputs whose last axes have `lengths`.
Twin joined(Trial& trial, DType dtype, std::int64_t rows,
            const std::vector<std::int64_t>& lengths) {
  Random random;
  Twin all = trial.input(random.array(dtype, {rows, lengths.front()}, Fill::coarse));
  for (const std::int64_t length : std::span(lengths).subspan(1)) {
    all = both([](const auto& a, const auto& b) { return concat(std::vector{a, b}, 1); }, all,
               trial.input(random.array(dtype, {rows, length}, Fill::coarse)));
  }
  return all;
}

void check_runs_between_borders(const Trial& trial) {
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(uses(trial.run().executable, "between_borders"));
}

BOOST_AUTO_TEST_SUITE(borders)

BOOST_DATA_TEST_CASE(the_blocks_of_a_long_reduction_cross_its_parts,
                     (std::array{DType::f32, DType::f64, DType::i8}), dtype) {
  Trial trial;
  // The parts end inside a block, at its end, and just after it.
  const Twin x = joined(trial, dtype, 2, {9001, 3287, 1, 7, 70, 8003});
  OUTPUT_OF_X(sum(x, 1));
  OUTPUT_OF_X(reduce_max(x, 1));
  OUTPUT_OF_X(argmin(x, 1));
  check_runs_between_borders(trial);
}

BOOST_AUTO_TEST_CASE(short_rows_that_wrap_are_vectorised) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {3, 19, 14}));
  OUTPUT_OF_X(pad(x, {0, 0, 3}, {0, 0, 3}, {.mode = PadMode::wrap}));
  check_uses(trial, "shuffle");
}

BOOST_AUTO_TEST_CASE(parts_are_stored_before_data_chooses_among_their_pieces) {
  Trial trial;
  const Twin x = joined(trial, DType::f32, 1, {700, 3, 1, 500});
  const Twin y = trial.input(Array::of(DType::i64, {4}, {1, 3, 2, 0}));
  OUTPUT_OF_XY(gather(reshape(x, {4, 301}), y, 0));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(!uses(trial.run().executable, "gather"));
}

BOOST_AUTO_TEST_CASE(the_blocks_of_a_long_reduction_cross_its_padding) {
  for (const PadMode mode : {PadMode::constant, PadMode::edge, PadMode::reflect}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {15'001}, Fill::coarse));
    OUTPUT_OF_X(sum(pad(x, {6001}, {5003}, {.mode = mode}), 0));
    check_runs_between_borders(trial);
  }
}

BOOST_AUTO_TEST_CASE(a_deep_border_may_hide_behind_a_shallow_one) {
  Trial trial;
  const Twin x = joined(trial, DType::f32, 1, {9001, 9000});
  OUTPUT_OF_X(reduce_max(pad(x, {0, 2}, {0, 2}, {.mode = PadMode::edge}), 1));
  check_runs_between_borders(trial);
}

BOOST_AUTO_TEST_CASE(tiles_cut_many_long_parts) {
  Trial trial;
  const Twin x = joined(trial, DType::f32, 1, {30'001, 5, 20'000, 9999, 64, 40'003, 1, 30'000});
  OUTPUT_OF_X(tanh(x));
  OUTPUT_OF_X(flip(x, 1) * 2);
  OUTPUT_OF_X(slice(x, 1, 1, 130'000, 3) + 1);
  check_runs_between_borders(trial);
}

BOOST_AUTO_TEST_CASE(a_sum_keeps_its_bits_as_the_borders_move) {
  std::vector<float> values(40'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 1 / static_cast<float>(i % 997 + 3);
  const Function whole = jit([](const Expr& x) { return sum(x, 0); });
  const Function parts =
      jit([](const Expr& a, const Expr& b) { return sum(concat({a, b}, 0), 0); });
  const Tensor expected = whole(View(values, {40'000}));
  for (const std::int64_t first : {20'001, 20'002, 12'288, 17'777, 39'990, 33, 4095}) {
    const std::span all(values);
    const Tensor actual =
        parts(View(all.first(first), {first}), View(all.subspan(first), {40'000 - first}));
    BOOST_TEST(actual.values<float>()[0] == expected.values<float>()[0], "at " << first);
  }
}

BOOST_DATA_TEST_CASE(flattened_rows_need_no_gather, (std::array<std::int64_t, 3>{23, 301, 5003}),
                     length) {
  Trial trial;
  Random random;
  const Twin x = trial.input(random.array(DType::f32, {40'000 / length, length}, Fill::coarse));
  const Twin y = trial.input(random.array(DType::f32, {length}, Fill::coarse));
  OUTPUT_OF_XY(sum(flatten(x * y), 0));
  OUTPUT_OF_XY(pad(flatten(x - y), {3}, {70}));
  OUTPUT_OF_XY(flip(flatten(x + y), 0));
  OUTPUT_OF_XY(concat(std::vector{y, flatten(x * y)}, 0));
  OUTPUT_OF_XY(reduce_min(flatten(concat(std::vector{x, x * y}, 1)), 0));
  check_uses(trial, "periods");
  // This one gathers the winners of its blocks.
  OUTPUT_OF_XY(argmax(flatten(x + y), 0));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(a_reshape_that_cuts_across_rows_needs_no_gather) {
  Trial trial;
  Random random;
  const Twin x = trial.input(random.array(DType::f32, {70, 101}));
  const Twin y = trial.input(random.array(DType::f32, {101}));
  OUTPUT_OF_XY(reshape(x * y, {101, 70}) + reshape(y, {101, 1}));
  check_uses(trial, "periods");
}

BOOST_AUTO_TEST_CASE(a_tile_takes_short_flattened_rows_whole) {
  Trial trial;
  Random random;
  const Twin x = trial.input(random.array(DType::f32, {5, 3000, 13}));
  const Twin y = trial.input(random.array(DType::f32, {39'000}));
  OUTPUT_OF_XY(flatten(reduce_max(x * slice(y, 0, 0, 13), 0)) + y);
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(!uses(trial.run().executable, "gather"));
}

BOOST_AUTO_TEST_CASE(a_sum_keeps_its_bits_as_flattened_rows_change) {
  std::vector<float> values(60'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 1 / static_cast<float>(i % 997 + 3);
  const std::vector<float> ones(values.size(), 1);
  const Function whole = jit([](const Expr& x) { return sum(x, 0); });
  const Function rows = jit([](const Expr& x, const Expr& w) { return sum(flatten(x * w), 0); });
  const Tensor expected = whole(View(values, {60'000}));
  for (const std::int64_t length : {300, 250, 1875, 6000, 75, 20, 12, 3}) {
    const Tensor actual = rows(View(values, {60'000 / length, length}),
                               View(std::span(ones).first(length), {length}));
    BOOST_TEST(actual.values<float>()[0] == expected.values<float>()[0], "rows of " << length);
  }
}

BOOST_AUTO_TEST_CASE(short_rows_run_on_between_the_borders_above_and_below_them) {
  Trial trial;
  Random random;
  const Twin x = trial.input(random.array(DType::u8, {50, 18, 19}));
  const Twin y = trial.input(random.array(DType::u8, {50, 3, 19}));
  OUTPUT_OF_XY(concat(std::vector{y, x, slice(y, 1, 1, 2), x, y}, 1));
  check_uses(trial, "interior");
  OUTPUT_OF_XY(concat(std::vector{y, flip(y, 1), x}, 1) + 1);
  OUTPUT_OF_X(tanh(cast(pad(x, {0, 2, 0}, {0, 3, 0}, {.mode = PadMode::reflect}), DType::f32)));
  BOOST_TEST(trial.failure() == "");
}

// Only the columns from 1 on are needed, so the rows of the stack start there.
BOOST_AUTO_TEST_CASE(rows_that_start_late_do_not_merge_across_borders) {
  for (const std::int64_t columns : {3, 6}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {3, 1, columns}));
    const Twin y = trial.input(Random(2).array(DType::f32, {3, 1, columns}));
    OUTPUT_OF_XY(
        pad(tanh(concat(std::vector{x, y}, 1)), {0, 5, -1}, {0, 3, 1}, {.mode = PadMode::wrap}));
    BOOST_TEST(trial.failure() == "");
  }
}

BOOST_AUTO_TEST_CASE(sums_and_differences_of_positions_are_borders) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {40, 70}));
  const auto positions = [&](int axis) {
    return Twin{trial.graph().iota(x.shape(), axis), reference::iota(x.shape(), axis)};
  };
  const Twin y =
      both([](const auto& i, const auto& j) { return j - i + 3; }, positions(0), positions(1));
  OUTPUT_OF_XY(where(equal(y, 5), x, 0));
  OUTPUT_OF_XY(where(less(flip(y, {0}) + y, 20), x, 0));
  // This sum wraps, and so is no formula of the positions.
  OUTPUT_OF_XY(where(less(cast(y, DType::i32) + (INT32_MAX - 9), 0), x, 0));
  const std::string fused = checked(trial, Stage::fused);
  BOOST_TEST(!testing::contains(fused, "braze.equal"));
  BOOST_TEST(testing::contains(fused, "braze.less"));
}

BOOST_AUTO_TEST_CASE(windows_are_right_whether_they_meet_a_reflected_border_or_miss_it) {
  for (const PadMode mode : {PadMode::reflect, PadMode::edge}) {
    for (const std::int64_t window : {37, 80, 200}) {
      Trial trial;
      Twin x = trial.input(Random().array(DType::f32, {2, 1, 9001}, Fill::coarse));
      x = OF_X(pad(x, {0, 0, 150}, {0, 0, 150}, {.mode = mode}));
      OUTPUT_OF_X(avg_pool(x, {.kernel = {window}, .strides = {window}}));
      OUTPUT_OF_X(max_pool(x, {.kernel = {window}, .strides = {window}}));
      BOOST_TEST(trial.failure() == "", "windows of " << window);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_rows_past_a_diagonal_find_no_position_by_dividing) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {3, 231, 22}));
  OUTPUT_OF_X(tril(x));
  BOOST_TEST(!testing::contains(checked(trial, Stage::assembly), "vpmuludq"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
