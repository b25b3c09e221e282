#pragma once

#include <cstdint>
#include <vector>

#include "runtime/cuda/kernel_abi.h"
#include "runtime/tensor/memory.h"

namespace braze::runtime::cuda {

/// A block's shared memory. It remembers who last touched each byte, and so finds a race whatever
/// order the threads happen to run in.
class SharedMemory {
 public:
  explicit SharedMemory(std::size_t bytes);

  std::byte* data() const { return data_; }
  /// Forgets what was written.
  void start_block() { first_phase_ = ++phase_; }
  void pass_barrier() { ++phase_; }

  /// Each throws a `RuntimeError` for an access that is out of bounds, that another thread's may
  /// overtake, or that reads what nothing wrote.
  void check_read(int thread, const std::byte* address, std::size_t bytes);
  void check_write(int thread, const std::byte* address, std::size_t bytes);

  /// Each is a write, and between the two no thread may touch the bytes.
  void start_async_write(int thread, const std::byte* address, std::size_t bytes);
  void finish_async_write(int thread, const std::byte* address, std::size_t bytes);

  /// Lets bulk copies see what `thread` has written so far.
  void fence(int thread) { fenced_[thread] = phase_; }
  /// As `check_read`, and each writer must also have passed a fence.
  void check_bulk_read(int thread, const std::byte* address, std::size_t bytes);

 private:
  /// A phase lasts from one barrier to the next.
  struct History {
    std::uint64_t written_in = 0;
    std::uint64_t read_in = 0;
    int writer = 0;
    /// -1 for several.
    int reader = 0;
    bool is_awaited = false;
  };

  std::size_t offset_of(const std::byte* address, std::size_t bytes) const;

  Block block_;
  std::byte* data_;
  std::vector<History> histories_;
  std::vector<std::uint64_t> fenced_ = std::vector<std::uint64_t>(max_block_threads);
  std::uint64_t phase_ = 0;
  std::uint64_t first_phase_ = 0;
};

}  // namespace braze::runtime::cuda
