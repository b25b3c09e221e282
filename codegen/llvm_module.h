// From a kernel's loops to LLVM IR, and on to a target's code.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Pass.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/IR/BuiltinOps.h>

#include <string>

namespace braze::codegen {

enum class Format : std::uint8_t { llvm_ir, assembly, object };

/// Translates `loops`, and leaves them fit only to be destroyed. With `verify`, checks them first.
llvm::Expected<std::unique_ptr<llvm::Module>> translate_loops(mlir::ModuleOp loops,
                                                              llvm::LLVMContext& context,
                                                              bool verify);

/// Makes `machine` the module's target, and runs `passes`. With `verify`, checks the result.
llvm::Error optimize(llvm::Module& module, llvm::TargetMachine& machine,
                     llvm::FunctionPassManager passes, bool verify);

/// Prints `module`, or runs the code generator on it, without the passes that `opt` and `llc` know
/// by the names `skipped`. That leaves it fit only to be destroyed. Any `repair` runs as soon as
/// the instructions are selected.
std::string write_module(llvm::Module& module, llvm::TargetMachine& machine, Format format,
                         llvm::ArrayRef<llvm::StringRef> skipped = {},
                         std::unique_ptr<llvm::Pass> repair = nullptr);

}  // namespace braze::codegen
