#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/ops.h"

namespace braze::codegen {

/// What a kernel must be called with. Machine code that is shared between graphs differs only here.
struct KernelInterface {
  /// Inputs, destinations, constants and the results of kernels.
  llvm::SmallVector<mlir::Value> buffers;
  std::vector<std::int64_t> parameters;
  std::size_t scratch_bytes = 0;
  std::vector<std::string> faults;
};

}  // namespace braze::codegen
