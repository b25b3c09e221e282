#include <mlir/Pass/PassRegistry.h>

#include "passes/passes.h"

namespace braze::passes {

void add_lowering(mlir::OpPassManager& pipeline, bool fuse, bool fast_math) {
  pipeline.addPass(create_widen_half_floats());
  pipeline.addPass(create_remove_redundancy());
  pipeline.addPass(create_contract_multiply_add());
  // The passes above look at a value's users. Those below treat it alike whatever uses it, so
  // fusion cannot change its bits.
  if (!fuse) pipeline.addPass(create_separate_operations());
  pipeline.addPass(fast_math ? create_lower_activations_fast() : create_lower_activations());
  pipeline.addPass(create_lower_padding_and_pools());
  pipeline.addPass(create_expand_powers());
  pipeline.addPass(create_drop_empty_tensors());
  pipeline.addPass(create_split_reductions());
  pipeline.addPass(create_remove_redundancy());
}

void add_fusion(mlir::OpPassManager& pipeline) {
  pipeline.addPass(create_form_stages());
  pipeline.addPass(create_form_kernels());
}

void register_passes() {
  for (const auto create : {
           create_widen_half_floats,
           create_remove_redundancy,
           create_contract_multiply_add,
           create_separate_operations,
           create_lower_activations,
           create_lower_activations_fast,
           create_lower_padding_and_pools,
           create_expand_powers,
           create_drop_empty_tensors,
           create_split_reductions,
           create_split_column_reductions,
           create_form_stages,
           create_form_kernels,
       }) {
    mlir::registerPass(create);
  }
  mlir::PassPipelineRegistration<>("braze-lower", "From a graph to primitives", [](auto& pipeline) {
    add_lowering(pipeline, /*fuse=*/true, /*fast_math=*/false);
  });
  mlir::PassPipelineRegistration<>("braze-fuse", "From primitives to kernels", add_fusion);
}

}  // namespace braze::passes
