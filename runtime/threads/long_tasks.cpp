#include "runtime/threads/long_tasks.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "runtime/threads/affinity.h"

namespace braze::runtime {
namespace {

/// Calls `work` on this thread, and on up to `helpers` new ones.
void run_on_new_threads(int helpers, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  try {
    const cpu_set_t cpus = process_cpus();
    for (int i = 1; i <= helpers; ++i) {
      threads.emplace_back([&work, cpus, i] {
        pthread_setname_np(pthread_self(), "braze-compiler");
        run_on(cpus);
        work(i);
      });
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The process is out of threads or of memory, so this thread does more of the work.
  }
  work(0);
}

}  // namespace

void run_long_tasks(const Threading& threading, std::size_t count,
                    const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr error;
  const std::function<void(int)> work = [&](int /*thread*/) {
    try {
      for (std::size_t i = next++; i < count; i = next++) task(i);
    } catch (...) {
      next = count;
      if (!has_failed.test_and_set()) error = std::current_exception();
    }
  };

  const int limit = threading.threads != 0 ? threading.threads : default_thread_count();
  const int threads = static_cast<int>(std::min<std::size_t>(count, limit));
  if (threads <= 1) {
    work(0);
  } else if (threading.parallel_for) {
    threading.parallel_for(threads, work);
  } else {
    run_on_new_threads(threads - 1, work);
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace braze::runtime
