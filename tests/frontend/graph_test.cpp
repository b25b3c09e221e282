// Graphs, their inputs and constants, and how numbers take types.

#include <braze/braze.h>

#include <cmath>
#include <thread>

#include "tests/runtime/checks.h"

using namespace braze;
using testing::contains;

BOOST_AUTO_TEST_SUITE(graphs)

BOOST_AUTO_TEST_CASE(an_expr_keeps_its_graph_alive) {
  const Expr x = Graph().iota({2, 3}, 1, DType::f32);
  x.graph().output("y", x * 2);
  const Tensor y = compile(x.graph())();
  CHECK_ELEMENTS(y, 0, 2, 4, 0, 2, 4);
}

BOOST_AUTO_TEST_CASE(ports_are_listed_in_order) {
  Graph graph;
  const Expr b = graph.input("b", DType::u16, {2, 3});
  graph.input("a", DType::bf16, {});
  graph.output("y", b > 1);
  CHECK_REFUSED(graph.output("y", b), "output: there is already an output named \"y\"");
  BOOST_TEST_REQUIRE(graph.inputs().size() == 2U);
  BOOST_TEST(graph.inputs()[1].name == "a");
  BOOST_TEST(graph.inputs()[1].dtype == DType::bf16);
  BOOST_TEST_REQUIRE(graph.outputs().size() == 1U);
  BOOST_TEST(graph.outputs()[0].dtype == DType::boolean);
  BOOST_TEST(graph.outputs()[0].shape == Shape({2, 3}));
}

BOOST_AUTO_TEST_CASE(a_constant_is_copied_from_any_layout) {
  std::vector<int> values = testing::counting(6);
  const std::vector<std::uint8_t> flags = {0, 2, 255};
  Graph graph;
  const Expr numbers = graph.constant(View(values, {3, 2}).permute({1, 0}));
  const Expr kept = graph.constant(View(flags.data(), DType::boolean, Layout::dense({3})));
  values.assign(6, 0);
  graph.output("y", where(kept, numbers, graph.constant(-1, DType::i32, {2, 1})));
  const Tensor y = compile(graph)();
  CHECK_ELEMENTS(y, -1, 2, 4, -1, 3, 5);
}

BOOST_AUTO_TEST_CASE(operations_carry_their_line_or_label) {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {4});
  const auto [doubled, line] = std::pair(2 * x, __LINE__);
  graph.set_label("block/pick");
  graph.output("y", gather(doubled, graph.input("i", DType::i32, {})));
  const Executable executable = compile(graph);
  BOOST_TEST(contains(executable.dump(Stage::graph), "graph_test.cpp\":" + std::to_string(line)));

  const std::vector<float> values(4);
  BOOST_TEST(contains(testing::message_of<RuntimeError>([&] { executable(View(values, {4}), 4); }),
                      "gather at \"block/pick\": an index is out of range for axis 0 of shape [4]; "
                      "expected -4 to 3"));
}

BOOST_AUTO_TEST_CASE(a_scalar_input_takes_the_type_beside_it) {
  Graph graph;
  const Expr halves = graph.input("halves", DType::f16, {4});
  const Expr bytes = graph.input("bytes", DType::u8, {4});
  const Expr rate = graph.scalar_input("rate", DType::f64);
  const Expr count = graph.scalar_input("count", DType::i32);
  BOOST_TEST((halves * (1 - rate)).dtype() == DType::f16);
  BOOST_TEST((halves / sqrt(count)).dtype() == DType::f16);
  BOOST_TEST((count + 1).dtype() == DType::i32);
  BOOST_TEST((count * 0.5).dtype() == DType::f64);
  BOOST_TEST((count + (1LL << 40)).dtype() == DType::i64);
  BOOST_TEST(where(bytes > 1, 1.0, 0).dtype() == DType::f32);
  CHECK_REFUSED(bytes * (rate + 1), "a computed f64 scalar may not fit u8");
  CHECK_REFUSED(halves * cast(rate, DType::f64), "types f16 and f64 differ");
  BOOST_TEST((bytes + count).dtype() == DType::u8);
}

