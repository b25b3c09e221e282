#pragma once

#include "ir/dialect/ops.h"

namespace braze::ir {

/// The scalar of type `element` that `combiner` leaves every other unchanged by.
mlir::TypedAttr identity_of(Combiner combiner, mlir::Type element);

}  // namespace braze::ir
