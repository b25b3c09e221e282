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

llvm::Expected<std::string> compile_module(llvm::Module& module, const Chip& chip, Format format,
                                           bool verify) {
  const auto machine = create_target_machine(chip);
  if (llvm::Error error = optimize(module, *machine, optimizations(), verify)) return error;
  return write_module(module, *machine, format);
}

llvm::Expected<std::string> compile_for_emulator(llvm::Module& module, const Chip& chip,
                                                 llvm::TargetMachine& host, bool verify) {
  if (llvm::Error error = optimize(module, *create_target_machine(chip), optimizations(), verify))
    return error;
  if (llvm::Error error = prepare_for_emulator(module)) return error;
  module.setTargetTriple(host.getTargetTriple());
  module.setDataLayout(host.createDataLayout());
  std::string errors;
  llvm::raw_string_ostream out(errors);
  if (verify && llvm::verifyModule(module, &out)) return llvm::createStringError(errors);
  // The time goes to the emulator's checks, and not to the code between them.
  host.setOptLevel(llvm::CodeGenOptLevel::None);
  return write_module(module, host, Format::object);
}

}  // namespace braze::codegen::cuda
