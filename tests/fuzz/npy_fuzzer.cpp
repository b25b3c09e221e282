// Feeds libFuzzer's bytes to the .npy reader, which must return a tensor or throw a UsageError.
#include <braze/error.h>
#include <braze/npy.h>

#include <cstdlib>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const braze::Tensor tensor = braze::parse_npy(std::as_bytes(std::span(data, size)));
    if (!tensor.layout().is_dense() || tensor.shape().elements() * size_of(tensor.dtype()) > size)
      std::abort();
    to_string(tensor);
  } catch (const braze::UsageError& error) {
    if (std::string_view(error.what()).find('\n') != std::string_view::npos) std::abort();
  }
  return 0;
}
