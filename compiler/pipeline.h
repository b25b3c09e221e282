// The passes that take a graph to kernels, in order, for every target.
#pragma once

#include <braze/options.h>
#include <mlir/Pass/Pass.h>

#include <span>
#include <vector>

#include "compiler/bind_layouts.h"
#include "passes/cost_model.h"
#include "passes/weights/weight_facts.h"

namespace braze::compiler {

using Passes = std::vector<std::unique_ptr<mlir::Pass>>;

struct LoweringOptions {
  /// The layouts of the graph's arguments and results. Those left out are dense.
  std::span<const PortLayout> inputs;
  std::span<const PortLayout> outputs;
  /// These two are as in `CompileOptions`.
  bool fuse = true;
  Math math = Math::strict;
  /// If it is null, nothing is known of the weights.
  std::shared_ptr<passes::WeightFacts> facts;
};

/// From `Stage::graph` to `Stage::lowered`.
Passes lowering_passes(const passes::CostModel& target, const LoweringOptions& options);
/// From `Stage::lowered` to `Stage::fused`.
Passes fusion_passes(const passes::CostModel& target);

/// Throws an `InternalError` if a pass fails.
void run_passes(ir::GraphOp graph, Passes passes);

}  // namespace braze::compiler
