#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "codegen/cpu/target.h"
#include "codegen/kernel_interface.h"

namespace braze::codegen::cpu {

/// An attribute of the LLVM function of a kernel that has a contraction.
inline constexpr llvm::StringLiteral register_tiles_tag = "braze-register-tiles";

/// The function's parameters are those of a `runtime::KernelEntry`, but with its block of arguments
/// spelled out.
inline constexpr llvm::StringLiteral entry_name = "braze_kernel";
inline constexpr llvm::StringLiteral tile_loop_tag = "tiles";

/// Writes `kernel` as `scf` loops over vectors, in `context`, which need not be the kernel's.
///
/// The outermost extent is left out, as a parameter or as the range of tiles. So is every size
/// that is a formula.
KernelLoops emit_kernel(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context);

}  // namespace braze::codegen::cpu
