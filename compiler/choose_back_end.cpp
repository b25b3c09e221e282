#include "compiler/choose_back_end.h"

#include <braze/version.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/TargetParser/Host.h>

#include "codegen/cpu/back_end.h"
#include "codegen/cuda/back_end.h"
#include "compiler/errors.h"
#include "runtime/cuda/driver.h"
#include "runtime/threads/fork.h"

namespace braze::compiler {
namespace {

namespace cpu = codegen::cpu;
namespace cuda = codegen::cuda;
using runtime::cuda::Driver;

std::string cpu_name(const TargetOptions& options) {
  return options.cpu.empty() ? llvm::StringRef(std::getenv("BRAZE_CPU")).str() : options.cpu;
}

cpu::Target cpu_for(const TargetOptions& options) {
  auto target = or_throw<UsageError>(cpu::find_target(cpu_name(options)),
                                     options.cpu.empty() ? "BRAZE_CPU" : "cpu");
  if (const llvm::StringRef lanes = std::getenv("BRAZE_LANES"); !lanes.empty()) {
    if (lanes != "4" && lanes != "8" && lanes != "16") {
      fail("BRAZE_LANES is {}; expected 4, 8 or 16", quote(lanes));
    }
    target.set_register_bytes(4 * std::stoll(lanes.str()));
  }
  target.arithmetic.fast = options.math == Math::fast;
  target.threads = options.threads != 0 ? options.threads : default_thread_count();
  return target;
}

const Driver& driver_for_chip(Device device) try {
  return Driver::of(device);
} catch (const RuntimeError& error) {
  fail<RuntimeError>("{}; to dump PTX without a GPU, name a chip", error.what());
}

cuda::Chip chip_for(const TargetOptions& options) {
  if (!options.chip.empty()) return or_throw<UsageError>(cuda::find_chip(options.chip), "chip");
  const Driver& driver = driver_for_chip(options.device);
  return or_throw<RuntimeError>(cuda::chip_for_device(driver.chip(), driver.shared_bytes()),
                                fmt::format("{} is too old", options.device));
}

cuda::Target gpu_for(const TargetOptions& options) {
  cuda::Target target{.chip = chip_for(options),
                      .assumptions = options.assumptions,
                      .bulk_copies = options.bulk_copies};
  target.arithmetic.fast = options.math == Math::fast;
  return target;
}

}  // namespace

void validate(const TargetOptions& options, const char* operation) {
  const Device device = options.device;
  if (device.kind == Device::Kind::cuda ? device.index < 0 : device.index != 0)
    fail("{}: there is no device {}; expected cpu, cuda or cuda-emulator", operation, device);
  if (device == Device::cpu && (!options.chip.empty() || options.bulk_copies))
    fail("{}: a chip and bulk copies are for a GPU, but the device is cpu", operation);
  if (!options.chip.empty()) {
    or_throw<UsageError>(cuda::find_chip(options.chip),
                         fmt::format("{}: the chip is {}", operation, quote(options.chip)));
  }
}

std::shared_ptr<const codegen::BackEnd> choose_back_end(const TargetOptions& options) {
  if (options.device == Device::cpu) return cpu::make_back_end(cpu_for(options), cpu_name(options));
  if (options.device == Device::cuda_emulator)
    return cuda::make_emulator_back_end(gpu_for(options));
  return cuda::make_back_end(gpu_for(options));
}

std::shared_ptr<const codegen::BackEnd> choose_host_back_end(Math math, const std::string& cpu) {
  const TargetOptions options{.math = math, .cpu = cpu};
  if (cpu_for(options).missing_on_host.empty()) return choose_back_end(options);
  cpu::Target host = llvm::cantFail(cpu::find_target(""));
  host.arithmetic.fast = math == Math::fast;
  return cpu::make_back_end(std::move(host), "");
}

}  // namespace braze::compiler

std::string braze::describe_cpu() {
  const runtime::ForkDelay delay;
  const codegen::cpu::Target target = compiler::cpu_for({});
  const auto machine = codegen::cpu::create_target_machine(target);
  // The features that a CPU can be asked about are instruction sets; the others are for tuning.
  const llvm::StringMap<bool> instruction_sets = llvm::sys::getHostCPUFeatures();
  std::string text = target.cpu + ':';
  for (const auto& feature : machine->getMCSubtargetInfo()->getEnabledProcessorFeatures()) {
    if (instruction_sets.contains(feature.Key)) text += std::string(" ") + feature.Key;
  }
  return text;
}
