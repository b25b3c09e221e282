// The values of tensors that are known while compiling.
#pragma once

#include <optional>

#include "ir/dialect/ops.h"

namespace braze::passes {

/// `number` as an `element`, if that holds it or is a float that it rounds to a finite one of.
std::optional<double> as_element(double number, mlir::Type element);

/// The number that fills `x`, if it is a constant, or views and casts of one.
std::optional<double> number_in(mlir::Value x);

}  // namespace braze::passes
