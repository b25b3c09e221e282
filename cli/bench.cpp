// `braze bench`.

#include <braze/gpu.h>
#include <braze/kernel_cache.h>

#include <algorithm>
#include <chrono>

#include "arguments.h"
#include "commands.h"
#include "compare.h"
#include "text.h"

namespace braze::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;
using namespace std::chrono_literals;

constexpr double warm_up_share = 0.1;
constexpr auto kernel_timing_time = 100ms;
constexpr std::size_t fewest_samples = 5;
// Shorter calls are timed in batches, or reading the clock would show in the figure.
constexpr auto shortest_sample = 20us;
// A GPU is idle until the first launch of a batch reaches it.
constexpr auto shortest_gpu_sample = 2000us;
// The same as in benchmarks/gpu_peer.py.
constexpr std::size_t calls_in_a_graph = 20;
constexpr int replays = 21;

struct Timing {
  double median_us = 0;
  double min_us = 0;
  std::size_t calls = 0;
};

/// Each sample is the microseconds of one call, as the mean of a batch.
Timing summarise(std::vector<double> samples, std::size_t batch) {
  std::ranges::sort(samples);
  return {.median_us = samples[samples.size() / 2],
          .min_us = samples.front(),
          .calls = samples.size() * batch};
}

Timing measure_replays(Device device, const std::function<void(Stream)>& call) {
  call(nullptr);
  synchronize(device);
  const auto run_batch = [&](Stream stream) {
    for (std::size_t i = 0; i < calls_in_a_graph; ++i) call(stream);
  };
  std::vector<double> samples = time_replays_on_gpu(device, run_batch, replays);
  for (double& sample : samples) sample *= 1e6 / calls_in_a_graph;
  return summarise(std::move(samples), calls_in_a_graph);
}

template <class Call>
Timing measure(Device device, const BenchOptions& options, const Call& call) {
  if (options.replay) return measure_replays(device, call);
  const std::chrono::duration<double> measuring_time(options.seconds);
  const auto time_batch = [&](std::size_t calls) {
    const auto run_batch = [&] {
      for (std::size_t i = 0; i < calls; ++i) call(nullptr);
    };
    if (device != Device::cpu) return Microseconds(1e6 * time_on_gpu(device, run_batch));
    const Clock::time_point start = Clock::now();
    run_batch();
    return Microseconds(Clock::now() - start);
  };
  const auto shortest = device == Device::cpu ? shortest_sample : shortest_gpu_sample;
  std::size_t batch = 1;
  for (const auto end = Clock::now() + (warm_up_share * measuring_time); Clock::now() < end;) {
    if (time_batch(batch) < shortest) batch *= 2;
  }

  std::vector<double> samples;
  const auto end = Clock::now() + measuring_time;
  while (samples.size() < fewest_samples || Clock::now() < end)
    samples.push_back(time_batch(batch).count() / static_cast<double>(batch));
  return summarise(std::move(samples), batch);
}

/// Figures, as one JSON object or as the lines of a table.
class Report {
 public:
  template <class Number>
  void add(std::string_view key, std::string_view label, Number value, std::string_view unit = "") {
    std::string text;
    if constexpr (std::is_integral_v<Number>) {
      text = std::to_string(value);
    } else {
      text = fmt::format("{:.3f}", value);
    }
    json_ += fmt::format(R"({}"{}": {})", json_.empty() ? "" : ", ", key, text);
    table_ += fmt::format("{:9}{}{}{}\n", label, text, unit.empty() ? "" : " ", unit);
  }

  std::string text(bool as_json) const { return as_json ? '{' + json_ + "}\n" : table_; }

 private:
  std::string json_;
  std::string table_;
};

std::int64_t elements_in(const Tensor& tensor) { return tensor.shape().elements(); }

std::int64_t bytes_in(const std::vector<Tensor>& tensors) {
  std::int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += elements_in(tensor) * size_of(tensor.dtype());
  return bytes;
}

// A copy reads and writes, so one of half the size moves as much as the model must.
void time_copy(Report& report, Device device, const BenchOptions& options, std::int64_t bytes) {
  const Tensor from(DType::u8, {bytes / 2}, device);
  Tensor to(DType::u8, {bytes / 2}, device);
  report.add("bytes", "bytes", bytes);
  const Timing timing = measure(device, options, [&](Stream stream) { copy(from, to, stream); });
  report.add("copy_us", "copy", timing.median_us, "us");
}

// An input that is smaller than both the largest input and the largest output is taken to be
// broadcast, and left out: a GPU's caches serve it.
void count_sectors(Report& report, const BoundExecutable& bound, std::vector<Tensor>& outputs) {
  const auto largest = [](const std::vector<Tensor>& all) {
    return all.empty() ? 0 : elements_in(std::ranges::max(all, {}, elements_in));
  };
  const std::int64_t least = std::min(largest(bound.arguments), largest(outputs));
  std::vector<Tensor> broadcast = bound.arguments;
  std::erase_if(broadcast, [&](const Tensor& input) { return elements_in(input) >= least; });
  const Traffic traffic = count_traffic([&] { bound.executable.run(bound.arguments, outputs); },
                                        {broadcast.begin(), broadcast.end()});
  report.add("bytes", "bytes", bytes_in(bound.arguments) + bytes_in(outputs) - bytes_in(broadcast));
  report.add("sectors", "sectors", traffic.sectors, "of 32 bytes");
  report.add("bank_conflicts", "replays", traffic.bank_conflicts, "for bank conflicts");
}

