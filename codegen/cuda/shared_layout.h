// Where a kernel's buffers lie in shared memory.
#pragma once

#include <llvm/ADT/MapVector.h>

#include "ir/ops.h"

namespace braze::codegen::cuda {

struct SharedBuffer {
  /// In bytes.
  std::int64_t start = 0;
  /// For each axis of the stage's box, in elements.
  llvm::SmallVector<std::int64_t, 6> strides;
};

struct SharedLayout {
  llvm::MapVector<mlir::Value, SharedBuffer> buffers;
  std::int64_t bytes = 0;
};

/// A buffer that is read across its rows gets a word of padding in each, so that a warp's reads
/// fall in different banks; unless the buffers would then take over `limit` bytes.
SharedLayout lay_out_buffers(ir::KernelOp kernel, std::int64_t limit);

}  // namespace braze::codegen::cuda
