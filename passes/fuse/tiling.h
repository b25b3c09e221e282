// How a group of stages is cut into tiles, and what a target says that this costs.
#pragma once

#include <map>

#include "passes/fuse/tile_regions.h"

namespace braze::passes {

/// A tensor in memory that each tile first copies into scratch, as far as it needs it.
struct TileCopy {
  mlir::Value tensor;
  /// The axis that becomes the innermost, if the copy transposes.
  std::optional<std::int64_t> innermost = {};
};

struct Tiling {
  /// The tile's size along each axis of the first root.
  ir::Extents tile;
  TileRegions regions;
  double tiles = 1;
  /// The threads of a CPU that the tiles are meant for.
  double threads = 1;
  double scratch_bytes = 0;
  /// The whole kernel's traffic to and from memory.
  double bytes = 0;
  /// The whole kernel's time on one core.
  double cycles = 0;
  /// What tiles are compared by: a time in cycles, with penalties for poor use of the caches.
  double cost = 0;
  llvm::SmallVector<TileCopy, 0> copies;
};

/// What forming kernels needs to know of a target. Prices go by the examples of formulas.
struct TilingPolicy {
  /// Searches for the best tile. Its regions are invalid only if the search found no valid ones.
  std::function<Tiling(const Group&)> choose_tile;
  /// Prices one tile, as the search does.
  std::function<Tiling(const Group&, ir::Sizes tile)> price_tile;
  /// Adds to a tiling's `cost` the price of a launch, and of leaving processors idle.
  std::function<double(const Tiling&)> cost_as_kernel;
  /// The most scratch memory that one tile may use.
  double max_scratch_bytes = 0;
  /// Whether reading back what a tile has just written to memory is as fast as reading scratch.
  bool rereads_are_cached = true;
  /// Whether scratch is ordinary memory, of which `scratch_limit` may allow more.
  bool scratch_can_grow = true;
  /// Whether the prices of contractions have been checked against measurements.
  bool knows_contractions = true;
};

/// Searches once for each kind of group, so that the layers of a model share one search.
class TileSearch {
 public:
  explicit TileSearch(const TilingPolicy& policy) : policy_(policy) {}
  Tiling choose(const Group& group);

 private:
  const TilingPolicy& policy_;
  std::map<std::vector<std::uint64_t>, ir::Extents> tiles_;
};

/// The most scratch that a tile of `group` may use. That is the `usual` limit, but a contraction's
/// rows may take a small share of a huge tensor. So the scores of attention never exist whole,
/// however many keys there are.
double scratch_limit(const Group& group, double usual);

/// The tile sizes worth trying along an axis of `extent`: powers of two, cut down to whole rows
/// if the axis is a flattened tensor's, and the periods of the group's reads of other stages.
ir::Extents candidate_sizes(const Group& group, const ir::Size& extent);

/// `tiling`, with those of its sizes made opaque that are likely to differ in the plans for other
/// values of the symbols. They become arguments, so that those plans can share their code.
Tiling with_opaque_sizes(const Group& group, const Tiling& tiling, const TilingPolicy& policy);

}  // namespace braze::passes
