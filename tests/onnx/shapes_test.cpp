// Symbolic dimensions, and the values that decide shapes.

#include <boost/test/unit_test.hpp>

#include "tests/onnx/models.h"

namespace braze::onnx_testing {
namespace {

const char* const keeps_batch = R"((float[N, 2, 3] x) => (float[N, 6] y)
    <int64 first = {0}, int64[1] zero = {0}, int64[1] rest = {-1}> {
  shape = Shape(x)
  batch = Gather(shape, first)
  batches = Unsqueeze(batch, zero)
  target = Concat<axis = 0>(batches, rest)
  flat = Reshape(x, target)
  y = Neg(flat)
})";

// The last of `nodes` gives the vector `s`. Its value must be the same as data and as a shape.
void expect_both_ways(const std::string& nodes, const Tensors& inputs, const Tensor& expected) {
  expect(nodes + " y = Identity(s)", inputs, {expected});
  expect(nodes + " zeros = ConstantOfShape(s) y = Shape(zeros)", inputs, {expected});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(shapes)

BOOST_AUTO_TEST_CASE(shape_arithmetic_follows_the_batch_and_costs_no_kernel) {
  const Function f = load(keeps_batch).function();
  for (const int batch : {1, 5}) {
    const Tensor x = filled({batch, 2, 3}, 1.0F);
    expect_near({f(x)}, {filled({batch, 6}, -1.0F)});
    BOOST_TEST(f.kernel_count({x}) == 1U);
    BOOST_TEST(f.dump(Stage::graph, {x}).find("i64>") == std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(shape_arithmetic_stays_symbolic) {
  const OnnxModel model = load(R"((float[B, L, 4] x, float[B, P, 4] past) => (float[B, N] y)
      <int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64[1] rest = {-1}, int64 one = {1}> {
    all = Concat<axis = 1>(past, x)
    shape = Shape(x)
    batch = Slice(shape, i0, i1)
    before = Shape(past)
    start = Gather(before, one)
    length = Gather(shape, one)
    stop = Add(start, length)
    steps = Range(start, stop, one)
    column = Unsqueeze(steps, i1)
    positions = Expand(column, shape)
    offsets = Cast<to = 1>(positions)
    from = Slice(before, i1, i2)
    to = Unsqueeze(stop, i0)
    recent = Slice(all, from, to, i1)
    moved = Add(recent, offsets)
    flat = Concat<axis = 0>(batch, rest)
    y = Reshape(moved, flat)
  })");
  const Function f = model.function();
  const auto check = [&](int batch, int length, int past) {
    Tensor expected = counting({batch, length * 4});
    for (int i = 0; float& value : expected.values<float>())
      value += static_cast<float>(past + (i++ / 4 % length));
    expect_near({f(counting({batch, length, 4}), filled({batch, past, 4}, -1.0F))}, {expected});
  };
  check(3, 20, 70);
  // Only building a graph or making a plan is timed.
  const CacheStats first = f.cache_stats();
  check(2, 21, 75);
  check(4, 19, 90);
  BOOST_TEST(f.cache_stats().compile_seconds == first.compile_seconds);
  BOOST_TEST(f.cache_stats().plans == 1);
  BOOST_TEST(f.cache_stats().misses == 3);
  check(1, 1, 0);
  check(2, 0, 5);
}

BOOST_AUTO_TEST_CASE(a_length_stays_a_formula_through_a_range_of_floats) {
  const auto model = [](const std::string& step) {
    return load(R"((float[N] x) => (float[M] y) <float zero = {0}, int64 first = {0}> {
      shape = Shape(x)
      length = Gather(shape, first)
      limit = Cast<to = 1>(length)
      step = Constant<value_float = )" +
                step + R"(>()
      y = Range(zero, limit, step)
    })")
        .function();
  };
  const Function whole = model("1.0");
  for (const int length : {20, 33, 47})
    expect_near({whole(counting({length}))}, {counting({length})});
  BOOST_TEST(whole.cache_stats().plans == 1);
  expect_near({model("1.5")(counting({4}))}, {f32({0, 1.5, 3})});
}

BOOST_AUTO_TEST_CASE(input_that_decides_a_shape_is_specialised_on) {
  const Function f =
      load("(float[2] x, int64[2] pads, float v) => (float[N] y) { y = Pad(x, pads, v) }")
          .function();
  expect_near({f(f32({1, 2}), i64({1, 0}), 9.0F)}, {f32({9, 1, 2})});
  expect_near({f(f32({1, 2}), i64({0, 1}), 9.0F)}, {f32({1, 2, 9})});
  expect_near({f(f32({3, 4}), i64({1, 0}), 8.0F)}, {f32({8, 3, 4})});
  BOOST_TEST(f.cache_stats().misses == 2);
}

BOOST_AUTO_TEST_CASE(only_values_that_reach_a_shape_are_static) {
  const OnnxModel model = load(R"((float[4] x, float[2, 2] like, int64[2] n) => (float[2, 2] y) {
    shape = Shape(like)
    unused = Reshape(x, n)
    y = Reshape(x, shape)
  })");
  for (const OnnxModel::Input& input : model.inputs()) BOOST_TEST(!input.is_static, input.name);
}

BOOST_AUTO_TEST_CASE(any_operator_may_decide_a_shape) {
  expect(
      "longest = ReduceMax<keepdims = 0>(a) steps = Range(b, longest, c)"
      "y = Less(steps, a)",
      {i64({2, 1}, {1, 3}), scalar<std::int64_t>(0), scalar<std::int64_t>(1)},
      {tensor<bool>({2, 3}, {true, false, false, true, true, true})});
  expect_both_ways("f = Cast<to = 1>(a) r = Sqrt(f) s = Cast<to = 7>(r)", {i64({16, 10})},
                   i64({4, 3}));
  expect_both_ways("t, s = Split<num_outputs = 2>(a)", {i64({1, 2, 3})}, i64({3}));
}

BOOST_AUTO_TEST_CASE(host_arithmetic_agrees_with_kernels) {
  const Tensors pair = {i64({7, 2, 9}), i64({2})};
  expect_both_ways("s = Add(a, b)", pair, i64({9, 4, 11}));
  expect_both_ways("s = Sub(a, b)", pair, i64({5, 0, 7}));
  expect_both_ways("s = Mul(a, b)", pair, i64({14, 4, 18}));
  expect_both_ways("s = Div(a, b)", pair, i64({3, 1, 4}));
  expect_both_ways("s = Mod(a, b)", pair, i64({1, 0, 1}));
  expect_both_ways("s = Max(b, a)", pair, i64({7, 2, 9}));
  expect_both_ways("s = Min(a, b)", pair, i64({2, 2, 2}));
  expect_both_ways("s = Concat<axis = 0>(b, a)", pair, i64({2, 7, 2, 9}));
  expect_both_ways("s = Expand(b, b)", pair, i64({2, 2}));
  expect_both_ways("s = Gather(a, b)", {pair[0], i64({-1, 0})}, i64({9, 7}));
  expect_both_ways("e = Equal(a, b) s = Where(e, c, a)", {pair[0], pair[1], i64({5})},
                   i64({7, 5, 9}));
  expect_both_ways("s = Mod(a, b)", {i64({-7}), i64({3})}, i64({2}));
  expect_both_ways("s = Div(a, b)", {i64({7}), i64({0})}, i64({0}));
  expect_both_ways("s = Add(a, a)", {i64({INT64_MIN + 1})}, i64({2}));
  expect_both_ways("n = Cast<to = 2>(a) s = Cast<to = 7>(n)", {i64({259})}, i64({3}));
}

BOOST_AUTO_TEST_CASE(pytorch_pad_amounts_are_rearranged_on_the_host) {
  const OnnxModel model = load(R"((float[1, 2] x) => (float[1, 5] y)
      <int64[2] given = {1, 2}, int64[1] missing = {2}, int64[2] pairs = {-1, 2},
       int64[1] last = {-1}, int64[1] lowest = {-9223372036854775807}, int64[1] zero = {0}> {
    zeros = ConstantOfShape<value = int64[1] {0}>(missing)
    all = Concat<axis = 0>(given, zeros)
    by_axis = Reshape(all, pairs)
    reversed = Slice(by_axis, last, lowest, zero, last)
    by_side = Transpose(reversed)
    pads = Reshape(by_side, last)
    y = Pad(x, pads)
  })");
  expect_near({model.function()(f32({1, 2}, {7, 8}))}, {f32({1, 5}, {0, 7, 8, 0, 0})});
}

BOOST_AUTO_TEST_CASE(bad_shape_arithmetic_is_refused) {
  expect_refusal([] { run("s = Gather(a, b) y = ConstantOfShape(s)", {i64({1}), i64({1})}); },
                 "index 1 is out of range");
  expect_refusal(
      [] { run("s = Expand(a, b) y = ConstantOfShape(s)", {i64({1}), i64({1LL << 40})}); },
      "has shape [1099511627776]; expected at most 64 elements");
  expect_refusal([] { run("y = ConstantOfShape(a)", {f32({2})}); }, "expected a list of integers");
  expect_refusal([] { run("y = Range(a, a, a)", {scalar(0)}); }, "delta is 0");
}

BOOST_AUTO_TEST_CASE(range_is_exact_across_all_of_int64) {
  const std::int64_t step = INT64_MAX;
  expect("y = Range(a, b, c)", {scalar<std::int64_t>(INT64_MIN), scalar(step), scalar(step)},
         {i64({INT64_MIN, -1, INT64_MAX - 1})});
}

BOOST_AUTO_TEST_CASE(a_huge_float_that_decides_a_size_is_refused_before_it_gets_memory) {
  const OnnxModel model = load(R"((float[1] a) => (float[N] y) {
    n = Constant <value = int64[1] {35184372088832}> ()
    f = Sigmoid(a)
    huge = Expand(f, n)
    y = Resize(a, , huge)
  })");
  expect_refusal([&] { model.function()(f32({1})); }, "at most 64 elements");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace braze::onnx_testing
