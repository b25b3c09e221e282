// What a caller sees of symbols: counts, causes, dumps and errors.
#include <braze/braze.h>
#include <braze/symbolic.h>

#include <cmath>

#include "tests/runtime/allocations.h"
#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

using symbolic::Dim;

const std::vector<float> values = counting<float>(1 << 12);

View floats(const Shape& shape) { return {values.data(), DType::f32, Layout::dense(shape)}; }

const CompileOptions first_axis_varies = {.threads = 1, .dynamic_axes = {{.name = "n"}}};

BOOST_AUTO_TEST_SUITE(dynamic_axes)

BOOST_AUTO_TEST_CASE(a_new_length_is_a_miss_that_neither_traces_nor_allocates) {
  int traces = 0;
  const Function twice = jit([&](const Expr& x) { return ++traces, x * 2; }, first_axis_varies);
  std::vector<float> result(values.size());
  const auto run = [&](std::int64_t length) {
    twice.run({floats({length, 4})},
              {MutableView(result.data(), DType::f32, Layout::dense({length, 4}))});
    return result[(4 * length) - 1];
  };
  run(70);
  run(71);
  float last = 0;
  BOOST_TEST(allocations_in([&] { last = run(93); }) == 0);
  BOOST_TEST(last == 742);
  run(93);
  BOOST_TEST(traces == 1);
  const Metrics metrics = twice.metrics();
  BOOST_TEST(metrics.cache.plans == 1);
  BOOST_TEST(metrics.cache.misses == 3);
  BOOST_TEST(metrics.cache.hits == 1);
  BOOST_TEST(metrics.work.calls == 4);
  BOOST_TEST(contains(metrics.misses.back().difference, "is [93, 4], was [70, 4]"));
}

BOOST_AUTO_TEST_CASE(a_builder_that_reads_a_length_runs_for_each) {
  const Function scaled =
      jit([](const Expr& x) { return sum(x * x.shape()[0]); }, first_axis_varies);
  CHECK_ELEMENTS(scaled(floats({3})), 9);
  CHECK_ELEMENTS(scaled(floats({4})), 24);
  CHECK_ELEMENTS(scaled(floats({5})), 50);
}

BOOST_AUTO_TEST_CASE(a_builder_that_compares_a_length_runs_for_each_answer) {
  int traces = 0;
  const auto builder = [&](const Expr& x) {
    ++traces;
    return symbolic::shape(x)[0] < 6 ? reduce_max(x) : -reduce_max(x);
  };
  const Function signed_last = jit(builder, first_axis_varies);
  for (const std::int64_t length : {3, 7, 5, 6, 4, 8})
    BOOST_TEST(signed_last(floats({length})).at({}).as<int>() ==
               (length < 6 ? length - 1 : 1 - length));
  BOOST_TEST(traces == 2);
}

BOOST_AUTO_TEST_CASE(a_plain_builder_may_capture_anything) {
  int mode = 0;
  const Function f =
      jit([&](const Expr& x) { return mode % 2 == 0 ? sum(x + mode) : sum(x * mode); });
  for (mode = 0; mode < 8; ++mode) {
    const int length = 3 + mode;
    const int total = length * (length - 1) / 2;
    BOOST_TEST(f(floats({length})).at({}).as<int>() ==
               (mode % 2 == 0 ? total + (mode * length) : total * mode));
  }
}

BOOST_AUTO_TEST_CASE(a_sum_of_two_zeros_has_one_sign_in_any_plan) {
  const std::vector<float> zeros(2, -0.0F);
  const auto total = [](const Expr& x) { return sum(x); };
  const auto is_negative = [&](const Function& f) {
    return std::signbit(f(View(zeros, {2})).at({}).as<float>());
  };
  const Function shared = jit(total, first_axis_varies);
  shared(floats({5}));
  BOOST_TEST(is_negative(shared) == is_negative(jit(total)));
}

BOOST_AUTO_TEST_CASE(metrics_name_the_condition_that_made_a_plan) {
  const Function negate = jit([](const Expr& x) { return -x; }, first_axis_varies);
  negate(floats({15, 64}));
  negate(floats({16, 64}));
  const Metrics metrics = negate.metrics();
  BOOST_TEST_REQUIRE(metrics.plans.size() == 2U);
  BOOST_TEST(metrics.plans[1].cause == R"(s0 < 16 fails, where s0 is 16 ("n"))");
  BOOST_TEST(contains(to_string(metrics), metrics.plans[1].cause));
}

BOOST_AUTO_TEST_CASE(dumps_show_formulas_and_conditions) {
  const Function padded = jit([](const Expr& x) { return pad(x, {1}, {2}); }, first_axis_varies);
  for (const Stage stage : {Stage::lowered, Stage::fused, Stage::loops}) {
    const std::string text = padded.dump(stage, {floats({100})});
    BOOST_TEST(contains(text, R"(// s0 is 100 in this call: "n")"));
    BOOST_TEST(contains(text, "s0 < 256"));
    BOOST_TEST(contains(text, stage == Stage::loops ? "// The last arguments are " : "s0 + 3"));
  }
  // What users save has only numbers.
  const Graph saved = Graph::parse(padded.dump(Stage::graph, {floats({100})}));
  BOOST_TEST((saved.outputs().front().shape == Shape{103}));
}

