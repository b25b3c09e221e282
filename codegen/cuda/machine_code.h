// From a kernel's LLVM IR to PTX, or to an object file for the emulator.
#pragma once

#include "codegen/cuda/target.h"
#include "codegen/llvm_module.h"

namespace braze::codegen::cuda {

/// Consumes `module`. The assembly is PTX, and there is no object format. With `verify`, checks the
/// IR at each step.
llvm::Expected<std::string> compile_module(llvm::Module& module, const Chip& chip, Format format,
                                           bool verify);

/// The LLVM IR that PTX would be made from, compiled by `host` as an `EmulatedEntry`.
llvm::Expected<std::string> compile_for_emulator(llvm::Module& module, const Chip& chip,
                                                 llvm::TargetMachine& host, bool verify);

}  // namespace braze::codegen::cuda
