// Kinds of fault that users have reported against other engines, each with the right value.

#include <boost/test/unit_test.hpp>
#include <cmath>

#include "tests/onnx/models.h"

namespace braze::onnx_testing {
namespace {

Tensor row(std::initializer_list<float> values) { return f32({1, 1, values.size()}, values); }
Tensor f16(double value) { return list({Float16(value)}); }

// `step` reads `@` and defines `$`. It is applied `count` times to `a`, to give `y`.
std::string repeated(const std::string& step, int count) {
  std::string nodes = "v0 = Identity(a) ";
  for (int i = 0; i < count; ++i) {
    for (const char c : step + " ") {
      nodes +=
          c == '@' || c == '$' ? "v" + std::to_string(c == '@' ? i : i + 1) : std::string(1, c);
    }
  }
  return nodes + "y = Identity(v" + std::to_string(count) + ")";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pitfalls)

BOOST_AUTO_TEST_CASE(average_pools_count_the_right_elements) {
  expect(
      "y = AveragePool<kernel_shape = [3], strides = [2], pads = [1, 0], ceil_mode = 1,"
      "                count_include_pad = 1>(a)",
      {row({3, 6, 9})}, {row({3, 7.5})});
  expect("y = AveragePool<kernel_shape = [2], dilations = [2], pads = [2, 1]>(a)", {row({1, 2, 5})},
         {row({1, 2, 3, 2})});
  expect("y = AveragePool<kernel_shape = [1], strides = [4], auto_pad = \"SAME_LOWER\">(a)",
         {counting({1, 1, 8})}, {row({0, 4})});
}

BOOST_AUTO_TEST_CASE(max_pools_place_their_windows) {
  expect("y = MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(a)",
         {row({-1, -2, -3})}, {row({-1, -2})});
  expect("y = MaxPool<kernel_shape = [2], strides = [2], auto_pad = \"SAME_LOWER\">(a)",
         {row({1, 2, 3, 4, 5})}, {row({1, 3, 5})});
  expect("p = Pad(a, b) y = MaxPool<kernel_shape = [2]>(p)",
         {row({-1, -2}), i64({0, 0, 1, 0, 0, 0})}, {row({0, -1})});
}

BOOST_AUTO_TEST_CASE(max_pools_compare_special_values) {
  expect("y, y1 = MaxPool<kernel_shape = [2], pads = [1, 0]>(a)", {row({-inf, -inf, -inf})},
         {row({-inf, -inf, -inf}), i64({1, 1, 3}, {0, 0, 1})});
  expect("y = MaxPool<kernel_shape = [3]>(a)", {row({1, 2, nan, 3, 4, 5})},
         {row({nan, nan, nan, 5})});
  expect("y = MaxPool<kernel_shape = [2]>(a)", {tensor<std::uint8_t>({1, 1, 2}, {200, 100})},
         {tensor<std::uint8_t>({1, 1, 1}, {200})});
}

BOOST_AUTO_TEST_CASE(max_pool_indices_count_planes_in_either_order) {
  const Tensor x = f32({1, 2, 2, 3}, {0, 9, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0});
  expect("v, y = MaxPool<kernel_shape = [2, 3]>(a)", {x}, {i64({1, 2, 1, 1}, {1, 9})});
  expect("v, y = MaxPool<kernel_shape = [2, 3], storage_order = 1>(a)", {x},
         {i64({1, 2, 1, 1}, {2, 7})});
}

BOOST_AUTO_TEST_CASE(lp_pools_take_magnitudes) {
  expect("y = LpPool<kernel_shape = [3], p = 3>(a) y1 = GlobalLpPool<p = 3>(a)", {row({-3, 4, -5})},
         {row({6}), row({6})});
}

// Each of these would take hours if it visited every tap.
BOOST_AUTO_TEST_CASE(work_follows_the_tensors_and_not_the_window) {
  const Tensor x = row({3, 4});
  const std::string same = "<kernel_shape = [4000000000001], auto_pad = \"SAME_UPPER\">(a)";
  expect("y, y1 = MaxPool" + same + "y2 = AveragePool" + same + "y3 = LpPool" + same, {x},
         {row({4, 4}), i64({1, 1, 2}, {1, 1}), row({3.5, 3.5}), row({5, 5})});
  const std::string wide =
      "y = AveragePool<kernel_shape = [4000000000000], pads = [3999999999999, 3999999999998], ";
  expect(wide + "strides = [4000000000000]>(a)", {row({3, 4, 5})}, {row({3, 4.5})});
  expect(wide + "strides = [3999999999999]>(a)", {x}, {row({3, 3.5})});
  expect("y = LRN<size = 4000000000000, alpha = 4e12, beta = 0.5, bias = 0.0>(a)",
         {f32({1, 2, 1}, {3, 4})}, {f32({1, 2, 1}, {0.6F, 0.8F})});
}

BOOST_AUTO_TEST_CASE(padding_crops_first_and_may_exceed_its_axis) {
  const Tensor x = f32({1, 2, 3, 4});
  expect("y = Pad<mode = \"wrap\">(a, b)", {x, i64({-2, 3})}, {f32({3, 4, 3, 4, 3})});
  expect("y = Pad<mode = \"reflect\">(a, b)", {x, i64({2, -2})}, {f32({1, 2, 1, 2})});
  expect("y = Pad<mode = \"edge\">(a, b)", {x, i64({1, -3})}, {f32({1, 1})});
  expect("y = Pad(a, b, c)", {x, i64({-4, 2}), scalar(7.0F)}, {f32({7, 7})});
  expect("y = Pad(a, b, c)", {x, i64({-6, 5}), scalar(7.0F)}, {f32({7, 7, 7})});
  expect("y = Pad(a, b, c)", {f32({1}), i64({1, 1}), scalar(7.0F)}, {f32({7, 1, 7})});
  expect("y = Pad<mode = \"reflect\">(a, b)", {f32({1, 2, 3}), i64({0, 6})},
         {f32({1, 2, 3, 2, 1, 2, 3, 2, 1})});
  expect("y = Pad(a, b, , c)", {f32({1, 1}, {5}), i64({2, 0, 0, 1}), i64({-1, 0})},
         {f32({2, 3}, {0, 0, 5, 0, 0, 0})});
}

BOOST_AUTO_TEST_CASE(casts_are_never_dropped_or_doubled) {
  expect("q = Div(a, b) y = Cast<to = 9>(q)", {f32({0, -0.0F, 1}), f32({0, 1, 0})},
         {list({true, false, true})});
  expect("n = Cast<to = 6>(a) y = Cast<to = 9>(n)", {f32({0.9F, -0.9F, 1.1F})},
         {list({false, false, true})});
  expect("h = Cast<to = 10>(a) y = Cast<to = 1>(h) y1 = ReduceSum(y)", {f32({2049, 2051})},
         {f32({2048, 2052}), f32({4100})});
  // Through f32 these would become ties, and round down.
  expect("h = Cast<to = 10>(a) y = Cast<to = 7>(h) g = Cast<to = 16>(b) y1 = Cast<to = 7>(g)",
         {list({2049.00000001}), list({257.000000001})}, {i64({2050}), i64({258})});
}

BOOST_AUTO_TEST_CASE(integers_are_exact_and_never_trap) {
  constexpr std::int64_t big = (1LL << 62) + 1;
  expect("y = Div(a, b) four = Constant<value_int = 4>() y1 = Div(a, four)",
         {i64({-7, big}), i64({2, 1})}, {i64({-3, big}), i64({-1, 1LL << 60})});
  expect("y = Mod(a, b) y1 = Mod<fmod = 1>(a, b)", {i64({-big, big}), i64({2, -2})},
         {i64({1, -1}), i64({-1, 1})});
  expect("y = Div(a, b) y1 = Mod(a, b)", {list({INT32_MIN}), list({-1})},
         {list({INT32_MIN}), list({0})});
  expect("y = Pow(a, b)", {i64({7}), i64({22})}, {i64({3909821048582988049})});
  expect("s = Add(a, a) y = Cast<to = 6>(s)", {list<std::int8_t>({100})}, {list({-56})});
}

BOOST_AUTO_TEST_CASE(float_remainders_are_exact) {
  expect("y = Mod<fmod = 1>(a, b)", {f32({0x1p100F, 1}), f32({3, 0.1F})},
         {f32({1, std::fmod(1.0F, 0.1F)})});
}

BOOST_AUTO_TEST_CASE(nan_propagates) {
  const Tensor both = f32({nan, nan});
  expect("y = Max(a, b) y1 = Min(a, b)", {f32({nan, 1}), f32({1, nan})}, {both, both});
  expect("y = Relu(a) y1 = Clip(a, b, b)", {both, scalar(1.0F)}, {both, both});
  expect("y = ReduceMax<keepdims = 0>(a, b) y1 = ReduceMin<keepdims = 0>(a, b)",
         {f32({2, 3}, {nan, 1, 2, 1, 2, nan}), i64({1})}, {both, both});
}

BOOST_AUTO_TEST_CASE(activations_hold_at_the_extremes) {
  expect("y = Gelu<approximate = \"tanh\">(a)", {f32({1e20F, -1e20F})}, {f32({1e20F, 0})});
  expect("y = Sigmoid(a) y1 = Tanh(a)", {f32({-inf, -500, 500, inf})},
         {f32({0, 0, 1, 1}), f32({-1, -1, 1, 1})});
  expect("y = Tanh(a)", {f32({1e-6F, -1e-20F})}, {f32({1e-6F, -1e-20F})});
  expect("y = Softplus(a)", {f32({500, -40})}, {f32({500, 4.2483543e-18F})});
  expect("y = Softplus(a) y1 = Mish(a)", {f16(300)}, {f16(300), f16(300)});
}

BOOST_AUTO_TEST_CASE(ties_go_to_the_first_unless_the_last_is_asked_for) {
  expect(
      "y = ArgMax(a) y1 = ArgMax<select_last_index = 1>(a) y2 = ArgMin(a)"
      "y3 = ArgMin<select_last_index = 1>(a)",
      {f32({0, 5, 0, 5})}, {i64({1}), i64({3}), i64({0}), i64({2})});
}

BOOST_AUTO_TEST_CASE(a_value_is_the_same_for_each_user) {
  expect("q = Div(a, b) m = ReduceMax(q) y = Equal(q, m)",
         {list({BFloat16(1), BFloat16(2)}), list({BFloat16(3)})}, {list({false, true})});
  expect("p = Mul(a, b) y = Softmax(p)", {f32({0.1F, 0.7F, 0.3F}), f32({3e30F})}, {f32({0, 1, 0})});
}

BOOST_AUTO_TEST_CASE(reductions_stay_accurate) {
  expect("y = LayerNormalization<epsilon = 0.0>(a, b)", {f32({1e6F - 1, 1e6F + 1}), f32({1, 1})},
         {f32({-1, 1})});
  expect("y = ReduceLogSumExp<keepdims = 0>(a, b)",
         {f32({3, 2}, {-inf, -inf, 900, 900, -900, -900}), i64({1})},
         {f32({-inf, 900.69315F, -899.30685F})});
  expect("y = ReduceSum(a, b) y1 = ReduceSum(a)", {filled({5000, 2}, Float16(1)), i64({0})},
         {filled({1, 2}, Float16(5000)), filled({1, 1}, Float16(10000))});
  expect("y = ReduceSum(a) y1 = ReduceMean(a)", {filled({10'000'000}, 0.1F)},
         {f32({1e6F}), f32({0.1F})});
}

BOOST_AUTO_TEST_CASE(reducing_nothing_gives_the_identity) {
  expect(
      "y = ReduceSum(a) y1 = ReduceProd(a) y2 = ReduceMax(a) y3 = ReduceMin(a) y4 = ReduceMean(a)"
      "y5 = ReduceLogSumExp(a)",
      {f32({})}, {f32({0}), f32({1}), f32({-inf}), f32({inf}), f32({nan}), f32({-inf})});
}

BOOST_AUTO_TEST_CASE(reducing_no_axes_keeps_the_elementwise_step) {
  const std::string noop = "<noop_with_empty_axes = 1>";
  expect("y = ReduceSumSquare" + noop + "(a) y1 = ReduceL1" + noop + "(a) y2 = ReduceL2" + noop +
             "(a) y3 = ReduceLogSum" + noop + "(a)",
         {f32({-3, 1})}, {f32({9, 1}), f32({3, 1}), f32({3, 1}), f32({nan, 0})});
}

BOOST_AUTO_TEST_CASE(zeros_and_ones_in_target_shapes) {
  expect("y = Reshape(a, b) y1 = Expand(a, c)", {counting({2, 1}), i64({0}), i64({1, 1, 1})},
         {counting({2}), counting({1, 2, 1})});
  expect("r = Reshape(a, b) y = Reshape<allowzero = 1>(r, c)",
         {counting({0, 6}), i64({0, 2, 3}), i64({5, 0})}, {counting({5, 0})});
}

BOOST_AUTO_TEST_CASE(backward_slices_clamp_their_bounds) {
  const auto backward = [](std::int64_t start, std::int64_t end, const Tensor& expected) {
    expect("y = Slice(a, b, c, , d)", {counting({4}), i64({start}), i64({end}), i64({-1})},
           {expected});
  };
  backward(2, INT64_MIN, f32({2, 1, 0}));
  backward(INT64_MAX, 1, f32({3, 2}));
  backward(-1, INT64_MAX, f32({}));
  backward(-9, INT64_MIN, f32({0}));
}

BOOST_AUTO_TEST_CASE(rearrangements_keep_their_order) {
  expect("y = Concat<axis = 0>(a, b, a, c, a)", {f32({}), f32({1}), f32({2})}, {f32({1, 2})});
  expect("y, y1, y2 = Split<num_outputs = 3>(a)", {counting({7})},
         {f32({0, 1, 2}), f32({3, 4, 5}), f32({6})});
  expect("t = Transpose<perm = [1, 0, 2]>(a) y = Transpose<perm = [0, 2, 1]>(t)",
         {counting({2, 2, 2})}, {f32({2, 2, 2}, {0, 4, 1, 5, 2, 6, 3, 7})});
  expect("y = Gather(a, b) y1 = GatherElements(a, b) y2 = Gather(a, c)",
         {counting({4}), i64({-1, -4}), scalar<std::int64_t>(2)},
         {f32({3, 0}), f32({3, 0}), scalar(2.0F)});
}

BOOST_AUTO_TEST_CASE(large_graphs_do_not_blow_up) {
  expect(repeated("$ = Add(@, a)", 2000), {f32({1, 2})}, {f32({2001, 4002})});
  expect(repeated("$_twice = Add(@, @) $ = Sub($_twice, @)", 80), {f32({3})}, {f32({3})});

  Tensor spike = filled({1, 1, 90}, 0.0F);
  spike.values<float>()[40] = 1;
  Tensor spread = filled({1, 1, 90}, 0.0F);
  std::ranges::fill(spread.values<float>().first(81), 1.0F);
  expect(repeated("$ = MaxPool<kernel_shape = [3], pads = [1, 1]>(@)", 40), {spike}, {spread});
  expect("y = MaxPool<kernel_shape = [200, 200]>(a)", {counting({1, 1, 200, 201})},
         {f32({1, 1, 1, 2}, {40198, 40199})});

  std::string parts = "a, b";
  for (int i = 1; i < 600; ++i) parts += ", a, b";
  const Tensor pairs = Tensor::copy_of(f32({1, 2}).view().broadcast({600, 2}));
  expect("y = Concat<axis = 0>(" + parts + ")", {f32({1}), f32({2})},
         {Tensor::copy_of(pairs.view().reshape({1200}))});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace braze::onnx_testing
