#pragma once

#include <mlir/Pass/Pass.h>

#include "ir/dialect/ops.h"

namespace braze::passes {

/// A pass that is one function of the graph. `argument` names it to `braze-opt`. It fails at an
/// operation that `accepts` does not.
std::unique_ptr<mlir::Pass> make_graph_pass(llvm::StringRef argument, llvm::StringRef description,
                                            std::function<void(ir::GraphOp)> run,
                                            bool (*accepts)(mlir::Operation*) = nullptr);

/// Erases the operations that no output needs.
void erase_unused(ir::GraphOp graph);

/// Whether `op` takes only some of its first operand's elements, as a slice or a small gather does.
/// Formulas count as their examples.
bool is_selection(mlir::Operation* op);

/// Marks an operation, and then its stage, whose result must be a kernel's only one. The value says
/// why. On an `output`, it keeps others out of the output's stage.
inline constexpr llvm::StringLiteral barrier_attribute = "braze.barrier";

/// Marks a view that must be stored, with the axis that the value names innermost.
inline constexpr llvm::StringLiteral innermost_attribute = "braze.innermost";

/// Whether `op` has either mark, so that nothing may look through it.
inline bool is_marked(mlir::Operation* op) {
  return op->hasAttr(barrier_attribute) || op->hasAttr(innermost_attribute);
}

/// Whether a contraction reads `tensor`, which must then be stored with its axes in order.
inline bool is_packed(mlir::Value tensor) {
  return llvm::any_of(tensor.getUsers(), llvm::IsaPred<ir::ContractOp>);
}

}  // namespace braze::passes
