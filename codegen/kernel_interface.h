#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <cstdint>
#include <string>
#include <vector>

#include "ir/dialect/ops.h"
#include "runtime/cuda/kernel_abi.h"

namespace braze::codegen {

/// The attributes of a `braze.bind` that say why a call fails.
struct Fault {
  mlir::StringAttr message;
  ir::SizesAttr details;

  bool operator==(const Fault&) const = default;
};

/// What a kernel must be called with. Machine code that is shared between graphs differs only here.
struct KernelInterface {
  /// The tensors whose addresses the kernel takes, in order.
  llvm::SmallVector<mlir::Value> buffers;
  /// The formulas whose values the kernel takes, after those addresses.
  std::vector<ir::Size> parameters;
  ir::Size scratch_bytes;
  /// The kernel stores `n` in its status word to fail with `faults[n - 1]`.
  std::vector<Fault> faults;
  /// Only a GPU uses this.
  runtime::cuda::BlockInterface block;
};

struct KernelLoops {
  /// Holds everything that the machine code depends on, and so can be the key to it.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  KernelInterface interface;
};

}  // namespace braze::codegen
