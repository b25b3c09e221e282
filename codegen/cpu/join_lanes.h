// Joins the lanes of a fold into its total, by halves.
//
// The last steps use little of a register. So many short folds each stop at `unpack_bytes` of
// parts, and a transpose lets the same steps run on all of them together.
#pragma once

#include "codegen/cpu/vector_builder.h"
#include "codegen/iteration.h"

namespace braze::codegen::cpu {

/// Joins the two halves of `vector` until `left` lanes are left.
mlir::Value join_lanes(VectorBuilder& builder, ir::Combiner combiner, mlir::Type element,
                       mlir::Value vector, std::int64_t left = 1);

/// How many lanes of `fold` fill `unpack_bytes`.
std::int64_t parts_of(ir::FoldOp fold);
/// Joins each of the vectors `folds` into parts, and stores those in `row` from the `i64` `column`
/// on. There must be a power of two of them.
void store_parts(VectorBuilder& builder, ir::FoldOp fold, llvm::ArrayRef<mlir::Value> folds,
                 mlir::Value row, mlir::Value column);
/// The totals of the parts that each lane has at `column`.
mlir::Value join_together(VectorBuilder& builder, ir::FoldOp fold, mlir::Value row,
                          const ir::IndexExpr& column, const Iteration& iteration);

}  // namespace braze::codegen::cpu
