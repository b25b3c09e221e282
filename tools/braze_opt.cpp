// Runs braze's passes on MLIR text, for tests and for debugging.

#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "codegen/cpu/emit_kernel.h"
#include "codegen/kernel_frame.h"
#include "passes/passes.h"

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
        module.push_back(
            codegen::cpu::emit_kernel(kernel, *target, {}, getContext()).module.release());
      }
      graph.erase();
    }
  }

 private:
  Option<std::string> cpu_{*this, "cpu", llvm::cl::desc("An LLVM CPU name; by default the host")};
};

}  // namespace
}  // namespace braze

int main(int argc, char** argv) {
  braze::passes::register_passes();
  mlir::PassRegistration<braze::EmitLoops>();
  mlir::DialectRegistry registry;
  registry.insert<braze::ir::BrazeDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "braze's passes\n", registry));
}
