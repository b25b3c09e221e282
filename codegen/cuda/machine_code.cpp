#include "codegen/cuda/machine_code.h"

#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

#include "codegen/cuda/emulation.h"

namespace braze::codegen::cuda {
namespace {

/// The driver compiles PTX with an optimiser of its own, so these only tidy up.
llvm::FunctionPassManager optimizations() {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::SimplifyCFGPass());
  return passes;
}

}  // namespace

llvm::Expected<std::string> compile_loops(mlir::ModuleOp loops, const Chip& chip, Format format,
                                          bool verify) {
  llvm::LLVMContext context;
  const auto machine = create_target_machine(chip);
  auto module = translate_loops(loops, context, *machine, optimizations(), verify);
  if (!module) return module.takeError();
  return write_module(**module, *machine, format);
}

llvm::Expected<std::string> compile_for_emulator(mlir::ModuleOp loops, const Chip& chip,
                                                 llvm::TargetMachine& host, bool verify) {
  llvm::LLVMContext context;
  auto module =
      translate_loops(loops, context, *create_target_machine(chip), optimizations(), verify);
  if (!module) return module.takeError();
  if (llvm::Error error = prepare_for_emulator(**module)) return error;
  (*module)->setTargetTriple(host.getTargetTriple());
  (*module)->setDataLayout(host.createDataLayout());
  std::string errors;
  llvm::raw_string_ostream out(errors);
  if (verify && llvm::verifyModule(**module, &out)) return llvm::createStringError(errors);
  // The time goes to the emulator's checks, and not to the code between them.
  host.setOptLevel(llvm::CodeGenOptLevel::None);
  return write_module(**module, host, Format::object);
}

}  // namespace braze::codegen::cuda
