// Any text must be refused with a UsageError, or give a graph whose kernels can be written.
#include <braze/braze.h>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    dump(braze::Graph::parse({reinterpret_cast<const char*>(data), size}), braze::Stage::loops);
  } catch (const braze::UsageError&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return 0;
}
