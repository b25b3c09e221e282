// The instructions of the bulk tensor copy. The first thread of a block starts each copy, and waits
// for it.
#pragma once

#include "codegen/cuda/block.h"
#include "codegen/cuda/shared_layout.h"
#include "codegen/cuda/target.h"

namespace braze::codegen::cuda {

struct BulkCopy {
  const SharedScratch& scratch;
  /// The kernel's parameter that holds the tensor map.
  mlir::Value map;
  /// The plan's origin, evaluated for this block.
  llvm::SmallVector<mlir::Value, 5> origin;
};

/// Makes a pointer among the parameters stand for a tensor map that is passed by value.
void declare_tensor_map(mlir::LLVM::LLVMFuncOp function, unsigned position);

void start_bulk_load(LaneBuilder& builder, Block& block, const BulkCopy& copy, const Chip& chip);
/// The other threads may read the scratch after the next barrier.
void await_bulk_load(LaneBuilder& builder, Block& block, const BulkCopy& copy);
/// Every thread must get here, once it has written its part of the scratch.
void finish_with_bulk_stores(LaneBuilder& builder, Block& block, llvm::ArrayRef<BulkCopy> copies);

/// Which step an LLVM intrinsic is, if any.
std::optional<abi::BulkStep> bulk_step_of(llvm::StringRef intrinsic);

}  // namespace braze::codegen::cuda
