// Which of the numbers in a function's graphs change from one signature to the next.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace braze::frontend {

/// The numbers that each trace meets, told apart by their order. If a builder takes another path,
/// they are mismatched, and that only makes symbols of more of them.
class History {
 public:
  /// Numbers that have been equal in every trace have one of these, and can share a symbol.
  using Identity = std::pair<std::uint64_t, std::int64_t>;

  /// Starts another trace.
  void rewind() { next_ = 0; }

  /// Notes the next number. Returns nothing if it has never changed.
  std::optional<Identity> observe(std::int64_t value) {
    if (next_ == slots_.size()) slots_.push_back({.first = value});
    Slot& slot = slots_[next_++];
    slot.has_changed = slot.has_changed || value != slot.first;
    slot.hash = (slot.hash + static_cast<std::uint64_t>(value) + 1) * 0x9e3779b97f4a7c15;
    slot.hash ^= slot.hash >> 32;
    if (!slot.has_changed) return std::nullopt;
    return Identity(slot.hash, value);
  }

 private:
  struct Slot {
    std::int64_t first = 0;
    /// Of all the values so far.
    std::uint64_t hash = 0;
    bool has_changed = false;
  };

  std::vector<Slot> slots_;
  std::size_t next_ = 0;
};

}  // namespace braze::frontend
