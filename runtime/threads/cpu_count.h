#pragma once

#include <optional>
#include <string>

namespace braze::runtime {

/// The CPUs, rounded up, that the tightest quota on this process's cgroups allows, in version 1 or
/// 2. `/proc` and `/sys` are looked for under `root`.
std::optional<int> cgroup_cpu_limit(const std::string& root);

/// `default_thread_count`, read afresh.
int read_thread_count();

}  // namespace braze::runtime
