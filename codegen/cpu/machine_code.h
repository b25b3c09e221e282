// From a kernel's loops to an object file.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <string>

#include "codegen/cpu/target.h"
#include "codegen/llvm_module.h"

namespace braze::codegen::cpu {

using codegen::Format;

/// Consumes `loops`. With `verify`, checks the IR at each step.
llvm::Expected<std::string> compile_loops(mlir::ModuleOp loops, const Target& target, Format format,
                                          bool verify);

}  // namespace braze::codegen::cpu
