// Runs braze's passes on MLIR text, for tests and for debugging.

#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "codegen/back_end.h"
#include "codegen/cpu/emit_kernel.h"
#include "codegen/kernel_frame.h"
#include "compiler/choose_back_end.h"
#include "compiler/pipeline.h"

namespace braze {
namespace {

class EmitLoops : public mlir::PassWrapper<EmitLoops, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmitLoops)

  EmitLoops() = default;
  EmitLoops(const EmitLoops& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "braze-emit-loops"; }
  llvm::StringRef getDescription() const override { return "Replace kernels by their CPU loops"; }
  void getDependentDialects(mlir::DialectRegistry& registry) const override {
    codegen::register_loop_dialects(registry);
  }

  void runOnOperation() override {
    mlir::ModuleOp module = getOperation();
    auto target = codegen::cpu::find_target(cpu_);
    if (!target) {
      module.emitError(llvm::toString(target.takeError()));
      signalPassFailure();
      return;
    }
    for (auto graph : llvm::to_vector(module.getOps<ir::GraphOp>())) {
      for (const auto kernel : graph.getOps<ir::KernelOp>()) {
        module.push_back(codegen::cpu::emit_kernel(kernel, *target, getContext()).module.release());
      }
      graph.erase();
    }
  }

 private:
  Option<std::string> cpu_{*this, "cpu", llvm::cl::desc("An LLVM CPU name; by default the host")};
};

using ListPasses = std::function<compiler::Passes()>;

/// Makes each pass of a list available by its name, unless that is taken.
void register_each(const ListPasses& list) {
  for (const auto [position, pass] : llvm::enumerate(list())) {
    if (mlir::PassInfo::lookup(pass->getArgument()) != nullptr) continue;
    mlir::registerPass([list, i = position] { return std::move(list()[i]); });
  }
}

void register_pipeline(llvm::StringRef name, llvm::StringRef description, const ListPasses& list) {
  register_each(list);
  mlir::PassPipelineRegistration<>(name, description, [=](mlir::OpPassManager& manager) {
    for (auto& pass : list()) manager.addPass(std::move(pass));
  });
}

/// A pass that every target runs takes the CPU's costs.
void register_passes() {
  using namespace compiler;
  const auto cpu = choose_back_end({})->cost_model();
  const auto gpu = choose_back_end({.device = Device::cuda, .chip = "sm_90"})->cost_model();
  register_pipeline("braze-lower", "From a graph to primitives",
                    [=] { return lowering_passes(cpu, {}); });
  register_each([=] { return lowering_passes(cpu, {.fuse = false, .math = Math::fast}); });
  register_pipeline("braze-lower-gpu", "From a graph to a GPU's primitives",
                    [=] { return lowering_passes(gpu, {}); });
  register_pipeline("braze-fuse", "From primitives to a CPU's kernels",
                    [=] { return fusion_passes(cpu); });
  register_pipeline("braze-fuse-gpu", "From primitives to a GPU's kernels",
                    [=] { return fusion_passes(gpu); });
}

}  // namespace
}  // namespace braze

int main(int argc, char** argv) {
  braze::register_passes();
  mlir::PassRegistration<braze::EmitLoops>();
  mlir::DialectRegistry registry;
  registry.insert<braze::ir::BrazeDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "braze's passes\n", registry));
}
