#include "codegen/cpu/machine_code.h"

#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>

namespace braze::codegen::cpu {
namespace {

/// The loops are vectorised and hoisted already. More passes than these gain no speed.
llvm::FunctionPassManager optimizations() {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::PromotePass());
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LoopRotatePass()));
  passes.addPass(llvm::SimplifyCFGPass());
  return passes;
}

}  // namespace

llvm::Expected<std::string> compile_loops(mlir::ModuleOp loops, const Target& target, Format format,
                                          bool verify) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::TargetMachine> machine = create_target_machine(target);
  auto module = translate_loops(loops, context, *machine, optimizations(), verify);
  if (!module) return module.takeError();
  return write_module(**module, *machine, format);
}

}  // namespace braze::codegen::cpu
