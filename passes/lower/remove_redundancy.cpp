// Erases operations that no output needs, and merges those that compute the same thing.

#include <mlir/IR/Dominance.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Transforms/CSE.h>

#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

void remove_redundancy(ir::GraphOp graph) {
  erase_unused(graph);
  mlir::IRRewriter rewriter(graph.getContext());
  mlir::DominanceInfo dominance(graph);
  mlir::eliminateCommonSubExpressions(rewriter, dominance, graph);
}

}  // namespace

std::unique_ptr<mlir::Pass> create_remove_redundancy() {
  return make_graph_pass("braze-remove-redundancy", "Erase dead and repeated operations",
                         remove_redundancy);
}

}  // namespace braze::passes
