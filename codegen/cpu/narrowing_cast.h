// The instructions of x86 that pack integers also saturate them, for several registers at once.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "ir/dialect/ops.h"

namespace braze::codegen::cpu {

/// The code for `cast`, if it takes whole registers of `f32` to 8 or 16 bits. Otherwise null.
/// `code_of` gives that of an earlier scalar.
mlir::Value cast_by_packing(VectorBuilder& builder, ir::CastOp cast,
                            llvm::function_ref<mlir::Value(mlir::Value)> code_of);

}  // namespace braze::codegen::cpu
