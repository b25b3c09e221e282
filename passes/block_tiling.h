// The cost model of a GPU, where a tile is a block of threads and its buffers are shared memory.
#pragma once

#include "passes/recomputation.h"
#include "passes/tile_search.h"

namespace braze::passes {

/// Threads share only the outermost folds of a stage. And what is read twice goes through shared
/// memory anyway, so it may as well be computed on the way there.
inline constexpr StagingPolicy block_staging = {.longest_nested_fold = 32, .recomputing_weight = 4};

/// A block's buffers may take `shared_bytes`.
TilingPolicy block_tiling(std::int64_t shared_bytes);

}  // namespace braze::passes
