// What a server relies on, through the whole compiler: compiling ahead, bounded caches, threads,
// failures and metrics.
#include <braze/braze.h>
#include <sys/resource.h>

#include <atomic>
#include <cmath>
#include <latch>
#include <regex>

#include "tests/runtime/checks.h"
#include "tests/runtime/concurrency.h"
#include "tests/runtime/scratch_folder.h"

namespace braze::testing {
namespace {

/// Executable memory that no file backs.
std::size_t bytes_of_machine_code() {
  std::ifstream maps("/proc/self/maps");
  std::size_t total = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" r-xp 00000000 00:00 0 ") == std::string::npos) continue;
    total +=
        std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return total;
}

/// Each value of `amount` makes a kernel of its own.
Expr add(const Expr& x, int amount) { return x + amount; }

struct Server {
  Server() = default;
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { set_kernel_cache_options({}); }

  std::vector<float> memory = counting<float>(6);
  View x = View(memory, {2, 3});
  Function scale = jit([](const Expr& x, const Expr& factor) { return x * factor; });
};

/// Whether `work` throws `std::bad_alloc` when the process may grow by only `bytes`.
bool runs_out_of(rlim_t bytes, const std::function<void()>& work) {
  rlimit plenty = {};
  getrlimit(RLIMIT_AS, &plenty);
  const rlim_t in_use = std::stoull(contents_of("/proc/self/statm")) * getpagesize();
  const rlimit scarce = {in_use + bytes, plenty.rlim_max};
  setrlimit(RLIMIT_AS, &scarce);
  bool has_thrown = false;
  try {
    work();
  } catch (const std::bad_alloc&) {
    has_thrown = true;
  }
  setrlimit(RLIMIT_AS, &plenty);
  return has_thrown;
}

BOOST_FIXTURE_TEST_SUITE(serving, Server)

BOOST_AUTO_TEST_CASE(a_signature_is_compiled_ahead_from_shapes_alone) {
  Tensor y(DType::f32, {2, 3});
  const Layout flipped = x.flip(0).layout();
  scale.prepare({{DType::f32, {2, 3}}, 0.0});
  scale.prepare({{DType::f32, flipped}, 0.0}, {flipped});
  CHECK_ELEMENTS(scale(x, 2.0), 0, 2, 4, 6, 8, 10);
  scale.run({x.flip(0), 3.0}, {y.view().flip(0)});
  CHECK_ELEMENTS(y, 0, 3, 6, 9, 12, 15);
  BOOST_TEST(scale.cache_stats().hits == 2);

  const Function shift = jit(add);
  CHECK_ELEMENTS(shift.prepare({{DType::f32, {2, 3}}, 1})(x), 1, 2, 3, 4, 5, 6);
  CHECK_REFUSED(shift.prepare({{DType::f32, {2}}, {DType::i32, {}}}), "give its value");
  CHECK_REFUSED(shift.prepare({{DType::f32, {2}}}), "got 1 argument; expected 2");
}

BOOST_AUTO_TEST_CASE(an_argument_that_is_too_large_to_be_static_needs_no_value) {
  const Function total({{.name = "x", .is_static = true, .may_be_large = true}},
                       [](Graph& graph, const std::vector<Expr>& inputs,
                          const std::vector<Tensor>&) { graph.output("y", sum(inputs.at(0))); });
  const std::vector<float> ones(5000, 1);
  CHECK_ELEMENTS(total.prepare({{DType::f32, {5000}}})(View(ones, {5000})), 5000);
  CHECK_REFUSED(total.prepare({{DType::f32, {5}}}), "give its value");
}

