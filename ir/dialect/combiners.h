// What the combiners of reductions and folds start from, and how many values they join.
#pragma once

#include "ir/dialect/ops.h"

namespace braze::ir {

/// Whether `combiner` joins pairs of a term and its position.
inline bool finds_position(Combiner combiner) {
  return combiner == Combiner::argmax || combiner == Combiner::argmin;
}

/// Whether the result depends on the order in which terms of type `element` are joined.
inline bool depends_on_order(Combiner combiner, mlir::Type element) {
  return (combiner == Combiner::sum || combiner == Combiner::product) && element.isFloat();
}

/// The partial results that the terms of `fold` must go to in turn, unless any order will do.
inline std::optional<std::int64_t> ways_of(FoldOp fold) {
  if (!depends_on_order(fold.getCombiner(), fold.getType(0))) return std::nullopt;
  return fold.getWays().value_or(1);
}

/// The scalar of type `element` that leaves any other term unchanged when `combiner` joins the two.
mlir::TypedAttr identity_of(Combiner combiner, mlir::Type element);

/// The values that `fold` gives for no terms. The position is 0, which is also right if no term
/// beats the identity.
llvm::SmallVector<mlir::TypedAttr, 2> identities_of(FoldOp fold);

/// The type that a scan of such elements carries its total in.
inline mlir::Type running_type(mlir::Type element) {
  return element.isF32() ? mlir::Float64Type::get(element.getContext()) : element;
}

}  // namespace braze::ir
