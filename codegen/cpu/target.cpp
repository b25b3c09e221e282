#include "codegen/cpu/target.h"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <fstream>

namespace braze::codegen::cpu {
namespace {

const llvm::Target& back_end(const llvm::Triple& triple) {
  // Unlike `std::call_once`, the initializer of a static variable makes `fork` wait.
  [[maybe_unused]] static const bool registered = [] {
    for (const auto initialize :
         {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target, LLVMInitializeX86TargetMC,
          LLVMInitializeX86AsmPrinter, LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64Target,
          LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64AsmPrinter}) {
      initialize();
    }
    return true;
  }();
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(triple, error);
}

std::unique_ptr<llvm::MCSubtargetInfo> subtarget_of(const Target& target) {
  const llvm::Triple triple(target.triple);
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      back_end(triple).createMCSubtargetInfo(triple, target.cpu, target.features));
}

/// The cache that one core can reach. On AMD, `sysconf` gives the sum over all the chip's dies.
std::int64_t last_cache_bytes() {
  // A virtual machine may report no cache, or one that many guests share.
  constexpr std::int64_t least_bytes = 16 << 20;
  constexpr std::int64_t most_bytes = 64 << 20;
  std::int64_t kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
  return std::clamp<std::int64_t>(kibibytes << 10, least_bytes, most_bytes);
}

/// Fills in what follows from the target's features.
Target described(Target target) {
  if (llvm::Triple(target.triple).isAArch64()) {
    target.registers = 32;
    target.arithmetic = {.fma = true, .f16_conversion = true, .rounding = true};
    return target;
  }
  const auto subtarget = subtarget_of(target);
  const auto has = [&](const char* features) { return subtarget->checkFeatures(features); };
  target.pair_lanes = has("+avx512bw") ? 16 : has("+avx2") ? 8 : 4;
  target.quad_lanes = has("+avx512vnni,+avx512vl") ? 16 : has("+avxvnni") ? 8 : 0;
  target.has_mask_registers = has("+avx512bw,+avx512vl");
  target.permuted_lanes = has("+avx512f") ? 16 : has("+avx2") ? 8 : 0;
  if (has("+avx512bw,+avx512dq,+avx512vl")) {
    target.set_register_bytes(64);
  } else if (has("+avx2")) {
    target.set_register_bytes(32);
  }
  target.arithmetic = {.fma = has("+fma"),
                       .f16_conversion = has("+f16c"),
                       .rounding = has("+sse4.1"),
                       .hides_zero_bound = true,
                       .converts_longs_one_by_one = !has("+avx512dq")};
  target.streams_beyond = last_cache_bytes() * 5 / 4;
  return target;
}

struct Host {
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  Target target;

  Host() {
    llvm::SubtargetFeatures list;
    for (const auto& feature : features) list.AddFeature(feature.getKey(), feature.getValue());
    target = described({.triple = llvm::sys::getProcessTriple(),
                        .cpu = llvm::sys::getHostCPUName().str(),
                        .features = list.getString()});
  }
};

/// Whether LLVM might use `feature` for arithmetic. A virtual machine often hides the others.
bool is_computational(llvm::StringRef feature) {
  return llvm::any_of(
      std::array{"sse", "ssse", "avx", "fma", "f16c", "bmi", "xop", "gfni", "egpr", "ndd"},
      [&](const char* prefix) { return feature.starts_with(prefix); });
}

}  // namespace

llvm::Expected<Target> find_target(llvm::StringRef cpu) {
  static const Host host;
  if (cpu.empty()) return host.target;

  Target target{.triple = host.target.triple, .cpu = cpu.str()};
  if (!subtarget_of(host.target)->isCPUStringValid(cpu)) {
    llvm::Triple other(target.triple);
    other.setArch(other.isAArch64() ? llvm::Triple::x86_64 : llvm::Triple::aarch64);
    target.triple = other.str();
    target.missing_on_host = "the " + other.getArchName().str() + " instruction set";
    if (!subtarget_of({.triple = target.triple})->isCPUStringValid(cpu)) {
      return llvm::createStringError("LLVM knows no x86-64 or AArch64 CPU named '" + cpu + "'");
    }
  }
  const auto subtarget = subtarget_of(target);
  if (llvm::Triple(target.triple).isX86() && !subtarget->checkFeatures("+64bit")) {
    return llvm::createStringError("'" + cpu + "' is not a 64-bit CPU");
  }
  llvm::SmallVector<llvm::StringRef> missing;
  for (const llvm::SubtargetFeatureKV& feature : subtarget->getEnabledProcessorFeatures()) {
    const auto on_host = host.features.find(feature.Key);
    if (on_host != host.features.end() && !on_host->second && is_computational(feature.Key)) {
      missing.push_back(feature.Key);
    }
  }
  if (target.missing_on_host.empty()) target.missing_on_host = llvm::join(missing, ", ");
  return described(std::move(target));
}

std::unique_ptr<llvm::TargetMachine> create_target_machine(const Target& target) {
  llvm::TargetOptions options;
  // Which products fuse with which sums is decided on the graph.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  const llvm::Triple triple(target.triple);
  llvm::SubtargetFeatures features(target.features);
  if (triple.isX86()) {
    // Even where a gather is no faster than eight loads, it is faster than LLVM's way to make
    // those.
    features.AddFeature("fast-gather");
    // LLVM would shuffle with `extrq` and `insertq`, which take hundreds of cycles among AVX code.
    features.AddFeature("sse4a", /*Enable=*/false);
  }
  return std::unique_ptr<llvm::TargetMachine>(
      back_end(triple).createTargetMachine(triple, target.cpu, features.getString(), options,
                                           llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

}  // namespace braze::codegen::cpu
