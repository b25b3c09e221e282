// Padding and pooling.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/support/outputs.h"

namespace braze::test {
namespace {

struct Pool {
  Shape input;
  PoolOptions options;
};

const std::vector<Pool> geometries = {
    {{2, 3, 70}, {.kernel = {4}, .strides = {3}, .padding = {{2}, {1}}, .ceil_mode = true}},
    {{2, 9, 67}, {.kernel = {3, 3}, .strides = {2, 2}, .padding = AutoPad::same_upper}},
    {{1, 8, 7, 19}, {.kernel = {2, 3}, .padding = AutoPad::same_lower, .channels_last = true}},
    {{1, 2, 5, 6, 21},
     {.kernel = {2, 3, 2},
      .dilations = {2, 1, 3},
      .padding = {1, 1, 1},
      .count_include_pad = true}},
};

const std::vector<Pool> corners = {
    {{0, 3, 8, 8}, {.kernel = {3, 3}}},
    {{1, 1, 1, 1}, {.kernel = {3, 3}, .padding = {1, 1}}},
    {{1, 2, 2, 3}, {.kernel = {7, 7}, .padding = {4, 4}, .count_include_pad = true}},
    {{1, 1, 9, 50}, {.kernel = {1, 1}, .strides = {4, 5}, .padding = AutoPad::same_lower}},
    {{1, 1, 9, 50}, {.kernel = {2, 4}, .strides = {3, 3}, .padding = AutoPad::valid}},
    {{1, 1, 6, 34},
     {.kernel = {3, 3},
      .strides = {2, 2},
      .padding = {1, 1},
      .ceil_mode = true,
      .count_include_pad = true}},
    {{1, 1, 5, 5}, {.kernel = {2, 2}, .strides = {2, 2}, .padding = {1, 1}, .ceil_mode = true}},
    {{1, 2, 11, 40}, {.kernel = {3, 3}, .dilations = {2, 5}, .padding = AutoPad::same_upper}},
    {{1, 13, 45, 3},
     {.kernel = {3, 3}, .strides = {2, 2}, .padding = {1, 1}, .channels_last = true}},
    {{2, 30, 4}, {.kernel = {5}, .padding = {2}, .channels_last = true}},
    {{1, 4, 5, 6, 17}, {.kernel = {2, 2, 2}, .strides = {1, 2, 2}, .channels_last = true}},
    {{1, 1, 3000}, {.kernel = {400}, .strides = {160}, .padding = {200}}},
    {{1, 1, 300, 700}, {.kernel = {5, 5}, .padding = {2, 2}}},
};

void check_pools(DType dtype, const std::vector<Pool>& pools) {
  Random random;
  for (const auto& [shape, windows] : pools) {
    const PoolOptions& options = windows;
    Trial trial;
    const Twin x = trial.input(random.array(dtype, shape, Fill::special));
    OUTPUT_OF_X(max_pool(x, options));
    OUTPUT_OF_X(max_pool_with_indices(x, options).indices);
    if (dtype != DType::boolean) OUTPUT_OF_X(avg_pool(x, options));
    if (is_float(dtype)) {
      OUTPUT_OF_X(lp_pool(x, 2, options));
      OUTPUT_OF_X(lp_pool(x, 1.5, options));
    }
    BOOST_TEST_INFO("on " << shape);
    BOOST_TEST(trial.failure() == "");
  }
}

void check_pool_and_shape(const Shape& input, bool averages, const PoolOptions& options,
                          const Shape& output) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, input));
  const Twin y = averages ? OUTPUT_OF_X(avg_pool(x, options)) : OUTPUT_OF_X(max_pool(x, options));
  BOOST_TEST((y.expr.shape() == output));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_SUITE(windows)

BOOST_DATA_TEST_CASE(padding_in_every_mode, all_types, dtype) {
  Random random;
  Trial trial;
  const Twin x = trial.input(random.array(dtype, {3, 37}, Fill::special));
  const Twin y = trial.input(random.array(dtype, {}));
  OUTPUT_OF_XY(pad(x, {1, 2}, {0, 70}, {.value = y}));
  for (const PadMode mode : {PadMode::edge, PadMode::reflect, PadMode::symmetric, PadMode::wrap}) {
    OUTPUT_OF_X(pad(x, {1, 2}, {2, 3}, {.mode = mode}));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(padding_crops_first_and_may_exceed_its_axis) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 4, 21}));
  for (const PadMode mode :
       {PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric, PadMode::wrap}) {
    OUTPUT_OF_X(pad(x, {2, 9, 50}, {1, 11, 45}, {.mode = mode}));
    OUTPUT_OF_X(pad(x, {0, -2, 30}, {0, 5, -4}, {.mode = mode}));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(constant_padding_fills_an_empty_axis) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::i16, {3, 0}));
  const Twin y = trial.number(-7);
  OUTPUT_OF_XY(pad(x, {0, 20}, {1, 1}, {.value = y}));
  OUTPUT_OF_X(pad(x, {1, 0}, {1, 0}, {.mode = PadMode::reflect}));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(constant_padding_may_crop_more_than_its_axis_holds) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {3, 4}));
  const Twin y = trial.input(Array::of(DType::f32, {}, {7}));
  OUTPUT_OF_XY(pad(x, {0, -6}, {0, 6}, {.value = y}));
  OUTPUT_OF_XY(pad(x, {9, 1}, {-5, -1}, {.value = y}));
  OUTPUT_OF_X(pad(x, {0, -5}, {0, 1}));
  BOOST_TEST(trial.failure() == "");
}

