#pragma once

#include <braze/export.h>

#include <functional>

namespace braze {

/// The most threads that one call may use.
inline constexpr int max_threads = 256;

/// `BRAZE_THREADS` if it is set, and otherwise the CPUs that the affinity mask and the cgroup's
/// quota allow. Read once in each process. Throws if `BRAZE_THREADS` is not a valid count.
BRAZE_API int default_thread_count();

/// Replaces braze's own thread pool. It must call `task` once with each number from 0 up to
/// `count`, on any threads and in any order, and return when all those calls have.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& task)>;

}  // namespace braze
