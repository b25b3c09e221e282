#pragma once

#include <map>

#include "runtime/emulator/shared_memory.h"

namespace braze::runtime::cuda {

/// Throws for whatever `cuTensorMapEncodeTiled` is documented to refuse.
TensorMap encode_for_emulator(const TensorTiling& tiling, void* address);

/// A block's bulk tensor copies. Each is put off until it is waited for, which is as late as the
/// hardware may leave it. The thread that starts one must be the one that waits.
class BulkCopies {
 public:
  explicit BulkCopies(SharedMemory& shared) : shared_(shared) {}

  void perform(int thread, BulkStep step, const std::int64_t* operands);
  /// Throws if a copy is still under way.
  void finish_block();

 private:
  struct Copy {
    std::byte* shared;
    const TensorMap* map;
    std::array<std::int64_t, TensorTiling::max_rank> origin;
  };

  struct Barrier {
    int thread = 0;
    std::int64_t arrivals_due = 0;
    std::int64_t bytes_due = 0;
    std::vector<Copy> loads;
  };

  static Copy describe(std::int64_t shared, std::int64_t map, const std::int64_t* origin);
  Barrier& barrier_at(int thread, std::int64_t address);
  /// Returns the bytes of the box.
  std::int64_t move(int thread, const Copy& copy, bool is_store);

  SharedMemory& shared_;
  std::map<std::int64_t, Barrier> barriers_;
  std::vector<Copy> stores_;
  std::size_t committed_ = 0;
};

}  // namespace braze::runtime::cuda
