// Where a kernel's scratch lies in shared memory.
#pragma once

#include <llvm/ADT/MapVector.h>

#include "codegen/cuda/bulk_plan.h"

namespace braze::codegen::cuda {

struct SharedScratch {
  /// The offset in shared memory, in bytes.
  ir::Size start;
  /// The coordinates of the first element, as a function of the tile's position in the grid.
  ir::Coordinates origin;
  /// The stride of each axis of the tensor, in elements.
  ir::Extents strides;
  /// Set if a bulk copy fills or empties the tensor.
  std::optional<BulkPlan> bulk;
  /// Where the barrier is that a bulk load completes, in bytes.
  ir::Size barrier;
};

struct SharedLayout {
  /// The key is the tensor of a stage, or a destination that is stored in bulk.
  llvm::MapVector<mlir::Value, SharedScratch> tensors;
  ir::Size bytes;
};

/// A scratch tensor that is read across its rows gets a word of padding in each, so that a warp's
/// reads fall in different banks. With `bulk`, others are moved by bulk copies. Both give way where
/// the scratch would take over `limit` bytes.
SharedLayout lay_out_scratch(ir::KernelOp kernel, std::int64_t limit, bool bulk);

}  // namespace braze::codegen::cuda
