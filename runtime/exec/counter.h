#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace braze::runtime {

/// A count that threads with different `lane`s raise without sharing a cache line.
class SpreadCounter {
 public:
  void increment(unsigned lane) {
    lanes_[lane % lanes_.size()].count.fetch_add(1, std::memory_order_relaxed);
  }

  std::int64_t total() const {
    std::int64_t sum = 0;
    for (const Lane& lane : lanes_) sum += lane.count.load(std::memory_order_relaxed);
    return sum;
  }

 private:
  /// Two lines, since processors fetch them in pairs.
  struct alignas(128) Lane {
    std::atomic<std::int64_t> count = 0;
  };

  std::array<Lane, 32> lanes_;
};

}  // namespace braze::runtime
