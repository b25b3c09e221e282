#pragma once

#include <cstddef>
#include <memory>

namespace braze::runtime {

struct FreeBlock {
  void operator()(std::byte* block) const;
};

/// Heap memory, aligned to `buffer_alignment`.
using Block = std::unique_ptr<std::byte, FreeBlock>;

/// Uninitialised, and never null. Throws `std::bad_alloc`.
Block allocate(std::size_t bytes);

/// Throws `std::bad_alloc` unless `bytes` could be allocated now, with room to spare for an
/// ordinary compilation. LLVM cannot recover from running out of memory, so this comes before its
/// work.
void require_headroom(std::size_t bytes = 0);

constexpr std::size_t round_up(std::size_t size, std::size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

}  // namespace braze::runtime
