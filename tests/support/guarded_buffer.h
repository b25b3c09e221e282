// Memory that faults on any access past one of its ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace braze::test {

/// Which end of a buffer touches its guard page. Only whole pages can have both.
enum class End : std::uint8_t { low, high };

/// Bytes between two inaccessible pages. Copies share them.
class GuardedBuffer {
 public:
  GuardedBuffer(std::size_t size, End guarded);

  std::span<std::byte> bytes() const { return bytes_; }
  /// All that lies between the guards: `bytes()`, and the slack at its other end.
  std::span<std::byte> pages() const { return pages_; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::byte> pages_;
  std::span<std::byte> bytes_;
};

}  // namespace braze::test