BOOST_DATA_TEST_CASE(pools_in_one_two_and_three_dimensions, all_types, dtype) {
  check_pools(dtype, geometries);
}

BOOST_AUTO_TEST_CASE(pools_at_their_corners) { check_pools(DType::f32, corners); }

BOOST_AUTO_TEST_CASE(pools_whose_windows_are_mostly_padding) {
  check_pools(DType::f32,
              {{{2, 5}, {.kernel = {41}, .padding = {20}}},
               {{2, 5}, {.kernel = {41}, .padding = {{40}, {0}}, .count_include_pad = true}},
               {{2, 7}, {.kernel = {60}, .strides = {19}, .padding = {{57}, {59}}}},
               {{2, 7}, {.kernel = {90}, .strides = {30}, .padding = {{63}, {85}}}},
               {{2, 8}, {.kernel = {30}, .strides = {2}, .dilations = {3}, .padding = {{80}, {9}}}},
               {{1, 40}, {.kernel = {301}, .padding = {{170}, {140}}}},
               {{1, 40}, {.kernel = {200}, .dilations = {2}, .padding = AutoPad::same_lower}},
               {{3, 4, 5}, {.kernel = {33, 20}, .padding = {17, 11}, .channels_last = true}}});
}

BOOST_DATA_TEST_CASE(global_and_adaptive_pools, all_types, dtype) {
  Trial trial;
  const Twin x = trial.input(Random().array(dtype, {2, 5, 7, 19}, Fill::special));
  for (const bool last : {false, true}) {
    OUTPUT_OF_X(global_max_pool(x, {.channels_last = last}));
    OUTPUT_OF_X(adaptive_max_pool(x, {3, 4}, {.channels_last = last}));
    if (dtype == DType::boolean) continue;
    OUTPUT_OF_X(global_avg_pool(x, {.channels_last = last}));
    OUTPUT_OF_X(adaptive_avg_pool(x, {9, 5}, {.channels_last = last}));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_DATA_TEST_CASE(the_padding_of_a_long_window_never_wins,
                     (std::array<std::int64_t, 5>{9, 13, 16, 17, 27}), kernel) {
  for (const std::int64_t dilation : {1, 2}) {
    Trial trial;
    const Twin x = trial.input(Random().array(DType::f32, {1, 3, 61}));
    const PoolOptions options{.kernel = {kernel}, .dilations = {dilation}, .padding = {kernel - 1}};
    OUTPUT_OF_X(max_pool(x, options));
    OUTPUT_OF_X(max_pool_with_indices(x, options).indices);
    BOOST_TEST(trial.failure() == "");
  }
}

BOOST_AUTO_TEST_CASE(stride_may_exceed_the_input) {
  check_pool_and_shape({1, 4, 3, 2}, true, {.kernel = {2, 2}, .strides = {3, 3}}, {1, 4, 1, 1});
}

BOOST_AUTO_TEST_CASE(window_may_exceed_the_input) {
  check_pool_and_shape({2, 3, 52, 60}, true,
                       {.kernel = {100, 100}, .strides = {5, 5}, .padding = {50, 50}},
                       {2, 3, 11, 13});
}

BOOST_AUTO_TEST_CASE(padding_may_be_at_the_ends_only) {
  check_pool_and_shape({1, 32, 112, 112}, false,
                       {.kernel = {3, 3}, .strides = {2, 2}, .padding = {{0, 0}, {1, 1}}},
                       {1, 32, 56, 56});
}

BOOST_AUTO_TEST_CASE(rows_may_be_narrower_than_a_vector) {
  check_pool_and_shape({1, 832, 14, 14}, false, {.kernel = {2, 2}}, {1, 832, 13, 13});
}

BOOST_AUTO_TEST_CASE(a_huge_value_stays_in_its_own_windows) {
  std::vector<Real> signal(500, 1);
  signal[100] = 1e30L;
  signal[300] = reference::infinity;
  Trial trial;
  const Twin x = trial.input(Array::of(DType::f32, {1, 1, 500}, signal));
  OUTPUT_OF_X(avg_pool(x, {.kernel = {64}}));
  OUTPUT_OF_X(sum(sliding_window(x, -1, 64), -1));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
