// Finds costly arithmetic on rows that leave many lanes of their last register spare. In a stage of
// its own, with nothing that tells one row from the next, it runs through all of them as one.
#pragma once

#include "passes/fuse/elements.h"

namespace braze::passes {

/// If `op` broadcasts an operand, the positions after which a loop over its result must start
/// again. Otherwise, or if that is a formula, 0.
std::int64_t broadcast_row(mlir::Operation* op);

/// Whether `op` is costly, as an exponential is, and `element` is in a fold or an arm with ragged
/// rows.
bool runs_in_ragged_rows(mlir::Operation* op, const Element* element, std::int64_t register_bytes);
/// Whether the loop around `element` steps through the columns of `op`, a few at a time, as a fold,
/// a broadcast or padding makes it. By itself, `op` would take them all at once.
bool loses_its_columns(ir::ReduceOp op, const Element* element, std::int64_t register_bytes);
/// Whether `op` is costly, and several `demands` each take some of its elements, as the taps of a
/// pool do.
bool is_shared_among_taps(mlir::Operation* op, llvm::ArrayRef<Element*> demands);
/// Whether `op` would be the first to bring ragged rows into the costly stage that wants `element`.
bool brings_ragged_rows(mlir::Operation* op, const Element* element, std::int64_t register_bytes);

}  // namespace braze::passes
