// Contractions of integers that fit 16 bits, as quantised values do. Processors multiply two pairs
// of those, and add the products, in one instruction. Many do the same with four bytes.
#pragma once

#include "passes/contractions.h"

namespace braze::passes {

/// A bound on the magnitude of the elements of an `i32` tensor, if a short formula shows that they
/// fit 16 bits.
std::optional<std::int64_t> short_magnitude(mlir::Value tensor);

/// The same sum with `count` terms in each element, as one of `dot_pairs` or `dot_quads`. The
/// operands must fit their parts of an element, and `can_cut_terms` must hold.
Product packed(ir::TensorBuilder& builder, Product product, int count);

/// Whether each operand is bytes less one number, as quantised values less their zero point are.
bool has_bytes(const Product& product);

/// Shifts the operands of a `product` that `has_bytes` into the ranges that `dot_quads` takes, or
/// with `all_signed` into that of `dot_signed_quads`. Returns what that adds to each result, or
/// null for nothing.
mlir::Value shift_into_bytes(ir::TensorBuilder& builder, Product& product, bool all_signed);

}  // namespace braze::passes
