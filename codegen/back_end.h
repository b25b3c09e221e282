// What the compiler needs of a kind of machine. Each has a folder here, whose `back_end.cpp` joins
// its cost model, its code generator and its loader.
#pragma once

#include <mlir/Pass/PassManager.h>

#include "codegen/back_end_options.h"
#include "codegen/kernel_interface.h"
#include "codegen/llvm_module.h"
#include "codegen/shape_history.h"
#include "runtime/exec/program.h"
#include "runtime/fail.h"

namespace braze::codegen {

class BackEnd {
 public:
  virtual ~BackEnd() = default;

  /// From primitives to kernels.
  virtual void add_fusion(mlir::OpPassManager& pipeline) const = 0;
  /// `context` need not be the kernel's. The code may take what varies as arguments.
  virtual KernelLoops emit(ir::KernelOp kernel, const Variation& variation,
                           mlir::MLIRContext& context) const = 0;
  /// Consumes `loops`. The object format is whatever `load` takes.
  virtual std::string compile(mlir::ModuleOp loops, Format format) const = 0;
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

namespace cpu {
std::shared_ptr<const BackEnd> make_back_end(const BackEndOptions& options);
}
namespace cuda {
std::shared_ptr<const BackEnd> make_back_end(const BackEndOptions& options);
}

/// Tests check the IR after every step. It doubles the time that planning takes.
inline bool should_verify() { return !llvm::StringRef(std::getenv("BRAZE_VERIFY")).empty(); }

template <class Kind, class T>
T or_throw(llvm::Expected<T> result, std::string_view what) {
  if (!result) fail<Kind>("{}: {}", what, llvm::toString(result.takeError()));
  return std::move(*result);
}

}  // namespace braze::codegen
