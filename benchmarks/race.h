// Times braze against a baseline within one run, since a machine's speed drifts between runs.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace braze::bench {

double seconds(const std::function<void()>& work);
/// The same in a child process, after `warm_up`. Negative if the child failed.
double seconds_in_child(const std::function<void()>& warm_up, const std::function<void()>& work);
double median(std::vector<double> values);

/// Runs the two in turn. The benchmark's time is the subject's; `baseline_ms` is the baseline's
/// median, and `speedup` the median ratio of a baseline's time to that of the subject beside it.
void race(benchmark::State& state, const std::function<void()>& subject,
          const std::function<void()>& baseline);

/// For `Apply`: a race at one thread and at two, which `state.range(0)` gives.
void at_each_thread_count(benchmark::internal::Benchmark* benchmark);

/// Gives each thread one contiguous part of the range from 0 up to `count`.
void in_parallel(int threads, std::int64_t count,
                 const std::function<void(std::int64_t begin, std::int64_t end)>& work);

/// From -1 to 1.
std::vector<float> random_floats(std::int64_t count);

/// Marks the benchmark as failed unless the two sides gave the same numbers, but for rounding.
void require_close(benchmark::State& state, std::span<const float> a, std::span<const float> b);

}  // namespace braze::bench
