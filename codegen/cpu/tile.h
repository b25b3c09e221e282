// Where one tile of a kernel lies: from its number to the bounds of each stage's loops.
#pragma once

#include "codegen/iteration.h"
#include "codegen/shape_history.h"

namespace braze::codegen::cpu {

class Tile {
 public:
  /// In an open kernel, the code that this emits is the same whichever axes the grid cuts.
  Tile(LaneBuilder& builder, ir::KernelOp kernel, const Variation& variation, mlir::Value number);

  /// The value of `e`, an expression of the tile's coordinates in the grid.
  mlir::Value evaluate(const ir::IndexExpr& e) const;

  /// Starts a stage. The two functions after this one add symbols to what it returns.
  Iteration enter(ir::StageOp stage);
  /// The part of the stage's box that is inside its tensor, outermost first.
  llvm::SmallVector<Loop> loops_of(ir::StageOp stage, Iteration& iteration);
  ir::Coordinates origin_of(ir::StageOp stage, Iteration& iteration);

 private:
  Iteration with_position(ir::Domain domain, ir::Coordinates& symbols) const;
  /// A stage's extent along one axis, as values. Most stages of a kernel have the same ones.
  struct OpenSpan {
    std::tuple<unsigned, ir::IndexExpr, std::int64_t, std::int64_t> axis_origin_tile_extent;
    mlir::Value origin;
    mlir::Value begin;
    mlir::Value end;
  };

  OpenSpan open_span(ir::StageOp stage, unsigned axis);

  LaneBuilder& builder_;
  llvm::ArrayRef<std::int64_t> grid_;
  const Variation& variation_;
  llvm::SmallVector<mlir::Value> position_;
  llvm::SmallVector<OpenSpan, 8> spans_;

  /// In the symbols of the stage that was entered last.
  ir::Coordinates position_symbols_;
  llvm::DenseMap<mlir::Operation*, ir::Coordinates> origins_;
};

/// A bound on `extent` that changes seldom, so that the code that relies on it seldom does.
std::int64_t generous_bound(std::int64_t extent);

}  // namespace braze::codegen::cpu
