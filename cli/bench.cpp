// `braze bench`.

#include <braze/kernel_cache.h>

#include <algorithm>
#include <chrono>

#include "arguments.h"
#include "commands.h"
#include "text.h"

namespace braze::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;
using namespace std::chrono_literals;

constexpr auto warm_up_time = 50ms;
constexpr auto measuring_time = 500ms;
constexpr auto kernel_timing_time = 100ms;
constexpr std::size_t fewest_samples = 5;
// Shorter calls are timed in batches, or reading the clock would show in the figure.
constexpr auto shortest_sample = 20us;

struct Timing {
  double median_us = 0;
  double min_us = 0;
  std::size_t calls = 0;
};

template <class Call>
Timing measure(const Call& call) {
  const auto time_batch = [&](std::size_t calls) {
    const Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < calls; ++i) call();
    return Microseconds(Clock::now() - start);
  };
  std::size_t batch = 1;
  for (const auto end = Clock::now() + warm_up_time; Clock::now() < end;) {
    if (time_batch(batch) < shortest_sample) batch *= 2;
  }

  std::vector<double> samples;
  const Clock::time_point end = Clock::now() + measuring_time;
  while (samples.size() < fewest_samples || Clock::now() < end)
    samples.push_back(time_batch(batch).count() / static_cast<double>(batch));
  std::ranges::sort(samples);
  return {.median_us = samples[samples.size() / 2],
          .min_us = samples.front(),
          .calls = samples.size() * batch};
}

}  // namespace

void bench(const Job& job, bool as_json) {
  set_kernel_cache_options({.folder = ""});
  const Model model(job.model);
  const std::vector<Tensor> arguments = make_arguments(model.inputs(), job, Missing::random);
  const Clock::time_point start = Clock::now();
  const BoundExecutable bound = model.compile(arguments, job.options);
  const std::chrono::duration<double, std::milli> compile_time = Clock::now() - start;

  const Executable& executable = bound.executable;
  std::vector<Tensor> outputs = executable.call(bound.arguments);
  const Timing timing = measure([&] { executable.run(bound.arguments, outputs); });

  constexpr std::string_view json =
      R"({{"compile_ms": {:.2f}, "median_us": {:.3f}, "min_us": {:.3f}, "calls": {}, )"
      R"("kernels": {}, "scratch_bytes": {}, "threads": {}}})"
      "\n";
  constexpr std::string_view table =
      "compile  {:.2f} ms\n"
      "median   {:.3f} us\n"
      "fastest  {:.3f} us\n"
      "calls    {}\n"
      "kernels  {}\n"
      "scratch  {} bytes\n"
      "threads  {}\n";
  write(fmt::format(fmt::runtime(as_json ? json : table), compile_time.count(), timing.median_us,
                    timing.min_us, timing.calls, executable.kernel_count(),
                    executable.scratch_bytes(),
                    job.options.threads != 0 ? job.options.threads : default_thread_count()));
  if (as_json) return;

  // Timing each kernel would show in the figures above, so it has calls of its own.
  executable.set_timing(true);
  const Clock::time_point end = Clock::now() + kernel_timing_time;
  for (std::size_t calls = 0; calls < fewest_samples || Clock::now() < end; ++calls)
    executable.run(bound.arguments, outputs);
  write('\n' + to_string(executable.metrics()));
}

}  // namespace braze::cli
