#include "runtime/threads/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "runtime/threads/affinity.h"
#include "runtime/threads/cpu_count.h"

namespace braze::runtime {
namespace {

using Task = std::function<void(int)>;

/// Long enough to bridge the gap between one kernel and the next, and several times the cost of a
/// wake-up; short enough that an idle pool costs nothing.
constexpr std::chrono::microseconds spin_time{100};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// A thread, and the word through which one caller at a time talks to it.
class alignas(64) Worker {
 public:
  /// Throws if the thread cannot be started.
  Worker(int index, const cpu_set_t& cpus) {
    std::thread([this, index, cpus] { serve(index, cpus); }).detach();
  }

  void offer(const Task& task) {
    task_ = &task;
    if (state_.exchange(State::offered) == State::asleep) wake();
  }

  /// Withdraws the offer, or waits for the task to end.
  void finish() {
    State seen = State::offered;
    if (!state_.compare_exchange_strong(seen, State::idle))
      wait_while(State::running, State::awaited);
  }

 private:
  /// The worker sleeps in `asleep`, and the caller in `awaited`.
  enum class State : std::uint32_t { idle, asleep, offered, running, awaited };

  [[noreturn]] void serve(int index, const cpu_set_t& cpus) {
    pthread_setname_np(pthread_self(), "braze-worker");
    run_on(cpus);

    for (;;) {
      wait_while(State::idle, State::asleep);
      State seen = State::offered;
      if (!state_.compare_exchange_strong(seen, State::running)) continue;
      (*task_)(index);
      if (state_.exchange(State::idle) == State::awaited) wake();
    }
  }

  /// Spins while the state is `spinning`, then changes it to `sleeping` and sleeps while it is
  /// that.
  void wait_while(State spinning, State sleeping) {
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    do {
      for (int i = 0; i < 64; ++i) {
        if (state_.load(std::memory_order_acquire) != spinning) return;
        relax();
      }
      // The thread that is being waited for may share this core.
      std::this_thread::yield();
    } while (std::chrono::steady_clock::now() < deadline);

    if (!state_.compare_exchange_strong(spinning, sleeping)) return;
    while (state_.load() == sleeping)
      syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, sleeping, nullptr);
  }

  /// Wakes both threads, because the worker may have gone to sleep before its caller was woken.
  void wake() { syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 2); }

  std::atomic<State> state_ = State::idle;
  const Task* task_ = nullptr;
};

/// Never destroyed, so that it can serve the destructors of a program's static objects.
class Pool {
 public:
  int default_threads() {
    if (default_threads_ == 0) default_threads_ = read_thread_count();
    return default_threads_;
  }

  void run(int count, const Task& task) {
    const int cores = std::max(count, default_threads_.load());
    const int free_cores = cores - ++callers_;
    if (free_cores > 0 && !in_use_.test_and_set(std::memory_order_acquire)) {
      const int helpers = start_workers(std::min(count - 1, free_cores));
      for (int i = 0; i < helpers; ++i) workers_[i]->offer(task);
      task(0);
      for (int i = 0; i < helpers; ++i) workers_[i]->finish();
      in_use_.clear(std::memory_order_release);
    } else {
      task(0);
    }
    --callers_;
  }

 private:
  /// Returns how many of the `wanted` there are.
  int start_workers(int wanted) {
    if (started_ >= wanted) return wanted;
    try {
      const cpu_set_t cpus = process_cpus();
      for (; started_ < wanted; ++started_)
        workers_[started_] = std::make_unique<Worker>(started_ + 1, cpus);
      return wanted;
    } catch (const std::exception&) {
      // Out of threads or of memory. The results are the same with fewer.
      return started_;
    }
  }

  std::atomic<int> default_threads_ = 0;
  /// Threads inside `run`, with helpers or without.
  std::atomic<int> callers_ = 0;
  /// Guards the members below.
  std::atomic_flag in_use_;
  int started_ = 0;
  std::array<std::unique_ptr<Worker>, max_threads> workers_;
};

std::atomic<Pool*> current_pool = nullptr;

/// A child of `fork` has none of its parent's threads, so it starts a pool of its own.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

void run_with_helpers(int count, const Task& task) { pool().run(count, task); }

}  // namespace braze::runtime

int braze::default_thread_count() { return runtime::pool().default_threads(); }
