#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "runtime/emulator/shared_memory.h"

namespace braze::runtime::cuda {

/// One thread's `cp.async` instructions. Each copy arrives as late as it may, and until then its
/// target must not be touched.
class AsyncCopies {
 public:
  /// Copies `bytes` of a vector, and fills the rest with zeros.
  void start(SharedMemory& shared, int thread, std::byte* target, const std::byte* source,
             std::size_t bytes);
  /// Makes a group of the copies since the last one.
  void commit() { groups_.push_back(std::exchange(open_, {})); }
  /// Completes all groups but the `latest`.
  void await(SharedMemory& shared, int thread, std::size_t latest);
  /// Throws if a copy could arrive after its block has ended.
  void finish_thread();

 private:
  struct Copy {
    std::byte* target;
    const std::byte* source;
    std::size_t bytes;
  };

  std::vector<Copy> open_;
  std::deque<std::vector<Copy>> groups_;
};

}  // namespace braze::runtime::cuda