void compare_with_cpu(const Model& model, const std::vector<Tensor>& arguments,
                      const std::vector<Tensor>& outputs, Math math) {
  const auto [executable, on_cpu] = model.compile(moved_to(Device::cpu, arguments), {.math = math});
  const std::vector<Tensor> expected = executable.call(on_cpu);
  const std::vector<Tensor> actual = moved_to(Device::cpu, outputs);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (const auto fault =
            difference(actual[i], expected[i], default_rtol, noise_of_sums(expected[i])))
      refuse("output {} is not the CPU's: {}", quote(executable.outputs()[i].name), *fault);
  }
}

std::string list_costliest(Metrics metrics, std::size_t count) {
  std::vector<KernelMetrics>& kernels = metrics.kernels;
  std::ranges::sort(kernels, std::greater(), [](auto& kernel) { return kernel.work.seconds; });
  const std::size_t all = kernels.size();
  kernels.resize(std::min(count, all));
  std::size_t width = 0;
  for (const KernelMetrics& kernel : kernels) width = std::max(width, kernel.name.size());
  const std::string title = fmt::format("{} of {} kernels", kernels.size(), all);
  width = std::max(width + 2, title.size());

  const auto row = [&](const std::string& name, const Work& work) {
    return fmt::format("{:{}}  {:5.1f}%  {:10.2f}  {:7.1f}  {:6.1f}", name, width,
                       work.seconds > 0 ? 100 * work.seconds / metrics.work.seconds : 0,
                       1e6 * work.seconds / work.timed_calls, work.gigaflops_per_second(),
                       work.gigabytes_per_second());
  };
  std::string text =
      fmt::format("{:{}}   share     us/call  GFLOP/s    GB/s  threads  nodes\n", title, width);
  for (const KernelMetrics& kernel : kernels) {
    text += fmt::format("{}  {:7}  {}\n", row("  " + kernel.name, kernel.work), kernel.threads,
                        one_line(kernel.origins));
  }
  return text + row("total", metrics.work) + '\n';
}

}  // namespace

void bench(const Job& job, const BenchOptions& options) {
  set_kernel_cache_options({.folder = ""});
  const Device device = job.options.device;
  if (options.replay && device.kind != Device::Kind::cuda)
    refuse("--replay needs a GPU, but the device is {}", to_string(device));
  const Model model(job.model);
  const std::vector<Tensor> arguments = make_arguments(model.inputs(), job, Missing::random);
  const Clock::time_point start = Clock::now();
  const BoundExecutable bound = model.compile(arguments, job.options);
  const Executable& executable = bound.executable;
  // Only a call finds the sizes, and compiles what follows them.
  if (executable.depends_on_data()) executable.call(bound.arguments);
  const std::chrono::duration<double, std::milli> compile_time = Clock::now() - start;

  std::vector<Tensor> outputs;
  for (const TensorInfo& output : executable.outputs())
    outputs.emplace_back(output.dtype, output.layout, device);

  Report report;
  report.add("compile_ms", "compile", compile_time.count(), "ms");
  if (device == Device::cuda_emulator) {
    count_sectors(report, bound, outputs);
  } else {
    const Timing timing = measure(
        device, options, [&](Stream stream) { executable.run(bound.arguments, outputs, stream); });
    report.add("median_us", "median", timing.median_us, "us");
    report.add("min_us", "fastest", timing.min_us, "us");
    report.add("calls", "calls", timing.calls);
  }
  if (device.kind == Device::Kind::cuda)
    time_copy(report, device, options, bytes_in(bound.arguments) + bytes_in(outputs));
  report.add("kernels", "kernels", executable.kernel_count());
  report.add("scratch_bytes", "scratch", executable.scratch_bytes(), "bytes");
  if (device == Device::cpu)
    report.add("threads", "threads",
               job.options.threads != 0 ? job.options.threads : default_thread_count());
  if (options.verify) compare_with_cpu(model, arguments, outputs, job.options.math);
  write(report.text(options.as_json));
  if (options.as_json || device == Device::cuda_emulator) return;

  // Timing each kernel would show in the figures above, so it has calls of its own.
  executable.set_timing(true);
  const Clock::time_point end = Clock::now() + kernel_timing_time;
  for (std::size_t calls = 0; calls < fewest_samples || Clock::now() < end; ++calls)
    executable.run(bound.arguments, outputs);
  write('\n' + list_costliest(executable.metrics(), options.top));
}

}  // namespace braze::cli
