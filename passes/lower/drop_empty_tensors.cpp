// Removes tensors without elements, so that fusion never meets an empty loop.
//
//   %y = braze.reduce product %x over [1]    =>    %y = braze.constant dense<1.0> : tensor<3xf32>
//       : tensor<3x0xf32> -> tensor<3xf32>
//
// The graph must hold only primitives. Afterwards an empty tensor is an input or a constant, and
// only outputs and scatters use it.

#include <llvm/ADT/TypeSwitch.h>

#include "ir/dialect/combiners.h"
#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using ir::shape_of;
using mlir::Value;

/// What `op` gives without its empty operands, or null if it needs no replacing.
Value replacement(mlir::Operation& op) {
  if (op.getNumResults() == 0 || op.hasTrait<ir::Given>()) return {};
  const Value result = op.getResult(0);
  const mlir::Type element = ir::element_of(result);
  ir::TensorBuilder builder(op.getLoc(), &op);
  const auto is_empty = [](Value tensor) { return ir::is_empty(tensor); };
  if (is_empty(result)) return builder.splat(builder.getZeroAttr(element), shape_of(result));
  auto contract = llvm::dyn_cast<ir::ContractOp>(op);
  if (contract ? !ir::is_empty(contract.getSummed()) : llvm::none_of(op.getOperands(), is_empty))
    return {};
  return llvm::TypeSwitch<mlir::Operation*, Value>(&op)
      .Case([&](ir::ReduceOp reduce) {
        return builder.splat(ir::identity_of(reduce.getCombiner(), element), shape_of(result));
      })
      .Case([&](ir::ContractOp) {
        return builder.splat(builder.getZeroAttr(element), shape_of(result));
      })
      .Case([&](ir::ReindexOp reindex) {
        return builder.broadcast(reindex.getFill(), shape_of(result));
      })
      .Case([&](ir::UpdateOp update) -> Value { return update.getBase(); })
      .Case([&](ir::ConcatOp concat) -> Value {
        llvm::SmallVector<Value> parts(concat.getParts());
        llvm::erase_if(parts, is_empty);
        if (parts.size() == 1) return parts[0];
        return ir::ConcatOp::create(builder, result.getType(), parts, concat.getAxis());
      })
      .Default(Value());
}

void drop_empty_tensors(ir::GraphOp graph) {
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    if (const Value value = replacement(op)) {
      op.getResult(0).replaceAllUsesWith(value);
      op.erase();
    }
  }
  erase_unused(graph);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_drop_empty_tensors() {
  return make_graph_pass("braze-drop-empty-tensors", "Remove tensors without elements",
                         drop_empty_tensors);
}

}  // namespace braze::passes
