// What lowering and fusion both need to know of a reduction.
#pragma once

#include <functional>

#include "ir/dialect/type_rules.h"

namespace braze::passes {

/// The extents of the axes that `op` reduces.
ir::Extents reduced_extents(ir::ReduceOp op);

/// The position in the source of `op`, from the kept and the reduced coordinates.
ir::Coordinates source_position(ir::ReduceOp op, llvm::ArrayRef<ir::IndexExpr> kept,
                                llvm::ArrayRef<ir::IndexExpr> reduced);

/// The elements that follow the last axis that `op` reduces, of which it must have one.
ir::Size columns_of(ir::ReduceOp op);

/// Whether `op` goes down columns, or else along rows. Empty if it has too few terms to matter.
std::optional<bool> goes_down_columns(ir::ReduceOp op);

/// Whether `op` becomes straight-line code, and not a fold.
bool is_unrolled(ir::ReduceOp op);

/// The shape and the map of a view in which one axis has become two: blocks, and places in a block.
struct Blocks {
  Blocks(ir::Sizes whole, std::int64_t axis, const ir::Size& count, const ir::Size& length);

  ir::Extents shape;
  ir::Coordinates map;
};

/// The map that views a tensor of such blocks, each `length` long, in the whole `rank` axes again.
ir::Coordinates out_of_blocks(std::size_t rank, std::int64_t axis, const ir::Size& length);

/// Joins two scalars, or two tensors of one shape, as a reduction joins its terms.
mlir::Value combine(mlir::OpBuilder& builder, mlir::Location location, ir::Combiner combiner,
                    mlir::Value a, mlir::Value b);

/// A sum or a product of floats, as a target is asked about it.
struct Sum {
  ir::Size terms = 1;
  ir::Size results = 1;
  std::int64_t element_bytes = 4;
  /// Whether it is cheaper to load neighbouring terms of one result than one term of neighbouring
  /// results.
  bool is_along_terms = true;
  /// Whether some terms are padding, as in the last block of a long sum.
  bool is_padded = false;
};

/// Gives the number of partial results that the terms go to in turn, which is a power of two.
using ChooseWays = std::function<std::int64_t(const Sum&)>;

}  // namespace braze::passes
