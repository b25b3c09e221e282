// The passes that take a graph to kernels, in order, for every target.
#pragma once

#include <braze/options.h>
#include <mlir/Pass/Pass.h>

#include <span>
#include <vector>

#include "passes/cost_model.h"

namespace braze::compiler {

struct PipelineOptions {
  passes::CostModel target;
  /// The layouts of the graph's arguments and results. Those left out are dense.
  std::span<const Layout> inputs;
  std::span<const Layout> outputs;
  /// These two are as in `CompileOptions`.
  bool fuse = true;
  Math math = Math::strict;
};

/// The passes up to `Stage::lowered` or, for any other `stage`, all of them.
std::vector<std::unique_ptr<mlir::Pass>> list_passes(const PipelineOptions& options, Stage stage);

/// Runs those passes. Throws an `InternalError` if one fails.
void run_passes(ir::GraphOp graph, const PipelineOptions& options, Stage stage);

}  // namespace braze::compiler
