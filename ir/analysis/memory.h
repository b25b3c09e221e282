// Where the tensors of a fused graph live, and how their elements are laid out.
#pragma once

#include "ir/dialect/ops.h"

namespace braze::ir {

/// The stage that computes `tensor`, in this kernel or an earlier one. Null if there is none.
StageOp producer_of(mlir::Value tensor);

/// Whether `tensor` is a stage's result that its kernel does not yield. Each tile then holds only
/// its own part, in scratch.
bool is_scratch(mlir::Value tensor);

/// Whether `tensor` is the result of one of the stages of `kernel`, or something that they store
/// into.
bool is_written_by(KernelOp kernel, mlir::Value tensor);

/// Where a tensor that is not scratch starts.
struct Place {
  /// An input, a destination, a constant, or a result that has memory of its own.
  mlir::Value buffer;
  Size byte_offset;
};
Place place_of(mlir::Value tensor);

/// The offset, in elements, of position `at` in a dense box whose axes nest in `order`.
IndexExpr dense_offset(llvm::ArrayRef<IndexExpr> at, Sizes shape,
                       llvm::ArrayRef<std::int64_t> order);
/// The offset, in elements, of position `at` from the place of `tensor`. Scratch is taken to hold
/// the whole tensor.
IndexExpr memory_offset(mlir::Value tensor, llvm::ArrayRef<IndexExpr> at);
/// The axes of `tensor`, from the longest stride to the shortest.
llvm::SmallVector<std::int64_t> memory_order(mlir::Value tensor);
/// Whether the elements of `tensor` fill the memory from its place on, in any order of its axes.
bool is_dense(mlir::Value tensor);

}  // namespace braze::ir
