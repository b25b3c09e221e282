#include "runtime/tensor/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

#include "runtime/standalone/kernel_call.h"

namespace braze::runtime {
namespace {

/// From this size on, a block holds at least one aligned huge page.
constexpr std::size_t huge_block_bytes = std::size_t{4} << 20;

}  // namespace

void FreeBlock::operator()(std::byte* block) const {
  ::operator delete(block, std::align_val_t{buffer_alignment});
}

Block allocate(std::size_t bytes) {
  Block block(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{buffer_alignment})));
  if (bytes >= huge_block_bytes) {
    // Faulting in small pages takes longer than the kernel that fills them. This is only advice, so
    // a refusal is no error.
    const auto address = reinterpret_cast<std::uintptr_t>(block.get());
    const std::size_t skipped = round_up(address, getpagesize()) - address;
    madvise(block.get() + skipped, bytes - skipped, MADV_HUGEPAGE);
  }
  return block;
}

void require_headroom(std::size_t bytes) {
  bytes += std::size_t{32} << 20;
  void* const probe =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) throw std::bad_alloc();
  munmap(probe, bytes);
}

}  // namespace braze::runtime
