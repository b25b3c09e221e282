#pragma once

#include "codegen/back_end.h"
#include "compiler/choose_back_end.h"

namespace braze::testing {

/// A back end that passes everything on to a real one, for a test to override a step of.
class Spy : public codegen::BackEnd {
 public:
  explicit Spy(const compiler::TargetOptions& options)
      : real_(compiler::choose_back_end(options)) {}

  runtime::Machine machine() const override { return real_->machine(); }
  std::string identity() const override { return real_->identity(); }
  passes::CostModel cost_model() const override { return real_->cost_model(); }
  codegen::KernelLoops emit(ir::KernelOp kernel, mlir::MLIRContext& context) const override {
    return real_->emit(kernel, context);
  }
  llvm::Expected<std::unique_ptr<llvm::Module>> translate(mlir::ModuleOp loops,
                                                          llvm::LLVMContext& context,
                                                          bool verify) const override {
    return real_->translate(loops, context, verify);
  }
  llvm::Expected<std::string> compile(llvm::Module& module, codegen::Format format,
                                      bool verify) const override {
    return real_->compile(module, format, verify);
  }

 private:
  std::shared_ptr<const codegen::BackEnd> real_;
};

}  // namespace braze::testing
