// What the operations that are contractions share.
#pragma once

#include "frontend/graph_builder.h"

namespace braze::frontend {

using Factor = ir::TensorBuilder::Factor;

/// `x`, which must be of type `element`, as a contraction takes it: a half float is rounded, and
/// then widened.
Value factor_of(GraphBuilder& builder, const Operand& x, mlir::Type element);

/// `TensorBuilder::contract`, checked against the limits.
Value contract(GraphBuilder& builder, const Factor& a, const Factor& b, Sizes shape, Sizes summed);

}  // namespace braze::frontend
