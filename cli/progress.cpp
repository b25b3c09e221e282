#include "progress.h"

#include <braze/kernel_cache.h>
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>

namespace braze::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto quiet_time = 1s;
constexpr auto refresh_time = 200ms;
constexpr const char* erase_line = "\r\x1b[K";

void show(const std::stop_token& stop, const std::string& step) {
  const auto start = std::chrono::steady_clock::now();
  const auto before = kernel_cache_stats().compilations;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const auto is_over_within = [&](auto time) {
    return std::condition_variable_any().wait_for(lock, stop, time,
                                                  [&] { return stop.stop_requested(); });
  };
  if (is_over_within(quiet_time)) return;
  for (bool is_over = false; !is_over; is_over = is_over_within(refresh_time)) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    const auto kernels = kernel_cache_stats().compilations - before;
    const std::string count = kernels > 0 ? fmt::format(", {} kernels so far", kernels) : "";
    std::fputs(fmt::format("{}{}: {:.1f} s{}", erase_line, step, time.count(), count).c_str(),
               stderr);
  }
  std::fputs(erase_line, stderr);
}

}  // namespace

Progress::Progress(std::string step) {
  if (isatty(STDERR_FILENO) != 0) thread_ = std::jthread(show, std::move(step));
}

}  // namespace braze::cli
