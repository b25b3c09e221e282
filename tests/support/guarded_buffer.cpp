#include "tests/support/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace braze::test {

GuardedBuffer::GuardedBuffer(std::size_t size, End guarded) {
  const auto page = static_cast<std::size_t>(getpagesize());
  // Wide enough that a read of one row too many lands in it.
  const std::size_t guard = 256 * page;
  const std::size_t usable = (size + page - 1) / page * page;
  const std::size_t total = usable + (2 * guard);
  void* start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(start, [total](void* mapping) { munmap(mapping, total); });
  pages_ = {static_cast<std::byte*>(start) + guard, usable};
  if (mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  bytes_ = guarded == End::low ? pages_.first(size) : pages_.last(size);
}

}  // namespace braze::test
