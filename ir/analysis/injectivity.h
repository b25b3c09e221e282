// Whether an index map can be written through.
#pragma once

#include "ir/index/index_expr.h"

namespace braze::ir {

/// True only if `map` takes different positions of `shape` to different coordinates. It recovers
/// the variables from mixed-radix sums, linear combinations, quotients and remainders, so a map
/// that is one-to-one for some other reason gives false. The map must pass `check_map`.
bool is_one_to_one(llvm::ArrayRef<IndexExpr> map, Sizes shape);

}  // namespace braze::ir
