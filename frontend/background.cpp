// The future of `std::async` joins its thread, which in a child of `fork` hangs or crashes, and the
// future of a promise does not wait in its destructor. The standard offers no third kind, so this
// file derives one from the shared state of libstdc++, whose layout is part of that library's ABI.
#include "frontend/background.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "runtime/threads/affinity.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {
namespace {

/// How long `exit` waits for all jobs together. Building a graph takes far less, and only that runs
/// a user's code. There is a limit because that code may be waiting for the thread that exits.
constexpr std::chrono::seconds exit_patience{2};

std::atomic<int> running_jobs = 0;

[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { running_jobs = 0; });

void wait_for_jobs(int /*status*/, void* /*argument*/) {
  static const auto deadline = std::chrono::steady_clock::now() + exit_patience;
  while (running_jobs > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

class Job final : public std::__future_base::_State_base {
 public:
  explicit Job(std::function<Executable()> work) : work_(std::move(work)) { start(); }
  ~Job() override {
    if (process_ == getpid()) pthread_join(thread_, nullptr);
  }

 private:
  using Result = std::__future_base::_Result<Executable>;

  // Every wait for a result that is not ready begins with one of these two.
  void _M_complete_async() override { start(); }
  bool _M_is_deferred_future() const override {
    const_cast<Job*>(this)->start();
    return false;
  }

  /// Does nothing if the job has finished, or has a thread in this process.
  void start() {
    const runtime::Lock lock(mutex_);
    if (result_ == nullptr || process_ == getpid()) return;
    // Exit handlers run newest first, so each job adds its own to come before the destructor of
    // every object that exists now. `atexit` would be ignored; see `runtime/threads/statics.cpp`.
    on_exit(wait_for_jobs, nullptr);
    if (const int error = pthread_create(&thread_, nullptr, run, this))
      throw std::system_error(error, std::generic_category());
    ++running_jobs;
    process_ = getpid();
  }

  static void* run(void* address) {
    Job& job = *static_cast<Job*>(address);
    try {
      runtime::run_on(runtime::process_cpus());
      job.finish(job.work_(), nullptr);
    } catch (...) {
      job.finish(std::nullopt, std::current_exception());
    }
    return nullptr;
  }

  /// A child of `fork` sees all of this done, or none of it.
  void finish(std::optional<Executable> value, std::exception_ptr error) noexcept {
    const runtime::Lock lock(mutex_);
    if (value) result_->_M_set(*std::move(value));
    result_->_M_error = std::move(error);
    _M_set_result([this] { return std::move(result_); });
    --running_jobs;
  }

  std::function<Executable()> work_;
  /// Guards the members below.
  std::mutex mutex_;
  /// Null once it has been handed to the future.
  std::__future_base::_Ptr<Result> result_{new Result};
  /// The process that `thread_` is in.
  pid_t process_ = 0;
  pthread_t thread_ = {};
};

/// Only a class that is derived like `std::future` can give one a shared state.
struct FutureMaker : std::__basic_future<Executable> {
  explicit FutureMaker(const std::shared_ptr<Job>& job) : __basic_future(job) {}

  std::future<Executable> take() {
    std::future<Executable> future;
    _M_swap(future);
    return future;
  }
};

}  // namespace

std::future<Executable> run_in_background(std::function<Executable()> work) {
  return FutureMaker(std::make_shared<Job>(std::move(work))).take();
}

}  // namespace braze::frontend
