// A child of `fork` inherits locks and half-made objects, but not the threads that would finish
// with them. So `fork` waits until no thread is in the middle of such work.
#pragma once

#include <mutex>
#include <shared_mutex>

namespace braze::runtime {

/// `fork` waits while any thread holds one of these, so none may be held around a user's code. They
/// nest, and never wait for each other.
[[nodiscard]] std::shared_lock<std::shared_mutex> delay_fork();

/// Holds a mutex that a child of `fork` must find unlocked.
class Lock {
 public:
  explicit Lock(std::mutex& mutex) : lock_(mutex) {}

 private:
  std::shared_lock<std::shared_mutex> delay_ = delay_fork();
  std::lock_guard<std::mutex> lock_;
};

}  // namespace braze::runtime
