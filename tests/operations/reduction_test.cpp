// Reductions, softmax and the normalisations.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/support/outputs.h"

namespace braze::test {
namespace {

void output_reductions(Trial& trial, const Twin& x, const Axes& axes) {
  OUTPUT_OF_X(reduce_max(x, axes));
  OUTPUT_OF_X(reduce_min(x, axes, {.keep_dims = true}));
  if (x.shape().elements() > 0) {
    OUTPUT_OF_X(argmax(x, axes));
    OUTPUT_OF_X(argmin(x, axes, {.last = true}));
  }
  if (x.dtype() == DType::boolean) {
    OUTPUT_OF_X(any(x, axes));
    OUTPUT_OF_X(all(x, axes));
    return;
  }
  OUTPUT_OF_X(sum(x, axes));
  OUTPUT_OF_X(product(x, axes));
  OUTPUT_OF_X(mean(x, axes));
  OUTPUT_OF_X(l1_norm(x, axes));
  if (!is_float(x.dtype())) return;
  OUTPUT_OF_X(l2_norm(x, axes));
  OUTPUT_OF_X(logsumexp(x, axes));
  OUTPUT_OF_X(variance(x, axes));
  OUTPUT_OF_X(softmax(x, axes));
  OUTPUT_OF_X(log_softmax(x, axes));
  OUTPUT_OF_X(lp_normalize(x, axes));
  OUTPUT_OF_X(layer_norm(x, axes));
  OUTPUT_OF_X(rms_norm(x, axes));
}

void check_reductions(DType dtype, const Shape& shape, const Axes& axes, Fill fill) {
  Trial trial;
  output_reductions(trial, trial.input(Random().array(dtype, shape, fill)), axes);
  BOOST_TEST_INFO("over " << axes.list() << " of " << shape);
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_SUITE(reductions)

BOOST_DATA_TEST_CASE(along_rows, all_types, dtype) {
  check_reductions(dtype, {40, 77}, -1, Fill::special);
}

BOOST_DATA_TEST_CASE(down_columns, all_types, dtype) {
  check_reductions(dtype, {9, 77}, 0, Fill::special);
}

BOOST_DATA_TEST_CASE(over_nothing, all_types, dtype) {
  check_reductions(dtype, {3, 0}, 1, Fill::ordinary);
}

BOOST_AUTO_TEST_CASE(over_any_axes) {
  for (const Axes& axes : {Axes(1), Axes{0, 2}, Axes{1, 2}, Axes::all(), Axes()}) {
    check_reductions(DType::f32, {5, 6, 19}, axes, Fill::coarse);
  }
  check_reductions(DType::f32, {}, Axes::all(), Fill::ordinary);
  check_reductions(DType::f32, {0, 3}, 1, Fill::ordinary);
}

BOOST_AUTO_TEST_CASE(over_short_rows_and_long_ones) {
  check_reductions(DType::f32, {1001, 3}, -1, Fill::special);
  check_reductions(DType::f32, {2, 40'003}, -1, Fill::coarse);
  check_reductions(DType::f32, {20'003, 3}, 0, Fill::coarse);
}

BOOST_DATA_TEST_CASE(under_a_mask, float_types, dtype) {
  Random random;
  Trial trial;
  const Twin x = trial.input(random.array(dtype, {12, 37}, Fill::special));
  // The first row has no true element.
  const Twin y = trial.input(tril(random.array(DType::boolean, {12, 37}), -1));
  OUTPUT_OF_XY(mean(x, -1, {.mask = y}));
  OUTPUT_OF_XY(variance(x, -1, {.mask = y}));
  OUTPUT_OF_XY(variance(x, 0, {.mask = y, .correction = 1}));
  OUTPUT_OF_XY(softmax(x, -1, {.mask = y}));
  BOOST_TEST(trial.failure() == "");
}

// The maximum may miss the NaN, or lose the large element on its account.
BOOST_DATA_TEST_CASE(one_nan_spoils_its_whole_row_of_a_softmax, float_types, dtype) {
  for (const std::int64_t length : {10, 37, 150}) {
    std::vector<Real> values(length * length, -1);
    for (std::int64_t row = 0; row < length; ++row) {
      values[(row * length) + (row * 7 % length)] = 1000;
      if (row % 4 != 0) values[(row * length) + row] = std::numeric_limits<Real>::quiet_NaN();
    }
    Trial trial;
    const Twin x = trial.input(Array::of(dtype, {length, length}, values));
    OUTPUT_OF_X(softmax(x, 1));
    OUTPUT_OF_X(softmax(x, 0));
    OUTPUT_OF_X(log_softmax(x, 1));
    BOOST_TEST(trial.failure() == "");
  }
}

BOOST_DATA_TEST_CASE(normalisations_by_channel, float_types, dtype) {
  Random random;
  Trial trial;
  const Twin x = trial.input(random.array(dtype, {2, 6, 7, 6}));
  const Twin y = trial.input(random.array(dtype, {6}));
  for (const bool last : {false, true}) {
    OUTPUT_OF_XY(instance_norm(x, {.scale = y, .channels_last = last}));
    OUTPUT_OF_XY(group_norm(x, 3, {.scale = y, .bias = y, .channels_last = last}));
    OUTPUT_OF_XY(batch_norm(x, y, abs(y), {.bias = y, .epsilon = 0.1, .channels_last = last}));
  }
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(a_large_mean_does_not_swamp_the_variance) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {3, 50}, Fill::coarse) + 10'000);
  OUTPUT_OF_X(variance(x, -1));
  OUTPUT_OF_X(layer_norm(x));
  BOOST_TEST(trial.failure() == "");
}

BOOST_AUTO_TEST_CASE(long_sums_do_not_stall) {
  constexpr int count = 1 << 25;
  const std::vector<float> ones(2 * count, 1);
  const auto total = [&](const Shape& shape, const Axes& axes) {
    Graph graph;
    graph.output("y", reduce_min(sum(graph.input("x", DType::f32, shape), axes)));
    return compile(graph)(View(ones, shape)).at({}).as<float>();
  };
  BOOST_TEST(total({count}, 0) == count);
  BOOST_TEST(total({count, 2}, 0) == count);
  BOOST_TEST(total({count / 2, 2, 2}, {0, 2}) == count);
}

BOOST_AUTO_TEST_CASE(tensors_may_have_more_than_four_billion_elements) {
  constexpr std::int64_t rows = (1 << 16) + 1;
  constexpr std::int64_t columns = 1 << 16;
  const Shape shape{rows, columns};
  // Each row starts one element after the last, so only the final element is 1.
  std::vector<std::uint8_t> bytes(rows + columns - 1);
  bytes.back() = 1;
  const View view(bytes, Layout::strided(shape, {1, 1}));
  Graph graph;
  const Expr x = graph.input("x", DType::u8, shape);
  graph.output("greatest", reduce_max(x));
  graph.output("last", slice(flatten(x), 0, -1, INT64_MAX));
  const std::vector<Tensor> results =
      compile(graph, {.input_layouts = {view.layout()}}).call({view});
  BOOST_TEST(results[0].at({}).as<int>() == 1);
  BOOST_TEST(results[1].at({0}).as<int>() == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
