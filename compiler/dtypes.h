// Converts between the API's element types and the dialect's.
#pragma once

#include <braze/dtype.h>
#include <braze/shape.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Types.h>
#include <mlir/IR/Value.h>

namespace braze::compiler {

mlir::Type to_type(DType dtype, mlir::MLIRContext* context);
/// `element` must be one of the dialect's element types.
DType to_dtype(mlir::Type element);

/// Marks an implicit cast of a scalar argument to an integer type. The call fails if the value does
/// not fit.
inline constexpr llvm::StringLiteral exact_attribute = "braze.exact";

/// The shape of `tensor` in the call at hand. It needs no lock, and records no condition.
inline Shape example_shape(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType()).getShape();
}

}  // namespace braze::compiler
