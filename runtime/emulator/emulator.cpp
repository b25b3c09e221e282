// A GPU whose memory is the host's, and whose streams run their work at once.
#include <cstring>

#include "runtime/emulator/bulk_copies.h"
#include "runtime/emulator/grid.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/fail.h"

namespace braze::runtime::cuda {
namespace {

void check_limit(const char* what, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most)
    fail<RuntimeError>("a launch has {} {}; CUDA allows {} to {}", value, what, least, most);
}

class Emulator final : public Driver {
 public:
  int chip() const override { return 90; }
  std::int64_t shared_bytes() const override { return max_shared_bytes; }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override { return spoilt(bytes); }
  std::byte* borrow(std::size_t bytes, Stream /*stream*/) override {
    return spoilt(bytes).release();
  }
  void give_back(std::byte* memory, Stream /*stream*/) noexcept override { FreeBlock()(memory); }

  void note_work(Stream /*stream*/) noexcept override {}
  Stream own_stream() override { return nullptr; }

  void copy(void* to, const void* from, std::size_t bytes, Stream /*stream*/) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void zero(void* memory, std::size_t bytes, Stream /*stream*/) override {
    if (bytes > 0) std::memset(memory, 0, bytes);
  }
  void write(void* to, std::span<const std::int64_t> words, Stream stream) override {
    copy(to, words.data(), words.size_bytes(), stream);
  }

  TensorMap encode(const TensorTiling& tiling, void* address) override {
    return encode_for_emulator(tiling, address);
  }

  void launch(const void* kernel, const Grid& grid, void** parameters, std::size_t parameter_bytes,
              Stream /*stream*/) override {
    const auto [entry, shared_limit] = *static_cast<const EmulatedKernel*>(kernel);
    check_limit("blocks", grid.blocks, 1, max_blocks);
    check_limit("threads in a block", grid.threads, 1, max_block_threads);
    check_limit("bytes of shared memory", grid.shared_bytes, 0, shared_limit);
    check_limit("bytes of parameters", parameter_bytes, 0, max_parameter_bytes);
    run_grid(entry, grid, parameters);
  }

  std::shared_ptr<Replayer> make_replayer() override { return nullptr; }
  bool is_capturing(Stream /*stream*/) override { return false; }
  void synchronize(Stream /*stream*/) override {}

  double time(const std::function<void()>& enqueue, Stream /*stream*/) override {
    const Stopwatch stopwatch;
    enqueue();
    return stopwatch.seconds();
  }

 private:
  /// Allocates memory full of NaN, so that reading it before it is written shows in the results.
  static Block spoilt(std::size_t bytes) {
    Block block = runtime::allocate(bytes);
    std::memset(block.get(), 0xff, bytes);
    return block;
  }
};

}  // namespace

Driver& emulator() {
  static Emulator instance;
  return instance;
}

}  // namespace braze::runtime::cuda
