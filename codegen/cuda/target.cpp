#include "codegen/cuda/target.h"

#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

namespace braze::codegen::cuda {

/// The runtime needs a driver of CUDA 12.1 or later, and all of those take PTX 8.1.
constexpr int least_ptx_version = 81;

llvm::ArrayRef<Chip> known_chips() {
  static constexpr Chip chips[] = {
      {75, 63, 64 << 10},   {80, 70, 163 << 10}, {86, 71, 99 << 10},   {87, 74, 163 << 10},
      {89, 78, 99 << 10},   {90, 78, 227 << 10}, {100, 86, 227 << 10}, {103, 88, 227 << 10},
      {110, 90, 227 << 10}, {120, 87, 99 << 10}, {121, 88, 99 << 10},
  };
  return chips;
}

llvm::Expected<Chip> find_chip(llvm::StringRef name) {
  for (const Chip& chip : known_chips()) {
    if (chip.name() == name) return chip;
  }
  return llvm::createStringError(
      "expected one of " +
      llvm::join(llvm::map_to_vector(known_chips(), std::mem_fn(&Chip::name)), ", "));
}

llvm::Expected<Chip> chip_for_device(int number, std::int64_t shared_bytes) {
  for (const Chip& chip : llvm::reverse(known_chips())) {
    if (chip.number > number) continue;
    return Chip{chip.number, chip.ptx_version, std::min(chip.shared_bytes, shared_bytes)};
  }
  return llvm::createStringError("it is " + Chip{number}.name() + "; expected " +
                                 known_chips().front().name() + " or later");
}

std::unique_ptr<llvm::TargetMachine> create_target_machine(const Chip& chip) {
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target* const back_end = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // From sm_100 on, LLVM would pack pairs of `f32`. The assemblers of CUDA 12.9 and 13.0 fuse a
    // packed product with a packed sum, even where both ask to be rounded. LLVM has no other switch
    // for this, but its options are braze's own, since it is linked in and hidden.
    llvm::cl::getRegisteredOptions().lookup("nvptx-no-f32x2")->addOccurrence(0, "", "true");
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  llvm::TargetOptions options;
  // This also marks each product and sum `.rn`, which keeps the driver from fusing them.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(back_end->createTargetMachine(
      triple, chip.name(), "+ptx" + std::to_string(std::max(chip.ptx_version, least_ptx_version)),
      options, std::nullopt));
}

}  // namespace braze::codegen::cuda
