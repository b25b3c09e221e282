// Bounds inference: which part of each stage one tile needs.
#pragma once

#include "passes/fuse/stage_summary.h"

namespace braze::passes {

/// The `size` coordinates from `origin` on, which is an expression of the tile's position. It may
/// overhang its axis.
struct Span {
  ir::IndexExpr origin;
  std::int64_t size = 1;
};
using Box = llvm::SmallVector<Span, 6>;

/// Stages that run together, each before its producers. The first `roots` write to memory, and are
/// cut into tiles directly. The rest fill scratch with what those tiles need.
struct Group {
  llvm::SmallVector<const StageSummary*> stages;
  std::size_t roots = 1;
};

struct TileRegions {
  /// Tiles along each axis of the first root. Variable `i` of an origin counts them along axis `i`.
  llvm::SmallVector<std::int64_t> grid;
  /// For each stage of the group.
  llvm::SmallVector<Box> boxes;
};

/// Whether every root has `axis`, with the same extent.
bool can_cut(const Group& group, std::size_t axis);

/// The part of `tensor` that the first stages of `group` read, while they run over `boxes`.
Box needed_box(mlir::Value tensor, const Group& group, llvm::ArrayRef<Box> boxes,
               const ir::Domain& grid);

/// `tile` has a size for each axis of the first root.
TileRegions infer_regions(const Group& group, llvm::ArrayRef<std::int64_t> tile);

}  // namespace braze::passes
