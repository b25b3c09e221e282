// Keeps a kernel's parameters within CUDA's limit, as runtime/cuda/kernel_abi.h describes.
#pragma once

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace braze::codegen::cuda {

/// If `kernel` has too many parameters, replaces all but its first `tensor_maps` with the address
/// of a table of them. Returns the table's size in bytes, or 0 if there is none.
std::size_t fit_parameters(mlir::LLVM::LLVMFuncOp kernel, unsigned tensor_maps);

}  // namespace braze::codegen::cuda
