// Where one tile of a kernel lies: from its number to the bounds of each stage's loops.
#pragma once

#include "codegen/iteration.h"
#include "ir/dialect/ops.h"

namespace braze::codegen {

class Tile {
 public:
  /// `number` counts the tiles in row-major order. Indices are computed in its integer type.
  Tile(LaneBuilder& builder, ir::KernelOp kernel, mlir::Value number);

  /// The value of `e`, an expression of the tile's coordinates in the grid.
  mlir::Value evaluate(const ir::IndexExpr& e) const;
  /// An iteration over `domain` that also has the tile's coordinates, as the variables `position`.
  Iteration with_position(ir::Domain domain, ir::Coordinates& position) const;

  /// The part of the stage's box that is inside its tensor, outermost first.
  llvm::SmallVector<Loop> loops_of(ir::StageOp stage, llvm::ArrayRef<ir::IndexExpr> position,
                                   Iteration& iteration) const;

 private:
  LaneBuilder& builder_;
  ir::Sizes grid_;
  unsigned bits_;
  bool has_fixed_size_;
  llvm::SmallVector<mlir::Value> position_;
};

}  // namespace braze::codegen
