// What only NVIDIA's own driver can show. This needs a GPU, so `./dev bundle` runs it and CTest
// does not.
#include <braze/braze.h>

#include <thread>

#include "runtime/cuda/context.h"
#include "tests/runtime/checks.h"
#include "tests/support/large_graphs.h"

namespace braze::testing {
namespace {

using runtime::cuda::Libcuda;

constexpr Device gpu = Device::cuda;

Tensor upload(const std::vector<float>& values) {
  return Tensor::copy_of(View(values, {values.size()}), gpu);
}
std::vector<float> download(const View& view) {
  const Tensor here = Tensor::copy_of(view, Device::cpu);
  return {here.values<float>().begin(), here.values<float>().end()};
}

/// The driver, as the program around braze uses it.
struct Neighbour {
  /// Captures in the driver's strictest mode, in a stream that the default one waits for.
  void capture_and_replay(const std::function<void(Stream)>& enqueue) {
    CUctx_st* primary = nullptr;
    Stream stream = nullptr;
    CUgraph_st* graph = nullptr;
    CUgraphExec_st* executable = nullptr;
    BOOST_REQUIRE(api.retain_primary_context(&primary, 0) == 0);
    BOOST_REQUIRE(api.push_context(primary) == 0);
    BOOST_REQUIRE(api.create_stream(&stream, 0) == 0);
    BOOST_REQUIRE(api.begin_capture(stream, 0) == 0);
    enqueue(stream);
    BOOST_REQUIRE_EQUAL(api.end_capture(stream, &graph), 0);
    BOOST_REQUIRE(api.instantiate_graph(&executable, graph, 0) == 0);
    for (int replay = 0; replay < 2; ++replay)
      BOOST_TEST(api.launch_graph(executable, stream) == 0);
    BOOST_TEST(api.synchronize_stream(stream) == 0);
    api.destroy_graph_executable(executable);
    api.destroy_graph(graph);
    api.destroy_stream(stream);
    api.pop_context(&primary);
  }

  const Libcuda& api = Libcuda::get();
  runtime::cuda::Context context{0};
};

BOOST_FIXTURE_TEST_SUITE(hardware, Neighbour)

BOOST_AUTO_TEST_CASE(a_call_with_temporaries_replays_from_a_graph) {
  const Function total = jit([](const Expr& x) { return sum(x); }, {.device = gpu});
  const Tensor x = upload(std::vector<float>(1 << 20, 1));
  Tensor y(DType::f32, {}, gpu);
  BOOST_TEST(total.kernel_count({x}) == 2);
  capture_and_replay([&](Stream stream) { total.run({x}, {y}, stream); });
  BOOST_TEST(download(y).front() == 1 << 20);
}

BOOST_AUTO_TEST_CASE(queued_replays_keep_their_own_sizes_and_numbers) {
  const Function chain = jit([](const Expr& x, const Expr& step) { return -(-((x + step) * 2)); },
                             {.device = gpu, .fuse = false, .dynamic_axes = {{0, 0}}});
  const Tensor x = upload(std::vector<float>(1 << 22, 1));
  std::vector<Tensor> results;
  results.reserve(20);
  for (int i = 0; i < 20; ++i) results.emplace_back(DType::f32, Shape{(1 << 22) - (i * 4096)}, gpu);
  for (int i = 0; i < 20; ++i)
    chain.run({x.view().slice(0, 0, results[i].shape()[0]), static_cast<float>(i)}, {results[i]});
  for (int i = 0; i < 20; ++i)
    BOOST_TEST(std::ranges::count(download(results[i]), 2 * (i + 1)) == results[i].shape()[0]);
}

BOOST_AUTO_TEST_CASE(a_capture_survives_allocating_compiling_and_freeing_on_any_thread) {
  const Function twice = jit([](const Expr& x) { return x * 2; }, {.device = gpu});
  const Tensor x = upload({1, 2, 3});
  Tensor y(DType::f32, {3}, gpu);
  const auto other = context.create_stream();
  const KernelCacheOptions usual = kernel_cache_options();
  set_kernel_cache_options({.memory_entries = 0, .folder = ""});
  const auto disturb = [&] {
    const std::vector<float> table = {4, 5, 6};
    const Function add = jit(
        [&](const Expr& a) { return a + a.graph().constant(View(table, {3})); }, {.device = gpu});
    const Tensor zeros(DType::f32, {3}, gpu);
    const Tensor result = add.call({zeros}, other.get()).front();
    return elements_of<float>(Tensor::copy_of(result, Device::cpu, other.get())) == table;
  };
  bool is_right = false;
  capture_and_replay([&](Stream stream) {
    twice.run({x}, {y}, stream);
    std::jthread([&] { is_right = disturb(); }).join();
    BOOST_TEST(disturb());
  });
  set_kernel_cache_options(usual);
  BOOST_TEST(is_right);
  BOOST_TEST(download(y) == (std::vector<float>{2, 4, 6}));
}

BOOST_AUTO_TEST_CASE(a_tensor_may_go_while_calls_are_queued_in_a_stream_that_has_gone) {
  constexpr int length = 1 << 26;
  constexpr int calls = 200;
  const Function add = jit([](const Expr& a, const Expr& b) { return a + b; }, {.device = gpu});
  Tensor total(DType::f32, {length}, gpu);
  {
    const Tensor ones = upload(std::vector<float>(length, 1));
    const auto stream = context.create_stream();
    for (int i = 0; i < calls; ++i) add.run({total, ones}, {total}, stream.get());
  }
  const Tensor zeros(DType::f32, {length}, gpu);
  // Running out of memory is the one thing that waits for every stream, and it loses nothing.
  BOOST_TEST(contains(message_of<RuntimeError>([] { Tensor(DType::u8, {1L << 44}, gpu); }),
                      "cuda:0 is out of memory"));
  BOOST_TEST(std::ranges::count(download(total), calls) == length);
}

BOOST_AUTO_TEST_CASE(a_kernel_with_a_table_of_parameters_runs_and_replays) {
  constexpr int parts = 600;
  const Executable join = compile(test::sum_of_constants(parts), {.device = gpu});
  const Tensor x = upload({0});
  const std::vector<float> sums = {parts, 2 * parts};
  BOOST_TEST(download(join(x)) == sums);
  Tensor y(DType::f32, {2}, gpu);
  capture_and_replay([&](Stream stream) { join.run({x}, {y}, stream); });
  BOOST_TEST(download(y) == sums);
}

BOOST_AUTO_TEST_CASE(a_tensor_may_have_over_2_to_the_32_elements) {
  constexpr std::int64_t length = (1L << 32) + 1001;
  const Function next = jit([](const Expr& x) { return x + 1; }, {.device = gpu});
  const Function total =
      jit([](const Expr& x) { return sum(cast(x, DType::i64)); }, {.device = gpu});
  const Tensor ones = next(Tensor(DType::u8, {length}, gpu));
  BOOST_TEST(Tensor::copy_of(total(ones), Device::cpu).at({}).as<std::int64_t>() == length);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
