#pragma once

#include <braze/export.h>

#include <cstdint>

namespace braze {

/// Machine code is shared by every graph in the process whose loops are the same, such as one
/// graph at several batch sizes.
struct KernelCacheStats {
  /// Kernels whose machine code was there already.
  std::uint64_t hits = 0;
  /// Kernels that LLVM compiled.
  std::uint64_t compilations = 0;
  /// Kernels in the cache now.
  std::uint64_t entries = 0;
};

/// Since the process began. Thread-safe.
BRAZE_API KernelCacheStats kernel_cache_stats();

}  // namespace braze
