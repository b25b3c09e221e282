#include "codegen/back_end.h"

#include <braze/version.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/TargetParser/Host.h>

#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/loader.h"
#include "codegen/cpu/machine_code.h"
#include "passes/passes.h"
#include "runtime/threads/fork.h"

namespace braze::codegen::cpu {
namespace {

Target chosen_cpu() {
  auto target = or_throw<UsageError>(find_target(std::getenv("BRAZE_CPU")), "BRAZE_CPU");
  if (const llvm::StringRef lanes = std::getenv("BRAZE_LANES"); !lanes.empty()) {
    if (lanes != "4" && lanes != "8" && lanes != "16") {
      fail("BRAZE_LANES is {}; expected 4, 8 or 16", quote(lanes));
    }
    target.set_register_bytes(4 * std::stoll(lanes.str()));
  }
  return target;
}

class CpuBackEnd final : public BackEnd {
 public:
  explicit CpuBackEnd(Math math) { cpu_.arithmetic.fast = math == Math::fast; }

  void add_fusion(mlir::OpPassManager& pipeline) const override { passes::add_fusion(pipeline); }

  KernelLoops emit(ir::KernelOp kernel, const Variation& variation,
                   mlir::MLIRContext& context) const override {
    return emit_kernel(kernel, cpu_, variation, context);
  }

  std::string compile(mlir::ModuleOp loops, Format format) const override {
    return or_throw<InternalError>(compile_loops(loops, cpu_, format, should_verify()),
                                   "a kernel does not compile");
  }

  std::string identity() const override { return cpu_.triple + cpu_.cpu + cpu_.features; }

  void require_device() const override {
    if (cpu_.missing_on_host.empty()) return;
    fail("BRAZE_CPU: code for {} cannot run here, since this CPU lacks {}", cpu_.cpu,
         cpu_.missing_on_host);
  }

  std::shared_ptr<const void> load(std::string_view object,
                                   const std::string& name) const override {
    return or_throw<RuntimeError>(load_object(object, entry_name, name),
                                  "a kernel cannot be loaded");
  }

  void install(runtime::Program& program) const override {
    for (runtime::Launch& launch : program.launches)
      launch.entry = *static_cast<const runtime::KernelEntry*>(launch.code.get());
  }

 private:
  Target cpu_ = chosen_cpu();
};

}  // namespace

std::shared_ptr<const BackEnd> make_back_end(const BackEndOptions& options) {
  return std::make_shared<CpuBackEnd>(options.math);
}

}  // namespace braze::codegen::cpu

std::string braze::describe_cpu() {
  const runtime::ForkDelay delay;
  const codegen::cpu::Target target = codegen::cpu::chosen_cpu();
  const auto machine = codegen::cpu::create_target_machine(target);
  // The features that a CPU can be asked about are instruction sets; the others are for tuning.
  const llvm::StringMap<bool> instruction_sets = llvm::sys::getHostCPUFeatures();
  std::string text = target.cpu + ':';
  for (const auto& feature : machine->getMCSubtargetInfo()->getEnabledProcessorFeatures()) {
    if (instruction_sets.contains(feature.Key)) text += std::string(" ") + feature.Key;
  }
  return text;
}
