// The cost model of a GPU, where a tile is a block of threads and its scratch is shared memory.
#pragma once

#include "codegen/cuda/batch.h"
#include "codegen/cuda/target.h"
#include "passes/fuse/tiling.h"

namespace braze::codegen::cuda {

using passes::Group;
using passes::Tiling;

/// Prices a tile, given its size along each axis of the first root, and decides what it copies.
using BlockCost = std::function<Tiling(ir::Sizes tile)>;
/// `batch` is that of `group`.
BlockCost block_cost(const Group& group, std::optional<Batch> batch, const Target& target);

}  // namespace braze::codegen::cuda