BOOST_AUTO_TEST_CASE(calls_hit_while_a_signature_compiles_in_the_background) {
  std::latch began(1);
  std::latch may_finish(1);
  const Function negate = jit([&](const Expr& x) {
    if (x.rank() == 1) {
      began.count_down();
      may_finish.wait();
    }
    return -x;
  });
  negate(x);
  std::future<Executable> ready = negate.prepare_in_background({{DType::f32, {6}}});
  began.wait();
  BOOST_TEST(negate(x).at({1, 2}).as<int>() == -5);
  may_finish.count_down();
  BOOST_TEST(negate(x.reshape({6})).at({4}).as<int>() == -4);
  BOOST_TEST(ready.get().cache_stats().misses == 2);

  const Function invalid = jit([](const Expr& x) { return sum(x, 3); });
  CHECK_REFUSED(invalid.prepare_in_background({{DType::f32, {6}}}).get(), "axis 3");
}

BOOST_AUTO_TEST_CASE(sixteen_threads_that_miss_together_compile_once) {
  std::atomic<int> wrong = 0;
  std::latch start(16);
  on_threads(16, [&](int i) {
    start.arrive_and_wait();
    for (int j = 0; j < 100; ++j) wrong += scale(x, i + j).at({1, 2}).as<int>() != 5 * (i + j);
  });
  BOOST_TEST(wrong == 0);
  BOOST_TEST(scale.cache_stats().hits == 1599);
  BOOST_TEST(scale.cache_stats().misses == 1);
}

BOOST_AUTO_TEST_CASE(eviction_frees_machine_code_but_not_an_executables) {
  set_kernel_cache_options({.memory_entries = 0});
  const Function shift = jit(add, {.max_signatures = 2});
  const Executable held = shift.executable({x, 100});
  for (const int amount : {1, 2}) shift(x, amount);
  const std::size_t before = bytes_of_machine_code();
  BOOST_TEST_REQUIRE(before > 0U);
  for (const int amount : {1, 3, 1, 4, 1, 5}) shift(x, amount);
  BOOST_TEST(bytes_of_machine_code() == before);
  BOOST_TEST(held(x).at({0, 1}).as<int>() == 101);

  const Metrics metrics = shift.metrics();
  BOOST_TEST(metrics.cache.misses == 6);
  BOOST_TEST(metrics.cache.evictions == 4);
  BOOST_TEST(metrics.work.calls == 9);
  BOOST_TEST(metrics.kernels.size() == 3U);
  shift(x, 2);
  BOOST_TEST(shift.metrics().misses.back().difference == "the same as one that was evicted");
}

BOOST_AUTO_TEST_CASE(eviction_never_takes_code_from_a_running_call) {
  set_kernel_cache_options({.memory_entries = 0});
  std::optional<Function> shift;
  bool evicts = false;
  const auto evict_first = [&](int count, const std::function<void(int)>& task) {
    for (int amount = 0; evicts && amount < 3; ++amount) (*shift)(x, amount);
    for (int i = 0; i < count; ++i) task(i);
  };
  shift = jit(add, {.threads = 2, .parallel_for = evict_first, .max_signatures = 1});
  const Tensor large(DType::i32, {1 << 20});
  (*shift)(large, 7);
  evicts = true;
  const Tensor sevens = (*shift)(large, 7);
  BOOST_TEST(std::ranges::count(sevens.values<int>(), 7) == 1 << 20);
  BOOST_TEST(shift->cache_stats().evictions == 3);
}

BOOST_AUTO_TEST_CASE(threads_call_a_function_whose_cache_is_too_small) {
  const Function shift = jit(add, {.max_signatures = 2});
  std::atomic<int> wrong = 0;
  on_threads(4, [&](int thread) {
    for (int i = 0; i < 60; ++i) {
      const int amount = (thread + (i / 4)) % 3;
      wrong += shift(x, amount).at({1, 2}).as<int>() != 5 + amount;
      wrong += shift.metrics().work.calls <= i;
    }
  });
  BOOST_TEST(wrong == 0);
  BOOST_TEST(shift.metrics().work.calls == 240);
}

