#include "runtime/emulator/async_copies.h"

#include <algorithm>

#include "runtime/fail.h"

namespace braze::runtime::cuda {

void AsyncCopies::start(SharedMemory& shared, int thread, std::byte* target,
                        const std::byte* source, std::size_t bytes) {
  if (bytes > vector_bytes)
    fail<RuntimeError>("an asynchronous copy of {} bytes; the limit is {}", bytes, vector_bytes);
  shared.start_async_write(thread, target, vector_bytes);
  open_.push_back({target, source, bytes});
}

void AsyncCopies::await(SharedMemory& shared, int thread, std::size_t latest) {
  for (; groups_.size() > latest; groups_.pop_front()) {
    for (const auto& [target, source, bytes] : groups_.front()) {
      shared.finish_async_write(thread, target, vector_bytes);
      std::fill(std::copy_n(source, bytes, target), target + vector_bytes, std::byte{0});
    }
  }
}

void AsyncCopies::finish_thread() {
  if (!open_.empty() ||
      !std::ranges::all_of(groups_, [](const auto& group) { return group.empty(); }))
    fail<RuntimeError>("a thread ends before its asynchronous copy has been waited for");
  groups_.clear();
}

}  // namespace braze::runtime::cuda
