// Gathers and resizes load each element few times, and are right.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/fusion/schedules.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

using testing::contains;

bool gathers_across_planes(Trial& trial) {
  return contains(dump_for("x86-64-v3", trial.graph(), Stage::fused), "across its planes");
}

BOOST_AUTO_TEST_SUITE(gathers)

BOOST_DATA_TEST_CASE(a_resize_shuffles_windows_of_its_rows,
                     (std::array{DType::u8, DType::f16, DType::f32}), dtype) {
  for (const std::int64_t columns : {48, 64, 150, 250}) {
    Trial trial;
    const Twin x = trial.input(Random().array(dtype, {3, 5, 101}, Fill::coarse));
    OUTPUT_OF_X(resize(x, {3, 5, columns}));
    OUTPUT_OF_X(resize(cast(x, DType::f32), {3, 7, columns}, {.mode = Interpolation::linear}));
    BOOST_TEST(contains(checked(trial, Stage::loops), "near_gather"));
  }
}

BOOST_AUTO_TEST_CASE(indices_that_leave_their_window_are_still_gathered) {
  constexpr std::int64_t length = 96;
  std::vector<Real> indices;
  for (std::int64_t i = 0; i < length; ++i) {
    // In turn, a register ascends, descends, stays at the end, and has one lane far away.
    const std::array ways = {i, length - 1 - i, length - 1, i % 8 == 5 ? 0 : i};
    indices.push_back(static_cast<Real>(ways.at(i / 16 % 4)));
  }
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {4, length}));
  const Twin y = trial.input(Array::of(DType::i32, {length}, indices));
  OUTPUT_OF_XY(gather(x, y, 1));
  BOOST_TEST(contains(checked(trial, Stage::loops), "near_gather"));
}

BOOST_AUTO_TEST_CASE(what_a_gather_would_load_many_times_is_stored) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {4, 250}));
  const Twin y = trial.input(Random(2).array(DType::f32, {4, 250}));
  OUTPUT_OF_XY(resize(x + y, {4, 100}, {.mode = Interpolation::linear}));
  BOOST_TEST(contains(checked(trial, Stage::fused), "far apart"));
}

BOOST_AUTO_TEST_CASE(columns_are_reduced_before_many_are_gathered) {
  for (const std::int64_t count : {4, 300}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::i32, {50, 500}));
    const Twin y = trial.input(Random(2).array(DType::u8, {count}));
    OUTPUT_OF_XY(gather(reduce_max(x, 0), cast(y, DType::i32)));
    BOOST_TEST(static_cast<bool>(contains(checked(trial, Stage::fused), "would be gathered")) ==
               (count == 300));
  }
}

BOOST_DATA_TEST_CASE(many_planes_are_gathered_by_each_index, (std::array{false, true}), blends) {
  const Interpolation mode = blends ? Interpolation::linear : Interpolation::nearest;
  for (const std::int64_t planes : {3, 8, 21}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {2, planes, 7, 9}, Fill::coarse));
    const Twin y = trial.input(Random(2).array(DType::f32, {2, 55, 2}, Fill::coarse));
    OUTPUT_OF_XY(grid_sample(x, y / 4, {.mode = mode}));
    OUTPUT_OF_XY(reduce_max(grid_sample(abs(x), y / 8, {.mode = mode}), 2));
    BOOST_TEST(trial.failure() == "");
    BOOST_TEST(gathers_across_planes(trial) == (planes > 3));
    BOOST_TEST(!contains(dump_for("x86-64-v3", trial.graph(), Stage::fused), "transposes it"));
  }
}

BOOST_AUTO_TEST_CASE(planes_that_are_hardly_read_are_not_transposed) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 16, 30, 30}, Fill::coarse));
  const Twin y = trial.input(Random(2).array(DType::f32, {1, 20, 2}, Fill::coarse));
  OUTPUT_OF_XY(grid_sample(x, y / 4, {}));
  BOOST_TEST(trial.failure() == "");
  BOOST_TEST(!gathers_across_planes(trial));
}

