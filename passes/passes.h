// The passes from a graph to fused kernels. Each runs on a `braze.graph`, and its source file says
// what it does.
#pragma once

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>

#include <memory>

namespace braze::passes {

struct StagingPolicy;
struct TilingPolicy;

std::unique_ptr<mlir::Pass> create_widen_half_floats();
std::unique_ptr<mlir::Pass> create_remove_redundancy();
std::unique_ptr<mlir::Pass> create_contract_multiply_add();
std::unique_ptr<mlir::Pass> create_separate_operations();
std::unique_ptr<mlir::Pass> create_lower_activations();
std::unique_ptr<mlir::Pass> create_lower_activations_fast();
std::unique_ptr<mlir::Pass> create_lower_padding_and_pools();
std::unique_ptr<mlir::Pass> create_expand_powers();
std::unique_ptr<mlir::Pass> create_drop_empty_tensors();
std::unique_ptr<mlir::Pass> create_split_reductions();
std::unique_ptr<mlir::Pass> create_split_column_reductions();
std::unique_ptr<mlir::Pass> create_form_stages();
std::unique_ptr<mlir::Pass> create_form_stages_for(const StagingPolicy& policy);
std::unique_ptr<mlir::Pass> create_form_kernels();
std::unique_ptr<mlir::Pass> create_form_kernels_for(const TilingPolicy& policy);

/// From the graph as built to primitives. Unless `fuse`, each of its operations will be a kernel.
void add_lowering(mlir::OpPassManager& pipeline, bool fuse, bool fast_math);
/// From primitives to kernels, by the cost model of a CPU.
void add_fusion(mlir::OpPassManager& pipeline);

/// Makes every pass, and the two pipelines, available by name.
void register_passes();

}  // namespace braze::passes
