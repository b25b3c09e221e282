#include "compiler/pipeline.h"

#include "compiler/bind_layouts.h"
#include "compiler/errors.h"
#include "passes/passes.h"

namespace braze::compiler {

std::vector<std::unique_ptr<mlir::Pass>> list_passes(const PipelineOptions& options, Stage stage) {
  using namespace passes;
  const CostModel& target = options.target;
  std::vector<std::unique_ptr<mlir::Pass>> list;
  const auto add = [&](std::unique_ptr<mlir::Pass> pass) { list.push_back(std::move(pass)); };

  add(create_bind_layouts(options.inputs, options.outputs));

  // These passes decide how a value is rounded by looking at its users. The later ones treat a
  // value alike whatever uses it, so fusion cannot change its bits.
  add(create_widen_half_floats());
  add(create_remove_redundancy());
  add(create_contract_multiply_add());
  if (!options.fuse) add(create_separate_operations());

  // These leave only primitives.
  add(options.math == Math::fast ? create_lower_activations_fast() : create_lower_activations());
  add(create_lower_padding_and_pools());
  add(create_expand_powers());
  add(create_drop_empty_tensors());
  add(create_split_reductions(target.reductions));
  add(create_remove_redundancy());
  if (stage == Stage::lowered) return list;

  // These fuse the primitives into loop nests, and group those into tiled kernels.
  if (target.column_reductions) add(create_split_column_reductions(*target.column_reductions));
  add(create_form_stages(target.staging));
  add(create_form_kernels(target.tiling));
  return list;
}

void run_passes(ir::GraphOp graph, const PipelineOptions& options, Stage stage) {
  std::string errors;
  const mlir::ScopedDiagnosticHandler handler(
      graph.getContext(), [&](const mlir::Diagnostic& error) { errors += error.str() + '\n'; });
  auto manager = mlir::PassManager::on<ir::GraphOp>(graph.getContext());
  manager.enableVerifier(should_verify());
  for (auto& pass : list_passes(options, stage)) manager.addPass(std::move(pass));
  if (failed(manager.run(graph))) fail<InternalError>("a pass failed: {}", errors);
}

}  // namespace braze::compiler
