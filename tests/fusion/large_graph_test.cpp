// Large graphs give the right results, on a small stack. benchmarks/ times their compilation.
#include <pthread.h>

#include <boost/test/unit_test.hpp>
#include <future>

#include "tests/support/large_graphs.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

// Compiles and runs on a thread with an eighth of the usual stack.
std::string failure_on_small_stack(const Trial& trial, Device device = Device::cpu) {
  std::packaged_task<std::string()> task([&] { return trial.failure({.device = device}); });
  const auto start = [](void* work) -> void* {
    (*static_cast<decltype(task)*>(work))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  pthread_t thread{};
  BOOST_REQUIRE(pthread_create(&thread, &attributes, start, &task) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return task.get_future().get();
}

BOOST_AUTO_TEST_SUITE(large_graphs)

BOOST_AUTO_TEST_CASE(a_chain_that_uses_each_value_twice) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {100}));
  OUTPUT_OF_X(doubling_chain(x, 200));
  BOOST_TEST(failure_on_small_stack(trial) == "");
}

BOOST_AUTO_TEST_CASE(a_chain_that_uses_each_value_at_two_positions) {
  Trial trial;
  Twin x = trial.input(Random().array(DType::i32, {300}));
  for (int step = 0; step < 200; ++step) x = OF_X(slice(x, 0, 1, INT64_MAX) - slice(x, 0, 0, -1));
  trial.output("differences", x);
  BOOST_TEST(failure_on_small_stack(trial) == "");
}

BOOST_AUTO_TEST_CASE(a_pool_of_ten_thousand_elements) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 2, 120, 130}, Fill::coarse));
  OUTPUT_OF_X(huge_pool(x));
  OUTPUT_OF_X(max_pool(x, {.kernel = {100, 100}}));
  BOOST_TEST(failure_on_small_stack(trial) == "");
}

BOOST_AUTO_TEST_CASE(a_concat_of_five_hundred_inputs) {
  Random random;
  Trial trial;
  std::vector<Expr> exprs;
  std::vector<Array> arrays;
  for (int i = 0; i < 500; ++i) {
    const Twin part = trial.input(random.array(DType::f32, {4, 1 + (i % 19)}));
    exprs.push_back(part.expr);
    arrays.push_back(part.array);
  }
  trial.output("joined", {.expr = relu(concat(exprs, 1)), .array = relu(concat(arrays, 1))});
  BOOST_TEST(failure_on_small_stack(trial) == "");
}

BOOST_AUTO_TEST_CASE(repeated_parts_of_a_graph_share_their_code) {
  using Build = std::function<Expr(Graph&)>;
  const auto input = [](Graph& graph) { return graph.input("x", DType::f32, {400, 8, 32}); };
  for (const Build& build :
       std::vector<Build>{[&](Graph& graph) { return unrolled_cell(input(graph)); },
                          [&](Graph& graph) { return maximum_of_branches(input(graph), 1000); },
                          [](Graph& graph) { return concat_of_inputs(graph, 1000); }}) {
    Graph graph;
    graph.output("y", build(graph));
    const auto before = kernel_cache_stats().compilations;
    BOOST_TEST(compile(graph).kernel_count() <= 100);
    BOOST_TEST(kernel_cache_stats().compilations - before <= 6);
  }
}

BOOST_AUTO_TEST_CASE(a_slice_of_a_wide_concat_does_not_store_the_rest) {
  Graph graph;
  const Expr x = graph.input("x", DType::f32, {16, 64});
  std::vector<Expr> parts(130);
  for (int i = 0; i < 130; ++i) parts[i] = x * i;
  graph.output("y", slice(concat(parts, 1), 0, 0, 1));
  BOOST_TEST(compile(graph).scratch_bytes() == 0);
}

BOOST_AUTO_TEST_CASE(ten_chained_pools) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {1, 2, 150, 210}));
  OUTPUT_OF_X(chained_pools(x, 10));
  BOOST_TEST(failure_on_small_stack(trial) == "");
}

BOOST_AUTO_TEST_CASE(a_chain_of_ten_thousand_operations) {
  Trial trial;
  const Twin x = trial.input(Random().array(DType::f32, {35}));
  OUTPUT_OF_X(long_chain(x, 10'000));
  BOOST_TEST(failure_on_small_stack(trial) == "");
}

BOOST_AUTO_TEST_CASE(a_chain_of_thousands_of_views) {
  Trial trial;
  Twin x = trial.input(Random().array(DType::f32, {6, 10}));
  for (int step = 0; step < 1000; ++step) x = OF_X(reshape(transpose(flip(x, 0)), {6, 10}));
  trial.output("shuffled", x);
  BOOST_TEST(failure_on_small_stack(trial) == "");
}

BOOST_AUTO_TEST_CASE(a_product_of_a_chain_of_thousands_of_views_on_a_gpu) {
  Trial trial;
  const Twin y = trial.input(Random().array(DType::f32, {8, 8}));
  Twin x = y;
  for (int step = 0; step < 15'001; ++step) x = OF_X(transpose(x));
  OUTPUT_OF_XY(matmul(x, y));
  BOOST_TEST(failure_on_small_stack(trial, Device::cuda_emulator) == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
