// Narrow integers that are widened as soon as they are loaded, as the channels of pixels are. With
// AVX2, one shuffle of bytes both picks and widens a register of them, in place of three or more.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/iteration.h"

namespace braze::codegen::cpu {

/// Loads 16 bytes, from the element at this offset on.
using LoadBlock = llvm::function_ref<mlir::Value(std::int64_t offset)>;

/// The elements at `offsets`, which have the dialect's type `element`. They are truncated from
/// `i32`, in a way that LLVM undoes when they are widened. Only elements from `first` to `last` are
/// read. Null if the target or the offsets do not suit.
mlir::Value load_for_widening(VectorBuilder& builder, mlir::IntegerType element,
                              llvm::ArrayRef<std::int64_t> offsets, std::int64_t first,
                              std::int64_t last, LoadBlock load_block);

}  // namespace braze::codegen::cpu
