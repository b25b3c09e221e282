// A weight is a `braze.constant` whose elements are kept outside the IR. Its value is a
// `dense_resource` that holds only a name, so cloning, hashing and printing it cost nothing.
//
//   %table = braze.constant dense_resource<weight_0> : tensor<30522x384xf32>
#pragma once

#include <optional>

#include "ir/dialect/ops.h"

namespace braze::ir {

/// The value of a constant that refers to the weight called `name`.
mlir::TypedAttr weight_reference(mlir::RankedTensorType type, llvm::StringRef name);

/// The name of the weight that `constant` refers to. Absent if its elements are in the IR.
std::optional<llvm::StringRef> weight_name(ConstantOp constant);

}  // namespace braze::ir
