// Rewrites each activation by its formula in ir/activations.cpp. Half types must have been widened.
//
//   %y = braze.activation "elu" %x with {alpha = 1.0}   =>   %0 = braze.greater %x, %zero
//                                                            %1 = braze.expm1 %x
//                                                            %y = braze.where %0, %x, %1

#include "ir/activations.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

template <bool fast>
void lower_activations(ir::GraphOp graph) {
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    if (!llvm::isa<ir::ActivationOp, ir::PreluOp>(op)) continue;
    ir::TensorBuilder builder(op.getLoc(), &op);
    const auto named = llvm::dyn_cast<ir::ActivationOp>(op);
    op.getResult(0).replaceAllUsesWith(named ? ir::expand(builder, named, fast)
                                             : ir::expand(builder, llvm::cast<ir::PreluOp>(op)));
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
