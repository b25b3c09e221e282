// The second half of the cost model: how long a group of stages takes, and its best tile.
#pragma once

#include "passes/fuse/tile_regions.h"

namespace braze::passes {

/// The most that a kernel's scratch may take, for each thread.
inline constexpr double max_scratch_bytes = 384 * 1024;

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

  /// `cost`, with the price of a launch, and of having too few tiles for a few threads.
  double cost_as_kernel() const;
};

/// What forming kernels needs to know of a kind of machine.
struct TilingPolicy {
  std::function<Tiling(const Group&)> choose_tile;
  std::function<double(const Tiling&)> cost_as_kernel;
  double max_scratch_bytes = 0;
};

/// Powers of two, and the periods of the group's reads, by which a reshaped axis is cut cleanly.
llvm::SmallVector<std::int64_t> candidate_sizes(const Group& group, std::int64_t extent);

Tiling evaluate_tile(const Group& group, llvm::ArrayRef<std::int64_t> tile);

/// The choice depends on the graph alone, never on the thread count, and as little as possible on
/// the outermost extent, so that a new batch size finds the same code.
Tiling choose_tile(const Group& group);

}  // namespace braze::passes
