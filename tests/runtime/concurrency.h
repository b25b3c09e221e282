// Threads and processes for tests.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <thread>
#include <vector>

namespace braze::testing {

inline void on_threads(int count, const std::function<void(int)>& task) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(task, i);
}

/// The child exits with 0 if `test` returns true. It must not use Boost's assertions. A signal ends
/// it if it crashes or hangs.
inline pid_t start_child(const std::function<bool()>& test) {
  constexpr unsigned seconds_until_hung = 60;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  // Boost's handlers would go on to run the remaining cases in the child.
  for (const int number : {SIGABRT, SIGALRM, SIGBUS, SIGILL, SIGSEGV}) std::signal(number, SIG_DFL);
  alarm(seconds_until_hung);
  try {
    _exit(test() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

/// As `waitpid` gives it.
inline int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

inline bool holds_in_child(const std::function<bool()>& test) {
  return status_of(start_child(test)) == 0;
}

}  // namespace braze::testing
