// From a kernel's loops to LLVM IR, and on to a target's code.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/IR/BuiltinOps.h>

#include <string>

namespace braze::codegen {

enum class Format : std::uint8_t { llvm_ir, assembly, object };

/// Consumes `loops`, and runs `passes` on the result. With `verify`, checks the IR at each step.
llvm::Expected<std::unique_ptr<llvm::Module>> translate_loops(mlir::ModuleOp loops,
                                                              llvm::LLVMContext& context,
                                                              llvm::TargetMachine& machine,
                                                              llvm::FunctionPassManager passes,
                                                              bool verify);

/// Leaves `module` fit for nothing else.
std::string write_module(llvm::Module& module, llvm::TargetMachine& machine, Format format);

}  // namespace braze::codegen
