// If and Loop, at the edges that ONNX's own cases leave out.
#include <boost/test/unit_test.hpp>

#include "tests/onnx/models.h"

namespace braze::onnx_testing {
namespace {

constexpr const char* doubling = R"(y, ys = Loop<body = g(int64 i, bool go, float[1] x)
    => (bool more, float[1] twice, float[1] seen) {
  limit = Constant<value = float {100.0}>()
  twice = Add(x, x)
  largest = ReduceMax<keepdims = 0>(twice)
  more = Less(largest, limit)
  seen = Identity(x)
}>(a, b, c))";

BOOST_AUTO_TEST_SUITE(control)

BOOST_AUTO_TEST_CASE(only_the_branch_that_is_taken_runs) {
  const std::string nodes = R"(y = If<then_branch = g() => (float one) { one = Gather(b, c) },
                                      else_branch = h() => (float[2] all) { all = Neg(b) }>(a))";
  expect(nodes, {scalar(true), f32({1, 2}), scalar<std::int64_t>(1)}, {scalar(2.0F)});
  expect(nodes, {scalar(false), f32({1, 2}), scalar<std::int64_t>(99)}, {f32({-1, -2})});
}

BOOST_AUTO_TEST_CASE(a_loop_ends_at_its_count_or_its_condition) {
  expect(doubling, {scalar<std::int64_t>(2), scalar(true), f32({1})},
         {f32({4}), f32({2, 1}, {1, 2})});
  expect(doubling, {scalar(INT64_MAX), scalar(true), f32({30})},
         {f32({120}), f32({2, 1}, {30, 60})});
}

BOOST_AUTO_TEST_CASE(a_loop_may_take_no_step) {
  expect(doubling, {scalar<std::int64_t>(-5), scalar(true), f32({1})}, {f32({1}), f32({0, 1}, {})});
  expect(doubling, {scalar<std::int64_t>(5), scalar(false), f32({1})}, {f32({1}), f32({0, 1}, {})});
}

BOOST_AUTO_TEST_CASE(a_loop_of_no_steps_runs_none_of_its_body) {
  const std::string nodes =
      R"(y = Loop<body = g(int64 i, bool go, float x) => (bool more, float z) {
    more = Identity(go)
    picked = Gather(c, d)
    z = Add(x, picked)
  }>(a, , b))";
  const auto inputs = [](std::int64_t steps, std::int64_t index) {
    return Tensors{scalar(steps), scalar(1.0F), f32({5, 6}), scalar(index)};
  };
  expect(nodes, inputs(3, 1), {scalar(19.0F)});
  expect(nodes, inputs(0, 9), {scalar(1.0F)});
}

BOOST_AUTO_TEST_CASE(a_loop_whose_state_grows_has_its_declared_shapes) {
  const std::string nodes = R"(y, ys = Loop<body = g(int64[1] i, bool go, int64[N] x)
      => (bool more, int64[M] longer, int64[1] seen) {
    more = Identity(go)
    longer = Concat<axis = 0>(x, i)
    seen = Neg(i)
  }>(a, , b))";
  expect(nodes, {scalar<std::int64_t>(2), i64({7})}, {i64({7, 0, 1}), i64({2, 1}, {0, -1})});
  expect(nodes, {scalar<std::int64_t>(0), i64({7})}, {i64({7}), i64({0, 1}, {})});
}

BOOST_AUTO_TEST_CASE(a_body_takes_the_condition_in_its_given_shape) {
  expect(R"(y = Loop<body = g(int64 i, bool[1] go) => (bool[1] more, bool[1] stop) {
    more = Identity(go)
    stop = Not(go)
  }>(a, b))",
         {scalar<std::int64_t>(2), list({true})}, {tensor({2, 1}, {false, false})});
}

BOOST_AUTO_TEST_CASE(bernoulli_draws_ones_at_the_given_rate) {
  const Tensors rate = run("drawn = Bernoulli<seed = 1.0>(a) y = ReduceMean<keepdims = 0>(drawn)",
                           {Tensor::copy_of(filled({100'000}, 0.25F))});
  BOOST_TEST(std::abs(rate.at(0).at({}).as<double>() - 0.25) < 0.006);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::onnx_testing
