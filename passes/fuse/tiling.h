// How a group of stages is cut into tiles, and what a target says that this costs.
#pragma once

#include "passes/fuse/tile_regions.h"

namespace braze::passes {

struct Tiling {
  llvm::SmallVector<std::int64_t> tile;
  TileRegions regions;
  double tiles = 1;
  double scratch_bytes = 0;
  /// Moved to and from memory.
  double bytes = 0;
  /// On one core.
  double cycles = 0;
  /// `cycles`, with penalties for poor use of the caches.
  double cost = 0;
  /// Tensors in memory that each tile first copies into scratch, and which part of each.
  llvm::SmallVector<std::pair<mlir::Value, Box>, 0> copies;
};

/// What forming kernels needs to know of a target.
struct TilingPolicy {
  /// The choice must follow from the group alone, and never from the thread count.
  std::function<Tiling(const Group&)> choose_tile;
  /// Adds to a tiling's `cost` the price of a launch, and of leaving processors idle.
  std::function<double(const Tiling&)> cost_as_kernel;
  /// The most scratch memory that one tile may use.
  double max_scratch_bytes = 0;
};

/// Powers of two, and the periods of the group's reads, by which a reshaped axis is cut cleanly.
llvm::SmallVector<std::int64_t> candidate_sizes(const Group& group, std::int64_t extent);

}  // namespace braze::passes
