#include "runtime/emulator/shared_memory.h"

#include <span>

#include "runtime/fail.h"

namespace braze::runtime::cuda {
namespace {

constexpr std::size_t alignment = TensorTiling::shared_alignment;

[[noreturn]] void fail_race(std::size_t offset, const char* other) {
  fail<RuntimeError>(
      "a race for byte {} of shared memory, which another thread has {} since the "
      "last barrier",
      offset, other);
}

[[noreturn]] void fail_early(std::size_t offset) {
  fail<RuntimeError>(
      "byte {} of shared memory is used before its asynchronous copy has been waited for", offset);
}

}  // namespace

SharedMemory::SharedMemory(std::size_t bytes)
    : block_(allocate(bytes + alignment)),
      data_(reinterpret_cast<std::byte*>(
          round_up(reinterpret_cast<std::uintptr_t>(block_.get()), alignment))),
      histories_(bytes) {}

std::size_t SharedMemory::offset_of(const std::byte* address, std::size_t bytes) const {
  const std::ptrdiff_t offset = address - data_;
  if (offset < 0 || offset + bytes > histories_.size()) {
    fail<RuntimeError>("an access of {} bytes at {} is outside the {} bytes of shared memory",
                       bytes, offset, histories_.size());
  }
  return offset;
}

void SharedMemory::check_read(int thread, const std::byte* address, std::size_t bytes) {
  const std::size_t first = offset_of(address, bytes);
  for (std::size_t offset = first; offset < first + bytes; ++offset) {
    History& byte = histories_[offset];
    if (byte.is_awaited) fail_early(offset);
    if (byte.written_in < first_phase_)
      fail<RuntimeError>("byte {} of shared memory is read before it is written", offset);
    if (byte.written_in == phase_ && byte.writer != thread) fail_race(offset, "written");
    byte.reader = byte.read_in == phase_ && byte.reader != thread ? -1 : thread;
    byte.read_in = phase_;
  }
}

void SharedMemory::check_write(int thread, const std::byte* address, std::size_t bytes) {
  const std::size_t first = offset_of(address, bytes);
  for (std::size_t offset = first; offset < first + bytes; ++offset) {
    History& byte = histories_[offset];
    if (byte.is_awaited) fail_early(offset);
    if (byte.written_in == phase_ && byte.writer != thread) fail_race(offset, "written");
    if (byte.read_in == phase_ && byte.reader != thread) fail_race(offset, "read");
    byte.written_in = phase_;
    byte.writer = thread;
  }
}

void SharedMemory::start_async_write(int thread, const std::byte* address, std::size_t bytes) {
  check_write(thread, address, bytes);
  for (History& byte : std::span(histories_).subspan(address - data_, bytes))
    byte.is_awaited = true;
}

void SharedMemory::finish_async_write(int thread, const std::byte* address, std::size_t bytes) {
  for (History& byte : std::span(histories_).subspan(address - data_, bytes))
    byte.is_awaited = false;
  check_write(thread, address, bytes);
}

void SharedMemory::check_bulk_read(int thread, const std::byte* address, std::size_t bytes) {
  check_read(thread, address, bytes);
  const std::size_t first = address - data_;
  for (std::size_t offset = first; offset < first + bytes; ++offset) {
    if (fenced_[histories_[offset].writer] < histories_[offset].written_in)
      fail<RuntimeError>("a bulk copy reads byte {} of shared memory without a fence", offset);
  }
}

}  // namespace braze::runtime::cuda
