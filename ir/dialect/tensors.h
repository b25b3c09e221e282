// Questions about the types of tensors and scalars.
#pragma once

#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/TypeUtilities.h>

namespace braze::ir {

inline llvm::ArrayRef<std::int64_t> shape_of(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType()).getShape();
}
inline std::int64_t element_count(llvm::ArrayRef<std::int64_t> shape) {
  return mlir::ShapedType::getNumElements(shape);
}
inline bool is_empty(llvm::ArrayRef<std::int64_t> shape) { return llvm::is_contained(shape, 0); }
inline bool is_empty(mlir::Value tensor) { return is_empty(shape_of(tensor)); }

// These take a scalar too.

inline mlir::Type element_of(mlir::Value value) { return mlir::getElementTypeOrSelf(value); }
inline std::int64_t element_bytes(mlir::Type type) {
  return llvm::divideCeil(mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth(), 8);
}

inline bool is_half(mlir::Type element) { return element.isF16() || element.isBF16(); }

}  // namespace braze::ir
