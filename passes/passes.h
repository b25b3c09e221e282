// The passes from a graph to fused kernels. Each runs on a `braze.graph`, and its source file says
// what it does. compiler/pipeline.cpp puts them in order.
#pragma once

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>

#include <memory>

#include "passes/reductions.h"

namespace braze::passes {

class WeightFacts;
struct LookupCosts;
struct Registers;
struct SerialLimits;
struct SplitLimits;
struct StagingPolicy;
struct TilingPolicy;

std::unique_ptr<mlir::Pass> create_widen_half_floats();
std::unique_ptr<mlir::Pass> create_remove_redundancy();
std::unique_ptr<mlir::Pass> create_fold_scales(std::shared_ptr<WeightFacts> facts);
std::unique_ptr<mlir::Pass> create_contract_multiply_add();
std::unique_ptr<mlir::Pass> create_separate_operations();
std::unique_ptr<mlir::Pass> create_lower_activations();
std::unique_ptr<mlir::Pass> create_lower_activations_fast();
std::unique_ptr<mlir::Pass> create_lower_padding_and_pools();
std::unique_ptr<mlir::Pass> create_expand_powers();
std::unique_ptr<mlir::Pass> create_divide_by_constants();
std::unique_ptr<mlir::Pass> create_drop_empty_tensors();
std::unique_ptr<mlir::Pass> create_find_contractions();
std::unique_ptr<mlir::Pass> create_factor_out_scales(std::shared_ptr<WeightFacts> facts);
std::unique_ptr<mlir::Pass> create_tabulate(const LookupCosts& costs);
std::unique_ptr<mlir::Pass> create_transform_windows();
std::unique_ptr<mlir::Pass> create_pack_contractions(std::shared_ptr<WeightFacts> facts,
                                                     const Registers& registers);
std::unique_ptr<mlir::Pass> create_group_updates(const SerialLimits& limits);
std::unique_ptr<mlir::Pass> create_split_sorts(const SplitLimits& limits);
std::unique_ptr<mlir::Pass> create_split_scans(const SplitLimits& limits);
std::unique_ptr<mlir::Pass> create_split_searches();
std::unique_ptr<mlir::Pass> create_order_terms();
std::unique_ptr<mlir::Pass> create_widen_columns();
std::unique_ptr<mlir::Pass> create_split_reductions(const SplitLimits& limits);
std::unique_ptr<mlir::Pass> create_split_column_reductions(const SplitLimits& limits);
std::unique_ptr<mlir::Pass> create_order_sums(const ChooseWays& choose);
/// `sums_like_host` is as in `CostModel`.
std::unique_ptr<mlir::Pass> create_hoist_weights(bool sums_like_host);
std::unique_ptr<mlir::Pass> create_gather_across_planes();
std::unique_ptr<mlir::Pass> create_split_concatenations();
std::unique_ptr<mlir::Pass> create_form_stages(const StagingPolicy& policy);
std::unique_ptr<mlir::Pass> create_choose_layouts();
std::unique_ptr<mlir::Pass> create_form_kernels(const TilingPolicy& policy);
std::unique_ptr<mlir::Pass> create_reuse_destinations();
std::unique_ptr<mlir::Pass> create_decide_aliasing();
std::unique_ptr<mlir::Pass> create_narrow_buffers();
std::unique_ptr<mlir::Pass> create_pass_constants();

}  // namespace braze::passes
