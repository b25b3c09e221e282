// Where one tile of a kernel lies: from its number to the bounds of each stage's loops.
#pragma once

#include "codegen/iteration.h"
#include "codegen/shape_history.h"

namespace braze::codegen {

class Tile {
 public:
  /// In a dynamic kernel, the code that this emits is the same whichever axes the grid cuts. Its
  /// arithmetic is as wide as `number`.
  Tile(LaneBuilder& builder, ir::KernelOp kernel, const Variation& variation, mlir::Value number);

  /// The value of `e`, an expression of the tile's coordinates in the grid.
  mlir::Value evaluate(const ir::IndexExpr& e) const;
  /// An iteration over `domain` that also has the tile's coordinates, as these `symbols`.
  Iteration with_position(ir::Domain domain, ir::Coordinates& symbols) const;

  /// Starts a stage. The two functions after this one add symbols to what it returns.
  Iteration enter(ir::StageOp stage);
  /// The part of the stage's box that is inside its tensor, outermost first.
  llvm::SmallVector<Loop> loops_of(ir::StageOp stage, Iteration& iteration);
  /// The start of the stage's box. If that is a multiple of `grain` along the innermost axis, the
  /// expression is written as such a multiple.
  ir::Coordinates origin_of(ir::StageOp stage, Iteration& iteration, std::int64_t grain = 1);

 private:
  /// A stage's extent along one axis, as values. Most stages of a kernel have the same ones.
  struct DynamicSpan {
    std::tuple<unsigned, ir::IndexExpr, std::int64_t, std::int64_t> axis_origin_tile_extent;
    mlir::Value origin;
    mlir::Value begin;
    mlir::Value end;
  };

  DynamicSpan dynamic_span(ir::StageOp stage, unsigned axis);

  LaneBuilder& builder_;
  llvm::ArrayRef<std::int64_t> grid_;
  const Variation& variation_;
  unsigned bits_;
  llvm::SmallVector<mlir::Value> position_;
  llvm::SmallVector<DynamicSpan, 8> spans_;

  /// The tile's position, in the symbols of the stage that was entered last.
  ir::Coordinates position_symbols_;
  llvm::DenseMap<mlir::Operation*, ir::Coordinates> origins_;
};

/// Bounds on `extent` that change seldom, so that the code that relies on them seldom does.
ir::Interval generous_range(std::int64_t extent);

}  // namespace braze::codegen
