// What the compiler needs of a kind of machine. Each has a file here, which joins its cost model,
// its code generator and its part of the runtime.
#pragma once

#include <mlir/Pass/PassManager.h>

#include "codegen/kernel_interface.h"
#include "codegen/llvm_module.h"
#include "codegen/shape_history.h"
#include "frontend/targets/target_options.h"
#include "runtime/fail.h"
#include "runtime/program.h"

namespace braze::frontend {

class Target {
 public:
  virtual ~Target() = default;

  /// From primitives to kernels.
  virtual void add_fusion(mlir::OpPassManager& pipeline) const = 0;
  /// `context` need not be the kernel's. The code may take what varies as arguments.
  virtual codegen::KernelLoops emit(ir::KernelOp kernel, const codegen::Variation& variation,
                                    mlir::MLIRContext& context) const = 0;
  /// Consumes `loops`. The object format is whatever `load` takes.
  virtual std::string compile(mlir::ModuleOp loops, codegen::Format format) const = 0;
  /// All that loaded code depends on, apart from its loops.
  virtual std::string identity() const = 0;

  /// Throws unless the code can run here. Only what follows needs that.
  virtual void require_device() const = 0;
  /// Profilers call the kernel `name`.
  virtual std::shared_ptr<const void> load(std::string_view object,
                                           const std::string& name) const = 0;
  /// Makes a program whose launches have their code ready to run.
  virtual void install(runtime::Program& program) const = 0;
};

std::shared_ptr<const Target> make_cpu_target(const TargetOptions& options);
std::shared_ptr<const Target> make_cuda_target(const TargetOptions& options,
                                               runtime::cuda::Assumptions assumptions);

/// Tests check the IR after every step. It doubles the time that planning takes.
bool should_verify();

template <class Kind, class T>
T or_throw(llvm::Expected<T> result, std::string_view what) {
  if (!result) fail<Kind>("{}: {}", what, llvm::toString(result.takeError()));
  return std::move(*result);
}

}  // namespace braze::frontend
