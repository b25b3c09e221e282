// From a kernel's loops to an object file.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <string>

#include "codegen/cpu/target.h"
#include "codegen/llvm_module.h"

namespace braze::codegen::cpu {

/// Gives the kernel's function the signature of a `runtime::KernelEntry`, and hoists invariants out
/// of its loops. `emit_kernel` leaves this out, since most loops are only hashed to find a cached
/// object.
void finish_loops(mlir::ModuleOp loops);

/// Optimises `module` and writes it out. With `verify`, checks the optimised IR.
llvm::Expected<std::string> compile_module(llvm::Module& module, const Target& target,
                                           Format format, bool verify);

}  // namespace braze::codegen::cpu