BOOST_AUTO_TEST_CASE(a_scalar_must_fit_only_the_types_that_it_took) {
  Graph graph;
  const Expr count = graph.scalar_input("count", DType::i32);
  const Expr bytes = graph.constant(1, DType::u8);
  graph.output("twice", count * 2);
  CHECK_REFUSED(clip(bytes, count, 300), "does not fit u8");
  BOOST_TEST(compile(graph)(300).at({}).as<int>() == 600);
  graph.output("sum", bytes + count);
  CHECK_REFUSED(compile(graph).call({300}), "is 300, but is used as u8");
}

BOOST_AUTO_TEST_CASE(numbers_beside_half_floats_keep_f32_precision) {
  const std::vector<Float16> values = {Float16(1024)};
  const View x(values, {1});
  const Tensor frozen = jit([](const Expr& a) { return a * 1e-9 * 1e6; })(x);
  const Tensor passed =
      jit([](const Expr& a, const Expr& b, const Expr& c) { return a * b * c; })(x, 1e-9, 1e6);
  CHECK_ELEMENTS(frozen, Float16(1.024));
  CHECK_ELEMENTS(passed, Float16(1.024));
}

BOOST_AUTO_TEST_CASE(integer_averages_do_not_overflow) {
  const std::vector<std::int8_t> values = {127, 126, -128, -127};
  const auto averages = jit([](const Expr& x) {
    return concat({avg_pool(x, {.kernel = {2}}), adaptive_avg_pool(x, {2}),
                   mean(slice(x, 0, 0, 3), 0, {.keep_dims = true})},
                  0);
  });
  const Tensor y = averages(View(values, {4}));
  CHECK_ELEMENTS(y, 126, -1, -127, 126, -127, 41);
}

BOOST_AUTO_TEST_CASE(an_infinity_reaches_only_the_outputs_that_blend_it) {
  const std::vector<float> values = {1, INFINITY, 3, 5};
  const auto stretch = jit([](const Expr& x) {
    return resize(x, {7},
                  {.mode = Interpolation::linear, .coordinates = ResizeCoordinates::align_corners});
  });
  const Tensor y = stretch(View(values, {4}));
  CHECK_ELEMENTS(y, 1, INFINITY, INFINITY, INFINITY, 3, 4, 5);
}

BOOST_AUTO_TEST_CASE(compositions_work_at_the_highest_rank) {
  const std::vector<float> values = {1, 3, 8, 6};
  const View x(values, {1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2});
  const Tensor y = jit([](const Expr& a) {
    return group_norm(a, 2, {.epsilon = 0}) + max_pool(a, {.kernel = {2}}) +
           adaptive_avg_pool(a, {1});
  })(x);
  CHECK_ELEMENTS(y, 4, 6, 16, 14);
}

BOOST_AUTO_TEST_CASE(auto_pad_words_round_trip) {
  for (const std::string_view word : {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}) {
    BOOST_TEST(to_string(parse_auto_pad(word)) == word);
  }
  BOOST_TEST((parse_auto_pad("SAME_LOWER") == AutoPad::same_lower));
}

BOOST_AUTO_TEST_CASE(the_operation_limit_is_exact) {
  Graph graph;
  Expr x = graph.input("x", DType::f16, {4});
  for (int i = 0; i < 100'000; ++i) x += 1;
  CHECK_REFUSED(relu(x), "relu: the graph is past the limit of 100000 operations");
  graph.output("y", x);
}

BOOST_AUTO_TEST_CASE(threads_build_one_graph) {
  Graph graph;
  const Expr zero = graph.constant(0, DType::i32, {1});
  std::vector<Expr> totals(4, zero);
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&totals, i] {
        for (int step = 0; step < 100; ++step) totals[i] += i;
      });
    }
  }
  graph.output("y", concat(totals, 0));
  const Tensor y = compile(graph)();
  CHECK_ELEMENTS(y, 0, 100, 200, 300);
}

BOOST_AUTO_TEST_SUITE_END()