BOOST_AUTO_TEST_CASE(a_second_process_compiles_nothing_for_the_same_cpu_and_math) {
  const ScratchFolder folder;
  const auto compiles = [&](std::uint64_t count, Math math, const char* cpu) {
    return holds_in_child([&] {
      setenv("BRAZE_CPU", cpu, 1);
      set_kernel_cache_options({.memory_entries = 0, .folder = folder.path()});
      const KernelCacheStats before = kernel_cache_stats();
      const Tensor y = jit([](const Expr& x) { return exp(x); }, {.math = math})(x);
      const KernelCacheStats after = kernel_cache_stats();
      return std::abs(y.at({1, 2}).as<float>() - 148.41) < 0.1 &&
             after.compilations == before.compilations + count &&
             after.disk_hits == before.disk_hits + 1 - count;
    });
  };
  BOOST_TEST(compiles(1, Math::strict, ""));
  BOOST_TEST(compiles(0, Math::strict, ""));
  BOOST_TEST(compiles(1, Math::fast, ""));
#ifdef __x86_64__
  BOOST_TEST(compiles(1, Math::strict, "x86-64"));
#endif
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    std::filesystem::resize_file(entry, entry.file_size() - 1);
  BOOST_TEST(compiles(1, Math::strict, ""));
  BOOST_TEST(compiles(0, Math::strict, ""));
}

