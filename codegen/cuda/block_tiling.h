// How fusion stages and tiles a graph for a GPU: a search among tiles, which block_cost.h prices.
#pragma once

#include "codegen/cuda/target.h"
#include "passes/fuse/recomputation.h"
#include "passes/fuse/tiling.h"

namespace braze::codegen::cuda {

inline constexpr passes::StagingPolicy block_staging = {
    // Threads share only the outermost folds of a stage, and run the others alone.
    .longest_nested_fold = 32,
    // What is read twice goes through shared memory anyway, so computing it on the way there costs
    // a quarter of what a stage costs a CPU.
    .stage_cost = 16,
    .store_cost = 0.75,
    .reload_cost = 0.125,
    .negligible_cost = 0.0625,
    .least_parallel_positions = usual_threads,
    // A launch takes as long as this much work.
    .work_worth_threads = 1e6,
    // Each thread runs along a row, so a warp's accesses would each touch another sector.
    .scans_in_outputs = false};

passes::TilingPolicy block_tiling(const Target& target);

}  // namespace braze::codegen::cuda
