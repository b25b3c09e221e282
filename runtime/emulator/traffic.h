// Counts what a block's warps would ask of a GPU's memory.
#pragma once

#include <braze/gpu.h>

#include "runtime/cuda/kernel_abi.h"
#include "runtime/tensor/byte_span.h"

namespace braze::runtime::cuda {

/// The threads of a warp run one after another here, so an instruction's `n`th access in each of
/// them is taken to be one request.
class TrafficCounter {
 public:
  explicit TrafficCounter(std::vector<ByteSpan> ignored) : ignored_(std::move(ignored)) {}

  /// The counter that `count_traffic` has set up on this thread, or null.
  static TrafficCounter* current();

  void record(int thread, std::uintptr_t address, const Access& access);
  /// A run of global memory that a bulk copy moves.
  void record_run(std::uintptr_t address, std::size_t bytes);
  void finish_block();

  const Traffic& total() const { return total_; }

 private:
  /// An address for each lane; 0 for one that takes no part.
  using Request = std::array<std::uintptr_t, warp_size>;

  /// One instruction, in one warp.
  struct Site {
    Access access{};
    std::array<std::uint32_t, warp_size> runs{};
    std::vector<Request> requests;
  };

  bool is_ignored(std::uintptr_t address) const;

  std::vector<ByteSpan> ignored_;
  std::array<std::vector<Site>, max_block_threads / warp_size> warps_;
  Traffic total_;
};

}  // namespace braze::runtime::cuda
