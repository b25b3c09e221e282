#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace braze::runtime {

/// A count that threads with different `slot`s raise without sharing a cache line.
class SpreadCounter {
 public:
  void increment(unsigned slot) {
    slots_[slot % slots_.size()].count.fetch_add(1, std::memory_order_relaxed);
  }

  std::int64_t total() const {
    std::int64_t sum = 0;
    for (const Slot& slot : slots_) sum += slot.count.load(std::memory_order_relaxed);
    return sum;
  }

 private:
  /// Two lines, since processors fetch them in pairs.
  struct alignas(128) Slot {
    std::atomic<std::int64_t> count = 0;
  };

  std::array<Slot, 32> slots_;
};

}  // namespace braze::runtime
