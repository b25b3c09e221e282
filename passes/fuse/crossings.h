// Finds where a user's lanes would run across the rows of a tensor, through a transpose or a
// reshape. Computing it there takes a load for each lane, so it is better stored first.
#pragma once

#include "passes/fuse/elements.h"

namespace braze::passes {

/// A view is stored only if that takes at most this many times the elements that are read.
inline constexpr double most_stored_growth = 2;

/// Whether some coordinate of `view` starts again, as those of a repetition or a reshape do.
bool wraps(ir::ReindexOp view);
/// Whether `op` is a gather or a repetition, or joins its rows from parts.
bool is_uneven(mlir::Operation* op);
/// Whether `op` is an input or a view whose last long axis runs across the rows of its source.
bool permutes(mlir::Operation* op);
/// Whether `op` is a view whose long axes all skip elements along its source's rows.
bool skips(mlir::Operation* op);

/// Whether the lanes that want `element` run down long columns of `op`. Only dense rows at even
/// distances can be transposed in registers.
bool is_transposed(mlir::Operation* op, const Element* element);
/// Whether `op` is a transpose, and data chooses the column of its source that the lanes run down.
bool has_rows_chosen_by_data(mlir::Operation* op, const Element* element);
/// Whether `op` is a transpose of an input, and a concatenation cuts the axis along its source's
/// rows.
bool is_transposed_in_a_part(mlir::Operation* op, const Element* element);
/// Whether `op` is a transpose or a strided view, and a broadcast reads it many times.
bool is_reread_sparsely(mlir::Operation* op, const Element* element);
/// Whether `element` is read through a reshape that would be free only if `op` were in memory.
bool is_reshaped_across(mlir::Operation* op, const Element* element);
/// Whether the lanes that want `element` soon start again somewhere else in `op`.
bool is_read_in_short_runs(ir::ReduceOp op, const Element* element);
/// Whether the lanes that want `element` run across the memory of the terms of `op`, while an outer
/// loop runs along it. By itself, `op` would follow that memory.
bool has_transposed_terms(ir::ReduceOp op, const Element* element);

/// Whether `op` is a view that `element` can read well only once it is laid out in its own order.
bool needs_its_own_order(mlir::Operation* op, const Element* element);

/// Whether `op` is a concatenation whose parts change along the innermost loop of `element`.
bool has_parts_in_lanes(mlir::Operation* op, const Element* element);

}  // namespace braze::passes
