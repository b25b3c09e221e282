// How a graph holds its constants. A small one, or one whose elements are all equal, is an
// attribute in the IR. Any other is a weight, which the IR only names.
#pragma once

#include "frontend/graph_state.h"

namespace braze::frontend {

/// The value of a `braze.constant` whose elements are all `element`.
mlir::TypedAttr splat_constant(GraphState& state, Scalar element, ir::Sizes shape);
/// The value of a constant with a copy of `values`, which are on the CPU.
mlir::TypedAttr copied_constant(GraphState& state, const View& values);
/// The value of a constant that may share the memory of `values`, which are on the CPU.
mlir::TypedAttr shared_constant(GraphState& state, const Tensor& values);

/// Makes the constants of a parsed and verified graph what building them would have given. Fails,
/// with a diagnostic, if the text had no data for a weight, or the wrong amount.
mlir::LogicalResult adopt_constants(ir::GraphOp graph, GraphState& state);

}  // namespace braze::frontend
