#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

namespace braze::codegen::cuda {

/// Turns a kernel into an `EmulatedEntry`. Each NVVM intrinsic becomes a use of the
/// `EmulatedThread`, which is also told of each load and store. Nothing else changes.
llvm::Error prepare_for_emulator(llvm::Module& module);

}  // namespace braze::codegen::cuda
