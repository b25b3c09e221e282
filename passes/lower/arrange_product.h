// Chooses which axis of a contraction fills the lanes, and whether its sum is split. Together with
// the emitter's own blocks, that fixes the order of its terms.
#pragma once

#include "passes/contractions.h"
#include "passes/cost_model.h"

namespace braze::passes {

/// With this few terms, packing and unpacking would cost more than the tiles save. Where their
/// number is a formula they are packed all the same, and must then be added one by one.
inline constexpr std::int64_t most_unpacked_terms = 6;

/// A panel has this many registers, unless its columns are known to suit another number.
inline constexpr std::int64_t registers_in_a_panel = 2;

struct Arrangement {
  /// Rows share the operand `b`. Neighbouring kept axes may have been joined.
  Product product;
  /// The kept axis that fills the lanes, if any can.
  std::optional<unsigned> column;
  /// If the column runs through several filters, each with a register of terms, the kept axis that
  /// those came from. It has length 1 in `product`.
  std::optional<unsigned> filters;
  /// Kept axes of the product that hold partial sums. They are summed afterwards, in this order.
  llvm::SmallVector<std::int64_t, 2> partial;
  /// The terms after the last whole block, if `product` leaves them out. Their sum is added last.
  std::optional<Product> rest;
};

/// Whether only outputs come of `tensor`, element by element and with their axes in its order. Its
/// layout then decides the order of no sum.
bool is_final(mlir::Value tensor);

/// With one constant operand, the order of this sum and of later ones does not depend on how many
/// rows the other has.
Arrangement arrange(ir::TensorBuilder& builder, Product product, const Constants& constants,
                    const Registers& registers, bool is_final);

}  // namespace braze::passes
