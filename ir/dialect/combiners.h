// What the combiners of reductions and folds start from, and how many values they join.
#pragma once

#include "ir/dialect/ops.h"

namespace braze::ir {

/// Whether `combiner` joins pairs of a term and its position.
inline bool finds_position(Combiner combiner) {
  return combiner == Combiner::argmax || combiner == Combiner::argmin;
}

/// The scalar of type `element` that leaves any other term unchanged when `combiner` joins the two.
mlir::TypedAttr identity_of(Combiner combiner, mlir::Type element);

/// The values that `fold` gives for no terms. The position is 0, which is also right if no term
/// beats the identity.
llvm::SmallVector<mlir::TypedAttr, 2> identities_of(FoldOp fold);

}  // namespace braze::ir
