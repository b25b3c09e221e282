#include "codegen/cpu/target.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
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

/// The last-level cache of a CPU that is given by name. It is fixed, so that the code does not
/// depend on the machine that compiles it.
constexpr std::int64_t usual_cache_bytes = 32 << 20;

/// The cache that one core can reach. On AMD, `sysconf` gives the sum over all the chip's dies.
std::int64_t last_cache_bytes() {
  // A virtual machine may report no cache. A server's is larger, but dozens of cores share it.
  constexpr std::int64_t least_bytes = 16 << 20;
  std::int64_t kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
  return std::clamp<std::int64_t>(kibibytes << 10, least_bytes, usual_cache_bytes);
}

/// Fills in what follows from the target's features.
Target described(Target target, std::int64_t cache_bytes) {
  const auto subtarget = subtarget_of(target);
  const auto has = [&](const char* features) { return subtarget->checkFeatures(features); };
  target.is_aarch64 = llvm::Triple(target.triple).isAArch64();
  if (target.is_aarch64) {
    target.registers = 32;
    target.pair_lanes = 4;
    target.quad_lanes = has("+dotprod") ? 4 : 0;
    target.arithmetic = {.fma = true, .f16_conversion = true, .rounding = true};
    return target;
  }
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
  target.caches.streams_beyond = cache_bytes * 5 / 4;
  // Copies on an Intel Xeon gain 1.2 to 1.8 times. Only AMD's CPUs have SSE4a.
  if (has("+prfchw,-sse4a")) target.caches.write_ahead_bytes = 512;
  // On a Zen 3, reductions and copies from the last cache gain up to a third, and sums of a few
  // rows from memory up to a half.
  if (has("+sse4a,-avx512f")) {
    target.caches.keeps_up_within = cache_bytes * 5 / 8;
    target.caches.followed_runs = 32;
  }
  // These CPUs have a megabyte or two of second cache.
  if (has("+avx512f")) target.caches.most_bytes_of_short_runs = 512 << 10;
  // On a Zen 5, each of these gains up to a fifth.
  if (has("+sse4a,+avx512f")) {
    target.caches.streams_beside_loads_beyond = cache_bytes;
    target.caches.prefetches_results = false;
    target.caches.prefetches_to_first = true;
    // Short rows from memory gain two to three times.
    target.caches.masked_ahead_bytes = 2048;
  }
  return target;
}

/// It lists only the features that its name gets wrong. LLVM reads the list several times for each
/// kernel, and a whole one takes a twentieth of the time.
Target host_target() {
  Target host{.triple = llvm::sys::getProcessTriple(), .cpu = llvm::sys::getHostCPUName().str()};
  const llvm::StringMap<bool> found = llvm::sys::getHostCPUFeatures();
  const auto by_name = subtarget_of(host);
  llvm::SubtargetFeatures list;
  for (const llvm::SubtargetFeatureKV& feature : by_name->getAllProcessorFeatures()) {
    const auto entry = found.find(feature.Key);
    if (entry != found.end() && entry->getValue() != by_name->hasFeature(feature.Value))
      list.AddFeature(feature.Key, entry->getValue());
  }
  host.features = list.getString();
  return described(std::move(host), last_cache_bytes());
}

std::vector<InstructionSet> required_among(llvm::ArrayRef<InstructionSet> sets,
                                           const Target& target) {
  const auto subtarget = subtarget_of(target);
  std::vector<InstructionSet> required;
  for (const InstructionSet& set : sets) {
    if (subtarget->checkFeatures(("+" + set.name).str())) required.push_back(set);
  }
  return required;
}

/// A CPU's name, or that of a version of AArch64, such as `armv8.2-a`.
llvm::Expected<Target> named_target(llvm::StringRef name, llvm::Triple triple) {
  for (const auto architecture : {triple.getArch(), llvm::Triple::x86_64, llvm::Triple::aarch64}) {
    triple.setArch(architecture);
    const Target target{.triple = triple.str(), .cpu = name.str()};
    if (!subtarget_of({.triple = target.triple})->isCPUStringValid(name)) continue;
    if (triple.isX86() && !subtarget_of(target)->checkFeatures("+64bit"))
      return llvm::createStringError("'" + name + "' is not a 64-bit CPU");
    return target;
  }
  for (const llvm::AArch64::ArchInfo* version : llvm::AArch64::ArchInfos) {
    if (version->Name == name && version->Profile == llvm::AArch64::AProfile)
      return Target{
          .triple = triple.str(), .cpu = "generic", .features = version->ArchFeature.str()};
  }
  return llvm::createStringError("LLVM knows no x86-64 or AArch64 CPU named '" + name + "'");
}

}  // namespace

llvm::Expected<Target> find_target(llvm::StringRef cpu) {
  static const Target host = host_target();
  if (cpu.empty()) return host;

  llvm::Expected<Target> target = named_target(cpu, llvm::Triple(host.triple));
  if (!target) return target;
  llvm::SetVector<llvm::StringRef> missing;
  if (const llvm::Triple triple(target->triple); triple != llvm::Triple(host.triple)) {
    target->missing_on_host = "the " + triple.getArchName().str() + " instruction set";
  } else {
    // A virtual machine takes tens of microseconds to answer each probe.
    static const auto lacking = llvm::filter_to_vector(
        instruction_sets(triple), [](const InstructionSet& set) { return !set.probe.passes(); });
    for (const InstructionSet& set : required_among(lacking, *target)) missing.insert(set.name);
    target->missing_on_host = llvm::join(missing, ", ");
  }
  return described(std::move(*target), usual_cache_bytes);
}

std::vector<InstructionSet> required_instruction_sets(const Target& target) {
  return required_among(instruction_sets(llvm::Triple(target.triple)), target);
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
