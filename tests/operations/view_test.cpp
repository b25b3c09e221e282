// Views, gathers, resizing, and the layouts of arguments and results.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/support/outputs.h"

namespace braze::test {
namespace {

// One type of each size, and those that are converted as they are read.
constexpr std::array stored_types = {DType::u8,  DType::i16, DType::f32,
                                     DType::f64, DType::f16, DType::boolean};

BOOST_AUTO_TEST_SUITE(views)

BOOST_DATA_TEST_CASE(every_view, all_types, dtype) {
  Random random;
  Trial trial;
  const Twin x = trial.input(random.array(dtype, {4, 6, 38}, Fill::special));
  const Twin y = trial.input(random.array(dtype, {4, 6, 38}));
  OUTPUT_OF_X(reshape(transpose(x), {19, -1}));
  OUTPUT_OF_X(squeeze(unsqueeze(flatten(x, 0, 1), {0, -1})));
  OUTPUT_OF_X(permute(x, {2, 0, 1}));
  OUTPUT_OF_X(slice(x, -1, 1, INT64_MAX, 2));
  OUTPUT_OF_X(slice(x, -1, -2, INT64_MIN, -3));
  OUTPUT_OF_X(slice(x, 1, 4, 2));
  OUTPUT_OF_X(flip(x, {0, 2}));
  OUTPUT_OF_X(broadcast(slice(x, 2, 5, 6), {2, 4, 6, 21}));
  OUTPUT_OF_X(tile(x, {1, 2, 3}));
  OUTPUT_OF_X(split(x, 2, {20, 0, 18})[2]);
  OUTPUT_OF_XY(concat(std::vector{x, slice(y, 2, 0, 0), slice(y, 2, 0, 5), x}, -1));
  OUTPUT_OF_XY(stack(std::vector{x, y, x}, -1));
  OUTPUT_OF_X(sliding_window(x, 2, 3, 2, 4));
  OUTPUT_OF_X(depth_to_space(x, 2));
  OUTPUT_OF_X(space_to_depth(x, 2, BlockOrder::channels_outer));
  OUTPUT_OF_X(tril(x, 17));
  OUTPUT_OF_X(triu(x, -1));
  OUTPUT_OF_X(resize(x, {4, 9, 25}));
  trial.output("iota", {.expr = trial.graph().iota({2, 300}, -1, dtype),
                        .array = reference::iota({2, 300}, -1, dtype)});
  BOOST_TEST(trial.failure() == "");
}

BOOST_DATA_TEST_CASE(gathers_take_and_give_every_type, all_types, dtype) {
  const DType index_type = is_integer(dtype) ? dtype : DType::i64;
  std::vector<Real> indices = special_values(index_type);
  if (is_signed_integer(index_type)) indices.insert(indices.end(), {-20, -21, 19, 20});
  Trial trial;
  const Twin x = trial.input(Random().array(dtype, {20, 20}));
  const Twin y = trial.input(Array::of(index_type, {indices.size()}, indices));
  for (const OutOfRange policy : {OutOfRange::clamp, OutOfRange::fill}) {
    OUTPUT_OF_XY(gather(x, y, 0, {.out_of_range = policy, .fill = 1}));
    OUTPUT_OF_XY(take_along_axis(x, unsqueeze(y, 0), 1, {.out_of_range = policy}));
    OUTPUT_OF_XY(dynamic_slice(x, 1, reshape(slice(y, 0, 6, 7), {}), 19, {.out_of_range = policy}));
  }
  OUTPUT_OF_XY(gather(x, rem(y, 20), -1));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(resizing_follows_each_convention) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {6, 23}));
  for (const ResizeCoordinates coordinates :
       {ResizeCoordinates::half_pixel, ResizeCoordinates::pytorch_half_pixel,
        ResizeCoordinates::align_corners, ResizeCoordinates::asymmetric}) {
    OUTPUT_OF_X(resize(x, {1, 50}, {.mode = Interpolation::linear, .coordinates = coordinates}));
    OUTPUT_OF_X(resize(x, {13, 9}, {.mode = Interpolation::linear, .coordinates = coordinates}));
    for (const NearestRounding rounding : {NearestRounding::half_down, NearestRounding::half_up,
                                           NearestRounding::floor, NearestRounding::ceil}) {
      OUTPUT_OF_X(resize(x, {3, 46}, {.coordinates = coordinates, .rounding = rounding}));
    }
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(index_maps_round_down_and_stack) {
  const auto skew = []<typename T>(const std::vector<T>& at) {
    return std::vector<T>{(at[1] - 7) / 3 + at[0], abs((at[1] - 11) % -9) + minimum(at[0], 2)};
  };
  const auto element = []<typename T>(const std::vector<T>&) { return std::vector<T>{2, 3}; };
  const auto nowhere = []<typename T>(const std::vector<T>&) { return std::vector<T>{}; };
  Trial trial;
  const Twin x = trial.input(Random().array(DType::i32, {9, 10}));
  OUTPUT_OF_X(reindex(x, {7, 35}, skew, -1));
  OUTPUT_OF_X(reindex(reindex(x, {7, 9}, skew, -1), {5, 40}, skew, -2));
  OUTPUT_OF_X(reindex(reindex(x, {}, element), {3}, nowhere));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(scatter_leaves_the_rest_and_drops_what_falls_outside) {
  const auto spread = []<typename T>(const std::vector<T>& at) {
    return std::vector<T>{at[0] - 1, 2 * at[1] + 1};
  };
  const auto fold = []<typename T>(const std::vector<T>& at) {
    return std::vector<T>{at[1] / 8, at[0], at[1] % 8};
  };
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {5, 35}));
  OUTPUT_OF_X(scatter(relu(x), {3, 64}, spread));
  OUTPUT_OF_X(scatter(-x, {5, 5, 8}, fold));
  BOOST_TEST(trial.failure() == "");
}

BOOST_DATA_TEST_CASE(every_layout_is_read_and_written, stored_types, dtype) {
  const Shape shape{3, 19, 37};
  Random random;
  for (int kind = 0; kind < std::ssize(layout_names); ++kind) {
    Trial trial;
    const Twin x = trial.input(random.array(dtype, shape),
                               random.layout(shape, static_cast<LayoutKind>(kind)));
    const Twin y = trial.input(random.array(dtype, shape));
    OUTPUT_OF_XY(maximum(x, y));
    if (kind < writable_layouts) {
      trial.output("y", y, {.layout = random.layout(shape, static_cast<LayoutKind>(kind))});
    }
    BOOST_TEST_INFO(layout_names[kind]);
    BOOST_TEST(trial.failure() == "");
  }
}

BOOST_AUTO_TEST_CASE(outputs_may_overlap_inputs) {
  for (const int shift : {0, 1, 50}) {
    for (int kind = 0; kind < 4; ++kind) {
      Trial trial;
      const Twin x = trial.input(Random().array(DType::f32, {45, 45}));
      const std::array results = {OF_X(x * 2), OF_X(transpose(x)), OF_X(softmax(x)),
                                  OF_X(avg_pool(x, {.kernel = {3, 3}, .padding = {1, 1}}))};
      trial.output("y", results[kind], {.buffer = 0, .shift = shift});
      OUTPUT_OF_X(sum(x, 0));
      BOOST_TEST_INFO("result " << kind << ", shifted by " << shift);
      BOOST_TEST(trial.failure() == "");
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
