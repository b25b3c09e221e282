#include "runtime/threads/cpu_count.h"

#include <braze/threads.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "runtime/fail.h"
#include "runtime/threads/affinity.h"

namespace braze::runtime {
namespace {

std::optional<int> read_quota(const std::string& folder, bool version_2) {
  // No quota is "max" in version 2, which reads as 0, and -1 in version 1.
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<std::int64_t>(((quota - 1) / period) + 1, max_threads);
}

int cpus_in_affinity_mask() {
  const cpu_set_t cpus = process_cpus();
  const int count = CPU_COUNT(&cpus);
  return count == 0 ? max_threads : std::min(count, max_threads);
}

}  // namespace

std::optional<int> cgroup_cpu_limit(const std::string& root) {
  std::optional<int> limit;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, hierarchy, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const bool version_2 = controllers.empty();
    if (!version_2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Every ancestor's quota applies, and a container may see its own cgroup as the top one.
    path += '/';
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      if (const std::optional<int> quota = read_quota(mount + path.substr(0, end), version_2))
        limit = std::min(*quota, limit.value_or(*quota));
    }
  }
  return limit;
}

int read_thread_count() {
  const char* const variable = std::getenv("BRAZE_THREADS");
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty())
    return std::min(cpus_in_affinity_mask(), cgroup_cpu_limit("").value_or(max_threads));

  int count = 0;
  const char* const first = text.data();
  const char* const last = first + text.size();
  if (std::from_chars(first, last, count).ptr != last || count < 1 || count > max_threads)
    fail("BRAZE_THREADS is {}; expected a number from 1 to {}", quote(text), max_threads);
  return count;
}

}  // namespace braze::runtime
