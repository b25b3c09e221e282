#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "codegen/cuda/target.h"
#include "codegen/kernel_interface.h"

namespace braze::codegen::cuda {

/// Writes what one thread does for `kernel`, in `context`, which need not be the kernel's. Each
/// tile is a block, and the scratch is its shared memory.
///
/// The outermost extent is left out, as a parameter or as the number of blocks. So is every size
/// that is a formula.
KernelLoops emit_kernel(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context);

}  // namespace braze::codegen::cuda
