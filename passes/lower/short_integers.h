// Contractions of integers that fit 16 bits, as quantised values do. Processors multiply two pairs
// of those, and add the products, in one instruction.
#pragma once

#include "passes/contractions.h"

namespace braze::passes {

/// A bound on the magnitude of the elements of an `i32` tensor, if a short formula shows that they
/// fit 16 bits.
std::optional<std::int64_t> short_magnitude(mlir::Value tensor);

/// Whether both operands have the last summed axis as an axis of their own.
bool can_pair(const Product& product);

/// The same sum as one of `dot_pairs`, with half as many terms. Its operands must be short.
Product in_pairs(ir::TensorBuilder& builder, Product product);

}  // namespace braze::passes
