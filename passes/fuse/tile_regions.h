// Bounds inference: which part of each stage one tile needs.
#pragma once

#include "passes/fuse/stage_summary.h"

namespace braze::passes {

/// The `size` coordinates from `origin` on, which is an expression of the tile's position. It may
/// overhang its axis.
struct Span {
  ir::IndexExpr origin;
  ir::Size size = 1;
};
using Box = llvm::SmallVector<Span, 6>;

/// The stages of one kernel, each before its producers. The first `roots` are cut into tiles
/// directly, and write to memory. Each other stage computes what those tiles need of it.
struct Group {
  llvm::SmallVector<const StageSummary*> stages;
  std::size_t roots = 1;
  /// The tensors of those other stages that are needed after the kernel too, and so go to memory.
  llvm::SmallVector<mlir::Value, 2> kept;
  /// Whether the group reads the kept tensors from scratch, and copies them to memory at its end.
  bool copies_kept_out = false;

  /// Whether a stage of the group computes `tensor`.
  bool computes(mlir::Value tensor) const;
  /// Whether `tensor` exists only as each tile's part of it.
  bool is_scratch(mlir::Value tensor) const;
};

struct TileRegions {
  /// The number of tiles along each axis of the first root. In an origin, variable `i` is the
  /// tile's position along axis `i`.
  ir::Extents grid;
  /// The box that one tile computes, for each stage of the group.
  llvm::SmallVector<Box, 2> boxes;
  /// False if two tiles would write one element of a kept tensor, or none would.
  bool is_valid = true;
};

/// Whether every root has `axis`, with the same extent, and none needs it whole.
bool can_cut(const Group& group, std::size_t axis);

/// The part of `tensor` that the first stages of `group` read, while they run over `boxes`.
Box needed_box(mlir::Value tensor, const Group& group, llvm::ArrayRef<Box> boxes,
               const ir::Domain& grid);

/// About how many bytes of `tensor` one tile of `group` reads.
double needed_bytes(mlir::Value tensor, const Group& group, const TileRegions& regions);

/// `tile` has a size for each axis of the first root.
TileRegions infer_regions(const Group& group, ir::Sizes tile);

}  // namespace braze::passes
