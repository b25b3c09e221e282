// Which kernels are emitted *dynamic*: with extents, strides and tile sizes as arguments, so that
// one piece of machine code serves many shapes.
//
// Such a kernel must give the very bits that a specialised one does, but for which NaN a NaN is.
// Only the order of a fold could differ, so each target keeps that.
#pragma once

#include "codegen/shape_history.h"
#include "ir/analysis/accesses.h"

namespace braze::codegen {

/// The axes of `stage` whose loops take their bounds at run time, in a dynamic kernel: all but the
/// innermost ones, for as long as those are whole and have never varied.
llvm::SmallVector<std::int64_t> dynamic_axes(ir::StageOp stage, const Variation& variation);

/// The last axis in the loop order that has more than one position.
std::optional<unsigned> innermost_axis(ir::StageOp stage);

/// Whether a dynamic kernel would be of use, and sure to fold in the same order, and whether the
/// target finds that it `suits` every stage. `accesses` are those of whole tensors.
bool should_be_dynamic(ir::KernelOp kernel, const Variation& variation,
                       llvm::function_ref<bool(ir::StageOp, const ir::Accesses& accesses)> suits);

}  // namespace braze::codegen