BOOST_AUTO_TEST_CASE(a_child_of_fork_calls_and_compiles_while_its_parent_compiles) {
  const Function shift = jit(add, {.threads = 2});
  const Tensor ones = shift(Tensor(DType::i32, {1 << 20}), 1);
  for (int amount = 10; amount < 16; ++amount) {
    [[maybe_unused]] const auto compiling =
        shift.prepare_in_background({{DType::f32, {2, 3}}, amount});
    std::this_thread::sleep_for(std::chrono::milliseconds(amount - 10));
    BOOST_TEST(holds_in_child([&] {
      const Tensor twos = shift(ones, 1);
      return std::ranges::count(twos.values<int>(), 2) == 1 << 20 &&
             shift(x, amount).at({0, 0}).as<int>() == amount;
    }));
  }
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_throws_and_the_function_works_afterwards) {
  const auto body = [](const Expr& x) { return sum(x + 1); };
  const View many = x.select(0, 0).slice(0, 0, 1).broadcast({1 << 24});
  const Function unfused = jit(body, {.fuse = false, .threads = 1});
  unfused.executable({many});
  scale.executable({many, 1});
  BOOST_TEST(holds_in_child([&] {
    // No room for the result, for the tensor between two kernels, or for LLVM.
    const std::array<std::function<bool()>, 3> calls = {
        [&] { return scale(many, 1).at({12345}).as<int>() == 0; },
        [&] { return unfused(many).at({}).as<int>() == 1 << 24; },
        [&] { return unfused(x).at({}).as<int>() == 21; }};
    const auto runs_out = [](const auto& call) { return runs_out_of(4 << 20, call); };
    return std::ranges::all_of(calls, runs_out) && calls[0]() && calls[1]() && calls[2]();
  }));
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_while_building_or_parsing_throws) {
  Graph graph;
  const std::string text = std::string(8 << 20, ' ') + dump(graph, Stage::graph);
  Tensor weights(DType::i32, {16'000});
  BOOST_TEST(holds_in_child([&] {
    const auto fill_with_constants = [&] {
      for (int i = 0; i < 100'000; ++i) {
        weights.values<int>()[0] = i;
        graph.constant(weights);
      }
    };
    const auto fill_with_operations = [&] {
      for (Expr y = graph.constant(1, DType::f32);;) y = exp(y);
    };
    return runs_out_of(8 << 20, fill_with_constants) &&
           runs_out_of(8 << 20, fill_with_operations) &&
           runs_out_of(48 << 20, [&] { Graph::parse(text); });
  }));
}

BOOST_AUTO_TEST_CASE(a_child_of_fork_uses_a_graph_that_its_parent_was_building) {
  Graph graph;
  const std::jthread builder([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) graph.set_label("busy");
  });
  for (int i = 0; i < 50; ++i) {
    BOOST_REQUIRE(holds_in_child([&] { return graph.inputs().empty(); }));
  }
}

BOOST_AUTO_TEST_CASE(metrics_count_each_kernels_work_and_time_it_when_asked) {
  const Function function = jit([](const Expr& x) { return sum(exp(x), 1); },
                                {.fuse = false, .threads = 2, .math = Math::fast});
  const Tensor large(DType::f32, {256, 1024});
  function(large);
  BOOST_TEST(function.metrics().work.seconds == 0);
  function.set_timing(true);
  function(large);
  function.set_timing(false);
  function(large);

  const Metrics metrics = function.metrics();
  BOOST_TEST_REQUIRE(metrics.kernels.size() == 2U);
  const KernelMetrics& first = metrics.kernels[0];
  BOOST_TEST(first.name.starts_with("braze_exp_"), first.name);
  BOOST_TEST(metrics.kernels[1].name.starts_with("braze_reduce_sum_"), metrics.kernels[1].name);
  BOOST_TEST(first.signature == "\"input_0\" f32[256, 1024]");
  BOOST_TEST((first.work.calls == 3 && first.work.timed_calls == 1 && first.work.seconds > 0));
  BOOST_TEST(first.work.elements == 3 * 256 * 1024);
  BOOST_TEST(first.work.bytes == 3 * 256 * 1024 * 8);
  BOOST_TEST((first.lanes >= 4 && first.threads == 2 && first.math == Math::fast));
  BOOST_TEST(metrics.work.calls == 3);
  BOOST_TEST(metrics.work.elements == 3 * 256 * 1025);
  BOOST_TEST(metrics.work.seconds == first.work.seconds + metrics.kernels[1].work.seconds);
  BOOST_TEST(metrics.cache.compile_seconds > 0);
  const std::regex row(R"(\n  braze_exp_\w+ +3 +786 k +6.29 M +[0-9.]+ +[0-9.]+ +\d+ +2  fast\n)");
  BOOST_TEST(std::regex_search(to_string(metrics), row), to_string(metrics));
}

BOOST_AUTO_TEST_CASE(each_miss_says_what_differed) {
  const Function function =
      jit([](const Expr& x, const Expr& factor, int amount) { return x * factor + amount; });
  const auto difference = [&] { return function.metrics().misses.back().difference; };
  function(x, 1.0F, 0);
  BOOST_TEST(difference() == "the first signature");
  function(x.slice(0, 0, 1), 1.0F, 0);
  BOOST_TEST(difference() == R"(the shape of "input_0" is [1, 3], was [2, 3])");
  function(x.flip(0), 1.0F, 0);
  BOOST_TEST(difference() == R"(the layout of "input_0" is [2, 3] strides [-3, 1], was dense)");
  function(x, 1, 0);
  BOOST_TEST(difference() == R"(the type of "input_1" is i32, was f32)");
  function(x, Tensor(DType::f32, {}), 0);
  BOOST_TEST(difference() == R"("input_1" is a tensor, was a number)");
  function(x, 1.0F, 5);
  BOOST_TEST(difference() == R"(the value of "input_2" is i32 5, was i32 0)");
}

BOOST_AUTO_TEST_CASE(perf_is_told_the_names_of_kernels_when_asked) {
  BOOST_TEST(holds_in_child([&] {
    const std::string map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
    set_kernel_cache_options({.memory_entries = 0});
    setenv("BRAZE_PERF_MAP", "1", 1);
    scale(x, 1);
    const std::string lines = contents_of(map);
    std::filesystem::remove(map);
    return std::regex_match(
        lines, std::regex("[0-9a-f]+ [0-9a-f]+ " + scale.metrics().kernels[0].name + '\n'));
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
