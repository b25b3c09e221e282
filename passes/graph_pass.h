#pragma once

#include <mlir/Pass/Pass.h>

#include "ir/ops.h"

namespace braze::passes {

/// A pass that is one function of the graph. `argument` names it to `braze-opt`.
std::unique_ptr<mlir::Pass> make_graph_pass(llvm::StringRef argument, llvm::StringRef description,
                                            std::function<void(ir::GraphOp)> run);

/// Marks an identity `reindex`, and then its stage, whose result must be written to memory.
inline constexpr llvm::StringLiteral barrier_attribute = "braze.barrier";

}  // namespace braze::passes
