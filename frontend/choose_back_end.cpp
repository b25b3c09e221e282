#include "frontend/choose_back_end.h"

#include "codegen/back_end.h"
#include "codegen/cuda/target.h"

namespace braze::frontend {

void validate_back_end(const codegen::BackEndOptions& options, const char* operation) {
  const Device device = options.device;
  if (device.kind == Device::Kind::cuda ? device.index < 0 : device.index != 0)
    fail("{}: there is no device {}; expected cpu, cuda or cuda-emulator", operation, device);
  if (device == Device::cpu && (!options.chip.empty() || options.bulk_copies))
    fail("{}: a chip and bulk copies are for a GPU, but the device is cpu", operation);
  if (!options.chip.empty()) {
    codegen::or_throw<UsageError>(
        codegen::cuda::find_chip(options.chip),
        fmt::format("{}: the chip is {}", operation, quote(options.chip)));
  }
}

std::shared_ptr<const codegen::BackEnd> choose_back_end(const codegen::BackEndOptions& options) {
  if (options.device == Device::cpu) return codegen::cpu::make_back_end(options);
  return codegen::cuda::make_back_end(options);
}

}  // namespace braze::frontend
