#include "benchmarks/race.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <random>
#include <thread>

namespace braze::bench {

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  benchmark::ClobberMemory();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double seconds_in_child(const std::function<void()>& warm_up, const std::function<void()>& work) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return -1;
  double time = -1;
  const pid_t child = fork();
  if (child == 0) {
    warm_up();
    time = seconds(work);
    _exit(write(ends[1], &time, sizeof time) == sizeof time ? 0 : 1);
  }
  close(ends[1]);
  if (read(ends[0], &time, sizeof time) != sizeof time) time = -1;
  close(ends[0]);
  if (child > 0) waitpid(child, nullptr, 0);
  return time;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void race(benchmark::State& state, const std::function<void()>& subject,
          const std::function<void()>& baseline) {
  subject();
  baseline();
  std::vector<double> baselines;
  std::vector<double> ratios;
  for ([[maybe_unused]] const auto iteration : state) {
    const double time = seconds(subject);
    state.SetIterationTime(time);
    baselines.push_back(seconds(baseline));
    ratios.push_back(baselines.back() / time);
  }
  state.counters["baseline_ms"] = 1e3 * median(baselines);
  state.counters["speedup"] = median(ratios);
}

void at_each_thread_count(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->Arg(2)->UseManualTime()->Unit(benchmark::kMillisecond);
}

// Starting a thread takes tens of microseconds, and each baseline takes milliseconds.
void in_parallel(int threads, std::int64_t count,
                 const std::function<void(std::int64_t, std::int64_t)>& work) {
  std::vector<std::jthread> others;
  for (int part = 1; part < threads; ++part) {
    others.emplace_back(work, count * part / threads, count * (part + 1) / threads);
  }
  work(0, count / threads);
}

std::vector<float> random_floats(std::int64_t count) {
  std::minstd_rand engine(count);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(engine);
  return values;
}

void require_close(benchmark::State& state, std::span<const float> a, std::span<const float> b) {
  const auto close = [](float x, float y) { return std::abs(x - y) <= 1e-4F; };
  if (!std::ranges::equal(a, b, close)) state.SkipWithError("the two sides gave different results");
}

}  // namespace braze::bench
