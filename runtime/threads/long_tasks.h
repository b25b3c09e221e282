// Running tasks that each take milliseconds, such as compiling a kernel, on several threads.
#pragma once

#include "runtime/threads/parallel.h"

namespace braze::runtime {

/// Calls `task` once with each number below `count`, on as many threads as `threading` allows. If a
/// task throws, no further one starts, and the exception is thrown here once the others have ended.
///
/// Without a `parallel_for`, this starts threads of its own, so that the pool stays free for calls.
/// The caller must hold no `ForkDelay`: the tasks' own would wait behind a `fork` that waits for
/// it.
void run_long_tasks(const Threading& threading, std::size_t count,
                    const std::function<void(std::size_t)>& task);

}  // namespace braze::runtime
