// What a call costs apart from its kernels: finding its signature, from one thread and from two,
// and getting a process's first result with the disk cache and without.
#include <braze/braze.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "benchmarks/race.h"

namespace braze::bench {
namespace {

/// In a process of its own. Negative if that failed.
double seconds_to_first_result(const std::string& cache_folder) {
  setenv("BRAZE_CACHE_DIR", cache_folder.c_str(), /*replace=*/1);
  setenv("PROGRAM", FIRST_RESULT_PROGRAM, /*replace=*/1);
  // NOLINTNEXTLINE(bugprone-command-processor): the shell is given no text but this.
  const std::unique_ptr<FILE, int (*)(FILE*)> output(popen("\"$PROGRAM\"", "r"), pclose);
  setenv("BRAZE_CACHE_DIR", "", /*replace=*/1);
  std::array<char, 32> line{};
  return output && std::fgets(line.data(), line.size(), output.get()) != nullptr
             ? std::stod(line.data())
             : -1;
}

void first_result_from_disk(benchmark::State& state) {
  std::string folder = std::filesystem::temp_directory_path() / "braze-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return state.SkipWithError("cannot make a folder");
  seconds_to_first_result(folder);
  std::vector<double> compiling;
  std::vector<double> ratios;
  for ([[maybe_unused]] const auto iteration : state) {
    const double reading = seconds_to_first_result(folder);
    compiling.push_back(seconds_to_first_result(""));
    if (reading < 0 || compiling.back() < 0) state.SkipWithError("a child failed");
    state.SetIterationTime(reading);
    ratios.push_back(compiling.back() / reading);
  }
  std::filesystem::remove_all(folder);
  state.counters["baseline_ms"] = 1e3 * median(compiling);
  state.counters["speedup"] = median(ratios);
}

BENCHMARK(first_result_from_disk)->UseManualTime()->Unit(benchmark::kMillisecond)->Iterations(21);

/// The arguments of 100 signatures, each of 1 to 100 elements.
class Caller {
 public:
  static constexpr int signatures = 100;

  Caller() {
    for (int size = 1; size <= signatures; ++size) {
      arguments_.emplace_back(x_, Shape{size});
      results_.emplace_back(y_, Shape{size});
    }
  }

  /// Calls with each signature in turn.
  void call_all(const Function& function) {
    for (int i = 0; i < signatures; ++i)
      function.run({arguments_[i], arguments_[i], arguments_[i]}, {results_[i]});
  }

 private:
  std::array<float, signatures> x_{};
  std::array<float, signatures> y_{};
  std::vector<View> arguments_;
  std::vector<MutableView> results_;
};

const Function& warm_function() {
  static const Function function = [] {
    const Function made =
        jit([](const Expr& a, const Expr& b, const Expr& c) { return relu(a * b + c); });
    Caller().call_all(made);
    return made;
  }();
  return function;
}

void warm_hit_among_100_signatures(benchmark::State& state) {
  const Function& function = warm_function();
  Caller caller;
  while (state.KeepRunningBatch(Caller::signatures)) caller.call_all(function);
}

BENCHMARK(warm_hit_among_100_signatures);

// The same calls, shared between two threads and on one. A `speedup` of 2 is perfect.
void two_threads_calling_one_function(benchmark::State& state) {
  // Long enough for the system to move the new thread to a core of its own.
  constexpr int rounds = 30'000;
  const Function& function = warm_function();
  const auto calls = [&](std::int64_t begin, std::int64_t end) {
    Caller caller;
    for (std::int64_t round = begin; round < end; ++round) caller.call_all(function);
  };
  race(state, [&] { in_parallel(2, rounds, calls); }, [&] { calls(0, rounds); });
}

BENCHMARK(two_threads_calling_one_function)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond)
    ->Iterations(7);

// The same for a network with 14 MB of weights, which each call runs on its caller's thread alone.
void two_threads_calling_one_network(benchmark::State& state) {
  constexpr int calls_in_all = 40;
  const Shape filters = {256, 256, 3, 3};
  const Shape image = {1, 256, 14, 14};
  const std::vector<float> weights = random_floats(6 * filters.elements());
  const Function network = jit(
      [&](Expr x) {
        for (std::span rest(weights); !rest.empty(); rest = rest.subspan(filters.elements())) {
          const Expr layer = x.graph().constant(View(rest.first(filters.elements()), filters));
          x = tanh(conv(x, layer, {.padding = {1, 1}}));
        }
        return x;
      },
      {.threads = 1});
  const std::vector<float> x = random_floats(image.elements());
  const auto calls = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t call = begin; call < end; ++call) network(View(x, image));
  };
  calls(0, 1);
  race(state, [&] { in_parallel(2, calls_in_all, calls); }, [&] { calls(0, calls_in_all); });
}

BENCHMARK(two_threads_calling_one_network)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond)
    ->Iterations(7);

}  // namespace
}  // namespace braze::bench
