// The cost model of a GPU, where a tile is a block of threads and its scratch is shared memory.
#pragma once

#include "codegen/cuda/target.h"
#include "passes/fuse/tiling.h"

namespace braze::codegen::cuda {

using passes::Group;
using passes::Tiling;

/// A batch's size must not decide its tile, or each would need new code. So sizes fall in classes,
/// from 1 to 15, 16 to 255 and so on, and one stands for all of its class.
struct Batch {
  static std::optional<Batch> of(const Group& group);

  unsigned axis;
  std::int64_t nominal_size;
  /// Every size of the class has at least two such tiles.
  std::int64_t max_tile;
};

/// Prices a tile, given its size along each axis of the first root, and decides what it copies.
using BlockCost = std::function<Tiling(ir::Sizes tile)>;
/// `batch` is that of `group`.
BlockCost block_cost(const Group& group, std::optional<Batch> batch, const Target& target);

}  // namespace braze::codegen::cuda
