// Weights that are stored in far fewer bits than a contraction multiplies, such as four.
#pragma once

#include "ir/dialect/tensor_builder.h"

namespace braze::passes {

/// Marks a view whose source is hoisted, and whose users are left to each call.
inline constexpr llvm::StringLiteral unpacks_attribute = "braze.unpacks";

/// `panels` is a view of a formula of constants, with panels along its first axis and their lanes
/// along its last. If that formula expands its weights, this returns the same elements with the
/// weights arranged in panels, so that each tile expands only its own. Otherwise it returns null.
mlir::Value expand_in_each_call(ir::TensorBuilder& builder, ir::ReindexOp panels);

}  // namespace braze::passes
