// Any file must be refused with a UsageError, or give tensors that it has the bytes for.
#include <braze/error.h>
#include <braze/safetensors.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("fuzzed", 0);
  if (ftruncate(file, 0) != 0 || std::cmp_not_equal(pwrite(file, data, size, 0), size))
    std::abort();
  try {
    std::size_t bytes = 0;
    for (const auto& [name, tensor] : braze::load_safetensors("/dev/fd/" + std::to_string(file)))
      bytes += tensor.shape().elements() * size_of(tensor.dtype());
    if (bytes > size) std::abort();
  } catch (const braze::UsageError&) {
    return 0;
  }
  return 0;
}
