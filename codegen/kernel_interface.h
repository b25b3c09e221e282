#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <cstdint>
#include <string>
#include <vector>

#include "ir/dialect/ops.h"
#include "runtime/cuda/kernel_abi.h"

namespace braze::codegen {

/// What a kernel must be called with. Machine code that is shared between graphs differs only here.
struct KernelInterface {
  /// The tensors whose addresses the kernel takes, in order.
  llvm::SmallVector<mlir::Value> buffers;
  std::vector<std::int64_t> parameters;
  std::size_t scratch_bytes = 0;
  /// The kernel stores `n` in its status word to fail with `faults[n - 1]`.
  std::vector<std::string> faults;
  /// Only a GPU uses this.
  runtime::cuda::BlockInterface block;
};

struct KernelLoops {
  /// Holds everything that the machine code depends on, and so can be the key to it.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  KernelInterface interface;
};

}  // namespace braze::codegen
