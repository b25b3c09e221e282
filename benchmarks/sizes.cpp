// How time follows size, and what it costs when sizes change from call to call.
#include <braze/braze.h>

#include "benchmarks/race.h"

namespace braze::bench {
namespace {

/// The time is that on two threads, and the baseline is one thread.
void two_threads_over_one(benchmark::State& state) {
  const std::int64_t count = state.range(0);
  const std::vector<float> values = random_floats(count);
  const View x(values, {count});
  const auto body = [](const Expr& v) { return hard_swish(v * 2 + 1); };
  const Function one = jit(body, {.threads = 1});
  const Function two = jit(body, {.threads = 2});
  Tensor y = one(x);
  const std::int64_t calls = std::max<std::int64_t>(1, 1'000'000 / (count + 1000));
  const auto repeated = [&](const Function& function) {
    return [&] {
      for (std::int64_t call = 0; call < calls; ++call) function.run({x}, {y});
    };
  };
  race(state, repeated(two), repeated(one));
  state.counters["one_thread_ns_each"] =
      1e6 * state.counters["baseline_ms"] / static_cast<double>(calls * count);
}

BENCHMARK(two_threads_over_one)->RangeMultiplier(4)->Range(16, 100'000'000)->UseManualTime();

struct Sequences {
  Expr (*body)(const Expr& x, const Expr& y);
  Shape (*x_shape)(std::int64_t length);
  Shape (*y_shape)(std::int64_t length);
};

constexpr Sequences masked_softmax = {
    [](const Expr& x, const Expr& y) { return softmax(x / 8, -1, {.mask = y > -0.8}); },
    [](std::int64_t n) { return Shape{2, 6, n, n}; },
    [](std::int64_t n) { return Shape{2, 1, 1, n}; }};
constexpr Sequences normalised = {
    [](const Expr& x, const Expr& y) { return layer_norm(x, -1, {.scale = y}); },
    [](std::int64_t n) { return Shape{4, n, 768}; }, [](std::int64_t) { return Shape{768}; }};
constexpr Sequences masked_mean = {
    [](const Expr& x, const Expr& y) { return mean(x, 1, {.mask = y > -0.8}); },
    [](std::int64_t n) { return Shape{16, n, 384}; },
    [](std::int64_t n) { return Shape{16, n, 1}; }};
constexpr Sequences short_rows = {[](const Expr& x, const Expr& y) { return softmax(x * y); },
                                  [](std::int64_t n) { return Shape{8, 20 * n, 6}; },
                                  [](std::int64_t) { return Shape{6}; }};
constexpr Sequences resized = {
    [](const Expr& x, const Expr& y) {
      return resize(x, {224, 224, 3}, {.mode = Interpolation::linear}) * y;
    },
    [](std::int64_t n) { return Shape{n, n + 200, 3}; }, [](std::int64_t) { return Shape{3}; }};

class Caller {
 public:
  explicit Caller(const Sequences& sequences, Device device = Device::cpu)
      : sequences_(sequences), device_(device) {}

  Function function() const { return jit(sequences_.body, {.device = device_, .threads = 1}); }
  /// One that has seen other lengths.
  Function seasoned_function() const {
    Function seasoned = function();
    for (const std::int64_t length : {300, 301, 400, 401, 402, 403, 512})
      seasoned.executable(arguments(length));
    return seasoned;
  }
  std::vector<Argument> arguments(std::int64_t length) const {
    const auto view = [&](const Shape& shape) {
      return View(values_.data(), DType::f32, Layout::dense(shape), device_);
    };
    return {view(sequences_.x_shape(length)), view(sequences_.y_shape(length))};
  }

 private:
  const Sequences& sequences_;
  Device device_;
  std::vector<float> values_ = random_floats(3'200'000);
};

void any_length_over_one_length(benchmark::State& state, const Sequences& sequences) {
  const Caller caller(sequences);
  const std::vector<Argument> arguments = caller.arguments(437);
  const Function dynamic = caller.seasoned_function();
  const Function specialised = caller.function();
  std::vector<Tensor> results = dynamic.call(arguments);
  race(
      state, [&] { dynamic.run(arguments, results); },
      [&] { specialised.run(arguments, results); });
}

BENCHMARK_CAPTURE(any_length_over_one_length, masked_softmax, masked_softmax)->UseManualTime();
BENCHMARK_CAPTURE(any_length_over_one_length, layer_norm, normalised)->UseManualTime();
BENCHMARK_CAPTURE(any_length_over_one_length, masked_mean, masked_mean)->UseManualTime();
BENCHMARK_CAPTURE(any_length_over_one_length, short_rows, short_rows)->UseManualTime();
BENCHMARK_CAPTURE(any_length_over_one_length, resize, resized)->UseManualTime();

/// Tracing, and finding the plan.
void a_new_length(benchmark::State& state, const Sequences& sequences) {
  const Caller caller(sequences, state.range(0) == 0 ? Device::cpu : Device::cuda_emulator);
  const Function function = caller.seasoned_function();
  const std::int64_t before = function.cache_stats().plans;
  std::int64_t length = 302;
  for ([[maybe_unused]] const auto iteration : state)
    function.executable(caller.arguments(length++));
  state.counters["plans"] = function.cache_stats().plans - before;
}

void on_each_target(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("gpu")->Arg(0)->Arg(1)->Iterations(90)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(a_new_length, masked_softmax, masked_softmax)->Apply(on_each_target);
BENCHMARK_CAPTURE(a_new_length, layer_norm, normalised)->Apply(on_each_target);
BENCHMARK_CAPTURE(a_new_length, masked_mean, masked_mean)->Apply(on_each_target);

/// Each iteration makes a call at a new length, which is the subject, and then repeats it.
void a_new_declared_length(benchmark::State& state) {
  const std::vector<float> values = random_floats(1024);
  std::vector<float> results(values.size());
  const Function function =
      jit([](const Expr& x) { return relu(x) * 2; }, {.threads = 1, .dynamic_axes = {{0, 0}}});
  std::int64_t length = 256;
  const auto call = [&] {
    const Layout layout = Layout::dense({length});
    function.run({View(values.data(), DType::f32, layout)},
                 {MutableView(results.data(), DType::f32, layout)});
  };
  call();
  std::vector<double> repeats;
  for ([[maybe_unused]] const auto iteration : state) {
    ++length;
    state.SetIterationTime(seconds(call));
    repeats.push_back(seconds(call));
  }
  state.counters["repeated_ns"] = 1e9 * median(repeats);
  state.counters["plans"] = function.cache_stats().plans;
}

BENCHMARK(a_new_declared_length)->Iterations(760)->UseManualTime();

}  // namespace
}  // namespace braze::bench
