#include <braze/metrics.h>
#include <fmt/format.h>

#include <algorithm>
#include <ostream>

namespace braze {
namespace {

/// With three digits and an SI prefix, as "25.7 M".
std::string abbreviated(std::int64_t count) {
  if (count < 1000) return std::to_string(count);
  auto scaled = static_cast<double>(count) / 1000;
  const char* prefix = "kMGTPE";
  while (scaled >= 999.5) {
    scaled /= 1000;
    ++prefix;
  }
  return fmt::format("{:.3g} {}", scaled, *prefix);
}

constexpr std::string_view work_columns = "{:<{}}  {:>9}  {:>8}  {:>7}  {:>10}  {:>6}";
constexpr std::string_view strategy_columns = "  {:>5}  {:>7}  {}\n";

std::string work_row(std::string_view name, std::size_t width, const Work& work) {
  const bool timed = work.timed_calls > 0;
  return fmt::format(work_columns, name, width, work.calls, abbreviated(work.elements),
                     abbreviated(work.bytes),
                     timed ? fmt::format("{:.2f}", work.seconds * 1e6 / work.timed_calls) : "-",
                     timed ? fmt::format("{:.1f}", work.gigabytes_per_second()) : "-");
}

}  // namespace

std::string to_string(const Metrics& metrics) {
  std::size_t width = std::string_view("kernel").size();
  for (const KernelMetrics& kernel : metrics.kernels)
    width = std::max(width, kernel.name.size() + 2);

  std::string text =
      fmt::format(work_columns, "kernel", width, "calls", "elements", "bytes", "us/call", "GB/s") +
      fmt::format(strategy_columns, "lanes", "threads", "math");
  const std::string* signature = nullptr;
  for (const KernelMetrics& kernel : metrics.kernels) {
    if (signature == nullptr || *signature != kernel.signature) text += kernel.signature + '\n';
    signature = &kernel.signature;
    text += work_row("  " + kernel.name, width, kernel.work) +
            fmt::format(strategy_columns, kernel.lanes, kernel.threads,
                        kernel.math == Math::fast ? "fast" : "strict");
  }
  text += work_row("total", width, metrics.work);

  const CacheStats& cache = metrics.cache;
  text += fmt::format("\n\nhits {}, misses {}, plans {}, evictions {}, compiling {:.1f} ms\n",
                      cache.hits, cache.misses, cache.plans, cache.evictions,
                      cache.compile_seconds * 1e3);
  std::int64_t number = cache.misses - std::ssize(metrics.misses);
  for (const Miss& miss : metrics.misses) {
    text += fmt::format("miss {}, {:.1f} ms: {}\n", ++number, miss.compile_seconds * 1e3,
                        miss.difference);
  }
  number = cache.plans - std::ssize(metrics.plans);
  for (const NewPlan& plan : metrics.plans) {
    text +=
        fmt::format("plan {}, {:.1f} ms: {}\n", ++number, plan.compile_seconds * 1e3, plan.cause);
  }
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Metrics& metrics) {
  return stream << to_string(metrics);
}

}  // namespace braze
