#include "frontend/targets/target.h"

#include "codegen/cuda/target.h"

namespace braze::frontend {

bool should_verify() { return !llvm::StringRef(std::getenv("BRAZE_VERIFY")).empty(); }

void validate_target(const TargetOptions& options, const char* operation) {
  const Device device = options.device;
  if (device.kind == Device::Kind::cuda ? device.index < 0 : device.index != 0)
    fail("{}: there is no device {}; expected cpu, cuda or cuda-emulator", operation, device);
  if (device == Device::cpu && (!options.chip.empty() || options.bulk_copies))
    fail("{}: a chip and bulk copies are for a GPU, but the device is cpu", operation);
  if (!options.chip.empty()) {
    or_throw<UsageError>(codegen::cuda::find_chip(options.chip),
                         fmt::format("{}: the chip is {}", operation, quote(options.chip)));
  }
}

std::shared_ptr<const Target> make_target(const TargetOptions& options,
                                          runtime::cuda::Assumptions assumptions) {
  if (options.device == Device::cpu) return make_cpu_target(options);
  return make_cuda_target(options, assumptions);
}

}  // namespace braze::frontend
