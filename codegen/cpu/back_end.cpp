#include "codegen/cpu/back_end.h"

#include "codegen/cpu/cost_model.h"
#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/machine_code.h"

namespace braze::codegen::cpu {
namespace {

class CpuBackEnd final : public BackEnd {
 public:
  CpuBackEnd(Target target, std::string name) : cpu_(std::move(target)), name_(std::move(name)) {}

  Machine machine() const override { return {.kind = Machine::Kind::cpu, .cpu = name_}; }
  std::string identity() const override { return cpu_.triple + cpu_.cpu + cpu_.features; }
  passes::CostModel cost_model() const override { return cpu::cost_model(cpu_); }

  KernelLoops emit(ir::KernelOp kernel, mlir::MLIRContext& context) const override {
    return emit_kernel(kernel, cpu_, context);
  }

  llvm::Expected<std::unique_ptr<llvm::Module>> translate(mlir::ModuleOp loops,
                                                          llvm::LLVMContext& context,
                                                          bool verify) const override {
    finish_loops(loops);
    return translate_loops(loops, context, verify);
  }

  llvm::Expected<std::string> compile(llvm::Module& module, Format format,
                                      bool verify) const override {
    return compile_module(module, cpu_, format, verify);
  }

 private:
  Target cpu_;
  std::string name_;
};

}  // namespace

std::unique_ptr<BackEnd> make_back_end(Target target, std::string name) {
  return std::make_unique<CpuBackEnd>(std::move(target), std::move(name));
}

}  // namespace braze::codegen::cpu
