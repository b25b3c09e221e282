// What the compiler needs of a target: its costs, and the three steps from a kernel to an object.
// Each target has a folder here, whose `back_end.cpp` implements this. None of it needs a device.
#pragma once

#include "codegen/kernel_interface.h"
#include "codegen/llvm_module.h"
#include "passes/cost_model.h"
#include "runtime/exec/machine.h"

namespace braze::codegen {

using runtime::Machine;

/// Thread-safe. With `verify`, a step checks the IR before and after it changes it.
class BackEnd {
 public:
  virtual ~BackEnd() = default;

  virtual Machine machine() const = 0;
  /// A text that covers everything but the loops that an object depends on. It is part of the key
  /// of the kernel cache.
  virtual std::string identity() const = 0;
  virtual passes::CostModel cost_model() const = 0;

  /// Writes `kernel` as loops in `context`, which need not be the kernel's. Each formula
  /// that they need becomes an argument.
  virtual KernelLoops emit(ir::KernelOp kernel, mlir::MLIRContext& context) const = 0;
  /// Translates `loops` to LLVM IR, and leaves them fit only to be destroyed.
  virtual llvm::Expected<std::unique_ptr<llvm::Module>> translate(mlir::ModuleOp loops,
                                                                  llvm::LLVMContext& context,
                                                                  bool verify) const = 0;
  /// Optimises `module` and writes it out. This step takes most of the time, and uses no MLIR.
  virtual llvm::Expected<std::string> compile(llvm::Module& module, Format format,
                                              bool verify) const = 0;
};

}  // namespace braze::codegen
