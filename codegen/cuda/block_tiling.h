// How fusion stages and tiles a graph for a GPU: a search among tiles, which block_cost.h prices.
#pragma once

#include "passes/fuse/recomputation.h"
#include "passes/fuse/tiling.h"

namespace braze::codegen::cuda {

/// Threads share only the outermost folds of a stage. And what is read twice goes through shared
/// memory anyway, so it may as well be computed on the way there.
inline constexpr passes::StagingPolicy block_staging = {.longest_nested_fold = 32,
                                                        .recomputing_weight = 4};

/// A block's scratch may take `shared_bytes`.
passes::TilingPolicy block_tiling(std::int64_t shared_bytes);

}  // namespace braze::codegen::cuda
