// Questions about the types of tensors and scalars.
#pragma once

#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/TypeUtilities.h>

#include "ir/index/size.h"

namespace braze::ir {

mlir::RankedTensorType tensor_type(Sizes shape, mlir::Type element);

/// The result lives as long as the type's context, which only one thread may be using.
Sizes shape_of(mlir::Type tensor);
inline Sizes shape_of(mlir::Value tensor) { return shape_of(tensor.getType()); }
inline Size element_count(mlir::Value tensor) { return element_count(shape_of(tensor)); }
inline bool is_empty(mlir::Value tensor) { return is_empty(shape_of(tensor)); }

// These take a scalar too.

inline mlir::Type element_of(mlir::Value value) { return mlir::getElementTypeOrSelf(value); }
inline std::int64_t element_bytes(mlir::Type type) {
  return llvm::divideCeil(mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth(), 8);
}

inline bool is_half(mlir::Type element) { return element.isF16() || element.isBF16(); }

}  // namespace braze::ir
