// Products that are repeats of each other at some sizes only, as `x[1] * w` and `x[n - 1] * w` are.
//
// Repeats are merged, and whether a product joins its sum depends on how many uses it then has. A
// plan must therefore not serve both sizes at which two products coincide and sizes at which they
// do not.
#pragma once

#include "ir/dialect/ops.h"

namespace braze::compiler {

/// Compares the sizes in which such products differ, with each symbol `i` replaced by `values[i]`.
/// The conditions that this records keep the products apart, or make them one.
void compare_similar_products(ir::GraphOp graph, ir::Sizes values);

}  // namespace braze::compiler
