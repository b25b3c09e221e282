// Turns fusion off: puts a barrier after each operation, so that its result goes to memory. Views
// stay free, as they are in an eager framework.
//
//   %a = braze.exp %x          %a = braze.exp %x
//   %b = braze.tanh %a    =>   %0 = braze.reindex %a [d0] {braze.barrier = "fusion is off"}
//                              %b = braze.tanh %0

#include "ir/analysis/stages.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

void separate_operations(ir::GraphOp graph) {
  mlir::OpBuilder builder(graph.getContext());
  const mlir::StringAttr reason = builder.getStringAttr("fusion is off");
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    if (op.hasTrait<ir::Given>() || llvm::isa<ir::ReindexOp>(op)) continue;
    // Outputs of one shape would otherwise share a loop.
    if (llvm::isa<ir::OutputOp>(op)) op.setAttr(barrier_attribute, reason);
    builder.setInsertionPointAfter(&op);
    for (mlir::Value result : op.getResults()) {
      if (llvm::all_of(result.getUsers(), llvm::IsaPred<ir::OutputOp>)) continue;
      auto barrier = ir::ReindexOp::create(builder, op.getLoc(), result.getType(), result,
                                           ir::identity_coordinates(ir::shape_of(result).size()),
                                           /*fill=*/nullptr);
      barrier->setAttr(barrier_attribute, reason);
      result.replaceAllUsesExcept(barrier, barrier);
    }
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_separate_operations() {
  return make_graph_pass("braze-separate-operations", "Make each operation a kernel of its own",
                         separate_operations);
}

}  // namespace braze::passes
