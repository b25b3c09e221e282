// Large graphs give the right results, on a small stack. benchmarks/ times their compilation.
#include <pthread.h>

#include <boost/test/unit_test.hpp>
#include <future>

#include "tests/support/large_graphs.h"
#include "tests/support/outputs.h"

namespace braze::test {
namespace {

// Compiles and runs on a thread with an eighth of the usual stack.
std::string failure_on_small_stack(const Trial& trial) {
  std::packaged_task<std::string()> task([&] { return trial.failure(); });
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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test