BOOST_AUTO_TEST_CASE(a_transpose_is_stored_before_many_of_its_rows_are_gathered) {
  for (const std::int64_t count : {4, 300}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {150, 261}));
    const Twin y = trial.input(Random(2).array(DType::u8, {count}));
    OUTPUT_OF_XY(gather(transpose(x), cast(y, DType::i32), 0));
    BOOST_TEST(static_cast<bool>(contains(checked(trial, Stage::fused), "from columns")) ==
               (count == 300));
  }
}

BOOST_AUTO_TEST_CASE(rows_share_the_work_on_their_indices) {
  for (const std::int64_t rows : {7, 150}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {rows, 300}));
    const Twin y = trial.input(Random(2).array(DType::u8, {203}));
    OUTPUT_OF_XY(gather(x, cast(y, DType::i32), 1));
    OUTPUT_OF_X(pad(resize(x, {rows, 190}), {200, 0}, {200, 0}));
    BOOST_TEST(contains(checked(trial, Stage::loops), "\"rows_inside\""));
  }
}

BOOST_AUTO_TEST_CASE(constant_indices_in_a_few_straight_lines_make_a_view) {
  const std::vector<std::pair<std::vector<Real>, bool>> cases = {
      {{2, 1, 0}, true}, {{1, 0, 3, 2}, true},          {{-1, 0, 0, 5, -7}, true},
      {{6, 3}, true},    {{0, 1, 2, 3, 3, 3, 2}, true}, {{3, 0, 6, 1, 5, 2, 4}, false}};
  for (const auto& [indices, is_view] : cases) {
    for (const DType dtype : {DType::i32, DType::i64}) {
      Trial trial;
      const Twin x = trial.input(Random().array(DType::u8, {7, 45, 7}));
      const Twin y = trial.constant(Array::of(dtype, {std::ssize(indices)}, indices));
      OUTPUT_OF_XY(gather(x, y, 0));
      OUTPUT_OF_XY(gather(x, y, 2));
      BOOST_TEST(!contains(checked(trial, Stage::graph), "braze.gather") == is_view);
    }
  }
}

BOOST_AUTO_TEST_CASE(narrow_indices_are_clamped_at_both_ends) {
  const std::vector<Real> values = {-0x1p31L, -101, -100, -1, 0, 99, 100, 0x1p31L - 1};
  std::vector<Real> indices;
  for (int copy = 0; copy < 9; ++copy) indices.insert(indices.end(), values.begin(), values.end());
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {100}));
  const Twin y = trial.input(Array::of(DType::i32, {std::ssize(indices)}, indices));
  for (const DType dtype : {DType::i32, DType::u32, DType::u16, DType::u8}) {
    trial.output(to_string(dtype),
                 OF_XY(gather(x, cast(y, dtype), 0, {.out_of_range = OutOfRange::clamp})));
  }
  BOOST_TEST(!contains(checked(trial, Stage::assembly), "vpcmpgtq"));
}

BOOST_DATA_TEST_CASE(a_short_row_is_looked_up_in_registers,
                     (std::array{DType::u8, DType::f16, DType::f32}), dtype) {
  for (const std::int64_t length : {2, 3, 7, 8, 12, 16, 17, 31, 33, 64}) {
    for (const std::int64_t count : {21, 67}) {
      std::vector<Real> indices;
      indices.reserve(count);
      for (std::int64_t i = 0; i < count; ++i)
        indices.push_back(static_cast<Real>((i * 37 % (2 * length)) - length));
      Trial trial;
      const Twin x = trial.input(Random().array(dtype, {5, length}));
      const Twin y = trial.input(Array::of(DType::i64, {count}, indices));
      OUTPUT_OF_XY(gather(x, y, 1));
      BOOST_TEST(trial.failure() == "", count << " of " << length);
      const Setting lanes("BRAZE_LANES", "16");
      BOOST_TEST(!contains(dump_for("x86-64-v4", trial.graph(), Stage::loops), "\"gather\""),
                 count << " of " << length);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