BOOST_AUTO_TEST_CASE(axes_of_one_name_must_agree) {
  const Function both = jit([](const Expr& a, const Expr& b) { return sum(a) + sum(b); },
                            {.dynamic_axes = {{0, 0, "n"}, {1, -1, "n"}}});
  CHECK_ELEMENTS(both(floats({3}), floats({3})), 6);
  CHECK_REFUSED(both(floats({4}), floats({5})), R"(makes "n" 5, but axis 0 of)");
  CHECK_ELEMENTS(both(floats({4}), floats({4})), 12);
}

BOOST_AUTO_TEST_CASE(a_broadcast_that_no_longer_holds_is_the_builders_error) {
  const auto add = [](const Expr& a, const Expr& b) { return a + b; };
  const CompileOptions options = {.dynamic_axes = {{0, 0}, {1, 0}}};
  const Function used = jit(add, options);
  CHECK_ELEMENTS(used(floats({3}), floats({3})), 0, 2, 4);
  const auto mismatch = [](const Function& f) {
    return message_of([&] { f(floats({4}), floats({5})); });
  };
  BOOST_TEST(contains(mismatch(used), "[4]"));
  BOOST_TEST(mismatch(used) == mismatch(jit(add, options)));
  CHECK_ELEMENTS(used(floats({1}), floats({2})), 0, 1);
}

BOOST_AUTO_TEST_CASE(a_length_that_overflows_is_refused) {
  const auto builder = [](const Expr& x) {
    const Dim length = symbolic::shape(x)[0];
    return slice(symbolic::broadcast(x, {length, length}), 0, 0, 1);
  };
  const Function square = jit(builder, first_axis_varies);
  square(floats({3}));
  const View huge = floats({1}).broadcast({std::int64_t{1} << 40});
  const std::string message = message_of([&] { square(huge); });
  BOOST_TEST(contains(message, "limit"));
  BOOST_TEST(message == message_of([&] { jit(builder, first_axis_varies)(huge); }));
}

BOOST_AUTO_TEST_CASE(a_fault_names_the_length_of_its_own_call) {
  const Function pick =
      jit([](const Expr& x, const Expr& i) { return gather(x, i); }, first_axis_varies);
  CHECK_ELEMENTS(pick(floats({9}), 7), 7);
  const std::string message = message_of<RuntimeError>([&] { pick(floats({6}), 7); });
  BOOST_TEST(contains(message, "of shape [6]; expected -6 to 5"));
  BOOST_TEST(pick.cache_stats().plans == 1);
}

BOOST_AUTO_TEST_CASE(declarations_are_checked) {
  const auto same = [](const Expr& x) { return x; };
  CHECK_REFUSED(jit(same, {.dynamic_axes = {{1, 0}}}), "names argument 1, but there are 1");
  CHECK_REFUSED(jit(same, {.dynamic_axes = {{0, 0, "n"}, {0, -1, "m"}}})(floats({3})),
                "is declared dynamic twice, as \"n\" and as \"m\"");
  CHECK_REFUSED(jit(same, {.dynamic_axes = {{0, 2}}})(floats({3})),
                "its axis 2 is declared dynamic");

  Graph graph;
  const Dim n = symbolic::symbol(graph, "n", 4);
  graph.output("y", symbolic::input(graph, "x", DType::f32, {2 * n}));
  CHECK_REFUSED(compile(graph), R"(the symbol "n" is not an extent of any input)");
  CHECK_REFUSED(compile(graph, first_axis_varies), "dynamic_axes is for a function");
  Graph other;
  CHECK_REFUSED(symbolic::input(other, "x", DType::f32, {n}), "belongs to another graph");
  CHECK_REFUSED(n / 0, "the divisor is 0");
  CHECK_REFUSED(n * INT64_MAX, "overflows");
}

BOOST_AUTO_TEST_CASE(a_graph_names_the_condition_that_sizes_break) {
  Graph graph;
  const Expr x = symbolic::input(graph, "x", DType::f32, {symbolic::symbol(graph, "n", 8)});
  graph.output("y", sum(reshape(x, {-1, 2}), 1));
  const Executable pairs = compile(graph);
  CHECK_ELEMENTS(pairs(floats({6})), 1, 5, 9);
  CHECK_ELEMENTS(pairs(floats({2})), 1);
  BOOST_TEST((pairs(floats({0})).shape() == Shape{0}));
  CHECK_REFUSED(pairs(floats({7})), "reshape at ");
  CHECK_REFUSED(pairs(floats({7})), R"(s0 is 7 ("n"))");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
