// The cost model of a GPU, where a tile is a block of threads and its buffers are shared memory.
#pragma once

#include "passes/tile_search.h"

namespace braze::passes {

/// A block's buffers may take `shared_bytes`.
TilingPolicy block_tiling(std::int64_t shared_bytes);

}  // namespace braze::passes
