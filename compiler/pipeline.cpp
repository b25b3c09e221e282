#include "compiler/pipeline.h"

#include "compiler/errors.h"
#include "passes/passes.h"

namespace braze::compiler {

using namespace passes;

Passes lowering_passes(const CostModel& target, const LoweringOptions& options) {
  const auto facts = options.facts ? options.facts : std::make_shared<WeightFacts>();
  Passes list;
  list.push_back(create_bind_layouts(options.inputs, options.outputs));

  // These passes decide how a value is rounded by looking at its users. The later ones treat a
  // value alike whatever uses it, so fusion cannot change its bits.
  list.push_back(create_widen_half_floats());
  list.push_back(create_remove_redundancy());
  list.push_back(create_fold_scales(facts));
  list.push_back(create_contract_multiply_add());
  if (!options.fuse) list.push_back(create_separate_operations());

  // These leave only primitives.
  list.push_back(options.math == Math::fast ? create_lower_activations_fast()
                                            : create_lower_activations());
  list.push_back(create_lower_padding_and_pools());
  list.push_back(create_expand_powers());
  list.push_back(create_drop_empty_tensors());
  const bool is_cpu = target.registers.bytes > 0;
  if (is_cpu) list.push_back(create_find_contractions());
  list.push_back(create_factor_out_scales(facts));
  if (is_cpu) list.push_back(create_tabulate(target.lookups));
  if (is_cpu && options.math == Math::fast) list.push_back(create_transform_windows());
  list.push_back(create_pack_contractions(facts, target.registers));
  if (is_cpu) list.push_back(create_split_searches());
  if (target.serial) {
    list.push_back(create_group_updates(*target.serial));
    list.push_back(create_split_sorts(target.serial->sorts));
    list.push_back(create_split_scans(target.serial->scans));
  }

  // After these, nothing can change the order of a sum.
  list.push_back(create_order_terms());
  if (is_cpu) list.push_back(create_widen_columns());
  list.push_back(create_split_reductions(target.reductions));
  if (target.column_reductions)
    list.push_back(create_split_column_reductions(*target.column_reductions));
  list.push_back(create_order_sums(target.ways));
  list.push_back(create_remove_redundancy());

  // What depends only on weights becomes nested graphs, which are compiled on their own.
  list.push_back(create_hoist_weights(target.sums_like_host));
  if (target.has_fma) list.push_back(create_divide_by_constants());
  if (is_cpu) list.push_back(create_gather_across_planes());
  return list;
}

Passes fusion_passes(const CostModel& target) {
  Passes list;
  list.push_back(create_split_concatenations());

  // Primitives fuse into loop nests. A tile's price depends on the layouts of what it touches, so
  // those are chosen before the nests are grouped into tiled kernels.
  list.push_back(create_form_stages(target.staging));
  list.push_back(create_choose_layouts());
  list.push_back(create_form_kernels(target.tiling));

  // The order of the kernels is now fixed, and so is the life of every tensor.
  if (target.tiling.rereads_are_cached) list.push_back(create_reuse_destinations());
  list.push_back(create_decide_aliasing());
  list.push_back(create_narrow_buffers());
  list.push_back(create_pass_constants());
  return list;
}

void run_passes(ir::GraphOp graph, Passes passes) {
  std::string errors;
  const mlir::ScopedDiagnosticHandler handler(
      graph.getContext(), [&](const mlir::Diagnostic& error) { errors += error.str() + '\n'; });
  auto manager = mlir::PassManager::on<ir::GraphOp>(graph.getContext());
  manager.enableVerifier(should_verify());
  for (auto& pass : passes) manager.addPass(std::move(pass));
  if (failed(manager.run(graph))) fail<InternalError>("a pass failed: {}", errors);
}

}  // namespace braze::compiler
