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

/// Marks an identity `reindex`, and then its stage, whose result must be written to memory.
inline constexpr llvm::StringLiteral barrier_attribute = "braze.barrier";

}  // namespace braze::passes
