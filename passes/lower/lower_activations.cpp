// Rewrites each activation and `clip` by its formula in ir/dialect/activations.cpp. Half types must
// have been widened.
//
//   %y = braze.activation "elu" %x with {alpha = 1.0}   =>   %0 = braze.greater %x, %zero
//                                                            %1 = braze.expm1 %x
//                                                            %y = braze.where %0, %x, %1

#include <llvm/ADT/TypeSwitch.h>

#include "ir/dialect/activations.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

template <bool fast>
void lower_activations(ir::GraphOp graph) {
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    ir::TensorBuilder builder(op.getLoc(), &op);
    const mlir::Value result =
        llvm::TypeSwitch<mlir::Operation*, mlir::Value>(&op)
            .Case([&](ir::ActivationOp named) { return ir::expand(builder, named, fast); })
            .template Case<ir::ClipOp, ir::PreluOp>(
                [&](auto each) { return ir::expand(builder, each); })
            .Default(mlir::Value());
    if (!result) continue;
    op.getResult(0).replaceAllUsesWith(result);
    op.erase();
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_lower_activations() {
  return make_graph_pass("braze-lower-activations", "Rewrite activations as primitives",
                         lower_activations<false>);
}

std::unique_ptr<mlir::Pass> create_lower_activations_fast() {
  return make_graph_pass("braze-lower-activations-fast",
                         "Rewrite activations as primitives, within 1e-4", lower_activations<true>);
}

}  // namespace braze::passes
