// A child of `fork` inherits locks and half-made objects, but not the threads that would finish
// with them. So `fork` waits until no thread is in the middle of such work.
#pragma once

#include <mutex>

namespace braze::runtime {

/// Makes `fork` on any other thread wait until the matching `allow_fork`, so neither a user's code
/// nor a wait for it may come between the two. Pairs nest. The outermost one first lets a `fork`
/// that is already waiting go ahead, so that busy threads cannot put it off for ever.
void forbid_fork() noexcept;
void allow_fork() noexcept;

/// Forbids `fork` for a scope.
class ForkDelay {
 public:
  ForkDelay() { forbid_fork(); }
  ~ForkDelay() { allow_fork(); }
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

/// Holds a mutex that a child of `fork` must find unlocked.
class Lock {
 public:
  explicit Lock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkDelay delay_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace braze::runtime
